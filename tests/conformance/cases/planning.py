"""Graphs on which a rewrite could go wrong."""

import numpy as np
import tensorflow as tf
from suite import graph, normal

graph(
    "repeated_operand",
    lambda x, y: [tf.add_n([x @ x, y, y]), tf.clip_by_value(x @ y, y, y)],
    normal(3, 3),
    normal(3, 3),
)
graph("empty_reshape", lambda x, n: tf.reshape(x, [tf.shape(x)[0], n]), normal(0, 4), 7)
graph("cancelling_shift", lambda x: (x @ np.eye(2, dtype=np.float32) - 1000) * 1234.567, [[1000.001, 1000]])
