//! Which plan serves a run.
//!
//! The first few feed shapes of a request each get a plan of their own. Later ones share a plan that knows only
//! their ranks, until one comes often enough in a row to replace the oldest.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::plan::{Plan, Request};
use crate::tensor::Tensor;

const MOST_PLANS_OF_A_KIND: usize = 8;
const MOST_REQUESTS: usize = 1024;
/// The runs in a row that earn a shape its own plan.
const STREAK: u32 = 32;

/// How much of the feeds' shapes a plan depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shapes {
    Exact,
    RankOnly,
}

pub enum Lookup {
    Found(Arc<Plan>),
    /// The kind of plan to compile.
    Missing(Shapes),
}

type Key = SmallVec<u64, 16>;

#[derive(Default)]
pub struct PlanCache(HashMap<Box<[u64]>, Variants>);

#[derive(Default)]
struct Variants {
    /// By [`Shapes`]; the oldest first.
    plans: [Vec<(Key, Arc<Plan>)>; 2],
    streak: (Key, u32),
}

impl PlanCache {
    #[inline]
    pub fn find(&mut self, request: Request, feeds: &[&Tensor]) -> Lookup {
        let Some(variants) = self.0.get_mut(request_key(request).as_slice()) else {
            return Lookup::Missing(Shapes::Exact);
        };
        let exact = feed_key(feeds, Shapes::Exact);
        if let Some(plan) = variants.get(Shapes::Exact, &exact) {
            return Lookup::Found(plan);
        }
        variants.streak = (exact.clone(), if variants.streak.0 == exact { variants.streak.1 + 1 } else { 1 });
        if variants.plans[Shapes::Exact as usize].len() < MOST_PLANS_OF_A_KIND || variants.streak.1 >= STREAK {
            return Lookup::Missing(Shapes::Exact);
        }
        variants
            .get(Shapes::RankOnly, &feed_key(feeds, Shapes::RankOnly))
            .map_or(Lookup::Missing(Shapes::RankOnly), Lookup::Found)
    }

    pub fn get(&mut self, request: Request, feeds: &[&Tensor], shapes: Shapes) -> Option<Arc<Plan>> {
        self.0.get_mut(request_key(request).as_slice())?.get(shapes, &feed_key(feeds, shapes))
    }

    pub fn insert(&mut self, request: Request, feeds: &[&Tensor], shapes: Shapes, plan: Arc<Plan>) {
        if self.0.len() >= MOST_REQUESTS {
            self.0.extract_if(|_, _| true).next();
        }
        let plans = &mut self.0.entry(request_key(request).as_slice().into()).or_default().plans[shapes as usize];
        if plans.len() == MOST_PLANS_OF_A_KIND {
            plans.remove(0);
        }
        plans.push((feed_key(feeds, shapes), plan));
    }
}

impl Variants {
    #[inline]
    fn get(&mut self, shapes: Shapes, key: &[u64]) -> Option<Arc<Plan>> {
        let plan = &self.plans[shapes as usize].iter().find(|entry| entry.0.as_slice() == key)?.1;
        if plan.is_current() {
            return Some(plan.clone());
        }
        self.plans.iter_mut().for_each(|plans| plans.retain(|entry| entry.1.is_current()));
        None
    }
}

#[inline]
fn request_key(Request { feeds, fetches, targets }: Request) -> Key {
    let mut key = Key::new();
    key.push((feeds.len() as u64) << 32 | fetches.len() as u64);
    feeds.iter().chain(fetches).for_each(|port| key.push(u64::from(port.node) << 32 | u64::from(port.index)));
    targets.iter().for_each(|&node| key.push(node.into()));
    key
}

#[inline]
fn feed_key(feeds: &[&Tensor], shapes: Shapes) -> Key {
    let mut key = Key::new();
    for feed in feeds {
        key.push((feed.dtype().0 as u64) << 32 | feed.rank() as u64);
        if shapes == Shapes::Exact {
            feed.shape().iter().for_each(|&size| key.push(size as u64));
        }
    }
    key
}
