//! Strings hashed into buckets, and fingerprints of rows.

use siphasher::sip::SipHasher24;

use super::each::map;
use crate::compute::hash::{fingerprint, murmur};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::unchanged;
use crate::pool;
use crate::tensor::{DType, TString, Tensor};

pub const OPS: &[Op] = &[
    Op::new("StringToHashBucket", unchanged, |setup| to_buckets(setup, murmur)),
    Op::new("StringToHashBucketFast", unchanged, |setup| to_buckets(setup, fingerprint)),
    Op::new("StringToHashBucketStrong", unchanged, |setup| {
        to_buckets(setup, keyed_hash(&setup.attr::<Vec<i64>>("key")?)?)
    }),
    Op::new("Fingerprint", fingerprint_shape, fingerprint_rows),
];

/// SipHash-2-4.
pub fn keyed_hash(key: &[i64]) -> Result<impl Fn(&[u8]) -> u64 + Send + Sync + use<>> {
    let &[first, second] = key else { return Err(invalid!("the key must have 2 values, not {}", key.len())) };
    let hasher = SipHasher24::new_with_keys(first.cast_unsigned(), second.cast_unsigned());
    Ok(move |bytes: &[u8]| hasher.hash(bytes))
}

fn to_buckets(setup: &Setup, hash: impl Fn(&[u8]) -> u64 + Send + Sync + 'static) -> Result<Kernel> {
    let count = setup.attr::<usize>("num_buckets")? as u64;
    kernel(move |inputs| map(&inputs[0], |text| Ok((hash(text) % count).cast_signed())))
}

fn check_method(method: &Tensor) -> Result<()> {
    let method = method.to_scalar::<TString>("the method")?;
    require!(**method == *b"farmhash64", "the method must be \"farmhash64\", not {method:?}")
}

fn fingerprint_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<0>("the method")?;
    node.constant(1).map(check_method).transpose()?;
    node.set(0, [node.shape(0).with_rank_at_least(1, "the data")?.dim(0), 8.into()])
}

fn fingerprint_rows(setup: &Setup) -> Result<Kernel> {
    require!(setup.dtype(0).is_plain() || setup.dtype(0) == DType::STRING, "{} has no fingerprint", setup.dtype(0))?;
    kernel(|inputs| {
        check_method(&inputs[1])?;
        let mut data = inputs[0].clone();
        let &rows = data.shape().first().ok_or_else(|| invalid!("the data must not be a scalar"))?;
        if data.dtype() == DType::STRING {
            data = map(&data, |text| Ok(fingerprint(text)))?;
            if data.len() == rows {
                return data.bitcast(DType::U8, &[rows, 8]);
            }
        }
        let (bytes, width) = (data.bytes(), data.byte_len().checked_div(rows).unwrap_or(0));
        let hashes = Tensor::build::<u64>(&[rows], |hashes| {
            pool::rows(hashes, 1, width + 16, |first, hashes| {
                (first..).zip(hashes).for_each(|(row, hash)| *hash = fingerprint(&bytes[row * width..][..width]));
            });
            Ok(())
        })?;
        hashes.bitcast(DType::U8, &[rows, 8])
    })
}
