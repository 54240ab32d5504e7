import itertools

import numpy as np
from suite import FLOATS, const, integers, normal, op, some

GPU_ONLY = ("the reference computes this only on a GPU", 0)


def output_size(size, taps, stride, dilation, padding):
    if padding == "SAME":
        return -(-size // stride)
    return (size + sum(padding if padding != "VALID" else ()) - (taps - 1) * dilation - 1) // stride + 1


def family(name, image, taps, stride=1, dilation=1, padding="SAME", dtype=np.float32, **options):
    """A convolution and both of its gradients."""
    axes = len(image) - 2
    attrs = {"strides": [1, *[stride] * axes, 1], "dilations": [1, *[dilation] * axes, 1], "padding": padding}
    if not isinstance(padding, str):
        attrs |= {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *padding * axes, 0, 0]}
    sizes = [
        output_size(size, count, stride, dilation, padding) for size, count in zip(image[1:-1], taps, strict=False)
    ]
    filters = taps[-1] * (taps[-2] if name.startswith("Depthwise") else 1)
    x, weights, gradient = some(dtype, *image), some(dtype, *taps), some(dtype, image[0], *sizes, filters)
    version = "V2" if axes == 3 else ""
    op(name, x, const(weights), **attrs, **options)
    if dilation > 1:
        options["differs"] = GPU_ONLY
    op(f"{name}BackpropInput{version}", const(list(image)), const(weights), gradient, **attrs, **options)
    # For an empty batch the reference leaves a depthwise filter's gradient uninitialized.
    if dtype != np.int32 and (x.size or name == "Conv2D"):
        op(f"{name}BackpropFilter{version}", x, const(list(taps)), gradient, **attrs, **options)


for dtype in [np.float32, *FLOATS]:
    family("Conv2D", (2, 5, 4, 3), (3, 2, 3, 4), dtype=dtype)
    family("DepthwiseConv2dNative", (2, 5, 4, 3), (2, 2, 3, 2), dtype=dtype)
    family("Conv3D", (2, 3, 4, 3, 2), (2, 2, 2, 2, 3), dtype=dtype)
family("Conv2D", (2, 5, 4, 3), (3, 2, 3, 4), dtype=np.int32)
op(
    "Conv2D",
    integers(-(2**31), 2**31, 1, 4, 4, 3),
    integers(-(2**31), 2**31, 2, 2, 3, 2),
    strides=[1] * 4,
    padding="SAME",
)
for stride, size, padding in itertools.product([1, 2, 3], [1, 2, 3, 4], ["SAME", "VALID", (2, 1)]):
    family("Conv2D", (2, 8, 7, 3), (size, 3, 3, 5), stride, padding=padding)
for stride, padding in itertools.product([1, 2], ["SAME", "VALID"]):
    family("Conv2D", (2, 9, 8, 3), (3, 2, 3, 5), stride, 2, padding)
    family("Conv3D", (2, 5, 6, 4, 3), (2, 3, 1, 3, 4), stride, padding=padding)
    for channels, multiplier in [(1, 3), (5, 1), (20, 2)]:
        family("DepthwiseConv2dNative", (2, 7, 6, channels), (3, 2, channels, multiplier), stride, padding=padding)
family("DepthwiseConv2dNative", (2, 7, 6, 4), (3, 2, 4, 1), 2, padding=(1, 2))
family("Conv2D", (0, 5, 4, 3), (3, 2, 3, 4))
family("DepthwiseConv2dNative", (0, 5, 4, 3), (3, 2, 3, 1))

PLAIN = {"strides": [1, 1, 1, 1], "padding": "SAME"}
op("Conv2D", normal(2, 5, 4, 6), normal(3, 2, 2, 9), **PLAIN)
op("Conv2D", normal(2, 5, 4, 3), normal(3, 2, 1, 6), **PLAIN)
op("Conv2D", normal(2, 5, 4, 3), normal(3, 2, 2, 4), **PLAIN)
op("Conv2D", normal(2, 5, 4, 3), normal(3, 2, 3, 0), **PLAIN)
op("Conv2D", normal(5, 4, 3), normal(3, 2, 3, 4), **PLAIN)
op("Conv2D", normal(2, 3, 5, 4), normal(3, 2, 3, 4), data_format="NCHW", differs=GPU_ONLY, **PLAIN)
op("Conv2DBackpropInput", const([5, 4]), normal(3, 2, 3, 4), normal(2, 5, 4, 4), **PLAIN)
op("Conv2DBackpropInput", const([2, 5, 4, 3]), normal(3, 2, 3, 4), normal(2, 4, 4, 4), **PLAIN)
op("Conv2DBackpropFilter", normal(2, 5, 4, 3), const([3, 2, 3, 4]), normal(2, 5, 4, 5), **PLAIN)
op("Conv", normal(2, 5, 4, 3), normal(3, 2, 3, 4), **PLAIN)
op("Conv", normal(2, 3, 5, 4, 3), normal(3, 2, 3, 4), batch_dims=2, **PLAIN)
op("Conv", normal(2, 5, 4, 6), normal(3, 2, 3, 4), groups=2, differs=GPU_ONLY, **PLAIN)
op("Conv", normal(2, 3, 5, 4, 3), normal(2, 3, 2, 3, 4), strides=[1, 1, 2, 1, 1], padding="VALID")

family("Conv2D", (8, 28, 28, 32), (3, 3, 32, 64), timed=True)
family("Conv2D", (1, 64, 64, 32), (4, 4, 32, 64), 2, timed=True)
family("Conv2D", (8, 64, 64, 3), (3, 3, 3, 32), 2, timed=True)
family("DepthwiseConv2dNative", (8, 28, 28, 64), (3, 3, 64, 1), timed=True)
family("Conv3D", (2, 12, 12, 12, 16), (3, 3, 3, 16, 16), timed=True)
op("Conv2D", normal(2, 2, 4, 4, 3), normal(2, 2, 3, 2), **PLAIN)
op("Conv2D", normal(1, 2, 2, 3), normal(3, 3, 3, 2), strides=[1] * 4, padding="VALID")
op(
    "Conv2DBackpropInput",
    const([1, 1, 1, 2]),
    normal(5, 5, 2, 4),
    normal(1, 1, 1, 4),
    **PLAIN | {"strides": [1, 3, 3, 1]},
)
for channels, stride in [(1, 1), (2, 3), (3, 2), (4, 1)]:
    family("Conv2D", (2, 7, 6, channels), (3, 2, channels, 8), stride)
