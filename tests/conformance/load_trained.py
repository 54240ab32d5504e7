"""Loads in Python the networks that train_networks.c saved: load_trained.py FOLDER."""

import sys

import numpy as np
import tensorflow as tf

for name in "convolutional", "recurrent":
    model = tf.saved_model.load(f"{sys.argv[1]}/{name}")
    example = model.signatures["example"]()
    np.testing.assert_allclose(
        model.signatures["serving_default"](x=example["x"])["logits"], example["logits"], atol=1e-4
    )
    assert len(model.variables) == 3
