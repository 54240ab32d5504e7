//! Rectangular parts of a saved tensor, as partitioned variables use them.

use std::ops::Range;

use super::damaged;
use crate::compute::copy::{Layout, copy_region};
use crate::compute::grid::strides_of;
use crate::error::Result;
use crate::proto::TensorSliceProto;
use crate::proto::tensor_slice_proto::Extent;
use crate::tensor::{DType, Dims, Tensor, element_count};

/// For each axis a start and a length, or `None` for all of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slice(Vec<Option<[usize; 2]>>);

impl Slice {
    pub fn whole(rank: usize) -> Self {
        Self(vec![None; rank])
    }

    /// Reads the whole tensor's shape and a slice of it, as in `10 4 0,5:-`. The empty string is no slice.
    pub fn parse(spec: &[u8]) -> Result<Option<(Dims, Self)>> {
        let text = String::from_utf8_lossy(spec);
        let read = || {
            let (sizes, extents) = text.rsplit_once(' ')?;
            let extent = |text: &str| match text.split_once(',') {
                Some((start, length)) => Some(Some([start.parse().ok()?, length.parse().ok()?])),
                None => (text == "-").then_some(None),
            };
            let shape: Dims = sizes.split(' ').map(|size| size.parse().ok()).collect::<Option<_>>()?;
            let slice = Self(extents.split(':').map(extent).collect::<Option<_>>()?);
            element_count(&shape).and(slice.ranges(&shape)).ok().map(|_| (shape, slice))
        };
        (!spec.is_empty())
            .then(|| read().ok_or_else(|| invalid!("'{text}' is not a shape and a slice of it, such as '10 4 0,5:-'")))
            .transpose()
    }

    pub fn from_proto(proto: &TensorSliceProto) -> Self {
        Self(
            proto
                .extent
                .iter()
                .map(|extent| {
                    extent.length.filter(|&length| length >= 0).map(|length| [extent.start as usize, length as usize])
                })
                .collect(),
        )
    }

    pub fn to_proto(&self) -> TensorSliceProto {
        let extent = |axis: &Option<[usize; 2]>| Extent {
            start: axis.map_or(0, |axis| axis[0] as i64),
            length: axis.map(|axis| axis[1] as i64),
        };
        TensorSliceProto { extent: self.0.iter().map(extent).collect() }
    }

    fn ranges(&self, shape: &[usize]) -> Result<Vec<Range<usize>>> {
        let range = |(axis, &size): (&Option<[usize; 2]>, &usize)| {
            axis.map_or(Some(0..size), |[start, length]| {
                start.checked_add(length).filter(|&end| end <= size).map(|end| start..end)
            })
        };
        let ranges =
            self.0.iter().zip(shape).map(range).collect::<Option<Vec<_>>>().filter(|_| self.0.len() == shape.len());
        ranges.ok_or_else(|| damaged(format_args!("a slice does not fit the shape {shape:?}")))
    }

    /// The slice's own shape, in a tensor of `shape`.
    pub fn shape(&self, shape: &[usize]) -> Result<Dims> {
        Ok(self.ranges(shape)?.iter().map(Range::len).collect())
    }

    /// The table key of this slice of `name`. Its parts are encoded so that keys sort as the parts do.
    pub fn key(&self, name: &[u8]) -> Vec<u8> {
        let mut key = vec![0];
        for &byte in name {
            key.push(byte);
            key.extend(matches!(byte, 0 | 0xff).then_some(!byte));
        }
        key.extend([0, 1]);
        key.extend(if self.0.is_empty() { vec![0] } else { vec![1, self.0.len() as u8] });
        for number in self.0.iter().flat_map(|axis| axis.map_or([0, -1], |axis| axis.map(|value| value as i64))) {
            // As many leading ones as there are bytes, and then the two's complement.
            let bytes = (64 - (if number < 0 { !number } else { number }).leading_zeros() as usize) / 7 + 1;
            let header = ((1i128 << bytes) - 1) << (7 * bytes);
            key.extend(&(i128::from(number) ^ header).to_be_bytes()[16 - bytes..]);
        }
        key
    }

    /// Builds this slice of a tensor of `shape` from the `stored` slices, each of which `read` can give.
    pub fn assemble(
        &self,
        dtype: DType,
        shape: &[usize],
        stored: &[Self],
        read: impl Fn(&Self) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let (wanted, own_shape) = (self.ranges(shape)?, self.shape(shape)?);
        let read = |slice: &Self| {
            let piece = read(slice)?;
            let fits = piece.dtype() == dtype && *piece.shape() == *slice.shape(shape)?;
            if fits { Ok(piece) } else { Err(damaged(format_args!("a slice is stored as {piece:?}"))) }
        };
        let mut overlaps = Vec::new();
        for slice in stored {
            let ranges = slice.ranges(shape)?;
            if ranges == wanted {
                return read(slice);
            }
            let common: Vec<_> =
                ranges.iter().zip(&wanted).map(|(a, b)| a.start.max(b.start)..a.end.min(b.end)).collect();
            overlaps.extend(common.iter().all(|range| !range.is_empty()).then_some((slice, ranges, common)));
        }
        let covered =
            overlaps.iter().map(|overlap| overlap.2.iter().map(Range::len).product()).fold(0, usize::saturating_add);
        require!(
            covered == element_count(&own_shape)?,
            "the saved slices do not cover the part that is wanted exactly once"
        )?;
        // The pieces come first: their files prove that the size is real.
        let pieces = overlaps.iter().map(|overlap| read(overlap.0)).collect::<Result<Vec<_>>>()?;
        let (mut output, strides) = (Tensor::zeros(dtype, &own_shape)?, strides_of(&own_shape));
        for (piece, (_, ranges, common)) in pieces.iter().zip(&overlaps) {
            let start = |within: &[Range<usize>], strides: &[usize]| {
                (0..shape.len()).map(|axis| (common[axis].start - within[axis].start) * strides[axis]).sum()
            };
            let (counts, piece_strides) = (common.iter().map(Range::len).collect::<Dims>(), strides_of(piece.shape()));
            let from = Layout { start: start(ranges, &piece_strides), strides: &piece_strides };
            copy_region(
                &counts,
                piece,
                from,
                &mut output,
                Layout { start: start(&wanted, &strides), strides: &strides },
            );
        }
        Ok(output)
    }
}
