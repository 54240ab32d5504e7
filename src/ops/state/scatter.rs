//! Writes to the slices that indices name, in a variable or in a copy of a tensor. All indices are checked first.

use super::access::{held_dtype, held_shape, same_variable, updater};
use super::combine::folder;
use crate::compute::copy::broadcast_to;
use crate::compute::rows::{Folder, NOWHERE, Routes, Strays, positions};
use crate::error::Result;
use crate::op::{Backward, Expr, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::array::gather_nd::{bad_indices_policy, slice_numbers};
use crate::tensor::{DType, PartialShape, TString, Tensor};

pub const OPS: &[Op] = &[
    of_rows("ScatterUpdate"),
    of_rows("ScatterAdd").stopping_gradients(),
    of_rows("ScatterSub").stopping_gradients(),
    of_rows("ScatterMul").stopping_gradients(),
    of_rows("ScatterDiv").stopping_gradients(),
    of_rows("ScatterMin"),
    of_rows("ScatterMax"),
    of_rows("ResourceScatterUpdate"),
    of_rows("ResourceScatterAdd"),
    of_rows("ResourceScatterSub"),
    of_rows("ResourceScatterMul"),
    of_rows("ResourceScatterDiv"),
    of_rows("ResourceScatterMin"),
    of_rows("ResourceScatterMax"),
    of_variable("ScatterNdUpdate").stopping_gradients(),
    of_variable("ScatterNdAdd").stopping_gradients(),
    of_variable("ScatterNdSub").stopping_gradients(),
    of_variable("ScatterNdMin"),
    of_variable("ScatterNdMax"),
    of_variable("ResourceScatterNdUpdate"),
    of_variable("ResourceScatterNdAdd"),
    of_variable("ResourceScatterNdSub"),
    of_variable("ResourceScatterNdMin"),
    of_variable("ResourceScatterNdMax"),
    of_tensor("TensorScatterUpdate").gradient(update_gradient),
    of_tensor("TensorScatterAdd").gradient(|node| sum_gradient(node, |slices| slices)),
    of_tensor("TensorScatterSub").gradient(|node| sum_gradient(node, |slices| -slices)),
    of_tensor("TensorScatterMin").gradient(extreme_gradient),
    of_tensor("TensorScatterMax").gradient(extreme_gradient),
    of_tensor("ScatterNdNonAliasingAdd").gradient(|node| sum_gradient(node, |slices| slices)),
    Op::new("ScatterNd", into_zeros_shape, into_zeros)
        .gradient(|node| node.give_from(1, node.sibling("GatherNd", [node.grad(), node.input(0)]))),
];

const fn of_rows(name: &'static str) -> Op {
    Op::new(name, rows_shape, scatter_rows)
}

const fn of_variable(name: &'static str) -> Op {
    Op::new(name, slices_shape, |setup| {
        let scatter = Scatter::of(setup)?;
        updater(setup, move |variable, inputs| scatter.apply(variable, &inputs[1], &inputs[2]))
    })
}

const fn of_tensor(name: &'static str) -> Op {
    Op::new(name, slices_shape, |setup| {
        let scatter = Scatter::of(setup)?;
        kernel(move |inputs| {
            let mut target = inputs.take(0).into_unique()?;
            scatter.apply(&mut target, &inputs[1], &inputs[2]).map(|()| target)
        })
    })
}

fn rows_shape(node: &mut Inference) -> Result<()> {
    let row = held_shape(node, 0)?.with_rank_at_least(1, "the variable")?.map(|sizes| Ok(sizes[1..].into()))?;
    if node.shape(2).rank() != Some(0) {
        node.shape(1).concat(&row).merge(node.shape(2))?;
    }
    same_variable(node)
}

fn combine(folder: Folder, target: &mut Tensor, places: &[usize], updates: &Tensor) {
    if !updates.is_empty() {
        folder(target, Routes::to(places, updates.len() / places.len()), updates);
    }
}

fn scatter_rows(setup: &Setup) -> Result<Kernel> {
    let dtype = held_dtype(setup)?;
    let (folder, divides) = (folder(setup.op, dtype)?, setup.op.ends_with("Div"));
    let refuses_zero = divides && (dtype.is_integer() || setup.op.starts_with("Resource"));
    updater(setup, move |variable, inputs| {
        let (picks, updates) = (&inputs[1], &inputs[2]);
        let (&rows, row) =
            variable.shape().split_first().ok_or_else(|| invalid!("the variable must not be a scalar"))?;
        let shape = [picks.shape(), row].concat();
        require!(
            updates.rank() == 0 || updates.shape() == shape,
            "the updates must have shape {shape:?}, not {updates:?}"
        )?;
        if refuses_zero {
            let has_zero =
                with_dtype!(dtype, T in [halves, numbers] => Ok(updates.values::<T>().contains(&T::default())))?;
            require!(!has_zero, "the updates must not hold a zero to divide by")?;
        }
        combine(folder, variable, &positions(picks, rows, "index")?, &broadcast_to(updates, &shape)?);
        Ok(())
    })
}

/// Checks that `updates` has one slice of `target` for each index.
fn check_slices(target: &PartialShape, picks: &PartialShape, updates: &PartialShape) -> Result<()> {
    let misses = target.element_count().get() == Some(0) && picks.element_count().get() > Some(0);
    require!(!misses, "cannot scatter into the empty shape {target}")?;
    let (Some(sizes), Some([outer @ .., depth])) = (target.dims(), picks.dims()) else { return Ok(()) };
    let Some(depth) = depth.get().filter(|_| !outer.is_empty() && updates.element_count().get() != Some(0)) else {
        return Ok(());
    };
    require!(depth <= sizes.len(), "a tensor of shape {target} cannot take {depth} indices")?;
    let expected: PartialShape = outer.iter().chain(&sizes[depth..]).copied().collect();
    require!(updates.agrees(&expected), "the updates must have shape {expected}, not {updates}")
}

fn slices_shape(node: &mut Inference) -> Result<()> {
    check_slices(&held_shape(node, 0)?, node.shape(1).with_rank_at_least(1, "the indices")?, node.shape(2))?;
    same_variable(node)
}

fn into_zeros_shape(node: &mut Inference) -> Result<()> {
    let shape = node.shape_in(2, "the shape")?;
    check_slices(&shape, node.shape(0).with_rank_at_least(1, "the indices")?, node.shape(1))?;
    let is_vector = node.shape(0).rank() == Some(1) && node.shape(0).dim(0).get() > Some(0);
    require!(!is_vector, "the indices must have rank 2 or more, but have shape {}", node.shape(0))?;
    node.set(0, shape)
}

struct Scatter {
    folder: Folder,
    strays: Strays,
    /// Whether a vector of indices is taken as one index each.
    takes_vector: bool,
}

impl Scatter {
    fn of(node: &NodeView) -> Result<Self> {
        let strays = bad_indices_policy(node)?;
        let folder = match held_dtype(node)? {
            DType::STRING if node.op == "ScatterNd" => append_strings,
            dtype => folder(node.op, dtype)?,
        };
        Ok(Self { folder, strays, takes_vector: node.op != "ScatterNd" && !node.op.starts_with("Tensor") })
    }

    fn apply(&self, target: &mut Tensor, picks: &Tensor, updates: &Tensor) -> Result<()> {
        require!(target.rank() > 0, "cannot scatter into a scalar")?;
        let (outer, depth) = match picks.shape() {
            vector @ [_] if self.takes_vector => (vector, 1),
            [outer @ .., depth] if !outer.is_empty() => (outer, *depth),
            [0] if updates.is_empty() => return Ok(()),
            _ => return Err(invalid!("the indices must have rank 2 or more, not {picks:?}")),
        };
        if picks.is_empty() && updates.is_empty() && target.is_empty() {
            return Ok(());
        }
        require!(!target.is_empty() || picks.is_empty(), "cannot scatter into the empty {target:?}")?;
        require!((1..=target.rank()).contains(&depth), "{target:?} cannot take {depth} indices")?;
        let (sizes, slice) = target.shape().split_at(depth);
        let expected = [outer, slice].concat();
        require!(updates.shape() == expected, "the updates must have shape {expected:?}, not {updates:?}")?;
        let places = slice_numbers(picks, picks.len() / depth, sizes, self.strays)?;
        combine(self.folder, target, &places, updates);
        Ok(())
    }
}

fn append_strings(target: &mut Tensor, routes: Routes, source: &Tensor) {
    let rows = source.values::<TString>().chunks_exact(routes.width).zip(routes.targets);
    for (row, &place) in rows.filter(|pair| *pair.1 != NOWHERE) {
        for (text, tail) in target.values_mut::<TString>()[place * routes.width..].iter_mut().zip(row) {
            *text = TString::new([&**text, &**tail].concat());
        }
    }
}

fn into_zeros(setup: &Setup) -> Result<Kernel> {
    let scatter = Scatter::of(setup)?;
    kernel(move |inputs| {
        inputs[2].dims::<1>("the shape")?;
        let mut target = Tensor::zeros(inputs[1].dtype(), &inputs[2].to_dims("the shape")?)?;
        scatter.apply(&mut target, &inputs[0], &inputs[1]).map(|()| target)
    })
}

/// The slices of `whole` that the node writes.
fn written<'a>(node: &Backward<'a>, whole: Expr<'a>) -> Expr<'a> {
    node.sibling("GatherNd", [whole, node.input(1)])
}

/// As in Python, each of several updates to one place gets that place's gradient.
fn update_gradient(node: &Backward) -> Result<()> {
    let (grad, [_, indices, updates]) = (node.grad(), node.inputs());
    node.give(node.sibling("TensorScatterUpdate", [grad, indices, updates.zeros_like()]))?;
    node.give_from(2, written(node, grad))
}

fn sum_gradient(node: &Backward, signed: fn(Expr) -> Expr) -> Result<()> {
    node.pass(0, 0)?;
    node.give_from(2, signed(written(node, node.grad())))
}

/// The old value and the updates share a place's gradient, if they equal its extreme.
fn extreme_gradient(node: &Backward) -> Result<()> {
    let ([tensor, indices, updates], result) = (node.inputs(), node.output(0));
    let [stayed, won] = [tensor.equal(result), updates.equal(written(node, result))].map(|is| is.cast(tensor.dtype()));
    let share = node.grad().op("Div", node.sibling("TensorScatterAdd", [stayed, indices, won]));
    node.give(share * stayed)?;
    node.give_from(2, written(node, share) * won)
}
