//! The spectrogram and the mel-frequency cepstrum that speech models start with. Both compute in `f64`.

use std::f64::consts::{PI, TAU};

use super::fft::Transformer;
use crate::error::Result;
use crate::op::{Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::pool;
use crate::tensor::{Complex64, DType, Dim, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("AudioSpectrogram", spectrogram_shape, spectrogram),
    Op::new("Mfcc", mfcc_shape, mfcc),
]);

#[derive(Clone, Copy)]
struct Frames {
    window: usize,
    stride: usize,
}

impl Frames {
    fn of(node: &NodeView) -> Result<Self> {
        let (window, stride) = (node.attr("window_size")?, node.attr("stride")?);
        require!(
            (2..=1 << 30).contains(&window) && stride > 0,
            "window_size must be above 1 and stride above 0, not {window} and {stride}"
        )?;
        Ok(Self { window, stride })
    }

    fn count(self, samples: usize) -> usize {
        samples.checked_sub(self.window).map_or(0, |rest| 1 + rest / self.stride)
    }

    fn padded(self) -> usize {
        self.window.next_power_of_two()
    }
}

fn spectrogram_shape(node: &mut Inference) -> Result<()> {
    let (frames, [samples, channels]) = (Frames::of(node)?, node.shape(0).with_rank("the audio")?);
    node.set(0, [channels, samples.get().map(|samples| frames.count(samples)).into(), (frames.padded() / 2 + 1).into()])
}

fn spectrogram(setup: &Setup) -> Result<Kernel> {
    let (frames, is_squared): (_, bool) = (Frames::of(setup)?, setup.attr("magnitude_squared")?);
    let (transformer, hann) = (Transformer::<f64>::default(), std::sync::OnceLock::new());
    kernel(move |inputs| {
        let ([samples, channels], audio) = (inputs[0].dims("the audio")?, inputs[0].values::<f32>());
        let (count, width) = (frames.count(samples), frames.padded());
        let mut windowed = Tensor::zeros(DType::F64, &[channels, count, width])?;
        pool::rows(windowed.values_mut::<f64>(), width, width, |first, rows| {
            let weight = |index: usize| 0.5 - 0.5 * (TAU * index as f64 / frames.window as f64).cos();
            let hann: &Vec<f64> = hann.get_or_init(|| (0..frames.window).map(weight).collect());
            for (index, row) in (first..).zip(rows.chunks_exact_mut(width)) {
                let frame = audio[index % count * frames.stride * channels + index / count..].iter().step_by(channels);
                row.iter_mut()
                    .zip(frame.zip(hann))
                    .for_each(|(out, (&sample, weight))| *out = f64::from(sample) * weight);
            }
        });
        let spectrum = transformer.forward_real(&windowed, &[width])?;
        let powers = spectrum.values::<Complex64>().iter().map(|bin| bin.norm_sqr() as f32);
        Tensor::collect(spectrum.shape(), powers.map(|power| if is_squared { power } else { power.sqrt() }))
    })
}

fn mfcc_shape(node: &mut Inference) -> Result<()> {
    let [channels, frames, _] = node.shape(0).with_rank("the spectrogram")?;
    node.shape(1).with_rank::<0>("the sample rate")?;
    node.set(0, [channels, frames, Dim::from(node.attr::<usize>("dct_coefficient_count")?)])
}

/// Triangular filters, evenly spaced in mels. Each bin is shared between two neighbouring ones.
struct Filterbank {
    first_bin: usize,
    /// For each bin: the upper of its two filters, and the lower one's share.
    shares: Vec<(usize, f64)>,
}

impl Filterbank {
    fn new(bins: usize, sample_rate: f64, filters: usize, [lowest, highest]: [f64; 2]) -> Result<Self> {
        require!(
            bins >= 2 && sample_rate > 0.0,
            "the spectrogram needs two bins and a positive sample rate, not {bins} and {sample_rate}"
        )?;
        let mel = |hertz: f64| 1127.0 * (hertz / 700.0).ln_1p();
        let (spacing, hertz_a_bin) =
            ((mel(highest) - mel(lowest)) / (filters + 1) as f64, 0.5 * sample_rate / (bins - 1) as f64);
        let (first_bin, last_bin) = ((1.5 + lowest / hertz_a_bin) as usize, (highest / hertz_a_bin) as usize);

        let share = |bin: usize| {
            let position = (mel(bin as f64 * hertz_a_bin) - mel(lowest)) / spacing;
            let upper = ((position.ceil() - 1.0) as usize).min(filters);
            (upper, (upper + 1) as f64 - position)
        };
        Ok(Self { first_bin, shares: (first_bin..=last_bin.min(bins - 1)).map(share).collect() })
    }

    /// `energies` has a spare entry at each end.
    fn apply(&self, powers: &[f32], energies: &mut [f64]) {
        energies.fill(0.0);
        for (&power, &(upper, share)) in powers.iter().skip(self.first_bin).zip(&self.shares) {
            let magnitude = f64::from(power).sqrt();
            energies[upper] += magnitude * share;
            energies[upper + 1] += magnitude - magnitude * share;
        }
    }
}

fn mfcc(setup: &Setup) -> Result<Kernel> {
    const MOST_FILTERS: usize = 4096;
    let (filters, count): (usize, usize) =
        (setup.attr("filterbank_channel_count")?, setup.attr("dct_coefficient_count")?);
    let limits = [setup.attr::<f32>("lower_frequency_limit")?, setup.attr("upper_frequency_limit")?].map(f64::from);
    require!(
        0 < count && count <= filters && filters <= MOST_FILTERS,
        "{count} coefficients of {filters} filters is not possible"
    )?;
    require!(0.0 <= limits[0] && limits[0] < limits[1], "the frequency limits {limits:?} must rise from zero or more")?;
    let cosine = |at: usize| {
        (2.0 / filters as f64).sqrt()
            * ((at / filters) as f64 * PI / filters as f64 * ((at % filters) as f64 + 0.5)).cos()
    };
    let cosines: Vec<f64> = (0..count * filters).map(cosine).collect();
    kernel(move |inputs| {
        let ([channels, frames, bins], powers) = (inputs[0].dims("the spectrogram")?, inputs[0].values::<f32>());
        let bank = Filterbank::new(bins, f64::from(*inputs[1].to_scalar::<i32>("the sample rate")?), filters, limits)?;
        Tensor::build(&[channels, frames, count], |output| {
            pool::rows(output, count, 4 * bins + filters * (count + 20), |first, rows| {
                let mut energies = vec![0.0; filters + 2];
                for (row, powers) in rows.chunks_exact_mut(count).zip(powers[first * bins..].chunks_exact(bins)) {
                    bank.apply(powers, &mut energies);
                    energies.iter_mut().for_each(|energy| *energy = if *energy < 1e-12 { 1e-12 } else { *energy }.ln());
                    for (out, cosines) in row.iter_mut().zip(cosines.chunks_exact(filters)) {
                        *out = cosines.iter().zip(&energies[1..]).map(|(cosine, energy)| cosine * energy).sum::<f64>()
                            as f32;
                    }
                }
            });
            Ok(())
        })
    })
}
