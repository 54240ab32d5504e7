"""Matrix products and Einsum."""

from gradient_suite import normal, np, op, tf


def matrices(batch, rows, columns, flipped, dtype=np.float64):
    return normal(*batch, *((columns, rows) if flipped else (rows, columns)), dtype=dtype)


for first in [False, True]:
    for second in [False, True]:
        a, b = matrices((), 2, 3, first, np.complex128), matrices((), 3, 4, second, np.complex128)
        op("MatMul", a, b, transpose_a=first, transpose_b=second)
        for name, left, right in [
            ("BatchMatMul", (2,), (2,)),
            ("BatchMatMulV2", (2, 1), (3,)),
            ("BatchMatMulV2", (2,), ()),
        ]:
            a, b = matrices(left, 2, 3, first, np.complex128), matrices(right, 3, 1, second, np.complex128)
            op(name, a, b, adj_x=first, adj_y=second)
op("MatMul", normal(0, 3), normal(3, 2))
op("BatchMatMulV2", normal(2, 3, 0), normal(0, 2))
op("BatchMatMulV2", normal(2, 3), normal(4, 3, 2))
op("BatchMatMulV3", normal(1, 2, 3), normal(2, 3, 2), Tout=tf.float64)

for equation, *shapes in [
    ("ij->ji", (2, 3)),
    ("ii->", (3, 3)),
    ("iij->i", (3, 3, 2)),
    ("i->ii", (3,)),
    ("a...bc->...b", (2, 3, 2, 4)),
    ("ij,jk->ik", (2, 3), (3, 4)),
    ("abc,cd->b", (2, 3, 4), (4, 2)),
    ("iij,jk->ki", (2, 2, 3), (3, 4)),
    (",i->i", (), (3,)),
    ("...ij,...jk->...ik", (2, 1, 2, 3), (3, 3, 2)),
    ("i...j,jk->k...i", (2, 3, 4), (4, 2)),
    ("ij,k...j->i...", (2, 3), (2, 4, 3)),
    ("a...,b...->ab...", (2, 1, 3), (3, 2, 1)),
    ("...,->...", (2, 3), ()),
]:
    op("Einsum", [normal(*shape) for shape in shapes], equation=equation)
op("Einsum", [normal(2, 3, dtype=np.complex128), normal(3, 2, dtype=np.complex128)], equation="ij,jk->ik")
