//! Where an op's stream comes from: the session's state, a seed, or a key and a counter.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use parking_lot::Mutex;

use super::philox::Philox;
use crate::error::Result;
use crate::op::{Inference, Inputs, NodeView, Op, Setup, kernel};
use crate::ops::shapes::scalar;
use crate::resource::Variable;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Op] = &[
    Op::new("StatelessRandomGetAlg", scalar, |_| kernel(|_| Tensor::scalar(PHILOX))).session_constant(|_| true),
    Op::new("StatelessRandomGetKeyCounter", key_counter_shape, |_| kernel(|inputs| key_and_counter(&inputs[0]))),
    Op::new("StatelessRandomGetKeyCounterAlg", key_counter_shape, |_| {
        kernel(|inputs| {
            key_and_counter(&inputs[0]).and_then(|[key, counter]| Ok([key, counter, Tensor::scalar(PHILOX)?]))
        })
    }),
    Op::new("RngReadAndSkip", |node| node.set(0, [3usize]), |_| kernel(read_and_skip)),
];

const PHILOX: i32 = 1;
const THREEFRY: i32 = 2;
const AUTOMATIC: i32 = 3;
/// The blocks that a stateful stream sets aside for each value, which is enough for any rejection sampling.
pub const BLOCKS_A_VALUE: u128 = 256;

pub enum Source {
    /// Each run goes on where the last one stopped.
    Session(Arc<Mutex<Philox>>),
    /// The input of this number is a pair of integers.
    Seed(usize),
    /// Inputs 1, 2 and 3 are a key, a counter and an algorithm.
    KeyAndCounter,
}

/// The number of the `seed` input of a stateless op that has one.
fn seed_input(node: &NodeView) -> Option<usize> {
    node.attrs.find("Tseed").map(|_| if node.op == "StatelessMultinomial" { 2 } else { 1 })
}

impl Source {
    pub fn of(setup: &Setup) -> Result<Self> {
        if setup.op.starts_with("Stateless") {
            return Ok(seed_input(setup).map_or(Self::KeyAndCounter, Self::Seed));
        }
        let seeds = match [setup.attr::<i64>("seed")?, setup.attr("seed2")?] {
            [0, 0] => [0, 1].map(|part| RandomState::new().hash_one(part)),
            seeds => seeds.map(i64::cast_unsigned),
        };
        setup
            .node_state(|| Ok(Mutex::new(Philox { key: seeds[0], counter: u128::from(seeds[1]) << 64 })))
            .map(Self::Session)
    }

    /// The stream for one run, which may use `blocks` blocks.
    pub fn stream(&self, inputs: &Inputs, blocks: u128) -> Result<Philox> {
        match self {
            Self::Session(state) => {
                let mut state = state.lock();
                let next = state.skipping(blocks);
                Ok(std::mem::replace(&mut state, next))
            }
            Self::Seed(input) => scrambled(&inputs[*input]),
            Self::KeyAndCounter => {
                check_algorithm(&inputs[3])?;
                match (inputs[1].shape(), inputs[2].rank(), inputs[2].values::<u64>()) {
                    ([1], 1, &[low, high, ..]) => Ok(Philox { key: inputs[1].values()[0], counter: wide(low, high) }),
                    _ => Err(invalid!(
                        "the key must be one number and the counter two, not {:?} and {:?}",
                        inputs[1],
                        inputs[2]
                    )),
                }
            }
        }
    }

    /// Checks the static shapes of a node's seed, or of its key and counter.
    pub fn check_shapes(node: &NodeView) -> Result<()> {
        match seed_input(node) {
            Some(seed) => node.shape(seed).with_rank::<1>("the seed")?[0].merge(2, "the seed's length and 2").map(drop),
            None if node.op.starts_with("Stateless") => {
                node.shape(1).with_rank::<1>("the key")?[0].merge(1, "the key's length and 1")?;
                node.shape(2).with_rank::<1>("the counter")?;
                node.shape(3).with_rank::<0>("the algorithm").map(drop)
            }
            None => Ok(()),
        }
    }
}

fn wide(low: u64, high: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

fn check_algorithm(algorithm: &Tensor) -> Result<()> {
    let algorithm = *algorithm.to_scalar::<i32>("the algorithm")?;
    match algorithm {
        PHILOX | AUTOMATIC => Ok(()),
        THREEFRY => Err(error!(Unimplemented, "ThreeFry needs XLA; use algorithm {PHILOX}, Philox")),
        _ => Err(invalid!("there is no algorithm {algorithm}; {PHILOX} is Philox")),
    }
}

/// A well-mixed stream from two integers, which are often small.
fn scrambled(seed: &Tensor) -> Result<Philox> {
    require!(seed.shape() == [2], "the seed must be two integers, not {seed:?}")?;
    let seed = seed.to_integers()?;
    let mut next = Philox { key: 0x0246_1e29_3ec8_f720, counter: wide(seed[0] as u64, seed[1] as u64) }.words();
    let mut pair = || u64::from(next()) | u64::from(next()) << 32;
    Ok(Philox { key: pair(), counter: wide(0, pair()) })
}

fn key_counter_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<1>("the seed")?[0].merge(2, "the seed's length and 2")?;
    scalar(node)?;
    node.set(0, [1usize])?;
    node.set(1, [2usize])
}

fn key_and_counter(seed: &Tensor) -> Result<[Tensor; 2]> {
    let Philox { key, counter } = scrambled(seed)?;
    Ok([Tensor::vector(&[key])?, Tensor::vector(&[counter as u64, (counter >> 64) as u64])?])
}

/// Returns a generator variable's counter and key, and moves the counter past `delta` values.
fn read_and_skip(inputs: &mut Inputs) -> Result<Tensor> {
    check_algorithm(&inputs[1])?;
    let delta = u128::from(inputs[2].to_scalar::<u64>("delta")?.wrapping_mul(BLOCKS_A_VALUE as u64));
    Variable::of(&inputs[0])?.update(|state| {
        require!(
            state.dtype() == DType::I64 && state.rank() == 1 && state.len() >= 3,
            "a generator's state is three int64s, not {state:?}"
        )?;
        let (old, words) = (Tensor::vector(&state.values::<i64>()[..3])?, state.values_mut::<u64>());
        let counter = wide(words[0], words[1]).wrapping_add(delta);
        (words[0], words[1]) = (counter as u64, (counter >> 64) as u64);
        Ok(old)
    })
}
