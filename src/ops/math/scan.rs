//! Running totals along an axis.

use crate::compute::number::{Number, Real};
use crate::error::Result;
use crate::op::{Kernel, KernelFn, Op, Setup, kernel};
use crate::ops::shapes::{around, resolve_axis, scalar_integer, unchanged};
use crate::pool;
use crate::tensor::Tensor;

pub const OPS: &[Op] = &[
    scan("Cumsum", |setup| with_dtype!(setup.dtype(0), T in [numbers] => scanner(setup, T::of(0.0), T::plus))),
    scan("Cumprod", |setup| with_dtype!(setup.dtype(0), T in [numbers] => scanner(setup, T::of(1.0), T::times))),
    scan(
        "CumulativeLogsumexp",
        |setup| with_dtype!(setup.dtype(0), T in [floats] => scanner(setup, T::NEG_INFINITY, log_add_exp)),
    ),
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
