"""Convolutions, pooling and other ops with a sliding window."""

from gradient_suite import case, const, normal, np, op, tf


def single(*shape):
    return normal(*shape, dtype=np.float32)


ONES, STEPS = [1, 1, 1, 1], [1, 2, 2, 1]
EXPLICIT = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 1, 1, 0, 0]}

for name in ["Conv2D", "DepthwiseConv2dNative"]:
    for padding in [{"padding": "SAME"}, {"padding": "VALID"}, EXPLICIT]:
        op(name, normal(2, 5, 4, 2), normal(3, 2, 2, 2), strides=STEPS, **padding)
    window, filters = {"strides": STEPS, "padding": "SAME"}, 3 if name == "Conv2D" else 6
    op(name + "BackpropInput", const([1, 4, 3, 2]), normal(2, 2, 2, 3), normal(1, 2, 2, filters), **window)
    op(name + "BackpropFilter", normal(1, 4, 3, 2), const([2, 2, 2, 3]), normal(1, 2, 2, filters), **window)
op("Conv2D", normal(0, 3, 3, 2), normal(2, 2, 2, 3), strides=ONES, padding="VALID")
VOLUME = {"strides": [1, 2, 1, 2, 1], "padding": "SAME"}
op("Conv3D", normal(1, 3, 2, 3, 2), normal(2, 2, 2, 2, 2), **VOLUME)
op("Conv3DBackpropInputV2", const([1, 3, 2, 3, 2]), normal(2, 1, 2, 2, 2), normal(1, 2, 2, 2, 2), **VOLUME)
op("Conv3DBackpropFilterV2", normal(1, 3, 2, 3, 2), const([2, 1, 2, 2, 2]), normal(1, 2, 2, 2, 2), **VOLUME)

WINDOW = [1, 3, 2, 1]
for padding in ["SAME", "VALID"]:
    for name in ["MaxPool", "AvgPool"]:
        op(name, normal(2, 5, 4, 2), ksize=WINDOW, strides=STEPS, padding=padding)
        op(name + "3D", single(1, 3, 3, 4, 2), ksize=[1, 2, 2, 3, 1], strides=[1, 2, 1, 2, 1], padding=padding)
    op("MaxPoolV2", normal(2, 5, 4, 2), const(WINDOW), const(STEPS), padding=padding)
    op("Dilation2D", normal(2, 5, 4, 2), normal(2, 2, 2), strides=STEPS, rates=[1, 2, 1, 1], padding=padding)
    op("ExtractImagePatches", normal(2, 5, 4, 2), ksizes=WINDOW, strides=STEPS, rates=[1, 1, 2, 1], padding=padding)
op("MaxPool", normal(1, 4, 4, 2), ksize=WINDOW, strides=STEPS, order=1, **EXPLICIT)
op("MaxPool", np.ones((1, 4, 4, 1)), ksize=WINDOW, strides=ONES, padding="SAME", smooth=False)
POOL = {"ksize": WINDOW, "strides": STEPS, "padding": "SAME"}
for counts_batch in [False, True]:
    op("MaxPoolWithArgmax", normal(2, 5, 4, 2), include_batch_in_index=counts_batch, **POOL)
op("AvgPoolGrad", const([1, 5, 4, 2]), normal(1, 3, 2, 2), **POOL)
op("AvgPool3DGrad", const([1, 3, 2, 3, 2]), single(1, 2, 2, 2, 2), ksize=[1, 2, 2, 2, 1], **VOLUME)


def pooled_twice(name, pool, window):
    """The op for a pool's second gradient, whose own gradient is the third."""
    return lambda x, grad: name(orig_input=x, orig_output=pool(input=x, **window), grad=grad, **window)


raw = tf.raw_ops
case("MaxPoolGradGrad", pooled_twice(raw.MaxPoolGradGrad, raw.MaxPool, POOL), normal(1, 5, 4, 2), normal(1, 5, 4, 2))
build = pooled_twice(raw.MaxPool3DGradGrad, raw.MaxPool3D, {"ksize": [1, 2, 2, 2, 1], **VOLUME})
case("MaxPool3DGradGrad", build, single(1, 3, 2, 3, 2), single(1, 3, 2, 3, 2))


def volume_patches(x):
    # Python's gradient needs the spatial sizes.
    return raw.ExtractVolumePatches(input=tf.ensure_shape(x, [None, 3, 2, 3, 2]), ksizes=[1, 2, 2, 2, 1], **VOLUME)


case("ExtractVolumePatches", volume_patches, normal(2, 3, 2, 3, 2))

# Python cannot take the second gradients of these, so finite differences check them.
op("MaxPool", normal(1, 4, 4, 2), ksize=WINDOW, strides=STEPS, python=False, **EXPLICIT)
op("MaxPoolV2", normal(1, 5, 4, 2), const(WINDOW), const(STEPS), padding="SAME", order=3, python=False)
for counts_batch in [False, True]:
    op("MaxPoolWithArgmax", normal(2, 5, 4, 2), include_batch_in_index=counts_batch, python=False, **POOL)


def dilation(x, taps):
    return tf.nn.dilation2d(x, tf.ensure_shape(taps, [3, 2, 2]), STEPS, "SAME", "NHWC", [1, 1, 2, 1]) ** 2


case("Dilation2D", dilation, normal(2, 5, 4, 2), normal(3, 2, 2), python=False)
