//! Ops that translate axes and sizes from one data format to another.

use crate::compute::rows::{indices, take};
use crate::error::Result;
use crate::op::{Carries, Kernel, Op, Setup, kernel};
use crate::ops::shapes::unchanged;
use crate::tensor::Tensor;

pub const OPS: &[Op] = &[
    Op::new("DataFormatDimMap", unchanged, dim_map),
    Op::new("DataFormatVecPermute", unchanged, vec_permute).carrying(Carries::FirstInput),
];

/// The letters of the source and of the destination, which must be the same four or five.
fn formats<'a>(setup: &Setup<'a>) -> Result<[&'a [u8]; 2]> {
    let (from, to): (&[u8], &[u8]) = (setup.attr("src_format")?, setup.attr("dst_format")?);
    let is_once_in = |format: &[u8], letter| format.iter().filter(|&other| other == letter).count() == 1;
    let fits = matches!(from.len(), 4 | 5)
        && to.len() == from.len()
        && from.iter().all(|letter| is_once_in(from, letter) && is_once_in(to, letter));
    require!(fits, "'{}' and '{}' must order the same four or five axes", from.escape_ascii(), to.escape_ascii())?;
    Ok([from, to])
}

/// Where each of `letters` stands in `format`.
fn places(letters: &[u8], format: &[u8]) -> Vec<usize> {
    letters.iter().filter_map(|letter| format.iter().position(|other| other == letter)).collect()
}

fn dim_map(setup: &Setup) -> Result<Kernel> {
    let [from, to] = formats(setup)?;
    let places = places(from, to);
    kernel(move |inputs| {
        let axes = indices(&inputs[0])?;
        let moved = axes.iter().map(|axis| places[axis.rem_euclid(places.len() as i64) as usize] as i64);
        Tensor::from_integers(inputs[0].dtype(), inputs[0].shape(), moved)
    })
}

fn vec_permute(setup: &Setup) -> Result<Kernel> {
    let [from, to] = formats(setup)?;
    let spatial = |format: &[u8]| format.iter().copied().filter(|letter| b"DHW".contains(letter)).collect::<Vec<_>>();
    // An input has an entry for every axis, or only for those of space.
    let (rank, orders) = (from.len(), [places(to, from), places(&spatial(to), &spatial(from))]);
    kernel(move |inputs| {
        let (input, order) = (&inputs[0], |count| {
            orders.iter().find(|order| order.len() == count && (count == rank || count + 2 == rank))
        });
        let order = if let [count] | [count, 2] = *input.shape() { order(count) } else { None };
        let order =
            order.ok_or_else(|| invalid!("{input:?} must hold {rank} or {} sizes, or pairs of them", rank - 2))?;
        take(input, order, input.shape())
    })
}
