//! The attributes that ops with a sliding window share: layout, strides, dilations and padding.

use std::borrow::Cow;
use std::iter::repeat_n;

use smallvec::SmallVec;

use crate::compute::copy::transpose;
use crate::compute::pooling::Windows;
use crate::compute::window::{Padding, Span};
use crate::error::Result;
use crate::op::NodeView;
use crate::tensor::{Dim, Dims, PartialShape, Tensor, element_count};

/// Kernels work with channels last. Methods take and give shapes in the node's own layout unless they say otherwise.
#[derive(Clone)]
pub struct Sliding {
    pub channels_first: bool,
    /// For each spatial axis.
    pub strides: Dims,
    pub dilations: Dims,
    paddings: SmallVec<Padding, 3>,
}

pub fn has_channels_last(node: &NodeView) -> bool {
    node.attr_or("data_format", "NHWC").is_ok_and(|format| format.ends_with("WC") || format == "CHANNELS_LAST")
}

/// The number of spatial axes of an op whose name tells it.
pub fn spatial_axes(node: &NodeView) -> usize {
    if node.op.contains("3D") || node.op.contains("Volume") { 3 } else { 2 }
}

impl Sliding {
    /// Reads a node that has `axes` spatial axes.
    pub fn of(node: &NodeView, axes: usize) -> Result<Self> {
        Self::with_strides(node, axes, &node.attr::<Vec<i64>>("strides")?)
    }

    /// As [`Self::of`], for an op that takes its strides as an input.
    pub fn with_strides(node: &NodeView, axes: usize, strides: &[i64]) -> Result<Self> {
        if node.attr_or("data_format", "")? == "NCHW_VECT_C" {
            return Err(error!(Unimplemented, "the NCHW_VECT_C layout is for GPUs"));
        }
        let (channels_first, ones) = (!has_channels_last(node), Dims::from_iter(repeat_n(1, axes)));
        let mut sliding = Self { channels_first, strides: ones.clone(), dilations: ones, paddings: SmallVec::new() };
        sliding.strides = sliding.spatial_sizes(strides, "strides")?;
        for name in ["dilations", "rates"] {
            if let Some(dilations) = Some(node.attr_or(name, Vec::new())?).filter(|dilations| !dilations.is_empty()) {
                sliding.dilations = sliding.spatial_sizes(&dilations, name)?;
            }
        }
        let explicit: Vec<usize> = node.attr_or("explicit_paddings", Vec::new())?;
        sliding.paddings = match node.attr("padding")? {
            "EXPLICIT" => {
                require!(
                    explicit.len() == 2 * (axes + 2),
                    "explicit_paddings must have {} values, not {}",
                    2 * (axes + 2),
                    explicit.len()
                )?;
                let (batch, spatial, channels) = sliding.split(explicit.as_chunks::<2>().0);
                require!([batch, channels] == [[0, 0]; 2], "the batch and channel axes cannot be padded")?;
                spatial.iter().copied().map(Padding::Explicit).collect()
            }
            _ if !explicit.is_empty() => return Err(invalid!("explicit_paddings needs the padding EXPLICIT")),
            "SAME" => SmallVec::from_iter(repeat_n(Padding::Same, axes)),
            _ => SmallVec::from_iter(repeat_n(Padding::Explicit([0, 0]), axes)),
        };
        Ok(sliding)
    }

    pub fn rank(&self) -> usize {
        self.strides.len() + 2
    }

    /// The batch, spatial and channel parts of one value for each axis.
    pub fn split<'a, T: Copy>(&self, values: &'a [T]) -> (T, &'a [T], T) {
        let last = values.len() - 1;
        if self.channels_first {
            (values[0], &values[2..], values[1])
        } else {
            (values[0], &values[1..last], values[last])
        }
    }

    /// The spatial part of a list such as `strides` or `ksize`, whose batch and channel entries must be 1.
    pub fn spatial_sizes(&self, values: &[i64], name: &str) -> Result<Dims> {
        require!(values.len() == self.rank(), "{name} must have {} values, not {values:?}", self.rank())?;
        require!(values.iter().all(|&value| value > 0), "{name} must be positive, not {values:?}")?;
        match self.split(values) {
            (1, spatial, 1) => Ok(spatial.iter().map(|&value| value as usize).collect()),
            _ => Err(error!(Unimplemented, "{name} must be 1 along the batch and the channels, not {values:?}")),
        }
    }

    fn span(&self, axis: usize, input: usize, taps: usize) -> Result<Span> {
        Span::new(input, taps, self.strides[axis], self.dilations[axis], self.paddings[axis])
    }

    /// The window's path over the spatial sizes `input`.
    pub fn spans(&self, input: &[usize], taps: &[usize]) -> Result<SmallVec<Span, 3>> {
        input.iter().zip(taps).enumerate().map(|(axis, (&input, &taps))| self.span(axis, input, taps)).collect()
    }

    /// The windows of `taps` on an input of `shape`, in the node's own layout.
    pub fn windows(&self, shape: &[usize], taps: &[usize]) -> Result<Windows> {
        require!(shape.len() == self.rank(), "the input must have rank {}, but has shape {shape:?}", self.rank())?;
        element_count(shape)?;
        let (batch, spatial, channels) = self.split(shape);
        let windows = Windows::new(batch, &self.spans(spatial, taps)?, channels);
        element_count(&windows.output_shape()).map(|_| windows)
    }

    /// As [`Self::to_channels_last`], for a tensor that must then have `shape`.
    pub fn to_expected<'a>(&self, tensor: &'a Tensor, shape: &[usize], what: &str) -> Result<Cow<'a, Tensor>> {
        let tensor = self.to_channels_last(tensor, what)?;
        require!(tensor.shape() == shape, "with channels last, {what} must have shape {shape:?}, not {tensor:?}")?;
        Ok(tensor)
    }

    /// The sizes of a tensor that must have this layout.
    pub fn sizes(&self, shape: &PartialShape, what: &str) -> Result<Vec<Dim>> {
        let merged = shape.merge(&PartialShape::of_rank(self.rank()));
        let merged = merged.map_err(|_| invalid!("{what} must have rank {}, but has shape {shape}", self.rank()))?;
        Ok(merged.dims().unwrap_or_default().to_vec())
    }

    /// The result's shape, for an input of the given sizes.
    pub fn output_shape(&self, input: &[Dim], taps: &[Dim], channels: Dim) -> Result<PartialShape> {
        let (batch, spatial, _) = self.split(input);
        let size = |(axis, (input, taps)): (usize, (&Dim, &Dim))| {
            let taps = taps.get().or((self.paddings[axis] == Padding::Same).then_some(1));
            let Some((input, taps)) = input.get().zip(taps) else { return Ok(Dim::UNKNOWN) };
            let output = self.span(axis, input, taps)?.output;
            require!(output > 0 || self.paddings[axis] == Padding::Same, "{taps} taps do not fit an input of {input}")?;
            Ok(output.into())
        };
        let mut sizes = spatial.iter().zip(taps).enumerate().map(size).collect::<Result<Vec<_>>>()?;
        sizes.insert(if self.channels_first { 0 } else { sizes.len() }, channels);
        Ok([batch].into_iter().chain(sizes).collect())
    }

    /// The tensor with its channels last, after a check of its rank.
    pub fn to_channels_last<'a>(&self, tensor: &'a Tensor, what: &str) -> Result<Cow<'a, Tensor>> {
        require!(tensor.rank() == self.rank(), "{what} must have rank {}, not {tensor:?}", self.rank())?;
        let order = || [0].into_iter().chain(2..self.rank()).chain([1]).collect::<Dims>();
        if self.channels_first { transpose(tensor, &order()).map(Cow::Owned) } else { Ok(Cow::Borrowed(tensor)) }
    }

    /// A channels-last result in the node's own layout.
    pub fn restore_layout(&self, tensor: Tensor) -> Result<Tensor> {
        let order = || [0, self.rank() - 1].into_iter().chain(1..self.rank() - 1).collect::<Dims>();
        if self.channels_first { transpose(&tensor, &order()) } else { Ok(tensor) }
    }
}
