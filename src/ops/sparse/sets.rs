//! Ops on sets, which lie along the last axis.

use super::coordinates::{Sparse, set_sparse, shape_tensor, static_sizes};
use super::groups::{Groups, offset};
use crate::compute::copy::join;
use crate::compute::rows::{indices, take};
use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::ops::shapes::unknown;
use crate::tensor::{DType, Dim, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("SetSize", unknown, set_size),
    Op::new("DenseToDenseSetOperation", operation_shape, operation),
    Op::new("DenseToSparseSetOperation", operation_shape, operation),
    Op::new("SparseToSparseSetOperation", operation_shape, operation),
]);

/// Integers that compare as the values do.
fn sort_keys(values: &Tensor) -> Result<Vec<i64>> {
    if values.dtype() != DType::STRING {
        return Ok(indices(values)?.into_owned());
    }
    let texts = values.values::<TString>();
    let (mut order, mut keys): (Vec<_>, _) = ((0..texts.len()).collect(), vec![0; texts.len()]);
    order.sort_unstable_by_key(|&place| &*texts[place]);
    for (equals, key) in order.chunk_by(|&a, &b| texts[a] == texts[b]).zip(0..) {
        equals.iter().for_each(|&place| keys[place] = key);
    }
    Ok(keys)
}

fn sparse_sets<'a>(inputs: &'a Inputs, first: usize, checks_order: bool) -> Result<Groups<'a>> {
    let sparse = Sparse::at(inputs, first)?;
    if checks_order {
        sparse.indices.check_order()?;
    }
    sparse.check_bounds()?;
    Groups::of_sparse(&sparse)
}

fn set_size(setup: &Setup) -> Result<Kernel> {
    let checks_order = setup.attr("validate_indices")?;
    kernel(move |inputs| {
        let sets = sparse_sets(inputs, 0, checks_order)?;
        let (mut keys, mut sizes) = (sort_keys(sets.values)?, Tensor::zeros(DType::I32, &sets.shape)?);
        for (index, members) in sets.iter() {
            let set = &mut keys[members];
            set.sort_unstable();
            sizes.values_mut()[offset(index, &sets.shape)?] = set.chunk_by(i64::eq).count() as i32;
        }
        Ok(sizes)
    })
}

/// Each operand's first input, and whether it is sparse.
fn operands(op: &str) -> [(usize, bool); 2] {
    let is_first_sparse = op.starts_with("Sparse");
    [(0, is_first_sparse), (if is_first_sparse { 3 } else { 1 }, op.contains("ToSparse"))]
}

fn operation_shape(node: &mut Inference) -> Result<()> {
    let [a, b] = operands(node.op).map(|(first, is_sparse)| match is_sparse {
        true => static_sizes(node, [first, first + 1, first + 2]).map(|[_, rank]| rank),
        false => Ok(node.shape(first).rank().into()),
    });
    let rank = a?.merge(b?, "the operands' ranks")?;
    require!(rank.get().is_none_or(|rank| rank >= 2), "sets must have rank 2 or more, not {rank}")?;
    if node.op == "DenseToDenseSetOperation" {
        let [a, b] = [0, 1].map(|input| node.shape(input).map(|sizes| Ok(sizes[..sizes.len() - 1].into())));
        a?.merge(&b?)?;
    }
    set_sparse(node, [Dim::UNKNOWN, rank])
}

fn operation(setup: &Setup) -> Result<Kernel> {
    let keeps: fn(bool, bool) -> bool = match &*setup.attr::<&str>("set_operation")?.to_ascii_lowercase() {
        "a-b" => |_, in_b| !in_b,
        "b-a" => |in_a, _| !in_a,
        "intersection" => |in_a, in_b| in_a && in_b,
        "union" => |_, _| true,
        other => return Err(invalid!("set_operation must be a-b, b-a, intersection or union, not '{other}'")),
    };
    let (operands, checks_order) = (operands(setup.op), setup.attr("validate_indices")?);
    kernel(move |inputs| {
        let [a, b] = operands.map(|(first, is_sparse)| {
            if is_sparse { sparse_sets(inputs, first, checks_order) } else { Groups::of_dense(&inputs[first]) }
        });
        let (a, b) = (a?, b?);
        require!(a.shape == b.shape, "batches of sets of shapes {:?} and {:?} must be alike", a.shape, b.shape)?;
        let first_of_b = a.values.len();
        let values = join([a.values, b.values], 1, Tensor::blank(a.values.dtype(), &[first_of_b + b.values.len()])?);
        let (keys, mut members, mut kept, mut indices, mut widest) =
            (sort_keys(&values)?, Vec::new(), Vec::new(), Vec::new(), 0);
        for (index, [from_a, from_b]) in a.paired(&b) {
            members.clear();
            members.extend(from_a.chain(from_b.map(|place| first_of_b + place)).map(|place| (keys[place], place)));
            members.sort_unstable();
            let equals = members.chunk_by(|x, y| x.0 == y.0);
            for (column, equals) in equals
                .filter(|equals| keeps(equals[0].1 < first_of_b, equals[equals.len() - 1].1 >= first_of_b))
                .enumerate()
            {
                indices.extend(index.iter().copied().chain([column as i64]));
                kept.push(equals[0].1);
                widest = widest.max(column + 1);
            }
        }
        let shape = [&*a.shape, &[widest]].concat();
        Ok([
            Tensor::collect(&[kept.len(), shape.len()], indices)?,
            take(&values, &kept, &[kept.len()])?,
            shape_tensor(&shape)?,
        ])
    })
}
