//! Discrete Fourier transforms over the last one, two or three axes.

use std::sync::Arc;

use bytemuck::Pod;
use foldhash::HashMap;
use num_complex::Complex;
use parking_lot::Mutex;
use realfft::RealFftPlanner;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use crate::compute::copy::{Layout, copy_transposed, extract, unshared};
use crate::compute::grid::strides_of;
use crate::compute::number::Real;
use crate::compute::rows::scratch;
use crate::error::Result;
use crate::op::{Backward, Expr, Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::around;
use crate::pool::{self, Shared};
use crate::tensor::{DType, Dim, Dims, Element, PartialShape, Tensor, dims_from};

pub const OPS: &[Op] = &Op::using_scratch([
    fft("FFT").gradient(|node| gradient(node, "IFFT")),
    fft("FFT2D").gradient(|node| gradient(node, "IFFT2D")),
    fft("FFT3D").gradient(|node| gradient(node, "IFFT3D")),
    fft("IFFT").gradient(|node| gradient(node, "FFT")),
    fft("IFFT2D").gradient(|node| gradient(node, "FFT2D")),
    fft("IFFT3D").gradient(|node| gradient(node, "FFT3D")),
    fft("RFFT").gradient(|node| gradient(node, "IRFFT")),
    fft("RFFT2D").gradient(|node| gradient(node, "IRFFT2D")),
    fft("RFFT3D"),
    fft("IRFFT").gradient(|node| gradient(node, "RFFT")),
    fft("IRFFT2D").gradient(|node| gradient(node, "RFFT2D")),
    fft("IRFFT3D"),
]);

const fn fft(name: &'static str) -> Op {
    Op::new(name, fft_shape, fft_kernel)
}

/// What an op's name says.
#[derive(Clone, Copy)]
struct Form {
    axes: usize,
    is_inverse: bool,
    is_real: bool,
}

impl Form {
    fn of(op: &str) -> Self {
        let axes = 1 + usize::from(op.ends_with("2D")) + 2 * usize::from(op.ends_with("3D"));
        Self { axes, is_inverse: op.starts_with('I'), is_real: op.contains('R') }
    }
}

/// The spectrum of `length` real values has this many bins.
fn bins(length: usize) -> usize {
    if length == 0 { 0 } else { length / 2 + 1 }
}

fn lengths_in(tensor: &Tensor, axes: usize) -> Result<Dims> {
    require!(tensor.shape() == [axes], "fft_length must have {axes} values, not {tensor:?}")?;
    dims_from(&tensor.to_integers()?)
}

fn fft_shape(node: &mut Inference) -> Result<()> {
    let form = Form::of(node.op);
    let input = node.shape(0).with_rank_at_least(form.axes, "the input")?;
    if !form.is_real {
        return node.set(0, input);
    }
    node.shape(1).with_rank::<1>("fft_length")?[0].merge(form.axes, "the numbers of lengths and of axes")?;
    let mut lengths = node.constant(1).map(|lengths| lengths_in(lengths, form.axes)).transpose()?;
    if let Some(lengths) = lengths.as_mut().filter(|_| !form.is_inverse) {
        lengths[form.axes - 1] = bins(lengths[form.axes - 1]);
    }
    let last = (0..form.axes).map(|axis| Dim::from(lengths.as_ref().map(|lengths| lengths[axis])));
    node.set(
        0,
        input
            .map(|sizes| Ok(sizes[..sizes.len() - form.axes].iter().copied().chain(last).collect::<PartialShape>()))?,
    )
}

fn fft_kernel(setup: &Setup) -> Result<Kernel> {
    fn typed<T: Real + FftNum + Pod>(form: Form) -> Result<Kernel>
    where
        Complex<T>: Element,
    {
        let transformer = Transformer::<T>::default();
        kernel(move |inputs| {
            require!(inputs[0].rank() >= form.axes, "a transform over {} axes cannot take {:?}", form.axes, inputs[0])?;
            match (form.is_real, form.is_inverse) {
                (false, _) => transformer.complex(inputs.take(0), 0..form.axes, form.is_inverse),
                (true, false) => transformer.forward_real(&inputs[0], &lengths_in(&inputs[1], form.axes)?),
                (true, true) => transformer.inverse_real(&inputs[0], &lengths_in(&inputs[1], form.axes)?),
            }
        })
    }
    match (setup.attr("Tcomplex")?, setup.attr_or("Treal", DType::INVALID)?) {
        (DType::COMPLEX64, DType::F32 | DType::INVALID) => typed::<f32>(Form::of(setup.op)),
        (DType::COMPLEX128, DType::F64 | DType::INVALID) => typed::<f64>(Form::of(setup.op)),
        (complex, real) => Err(error!(Unimplemented, "{real} does not go with {complex}")),
    }
}

/// A transform's adjoint is its `inverse`, but for a factor.
fn gradient(node: &Backward, inverse: &'static str) -> Result<()> {
    let (form, input, output, grad) = (Form::of(node.forward.op), node.input(0), node.output(0), node.grad());
    let complex: DType = node.attr("Tcomplex")?;
    let real = if complex == DType::COMPLEX64 { DType::F32 } else { DType::F64 };
    let lengths = if form.is_real { node.input(1) } else { input.shape().starting_at(-(form.axes as i64)) };
    let mut factor = lengths.cast(real).product();
    if form.is_real {
        // Each bin but those that are their own mirror images stands for two.
        let bins = node.range(if form.is_inverse { lengths.at(-1).op("FloorDiv", 2) + 1 } else { output.dim(-1) });
        factor = bins.equal(0).op("LogicalOr", (bins * 2).equal(lengths.at(-1))).select(factor, factor * 0.5);
    }
    let factor = if form.is_inverse { 1.0 / factor } else { factor }.cast(complex);
    node.give(match (form.is_real, form.is_inverse) {
        (false, _) => node.sibling(inverse, grad) * factor,
        (true, false) => shaped_like(node.sibling(inverse, [grad * factor, lengths]), input),
        (true, true) => shaped_like(node.sibling(inverse, [grad, lengths]) * factor, input),
    })
}

/// A gradient cut, or padded with zeros, to the shape of an `input` whose sizes may not be those of `fft_length`.
fn shaped_like<'a>(gradient: Expr<'a>, input: Expr<'a>) -> Expr<'a> {
    if input.static_shape().to_dims().is_some() && input.static_shape() == gradient.static_shape() {
        return gradient;
    }
    let (shape, origin) = (input.shape(), input.shape().zeros_like());
    let shared = shape.op("Minimum", gradient.shape());
    gradient.op("Slice", [origin, shared]).op("Pad", input.sketch.columns([origin, shape - shared]))
}

/// Keeps the plans for the lengths that it has met.
pub struct Transformer<T: FftNum>(Mutex<Plans<T>>);

struct Plans<T: FftNum> {
    complex: FftPlanner<T>,
    real: RealFftPlanner<T>,
    /// For [`untangle`].
    twiddles: HashMap<usize, Arc<[Complex<T>]>>,
}

impl<T: FftNum> Default for Transformer<T> {
    fn default() -> Self {
        Self(Mutex::new(Plans {
            complex: FftPlanner::new(),
            real: RealFftPlanner::new(),
            twiddles: HashMap::default(),
        }))
    }
}

fn cost(length: usize) -> usize {
    length * (length.ilog2() as usize + 1)
}

impl<T: Real + FftNum + Pod> Transformer<T>
where
    Complex<T>: Element,
{
    /// Transforms the given axes, counted from the end.
    fn complex(&self, tensor: Tensor, axes: std::ops::Range<usize>, is_inverse: bool) -> Result<Tensor> {
        if axes.is_empty() || tensor.is_empty() {
            return Ok(tensor);
        }
        let (mut tensor, direction) =
            (unshared(tensor)?, if is_inverse { FftDirection::Inverse } else { FftDirection::Forward });
        for back in axes {
            let [_, length, width] = around(tensor.shape(), tensor.rank() - 1 - back);
            let plan = self.0.lock().complex.plan_fft(length, direction);
            transform_columns(tensor.values_mut(), width, &*plan, is_inverse)?;
        }
        Ok(tensor)
    }

    pub fn forward_real(&self, input: &Tensor, lengths: &[usize]) -> Result<Tensor> {
        let (signal, length) = (fitted(input, lengths)?, lengths[lengths.len() - 1]);
        let mut spectrum = Tensor::blank(Complex::<T>::DTYPE, &with_last(signal.shape(), &[bins(length)]))?;
        if !spectrum.is_empty() {
            let transform = if length.is_multiple_of(2) { Self::forward_even } else { Self::forward_odd };
            transform(self, signal.values(), length, spectrum.values_mut())?;
        }
        self.complex(spectrum, 1..lengths.len(), false)
    }

    /// Takes each pair of samples as a complex number. realfft does too, but its last step does not vectorise.
    fn forward_even(&self, signal: &[T], length: usize, spectrum: &mut [Complex<T>]) -> Result<()> {
        let (half, pairs) = (length / 2, bytemuck::cast_slice::<T, Complex<T>>(signal));
        let twiddle = |bin: usize| {
            let (sine, cosine) = (std::f64::consts::TAU * bin as f64 / length as f64).sin_cos();
            Complex::new(T::of(-0.5 * sine), T::of(-0.5 * cosine))
        };
        let plan = self.0.lock().complex.plan_fft_forward(half);
        let twiddles = self.0.lock().twiddles.entry(length).or_insert_with(|| (0..half).map(twiddle).collect()).clone();
        pool::try_rows(spectrum, half + 1, cost(length), |first, rows| {
            let mut memory = scratch(half + 1 + plan.get_immutable_scratch_len(), Complex::default())?;
            let (tangled, spare) = memory.split_at_mut(half + 1);
            for (out, row) in rows.chunks_exact_mut(half + 1).zip(pairs[first * half..].chunks_exact(half)) {
                plan.process_immutable_with_scratch(row, &mut tangled[..half], spare);
                tangled[half] = tangled[0];
                vectorized!(_ => untangle(tangled, &twiddles, out));
            }
            Ok(())
        })
    }

    fn forward_odd(&self, signal: &[T], length: usize, spectrum: &mut [Complex<T>]) -> Result<()> {
        let plan = self.0.lock().real.plan_fft_forward(length);
        pool::try_rows(spectrum, bins(length), cost(length), |first, rows| {
            let (mut buffer, mut spare) = (scratch(length, T::zero())?, plan.make_scratch_vec());
            for (out, row) in rows.chunks_exact_mut(bins(length)).zip(signal[first * length..].chunks_exact(length)) {
                buffer.copy_from_slice(row);
                plan.process_with_scratch(&mut buffer, out, &mut spare).expect("the lengths are the plan's");
            }
            Ok(())
        })
    }

    fn inverse_real(&self, input: &Tensor, lengths: &[usize]) -> Result<Tensor> {
        let length = lengths[lengths.len() - 1];
        let spectrum = self.complex(fitted(input, &with_last(lengths, &[bins(length)]))?, 1..lengths.len(), true)?;
        let mut signal = Tensor::blank(T::DTYPE, &with_last(spectrum.shape(), &[length]))?;
        if !signal.is_empty() {
            let (plan, scale) = (self.0.lock().real.plan_fft_inverse(length), T::of(1.0 / length as f64));
            pool::rows(signal.values_mut(), length, cost(length), |first, rows| {
                let (mut buffer, mut scratch) = (plan.make_input_vec(), plan.make_scratch_vec());
                let spectra = spectrum.values::<Complex<T>>()[first * bins(length)..].chunks_exact(bins(length));
                for (out, row) in rows.chunks_exact_mut(length).zip(spectra) {
                    buffer.iter_mut().zip(row).for_each(|(value, bin)| *value = bin.scale(scale));
                    // A real signal has no imaginary part at zero frequency, nor at the highest if its length is even.
                    buffer[0].im = T::zero();
                    buffer[if length.is_multiple_of(2) { length / 2 } else { 0 }].im = T::zero();
                    plan.process_with_scratch(&mut buffer, out, &mut scratch).expect("the lengths are the plan's");
                }
            });
        }
        Ok(signal)
    }
}

/// Transforms each column of the matrices in `values`, which are `width` wide and as tall as the plan is long.
fn transform_columns<T: Real + FftNum + Pod>(
    values: &mut [Complex<T>],
    width: usize,
    plan: &dyn Fft<T>,
    is_inverse: bool,
) -> Result<()> {
    /// The columns that are copied out together: whole cache lines of each row.
    const STRIP: usize = 16;
    let (length, zero) = (plan.len(), Complex::default());
    let transform = |rows: &mut [Complex<T>], spare: &mut [Complex<T>]| {
        plan.process_with_scratch(rows, spare);
        if is_inverse {
            let scale = T::of(1.0 / length as f64);
            rows.iter_mut().for_each(|value| *value = value.scale(scale));
        }
    };
    if width == 1 {
        return pool::try_rows(values, length, cost(length), |_, rows| {
            scratch(plan.get_inplace_scratch_len(), zero).map(|mut spare| transform(rows, &mut spare))
        });
    }
    let (strips, widest) = (width.div_ceil(STRIP), width.min(STRIP));
    let (count, start) = (values.len() / (length * width) * strips, Shared(values.as_mut_ptr()));
    pool::try_ranges(count, widest * cost(length), |own| {
        let mut memory = scratch(widest * length + plan.get_inplace_scratch_len(), zero)?;
        let (buffer, spare) = memory.split_at_mut(widest * length);
        for strip in own {
            let (matrix, first) = (strip / strips * length * width, strip % strips * STRIP);
            let columns = STRIP.min(width - first);
            let corner = start.get().wrapping_add(matrix + first);
            let buffer = &mut buffer[..columns * length];
            // SAFETY: the strip lies in `values` and belongs to this task, and the buffer has its size.
            unsafe { copy_transposed(corner, width, buffer.as_mut_ptr(), length, [length, columns]) };
            transform(buffer, spare);
            // SAFETY: as above.
            unsafe { copy_transposed(buffer.as_ptr(), length, corner, width, [columns, length]) };
        }
        Ok(())
    })
}

/// The spectrum of real samples, from that of their pairs with its first bin repeated at the end. Twiddle `k` is
/// `exp(-2πik / length) / 2i`.
#[inline(always)]
fn untangle<T: Real>(tangled: &[Complex<T>], twiddles: &[Complex<T>], out: &mut [Complex<T>]) {
    let half = twiddles.len();
    for (((out, own), mirror), twiddle) in out.iter_mut().zip(tangled).zip(tangled.iter().rev()).zip(twiddles) {
        *out = (own + mirror.conj()).scale(T::of(0.5)) + twiddle * (own - mirror.conj());
    }
    let Complex { re: evens, im: odds } = tangled[0];
    (out[0], out[half]) = (Complex::new(evens + odds, T::zero()), Complex::new(evens - odds, T::zero()));
}

fn with_last(shape: &[usize], last: &[usize]) -> Dims {
    shape[..shape.len() - last.len()].iter().chain(last).copied().collect()
}

/// The tensor with its last axes cut to `lengths`. Only an empty axis may be too short, and then gives zeros.
fn fitted(tensor: &Tensor, lengths: &[usize]) -> Result<Tensor> {
    let shape = with_last(tensor.shape(), lengths);
    let long_enough = tensor.shape().iter().zip(&shape).all(|(&size, &wanted)| size == 0 || size >= wanted);
    require!(long_enough, "{tensor:?} is too short for a transform that reads {lengths:?}")?;
    if tensor.is_empty() {
        return Tensor::zeros(tensor.dtype(), &shape);
    }
    extract(tensor, &shape, Layout { start: 0, strides: &strides_of(tensor.shape()) })
}
