//! Prefix beam search, for connectionist temporal classification. All probabilities are logarithms.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use crate::compute::number::Real;

pub fn add_logarithms<T: Real>(a: T, b: T) -> T {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if low == T::LOWEST { high } else { high + (low - high).exp().ln_1p() }
}

/// The probability of a prefix: in all, by paths that end in a blank, and by those that end in its last label.
#[derive(Clone, Copy)]
struct Odds<T> {
    total: T,
    blank: T,
    label: T,
}

impl<T: Real> Odds<T> {
    const NONE: Self = Self { total: T::LOWEST, blank: T::LOWEST, label: T::LOWEST };

    /// An integer that sorts as the total does.
    fn rank(&self) -> i64 {
        let bits = Into::<f64>::into(self.total).to_bits().cast_signed();
        if bits < 0 { bits ^ i64::MAX } else { bits }
    }
}

struct Prefix<T> {
    /// The prefix that this one extends, and by which label. The empty prefix has neither.
    origin: Option<(usize, usize)>,
    before: Odds<T>,
    now: Odds<T>,
}

impl<T: Real> Prefix<T> {
    /// The probability that the prefix can be extended by `label`: a repeat needs a blank in between.
    fn opening(&self, label: usize) -> T {
        if self.origin.is_some_and(|origin| origin.1 == label) { self.before.blank } else { self.before.total }
    }
}

/// The best `count` labellings, or fewer, with their probabilities. The last class is the blank.
pub fn search<'a, T: Real>(steps: impl Iterator<Item = &'a [T]>, width: usize, count: usize) -> Vec<(Vec<i64>, T)> {
    let certain = Odds { total: T::zero(), blank: T::zero(), label: T::LOWEST };
    let mut prefixes = vec![Prefix { origin: None, before: Odds::NONE, now: certain }];
    let (mut extensions, mut beam) = (HashMap::<(usize, usize), usize>::default(), vec![0]);
    for scores in steps {
        let blank = scores.len() - 1;
        beam.iter().for_each(|&index| prefixes[index].before = prefixes[index].now);
        let mut kept = BinaryHeap::new();
        for &index in &beam {
            let mut label = prefixes[index].now.label;
            if let Some((parent, last)) = prefixes[index].origin {
                if prefixes[parent].now.total > T::LOWEST {
                    label = add_logarithms(label, prefixes[parent].opening(last));
                }
                label += scores[last];
            }
            let blank = prefixes[index].before.total + scores[blank];
            prefixes[index].now = Odds { total: add_logarithms(blank, label), blank, label };
            kept.push(Reverse((prefixes[index].now.rank(), index)));
        }
        let bar = |kept: &BinaryHeap<Reverse<(i64, usize)>>, prefixes: &[Prefix<T>]| {
            kept.peek().filter(|_| kept.len() == width).map_or(T::LOWEST, |worst| prefixes[worst.0.1].now.total)
        };
        for &parent in &beam {
            if prefixes[parent].before.total <= bar(&kept, &prefixes) {
                continue;
            }
            for (last, &score) in scores[..blank].iter().enumerate() {
                let (total, known) = (prefixes[parent].opening(last) + score, extensions.get(&(parent, last)).copied());
                if known.is_some_and(|index| prefixes[index].now.total > T::LOWEST) {
                    continue;
                }
                if total > bar(&kept, &prefixes) {
                    if kept.len() == width
                        && let Some(Reverse((_, worst))) = kept.pop()
                    {
                        prefixes[worst].now = Odds::NONE;
                    }
                    let index = *extensions.entry((parent, last)).or_insert_with(|| {
                        prefixes.push(Prefix { origin: Some((parent, last)), before: Odds::NONE, now: Odds::NONE });
                        prefixes.len() - 1
                    });
                    prefixes[index].now = Odds { total, blank: T::LOWEST, label: total };
                    kept.push(Reverse((prefixes[index].now.rank(), index)));
                } else if let Some(index) = known {
                    prefixes[index].before = Odds::NONE;
                }
            }
        }
        beam = kept.into_sorted_vec().into_iter().map(|entry| entry.0.1).collect();
    }
    let spell = |&index: &usize| {
        let origins = std::iter::successors(prefixes[index].origin, |origin| prefixes[origin.0].origin);
        let mut labels: Vec<i64> = origins.map(|origin| origin.1 as i64).collect();
        labels.reverse();
        (labels, prefixes[index].now.total)
    };
    beam.iter().take(count).map(spell).collect()
}
