//! Builds graphs briefly.

use tenrill::graph::{Description, Graph, Port};
use tenrill::op::AttrValue;
use tenrill::plan::Rewrites;
use tenrill::session::{Session, SessionOptions, SharedGraph};
use tenrill::tensor::{DType, PartialShape, Tensor};

pub fn noise(shape: &[usize], seed: usize) -> Tensor {
    let value = |index: usize| {
        ((index.wrapping_mul(index + seed).wrapping_mul(2_654_435_761) >> 8) % 2001) as f32 / 1000.0 - 1.0
    };
    Tensor::collect(shape, (1..).map(value)).unwrap()
}

/// A graph under construction, and every value of rank 4 in it so far.
pub struct Network {
    pub graph: Graph,
    pub values: Vec<Port>,
}

impl Network {
    pub fn node(&mut self, op: &str, inputs: &[Port], attrs: &[(&str, AttrValue)]) -> Port {
        let mut description = Description::new(op, &format!("n{}", self.graph.nodes().len()), None);
        let (list, others) = inputs.split_at(match op {
            "AddN" | "Einsum" | "StatelessWhile" => inputs.len(),
            "ConcatV2" => inputs.len() - 1,
            _ => 0,
        });
        if !list.is_empty() {
            description.add_input_list(list);
        }
        others.iter().for_each(|&port| description.add_input(port));
        attrs.iter().for_each(|(name, value)| description.set_attr(name, value.clone()));
        Port { node: description.finish(&mut self.graph).unwrap(), index: 0 }
    }

    pub fn constant(&mut self, value: Tensor) -> Port {
        self.node("Const", &[], &[("dtype", value.dtype().into()), ("value", value.into())])
    }

    pub fn with(&mut self, op: &str, x: Port, constant: Tensor, attrs: &[(&str, AttrValue)]) -> Port {
        let constant = self.constant(constant);
        self.node(op, &[x, constant], attrs)
    }

    pub fn shape(&self, port: Port) -> Vec<i64> {
        self.graph.fact(port).unwrap().shape.dims().unwrap().iter().map(|size| size.to_i64()).collect()
    }

    pub fn with_input(dtype: DType, sizes: &[i64]) -> (Self, Port) {
        let mut network = Self { graph: Graph::new(tenrill::ops::registry()), values: Vec::new() };
        let shape = PartialShape::from_sizes(sizes).unwrap();
        let input = network.node("Placeholder", &[], &[("dtype", dtype.into()), ("shape", shape.into())]);
        network.values.push(input);
        (network, input)
    }

    pub fn into_sessions(self) -> [Session; 3] {
        let graph = SharedGraph::new(self.graph.into());
        let session =
            |(rewrites, threads)| Session::new(graph.clone(), SessionOptions { rewrites, threads, timeout: None });
        [(Rewrites::All, 0), (Rewrites::All, 1), (Rewrites::NoFusion, 1)].map(session)
    }
}
