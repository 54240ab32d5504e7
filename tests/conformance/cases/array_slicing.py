import itertools

import numpy as np
from suite import const, integers, normal, op, some

KINDS = [np.float32, np.int8, np.float16, np.int64, np.complex128, bool, bytes]
NONE = np.int32([])
BIG = normal(40, 50, 100)

for dtype in KINDS:
    x = some(dtype, 4, 6, 3)
    op("Slice", x, const([1, 2, 0]), const([2, -1, 2]))
    op("StridedSlice", x, const([1, 5]), const([3, 0]), const([1, -2]))
    op("StridedSliceGrad", const([4, 6, 3]), const([1, 5]), const([3, 0]), const([1, -2]), some(dtype, 2, 3, 3))
    op("TensorStridedSliceUpdate", x, const([1, 5]), const([3, 0]), const([1, -2]), some(dtype, 2, 3, 3))
    op("Split", const(1), x, num_split=3)
    op("SplitV", x, const([1, -1, 0, 2]), const(-2), num_split=4)
    op("Unpack", x, num=3, axis=-1)
    op("Pack", [x, x], axis=1)
    op("ConcatV2", [x, some(dtype, 4, 2, 3)], const(1))
    op("Concat", const(0), [x, x])
    op("GatherV2", x, [[5, 0]], const(1))
    op("Gather", x, [3, 0])
    op("GatherNd", x, [[1, 2], [3, 5]])
    op("DynamicPartition", x, [2, 0, 2, 2], num_partitions=3)
    op("InplaceUpdate", x, [3, 1], some(dtype, 2, 6, 3))
    for name in ["DynamicStitch", "ParallelDynamicStitch"]:
        op(name, [const([[2], [0]]), const(1)], [some(dtype, 2, 1, 3), some(dtype, 3)])

x = normal(4, 6)
for begin, size in [
    ([0, 0], [-1, -1]),
    ([4, 0], [0, 6]),
    ([4, 6], [-1, -1]),
    ([1, 1], [4, 1]),
    ([-1, 0], [1, 1]),
    ([0], [1]),
    ([0, 0], [-2, 1]),
    ([5, 0], [-1, 1]),
]:
    op("Slice", x, const(begin), const(size))
op("Slice", x, np.int64([1, 2]), const(np.int64([2, 3])))
op("Slice", 1.0, const(NONE), const(NONE))
op("Slice", BIG, const([2, 3, 10]), const([30, 40, 80]), timed=True)

for masks in [{"shrink_axis_mask": 1}, {"new_axis_mask": 1}, {"ellipsis_mask": 1}, {"begin_mask": 2, "end_mask": 1}]:
    op("StridedSlice", x, const([1, 2]), const([3, 5]), const([1, 2]), **masks)
    op("TensorStridedSliceUpdate", x, const([1, 2]), const([3, 5]), const([1, 2]), 7.0, **masks)
for shape in [(2,), (2, 1), (1, 2, 2), (3, 2), (2, 2, 2)]:
    op("TensorStridedSliceUpdate", x, const([1, 2]), const([3, 5]), const([1, 2]), normal(*shape))
    op(
        "StridedSliceGrad",
        const([4, 6]),
        const([1, 2]),
        const([3, 5]),
        const([1, 2]),
        normal(*shape),
        shrink_axis_mask=1,
    )
op("StridedSliceGrad", const([4, 6]), const([2]), const([2]), const([1]), normal(0, 6))
op("StridedSlice", BIG, const([0, 1]), const([40, 50]), const([1, 2]), timed=True)
op("StridedSliceGrad", const([40, 60, 100]), const([0, 5]), const([40, 55]), const([1, 1]), BIG, timed=True)

for axis, count in [(0, 1), (0, 4), (-1, 4), (2, 2)]:
    op("Split", const(axis), x, num_split=count)
op("Split", const(0), normal(0, 2), num_split=2)
for sizes in [np.int64([2, 4]), [2, 3], [-1, -1], [7, -1], [-2, 8], [6]]:
    op("SplitV", x, const(sizes), const(1), num_split=2)
for count, axis in [(4, 0), (5, 0), (4, 2)]:
    op("Unpack", x, num=count, axis=axis)
op("Split", const(2), BIG, num_split=4, timed=True)
op("SplitV", BIG, const([10, 60, 30]), const(2), num_split=3, timed=True)
op("Unpack", BIG, num=50, axis=1, timed=True)
op("ConcatV2", [BIG, BIG], const(2), timed=True)
op("Pack", [BIG, BIG], axis=1, timed=True)

for axis, shapes in [
    (1, [[2, 3, 4], [2, 5, 4], [2, 1, 4]]),
    (-1, [[2, 3], [2, 1]]),
    (0, [[2, 3], [2, 1]]),
    (2, [[2, 3], [2, 1]]),
]:
    op("ConcatOffset", const(axis), shapes)
op("ParallelConcat", [normal(1, 3), normal(1, 3)], shape=[2, 3])
op("ParallelConcat", [normal(2, 3)], shape=[2, 3])

for picks in [
    [1, 2],
    np.int64([[[3]], [[0]]]),
    np.int16([[1, 1]]),
    integers(0, 1, 3, 0),
    integers(0, 1, 0, 2),
    [[4, 0]],
    [[0, -1]],
    [[0, 0, 0]],
    1,
]:
    op("GatherNd", x, picks)
op("GatherNd", x, [[1], [9]], bad_indices_policy="IGNORE")
op("GatherNd", normal(0, 2), [[0]])
op("GatherNd", normal(2, 0), [[0]])
op("GatherNd", BIG, integers(0, 40, 2000, 2), timed=True)
op("GatherNd", BIG, integers(0, 40, 50_000, 3), timed=True)
op("GatherV2", x, integers(0, 6, 4, 2), const(1), batch_dims=1)
op("GatherV2", x, [6], const(1))
op("GatherV2", BIG, integers(0, 50, 60), const(1), timed=True)

for parts in [1, integers(0, 2, 4, 6), [0, 1, 2, 0], [0, -1, 0, 0], [0, 1]]:
    op("DynamicPartition", x, parts, num_partitions=2)
op("DynamicPartition", normal(0, 2), NONE, num_partitions=2)
op("DynamicPartition", BIG, integers(0, 4, 40, 50), num_partitions=4, timed=True)
for places, shapes in [
    ([[0, 1], [1, 2]], [(2, 3), (2, 3)]),
    ([NONE], [(0, 3)]),
    ([[0], [1]], [(1, 3), (1, 2)]),
    ([[1, -1]], [(2,)]),
    ([[0]], [(2,)]),
]:
    op("DynamicStitch", list(map(const, places)), [normal(*shape) for shape in shapes])
op(
    "DynamicStitch",
    [np.arange(0, 4000, 2, np.int32), np.arange(1, 4000, 2, np.int32)],
    [normal(2000, 64)] * 2,
    timed=True,
)

for name, (rows, shape) in itertools.product(
    ["InplaceAdd", "InplaceUpdate"],
    [([1, 1, 3], (3, 6)), ([-1, 6], (2, 6)), (NONE, (0, 6)), ([0], (1, 5)), ([0], (2, 6))],
):
    op(name, x, rows, normal(*shape))
op("InplaceAdd", some(np.int64, 3, 2), [2], some(np.int64, 1, 2))
for width in [15, 16, 17, 48, 49, 64, 65]:
    op("GatherNd", normal(3, width), [[2], [7], [0]], bad_indices_policy="IGNORE")
