//! Gradient rules of resizing, cropping, warping and colour.

use crate::error::Result;
use crate::op::{Backward, Expr};
use crate::tensor::DType;

/// The height and width of a batch of images.
fn plane(images: Expr) -> Expr {
    images.shape().gather([1, 2])
}

pub fn bilinear(node: &Backward) -> Result<()> {
    node.give(node.sibling("ResizeBilinearGrad", [node.grad(), node.input(0).zeros_like()]))
}

/// As in Python, images of a half type have no gradient.
pub fn bicubic(node: &Backward) -> Result<()> {
    if !matches!(node.input(0).dtype(), DType::F32 | DType::F64) {
        return Ok(());
    }
    node.give(node.sibling("ResizeBicubicGrad", [node.grad(), node.input(0).zeros_like()]))
}

/// The scale and the translation have no gradient.
pub fn scale_and_translate(node: &Backward) -> Result<()> {
    let [images, _, scale, translation] = node.inputs();
    let original = node.zeros(images.shape(), DType::F32);
    let gradient = node.sibling("ScaleAndTranslateGrad", [node.grad(), original, scale, translation]);
    node.give(gradient.converted(images.dtype()))
}

/// For an op whose transpose is `op`, which takes images, a size, and this node's inputs after its second.
pub fn resized_back(node: &Backward, op: &'static str) -> Result<()> {
    node.give(node.sibling(op, (node.grad(), plane(node.input(0)), node.all_inputs().split_off(2))))
}

/// As in Python, the boxes get the gradient of bilinear sampling whatever the method.
pub fn crop(node: &Backward) -> Result<()> {
    let ([images, boxes, owners], grad) = (node.inputs(), node.grad());
    let of_images = node.sibling("CropAndResizeGradImage", [grad, boxes, owners, images.shape()]);
    node.give([of_images, node.op("CropAndResizeGradBoxes", [grad, images, boxes, owners])])
}

pub fn crop_images_gradient(node: &Backward) -> Result<()> {
    let ([crops, boxes, owners], grad) = (node.inputs(), node.grad());
    if node.attr::<&str>("method")? == "bilinear" {
        node.give_from(1, node.op("CropAndResizeGradBoxes", [crops, grad, boxes, owners]))?;
    }
    node.give(node.sibling("CropAndResize", [grad, boxes, owners, plane(crops)]))
}

/// The cells of all crops along one axis. Each tensor broadcasts to `[boxes, height, width]`.
struct Cells<'a> {
    /// The image's cell on each side of a crop's cell, with its weight and the sign of that weight's slope.
    neighbours: [(Expr<'a>, Expr<'a>, f64); 2],
    is_inside: Expr<'a>,
    /// How far a cell moves when the near side of its box does, and when the far side does.
    levers: [Expr<'a>; 2],
    /// How far a cell moves when the boxes move by the node's gradient.
    motion: Expr<'a>,
}

impl<'a> Cells<'a> {
    fn along(node: &Backward<'a>, axis: i64) -> Self {
        let [crops, images, boxes] = node.inputs();
        let sides = |boxes: Expr<'a>| [axis, axis + 2].map(|side| boxes.op("GatherV2", ([side], 1)).expand_dims(2));
        let (count, last) = (crops.dim(axis + 1), (images.dim(axis + 1) - 1).cast(DType::F32));
        let cells = node.sketch().range(count).cast(DType::F32).expand_dims(1 - axis);
        // A crop of one cell samples the middle of its box.
        let (cells, steps) = (count.equal(1).select(0.5, cells), (count - 1).op("Maximum", 1).cast(DType::F32));
        let [place, motion] =
            [boxes, node.grad()].map(sides).map(|[near, far]| near * last + cells * ((far - near) * last / steps));
        let held = place.op("Maximum", 0).op("Minimum", last);
        let [before, after] = ["Floor", "Ceil"].map(|op| held.op(op, ()).cast(DType::I32));
        let (fraction, far_lever) = (place - before.cast(DType::F32), cells / steps * last);
        Self {
            neighbours: [(before, 1.0 - fraction, -1.0), (after, fraction, 1.0)],
            is_inside: held.equal(place),
            levers: [last - far_lever, far_lever],
            motion,
        }
    }
}

/// The op weighs the slopes of bilinear sampling. No op takes those slopes apart, so this gathers the corners itself.
pub fn crop_boxes_gradient(node: &Backward) -> Result<()> {
    let ([crops, images, _, owners], [down, across]) = (node.inputs(), [0, 1].map(|axis| Cells::along(node, axis)));
    let (mut corners, mut slopes, mut twists) = (Vec::new(), Vec::new(), Vec::new());
    let inside = down.is_inside.op("LogicalAnd", across.is_inside).cast(DType::F32);
    for (row, row_weight, row_sign) in down.neighbours {
        for (column, column_weight, column_sign) in across.neighbours {
            corners.push((owners.reshape([-1, 1, 1]) * images.dim(1) + row) * images.dim(2) + column);
            slopes.push(inside * (down.motion * row_sign * column_weight + across.motion * column_sign * row_weight));
            twists.push(inside * (row_sign * column_sign));
        }
    }
    let (corners, [slopes, twists]) =
        (node.stack(corners), [slopes, twists].map(|all| node.stack(all).expand_dims(-1)));
    let pixel_count = images.shape().ending_at(3).product();
    let pixels = images.reshape(node.stack([pixel_count, images.dim(3)])).gather(corners).cast(DType::F32);
    let of_images = (slopes * crops).op("UnsortedSegmentSum", (corners, pixel_count)).reshape(images.shape());
    // Sampling is linear along each axis, so a slope along one changes only with the place along the other.
    let twist = (twists * pixels * crops).sum([0, 4]);
    let sides = [(&down, &across, 0), (&across, &down, 0), (&down, &across, 1), (&across, &down, 1)];
    let of_sides = sides.map(|(own, other, side)| (twist * other.motion * own.levers[side]).sum([1, 2]));
    node.give([(slopes * pixels).sum(0), of_images.cast(images.dtype()), node.columns(of_sides)])
}

/// Python's approximation: the gradient is warped back by the inverse transform. The transforms have no gradient.
pub fn warped_back(node: &Backward, op: &'static str) -> Result<()> {
    let [images, transforms] = node.inputs();
    let matrices = node.concat([transforms, node.ones(node.stack((transforms.dim(0), 1)), DType::F32)], 1);
    let inverses = matrices.reshape([-1, 3, 3]).op("MatrixInverse", ()).reshape([-1, 9]);
    let [entries, last] = [vec![0, 1, 2, 3, 4, 5, 6, 7], vec![8]].map(|places| inverses.op("GatherV2", (places, 1)));
    // The older op has no fill value.
    let fill = vec![node.literal(0.0); node.forward.inputs.len() - 3];
    node.give(node.sibling(op, (node.grad(), entries / last, plane(images), fill)))
}

/// Of equal channels the first counts as the largest and the last as the least. As in Python, a channel that is not
/// positive has no effect on the saturation.
pub fn to_hsv(node: &Backward) -> Result<()> {
    let (colours, dtype) = (node.input(0), node.input(0).dtype());
    let [hue_grad, saturation_grad, value_grad] = node.op("Split", (-1, node.grad())).with("num_split", 3).outputs();
    let (largest, least) = (colours.op("ArgMax", -1), -colours.op("ReverseV2", [-1]).op("ArgMin", -1) + 2);
    // Each of these picks a channel, and so is also the slope of what it picks.
    let [top, after, before, bottom] = [largest, largest + 1, largest + 2, least]
        .map(|channel| channel.op("FloorMod", 3).op("OneHot", (3, node.scalar(1.0, dtype), node.scalar(0.0, dtype))));
    let (rise_slope, range_slope) = (after - before, top - bottom);
    let [value, floor, rise, range] =
        [top, bottom, rise_slope, range_slope].map(|slope| (colours * slope).sum_keeping(-1));
    let hue_slope = (rise_slope - range_slope * rise.op("DivNoNan", range)).op("DivNoNan", range * 6);
    let saturation_slope = (top * floor.op("DivNoNan", value) - bottom).op("DivNoNan", value);
    let of_hue = value.op("Greater", 0).select(hue_slope, 0) * hue_grad;
    node.give(of_hue + colours.op("Greater", 0).select(saturation_slope, 0) * saturation_grad + top * value_grad)
}

/// For a given factor the op is linear, and its own transpose.
pub fn contrast(node: &Backward) -> Result<()> {
    let ([images, factor], grad) = (node.inputs(), node.grad());
    let images = images.converted(DType::F32);
    let deviations = images - images.op("Mean", [-3, -2]).with("keep_dims", true);
    node.give([grad.op("AdjustContrastv2", factor), (grad.converted(DType::F32) * deviations).flatten().sum(0)])
}
