"""Sparse tensors."""

from gradient_suite import case, const, normal, np, op, tf, uniform

COMPLEX = np.complex128
A, B = np.int64([[0, 0], [0, 2], [2, 1], [2, 2], [2, 3]]), np.int64([[0, 1], [0, 2], [2, 3]])
SHAPE, NONE, SHUFFLED = np.int64([4, 4]), A[:0], A[[3, 0, 4, 2, 1]]
CUBE, CUBE_SHAPE = np.int64([[0, 0, 1], [0, 0, 2], [0, 1, 0], [1, 1, 0], [1, 1, 2]]), np.int64([2, 2, 3])
ZERO = const(np.float64(0))

op("SparseReorder", SHUFFLED, normal(5), SHAPE)
op("SparseReorder", NONE, normal(0), SHAPE)
op("SparseSlice", A, normal(5), SHAPE, np.int64([0, 1]), np.int64([3, 2]))
op("SparseSlice", A, normal(5, dtype=COMPLEX), SHAPE, np.int64([3, 0]), np.int64([1, 4]))
op("SparseSliceGrad", normal(2), A, np.int64([2, 2]), np.int64([[0, 0], [0, 1]]), python=False)
op("SparseAdd", A, normal(5, dtype=COMPLEX), SHAPE, B, normal(3, dtype=COMPLEX), SHAPE, ZERO)
op("SparseAdd", A, np.arange(1.0, 6), SHAPE, B, np.array([0.1, -2, 1]), SHAPE, const(np.float64(0.5)))
op("SparseAdd", NONE, normal(0), SHAPE, B, normal(3), SHAPE, ZERO)
op("SparseAddGrad", normal(5), A[1:], B, A, python=False)
for name in ["SparseSparseMaximum", "SparseSparseMinimum"]:
    op(name, A, normal(5), SHAPE, B, normal(3), SHAPE, python=False)

op("SparseToDense", A, SHAPE, normal(5), normal())
op("SparseToDense", np.int32(NONE), np.int32(SHAPE), normal(0), normal())
op("SparseToDense", A, SHAPE, normal(), normal(), python=False)
op("SparseToDense", np.int32([1, 3]), np.int32([5]), normal(2), normal(), python=False)
op("SparseToDense", np.int32(1), np.int32([3]), normal(), normal(), python=False)
op("SparseTensorDenseAdd", A, normal(5), SHAPE, normal(4, 4))
op("SparseTensorDenseAdd", NONE, normal(0), SHAPE, normal(4, 4))
for name in ["SparseDenseCwiseMul", "SparseDenseCwiseDiv"]:
    for shape in [(2, 2, 3), (2, 1), (3,)]:
        op(name, CUBE, normal(5), CUBE_SHAPE, uniform(1, 2, *shape))
    op(name, A, normal(5), SHAPE, uniform(1, 2), python=False)
op("SparseDenseCwiseAdd", CUBE, normal(5), CUBE_SHAPE, normal(2, 1, 3), python=False)
for first in [False, True]:
    for second in [False, True]:
        dense = normal(*[4 - first, 2][:: -1 if second else 1], dtype=COMPLEX)
        sparse = SHUFFLED, normal(5, dtype=COMPLEX), np.int64([3, 4])
        op("SparseTensorDenseMatMul", *sparse, dense, adjoint_a=first, adjoint_b=second)
op("SparseTensorDenseMatMul", np.int32(NONE), normal(0), SHAPE, normal(4, 2))

for axes, keeps in [(-1, False), ([0, 2], True), ([0, 1, 2], False), ([], False)]:
    op("SparseReduceSum", CUBE, normal(5), CUBE_SHAPE, np.int32(axes), keep_dims=keeps)
op("SparseSoftmax", CUBE, normal(5), CUBE_SHAPE)
op("SparseSoftmax", SHUFFLED, normal(5), SHAPE, python=False)

op("SparseFillEmptyRows", SHUFFLED, normal(5), SHAPE, normal())
op("SparseFillEmptyRows", NONE, normal(0), SHAPE, normal())
op("RaggedFillEmptyRows", A[:, 0], normal(5), np.int64(5), normal())
for name in ["SparseFillEmptyRowsGrad", "RaggedFillEmptyRowsGrad"]:
    op(name, np.int64([3, 0, 1]), normal(5), python=False)


def joined(values):
    sparse = tf.SparseTensor(A, values, SHAPE)
    return tf.sparse.concat(0, [sparse, sparse]).values[:5] * values


case("SparseConcat", joined, normal(5), smooth=False)
