import itertools

import numpy as np
import tensorflow as tf
from suite import FLOATS, NUMBERS, REALS, SPECIAL, const, graph, integers, normal, op, some, uniform

FLAGS = list(itertools.product([False, True], repeat=2))
BIG = normal(500, 400)

for name in ["Sum", "Mean", "Prod", "EuclideanNorm", "Max", "Min", "All", "Any"]:
    dtypes = {"Max": REALS, "Min": REALS, "All": [], "Any": []}.get(name, NUMBERS)
    usual = np.float32 if dtypes else bool
    for dtype in [usual, *dtypes]:
        op(name, some(dtype, 3, 4, 2), const([1]))
    for axes, keep_dims in itertools.product(
        [0, [-1], [0, 2], [0, 1, 2], np.int32([]), np.int64([1]), [3], [1, 1]], [False, True]
    ):
        op(name, some(usual, 3, 4, 5), const(axes), keep_dims=keep_dims)
    for axis in [0, 1]:
        op(name, some(usual, 0, 3), const(axis))
        op(name, uniform(0.99, 1.01, 500, 400).astype(usual), const(axis), timed=True)
op("Mean", np.int8([100, 120, 127]), const(0))
op("Mean", np.int32([2**31 - 1, 2**31 - 3]), const(0))
op("Mean", some(np.int32, 0, 3), const(0))

for name in ["ArgMax", "ArgMin"]:
    for dtype, axis in itertools.product([np.float32, *REALS, bool], [0, -1]):
        op(name, some(dtype, 4, 5), const(axis))
    op(name, some(np.int32, 3, 700, 2), const(np.int64(1)), output_type=np.int32)
    op(name, normal(3, 700), const(1))
    op(name, normal(2, 3, 700), const(1))
    for values in [SPECIAL, SPECIAL[::-1], np.float32([np.nan, np.nan]), np.float32([np.nan, -np.inf, np.inf])]:
        op(name, values, const(0))
    for shape, axis in [((0, 3), 0), ((0, 3), 1), ((3,), 1), ((), 0), ((2, 3), [1])]:
        op(name, normal(*shape), const(axis))
    for axis in [0, 1]:
        op(name, BIG, const(axis), timed=True)
op("ArgMax", normal(3, 4), const(1), output_type=np.uint16)

for name in ["Cumsum", "Cumprod", "CumulativeLogsumexp"]:
    for dtype in [np.float32, *(FLOATS if "Log" in name else NUMBERS)]:
        op(name, some(dtype, 3, 4), const(1))
    for (exclusive, reverse), axis in itertools.product(FLAGS, [0, 1, -1]):
        op(name, normal(3, 1 if reverse else 4, 5), const(axis), exclusive=exclusive, reverse=reverse)
    for shape, axis in [((0, 3), 0), ((0, 3), 1), ((3,), 1), ((), 0), ((2, 3), [1])]:
        op(name, normal(*shape), const(axis))
    for axis in [0, 1]:
        op(name, uniform(0.99, 1.01, 300, 300), const(axis), timed=True)
op("CumulativeLogsumexp", np.float32([-np.inf, -np.inf, 1, 2]), const(0))

IDS = [0, 0, 2, 2, 2, 5]
MANY = np.sort(integers(0, 300, 3000))
for kind in ["Sum", "Mean", "Prod", "Max", "Min"]:
    dtypes = [np.float32, *(REALS if kind in ("Max", "Min") else NUMBERS)]
    for dtype in dtypes:
        op("Segment" + kind, some(dtype, 6, 3), IDS)
    for shape, ids in [
        ((6,), np.int64(IDS)),
        ((0, 2), np.int32([])),
        ((3, 0), [1, 1, 2]),
        ((3,), [1, 0, 2]),
        ((2,), [-1, 0]),
        ((3,), [0, 1]),
    ]:
        op("Segment" + kind, normal(*shape), ids)
    op("Segment" + kind, normal(3000, 64), MANY, timed=True)
    if kind == "Mean":
        continue
    for dtype in dtypes:
        op("UnsortedSegment" + kind, some(dtype, 6, 3), [2, 0, 2, -1, 1, 0], const(3))
        op("UnsortedSegment" + kind, some(dtype, 0, 3), np.int32([]), const(1))
    for shape, ids, count in [
        ((2, 2, 3), np.int64([[0, 1], [1, 1]]), 2),
        ((3,), 0, 1),
        ((2,), [0, 5], 3),
        ((2,), [0], 3),
        ((2,), [0, 0], -1),
        ((2,), [-1, -1], 0),
    ]:
        op("UnsortedSegment" + kind, normal(*shape), ids, const(count))
    op("UnsortedSegment" + kind, normal(3000, 64), np.random.default_rng(1).permutation(MANY), const(300), timed=True)

PICKS = [3, 1, 1, 0, 4, 3]
for kind in ["Sum", "Mean", "SqrtN"]:
    name = "SparseSegment" + kind
    for dtype in [np.float32, *(REALS if kind == "Sum" else FLOATS)]:
        op(name, some(dtype, 5, 3), PICKS, IDS)
        op(name + "WithNumSegments", some(dtype, 5, 3), np.int64(PICKS), np.int64(IDS), const(8))
    for picks, ids in [
        (np.int32([]), np.int32([])),
        ([0, 9], [0, 0]),
        ([0, 1], [1, 0]),
        ([0, 1], [0]),
        ([0, 1], [0, 3]),
    ]:
        op(name, normal(5), picks, ids)
        op(name + "WithNumSegments", normal(5, 2), picks, ids, const(3))
    op(name, normal(1000, 64), integers(0, 1000, 3000), MANY, timed=True)
    for version in ["Grad", "GradV2"]:
        for dtype in [np.float32, *FLOATS]:
            op(name + version, some(dtype, 6, 3), PICKS, IDS, const(7))
        for picks, ids in [(np.int32([]), np.int32([])), ([0, 9], [0, 0]), ([0, 1], [0, 7]), ([0, 1], [0])]:
            unwritten = ("the reference leaves its result unwritten", 0) if version == "Grad" and not len(ids) else None
            op(name + version, normal(2, 3), picks, ids, const(4), differs=unwritten)
        op(name + version, normal(300, 64), integers(0, 1000, 3000), MANY, const(1000), timed=True)

VALUES = integers(0, 9, 12)
PLACES = np.int64([[row, column] for row in [0, 1, 3] for column in range(4)])
for dtype, count in itertools.product([np.float32, np.float64, np.int32, np.int64], [12, 0]):
    op("Bincount", VALUES, const(7), some(dtype, count))
    for binary in [False, True] if count == 0 else [False]:
        weights = some(dtype, count)
        op("DenseBincount", VALUES, const(7), weights, binary_output=binary)
        op(
            "DenseBincount",
            np.int64(VALUES).reshape(3, 4),
            const(np.int64(7)),
            weights.reshape(-1, 4),
            binary_output=binary,
        )
        op("SparseBincount", PLACES, VALUES, const(np.int64([5, 4])), const(7), weights, binary_output=binary)
        op(
            "SparseBincount",
            np.arange(12)[:, None],
            VALUES,
            const(np.int64([20])),
            const(7),
            weights,
            binary_output=binary,
        )
        op("RaggedBincount", np.int64([0, 5, 5, 12]), VALUES, const(7), weights, binary_output=binary)
for name in ["Bincount", "DenseBincount"]:
    for values, size, weights in [
        ([1, -1], 3, 0),
        ([1], -1, 0),
        ([1, 2], 3, 1),
        (np.int32([]), 2, 0),
        ([1], 0, 0),
        (2, 3, 0),
        ([[[1]]], 3, 0),
    ]:
        op(name, values, const(size), normal(weights))
    op(name, integers(0, 100, 100_000), const(100), normal(0), timed=True)
op("RaggedBincount", np.int64([0, 5]), VALUES, const(7), normal(0))
op("SparseBincount", PLACES, VALUES, const(np.int64([2, 4])), const(7), normal(0))

for dtype in [np.float32, np.float64, np.int32, np.int64]:
    op("Bucketize", some(dtype, 4, 5), boundaries=[-1.0, 0.0, 0.5, 3.0])
    op("Bucketize", some(dtype, 40), boundaries=list(np.arange(-5, 5, 0.125)))
    op("HistogramFixedWidth", some(dtype, 9, 9), const(dtype([-1, 2])), const(5))
op("Bucketize", SPECIAL, boundaries=[0.0, 1.0])
op("Bucketize", normal(3), boundaries=[])
op("Bucketize", normal(3), boundaries=[1.0, 0.0])
op("Bucketize", BIG, boundaries=list(np.linspace(-2, 2, 20)), timed=True)
for values, bounds, bins in [
    (normal(0), [0.0, 1.0], 2),
    (normal(3), [1.0, 1.0], 2),
    (normal(3), [0.0, 1.0], 0),
    (SPECIAL, [0.0, 1.0], 2),
    (normal(3), [0.0], 2),
]:
    op("HistogramFixedWidth", values, const(bounds), const(bins), dtype=np.int64)
op("HistogramFixedWidth", BIG, const([-2.0, 2.0]), const(50), timed=True)

for dtype, bounds in itertools.product(
    [np.int32, np.int64, *FLOATS[1:]], [(1, 11, 3), (5, -4, -2), (2, 2, 1), (0, 3, 0), (3, 0, 1)]
):
    op("Range", *map(dtype, bounds))
graph("half_range", lambda a, b, c: tf.raw_ops.Range(start=a, limit=b, delta=c), *np.float16([1, 11, 3]))
op("Range", *np.float16([1, 11, 3]), differs=("the reference cannot infer the shape of constant halves", 0))
op("Range", 0.1, 100.0, 0.3)
op("Range", 0.0, np.float32(np.inf), 1.0)
op("Range", -(2**31), 2**31 - 1, 2**30)
op("Range", 0, 200_000, 1, timed=True)
for dtype, count in itertools.product([np.float32, np.float64], [7, 1, 2, 0]):
    op("LinSpace", dtype(-1.5), dtype(4), const(count))

for dtype in [np.float32, *REALS]:
    op("Cross", some(dtype, 4, 3), some(dtype, 4, 3))
for a, b in [((0, 3), (0, 3)), ((2,), (2,)), ((2, 3), (3,)), ((), ())]:
    op("Cross", normal(*a), normal(*b))

# Narrow rows are folded in groups, whose size follows the length.
for length in (34, 48, 64, 4099, 8224):
    for name in ("Sum", "Max"):
        op(name, integers(-99, 99, 2, length, 3), const(1))
