//! Runs a stretch of element-wise ops and reductions a few rows at a time. What passes between them then stays in one
//! core's cache, and the threads meet once for all of them: a layer norm or a batch's statistics read memory once.

use foldhash::HashMap;

use super::ir::{Block, Node, Program, Tiled, Value, Values, Work};
use super::steps::{Cut, Tiling};
use crate::error::Result;
use crate::op::{Fact, Registry};
use crate::tensor::{Dims, Tensor};

/// The size of a tile's largest value. A smaller tile spends too long between its ops.
const TILE_BYTES: usize = 64 << 10;
/// A stretch whose largest value is smaller gains nothing.
const LEAST_BYTES: usize = 2 * TILE_BYTES;
/// Rows that are longer leave the second-level cache anyway.
const MOST_ROW_BYTES: usize = 256 << 10;

pub fn tile(program: &mut Program, registry: &Registry) -> Result<()> {
    let (uses, mut pending) = (program.count_uses(), vec![&mut program.root]);
    while let Some(block) = pending.pop() {
        let mut tiler =
            Tiler { values: &mut program.values, registry, uses: &uses, nodes: Vec::new(), open: Stretch::default() };
        std::mem::take(&mut block.nodes).into_iter().try_for_each(|node| tiler.visit(node))?;
        tiler.close()?;
        block.nodes = tiler.nodes;
        pending.extend(block.nodes.iter_mut().flat_map(Node::blocks_mut));
    }
    Ok(())
}

/// How a node can run on some of its rows. A tensor's rows lie along its first axis that is longer than one.
struct ByRows {
    rows: usize,
    /// For each input, whether it is cut into rows, or else read whole.
    cuts: Vec<bool>,
    /// Whether the node reduces the rows' axis, so that each tile gives a partial result.
    folds_rows: bool,
}

#[derive(Default)]
struct Stretch {
    members: Vec<(Node, ByRows)>,
    /// The values from outside, and whether each is cut.
    inputs: Vec<(Value, bool)>,
    /// The values made inside, how often each is read there, and whether it has rows.
    made: HashMap<Value, (u32, bool)>,
}

impl Stretch {
    fn accepts(&self, node: &Node, by_rows: &ByRows) -> bool {
        let inputs = || node.inputs.iter().zip(&by_rows.cuts);
        let is_read_so = |value: &Value, is_cut: bool| match self.made.get(value) {
            Some(&(_, has_rows)) => Some(has_rows && is_cut),
            None => self.inputs.iter().find(|input| input.0 == *value).map(|input| input.1 == is_cut),
        };
        self.members.first().is_some_and(|first| first.1.rows == by_rows.rows)
            && inputs().all(|(value, &is_cut)| is_read_so(value, is_cut) != Some(false))
            && inputs().any(|(value, &is_cut)| is_cut && is_read_so(value, is_cut).is_some())
    }

    fn add(&mut self, node: Node, by_rows: ByRows) {
        for (&value, &is_cut) in node.inputs.iter().zip(&by_rows.cuts) {
            match self.made.get_mut(&value) {
                Some((reads, _)) => *reads += 1,
                None if self.inputs.contains(&(value, is_cut)) => {}
                None => self.inputs.push((value, is_cut)),
            }
        }
        self.made.insert(node.outputs[0], (0, !by_rows.folds_rows));
        self.members.push((node, by_rows));
    }
}

struct Tiler<'a> {
    values: &'a mut Values,
    registry: &'a Registry,
    uses: &'a [u32],
    nodes: Vec<Node>,
    /// Its members are pure, so they may wait for the nodes that do not read them.
    open: Stretch,
}

fn row_axis(shape: &[usize]) -> Option<usize> {
    shape.iter().position(|&size| size != 1)
}

impl Tiler<'_> {
    fn dims(&self, value: Value) -> Option<Dims> {
        self.values[value].fact.shape.to_dims().filter(|shape| !shape.contains(&0))
    }

    fn bytes(&self, value: Value) -> usize {
        self.values[value].fact.byte_count().unwrap_or(0)
    }

    fn visit(&mut self, node: Node) -> Result<()> {
        /// Bounds the searches through a stretch's inputs.
        const MOST_MEMBERS: usize = 64;
        let mut reads_stretch = false;
        node.visit_uses(&mut |value| reads_stretch |= self.open.made.contains_key(&value));
        let is_large = || node.inputs.iter().chain(&node.outputs).any(|&value| self.bytes(value) >= LEAST_BYTES);
        match (reads_stretch || is_large()).then(|| self.by_rows(&node)).flatten() {
            Some(by_rows) if self.open.members.len() < MOST_MEMBERS && self.open.accepts(&node, &by_rows) => {
                self.open.add(node, by_rows);
            }
            Some(by_rows) if is_large() => self.close().map(|()| self.open.add(node, by_rows))?,
            // A node with effects may write a variable whose old value a member holds, which would then be copied.
            _ if reads_stretch || node.outputs.is_empty() => self.close().map(|()| self.nodes.push(node))?,
            _ => self.nodes.push(node),
        }
        Ok(())
    }

    fn by_rows(&self, node: &Node) -> Option<ByRows> {
        let is_plain = |&value: &Value| self.values[value].fact.dtype.is_plain() && !self.values.is_uncertain(value);
        let &[output] = &node.outputs[..] else { return None };
        (node.is_free() && node.inputs.iter().chain(&node.outputs).all(is_plain)).then_some(())?;
        let (input, result) = (self.dims(*node.inputs.first()?)?, self.dims(output)?);
        let has_constant_rest = || node.inputs[1..].iter().all(|&value| self.values.constant(value).is_some());
        let of_first = |folds_rows| {
            let cuts = (0..node.inputs.len()).map(|index| index == 0).collect();
            has_constant_rest().then_some(ByRows { rows: input[row_axis(&input)?], cuts, folds_rows })
        };
        let by_rows = match (&node.work, node.op_name()) {
            (Work::Formula(program, _), _) => self.element_wise(node, &result, program.constants()),
            (Work::Call(call), _) if call.is(|op| op.broadcasts) => self.element_wise(node, &result, &[]),
            (Work::Call(call), _) if call.is(|op| op.only_reshapes) => {
                of_first(false).filter(|by_rows| row_axis(&result).is_some_and(|axis| result[axis] == by_rows.rows))
            }
            (_, "Softmax" | "LogSoftmax") => of_first(false).filter(|_| row_axis(&input) < Some(input.len() - 1)),
            // Half types would round each partial result.
            (_, "Sum" | "Mean" | "Max" | "Min") if self.values[output].fact.dtype.size() >= 4 => {
                let (axes, rank) = (self.values.constant(node.inputs[1])?.to_integers().ok()?, input.len() as i64);
                let folds_rows =
                    axes.iter().any(|axis| Some(axis.rem_euclid(rank.max(1)) as usize) == row_axis(&input));
                of_first(folds_rows).filter(|_| self.values[output].fact.dtype.is_float())
            }
            _ => None,
        }?;
        let is_consistent = |(&value, &is_cut): (&Value, &bool)| {
            let is_also_whole = node.inputs.iter().zip(&by_rows.cuts).any(|other| other == (&value, &false));
            !is_cut || (self.values.constant(value).is_none() && !is_also_whole)
        };
        node.inputs.iter().zip(&by_rows.cuts).all(is_consistent).then_some(by_rows)
    }

    fn element_wise(&self, node: &Node, result: &[usize], constants: &[Tensor]) -> Option<ByRows> {
        let axis = row_axis(result)?;
        let has_rows =
            |shape: &[usize]| (axis + shape.len()).checked_sub(result.len()).is_some_and(|axis| shape[axis] > 1);
        let cuts =
            node.inputs.iter().map(|&value| self.dims(value).map(|shape| has_rows(&shape))).collect::<Option<_>>()?;
        let by_rows = ByRows { rows: result[axis], cuts, folds_rows: false };
        constants.iter().all(|constant| !has_rows(constant.shape())).then_some(by_rows)
    }

    /// The rows of a tile, if tiles save more traffic than copying the results out of them costs.
    fn tile_rows(&self, stretch: &Stretch) -> Option<usize> {
        let (rows, mut saved, mut copied) = (stretch.members.first()?.1.rows, 0usize, 0usize);
        for (node, _) in
            stretch.members.iter().filter(|member| !member.0.call().is_some_and(|call| call.is(|op| op.only_reshapes)))
        {
            let (value, reads) = (node.outputs[0], stretch.made[&node.outputs[0]].0);
            saved = saved.saturating_add(self.bytes(value).saturating_mul(reads as usize));
            copied = copied.saturating_add(if reads < self.uses[value.0 as usize] { self.bytes(value) } else { 0 });
        }
        let cut = stretch.inputs.iter().filter(|input| input.1).map(|input| &input.0);
        let row_bytes = cut.chain(stretch.made.keys()).map(|&value| self.bytes(value)).max()? / rows;
        // A mean of the tiles' means is right only if they are equally large.
        let needs_equal = stretch.members.iter().any(|(node, by_rows)| by_rows.folds_rows && node.op_name() == "Mean");
        // An even number of equal tiles shares out best.
        let most = (TILE_BYTES / row_bytes.max(1)).clamp(1, rows);
        let most = rows.div_ceil(rows.div_ceil(most).next_multiple_of(2));
        let size = (most.div_ceil(4)..=most).rev().find(|size| !needs_equal || rows.is_multiple_of(*size))?;
        (saved >= LEAST_BYTES.max(copied) && row_bytes <= MOST_ROW_BYTES && size < rows).then_some(size)
    }

    fn close(&mut self) -> Result<()> {
        let stretch = std::mem::take(&mut self.open);
        let Some(size) = self.tile_rows(&stretch) else {
            self.nodes.extend(stretch.members.into_iter().map(|member| member.0));
            return Ok(());
        };
        let (rows, last) = (stretch.members[0].1.rows, &stretch.members[stretch.members.len() - 1].0);
        let mut tiled =
            last.with_work(Work::Merge, stretch.inputs.iter().map(|input| input.0).collect(), Default::default());
        let cut =
            |tiler: &Self, value| tiler.dims(value).and_then(|shape| Some(Cut { axis: row_axis(&shape)?, shape }));
        let inputs = stretch.inputs.iter().map(|&(value, is_cut)| cut(self, value).filter(|_| is_cut)).collect();
        let (mut block, mut results, mut folds) = (Block::default(), Vec::new(), Vec::new());
        for (mut node, by_rows) in stretch.members {
            let (value, whole) = (node.outputs[0], cut(self, node.outputs[0]));
            tiled.is_required |= node.is_required;
            if by_rows.folds_rows {
                let partials = self.partials(&node, rows.div_ceil(size));
                let fold = node.with_work(
                    Work::Call(node.call().expect("a reduction is a call").clone()),
                    [partials, node.inputs[1]][..].into(),
                    node.outputs.clone(),
                );
                node.outputs[0] = self.values.add(self.values[value].fact.clone(), self.values[value].presence);
                tiled.outputs.push(partials);
                block.results.push(node.outputs[0]);
                results.push(cut(self, partials).expect("there are several tiles"));
                folds.push(fold);
            } else if stretch.made[&value].0 < self.uses[value.0 as usize] {
                tiled.outputs.push(value);
                block.results.push(value);
                results.push(whole.clone().expect("it has rows"));
            }
            if let Some(Cut { shape, axis }) =
                whole.filter(|_| node.call().is_some_and(|call| call.is(|op| op.only_reshapes)))
            {
                let sizes = shape.iter().enumerate().map(|(place, &size)| if place == axis { -1 } else { size as i64 });
                let sizes = self.values.add_constant(Tensor::collect(&[shape.len()], sizes)?);
                node = node.calling(
                    self.registry,
                    self.values,
                    "Reshape",
                    &[node.inputs[0], sizes],
                    value,
                    Default::default(),
                )?;
            }
            block.nodes.push(node);
        }
        let dtypes = tiled.outputs.iter().map(|&value| self.values[value].fact.dtype);
        let tiling = Tiling { rows, size, inputs, outputs: dtypes.zip(results).collect(), has_layers: false };
        tiled.work = Work::Tiled(Box::new(Tiled { parameters: tiled.inputs.to_vec(), block, tiling }));
        self.nodes.push(tiled);
        self.nodes.extend(folds);
        Ok(())
    }

    /// The tiles' results side by side, in the shape that the same reduction turns into its output.
    fn partials(&mut self, reduction: &Node, tiles: usize) -> Value {
        let (input, axes) = (reduction.inputs[0], self.values.constant(reduction.inputs[1]));
        let mut shape = self.dims(input).expect("a member's shapes are known");
        let (axis, rank) = (row_axis(&shape).expect("it has rows"), shape.len() as i64);
        axes.into_iter()
            .flat_map(Tensor::to_integers)
            .flatten()
            .for_each(|axis| shape[axis.rem_euclid(rank) as usize] = 1);
        shape[axis] = tiles;
        self.values.add(Fact::new(self.values[input].fact.dtype, shape[..].into()), self.values[input].presence)
    }
}
