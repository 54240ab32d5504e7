//! Runs a stretch of a convolutional network on a few images of its batch at a time, each few on one thread. What
//! passes between the layers then stays in cache, and the time and the memory of an image do not grow with the batch.

use foldhash::HashMap;

use super::ir::{Block, Node, Presence, Program, Tiled, Value, Values, Work};
use super::steps::{Cut, Tiling};
use crate::error::Result;
use crate::op::{Attrs, Fact, Registry};
use crate::pool;
use crate::tensor::{DType, Dims, Tensor};

/// A stretch whose largest value is smaller stays in cache as it is.
const LEAST_BYTES: usize = 2 << 20;
/// The range that the largest value of a tile is kept in, unless one image exceeds it.
const TILE_BYTES: [usize; 2] = [128 << 10, 1 << 20];
/// Each tile reads the weights again, so a layer with more must have images that are larger still.
const LIGHT_WEIGHT_BYTES: usize = 256 << 10;

/// `finish` applies the later passes to each tile's program.
pub fn tile(
    program: &mut Program,
    registry: &Registry,
    finish: fn(&mut Program, &Registry) -> Result<()>,
) -> Result<()> {
    let (uses, open, nodes) = (program.count_uses(), Stretch::default(), Vec::new());
    let mut tiler = Tiler { values: &mut program.values, registry, finish, uses, open, nodes };
    std::mem::take(&mut program.root.nodes).into_iter().try_for_each(|node| tiler.visit(node))?;
    tiler.close()?;
    program.root.nodes = tiler.nodes;
    Ok(())
}

#[derive(Default)]
struct Stretch {
    batch: usize,
    members: Vec<Node>,
    /// The values made inside, and how often each is read there.
    reads: HashMap<Value, u32>,
}

struct Tiler<'a> {
    values: &'a mut Values,
    registry: &'a Registry,
    finish: fn(&mut Program, &Registry) -> Result<()>,
    uses: Vec<u32>,
    /// Its members are pure, so they may wait for the nodes that do not read them.
    open: Stretch,
    nodes: Vec<Node>,
}

fn convolves(node: &Node) -> bool {
    matches!(node.op_name(), "Conv2D" | "Conv3D" | "DepthwiseConv2dNative" | "Conv2DBackpropInput")
}

impl Tiler<'_> {
    fn bytes(&self, value: Value) -> usize {
        self.values[value].fact.byte_count().unwrap_or(0)
    }

    fn visit(&mut self, node: Node) -> Result<()> {
        let mut reads_stretch = false;
        node.visit_uses(&mut |value| reads_stretch |= self.open.reads.contains_key(&value));
        // Starting elsewhere could part a layer from its epilogue.
        let may_start = convolves(&node) || node.op_name() == "Pad";
        let batch = (reads_stretch || may_start).then(|| self.batch_of(&node)).flatten();
        if reads_stretch && batch.is_none() || batch.is_some_and(|batch| batch != self.open.batch) {
            self.close()?;
        }
        let Some(batch) = batch else {
            self.nodes.push(node);
            return Ok(());
        };
        self.open.batch = batch;
        node.inputs.iter().for_each(|value| _ = self.open.reads.get_mut(value).map(|reads| *reads += 1));
        self.open.reads.insert(node.outputs[0], 0);
        self.open.members.push(node);
        Ok(())
    }

    /// The size of the first axis, if the node treats each index of it alone. Its inputs are then constants that every
    /// image shares, and tensors with that axis.
    fn batch_of(&self, node: &Node) -> Option<usize> {
        let (call, &[output]) = (node.call().filter(|_| node.is_free())?, &node.outputs[..]) else { return None };
        let dims = |value: Value| {
            let is_plain = self.values[value].fact.dtype.is_plain() && !self.values.is_uncertain(value);
            self.values[value].fact.shape.to_dims().filter(|shape| is_plain && shape.len() > 1 && !shape.contains(&0))
        };
        let result = dims(output)?;
        let (shared, data): (Vec<Value>, Vec<Value>) =
            node.inputs.iter().partition(|&&value| self.values.constant(value).is_some());
        let shapes = data.iter().map(|&value| dims(value)).collect::<Option<Vec<Dims>>>()?;
        let batch = Some(result[0]).filter(|&batch| batch > 1 && shapes.iter().all(|shape| shape[0] == batch))?;
        let reads_only = |input: usize| data == node.inputs[input..=input];
        let spared_axis = || {
            let (axes, rank) = (self.values.constant(node.inputs[1])?.to_integers().ok()?, shapes[0].len() as i64);
            Some(axes.iter().all(|axis| axis.rem_euclid(rank) != 0))
        };
        let is_separate = match node.op_name() {
            _ if call.is(|op| op.broadcasts) => {
                let lacks_batch = |shape: &[usize]| shape.len() < result.len() || shape[0] == 1;
                shapes.iter().all(|shape| shape.len() == result.len())
                    && shared.iter().flat_map(|&value| self.values.constant(value)).all(|x| lacks_batch(x.shape()))
            }
            _ if call.is(|op| op.only_reshapes) => reads_only(0),
            "Conv2D"
            | "Conv3D"
            | "DepthwiseConv2dNative"
            | "MaxPool"
            | "AvgPool"
            | "MaxPool3D"
            | "AvgPool3D"
            | "BiasAdd"
            | "Pad"
            | "PadV2"
            | "MirrorPad"
            | "ResizeBilinear"
            | "ResizeNearestNeighbor"
            | "DepthToSpace"
            | "SpaceToDepth"
            | "Softmax" => reads_only(0),
            "Conv2DBackpropInput" => reads_only(2),
            "MatMul" => reads_only(0) && call.attrs.get("transpose_a").ok() == Some(false),
            "Sum" | "Mean" | "Max" | "Min" => reads_only(0) && spared_axis()?,
            "ConcatV2" => shared == node.inputs[node.inputs.len() - 1..],
            "AddN" => shared.is_empty(),
            _ => false,
        };
        let total = |values: &[Value]| values.iter().map(|&value| self.bytes(value)).fold(0, usize::saturating_add);
        let image_bytes = total(&data).saturating_add(self.bytes(output)) / batch;
        (is_separate && total(&shared) <= image_bytes.max(LIGHT_WEIGHT_BYTES)).then_some(batch)
    }

    /// The images of a tile, if tiles save much more traffic than copying the results out of them costs.
    fn tile_size(&self, stretch: &Stretch, results: &[Value]) -> Option<usize> {
        let outputs = stretch.members.iter().filter(|node| convolves(node)).map(|node| self.bytes(node.outputs[0]));
        let (largest, made) = (outputs.clone().max()?, outputs.fold(0, usize::saturating_add));
        let copied = results.iter().map(|&value| self.bytes(value)).fold(0, usize::saturating_add);
        (largest >= LEAST_BYTES && made / 4 >= copied).then_some(())?;
        let [least, most] = TILE_BYTES.map(|bytes| bytes / (largest / stretch.batch));
        // The cores, not the threads of this session, as those must not change any result.
        let shares_out = |tiles: usize| tiles > 1 && (tiles.is_multiple_of(pool::cores()) || tiles > 4 * pool::cores());
        (least.max(1)..=most.max(1))
            .rev()
            .find(|&size| stretch.batch.is_multiple_of(size) && shares_out(stretch.batch / size))
    }

    fn close(&mut self) -> Result<()> {
        let stretch = std::mem::take(&mut self.open);
        let outputs = stretch.members.iter().map(|node| node.outputs[0]);
        let results = Vec::from_iter(outputs.filter(|value| stretch.reads[value] < self.uses[value.0 as usize]));
        let (Some(size), Some(last)) = (self.tile_size(&stretch, &results), stretch.members.last()) else {
            self.nodes.extend(stretch.members);
            return Ok(());
        };
        let mut tiled = last.with_work(Work::Merge, Default::default(), results[..].into());
        let (mut parts, mut nodes) = (HashMap::default(), Vec::new());
        for mut node in stretch.members {
            for value in node.inputs.iter_mut().chain(&mut node.outputs) {
                if self.values.constant(*value).is_none() {
                    *value = *parts.entry(*value).or_insert_with(|| {
                        tiled.inputs.extend(Some(*value).filter(|value| !stretch.reads.contains_key(value)));
                        self.part_of(*value, size)
                    });
                }
            }
            tiled.is_required |= node.is_required;
            nodes.push(self.with_tile_sizes(node)?);
        }
        let [feeds, results] = [&tiled.inputs, &tiled.outputs].map(|wholes| wholes.iter().map(|x| parts[x]).collect());
        let mut program = Program { values: std::mem::take(self.values), feeds, root: Block { nodes, results } };
        (self.finish)(&mut program, self.registry)?;
        *self.values = program.values;
        let cut = |value: &Value| Cut { shape: self.dims(*value), axis: 0 };
        let tiling = Tiling {
            rows: stretch.batch,
            size,
            inputs: tiled.inputs.iter().map(cut).map(Some).collect(),
            outputs: tiled.outputs.iter().map(|value| (self.values[*value].fact.dtype, cut(value))).collect(),
            has_layers: true,
        };
        tiled.work = Work::Tiled(Box::new(Tiled { parameters: program.feeds, block: program.root, tiling }));
        self.nodes.push(tiled);
        Ok(())
    }

    fn dims(&self, value: Value) -> Dims {
        self.values[value].fact.shape.to_dims().expect("a member's shapes are known")
    }

    /// A new value for `size` images of `whole`.
    fn part_of(&mut self, whole: Value, size: usize) -> Value {
        let mut shape = self.dims(whole);
        shape[0] = size;
        self.values.add(Fact::new(self.values[whole].fact.dtype, shape[..].into()), Presence::Certain)
    }

    /// Gives a node that is told its output's shape the tile's.
    fn with_tile_sizes(&mut self, mut node: Node) -> Result<Node> {
        let shape = self.dims(node.outputs[0]);
        let mut sizes = || {
            let sizes = Tensor::from_integers(DType::I32, &[shape.len()], shape.iter().map(|&x| x as i64));
            sizes.map(|sizes| self.values.add_constant(sizes))
        };
        if node.op_name() == "Conv2DBackpropInput" {
            node.inputs[0] = sizes()?;
        } else if node.call().is_some_and(|call| call.is(|op| op.only_reshapes)) {
            let inputs = [node.inputs[0], sizes()?];
            return node.calling(self.registry, self.values, "Reshape", &inputs, node.outputs[0], Attrs::default());
        }
        Ok(node)
    }
}
