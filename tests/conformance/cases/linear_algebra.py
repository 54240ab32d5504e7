import itertools

import numpy as np
import tensorflow as tf
from suite import COMPLEXES, graph, normal, op

DTYPES = [np.float32, np.float64, *COMPLEXES]
BOTH = [False, True]
LOOSE = {"tolerance": 1e-4}


def regular(*shape, dtype=np.float32):
    return normal(*shape, dtype=dtype) + (2 * shape[-1] ** 0.5 * np.eye(*shape[-2:])).astype(dtype)


def positive(*shape, dtype=np.float32):
    matrix = regular(*shape, dtype=dtype)
    return matrix @ matrix.conj().swapaxes(-1, -2)


for dtype in DTYPES:
    for name in ["Cholesky", "MatrixSquareRoot"]:
        op(name, positive(2, 5, 5, dtype=dtype), **LOOSE)
    op("MatrixSquareRoot", regular(9, 9, dtype=dtype), **LOOSE)
    for name in ["MatrixDeterminant", "LogMatrixDeterminant"]:
        op(name, normal(3, 4, 4, dtype=dtype), **LOOSE)
    op("Lu", regular(2, 4, 4, dtype=dtype)[:, [2, 0, 3, 1]], **LOOSE)
    op("MatrixInverse", normal(20, 3, 3, dtype=dtype), **LOOSE)
    for adjoint in BOTH:
        op("MatrixInverse", regular(2, 5, 5, dtype=dtype), adjoint=adjoint, **LOOSE)
        op("MatrixSolve", regular(2, 5, 5, dtype=dtype), normal(2, 5, 3, dtype=dtype), adjoint=adjoint, **LOOSE)
        for lower in BOTH:
            matrix, right = regular(2, 1, 5, 5, dtype=dtype), normal(3, 5, 2, dtype=dtype)
            op("MatrixTriangularSolve", matrix, right, adjoint=adjoint, lower=lower, **LOOSE)
    for (rows, columns), fast in itertools.product([(6, 3), (3, 6)], BOTH):
        matrix, right = regular(2, rows, columns, dtype=dtype), normal(2, rows, 2, dtype=dtype)
        op("MatrixSolveLs", matrix, right, np.float64(0.5 * fast), fast=fast, **LOOSE)
    op("TridiagonalMatMul", *(normal(2, 1, 5, dtype=dtype) for _ in range(3)), normal(2, 5, 3, dtype=dtype))
    for side, pivoting in itertools.product([5, 1, 2], BOTH):
        diagonals, right = normal(2, 3, side, dtype=dtype), normal(2, side, 2, dtype=dtype)
        op("TridiagonalSolve", diagonals, right, partial_pivoting=pivoting, **LOOSE)

SQUARE = ["Cholesky", "MatrixSquareRoot", "MatrixDeterminant", "LogMatrixDeterminant", "Lu", "MatrixInverse"]
for name in SQUARE:
    for matrix in [normal(0, 3, 3), normal(2, 0, 0), normal(2, 3), normal(3)]:
        op(name, matrix)
    op(name, positive(100, 100) / 400, timed=True, tolerance=1e-3)
    op(name, positive(500, 4, 4), timed=True, tolerance=1e-3)
for name in SQUARE[2:]:
    op(name, np.zeros((2, 2), np.float32))
op("MatrixSquareRoot", np.zeros((2, 2), np.float32), differs=("the root of zero is zero, not NaN", 0))
# The reference leaves the upper triangle unwritten when it fails.
graph("not_positive", lambda x: tf.linalg.cholesky(x)[:, 0], [[1.0, 2.0], [2.0, 1.0]])
op("MatrixSolveLs", np.ones((3, 2), np.float32), normal(3, 1), np.float64(0), fast=False, **LOOSE)
op("MatrixSolveLs", np.zeros((3, 2), np.float32), normal(3, 1), np.float64(0))
op("TridiagonalSolve", np.zeros((3, 3), np.float32), normal(3, 1))
for name in ["MatrixSolve", "MatrixTriangularSolve"]:
    op(name, np.zeros((2, 2), np.float32), normal(2, 1))
    op(name, regular(2, 2), normal(3, 1))
    op(name, regular(2, 2), normal(2, 0))
    op(name, regular(200, 200), normal(200, 50), timed=True, **LOOSE)
op("MatrixSolveLs", regular(300, 100), normal(300, 20), np.float64(0), timed=True, **LOOSE)
op("TridiagonalSolve", normal(20, 3, 500) + np.float32([[0], [9], [0]]), normal(20, 500, 4), timed=True)
op("TridiagonalMatMul", *(normal(20, 1, 500) for _ in range(3)), normal(20, 500, 16), timed=True)


# A factor's columns are fixed only up to their signs, so these compare what does not depend on them.
def qr(x, full):
    q, r = tf.linalg.qr(x, full)
    return q @ r, tf.abs(r), tf.matmul(q, q, adjoint_a=True)


def svd(x, full):
    s, u, v = tf.raw_ops.Svd(input=x, full_matrices=full)
    count = min(x.shape[-2:])
    product = tf.matmul(u[..., :count] * s[..., None, :], v[..., :count], adjoint_b=True)
    return s, product, tf.matmul(u, u, adjoint_a=True), tf.matmul(v, v, adjoint_a=True)


def eigen_product(x):
    e, v = tf.linalg.eigh(x)
    return e, (v * e) @ tf.transpose(v)


def eigen(x):
    e, v = tf.linalg.eigh(x)
    return e, tf.abs(v), tf.linalg.eigvalsh(x)


for dtype in DTYPES:
    graph("eigen", eigen, np.tril(positive(2, 5, 5, dtype=dtype)), tolerance=1e-3)
    for shape, full in itertools.product([(2, 5, 3), (3, 5), (0, 2, 2)], BOTH):
        graph("qr", lambda x, full=full: qr(x, full), normal(*shape, dtype=dtype), **LOOSE)
        graph("svd", lambda x, full=full: svd(x, full), normal(*shape, dtype=dtype), **LOOSE)
graph("singular_values", lambda x: tf.linalg.svd(x, compute_uv=False), normal(4, 6), **LOOSE)
op("Qr", normal(2, 5, 3), **LOOSE)
op("Qr", normal(200, 100), timed=True, **LOOSE)
for shape in [(100, 100), (300, 4, 4)]:
    graph("svd_large", lambda x: tf.linalg.svd(x)[0], normal(*shape), timed=True, **LOOSE)
    graph("eigen_large", lambda x: tf.linalg.eigh(x)[0], positive(*shape), timed=True, **LOOSE)

# On both sides of the sizes at which the method changes.
for dtype, side in itertools.product(DTYPES, [1, 8, 9, 16, 17, 40]):
    for name in ["Cholesky", "MatrixSquareRoot"]:
        matrix = positive(side, side, dtype=dtype)
        op(name, matrix + matrix.conj().T, **LOOSE)
    op("Lu", regular(side, side, dtype=dtype)[::-1], **LOOSE)
    op("MatrixInverse", regular(side, side, dtype=dtype)[::-1], adjoint=True, **LOOSE)
    op("MatrixSolve", regular(side, side, dtype=dtype)[::-1], normal(side, 2, dtype=dtype), adjoint=True, **LOOSE)
    graph("svd", lambda x: svd(x, True), normal(3, side, side, dtype=dtype), **LOOSE)
    graph("eigen", eigen, np.tril(positive(side, side, dtype=dtype)), tolerance=1e-3)
for matrix in [np.ones((4, 3)), np.zeros((3, 3)), np.eye(3), 1e100 * normal(3, 3, dtype=np.float64)]:
    graph("svd", lambda x: svd(x, False), matrix, tolerance=1e-12)
op("MatrixInverse", np.full((2, 2), 49.0))
op("MatrixInverse", np.complex64(1e-15) * regular(3, 3, dtype=np.complex64), **LOOSE)
for dtype, side in itertools.product(DTYPES, [13, 40]):
    op("MatrixSquareRoot", regular(side, side, dtype=dtype), **LOOSE)
op("MatrixSquareRoot", normal(20, 20, dtype=np.complex128), tolerance=1e-10)
op("MatrixSquareRoot", regular(100, 100), timed=True, tolerance=1e-3)
for matrix in [np.ones((9, 9)), np.zeros((3, 3)), np.diag([3.0, 1, 2]), 1e200 * positive(20, 20, dtype=np.float64)]:
    graph("eigen_product", eigen_product, matrix, tolerance=1e-12)
graph("eigen", eigen, np.float32([[1, 0], [np.nan, 1]]))
for side in [5, 130, 260]:
    graph("eigenvalues", tf.linalg.eigvalsh, positive(side, side), **LOOSE)

# Far from unit scale, and with many equal values.
for dtype, scale in [(np.float32, 1e-6), (np.float32, 1e19), (np.float32, 1e-25), (np.float64, 1e-170)]:
    graph("eigen_scaled", eigen_product, dtype(scale) * positive(140, 140, dtype=dtype), tolerance=1e-4)
    graph("svd_scaled", lambda x: svd(x, False), dtype(scale) * normal(20, 20, dtype=dtype), tolerance=1e-4)
for side in [150, 150, 200, 230]:
    basis = np.linalg.qr(normal(side, side // 2, dtype=np.float64))[0]
    for values in [lambda x: svd(x, False), lambda x: tf.linalg.svd(x, compute_uv=False)]:
        graph("svd_projection", values, basis @ basis.T, tolerance=1e-11)
for shape, full in itertools.product([(130, 170), (300, 130)], BOTH):
    graph("svd", lambda x, full=full: svd(x, full), normal(*shape, dtype=np.complex64), tolerance=1e-4)
