//! Philox 4x32-10 (Salmon et al., 2011): each value of a counter gives four random words, so any part of a stream can
//! be computed by itself.

const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];
/// Counters are encrypted this many at a time, one in each vector lane.
const LANES: usize = 16;

#[derive(Clone, Copy)]
pub struct Philox {
    pub key: u64,
    pub counter: u128,
}

impl Philox {
    /// The stream from `blocks` blocks of four words later.
    pub fn skipping(self, blocks: u128) -> Self {
        Self { counter: self.counter.wrapping_add(blocks), ..self }
    }

    #[inline(always)]
    fn encrypt(self) -> [u32; 4] {
        let mut key = [self.key as u32, (self.key >> 32) as u32];
        let mut words = [
            self.counter as u32,
            (self.counter >> 32) as u32,
            (self.counter >> 64) as u32,
            (self.counter >> 96) as u32,
        ];
        for _ in 0..10 {
            (words, key) = (round(words, key), next_key(key));
        }
        words
    }

    /// Writes the stream's first blocks.
    pub fn fill(self, blocks: &mut [[u32; 4]]) {
        // The lanes share all but the low word of the counter.
        let lanes_agree = (self.counter as u32).checked_add(blocks.len() as u32).is_some();
        let (batches, rest) = blocks.split_at_mut(if lanes_agree { blocks.len() / LANES * LANES } else { 0 });
        vectorized!(_ => for (index, batch) in batches.as_chunks_mut().0.iter_mut().enumerate() {
            self.skipping((index * LANES) as u128).encrypt_lanes(batch);
        });
        (batches.len() as u128..).zip(rest).for_each(|(index, block)| *block = self.skipping(index).encrypt());
    }

    #[inline(always)]
    fn encrypt_lanes(self, batch: &mut [[u32; 4]; LANES]) {
        let mut key = [self.key as u32, (self.key >> 32) as u32];
        let mut words = [0, 32, 64, 96].map(|shift| [(self.counter >> shift) as u32; LANES]);
        (0..LANES).for_each(|lane| words[0][lane] += lane as u32);
        for _ in 0..10 {
            #[allow(clippy::needless_range_loop, reason = "the lane indexes four arrays")]
            for lane in 0..LANES {
                [words[0][lane], words[1][lane], words[2][lane], words[3][lane]] =
                    round([words[0][lane], words[1][lane], words[2][lane], words[3][lane]], key);
            }
            key = next_key(key);
        }
        (0..LANES).for_each(|lane| batch[lane] = [words[0][lane], words[1][lane], words[2][lane], words[3][lane]]);
    }

    /// The stream, word by word.
    pub fn words(self) -> impl FnMut() -> u32 {
        let (mut stream, mut block, mut used) = (self, [0; 4], 4);
        move || {
            if used == 4 {
                (block, stream, used) = (stream.encrypt(), stream.skipping(1), 0);
            }
            used += 1;
            block[used - 1]
        }
    }
}

#[inline(always)]
fn round([a, b, c, d]: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let (first, second) = (MULTIPLIERS[0] * u64::from(a), MULTIPLIERS[1] * u64::from(c));
    [(second >> 32) as u32 ^ b ^ key[0], second as u32, (first >> 32) as u32 ^ d ^ key[1], first as u32]
}

#[inline(always)]
fn next_key(key: [u32; 2]) -> [u32; 2] {
    [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])]
}

/// In `[0, 1)`, from the low bits of a word.
#[inline(always)]
pub fn unit_f32(word: u32) -> f32 {
    f32::from_bits(1f32.to_bits() | word & 0x7f_ffff) - 1.0
}

#[inline(always)]
pub fn unit_f64(high: u32, low: u32) -> f64 {
    f64::from_bits(1f64.to_bits() | u64::from(high & 0xf_ffff) << 32 | u64::from(low)) - 1.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_match_single_blocks_across_a_carry() {
        for counter in [5, (1 << 32) - 20, u128::MAX - 20] {
            let (stream, mut blocks) = (Philox { key: 0x1234_5678_9abc, counter }, [[0; 4]; 50]);
            stream.fill(&mut blocks);
            assert!(blocks.as_flattened().iter().copied().eq(std::iter::repeat_with(stream.words()).take(200)));
        }
    }
}
