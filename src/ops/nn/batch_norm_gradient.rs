//! The gradient rules of batch normalisation, which compute in `f32`. As in Python, a gradient neither comes from the
//! statistics that an op gives nor goes to those that it is given.

use crate::error::Result;
use crate::op::{Backward, Expr};
use crate::tensor::DType;

/// Where the channels are.
struct Layout {
    /// Makes a vector of the channels broadcast against the images.
    vector_shape: Vec<i64>,
    other_axes: Vec<i64>,
}

impl Layout {
    fn of(node: &Backward) -> Result<Self> {
        let format = node.attr::<&str>("data_format")?.bytes();
        let vector_shape = format.clone().map(|axis| if axis == b'C' { -1 } else { 1 }).collect();
        Ok(Self {
            vector_shape,
            other_axes: (0..).zip(format).filter(|axis| axis.1 != b'C').map(|axis| axis.0).collect(),
        })
    }

    fn along<'a>(&self, vector: Expr<'a>) -> Expr<'a> {
        vector.reshape(self.vector_shape.clone())
    }

    fn sum<'a>(&self, images: Expr<'a>) -> Expr<'a> {
        images.sum(self.other_axes.clone())
    }

    fn mean<'a>(&self, images: Expr<'a>) -> Expr<'a> {
        images.op("Mean", self.other_axes.clone()).with("keep_dims", true)
    }

    /// `x` normalised, and the inverse deviation that did it. Only a training node measures the statistics: the others
    /// have them as inputs 3 and 4.
    fn normalize<'a>(&self, node: &Backward<'a>, x: Expr<'a>) -> Result<[Expr<'a>; 2]> {
        let given = |input| self.along(widened(node, node.input(input), input).op("StopGradient", ()));
        let is_training: bool = node.attr("is_training")?;
        let centred = x - if is_training { self.mean(x) } else { given(3) };
        let variance = if is_training { self.mean(centred.square()) } else { given(4) };
        let inverse = (variance + f64::from(node.attr::<f32>("epsilon")?)).op("Rsqrt", ());
        Ok([centred * inverse, inverse])
    }
}

/// A tensor that has the dtype of an input, as `f32`.
fn widened<'a>(node: &Backward<'a>, value: Expr<'a>, input: usize) -> Expr<'a> {
    if node.input(input).dtype() == DType::F32 { value } else { value.cast(DType::F32) }
}

fn give_narrowed(node: &Backward, gradients: [Expr; 3]) -> Result<()> {
    gradients.into_iter().enumerate().try_for_each(|(input, gradient)| match node.input(input).dtype() {
        DType::F32 => node.give_from(input, gradient),
        dtype => node.give_from(input, gradient.cast(dtype)),
    })
}

/// `op` is the gradient op of the node's version.
pub fn forward_gradient(node: &Backward, op: &'static str) -> Result<()> {
    let (grad, x, scale) = (node.grad(), node.input(0), widened(node, node.input(1), 1));
    if node.attr("is_training")? {
        let reserves = (3..node.forward.outputs.len()).map(|output| widened(node, node.output(output), 1));
        return give_narrowed(node, node.sibling(op, (grad, x, scale, Vec::from_iter(reserves))).outputs());
    }
    // Plain ops fuse with their neighbours, and a frozen layer's sums are never made.
    let (layout, grad) = (Layout::of(node)?, widened(node, grad, 0));
    let [normalized, inverse] = layout.normalize(node, widened(node, x, 0))?;
    give_narrowed(node, [grad * (layout.along(scale) * inverse), layout.sum(grad * normalized), layout.sum(grad)])
}

/// The op gives `scale * inverse * project(dy)`, `sum(dy * normalized)` and `sum(dy)`.
pub fn backward_gradient(node: &Backward) -> Result<()> {
    let (layout, is_training) = (Layout::of(node)?, node.attr::<bool>("is_training")?);
    let [dy, x, grad] = [node.input(0), node.input(1), node.grad()].map(|images| widened(node, images, 0));
    let [scale, grad_of_scale, grad_of_offset] =
        [node.input(2), node.grad_of(1), node.grad_of(2)].map(|vector| layout.along(vector));
    let [normalized, inverse] = layout.normalize(node, x)?;
    let gain = scale * inverse;
    // Measured statistics absorb any change of `x` that is a shift or a stretch.
    let project = |change| match is_training {
        true => change - layout.mean(change) - normalized * layout.mean(normalized * change),
        false => change,
    };
    let of_gain = grad * project(dy);
    let of_x = if is_training {
        let crossed = grad * layout.mean(dy * normalized) + dy * layout.mean(grad * normalized);
        project(dy * grad_of_scale - gain * crossed) - gain * normalized * layout.mean(of_gain)
    } else {
        dy * grad_of_scale
    };
    let of_dy = gain * project(grad) + normalized * grad_of_scale + grad_of_offset;
    give_narrowed(node, [of_dy, of_x * inverse, layout.sum(of_gain * inverse)])
}
