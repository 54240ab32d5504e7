//! Convolution over any number of spatial axes, channels last, as a matrix product that reads patches in place.

use smallvec::SmallVec;

use super::copy::pad;
use super::epilogue::Epilogue;
use super::gemm::{Left, Matrix, Packed, Right, multiply};
use super::grid::{Grid, strides_of};
use super::matmul::Fused;
use super::number::Real;
use super::window::Span;
use super::winograd::{EvaluatedFilter, Square};
use crate::error::Result;
use crate::tensor::{DType, Dims, Tensor};

/// A filter of shape `[taps..., channels of a group, filters]`, in the form that the convolution reads.
pub struct PackedFilter {
    form: Form,
    channels: usize,
    filters: usize,
}

enum Form {
    /// Group by group.
    Direct(Vec<Packed>),
    /// With the filter itself, for inputs that are not finite.
    Winograd(EvaluatedFilter, Tensor),
}

/// The square for Winograd's form, if a filter of `shape` has that form and it is faster on these windows.
pub fn winograd_square<T: Real>(
    shape: &[usize],
    groups: usize,
    batch: usize,
    spans: &[Span],
    is_reused: bool,
) -> Option<Square> {
    Square::best(shape, batch, spans, is_reused).filter(|_| T::DTYPE == DType::F32 && groups == 1)
}

impl PackedFilter {
    /// `groups` must divide the number of filters, and `square` come from [`winograd_square`].
    pub fn new<T: Real>(filter: &Tensor, groups: usize, square: Option<Square>) -> Result<Self> {
        let [.., channels, filters] = *filter.shape() else { panic!("a filter has at least two axes") };
        let (rows, columns) = (filter.shape()[..filter.rank() - 1].iter().product(), filters / groups);
        let pack = |group| {
            let data = filter.values::<T>().get(group * columns..).unwrap_or_default();
            Packed::new(Matrix { data, rows, columns, row_stride: filters, column_stride: 1 })
        };
        let form = match square {
            Some(square) => Form::Winograd(EvaluatedFilter::new(filter, square)?, filter.clone()),
            None => Form::Direct((0..groups).map(pack).collect::<Result<_>>()?),
        };
        Ok(Self { form, channels, filters })
    }

    /// The filter as one matrix, if that is its form.
    pub fn matrix<T: Real>(&self) -> Option<Right<'_, T>> {
        let Form::Direct(groups) = &self.form else { return None };
        (groups.len() == 1).then(|| groups[0].view())
    }

    pub fn groups(&self) -> usize {
        if let Form::Direct(groups) = &self.form { groups.len() } else { 1 }
    }
}

/// Convolves an input of shape `[batch, spans..., channels]`.
pub fn convolve<T: Real>(input: &Tensor, spans: &[Span], filter: &PackedFilter, fused: Fused) -> Result<Tensor> {
    let batch = input.shape()[0];
    let shape: Dims = [batch].into_iter().chain(spans.iter().map(|span| span.output)).chain([filter.filters]).collect();
    let mut output = Tensor::blank(T::DTYPE, &shape)?;
    if output.is_empty() {
        return Ok(output);
    }
    let (epilogue, residual) = fused.unwrap_or((Epilogue::NONE, None));
    let groups = match &filter.form {
        Form::Direct(groups) => groups,
        Form::Winograd(evaluated, plain) => {
            let target = epilogue.target(output.values_mut(), filter.filters, residual)?;
            // SAFETY: the output is ours alone.
            return match unsafe { evaluated.convolve(input, [spans[0], spans[1]], &target)? } {
                true => Ok(output),
                false => convolve::<T>(input, spans, &PackedFilter::new::<T>(plain, 1, None)?, fused),
            };
        }
    };
    // Padding for real costs one pass over the input, and spares the inner loop every test for an edge.
    let margins: SmallVec<_, 5> = [[0, 0]].into_iter().chain(spans.iter().map(Span::margins)).chain([[0, 0]]).collect();
    let input = pad(input, &margins, &Tensor::scalar(T::zero())?)?;
    let strides = strides_of(input.shape());
    let spatial = || spans.iter().zip(&strides[1..]);
    let pixels = spatial().map(|(span, stride)| (span.output, [span.stride.wrapping_mul(*stride)]));
    let pixels = Grid::new([(batch, [strides[0]])].into_iter().chain(pixels));
    let taps = spatial().map(|(span, stride)| (span.size, [span.dilation.wrapping_mul(*stride)]));
    let mut runs = Grid::new(taps.chain([(filter.channels, [1])]));
    let run = runs.pop();

    let target = epilogue.target(output.values_mut::<T>(), filter.filters, residual)?;
    for (group, packed) in groups.iter().enumerate() {
        let data = input.values().get(group * filter.channels..).unwrap_or_default();
        let patches = Left::new(data, pixels.clone(), &runs, run.size, run.strides[0]);
        let column = group * (filter.filters / filter.groups());
        // SAFETY: the output is ours alone.
        unsafe { multiply(&patches, &packed.view(), &target.advanced(column, column), filter.filters)? };
    }
    Ok(output)
}

#[cfg(test)]
mod tests {
    use ndarray::{Array4, ArrayD};
    use proptest::prelude::*;

    use super::*;
    use crate::compute::depthwise::convolve_depthwise;
    use crate::compute::testing::{any_span, busy_epilogue, plain_taps, small_integers};
    use crate::compute::window::Padding;
    use crate::pool;

    fn plain(input: &Tensor, [rows, columns]: [Span; 2], filter: &Tensor) -> ArrayD<f32> {
        let (input, filter) = (input.array::<f32>(), filter.array::<f32>());
        let (channels, filters) = (filter.shape()[2], filter.shape()[3]);
        let filters_a_group = filters / (input.shape()[3] / channels);
        let at = |(image, y, x, out): (usize, usize, usize, usize)| {
            let mut sum = 0.0;
            for (i, row) in plain_taps(&rows, y) {
                for (j, column) in plain_taps(&columns, x) {
                    let first = out / filters_a_group * channels;
                    sum += (0..channels)
                        .map(|c| input[[image, row, column, first + c]] * filter[[i, j, c, out]])
                        .sum::<f32>();
                }
            }
            sum
        };
        Array4::from_shape_fn((input.shape()[0], rows.output, columns.output, filters), at).into_dyn()
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(100))]

        #[test]
        fn convolutions_match_the_definition(
            spans in [any_span(), any_span()], channels in 1..7usize, filters in 1..40usize, groups in 1..3usize,
        ) {
            let input = small_integers::<f32>(&[2, spans[0].input, spans[1].input, channels * groups]);
            let filter = small_integers::<f32>(&[spans[0].size, spans[1].size, channels, filters * groups]);
            let mut expected = plain(&input, spans, &filter);
            let (epilogue, residual) = busy_epilogue(&mut expected);
            let packed = PackedFilter::new::<f32>(&filter, groups, None).unwrap();
            let output = pool::scope(0, || convolve::<f32>(&input, &spans, &packed, Some((&epilogue, Some(&residual))))).unwrap();
            prop_assert_eq!(output.array::<f32>(), expected);
        }

        #[test]
        fn winograds_form_is_close_to_the_definition(
            sizes in [3..14usize, 3..14usize], margins in [0..3usize, 0..3usize], channels in 1..40usize,
            filters in 1..90usize, square in prop_oneof![Just(Square::Two), Just(Square::Four)],
        ) {
            let spans = sizes.map(|size| Span::new(size, 3, 1, 1, Padding::Explicit(margins)).unwrap());
            let input = small_integers::<f32>(&[2, sizes[0], sizes[1], channels]);
            let filter = small_integers::<f32>(&[3, 3, channels, filters]);
            let mut expected = plain(&input, spans, &filter);
            let largest = expected.fold(1.0f32, |largest, sum| largest.max(sum.abs()));
            let (epilogue, residual) = busy_epilogue(&mut expected);
            let packed = PackedFilter::new::<f32>(&filter, 1, Some(square)).unwrap();
            let output = pool::scope(0, || convolve::<f32>(&input, &spans, &packed, Some((&epilogue, Some(&residual))))).unwrap();
            prop_assert!((&output.array::<f32>() - &expected).iter().all(|error| error.abs() <= 4e-5 * largest));
        }

        #[test]
        fn an_infinity_reaches_only_its_own_windows(at in 0..9 * 9 * 8usize, square in prop_oneof![Just(Square::Two), Just(Square::Four)]) {
            let (span, mut input) = (Span::new(9, 3, 1, 1, Padding::Same).unwrap(), small_integers::<f32>(&[1, 9, 9, 8]));
            input.values_mut()[at] = f32::INFINITY;
            let filter = Tensor::collect(&[3, 3, 8, 5], std::iter::repeat(1.0f32)).unwrap();
            let output = convolve::<f32>(&input, &[span; 2], &PackedFilter::new::<f32>(&filter, 1, Some(square)).unwrap(), None).unwrap();
            prop_assert_eq!(output.array::<f32>(), plain(&input, [span; 2], &filter));
        }

        #[test]
        fn depthwise_convolutions_match_the_definition(spans in [any_span(), any_span()], channels in 1..100usize) {
            let input = small_integers::<f32>(&[2, spans[0].input, spans[1].input, channels]);
            let filter = small_integers::<f32>(&[spans[0].size, spans[1].size, 1, channels]);
            let mut expected = plain(&input, spans, &filter);
            let (epilogue, residual) = busy_epilogue(&mut expected);
            let fused = Some((&epilogue, Some(&residual)));
            let output = pool::scope(0, || convolve_depthwise::<f32>(&input, spans, filter.values(), fused)).unwrap();
            prop_assert_eq!(output.array::<f32>(), expected);
        }
    }
}
