//! Tensors of independent samples. Each block of the stream gives as many values as it has room for.

use super::philox::{Philox, unit_f32, unit_f64};
use super::seeding::{BLOCKS_A_VALUE, Source};
use crate::compute::math::ln;
use crate::compute::number::Real;
use crate::compute::simd::Fma;
use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, KernelFn, Op, Setup, kernel};
use crate::pool;
use crate::tensor::{DType, Element, Tensor, bf16, f16};

pub const OPS: &[Op] = &[
    sampler("RandomUniform", uniform),
    sampler("StatelessRandomUniform", uniform),
    sampler("StatelessRandomUniformV2", uniform),
    sampler("RandomUniformInt", uniform_integers),
    sampler("StatelessRandomUniformInt", uniform_integers),
    sampler("StatelessRandomUniformIntV2", uniform_integers),
    sampler("StatelessRandomUniformFullInt", uniform_integers),
    sampler("StatelessRandomUniformFullIntV2", uniform_integers),
    sampler("RandomStandardNormal", normal).widening_halves(true),
    sampler("StatelessRandomNormal", normal).widening_halves(true),
    sampler("StatelessRandomNormalV2", normal).widening_halves(true),
    sampler("TruncatedNormal", truncated_normal).widening_halves(true),
    sampler("StatelessTruncatedNormal", truncated_normal).widening_halves(true),
    sampler("StatelessTruncatedNormalV2", truncated_normal).widening_halves(true),
];

/// Blocks are made this many at a time.
const BATCH: usize = 256;

const fn sampler(name: &'static str, kernel: KernelFn) -> Op {
    Op::new(name, sample_shape, kernel)
}

fn has_bounds(op: &str) -> bool {
    op.contains("UniformInt")
}

fn sample_shape(node: &mut Inference) -> Result<()> {
    Source::check_shapes(node)?;
    if has_bounds(node.op) {
        node.inputs.iter().rev().take(2).try_for_each(|bound| bound.shape.with_rank::<0>("each bound").map(drop))?;
    }
    node.set(0, node.shape_in(0, "the shape")?)
}

/// The kernel that has `fill` write a tensor of the shape in the first input.
fn sample<T: Element>(
    setup: &Setup,
    fill: impl Fn(&Inputs, Philox, &mut [T]) -> Result<()> + Send + Sync + 'static,
) -> Result<Kernel> {
    let (source, dtype) = (Source::of(setup)?, setup.output_dtypes[0]);
    kernel(move |inputs| {
        inputs[0].dims::<1>("the shape")?;
        let mut output = Tensor::blank(dtype, &inputs[0].to_dims("the shape")?)?;
        fill(inputs, source.stream(inputs, output.len() as u128 * BLOCKS_A_VALUE)?, output.values_mut())?;
        Ok(output)
    })
}

/// Has `convert` turn batches of words into values, `WORDS` words to each.
fn map_words<T: Element, const WORDS: usize>(
    stream: Philox,
    output: &mut [T],
    cost: usize,
    convert: impl Fn(&[[u32; WORDS]], &mut [T]) + Sync,
) {
    let per_batch = BATCH * 4 / WORDS;
    let task = |first: usize, output: &mut [T]| {
        let mut blocks = [[0; 4]; BATCH];
        for (batch, output) in (first..).zip(output.chunks_mut(per_batch)) {
            let blocks = &mut blocks[..(output.len() * WORDS).div_ceil(4)];
            stream.skipping((batch * BATCH) as u128).fill(blocks);
            convert(blocks.as_flattened().as_chunks().0, output);
        }
    };
    let (whole, rest) = output.split_at_mut(output.len() / per_batch * per_batch);
    pool::rows(whole, per_batch, per_batch * cost, task);
    task(whole.len() / per_batch, rest);
}

fn map_each<T: Element, const WORDS: usize>(
    stream: Philox,
    output: &mut [T],
    convert: impl Fn([u32; WORDS]) -> T + Sync,
) -> Result<()> {
    map_words(stream, output, 8, |words, output| {
        vectorized!(_ => for (out, &words) in output.iter_mut().zip(words) {
            *out = convert(words);
        });
    });
    Ok(())
}

fn uniform(setup: &Setup) -> Result<Kernel> {
    // A half type takes as many random bits as its mantissa holds, so that no value rounds up to one.
    let fraction = |word: u32, bits: u32| (word % (1 << bits)) as f32 / (1 << bits) as f32;
    match setup.output_dtypes[0] {
        DType::F16 => {
            sample(setup, move |_, stream, out| map_each(stream, out, |[word]| f16::from_f32(fraction(word, 10))))
        }
        DType::BF16 => {
            sample(setup, move |_, stream, out| map_each(stream, out, |[word]| bf16::from_f32(fraction(word, 7))))
        }
        DType::F32 => sample(setup, |_, stream, out| map_each(stream, out, |[word]| unit_f32(word))),
        _ => sample(setup, |_, stream, out| map_each(stream, out, |[high, low]| unit_f64(high, low))),
    }
}

fn uniform_integers(setup: &Setup) -> Result<Kernel> {
    let (is_bounded, dtype) = (has_bounds(setup.op), setup.output_dtypes[0]);
    // The lowest value and the number of values, as bits; or `None` for the dtype's whole range.
    let range = move |inputs: &Inputs, is_empty: bool| -> Result<Option<[u64; 2]>> {
        if !is_bounded {
            return Ok(None);
        }
        let bound = |back: usize| with_dtype!(dtype, T in [i32, u32, i64, u64] => Ok(i128::from(*inputs[inputs.count() - back].to_scalar::<T>("each bound")?)));
        let (low, high) = (bound(2)?, bound(1)?);
        require!(low < high || is_empty, "minval must be below maxval, but they are {low} and {high}")?;
        Ok(Some([low as u64, (high - low) as u64]))
    };
    if dtype.size() == 4 {
        return sample(setup, move |inputs, stream, out: &mut [u32]| match range(inputs, out.is_empty())? {
            Some([low, count]) => map_each(stream, out, |[word]| (low as u32).wrapping_add(word % count as u32)),
            None => map_each(stream, out, |[word]| word),
        });
    }
    let joined = |[low, high]: [u32; 2]| u64::from(high) << 32 | u64::from(low);
    sample(setup, move |inputs, stream, out: &mut [u64]| match range(inputs, out.is_empty())? {
        Some([low, count]) => map_each(stream, out, |words| low.wrapping_add(joined(words) % count)),
        None => map_each(stream, out, joined),
    })
}

/// Box and Muller's radius for a uniform value.
#[inline(always)]
fn radius<T: Real>(fma: Fma, unit: T) -> T {
    (T::of(-2.0) * ln(fma, unit.max(T::of(1e-7)))).sqrt()
}

/// Two independent normal values, from a radius and a uniform value.
#[inline(always)]
fn spread<T: Real>(radius: T, unit: T) -> [T; 2] {
    let (sine, cosine) = T::of(std::f64::consts::TAU * unit.into()).sin_cos();
    [sine * radius, cosine * radius]
}

fn normal(setup: &Setup) -> Result<Kernel> {
    fn fill<T: Real, const WORDS: usize>(
        stream: Philox,
        output: &mut [T],
        unit: impl Fn([u32; WORDS]) -> T + Sync,
    ) -> Result<()> {
        map_words(stream, output, 30, |words, output| {
            vectorized!(simd => for (out, &words) in output.iter_mut().zip(words) {
                *out = radius(Fma::of(simd), unit(words));
            });
            for (pair, words) in output.chunks_mut(2).zip(words.chunks(2)) {
                let values = spread(pair[0], unit(words[1]));
                pair.copy_from_slice(&values[..pair.len()]);
            }
        });
        Ok(())
    }
    match setup.output_dtypes[0] {
        DType::F32 => sample(setup, |_, stream, out| fill(stream, out, |[word]| unit_f32(word))),
        _ => sample(setup, |_, stream, out| fill(stream, out, |[high, low]| unit_f64(high, low))),
    }
}

fn truncated_normal(setup: &Setup) -> Result<Kernel> {
    /// Each group of values has its own stretch of the stream, and draws until enough lie within two deviations.
    fn fill<T: Real>(
        stream: Philox,
        output: &mut [T],
        unit: impl Fn(&mut dyn FnMut() -> u32) -> T + Sync,
    ) -> Result<()> {
        let (group, fma) = (16 / size_of::<T>(), Fma::SEPARATE);
        let task = |first: usize, output: &mut [T]| {
            for (index, output) in (first as u128..).zip(output.chunks_mut(group)) {
                let mut words = stream.skipping(index * group as u128 * BLOCKS_A_VALUE / 4).words();
                let pairs = std::iter::repeat_with(|| spread(radius(fma, unit(&mut words)), unit(&mut words)));
                output
                    .iter_mut()
                    .zip(pairs.flatten().filter(|value| value.abs() < T::of(2.0)))
                    .for_each(|(out, value)| *out = value);
            }
        };
        let (whole, rest) = output.split_at_mut(output.len() / group * group);
        pool::rows(whole, group, 100 * group, task);
        task(whole.len() / group, rest);
        Ok(())
    }
    match setup.output_dtypes[0] {
        DType::F32 => sample(setup, |_, stream, out| fill(stream, out, |word| unit_f32(word()))),
        _ => sample(setup, |_, stream, out| fill(stream, out, |word| unit_f64(word(), word()))),
    }
}
