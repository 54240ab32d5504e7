//! Removes nodes, loop variables and branch results that neither the results nor any effect need.

use super::ir::{Block, Call, Node, Program, Value, Work};

pub fn prune(program: &mut Program) {
    let mut live = Live { marks: vec![false; program.values.count()], count: 0 };
    program.root.results.iter().for_each(|&value| live.mark(value));
    live.mark_block(&program.root);
    live.sweep(&mut program.root);
}

struct Live {
    marks: Vec<bool>,
    count: usize,
}

impl Live {
    fn has(&self, value: Value) -> bool {
        self.marks[value.0 as usize]
    }

    fn mark(&mut self, value: Value) {
        self.count += usize::from(!std::mem::replace(&mut self.marks[value.0 as usize], true));
    }

    /// Marks each of `sources` whose counterpart in `targets` is live.
    fn mark_sources(&mut self, targets: &[Value], sources: &[Value]) {
        for (&target, &source) in targets.iter().zip(sources) {
            if self.has(target) {
                self.mark(source);
            }
        }
    }

    fn has_effects(node: &Node) -> bool {
        let changes_state = |call: &Call| {
            let signature = &call.op_type.signature;
            (signature.def.is_stateful || signature.inputs.iter().any(|input| input.is_ref))
                && !call.is(|op| op.only_reads)
        };
        let nested = || node.blocks().iter().flat_map(|block| &block.nodes);
        node.is_required || node.call().is_some_and(changes_state) || nested().any(Self::has_effects)
    }

    fn is_needed(&self, node: &Node) -> bool {
        node.outputs.iter().chain(&node.token).any(|&value| self.has(value)) || Self::has_effects(node)
    }

    fn mark_block(&mut self, block: &Block) {
        for node in block.nodes.iter().rev() {
            if !self.is_needed(node) {
                continue;
            }
            node.gates.iter().for_each(|&value| self.mark(value));
            if let Work::Loop { parameters, blocks } = &node.work {
                self.mark_loop(node, parameters, blocks);
                continue;
            }
            node.inputs.iter().for_each(|&value| self.mark(value));
            for block in node.blocks() {
                self.mark_sources(&node.outputs, &block.results);
                self.mark_block(block);
            }
        }
    }

    fn mark_loop(&mut self, node: &Node, parameters: &[Value], [test, body]: &[Block; 2]) {
        self.mark(test.results[0]);
        self.mark_sources(&node.outputs, &test.results[1..]);
        loop {
            let before = self.count;
            self.mark_sources(parameters, &body.results);
            self.mark_block(body);
            self.mark_block(test);
            if self.count == before {
                return self.mark_sources(parameters, &node.inputs);
            }
        }
    }

    fn sweep(&self, block: &mut Block) {
        let live_of = |keys: &[Value], values: &[Value]| -> Vec<Value> {
            keys.iter().zip(values).filter(|pair| self.has(*pair.0)).map(|pair| *pair.1).collect()
        };
        block.nodes.retain(|node| self.is_needed(node));
        for node in &mut block.nodes {
            node.token = node.token.filter(|&token| self.has(token));
            match &mut node.work {
                Work::Branch { blocks, .. } => {
                    blocks.iter_mut().for_each(|block| block.results = live_of(&node.outputs, &block.results))
                }
                Work::Loop { parameters, blocks } => {
                    let [test, body] = &mut **blocks;
                    test.results = [&test.results[..1], &live_of(&node.outputs, &test.results[1..])].concat();
                    body.results = live_of(parameters, &body.results);
                    node.inputs = live_of(parameters, &node.inputs).into();
                    parameters.retain(|&value| self.has(value));
                }
                _ => continue,
            }
            node.outputs.retain(|value| self.has(*value));
            node.blocks_mut().iter_mut().for_each(|block| self.sweep(block));
        }
    }
}
