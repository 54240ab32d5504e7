"""Ragged tensors."""

from gradient_suite import case, const, normal, np, op, tf

OUTER, INNER = np.int64([0, 2, 2, 3]), np.int64([0, 3, 4, 6])
raw = tf.raw_ops

op("RaggedGather", [INNER], normal(6), np.int32([2, 0, 2]), OUTPUT_RAGGED_RANK=1)
op("RaggedGather", [OUTER, INNER], normal(6, 2), np.int64([[0, 1], [2, 0]]), OUTPUT_RAGGED_RANK=3)
op("RaggedGather", [np.int32(INNER)], normal(6), np.int32([]), OUTPUT_RAGGED_RANK=1)
op("RaggedTensorToSparse", [OUTER, INNER], normal(6, 2))


def to_tensor(shape, values, default, partitions, **options):
    kinds, tensors = [kind for kind, _ in partitions], [tensor for _, tensor in partitions]
    op("RaggedTensorToTensor", const(np.int64(shape)), values, default, tensors, row_partition_types=kinds, **options)


to_tensor(-1, normal(6), normal(), [("ROW_SPLITS", INNER)])
to_tensor([4, 2, 2], normal(6, 2), normal(2), [("ROW_SPLITS", INNER)])
to_tensor([2, -1, 4], normal(6), normal(), [("ROW_SPLITS", OUTER), ("ROW_SPLITS", INNER)])
to_tensor(-1, normal(3), normal(), [("FIRST_DIM_SIZE", np.int64(4)), ("VALUE_ROWIDS", np.int64([0, 0, 2]))])
to_tensor([2, 2], normal(0), normal(), [("ROW_SPLITS", np.int64([0, 0]))])
to_tensor(-1, normal(6, 2, 3), normal(2, 1), [("ROW_SPLITS", INNER)], python=False)


def encoded(splits, values, is_batched):
    splits = [tf.constant(level) for level in splits]
    return raw.RaggedTensorToVariant(rt_nested_splits=splits, rt_dense_values=values, batched_input=is_batched)


def decoded(variants, inner, depth):
    ranks = {"input_ragged_rank": inner, "output_ragged_rank": depth}
    return raw.RaggedTensorFromVariant(encoded_ragged=variants, Tvalues=tf.float64, **ranks)[1] ** 2


case("variant", lambda x: decoded(encoded([OUTER, INNER], x, False), 2, 2), normal(6))
case("variant", lambda x: decoded(encoded([OUTER, INNER], x, True), -1, 2), normal(6, 2))
case("variant", lambda x: decoded(encoded([], x, True), 0, 1), normal(3, 2))
case("variant", lambda x: decoded(encoded([INNER], x, True), 0, 1), normal(6), python=False)
case("variant", lambda x: decoded(encoded([], x, False), 0, 0), normal(3, 2), python=False)
case("grid", lambda x: decoded(tf.reshape(encoded([INNER], x, True), [1, 3]), 0, 2), normal(6), python=False)
case("map_fn", lambda x: tf.map_fn(tf.sin, tf.RaggedTensor.from_row_splits(x, INNER)).values, normal(6), order=1)
case("RaggedRange", lambda x: tf.ragged.range(x, x + 1.5).values * x, normal(1), smooth=False)
