//! Separable resampling: each axis of the output is a sparse linear map of the same axis of the input.

use num_traits::AsPrimitive;

use crate::compute::rows::scratch;
use crate::error::Result;
use crate::op::NodeView;
use crate::pool;
use crate::tensor::{DType, Dim, Element, Tensor};

/// A cell of the input, and its weight.
pub type Tap = (usize, f32);

/// The taps of each cell of the output.
pub struct Weights {
    ends: Vec<usize>,
    taps: Vec<Tap>,
}

impl Weights {
    pub fn new(outputs: usize, mut push_taps: impl FnMut(usize, &mut Vec<Tap>)) -> Result<Self> {
        let (mut ends, mut taps) = (scratch(outputs + 1, 0)?, Vec::new());
        for output in 0..outputs {
            push_taps(output, &mut taps);
            ends[output + 1] = taps.len();
        }
        Ok(Self { ends, taps })
    }

    fn cells(&self) -> impl Iterator<Item = &[Tap]> {
        self.ends.windows(2).map(|ends| &self.taps[ends[0]..ends[1]])
    }

    /// The map that carries gradients back to the `inputs` cells.
    pub fn transposed(&self, inputs: usize) -> Result<Self> {
        let mut columns = scratch(inputs, Vec::new())?;
        for (output, taps) in self.cells().enumerate() {
            taps.iter().for_each(|&(input, weight)| columns[input].push((output, weight)));
        }
        Self::new(inputs, |input, taps| taps.extend(&columns[input]))
    }

    /// Resamples one line of pixels. `CHANNELS` is `channels`, or zero for any number.
    #[inline(always)]
    fn apply<const CHANNELS: usize>(&self, line: &[f32], channels: usize, out: &mut [f32]) {
        let channels = if CHANNELS > 0 { CHANNELS } else { channels };
        for (out, taps) in out.chunks_exact_mut(channels).zip(self.cells()) {
            let mut few = [0.0; CHANNELS];
            let sums = if CHANNELS > 0 { &mut few[..] } else { &mut *out };
            sums.fill(0.0);
            taps.iter().for_each(
                #[inline(always)]
                |&(x, weight)| add_scaled(sums, &line[x * channels..][..channels], weight),
            );
            out[..CHANNELS].copy_from_slice(&few);
        }
    }
}

#[inline(always)]
pub fn add_scaled<T: AsPrimitive<f32>>(sums: &mut [f32], values: &[T], weight: f32) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value.as_() * weight;
    }
}

type LineAdder = fn(&mut [f32], &Tensor, usize, f32);

fn add_line<T: Element + AsPrimitive<f32>>(sums: &mut [f32], images: &Tensor, start: usize, weight: f32) {
    vectorized!(_ => add_scaled(sums, &images.values::<T>()[start..], weight));
}

/// Fills `output`, an `f32` batch with the sizes of the maps, from a batch of any real dtype.
pub fn resample(images: &Tensor, [rows, columns]: &[Weights; 2], output: &mut Tensor) -> Result<()> {
    let ([_, height, width, channels], [_, new_height, new_width, _]) =
        (images.dims("the images")?, output.dims("the result")?);
    let add_line = with_dtype!(images.dtype(), T in [reals] => Ok(add_line::<T> as LineAdder))?;
    let cost = (width * rows.taps.len() / new_height.max(1) / 4 + columns.taps.len() * 2) * channels;
    pool::rows(output.values_mut(), new_width * channels, cost, |first, lines| {
        let mut line = vec![0.0; width * channels];
        for (index, out) in (first..).zip(lines.chunks_exact_mut(new_width * channels)) {
            let (image, y) = (index / new_height, index % new_height);
            line.fill(0.0);
            for &(row, weight) in &rows.taps[rows.ends[y]..rows.ends[y + 1]] {
                add_line(&mut line, images, (image * height + row) * width * channels, weight);
            }
            vectorized!(_ => match channels {
                1 => columns.apply::<1>(&line, channels, out),
                3 => columns.apply::<3>(&line, channels, out),
                4 => columns.apply::<4>(&line, channels, out),
                _ => columns.apply::<0>(&line, channels, out),
            });
        }
    });
    Ok(())
}

pub fn to_floats(tensor: &Tensor) -> Result<Tensor> {
    if tensor.dtype() == DType::F32 {
        return Ok(tensor.clone());
    }
    with_dtype!(tensor.dtype(), T in [reals] => Tensor::collect::<f32>(tensor.shape(), tensor.values::<T>().iter().map(|value| value.as_())))
}

pub fn from_floats(tensor: Tensor, dtype: DType) -> Result<Tensor> {
    if dtype == DType::F32 {
        return Ok(tensor);
    }
    with_dtype!(dtype, T in [reals] => Tensor::collect::<T>(tensor.shape(), tensor.values::<f32>().iter().map(|value| value.as_())))
}

/// The height and width that an input gives, which must be positive.
pub fn size_of(size: &Tensor) -> Result<[usize; 2]> {
    match (size.rank(), &*size.to_integers()?) {
        (1, &[height @ (1..), width @ (1..)]) => Ok([height as usize, width as usize]),
        (_, values) => Err(invalid!("the size must be a vector of a positive height and width, not {values:?}")),
    }
}

/// The shape of the first input, with the height and width that input number `size` gives.
pub fn resized_shape(node: &NodeView, size: usize) -> Result<[Dim; 4]> {
    let ([batch, _, _, channels], [height, width]) =
        (node.shape(0).with_rank("the images")?, node.shape_in(size, "the size")?.with_rank("the size, as a shape,")?);
    Ok([batch, height, width, channels])
}
