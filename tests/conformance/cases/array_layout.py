import itertools

import numpy as np
from suite import const, integers, normal, op, some

KINDS = [np.float32, np.int8, np.float16, np.int64, np.complex128, bool, bytes]
NONE = np.int32([])
IMAGES = normal(2, 56, 56, 32)

for dtype in KINDS:
    x = some(dtype, 2, 4, 6, 4)
    op("Tile", x, const([2, 1, 3, 1]))
    op("BroadcastTo", some(dtype, 3, 1), const([2, 3, 4]))
    op("Transpose", x, const([2, 0, 3, 1]))
    op("ConjugateTranspose", x, const([2, 0, 3, 1]))
    op("ReverseV2", x, const([1, -1]))
    op("Reverse", x, const([True, False, True, False]))
    op("ReverseSequence", x, np.int64([3, 6]), seq_dim=2)
    op("Roll", x, const([1, -8, 2]), const([1, 2, 1]))
    op("Pad", x, const([[0, 0], [1, 2], [0, 1], [0, 0]]))
    op("PadV2", x, const([[0, 0], [1, 2], [0, 1], [0, 0]]), some(dtype, 1)[0])
    op("MirrorPad", x, const([[0, 0], [1, 3], [2, 0], [0, 0]]), mode="REFLECT")
    op("SpaceToDepth", x, block_size=2)
    op("DepthToSpace", x, block_size=2)
    op("SpaceToBatchND", x, const([2, 3]), const([[1, 1], [0, 3]]))
    op("BatchToSpaceND", x, const([1, 2]), const([[1, 1], [0, 3]]))

x = normal(3, 4)
for multiples in [np.int64([1, 1]), [0, 2], [2], [-2, 1], [[1, 1]]]:
    op("Tile", x, const(multiples))
op("Tile", 1.0, const(NONE))
op("Tile", normal(50, 40), const([10, 10]), timed=True)
for shape in [[3, 4], np.int64([0, 3, 4]), [3, 8], [4], [1, 4], [-3, 4]]:
    op("BroadcastTo", x, const(shape))
op("BroadcastTo", normal(500, 1), const([500, 400]), timed=True)
for name, (a, b) in itertools.product(
    ["BroadcastArgs", "BroadcastGradientArgs"],
    [([2, 1, 4], [3, 1]), ([1, 3], [1, 3]), ([1, 1, 3], [1, 3]), (NONE, [2, 0]), (NONE, NONE), ([2], [3]), (2, [2])],
):
    op(name, a, b)
for a, b in [([1, 6, -1], [3, 1, 1, 1]), ([-1], [-1]), ([-1], [3])]:
    op("BroadcastArgs", a, b)

for axes in [NONE, np.int64([0]), [0, -2], [2], 0]:
    op("ReverseV2", x, const(axes))
op("ReverseV2", normal(0, 3), const([0, 1]))
op("Reverse", x, const([True]))
for lengths, sequence, batch in [
    ([0, 1, 3, 2], 0, 1),
    ([5, 0, 0], 1, 0),
    ([-1, 0, 0], 1, 0),
    ([1, 1], 1, 0),
    ([1, 1, 1], 0, 0),
    ([1, 1, 1], 2, 0),
]:
    op("ReverseSequence", x, lengths, seq_dim=sequence, batch_dim=batch)
for shifts, axes in [(1, -1), (np.int64([4]), [1]), ([1], [2]), ([1, 2], [0]), (NONE, NONE)]:
    op("Roll", x, const(shifts), const(axes))
op("Roll", normal(0, 3), 1, 0)
op("Roll", 1.0, 1, 0)
for axis in [2, 3]:
    op("ReverseV2", IMAGES, const([axis]), timed=True)
op("ReverseSequence", normal(32, 100, 64), integers(0, 100, 32), seq_dim=1, timed=True)
op("Roll", IMAGES, const([3, 3]), const([1, 2]), timed=True)
op("Transpose", IMAGES, const([0, 3, 1, 2]), timed=True)

for mode in ["REFLECT", "SYMMETRIC"]:
    for paddings in [
        [[1, 2], [2, 3]],
        [[0, 0], [0, 0]],
        [[3, 0], [0, 4]],
        [[4, 0], [0, 0]],
        [[-1, 0], [0, 0]],
        [[1, 1]],
    ]:
        op("MirrorPad", x, const(paddings), mode=mode)
        op("MirrorPadGrad", normal(6, 9), const(paddings), mode=mode)
    op("MirrorPad", normal(0, 3), const([[0, 0], [1, 1]]), mode=mode)
    op("MirrorPadGrad", some(np.int64, 5, 2), const(np.int64([[1, 1], [0, 0]])), mode=mode)
for name in ["MirrorPad", "MirrorPadGrad"]:
    op(name, IMAGES, const([[0, 0], [2, 2], [2, 2], [0, 0]]), mode="REFLECT", timed=True)
    op(name, IMAGES, const([[0, 0], [0, 0], [2, 2], [2, 2]]), mode="REFLECT", timed=True)

for name in ["SpaceToBatch", "BatchToSpace"]:
    for shape, margins in [
        ((4, 3, 4, 2), [[1, 0], [2, 2]]),
        ((3, 3, 4, 2), [[0, 0], [0, 0]]),
        ((4, 2, 2), [[0, 0], [0, 0]]),
        ((4, 2, 2, 1), [[3, 3], [0, 0]]),
        ((0, 2, 2, 1), [[0, 0], [0, 0]]),
    ]:
        op(name, normal(*shape), const(margins), block_size=2)
    for blocks, margins in [
        ([2], [[1, 1]]),
        ([2, 1, 3], [[0, 0], [1, 0], [0, 0]]),
        ([0], [[0, 0]]),
        ([2], [[-1, 1]]),
        ([2, 2], [[0, 0]]),
        ([1] * 4, [[0, 0]] * 4),
    ]:
        op(name + "ND", normal(6, 4, 2, 3), const(blocks), const(margins))
    op(name + "ND", normal(4, 40, 40, 32), const([2, 2]), const([[2, 2], [2, 2]]), timed=True)
for name in ["SpaceToDepth", "DepthToSpace"]:
    for shape in [(1, 3, 6, 18), (1, 4, 3, 8), (0, 3, 3, 9), (3, 3, 9)]:
        op(name, normal(*shape), block_size=3)
    op(name, normal(1, 4, 4, 4), block_size=2, data_format="NCHW", differs=("the reference has NCHW only on GPUs", 0))
    op(name, IMAGES, block_size=2, timed=True)

for dtype in KINDS[:-1]:
    op("Diag", some(dtype, 2, 3))
    op("DiagPart", some(dtype, 2, 3, 2, 3))
    op("MatrixDiag", some(dtype, 2, 3))
    op("MatrixDiagPart", some(dtype, 2, 3, 4))
    op("MatrixSetDiag", some(dtype, 2, 4, 3), some(dtype, 2, 3))
    op("MatrixBandPart", some(dtype, 2, 4, 5), const(np.int64(1)), const(np.int64(2)))
for name, shape in itertools.product(
    ["Diag", "DiagPart", "MatrixDiag", "MatrixDiagPart"], [(), (3,), (0, 0), (2, 3), (2, 2, 2)]
):
    op(name, normal(*shape))
op("MatrixSetDiag", normal(3, 3), normal(2))
for below, above in [(-1, 0), (0, -1), (0, 0), (5, 2), (6, 0), (0, 3)]:
    op("MatrixBandPart", normal(5, 2), const(below), const(above))
op("MatrixBandPart", normal(3), const(0), const(0))
op("MatrixBandPart", normal(20, 100, 100), const(-1), const(0), timed=True)
op("MatrixDiag", normal(20, 100), timed=True)
for version, attrs in [
    ("V2", {}),
    *(("V3", {"align": align}) for align in ["RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"]),
]:
    for k, packed in [
        ([-2, 1], (2, 4, 3)),
        (1, (2, 3)),
        ([-1], (2, 2)),
        ([2, 3], (2, 2, 2)),
        ([-2, -1], (2, 2, 2)),
        ([1, 0], (2, 3)),
        (4, (2, 1)),
        ([0, 1], (2, 3, 3)),
    ]:
        op("MatrixDiagPart" + version, normal(2, 3, 4), const(k), 9.0, **attrs)
        # The reference wrongly refuses a band for matrices whose batch size is open.
        op("MatrixSetDiag" + version, const(normal(2, 3, 4)), normal(*packed), const(k), **attrs)
        for rows, columns in [(-1, -1), (3, 4), (-1, 6), (9, 9)]:
            op("MatrixDiag" + version, normal(*packed), const(k), const(rows), const(columns), 9.0, **attrs)
op("SpaceToBatchND", normal(2, 0, 3), const([2]), const([[1, 3]]))
op("SpaceToBatchND", normal(2, 3, 4, 5), const([2, 3, 4]), const([[3, 0], [1, 4], [2, 1]]))
op("BatchToSpaceND", normal(48, 3, 3, 2), const([2, 3, 4]), const([[3, 0], [1, 4], [2, 1]]))
