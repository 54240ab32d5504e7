import itertools

import numpy as np
from suite import FLOATS, REALS, const, integers, normal, op, some, uniform

PHOTO = uniform(0, 1, 2, 200, 300, 3)
for method in ["Bilinear", "Bicubic", "NearestNeighbor", "Area"]:
    name, has_gradient = f"Resize{method}", method != "Area"
    alignments = [{}, {"align_corners": True}] + [{"half_pixel_centers": True}] * has_gradient
    for attrs, (size, channels) in itertools.product(alignments, [([7, 11], 3), ([3, 2], 5), ([1, 6], 1)]):
        images = normal(2, 5, 6, channels)
        op(name, images, const(size), **attrs)
        if has_gradient:
            op(f"{name}Grad", normal(2, *size, channels), const([5, 6]) if "Near" in name else images, **attrs)
    for dtype in REALS:
        op(name, some(dtype, 1, 3, 3, 4), const([4, 5]))
    for shape, size in [((0, 3, 3, 1), [2, 2]), ((1, 0, 3, 1), [2, 2]), ((1, 3, 3, 1), [0, 2]), ((3, 3, 1), [2, 2])]:
        op(name, normal(*shape), const(size))
    op(name, PHOTO, const([224, 224]), tolerance=1e-4, timed=True)
    op(name, normal(1, 32, 32, 64), const([64, 64]), timed=True)
    if has_gradient:
        op(
            f"{name}Grad",
            normal(1, 64, 64, 64),
            const([32, 32]) if "Near" in name else normal(1, 32, 32, 64),
            timed=True,
        )
for kind in ["lanczos3", "lanczos1", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic", "other"]:
    for antialias in [True, False]:
        placing, attrs = ([0.6, 1.7], [0.3, -1.2]), {"kernel_type": kind, "antialias": antialias}
        op("ScaleAndTranslate", normal(1, 8, 5, 2), const([5, 9]), *placing, **attrs)
        op("ScaleAndTranslateGrad", normal(1, 5, 9, 2), normal(1, 8, 5, 2), *placing, **attrs)
op("ScaleAndTranslate", PHOTO, const([100, 150]), [0.5, 0.5], [0.0, 0.0], timed=True)

BOXES, OWNERS = np.float32([[0.1, 0.2, 0.8, 0.9], [0.9, 1.2, -0.2, 0.3], [0, 0, 1, 1]]), [1, 0, 1]
for method, size in itertools.product(["bilinear", "nearest"], [[3, 4], [1, 1]]):
    images, gradient = normal(2, 6, 7, 2), normal(3, *size, 2)
    op("CropAndResize", images, BOXES, OWNERS, const(size), method=method, extrapolation_value=2.0)
    op("CropAndResizeGradImage", gradient, BOXES, OWNERS, const([2, 6, 7, 2]), method=method, T=np.float32)
    op("CropAndResizeGradBoxes", gradient, images, BOXES, OWNERS)
op("CropAndResize", some(np.uint8, 2, 6, 7, 1), BOXES, OWNERS, const([2, 2]))
op("CropAndResize", normal(1, 6, 7, 1), BOXES, OWNERS, const([2, 2]))
op("CropAndResize", normal(1, 6, 7, 1), BOXES[:0], np.int32([]), const([2, 2]))
op("CropAndResize", normal(1, 38, 38, 64), uniform(0, 1, 100, 4), [0] * 100, const([14, 14]), timed=True)

for version, centered, normalized in itertools.product(["", "V2"], [True, False], [True, False]):
    flags = {"centered": centered, "normalized": normalized, "uniform_noise": False, "noise": "zero"}
    op(f"ExtractGlimpse{version}", normal(3, 6, 7, 2), const([3, 4]), [[0.1, 0.3], [0.9, -0.6], [2.0, 3.0]], **flags)
op("ExtractGlimpseV2", normal(1, 9, 9, 1), const([3, 3]), [[0.0, 0.0]])
MATRICES = np.float32([[0.93, 0.41, -2.13, -0.37, 1.21, 1.57, 0.011, 0.023], [2.71, 0, -9.13, 0, -3.31, 4.07, 0, 0]])
for interpolation, mode in itertools.product(["BILINEAR", "NEAREST"], ["CONSTANT", "NEAREST", "WRAP", "REFLECT"]):
    attrs = {"interpolation": interpolation, "fill_mode": mode}
    op("ImageProjectiveTransformV3", normal(2, 5, 6, 2), MATRICES, const([7, 8]), 0.5, **attrs)
op("ImageProjectiveTransformV2", some(np.uint8, 2, 5, 6, 1), MATRICES[:1], const([4, 4]), interpolation="NEAREST")
op("ImageProjectiveTransformV2", normal(3, 5, 6, 1), MATRICES, const([4, 4]), interpolation="NEAREST")
op(
    "ImageProjectiveTransformV3",
    PHOTO,
    MATRICES[:1],
    const([200, 300]),
    0.0,
    interpolation="BILINEAR",
    tolerance=1e-4,
    timed=True,
)

for name, rest in [
    ("RGBToHSV", []),
    ("HSVToRGB", []),
    ("AdjustHue", [-0.3]),
    ("AdjustSaturation", [1.7]),
    ("AdjustContrastv2", [1.5]),
]:
    for dtype in [np.float32] if rest else [np.float32, *FLOATS]:
        op(name, uniform(0, 1, 2, 4, 5, 3, dtype=dtype), *rest)
    op(name, np.float32([[[0, 0, 0], [1, 1, 1], [1, 0, 1], [0.5, 0.5, 0]]]), *rest)
    op(name, uniform(0, 1, 2, 2, 4), *rest)
    op(name, PHOTO, *rest, timed=True)
op("AdjustContrast", some(np.uint8, 3, 4, 2), 2.0, 1.0, 8.0)


def boxes(*shape):
    corners = uniform(-0.1, 0.7, *shape, 2)
    return np.concatenate([corners, corners + uniform(0.1, 0.5, *shape, 2)], -1)


for count, most in [(30, 8), (30, 40), (0, 3), (5, 0)]:
    given = [boxes(count), uniform(0, 1, count), const(most)]
    op("NonMaxSuppression", *given, iou_threshold=0.3)
    op("NonMaxSuppressionV2", *given, 0.3)
    op("NonMaxSuppressionV3", *given, 0.3, 0.4)
    op("NonMaxSuppressionWithOverlaps", uniform(0, 1, count, count), *given[1:], 0.8, 0.1)
    for pad in [False, True]:
        op("NonMaxSuppressionV4", *given, 0.3, 0.4, pad_to_max_output_size=pad)
        op("NonMaxSuppressionV5", *given, 0.3, 0.2, 0.5 * pad, pad_to_max_output_size=pad)
op("NonMaxSuppressionV3", boxes(4), uniform(0, 1, 4), 2, 1.5, 0.0)
op("NonMaxSuppressionV3", boxes(4), uniform(0, 1, 3), 2, 0.5, 0.0)
op("NonMaxSuppressionV3", boxes(5000), uniform(0, 1, 5000), 100, 0.5, 0.1, timed=True)
for variants, flag in itertools.product([1, 3], [False, True]):
    given = [boxes(2, 20, variants), uniform(0, 1, 2, 20, 3), const(3), const(12), 0.4, 0.3]
    op("CombinedNonMaxSuppression", *given, pad_per_class=flag, clip_boxes=not flag)
SCORES = np.float32(np.argsort(integers(0, 1 << 30, 40000)) / 40000).reshape(1, 2000, 20)
op("CombinedNonMaxSuppression", boxes(1, 2000, 1), SCORES, const(20), const(100), 0.5, 0.5, timed=True)
for channels in [2, 5, 16, 19, 35]:
    op("ResizeBilinear", normal(2, 3, 4, channels), const([5, 7]))
    op("CropAndResize", normal(1, 6, 7, channels), uniform(-0.2, 1.2, 3, 4), [0] * 3, const([3, 4]))
