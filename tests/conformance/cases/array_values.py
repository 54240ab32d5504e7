import numpy as np
import tensorflow as tf
from suite import (
    FLOATS,
    NUMBERS,
    REALS,
    SPECIAL,
    const,
    graph,
    integers,
    normal,
    op,
    some,
)

KINDS = [np.float32, *NUMBERS, bool, bytes]
NONE = np.int32([])
BIG = normal(500, 400)

for dtype in KINDS:
    on, off = some(dtype, 2)
    op("Fill", const([2, 3]), on)
    op("ZerosLike", some(dtype, 2, 3))
    op("OneHot", [2, 0, -1, 4], const(4), on, off)
    op("Empty", const([2, 3]), dtype=tf.string if dtype is bytes else dtype, init=True)
    if dtype is not bytes:
        op("OnesLike", some(dtype, 2, 3))
        op("Where", some(dtype, 3, 4), differs=("the reference lacks half", 0) if dtype is np.float16 else None)
for shape, value in [
    (NONE, 1.0),
    (np.int64([0, 2]), 1.0),
    ([-1], 1.0),
    ([2], [1.0]),
    ([2], [1.0, 2.0]),
    (3, 1.0),
    ([[2]], 1.0),
]:
    op("Fill", const(shape), value)
op("Empty", const([-2]), dtype=np.float32)
op("Fill", const([500, 400]), 2.0, timed=True)
for picks, depth, axis in [
    (1, 3, -1),
    (np.uint8([[1, 2], [0, 9]]), 3, 1),
    (np.int64([1, 2]), 3, 0),
    ([1], 0, -1),
    (NONE, 2, 0),
    ([1], -1, -1),
    ([1], 2, 2),
]:
    op("OneHot", picks, const(depth), 1.0, 0.0, axis=axis)
op("OneHot", [1], const(2), [1.0], 0.0)
op("OneHot", integers(0, 400, 500), const(400), 1.0, 0.0, timed=True)
for shape in [(), (0, 2), (700,), (2, 3, 1, 4)]:
    op("Where", some(bool, *shape))
op("Where", True)
op("Where", SPECIAL)
op("Where", BIG > 0, timed=True)

for shape in [[2, 3], [None, 3], [2, 4], [6]]:
    op("EnsureShape", normal(2, 3), shape=shape)
op("EnsureShape", normal(2, 3), shape=None, differs=("the reference refuses an unknown rank", 0))
for name in ["CheckNumerics", "CheckNumericsV2"]:
    for dtype in [np.float32, *FLOATS]:
        op(name, normal(2, 3, dtype=dtype), message="here")
        op(name, dtype(SPECIAL), message="here")
    op(name, np.float32([1] * 99 + [np.inf] + [1] * 99), message="here")
    op(name, BIG, message="here", timed=True)
for source, shape, target in [
    (np.float32, (3,), np.int32),
    (np.float64, (2,), np.uint16),
    (np.uint8, (3, 4), np.uint32),
    (np.complex64, (), np.float32),
    (np.uint8, (3,), np.uint16),
    (np.uint8, (), np.uint16),
]:
    op("Bitcast", some(source, *shape), type=target)

for name in ["Unique", "UniqueWithCounts"]:
    for dtype in [np.int32, *REALS, bool, bytes]:
        op(name, np.tile(some(dtype, 9), 2))
    for values in [np.tile(SPECIAL, 2), normal(0), normal(2, 2)]:
        op(name, values, out_idx=np.int64)
    for shape, axis in [
        ((9, 2), [0]),
        ((2, 9, 1), np.int64([-2])),
        ((9,), NONE),
        ((0, 2), [0]),
        ((2, 0), [0]),
        ((2, 2), NONE),
        ((2, 2), [2]),
        ((2, 2), [0, 1]),
    ]:
        op(name + "V2", integers(0, 2, *shape), const(axis))
    op(name, integers(0, 5000, 50_000, dtype=np.int64), timed=True)
for dtype in [np.int32, *REALS, bytes]:
    values = some(dtype, 12)
    op("ListDiff", values, values[2:6])
for a, b in [((0,), (2,)), ((2,), (0,)), ((2, 2), (2,))]:
    op("ListDiff", normal(*a), normal(*b), out_idx=np.int64)
op("ListDiff", integers(0, 9000, 20_000), integers(0, 9000, 5000), timed=True)

for name in ["LowerBound", "UpperBound"]:
    for dtype in [np.float32, *REALS]:
        op(name, np.sort(some(dtype, 2, 9).astype(float)).astype(dtype), some(dtype, 2, 7))
    for a, b in [((2, 0), (2, 3)), ((2, 1), (2, 0)), ((2, 1), (3, 1)), ((1,), (1,))]:
        op(name, normal(*a), normal(*b), out_type=np.int64)
    op(name, np.sort(normal(20, 1000)), normal(20, 2000), timed=True)
for values in [[2, 0, 1], np.int64([1, 0]), NONE, [0, 0], [0, 2], [[0]]]:
    op("InvertPermutation", values)
for offsets, shape in [
    ([5, 22, 0], [2, 3, 4]),
    (np.int64(7), np.int64([3, 3])),
    ([9], [3, 3]),
    ([0], [0, 3]),
    (NONE, [2]),
    ([-1], [2, 3]),
    ([0], 3),
]:
    op("UnravelIndex", offsets, const(shape))

for source, target in [("NHWC", "NCHW"), ("NDHWC", "NCDHW"), ("NHWC", "WCNH"), ("NHWC", "NHWW"), ("NHW", "HWN")]:
    op("DataFormatDimMap", np.arange(-4, 4, dtype=np.int32), src_format=source, dst_format=target)
    for shape in [(4,), (2,), (5, 2), (3,), (4, 2), (4, 3), ()]:
        op("DataFormatVecPermute", integers(0, 99, *shape), src_format=source, dst_format=target)

for shape in [[3, -1], [6], [4], [-1, -1]]:
    op("Reshape", normal(2, 3), const(shape))
op("Reshape", normal(2, 0), const([3, -1]))
for axis in [0, -1, 3]:
    op("ExpandDims", normal(2, 3), const(axis))
for axes in [[], [1], [0]]:
    op("Squeeze", normal(2, 1, 3, 1), squeeze_dims=axes)
for name in [
    "Shape",
    "Size",
    "Rank",
    "Identity",
    "Snapshot",
    "DeepCopy",
    "StopGradient",
    "PreventGradient",
    "GuaranteeConst",
]:
    op(name, normal(2, 3))
for name in ["ShapeN", "IdentityN"]:
    op(name, [normal(2, 3), normal(0)])
graph("repeat", lambda x, counts: tf.repeat(x, counts, axis=0), normal(3, 2), [2, 0, 3])
graph("boolean_mask", tf.boolean_mask, normal(4, 2), [True, False, True, True])


def list_arithmetic(x):
    items = tf.raw_ops.TensorListFromTensor(tensor=x, element_shape=[2])
    total = tf.raw_ops.AddN(inputs=[items, tf.raw_ops.ZerosLike(x=items), items])
    return tf.raw_ops.TensorListStack(input_handle=total, element_shape=[2], element_dtype=x.dtype)


graph("list_arithmetic", list_arithmetic, normal(3, 2))
for keys in [[5, -3, 5, 0, -3], [2**63 - 1, -(2**63), 7, 2**63 - 1], [2**63 - 1, 2**63 - 2, 2**63 - 1]]:
    op("UniqueWithCounts", np.int64(keys))
