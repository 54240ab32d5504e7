//! Running totals along an axis.

use crate::compute::number::{Number, Real};
use crate::error::Result;
use crate::op::{Backward, Expr, Kernel, KernelFn, Op, Setup, kernel};
use crate::ops::shapes::{around, resolve_axis, scalar_integer, unchanged};
use crate::pool;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Op] = &[
    scan("Cumsum", |setup| with_dtype!(setup.dtype(0), T in [numbers] => scanner(setup, T::of(0.0), T::plus)))
        .gradient(|node| node.give(opposite_scan(node, "Cumsum", node.grad())?)),
    scan("Cumprod", |setup| with_dtype!(setup.dtype(0), T in [numbers] => scanner(setup, T::of(1.0), T::times)))
        .gradient(cumprod_gradient),
    scan(
        "CumulativeLogsumexp",
        |setup| with_dtype!(setup.dtype(0), T in [floats] => scanner(setup, T::NEG_INFINITY, log_add_exp)),
    )
    .gradient(logsumexp_gradient),
];

const fn scan(name: &'static str, kernel: KernelFn) -> Op {
    Op::new(name, unchanged, kernel).widening_halves(true)
}

fn log_add_exp<T: Real>(a: T, b: T) -> T {
    let (low, high) = (a.lesser(b), a.greater(b));
    if low == T::neg_infinity() { high } else { high + (low - high).exp().ln_1p() }
}

#[derive(Clone, Copy)]
struct Direction {
    /// Whether a total leaves out the value at its own place.
    is_exclusive: bool,
    is_reversed: bool,
}

fn scanner<T: Number>(
    setup: &Setup,
    identity: T,
    combine: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
) -> Result<Kernel> {
    let direction = Direction { is_exclusive: setup.attr("exclusive")?, is_reversed: setup.attr("reverse")? };
    kernel(move |inputs| {
        let input = &inputs[0];
        let [_, length, width] =
            around(input.shape(), resolve_axis(scalar_integer(&inputs[1], "the axis")?, input.rank())?);
        let size = length * width;
        Tensor::build(input.shape(), |out| {
            pool::rows(out, size, 2 * size, |first, out| {
                for (out, values) in out.chunks_exact_mut(size).zip(input.values()[first * size..].chunks_exact(size)) {
                    scan_matrix(values, out, width, direction, identity, combine);
                }
            });
            Ok(())
        })
    })
}

/// Runs down the columns of a matrix that is not empty.
fn scan_matrix<T: Number>(
    values: &[T],
    out: &mut [T],
    width: usize,
    direction: Direction,
    identity: T,
    combine: impl Fn(T, T) -> T,
) {
    // An exclusive scan is an inclusive one that is written a row further on.
    let shift = if direction.is_exclusive { width } else { 0 };
    let kept = values.len() - shift;
    let (values, (edge, out)) = if direction.is_reversed {
        let (out, edge) = out.split_at_mut(kept);
        (&values[shift..], (edge, out))
    } else {
        (&values[..kept], out.split_at_mut(shift))
    };
    edge.fill(identity);
    if width == 1 {
        let (pairs, step) = (out.iter_mut().zip(values), |total, (out, &value): (&mut T, &T)| {
            *out = combine(total, value);
            *out
        });
        _ = if direction.is_reversed { pairs.rfold(identity, step) } else { pairs.fold(identity, step) };
        return;
    }
    let (mut rows, mut totals) = (out.chunks_exact_mut(width).zip(values.chunks_exact(width)), None::<&[T]>);
    while let Some((out, values)) = if direction.is_reversed { rows.next_back() } else { rows.next() } {
        match totals {
            Some(totals) => {
                out.iter_mut().zip(totals).zip(values).for_each(|((out, &total), &value)| *out = combine(total, value))
            }
            None => out.copy_from_slice(values),
        }
        totals = Some(out);
    }
}

/// A scan against the node's direction: at each place, over the totals that the node's input there is a part of.
fn opposite_scan<'a>(node: &Backward<'a>, op: &'static str, values: Expr<'a>) -> Result<Expr<'a>> {
    Ok(node.sibling(op, [values, node.input(1)]).with("reverse", !node.attr::<bool>("reverse")?))
}

/// A factor is divided out of its products. A zero cannot be, so it gets the products in which it is the only zero,
/// taken without it. As in Python, nothing is conjugated.
fn cumprod_gradient(node: &Backward) -> Result<()> {
    let (grad, [x, axis]) = (node.grad(), node.inputs());
    let is_zero = x.equal(0);
    let has_one_zero = node.sibling("Cumsum", [is_zero.cast(DType::I32), axis]).equal(1);
    let without_zeros = node.sibling("Cumprod", [is_zero.select(1, x), axis]);
    let of_zeros = opposite_scan(node, "Cumsum", has_one_zero.select(grad * without_zeros, 0))?;
    let of_others = opposite_scan(node, "Cumsum", grad * node.output(0))?.op("DivNoNan", x);
    node.give(is_zero.select(of_zeros, of_others))
}

/// Sums `grad * exp(x - total)` in logarithms, where nothing overflows, and so the two signs of `grad` apart.
fn logsumexp_gradient(node: &Backward) -> Result<()> {
    let (grad, x) = (node.grad(), node.input(0));
    // A finite stand-in for the logarithm of zero, since infinities would make the next gradient NaN.
    let lowest = match x.dtype() {
        DType::F16 => half::f16::MIN.into(),
        DType::F64 => f64::MIN,
        _ => half::bf16::MIN.into(),
    };
    let [gains, losses] = [grad, -grad].map(|part| {
        let logarithm = part.op("Greater", 0).select(part.op("Log", ()), lowest);
        opposite_scan(node, "CumulativeLogsumexp", logarithm - node.output(0)).map(|total| (total + x).exp())
    });
    node.give(gains? - losses?)
}
