//! Separable resampling: each axis of the output is a sparse linear map of the same axis of the input.

use num_traits::AsPrimitive;

use crate::compute::rows::scratch;
use crate::error::Result;
use crate::op::NodeView;
use crate::pool;
use crate::tensor::{DType, Dim, Element, Tensor};

/// The most channels that are summed at a time.
const MOST_LANES: usize = 32;

/// A cell of the input, and its weight.
pub type Tap = (usize, f32);

/// The taps of each cell of the output.
pub struct Weights {
    ends: Vec<usize>,
    taps: Vec<Tap>,
    /// Whether each cell has two.
    is_paired: bool,
}

impl Weights {
    pub fn new(outputs: usize, mut push_taps: impl FnMut(usize, &mut Vec<Tap>)) -> Result<Self> {
        let (mut ends, mut taps) = (scratch(outputs + 1, 0)?, Vec::new());
        for output in 0..outputs {
            push_taps(output, &mut taps);
            ends[output + 1] = taps.len();
        }
        let is_paired = ends.iter().enumerate().all(|(cell, &end)| end == 2 * cell);
        Ok(Self { ends, taps, is_paired })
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

    /// Resamples one line of pixels, which `MOST_LANES` values of padding follow.
    fn apply(&self, line: &[f32], channels: usize, out: &mut [f32]) {
        // With the number of taps known, the loop over them disappears.
        if self.is_paired {
            vectorized!(_ => sum_taps(self.taps.as_chunks::<2>().0.iter().map(|pair| &pair[..]), line, channels, out));
        } else {
            vectorized!(_ => sum_taps(self.cells(), line, channels, out));
        }
    }
}

#[inline(always)]
fn sum_taps<'a>(cells: impl Iterator<Item = &'a [Tap]>, line: &[f32], channels: usize, out: &mut [f32]) {
    match channels {
        1 => sum_lanes::<1>(cells, line, 1, out),
        2..=4 => sum_lanes::<4>(cells, line, channels, out),
        5..=16 => sum_lanes::<16>(cells, line, channels, out),
        _ => sum_lanes::<MOST_LANES>(cells, line, channels, out),
    }
}

/// Sums `LANES` channels at a time, which must be all of them or `MOST_LANES`. Lanes past a pixel's end read the next
/// pixel or the padding, and what they write is then overwritten.
#[inline(always)]
fn sum_lanes<'a, const LANES: usize>(
    cells: impl Iterator<Item = &'a [Tap]>,
    line: &[f32],
    channels: usize,
    mut out: &mut [f32],
) {
    // No start lies past this one. Saying so spares each a bounds check.
    let Some(last_start) = line.len().checked_sub(LANES) else { return };
    for taps in cells {
        let mut first = 0;
        loop {
            let mut sums = [0.0; LANES];
            for &(x, weight) in taps {
                let values = &line[last_start.min(x * channels + first)..][..LANES];
                for lane in 0..LANES {
                    sums[lane] += values[lane] * weight;
                }
            }
            match &mut out[first..] {
                rest if rest.len() >= LANES => rest[..LANES].copy_from_slice(&sums),
                rest => rest.copy_from_slice(&{ sums }[..rest.len()]),
            }
            first += LANES;
            if LANES < MOST_LANES || first >= channels {
                break;
            }
        }
        out = &mut out[channels..];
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
        let mut line = vec![0.0; width * channels + MOST_LANES];
        for (index, out) in (first..).zip(lines.chunks_exact_mut(new_width * channels)) {
            let (image, y) = (index / new_height, index % new_height);
            line.fill(0.0);
            for &(row, weight) in &rows.taps[rows.ends[y]..rows.ends[y + 1]] {
                add_line(&mut line[..width * channels], images, (image * height + row) * width * channels, weight);
            }
            columns.apply(&line, channels, out);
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
