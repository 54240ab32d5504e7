import itertools

import numpy as np
from suite import COMPLEXES, FLOATS, NUMBERS, REALS, SIGNED, const, integers, normal, op, random, some

FLAGS = list(itertools.product([False, True], repeat=2))


def sparse(*shape, dtype=np.float32, count=None, shuffled=False):
    size = int(np.prod(shape))
    offsets = random.choice(size, size // 3 if count is None else count, replace=False)
    indices = np.stack(np.unravel_index(offsets if shuffled else np.sort(offsets), shape), axis=1)
    return indices, some(dtype, len(offsets)), const(np.int64(shape))


def longs(*values):
    return const(np.int64(values))


BIG = sparse(1000, 500, count=20_000)
EMPTY = sparse(4, 5, count=0)
STRAY = np.int64([[0, 1], [4, 2]]), normal(2), longs(4, 5)
UNEVEN = np.int64([[0, 1], [3, 2]]), normal(3), longs(4, 5)

for dtype in [np.float32, np.int64, np.complex128, bool, bytes]:
    indices, values, shape = parts = sparse(4, 5, dtype=dtype)
    op("SparseToDense", indices, shape, values, some(dtype, 1)[0])
    op("SparseReorder", *sparse(3, 4, 2, dtype=dtype, shuffled=True))
    op("SparseSlice", *parts, longs(1, 1), longs(2, 9))
    op("SparseFillEmptyRows", *sparse(9, 2, dtype=dtype), some(dtype, 1)[0])
    for axis in [0, -1]:
        op("SparseSplit", const(np.int64(axis)), *parts, num_split=3)
        op("SparseConcat", *zip(parts, sparse(4, 5, dtype=dtype), strict=True), concat_dim=axis)
for indices, values, shape in [EMPTY, STRAY, UNEVEN, sparse(4, 5, shuffled=True)]:
    for checks in [True, False]:
        op("SparseToDense", indices, shape, values, 0.0, validate_indices=checks)
    op("SparseReorder", indices, values, shape)
    op("SparseFillEmptyRows", indices, values, shape, 7.0)
    op("SparseSlice", indices, values, shape, longs(2, 0), longs(9, 3))
    op("SparseTensorDenseAdd", indices, values, shape, normal(4, 5))
    op("SparseTensorDenseMatMul", indices, values, shape, normal(5, 2))
    op("SparseDenseCwiseMul", indices, values, shape, normal(5))
    stray = ("the reference calls it an internal error", 3) if indices is STRAY[0] else None
    op("SparseReduceSum", indices, values, shape, const(1), differs=stray)
    op("SparseSoftmax", indices, values, shape)
for indices in [2, [1, 3], [1, 1], [[1, 1]]]:
    op("SparseToDense", indices, const([5]), 1.0, 0.0)
for start, size in [((9, 0), (1, 1)), ((0, 0), (0, 5)), ((0,), (1,)), ((0, 0), (-1, 2))]:
    op("SparseSlice", *sparse(4, 5), longs(*start), longs(*size))
for axis, count in [(0, 1), (0, 5), (2, 2)]:
    op("SparseSplit", const(np.int64(axis)), *sparse(4, 5), num_split=count)
for shape, axis in [((2, 5), 0), ((2, 5), 1), ((4, 5), 2), ((4, 5, 1), 0)]:
    op("SparseConcat", *zip(sparse(4, 5), sparse(*shape), strict=True), concat_dim=axis)
for shape in [(2, -1, 2), (20,), (4, 5), (3, -1), (-1, -1), (7,), (0, -1)]:
    op("SparseReshape", sparse(4, 5)[0], longs(4, 5), longs(*shape))
op("SparseReshape", EMPTY[0], longs(0, 5), longs(-1, 2))
op("SparseFillEmptyRows", *sparse(4, 5)[:2], longs(4, 2**63 - 1), 1.0)
op("SparseFillEmptyRows", EMPTY[0], EMPTY[1], longs(0, 5), 1.0)
for name in ["SparseFillEmptyRowsGrad", "RaggedFillEmptyRowsGrad"]:
    for dtype in [np.float32, *NUMBERS]:
        op(name, np.int64([3, 0, 1]), some(dtype, 5))
    op(name, np.int64([5]), normal(5))
    op(name, np.int64([]), normal(0))
PLACES = np.int64([[0, 0], [1, 1], [1, 3], [2, 2]])
for dtype in [np.float32, np.int64]:
    op("SparseSliceGrad", some(dtype, 2), PLACES, longs(1, 1), np.int64([[0, 0], [1, 1]]))
    op("SparseAddGrad", some(dtype, 3), PLACES[:3], PLACES[1:], PLACES[[0, 2, 3]])
op("SparseSliceGrad", normal(1), PLACES, longs(1, 1), np.int64([[0, 1]]))
op("SparseAddGrad", normal(2), PLACES[:3], PLACES[1:], PLACES)

for dtype in [np.float32, np.float64, *SIGNED, *COMPLEXES]:
    for threshold in [0, 1]:
        op("SparseAdd", *sparse(3, 4, dtype=dtype, count=8), *sparse(3, 4, dtype=dtype, count=8), dtype(threshold).real)
op("SparseAdd", *EMPTY, *sparse(4, 5), 0.0)
op("SparseAdd", *sparse(4, 4), *sparse(4, 5), 0.0)
for dtype in [np.float32, *REALS]:
    parts = sparse(3, 4, 2, dtype=dtype)
    for name in ["SparseSparseMaximum", "SparseSparseMinimum"]:
        op(name, *parts, *sparse(3, 4, 2, dtype=dtype))
    for name in ["SparseDenseCwiseAdd", "SparseDenseCwiseMul", "SparseDenseCwiseDiv"]:
        op(name, *parts, integers(1, 5, 4, 1, dtype=dtype))
    op("SparseTensorDenseAdd", *parts, some(dtype, 3, 4, 2))
    for kind, form in itertools.product(["Sum", "Max"], ["", "Sparse"]):
        op(f"SparseReduce{kind}{form}", *parts, const([1]))
op("SparseSparseMaximum", *EMPTY, *EMPTY)
op("SparseSparseMaximum", *STRAY, *EMPTY)
op("SparseSparseMaximum", *sparse(4, 4), *sparse(4, 5))
op("SparseTensorDenseAdd", *sparse(4, 4), normal(4, 5))
for shape in [(), (4,), (1, 4, 5)]:
    op("SparseDenseCwiseAdd", *sparse(4, 5), normal(*shape))
for kind, form, keep_dims in itertools.product(["Sum", "Max"], ["", "Sparse"], [False, True]):
    for axes in [0, [-1, 0], [0, 1, 2], np.int32([]), [3]]:
        op(f"SparseReduce{kind}{form}", *sparse(3, 4, 2, shuffled=True), const(axes), keep_dims=keep_dims)
for dtype in [np.float32, np.float16, np.float64]:
    op("SparseSoftmax", *sparse(2, 3, 9, dtype=dtype))
op("SparseSoftmax", *sparse(9))
for dtype, (a, b) in itertools.product([np.float32, *FLOATS, np.int32, *COMPLEXES], FLAGS):
    dense = some(dtype, 4 if a else 5, 19)
    op("SparseTensorDenseMatMul", *sparse(4, 5, dtype=dtype), dense.T if b else dense, adjoint_a=a, adjoint_b=b)
op("SparseTensorDenseMatMul", *sparse(4, 5), normal(4, 2))

for dtype, operation in itertools.product(
    [np.int32, np.int8, np.uint16, bytes], ["a-b", "b-a", "intersection", "union"]
):
    dense, parts = some(dtype, 2, 3, 6), sparse(2, 3, 9, dtype=dtype)
    op("DenseToDenseSetOperation", dense, some(dtype, 2, 3, 4), set_operation=operation)
    op("DenseToSparseSetOperation", dense, *parts, set_operation=operation)
    op("SparseToSparseSetOperation", *sparse(2, 3, 4, dtype=dtype), *parts, set_operation=operation)
    op("SetSize", *parts)
for a, b, operation in [
    ((2, 0), (2, 3), "union"),
    ((2, 3), (3, 3), "union"),
    ((3,), (3,), "union"),
    ((2, 3), (2, 3), "xor"),
]:
    op("DenseToDenseSetOperation", some(np.int32, *a), some(np.int32, *b), set_operation=operation)
op("SetSize", *sparse(4, 5, dtype=np.int32, shuffled=True))
op("SetSize", *sparse(4, 5, dtype=np.int32, count=0))

for dtype, normalize in itertools.product([np.int32, np.float32, bool, bytes, np.complex64], [True, False]):
    op("EditDistance", *sparse(3, 4, 3, dtype=dtype), *sparse(4, 3, 5, dtype=dtype), normalize=normalize)
op("EditDistance", *EMPTY, *EMPTY)
op("EditDistance", *sparse(4, 5), *sparse(4, 5, 2))
op("EditDistance", *sparse(6), *sparse(6))

op("SparseToDense", BIG[0], BIG[2], BIG[1], 0.0, timed=True)
op("SparseReorder", *sparse(1000, 500, count=20_000, shuffled=True), timed=True)
op("SparseReshape", BIG[0], BIG[2], longs(-1, 100, 10), timed=True)
op("SparseFillEmptyRows", *sparse(9000, 9, count=20_000), 0.0, timed=True)
op("SparseSlice", *BIG, longs(100, 0), longs(500, 400), timed=True)
op("SparseSplit", const(np.int64(1)), *BIG, num_split=4, timed=True)
op("SparseConcat", *zip(BIG, BIG, strict=True), concat_dim=1, timed=True)
op("SparseAdd", *BIG, *sparse(1000, 500, count=20_000), 0.0, timed=True)
op("SparseReduceSum", *BIG, const(1), timed=True)
op("SparseSoftmax", *BIG, timed=True)
op("SparseDenseCwiseMul", *BIG, normal(500), timed=True)
op("SparseTensorDenseMatMul", *BIG, normal(500, 64), timed=True)
op("DenseToDenseSetOperation", integers(0, 99, 200, 50), integers(0, 99, 200, 50), set_operation="union", timed=True)
op("EditDistance", *sparse(50, 300, dtype=np.int32), *sparse(50, 300, dtype=np.int32), timed=True)
