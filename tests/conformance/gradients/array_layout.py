"""Ops that move elements without choosing among them."""

from gradient_suite import case, const, normal, np, op, tf

for name in ["Identity", "StopGradient", "ZerosLike", "OnesLike"]:
    op(name, normal(2, 3), smooth=name != "StopGradient")
op("IdentityN", [normal(2), normal(3, dtype=np.float32)])
op("EnsureShape", normal(2, 3), shape=[None, 3])
op("PlaceholderWithDefault", normal(2, 3), shape=[None, 3])
for name in ["CheckNumerics", "CheckNumericsV2"]:
    op(name, normal(3), message="checked")
op("Fill", const([2, 3]), normal())
op("Fill", const([0]), normal())
op("OneHot", np.int32([0, 2]), const(3), normal(), normal(), smooth=False)

op("Reshape", normal(2, 6), const([3, -1]))
op("Reshape", normal(2, 0), const([0, 5]))
op("ExpandDims", normal(2, 3), const(-1))
op("Squeeze", normal(2, 1, 3, 1), squeeze_dims=[-1])
op("Transpose", normal(2, 3, 4), const([1, 2, 0]))
op("Transpose", normal(2, 3, 4), np.int64([2, 0, 1]))
op("ConjugateTranspose", normal(2, 3, 2, dtype=np.complex128), const([1, 2, 0]))

for axis in [0, -1]:
    op("Pack", [normal(2, 3), normal(2, 3)], axis=axis)
    op("Unpack", normal(2, 2), num=2, axis=axis)
op("ConcatV2", [normal(2, 1), normal(2, 0), normal(2, 3)], const(-1))
op("ConcatV2", [normal(1, 3), normal(2, 3)], const(np.int64(-2)), python=False)
op("ConcatV2", [normal(1, 3), normal(2, 3)], np.int32(-2))
op("Concat", const(0), [normal(1, 3), normal(2, 3)])
op("Split", const(-1), normal(2, 6), num_split=3)
op("SplitV", normal(5, 2), const([1, -1, 0]), const(0), num_split=3)
case("unused_parts", lambda x: tf.split(x, 3)[1] * tf.unstack(x, 3)[2], normal(3, 2))

op("Slice", normal(4, 5), const([1, 2]), const([-1, 2]))
op("Slice", normal(4, 5), np.int64([4, 0]), np.int64([0, 5]))
op("Slice", normal(), const(np.int32([])), const(np.int32([])))
case("StridedSlice", lambda x: x[::-2, None, ..., 1], normal(4, 2, 3))
op("StridedSlice", normal(5), np.int64([1]), np.int64([5]), np.int64([2]))
op("StridedSliceGrad", const([5, 2]), const([4]), const([0]), const([-2]), normal(2, 2))
for value in [normal(2, 3), normal(3), normal()]:
    op("TensorStridedSliceUpdate", normal(4, 3), const([0]), const([4]), const([2]), value)

op("Pad", normal(2, 3), const([[1, 0], [2, 1]]))
op("Pad", normal(2, 3), np.int64([[0, 2], [0, 0]]))
op("PadV2", normal(2, 3), const([[1, 0], [2, 1]]), normal(), smooth=False)
for mode in ["REFLECT", "SYMMETRIC"]:
    op("MirrorPad", normal(3, 3), const([[1, 2], [2, 0]]), mode=mode)
op("MirrorPadGrad", normal(6, 3), const([[1, 2], [0, 0]]), mode="REFLECT")
op("Tile", normal(2, 3), const([2, 3]))
op("Tile", normal(2, 3), np.int64([0, 1]))
op("Tile", normal(), const(np.int32([])))
op("BroadcastTo", normal(3, 1), const([2, 3, 4]))
op("BroadcastTo", normal(1, 3), np.int64([1, 3]))

op("Reverse", normal(2, 3), const([False, True]))
op("ReverseV2", normal(2, 3), const([-1, 0]))
op("ReverseSequence", normal(4, 3, 2), np.int64([4, 0, 2]), seq_dim=0, batch_dim=1)
op("Roll", normal(3, 4), const([1, -6]), const([0, -1]))

op("Diag", normal(2, 2))
op("DiagPart", normal(3, 3))
op("MatrixDiag", normal(2, 3))
op("MatrixDiagPart", normal(2, 3, 4))
op("MatrixSetDiag", normal(2, 4, 3), normal(2, 3))
op("MatrixBandPart", normal(2, 3, 4), const(1), const(-1))
ZERO = const(np.float64(0))
op("MatrixDiagV2", normal(2, 3), const(1), const(-1), const(-1), ZERO)
op("MatrixDiagPartV2", normal(2, 3, 4), const(-1), ZERO)
op("MatrixSetDiagV2", normal(3, 4), normal(2), const(2))
for align in ["LEFT_RIGHT", "RIGHT_LEFT"]:
    op("MatrixDiagV3", normal(2, 4, 3), const([-1, 2]), const(3), const(4), ZERO, align=align)
    op("MatrixDiagPartV3", normal(2, 3, 4), const([-1, 2]), ZERO, align=align)
    op("MatrixSetDiagV3", normal(3, 4), normal(4, 3), const([-1, 2]), align=align)
# Python reads these bands with the third version's alignment.
op("MatrixDiagV2", normal(4, 3), const([-1, 2]), const(3), const(4), ZERO, python=False)
op("MatrixDiagPartV2", normal(3, 4), const([-1, 2]), ZERO, python=False)
op("MatrixSetDiagV2", normal(3, 4), normal(4, 3), const([-1, 2]), python=False)

op("SpaceToBatch", normal(1, 3, 2, 2), const([[1, 0], [0, 2]]), block_size=2)
op("BatchToSpace", normal(4, 2, 2, 1), const([[1, 0], [0, 2]]), block_size=2)
op("SpaceToBatchND", normal(2, 5, 2), const([3]), const([[0, 1]]))
op("BatchToSpaceND", normal(6, 2, 2), const([3]), const([[0, 1]]))
op("SpaceToDepth", normal(1, 4, 2, 2), block_size=2)
op("DepthToSpace", normal(1, 2, 1, 8), block_size=2)
