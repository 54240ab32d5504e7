"""Tables, which stop gradients."""

from gradient_suite import case, normal, tf


def missing_key(default):
    table = tf.raw_ops.MutableHashTableV2(key_dtype=tf.int64, value_dtype=tf.float64)
    keys = tf.constant([1, 2], tf.int64)
    return tf.raw_ops.LookupTableFindV2(table_handle=table, keys=keys, default_value=default) * default


case("LookupTableFindV2", missing_key, normal(), smooth=False)
