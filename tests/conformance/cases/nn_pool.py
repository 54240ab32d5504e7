import itertools

import numpy as np
import tensorflow as tf
from suite import FLOATS, REALS, const, integers, normal, op, some


def family(x, size, stride, padding, **options):
    """Every pooling op that takes an input of this rank and dtype."""
    axes, is_float = x.ndim - 2, x.dtype in FLOATS
    taps, strides, suffix = [1, *[size] * axes, 1], [1, *[stride] * axes, 1], "3D" if axes == 3 else ""
    attrs = {"ksize": taps, "strides": strides, "padding": padding, **options}
    y = (
        tf.nn.max_pool(tf.constant(x.astype(np.float64 if axes == 2 else np.float32)), taps, strides, padding)
        .numpy()
        .astype(x.dtype)
    )
    gradient, second = some(x.dtype, *y.shape), some(x.dtype, *x.shape)
    if x.dtype not in (np.uint32, np.uint64):
        op(f"MaxPool{suffix}", x, **attrs)
    op(f"MaxPool{suffix}Grad", x, y, gradient, **attrs)
    op(f"MaxPool{suffix}GradGrad", x, y, second, **attrs)
    if is_float:
        op(f"AvgPool{suffix}", x, **attrs)
        op(f"AvgPool{suffix}Grad", const(list(x.shape)), gradient, **attrs)
    if axes == 3:
        op("ExtractVolumePatches", x, ksizes=taps, strides=strides, padding=padding, **options)
        return
    sizes, loose = (const(taps), const(strides)), {"padding": padding, **options}
    if x.dtype not in (np.uint32, np.uint64):
        op("MaxPoolV2", x, *sizes, **loose)
    op("MaxPoolGradV2", x, y, gradient, *sizes, **loose)
    op("MaxPoolGradGradV2", x, y, second, *sizes, **loose)
    counts_batch = stride == 2
    places = tf.nn.max_pool_with_argmax(x, taps, strides, padding, include_batch_in_index=counts_batch)[1].numpy()
    op("MaxPoolWithArgmax", x, include_batch_in_index=counts_batch, **attrs)
    op("MaxPoolGradWithArgmax", x, gradient, places, include_batch_in_index=counts_batch, **attrs)
    loose |= {"strides": strides, "rates": [1] * 4}
    weights = some(x.dtype, size, size, x.shape[-1])
    op("ExtractImagePatches", x, ksizes=taps, **loose)
    op("Dilation2D", x, weights, **loose)
    if x.dtype.itemsize != 2:
        op("Dilation2DBackpropInput", x, weights, gradient, **loose)
        op("Dilation2DBackpropFilter", x, weights, gradient, **loose)


for size, stride, padding in itertools.product([2, 3], [2, 1], ["VALID", "SAME"]):
    family(normal(2, 5, 6, 3), size, stride, padding)
    family(normal(2, 4, 5, 3, 2), size, stride, padding)
for dtype in REALS:
    family(some(dtype, 2, 4, 5, 2), 2, 2, "SAME")
family(integers(0, 2, 1, 4, 4, 4, 2, dtype=np.float32), 2, 2, "VALID")
family(normal(4, 40, 40, 32), 3, 2, "SAME", timed=True)
family(normal(2, 12, 12, 12, 16), 2, 2, "VALID", timed=True)

WINDOW = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
for name in ["MaxPool", "AvgPool", "MaxPoolWithArgmax"]:
    op(name, normal(0, 4, 4, 2), **WINDOW)
    op(name, normal(4, 4, 2), **WINDOW)
    op(name, normal(1, 4, 4, 2), **WINDOW | {"ksize": [1, 7, 7, 1]})
    op(name, normal(1, 4, 4, 2), **WINDOW | {"ksize": [1, 0, 2, 1]})
op("MaxPool", normal(5, 5, 5, 5), ksize=[1, 2, 3, 4], strides=[1, 1, 1, 1], padding="VALID")
op("MaxPool", normal(2, 3, 3, 6), ksize=[1, 1, 1, 3], strides=[1, 1, 1, 3], padding="VALID")
op("MaxPool", normal(2, 5, 5, 2), **WINDOW | {"padding": "EXPLICIT"}, explicit_paddings=[0, 0, 1, 0, 1, 1, 0, 0])
UNORDERED = np.float32([np.nan, 1, 1, np.nan, np.nan, np.nan, -np.inf, -np.inf])
op("MaxPool", np.tile(UNORDERED.reshape(1, 1, 8, 1), [1, 2, 1, 19]), **WINDOW)
op("MaxPoolWithArgmax", normal(2, 4, 4, 2), Targmax=np.int32, **WINDOW)
op("MaxPoolGrad", normal(1, 4, 4, 2), normal(1, 2, 2, 2), normal(1, 3, 2, 2), **WINDOW)
op("AvgPoolGrad", const([1, 4, 4, 2]), normal(1, 3, 2, 2), differs=("the reference does not check", 3), **WINDOW)
for padding in ["SAME", "VALID"]:
    spread = {"strides": [1, 1, 2, 1], "rates": [1, 2, 2, 1], "padding": padding}
    op("ExtractImagePatches", normal(2, 7, 8, 2), ksizes=[1, 2, 3, 1], **spread)
    op("Dilation2D", normal(2, 7, 8, 2), normal(2, 3, 2), **spread)
    op("Dilation2D", normal(2, 7, 8, 2), normal(2, 3, 3), **spread)
