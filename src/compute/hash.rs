//! The string hashes whose values are stored in models, and so can never change.

const K0: u64 = 0xc3a5_c85c_97cb_3127;
const K1: u64 = 0xb492_b66f_be98_f273;
const K2: u64 = 0x9ae1_6a3b_2f90_404f;
const MURMUR: u64 = 0xc6a4_a793_5bd1_e995;

/// The wrapping sum.
macro_rules! sum {
    ($first:expr $(, $rest:expr)+) => { $first$(.wrapping_add($rest))+ };
}

/// Up to eight bytes as a little-endian number.
#[inline]
fn little_endian(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

#[inline]
fn word(bytes: &[u8], at: usize) -> u64 {
    little_endian(&bytes[at..at + 8])
}

fn fold_high(value: u64) -> u64 {
    value ^ (value >> 47)
}

fn mix(a: u64, b: u64, multiplier: u64) -> u64 {
    let first = fold_high((a ^ b).wrapping_mul(multiplier));
    fold_high((b ^ first).wrapping_mul(multiplier)).wrapping_mul(multiplier)
}

/// FarmHash's `Fingerprint64`.
pub fn fingerprint(bytes: &[u8]) -> u64 {
    let (len, size) = (bytes.len(), bytes.len() as u64);
    let multiplier = sum!(K2, 2 * size);
    // Two words from the front and two from the back give a pair that is then mixed.
    let round = |a: u64, b: u64, c: u64, d: u64, salt: u64| {
        let first = sum!(sum!(a, b).rotate_right(43), c.rotate_right(30), d);
        (first, mix(first, sum!(a, sum!(b, salt).rotate_right(18), c), multiplier))
    };
    let ends = |a| {
        round(
            a,
            word(bytes, 8),
            word(bytes, len - 8).wrapping_mul(multiplier),
            word(bytes, len - 16).wrapping_mul(K2),
            K2,
        )
    };
    match len {
        0 => K2,
        1..4 => {
            let [first, middle, last] = [0, len / 2, len - 1].map(|at| u64::from(bytes[at]));
            fold_high((first + (middle << 8)).wrapping_mul(K2) ^ (size + (last << 2)).wrapping_mul(K0)).wrapping_mul(K2)
        }
        4..8 => mix(size + (little_endian(&bytes[..4]) << 3), little_endian(&bytes[len - 4..]), multiplier),
        8..=16 => {
            let (a, b) = (sum!(word(bytes, 0), K2), word(bytes, len - 8));
            let c = sum!(b.rotate_right(37).wrapping_mul(multiplier), a);
            mix(c, sum!(a.rotate_right(25), b).wrapping_mul(multiplier), multiplier)
        }
        17..=32 => ends(word(bytes, 0).wrapping_mul(K1)).1,
        33..=64 => {
            let a = word(bytes, 0).wrapping_mul(K2);
            let (y, z) = ends(a);
            let [g, h] =
                [sum!(y, word(bytes, len - 32)), sum!(z, word(bytes, len - 24))].map(|x| x.wrapping_mul(multiplier));
            round(word(bytes, 16).wrapping_mul(multiplier), word(bytes, 24), g, h, a).1
        }
        _ => fingerprint_long(bytes),
    }
}

/// The state that a long string's blocks of 64 bytes pass through.
struct Lanes {
    x: u64,
    y: u64,
    z: u64,
    v: [u64; 2],
    w: [u64; 2],
}

impl Lanes {
    #[inline]
    fn absorb(&mut self, block: &[u8], multiplier: u64, weight: u64) {
        let half = |at: usize, a: u64, b: u64| {
            let (start, last) = (sum!(a, word(block, at)), word(block, at + 24));
            let total = sum!(start, word(block, at + 8), word(block, at + 16));
            [sum!(total, last), sum!(sum!(b, start, last).rotate_right(21), total.rotate_right(44), start)]
        };
        let Self { x, y, z, v, w } = *self;
        let x = sum!(x, y, v[0], word(block, 8)).rotate_right(37).wrapping_mul(multiplier) ^ w[1].wrapping_mul(weight);
        let y = sum!(y, v[1], word(block, 48)).rotate_right(42).wrapping_mul(multiplier);
        let y = sum!(y, v[0].wrapping_mul(weight), word(block, 40));
        let z = sum!(z, w[0]).rotate_right(33).wrapping_mul(multiplier);
        let v = half(0, v[1].wrapping_mul(multiplier), sum!(x, w[0]));
        *self = Self { x: z, y, z: x, v, w: half(32, sum!(z, w[1]), sum!(y, word(block, 16))) };
    }
}

fn fingerprint_long(bytes: &[u8]) -> u64 {
    const SEED: u64 = 81;
    let (last, y) = (bytes.len() - 1, sum!(SEED.wrapping_mul(K1), 113));
    let (x, z) =
        (sum!(SEED.wrapping_mul(K2), word(bytes, 0)), fold_high(sum!(y.wrapping_mul(K2), 113)).wrapping_mul(K2));
    let mut lanes = Lanes { x, y, z, v: [0; 2], w: [0; 2] };
    bytes[..last].as_chunks::<64>().0.iter().for_each(|block| lanes.absorb(block, K1, 1));
    let multiplier = K1 + ((lanes.z & 0xff) << 1);
    lanes.w[0] = sum!(lanes.w[0], last as u64 % 64);
    lanes.v[0] = sum!(lanes.v[0], lanes.w[0]);
    lanes.w[0] = sum!(lanes.w[0], lanes.v[0]);
    lanes.absorb(&bytes[bytes.len() - 64..], multiplier, 9);
    let Lanes { x, y, z, v, w } = lanes;
    let first = sum!(mix(v[0], w[0], multiplier), fold_high(y).wrapping_mul(K0), z);
    mix(first, sum!(mix(v[1], w[1], multiplier), x), multiplier)
}

fn murmur_word(word: u64) -> u64 {
    fold_high(word.wrapping_mul(MURMUR)).wrapping_mul(MURMUR)
}

/// The fingerprint of two fingerprints, in order.
pub fn chain_fingerprints(first: u64, second: u64) -> u64 {
    fold_high(fold_high((first ^ MURMUR ^ murmur_word(second)).wrapping_mul(MURMUR)).wrapping_mul(MURMUR))
}

/// MurmurHash64A, with TensorFlow's seed.
pub fn murmur(bytes: &[u8]) -> u64 {
    const SEED: u64 = 0xde_cafc_affe;
    let (words, rest) = bytes.as_chunks::<8>();
    let start = SEED ^ (bytes.len() as u64).wrapping_mul(MURMUR);
    let hash =
        words.iter().fold(start, |hash, &word| (hash ^ murmur_word(u64::from_le_bytes(word))).wrapping_mul(MURMUR));
    let hash = if rest.is_empty() { hash } else { (hash ^ little_endian(rest)).wrapping_mul(MURMUR) };
    fold_high(fold_high(hash).wrapping_mul(MURMUR))
}
