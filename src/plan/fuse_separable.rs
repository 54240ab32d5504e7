//! Joins a depthwise convolution with the pointwise ones around it, where the tensors between them are too large for
//! the cores' own caches.

use std::sync::Arc;

use foldhash::HashMap;

use super::ir::{Call, Node, Readers, Slots, Value, Values, Work};
use crate::compute::conv::PackedFilter;
use crate::compute::depthwise::Depthwise;
use crate::compute::epilogue::Epilogue;
use crate::compute::separable::{Pointwise, Separable};
use crate::compute::window::Span;
use crate::error::Result;
use crate::op::{Kernel, kernel};
use crate::ops::Sliding;
use crate::pool;
use crate::resource::{Prepared, Resources};
use crate::tensor::{DType, Dims, Tensor};

/// A thread's share of a tensor that is worth not writing.
const LEAST_BYTES: usize = 256 << 10;

/// Runs after the epilogues are in place.
pub fn fuse(nodes: &mut Slots, values: &Values, readers: &Readers) {
    let is_large = |value: Value| {
        let elements = values[value].fact.shape.element_count().get().unwrap_or(0);
        elements / pool::threads() >= LEAST_BYTES / size_of::<f32>()
    };
    // The pointwise layers so far, by their outputs.
    let mut makers = HashMap::default();
    for index in 0..nodes.len() {
        let view = |index: usize| View::of(nodes[index].as_ref()?, values);
        let Some(layer) = view(index) else { continue };
        let (input, output) = (layer.node.inputs[0], layer.node.outputs[0]);
        if layer.is_pointwise() && layer.is_inner() {
            makers.insert(output, index);
        }
        if !layer.is_depthwise() {
            continue;
        }
        let before = makers.remove(&input).filter(|_| is_large(input) && readers.sole(input).is_some());
        let follows =
            |&next: &usize| view(next).is_some_and(|next| next.is_pointwise() && next.node.inputs[0] == output);
        let after =
            readers.sole(output).filter(follows).filter(|_| layer.is_inner() && (before.is_some() || is_large(output)));
        if before.is_some() || after.is_some() {
            let (spans, shape) = (layer.spans, before.and_then(view).unwrap_or(layer).shape);
            let members = [before, Some(index), after].map(|index| nodes[index?].take());
            nodes[after.unwrap_or(index)] = Some(join(members, shape, spans, values));
        }
    }
}

/// A convolution of float images of a known shape, by a constant filter.
struct View<'a> {
    node: &'a Node,
    op: &'a str,
    shape: Dims,
    filter: &'a [usize],
    spans: [Span; 2],
}

impl<'a> View<'a> {
    fn of(node: &'a Node, values: &'a Values) -> Option<Self> {
        let (Work::Call(call) | Work::Fused(call, _, None)) = &node.work else { return None };
        let op = call.op_type.name();
        (matches!(op, "Conv2D" | "DepthwiseConv2dNative") && node.is_free()).then_some(())?;
        let (shape, filter) = (values[node.inputs[0]].fact.shape.to_dims()?, values.constant(node.inputs[1])?);
        let sliding = values.view(node, call, |view| Sliding::of(&view, 2)).ok()?;
        let is_plain =
            filter.dtype() == DType::F32 && !sliding.channels_first && !shape.contains(&0) && !filter.is_empty();
        (is_plain && shape.len() == 4 && filter.rank() == 4 && shape[3] == filter.shape()[2]).then_some(())?;
        let spans: [Span; 2] = sliding.spans(&shape[1..3], &filter.shape()[..2]).ok()?[..].try_into().ok()?;
        spans.iter().all(|span| span.output > 0).then_some(Self { node, op, shape, filter: filter.shape(), spans })
    }

    fn is_pointwise(&self) -> bool {
        let is_unit = |span: &Span| (span.size, span.stride, span.output) == (1, 1, span.input);
        self.op == "Conv2D" && self.spans.iter().all(is_unit)
    }

    fn is_depthwise(&self) -> bool {
        self.op != "Conv2D" && self.filter[3] == 1
    }

    /// Whether another layer can follow this one, which then has no residual.
    fn is_inner(&self) -> bool {
        self.node.inputs.len() == 2
    }
}

struct Layer {
    filter: Tensor,
    epilogue: Epilogue,
}

/// The layers of a joined node. Its inputs are the images, and perhaps a residual.
pub struct Joined {
    shape: Dims,
    spans: [Span; 2],
    depthwise: Layer,
    pointwise: [Option<Layer>; 2],
}

fn join([before, middle, after]: [Option<Node>; 3], shape: Dims, spans: [Span; 2], values: &Values) -> Node {
    let middle = middle.expect("there is a depthwise layer");
    let (first, last) = (before.as_ref().unwrap_or(&middle), after.as_ref().unwrap_or(&middle));
    let inputs = first.inputs[..1].iter().chain(&last.inputs[2..]).copied().collect();
    let mut node = middle.with_work(Work::Merge, inputs, last.outputs.clone());
    node.is_required |= first.is_required || last.is_required;
    let take_apart = |node: Node| -> (Call, Layer) {
        let filter = values.constant(node.inputs[1]).expect("the filter is constant").clone();
        match node.work {
            Work::Fused(call, epilogue, _) => (call, Layer { filter, epilogue: *epilogue }),
            Work::Call(call) => (call, Layer { filter, epilogue: Epilogue::default() }),
            _ => unreachable!("a layer is a call"),
        }
    };
    let (pointwise, (call, depthwise)) = ([before, after].map(|node| Some(take_apart(node?).1)), take_apart(middle));
    node.work = Work::Separable(Box::new(Joined { shape, spans, depthwise, pointwise }), call);
    node
}

impl Joined {
    pub fn into_kernel(self, resources: &Resources) -> Result<Kernel> {
        let Self { shape, spans, depthwise, pointwise } = self;
        let [before, after] = pointwise.map(|layer| {
            let Layer { filter, epilogue } = layer?;
            let packed = resources.prepared(&filter, &[1, 0], || PackedFilter::new::<f32>(&filter, 1, None));
            Some(packed.map(|packed| (packed, epilogue)))
        });
        let (before, after) = (before.transpose()?, after.transpose()?);
        kernel(move |inputs| {
            fn view((packed, epilogue): &(Arc<Prepared<PackedFilter>>, Epilogue)) -> Option<Pointwise<'_, f32>> {
                Some(Pointwise { filter: packed.value.matrix()?, epilogue })
            }
            require!(*inputs[0].shape() == *shape, "the input's shape is not the one that the graph declares")?;
            let Layer { filter, epilogue } = &depthwise;
            let depthwise = Depthwise { spans, channels: filter.shape()[2], filter: filter.values() };
            let [before, after] = [&before, &after].map(|layer| layer.as_ref().and_then(view));
            Separable { before, depthwise, epilogue, after }.convolve(&inputs[0], inputs.get(1))
        })
    }
}
