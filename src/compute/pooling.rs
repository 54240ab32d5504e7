//! Pooling over three spatial axes, channels last. Padding takes no part in a window.

use super::window::Span;
use crate::pool;
use crate::tensor::Element;

/// Folds each window of `[batch, spans..., channels]` from `identity`; `finish` then gets the result and the
/// number of values in it.
pub fn pool_windows<T: Element + Copy>(
    input: &[T],
    [planes, rows, columns]: [Span; 3],
    channels: usize,
    output: &mut [T],
    identity: T,
    combine: impl Fn(T, T) -> T + Sync,
    finish: impl Fn(T, usize) -> T + Sync,
) {
    let line = columns.output * channels;
    let window = [planes, rows, columns].iter().map(|span| span.size.min(span.input)).product::<usize>();
    pool::rows(output, line, line.saturating_mul(window), |first, lines| {
        vectorized!(_ => for (index, out) in (first..).zip(lines.chunks_exact_mut(line)) {
            let (y, plane) = (index % rows.output, index / rows.output);
            let (z, image) = (plane % planes.output, plane / planes.output);
            let (plane_taps, row_taps) = (planes.taps(z), rows.taps(y));
            for (x, out) in out.chunks_exact_mut(channels).enumerate() {
                let column_taps = columns.taps(x);
                out.fill(identity);
                for plane in plane_taps.clone().map(|tap| image * planes.input + planes.position(z, tap)) {
                    for row in row_taps.clone().map(|tap| plane * rows.input + rows.position(y, tap)) {
                        for pixel in column_taps.clone().map(|tap| row * columns.input + columns.position(x, tap)) {
                            super::reduce::accumulate(out, &input[pixel * channels..][..channels], &combine);
                        }
                    }
                }
                let count = plane_taps.len() * row_taps.len() * column_taps.len();
                for value in out {
                    *value = finish(*value, count);
                }
            }
        });
    });
}
