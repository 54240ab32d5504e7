"""Resizing, cropping, warping and colour."""

from gradient_suite import case, const, normal, np, op, tf, uniform

F32 = np.float32
raw = tf.raw_ops

for name in ["ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor"]:
    op(name, normal(2, 3, 4, 2, dtype=F32), np.int32([5, 3]))
    op(name, normal(1, 4, 3, 1), const([2, 7]), align_corners=True, tolerance=1e-4, smooth=False)
    op(name, normal(1, 3, 5, 2, dtype=F32), const([4, 2]), half_pixel_centers=True)
    op(name, normal(0, 3, 3, 1, dtype=F32), const([2, 2]))
op("ResizeBilinear", normal(1, 2, 2, 1, dtype=np.float16), const([3, 3]), tolerance=1e-2)
op("ResizeBicubic", normal(1, 2, 2, 1, dtype=np.float16), const([3, 3]), order=1)
SCALE, SHIFT = F32([1.5, 0.6]), F32([0.5, -0.25])
op("ScaleAndTranslate", normal(2, 4, 5, 2, dtype=F32), const([6, 3]), SCALE, SHIFT)
op("ScaleAndTranslate", normal(1, 4, 5, 1, dtype=F32), const([6, 3]), SCALE, SHIFT, kernel_type="box", antialias=False)
GRADS, ORIGINAL = normal(2, 5, 3, 2, dtype=F32), const(np.zeros((2, 3, 4, 2), F32))
op("ResizeBilinearGrad", GRADS, ORIGINAL, align_corners=True, python=False)
op("ResizeBicubicGrad", GRADS, ORIGINAL, half_pixel_centers=True, python=False)
op("ScaleAndTranslateGrad", GRADS, ORIGINAL, SCALE, SHIFT, python=False)
op("ResizeNearestNeighborGrad", normal(2, 5, 3, 2), const([3, 4]), half_pixel_centers=True, python=False)

BOXES, OWNERS = F32([[0.1, 0.2, 0.8, 0.9], [0.9, 0.7, 0.15, 0.1], [-0.3, 0.4, 0.6, 1.4]]), np.int32([1, 0, 1])
for method, size in [("bilinear", [3, 4]), ("bilinear", [1, 1]), ("nearest", [2, 3])]:
    op("CropAndResize", normal(2, 5, 4, 2, dtype=F32), BOXES, OWNERS, const(size), method=method, extrapolation_value=2)
    crops = normal(3, *size, 2, dtype=F32)
    op("CropAndResizeGradImage", crops, BOXES, OWNERS, const([2, 5, 4, 2]), T=tf.float32, method=method, python=False)
    op("CropAndResizeGradBoxes", crops, normal(2, 5, 4, 2, dtype=F32), BOXES, OWNERS, python=False)
op("CropAndResize", np.arange(40, dtype=np.uint8).reshape(2, 5, 4, 1), BOXES, OWNERS, const([2, 2]))
op("CropAndResize", normal(2, 5, 4, 2), BOXES[:0], OWNERS[:0], const([2, 2]))

TRANSFORMS = F32([[0.9, 0.2, 0.3, -0.1, 1.1, 0.2, 0.01, 0.02], [1, 0, 1.2, 0, 1, -0.7, 0, 0]])
op("ImageProjectiveTransformV2", normal(2, 4, 5, 2, dtype=F32), TRANSFORMS, const([3, 6]), interpolation="BILINEAR")
for interpolation, mode in [("NEAREST", "CONSTANT"), ("BILINEAR", "REFLECT")]:
    operands = normal(2, 4, 5, 1, dtype=F32), TRANSFORMS[:1], np.int32([5, 4]), F32(3)
    op("ImageProjectiveTransformV3", *operands, interpolation=interpolation, fill_mode=mode)

op("RGBToHSV", uniform(0.05, 1, 4, 6, 3))
op("RGBToHSV", np.array(list(np.ndindex(4, 4, 4))) / 2 - 0.5, smooth=False, order=1)
op("RGBToHSV", uniform(0.05, 1, 3, dtype=F32))
op("AdjustContrastv2", normal(2, 3, 4, 2, dtype=F32), F32(1.7))
op("AdjustContrastv2", normal(3, 2, 1, dtype=F32), F32(0))
case("HSVToRGB", lambda x: raw.HSVToRGB(images=x) * x, uniform(0, 1, 2, 3), smooth=False)
case(
    "ExtractGlimpse",
    lambda x: raw.ExtractGlimpse(input=x, size=[2, 2], offsets=[[0.0, 0]]) * x,
    F32([[[[1], [2]]] * 2]),
)
