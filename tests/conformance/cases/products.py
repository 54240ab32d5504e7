import itertools

import numpy as np
from suite import NUMBERS, const, normal, op, some

FLAGS = list(itertools.product([False, True], repeat=2))

for dtype in NUMBERS:
    op("MatMul", some(dtype, 3, 5), some(dtype, 5, 4))
    op("BatchMatMulV2", some(dtype, 2, 3, 5), some(dtype, 2, 5, 4))
    op("Einsum", [some(dtype, 3, 5), some(dtype, 5, 4)], equation="ij,jk->ik")
for (a, b), dtype in itertools.product(FLAGS, [np.float32, np.float64, np.int32, np.complex64]):
    left, right = some(dtype, 19, 37), some(dtype, 37, 70)
    op("MatMul", left.T if a else left, const(right.T if b else right), transpose_a=a, transpose_b=b)
    op("BatchMatMul", some(dtype, 2, 4, 4), some(dtype, 2, 4, 4), adj_x=a, adj_y=b)
    op("BatchMatMulV2", some(dtype, 3, 1, 4, 4), const(some(dtype, 2, 4, 4)), adj_x=a, adj_y=b)
    op("BatchMatMulV2", some(dtype, 3, 2, 4, 4), const(some(dtype, 4, 4)), adj_x=a, adj_y=b)
for rows, depth, columns in [(0, 3, 2), (2, 0, 3), (2, 3, 0), (1, 100, 1), (40, 100, 1), (1, 100, 40)]:
    op("MatMul", normal(rows, depth), normal(depth, columns))
    op("MatMul", normal(rows, depth), normal(columns, depth), transpose_b=True)
    op("BatchMatMulV3", normal(2, rows, depth), normal(1, depth, columns), Tout=np.float32)
for a, b in [((2, 3), (4, 2)), ((3,), (3, 2)), ((2, 2, 3), (3, 3, 2))]:
    for name in ["MatMul", "BatchMatMul", "BatchMatMulV2"]:
        op(name, normal(*a), normal(*b))
for a, b in itertools.product([np.int8, np.uint8], repeat=2):
    op("BatchMatMulV3", some(a, 2, 3, 5), some(b, 2, 5, 4), Tout=np.int32)
op("BatchMatMulV3", normal(2, 3, 5), some(np.int8, 2, 5, 4), Tout=np.float32)
op("BatchMatMulV3", some(np.int8, 2, 3, 5), normal(2, 5, 4), Tout=np.float32)

SIZES = {"a": 2, "b": 3, "c": 4, "d": 5, "e": 17, "z": 0, "u": 1}
for equation in [
    "ab->ba", "aa->a", "aa->", "a->aa", "abc->b", "abab->ba", "->", "ab->abab", "abc->abc",
    "a,b->ab", "a,a->", ",->", "ab,->ba", "abc,acd->abd", "abc,adc->dab", "abcd,aecd->acbe", "acbe,aecd->abcd",
    "abc,cde->abde", "abde,dec->abc", "ab,cd->", "aab,bcc->ac", "ab,ab->ab", "abc,bc->a", "ab,bc->aac", "bac,cd->abd",
    "az,zb->ab", "zb,bc->zc", "aub,buc->auc", "ab,bc->ca", "abc,dce->ebda",
]:  # fmt: skip
    operands = [normal(*(SIZES[label] for label in labels)) for labels in equation.split("->")[0].split(",")]
    op("Einsum", operands, equation=equation)
    op("Einsum", [*operands[:-1], const(operands[-1])], equation=equation)
for equation, *shapes in [
    ("...ij,...jk->...ik", (2, 1, 3, 4), (5, 4, 2)),
    ("...ij,jk->...ik", (2, 5, 3, 4), (4, 2)),
    ("i...,i...->...", (3, 2, 1), (3, 4)),
    ("i...j->j...", (3, 2, 2, 4)),
    ("...i->i", (3,)),
    ("...i->i", (2, 3)),
    ("ij,jk->ik", (2, 3), (4, 2)),
    ("ij,jk->il", (2, 3), (3, 2)),
    ("ij->i", (2, 3, 4)),
    ("ij,jk", (2, 3), (3, 2)),
    ("ii->i", (2, 3)),
]:
    op("Einsum", [normal(*shape) for shape in shapes], equation=equation)
op("Einsum", [normal(2, 3), normal(3, 2)], equation="ij,jk->ik->i")

for dtype in [np.float32, np.float64, np.float16, np.int32, np.complex64]:
    op("MatMul", some(dtype, 300, 400), some(dtype, 400, 200), timed=True)
op("MatMul", normal(1, 1000), normal(1000, 1000), timed=True)
op("MatMul", normal(1000, 1000), normal(1000, 1), timed=True)
op("MatMul", normal(512, 256), normal(512, 384), transpose_a=True, timed=True)
op("MatMul", normal(64, 512), normal(384, 512), transpose_b=True, timed=True)
op("BatchMatMulV2", normal(500, 8, 8), normal(500, 8, 8), timed=True)
op("Einsum", [normal(4, 100, 8, 32), normal(4, 100, 8, 32)], equation="btnh,bsnh->bnts", timed=True)

for dtype in [np.complex64, np.complex128]:
    op("MatMul", some(dtype, 20, 5), some(dtype, 7, 20), transpose_a=True, transpose_b=True)
    op("BatchMatMulV2", some(dtype, 2, 1, 5, 20), some(dtype, 3, 9, 20), adj_y=True)
    op("Einsum", [some(dtype, 5, 3, 20), some(dtype, 20, 3, 6)], equation="ibk,kbj->ibj")
# A row that is read in place runs on into the next, whose values must not show.
op("BatchMatMulV2", normal(3, 2, 4), np.where(np.arange(19) == 0, np.float32(np.nan), normal(3, 4, 19)))
for dtype in [np.int32, np.int64]:
    op("MatMul", some(dtype, 17, 6), some(dtype, 17, 45), transpose_a=True)
    op("BatchMatMulV2", some(dtype, 3, 5, 16), some(dtype, 3, 16, 32))
