import itertools

import numpy as np
import tensorflow as tf
from suite import const, graph, integers, normal, op, some

OUTER, INNER = np.int64([0, 2, 2, 5]), np.int64([0, 1, 4, 4, 6, 7])
SPLITS = np.concatenate([[0], np.cumsum(integers(0, 20, 2000))])
UNKNOWN = const(np.int64(-1))
ROW_SPLITS = {"row_partition_types": ["ROW_SPLITS"]}

for dtype in [np.float32, np.int64, bool, bytes]:
    default = some(dtype, 1)[0]
    op("RaggedGather", [OUTER], some(dtype, 5), [2, 1, 0, 2], OUTPUT_RAGGED_RANK=1)
    op("RaggedTensorToSparse", [OUTER, INNER], some(dtype, 7, 2))
    op("RaggedTensorToTensor", UNKNOWN, some(dtype, 5), default, [OUTER], **ROW_SPLITS)
    op("RaggedFillEmptyRows", np.int64([3, 0, 0, 3]), some(dtype, 4), const(np.int64(5)), default)

for picks in [1, 2, [[2, 0], [1, 1]], np.int64([]), [3], [-1], integers(0, 1, 2, 0)]:
    op("RaggedGather", [OUTER, INNER], normal(7, 2), picks, OUTPUT_RAGGED_RANK=1 + np.ndim(picks))
op("RaggedGather", [np.int32(OUTER)], normal(5), 2, OUTPUT_RAGGED_RANK=0)
for splits, count in [([0], 0), ([0, 0], 0), ([0, 9], 5), ([0, 3, 2], 2), ([], 0), ([1, 2], 2)]:
    op("RaggedGather", [np.int64(splits)], normal(count), [0], OUTPUT_RAGGED_RANK=1)
    op("RaggedTensorToSparse", [np.int64(splits)], normal(count))

for shape, default in itertools.product(
    [(-1, -1, -1, -1), (2, 2, 2, 2), (5, -1, 4, -1), (0, 1, 1, 2), (3, 3), (3, 3, 3, 3)], [(), (2,), (3,)]
):
    op(
        "RaggedTensorToTensor",
        const(np.int64(shape)),
        normal(7, 2),
        normal(*default),
        [OUTER, INNER],
        row_partition_types=["ROW_SPLITS"] * 2,
    )
for ids, rows in [([0, 0, 2, 2, 2], 4), ([], 2), ([], 0)]:
    op(
        "RaggedTensorToTensor",
        UNKNOWN,
        normal(len(ids)),
        0.0,
        [np.int32(rows), np.int32(ids)],
        row_partition_types=["FIRST_DIM_SIZE", "VALUE_ROWIDS"],
    )
op(
    "RaggedTensorToTensor",
    UNKNOWN,
    normal(3),
    0.0,
    [OUTER, np.int64([0, 3, 3])],
    row_partition_types=["ROW_SPLITS", "VALUE_ROWIDS"],
)
op("RaggedTensorToTensor", UNKNOWN, normal(5), 0.0, [OUTER], row_partition_types=["ROW_LENGTHS"])
op("RaggedTensorToTensor", UNKNOWN, normal(0), 0.0, [np.int64([0])], **ROW_SPLITS)

for dtype in [np.int32, np.int64, np.float32, np.float64]:
    op("RaggedRange", dtype([2, 5, 8, 0]), dtype([9, 5, 3, -4]), dtype([2, 1, 1, -3]))
for bounds in [
    (0, [3, 0, 2], 1),
    (0, 3, 1),
    ([0], [3, 4], 1),
    (0, [3], 0),
    (np.int32([]), 3, 1),
    ([[0]], 3, 1),
    (0, [2**31 - 1] * 2, 1),
]:
    op("RaggedRange", *bounds, Tsplits=np.int32)
for ids, rows in [([], 2), ([0, 1], 2), ([2], 2)]:
    op("RaggedFillEmptyRows", np.int64(ids), normal(len(ids)), const(np.int64(rows)), 1.0)


op(
    "RaggedFillEmptyRows",
    np.int64([]),
    normal(0),
    np.int64(0),
    1.0,
    differs=("the reference's row ids are a matrix", 0),
)


def round_trip(values, splits, batched, shape=None):
    encoded = tf.raw_ops.RaggedTensorToVariant(
        rt_nested_splits=[tf.constant(level) for level in splits], rt_dense_values=values, batched_input=batched
    )
    encoded = encoded if shape is None else tf.reshape(encoded, shape)
    rank = len(splits) + (0 if shape is None else len(shape) - 1)
    return tf.raw_ops.RaggedTensorFromVariant(
        encoded_ragged=encoded, input_ragged_rank=-1, output_ragged_rank=rank, Tvalues=values.dtype
    )


def weighted_gradient(values):
    decoded = round_trip(values, [OUTER, INNER], True).output_dense_values
    return tf.gradients(decoded * decoded, values)


for dtype, batched in itertools.product([np.float32, bytes], [True, False]):
    graph("variant", lambda values, batched=batched: round_trip(values, [OUTER, INNER], batched), some(dtype, 7, 2))
    graph("variant", lambda values, batched=batched: round_trip(values, [OUTER], batched), some(dtype, 5))
    graph("variant", lambda values, batched=batched: round_trip(values, [], batched), some(dtype, 5, 2))
graph("variant", lambda values: round_trip(values, [OUTER, INNER], True, [3, 1]), normal(7))
graph("variant", lambda values: round_trip(values, [np.int64([0])], True), normal(0))
graph("variant_gradient", weighted_gradient, normal(7, 2))

op("RaggedGather", [SPLITS], normal(SPLITS[-1], 8), integers(0, 2000, 2000), OUTPUT_RAGGED_RANK=1, timed=True)
op("RaggedTensorToTensor", UNKNOWN, normal(SPLITS[-1]), 0.0, [SPLITS], timed=True, **ROW_SPLITS)
op("RaggedTensorToSparse", [SPLITS], normal(SPLITS[-1]), timed=True)
op("RaggedRange", 0, integers(0, 20, 5000), 1, timed=True)
