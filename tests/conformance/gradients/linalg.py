"""Factorisations and linear systems. Where the signs or phases of a basis are free, a case removes them."""

from gradient_suite import case, const, normal, np, op, tf

REAL, COMPLEX = np.float64, np.complex128
raw = tf.raw_ops


def regular(*shape, dtype=REAL):
    return normal(*shape, dtype=dtype) + 4 * np.eye(*shape[-2:], dtype=dtype)


def squared(basis):
    return tf.math.real(basis * tf.math.conj(basis))


def projector(basis):
    return tf.matmul(basis, basis, adjoint_b=True)


def cholesky(x):
    return tf.linalg.cholesky(projector(x))


def qr(full):
    def build(x):
        q, r = raw.Qr(input=x, full_matrices=full)
        side = tf.reduce_min(tf.shape(x)[-2:])
        return squared(q[..., :side]), squared(r), tf.matmul(q, r), projector(q[..., side:])

    return build


def svd(full):
    def build(x):
        values, u, v = raw.Svd(input=x, full_matrices=full)
        side = tf.shape(values)[-1]
        polar = tf.matmul(u[..., :side], v[..., :side], adjoint_b=True)
        return tf.math.real(values), squared(u[..., :side]), polar, projector(u[..., side:]), projector(v[..., side:])

    return build


def eigen(x, compute_v=True):
    values, vectors = raw.SelfAdjointEigV2(input=x, compute_v=compute_v)
    return (values, projector(vectors[..., :1]), squared(vectors)) if compute_v else values


for dtype in [REAL, COMPLEX]:
    case("Cholesky", cholesky, regular(2, 3, 3, dtype=dtype))
    case("LogMatrixDeterminant", lambda x: tf.math.real(tf.linalg.slogdet(x)[1]), normal(2, 3, 3, dtype=dtype))
    case("SelfAdjointEigV2", lambda x: eigen(x + tf.linalg.adjoint(x)), normal(2, 3, 3, dtype=dtype))
    for shape in [(3, 3), (2, 3, 2), (2, 3)]:
        case("Qr", qr(False), normal(*shape, dtype=dtype))
        case("Svd", svd(False), normal(*shape, dtype=dtype), order=2 if dtype == REAL else 1)
    # For complex numbers Python leaves out a conjugate in each of these.
    op("MatrixSquareRoot", regular(2, 3, 3, dtype=dtype), python=dtype == REAL)
    op("TridiagonalSolve", normal(2, 3, 4, dtype=dtype), normal(2, 4, 2, dtype=dtype), python=dtype == REAL)
    for rows, columns, penalty in [(4, 2, 0.0), (2, 4, 0.5), (3, 3, 0.5)]:
        system = regular(2, rows, columns, dtype=dtype), normal(2, rows, 2, dtype=dtype)
        op("MatrixSolveLs", *system, const(REAL(penalty)), python=dtype == REAL)

op("Cholesky", 9 * np.eye(3) + normal(3, 3), smooth=False)
op("Cholesky", normal(0, 2, 2))
case("Cholesky", cholesky, regular(3, 3, dtype=np.float32))
for singular in [np.array([[1.0, 2, 3], [2, 4, 6], [1, 0, 1]]), np.zeros((2, 2))]:
    op("MatrixDeterminant", singular, order=1)
op("MatrixDeterminant", normal(2, 3, 3))
op("MatrixDeterminant", normal(2, 3, 3, dtype=COMPLEX), order=1)
# Python's second derivatives through complex singular values are wrong.
op("MatrixDeterminant", normal(3, 3, dtype=COMPLEX), python=False)
op("MatrixDeterminant", normal(1, 1))
op("MatrixDeterminant", normal(2, 0, 0), python=False)
op("MatrixDeterminant", regular(3, 3, dtype=np.float32), order=1)
op("LogMatrixDeterminant", np.diag([2.0, 0.0, -1.0]), order=1, smooth=False)
op("LogMatrixDeterminant", regular(2, 2, dtype=np.complex64), order=1)

case("SelfAdjointEigV2", eigen, normal(3, 3))
case("SelfAdjointEigV2", lambda x: eigen(x, compute_v=False), normal(2, 3, 3))
case("SelfAdjointEigV2", lambda x: tf.reduce_sum(tf.linalg.eigh(x)[0] ** 2), np.eye(3), order=1)
case("Qr", qr(True), normal(2, 3))
case("Qr", qr(True), normal(2, 4, 2, dtype=COMPLEX), python=False)
case("Qr", lambda x: tf.linalg.qr(x), normal(3, 2))
case("Svd", svd(True), normal(3, 2))
case("Svd", svd(True), normal(2, 2, 4, dtype=COMPLEX), python=False)
case("Svd", lambda x: tf.linalg.svd(x, compute_uv=False), normal(2, 4, 2, dtype=COMPLEX))
case("Svd", lambda x: tf.linalg.svd(x, full_matrices=True)[0], normal(2, 3))

for adjoint in [False, True]:
    op("MatrixInverse", regular(2, 3, 3, dtype=COMPLEX), adjoint=adjoint)
    op("MatrixSolve", regular(2, 3, 3, dtype=COMPLEX), normal(2, 3, 2, dtype=COMPLEX), adjoint=adjoint)
    for lower in [False, True]:
        system = regular(2, 1, 3, 3, dtype=COMPLEX), normal(3, 3, 2, dtype=COMPLEX)
        op("MatrixTriangularSolve", *system, lower=lower, adjoint=adjoint)
op("MatrixInverse", normal(0, 0))
op("MatrixSolve", regular(3, 3), normal(3, 0))
op("MatrixTriangularSolve", regular(3, 3), normal(3, 1))
op("MatrixSolveLs", normal(4, 2), normal(4, 1), const(REAL(0.3)))
op("MatrixSolveLs", normal(2, 4), normal(2, 1), const(REAL(0)))
for rows, columns in [(4, 2), (2, 4)]:
    op("MatrixSolveLs", normal(rows, columns), normal(rows, 2), const(REAL(0.5)), fast=False, python=False)
op("MatrixSquareRoot", np.eye(3))
op("MatrixSquareRoot", 1e-6 * np.array([[1.0, -2], [3, 1]]), smooth=False)
op("MatrixSquareRoot", regular(4, 4, dtype=np.float32))

for side in [4, 1]:
    op("TridiagonalMatMul", *normal(3, 2, 1, side, dtype=COMPLEX), normal(2, side, 3, dtype=COMPLEX))
op("TridiagonalSolve", normal(3, 1), normal(1, 2))
op("TridiagonalSolve", normal(3, 3) + [[0], [5], [0]], normal(3, 1), partial_pivoting=False)
