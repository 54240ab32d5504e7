"""Random ops, which stop gradients."""

from gradient_suite import case, normal, tf

case("RandomShuffle", lambda x: tf.reduce_sum(tf.raw_ops.RandomShuffle(value=x)) * x, normal(4), smooth=False)
