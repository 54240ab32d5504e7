//! Compiles the part of a graph that a run needs into a plan: an immutable list of ready kernels.

mod dilate;
mod emit;
mod expand_batch_norm;
mod filled_lists;
mod freeze;
mod fuse_elementwise;
mod fuse_epilogue;
mod fuse_padding;
mod fuse_separable;
mod hoist_products;
mod ir;
mod lower;
mod prune;
mod simplify;
mod sink_broadcasts;
mod skip_casts;
mod steps;
mod tile_batches;
mod tile_rows;

use self::ir::Program;
pub use self::steps::{Action, Cut, Loop, Plan, Sequence, Step, Tiling, selected_block};
use crate::error::Result;
use crate::graph::{Graph, NodeId, Port};
use crate::memory::{ensure_growth, with_stack};
use crate::op::{Fact, Registry};
use crate::resource::Resources;

/// What a run is given, and what it must compute.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub feeds: &'a [Port],
    pub fetches: &'a [Port],
    pub targets: &'a [NodeId],
}

/// Which of the rewrites that only save time to apply. Tests compare the results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rewrites {
    #[default]
    All,
    NoFusion,
    /// The run's watcher sees the value of each of the user's nodes, which keeps them all apart.
    Watched,
}

/// A plan for feeds that have the given facts.
pub fn compile(
    graph: &Graph,
    request: Request,
    feeds: Vec<Fact>,
    resources: &Resources,
    rewrites: Rewrites,
) -> Result<Plan> {
    // The passes recurse as deeply as calls nest, and the caller's thread may have a small stack.
    const STACK_BYTES: usize = 4 << 20;
    with_stack(STACK_BYTES, STACK_BYTES, || {
        let mut program = lower::lower(graph, request, feeds, rewrites == Rewrites::Watched)?;
        prune::prune(&mut program);
        simplify::simplify(&mut program, resources, &freeze::Frozen::default());
        prune::prune(&mut program);
        // Only now is it known which variables the run writes.
        let frozen = freeze::freeze_unwritten_variables(&program);
        if !frozen.is_empty() {
            simplify::simplify(&mut program, resources, &frozen);
            prune::prune(&mut program);
        }
        if rewrites == Rewrites::All {
            expand_batch_norm::expand(&mut program, graph.registry)?;
            if sink_broadcasts::sink(&mut program, graph.registry)?
                | dilate::dilate(&mut program, graph.registry)?
                | hoist_products::hoist(&mut program, graph.registry)?
            {
                prune::prune(&mut program);
            }
            tile_batches::tile(&mut program, graph.registry, fuse)?;
            fuse(&mut program, graph.registry)?;
        }
        emit::emit(program, resources, frozen.into_versions(), graph.revision())
    })
}

/// Goes before `added` nodes join `count`. It covers all the passes to come, which do not check for themselves.
fn ensure_room_to_compile(count: usize, added: usize) -> Result<()> {
    const BYTES_A_NODE: usize = 2048;
    ensure_growth(count, added, BYTES_A_NODE)
}

fn fuse(program: &mut Program, registry: &Registry) -> Result<()> {
    program.rewrite_blocks(skip_casts::skip);
    program.rewrite_blocks(fuse_padding::fuse);
    program.rewrite_blocks(fuse_epilogue::fuse_steps);
    program.rewrite_blocks(fuse_elementwise::fuse);
    program.rewrite_blocks(fuse_epilogue::fuse_activations);
    program.rewrite_blocks(fuse_separable::fuse);
    program.rewrite_blocks(fuse_elementwise::fuse_loops);
    tile_rows::tile(program, registry)
}
