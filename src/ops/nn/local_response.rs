//! Local response normalisation: each value is divided by a power of the energy of the channels near it.

use crate::compute::math::{exp, ln};
use crate::compute::reduce::accumulate;
use crate::compute::simd::Fma;
use crate::error::Result;
use crate::op::{Attrs, Backward, Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::pool;
use crate::tensor::{PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("LRN", images_shape, forward)
        .widening_halves(true)
        .gradient(|node| node.give(node.sibling("LRNGrad", [node.grad(), node.input(0), node.output(0)]))),
    Op::new("LRNGrad", images_shape, backward).widening_halves(true).gradient(backward_gradient),
];

fn images_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.inputs.iter().try_fold(PartialShape::of_rank(4), |shape, input| shape.merge(&input.shape))?)
}

#[derive(Clone, Copy)]
struct Response {
    radius: usize,
    bias: f32,
    alpha: f32,
    beta: f32,
}

impl Response {
    fn of(attrs: &Attrs) -> Result<Self> {
        let (radius, bias) = (attrs.get("depth_radius")?, attrs.get("bias")?);
        Ok(Self { radius, bias, alpha: attrs.get("alpha")?, beta: attrs.get("beta")? })
    }

    /// Sums each value with its neighbours.
    #[inline(always)]
    fn gather(&self, values: &[f32], sums: &mut [f32]) {
        sums.copy_from_slice(values);
        for shift in 1..=self.radius.min(values.len() - 1) {
            let kept = values.len() - shift;
            accumulate(&mut sums[..kept], &values[shift..], |a, b| a + b);
            accumulate(&mut sums[shift..], &values[..kept], |a, b| a + b);
        }
    }

    /// The base of each divisor of one pixel.
    #[inline(always)]
    fn norms(&self, pixel: &[f32], scratch: &mut [f32], norms: &mut [f32]) {
        accumulate(scratch, pixel, |_, value| value * value);
        self.gather(scratch, norms);
        for norm in norms {
            *norm = self.bias + self.alpha * *norm;
        }
    }

    #[inline(always)]
    fn damping(&self, fma: Fma, norm: f32) -> f32 {
        exp(fma, -self.beta * ln(fma, norm))
    }

    /// `task` gets the channel count, the place of some pixels, two rows of scratch, and those pixels to fill.
    fn by_pixels(
        &self,
        inputs: &Inputs,
        task: impl Fn(usize, usize, [&mut [f32]; 2], &mut [f32]) + Sync,
    ) -> Result<Tensor> {
        let [.., channels] = inputs[0].dims::<4>("the input")?;
        inputs.iter().try_for_each(|other| {
            require!(other.shape() == inputs[0].shape(), "{other:?} must have the shape of {:?}", inputs[0])
        })?;
        Tensor::build(inputs[0].shape(), |output| {
            pool::rows(output, channels, channels * 16, |first, output| {
                task(channels, first * channels, [&mut vec![0.0; channels], &mut vec![0.0; channels]], output);
            });
            Ok(())
        })
    }
}

fn forward(setup: &Setup) -> Result<Kernel> {
    let response = Response::of(setup.attrs)?;
    kernel(move |inputs| {
        let input = inputs[0].values::<f32>();
        response.by_pixels(inputs, |channels, start, [scratch, _], output| {
            let input = &input[start..][..output.len()];
            vectorized!(simd => {
                for (norms, pixel) in output.chunks_exact_mut(channels).zip(input.chunks_exact(channels)) {
                    response.norms(pixel, scratch, norms);
                }
                for (out, value) in output.iter_mut().zip(input) {
                    *out = value * response.damping(Fma::of(simd), *out);
                }
            });
        })
    })
}

fn backward(setup: &Setup) -> Result<Kernel> {
    let response = Response::of(setup.attrs)?;
    kernel(move |inputs| {
        let (operands, pull) =
            ([0, 1, 2].map(|input| inputs[input].values::<f32>()), -2.0 * response.alpha * response.beta);
        response.by_pixels(inputs, |channels, start, [scratch, norms], output| {
            vectorized!(simd => for (pixel, out) in output.chunks_exact_mut(channels).enumerate() {
                let [gradient, x, y] = operands.map(|values| &values[start + pixel * channels..][..channels]);
                response.norms(x, scratch, norms);
                for index in 0..channels {
                    scratch[index] = gradient[index] * y[index] / norms[index];
                }
                response.gather(scratch, out);
                for index in 0..channels {
                    out[index] = gradient[index] * response.damping(Fma::of(simd), norms[index]) + pull * x[index] * out[index];
                }
            });
        })
    })
}

/// Differentiates the sum that `backward` computes. Summing neighbours is a product with a band of ones.
fn backward_gradient(node: &Backward) -> Result<()> {
    let Response { radius, bias, alpha, beta } = Response::of(node.forward.attrs)?;
    let ([bias, alpha, beta], grad, [gradient, x, y]) =
        ([bias, alpha, beta].map(f64::from), node.grad(), node.inputs());
    let (channels, pull) = (x.dim(3), -2.0 * alpha * beta);
    let reach = channels.op("Minimum", radius.min(i32::MAX as usize));
    let band = node.ones(node.stack([channels; 2]), x.dtype()).op("MatrixBandPart", [reach; 2]);
    let gather = |values| node.op("BatchMatMulV2", [values, band]);
    let norms = gather(x.square()) * alpha + bias;
    let (damped, pulled) = (grad * norms.op("Pow", -beta), gather(grad * x) * pull / norms);
    let of_norms = -gradient * (damped * beta + pulled * y) / norms;
    let of_x = grad * gather(gradient * y / norms) * pull + x * gather(of_norms) * (2.0 * alpha);
    node.give([damped + pulled * y, of_x, pulled * gradient])
}
