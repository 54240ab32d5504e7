//! Random networks give the same results with fusion on and off, and for any shapes and thread count.

use proptest::collection::vec;
use proptest::prelude::*;
use tenrill::graph::{Description, Graph, Port};
use tenrill::op::AttrValue;
use tenrill::plan::Rewrites;
use tenrill::session::{Request, RunOptions, Session, SessionOptions, SharedGraph};
use tenrill::tensor::{DType, Tensor};

fn noise(shape: &[usize], seed: usize) -> Tensor {
    let value = |index: usize| {
        ((index.wrapping_mul(index + seed).wrapping_mul(2_654_435_761) >> 8) % 2001) as f32 / 1000.0 - 1.0
    };
    Tensor::collect(shape, (1..).map(value)).unwrap()
}

/// A graph under construction, and every value of rank 4 in it so far.
struct Network {
    graph: Graph,
    values: Vec<Port>,
}

impl Network {
    fn node(&mut self, op: &str, inputs: &[Port], attrs: &[(&str, AttrValue)]) -> Port {
        let mut description = Description::new(op, &format!("n{}", self.graph.nodes().len()), None);
        if op == "Einsum" {
            description.add_input_list(inputs)
        } else {
            inputs.iter().for_each(|&port| description.add_input(port))
        }
        attrs.iter().for_each(|(name, value)| description.set_attr(name, value.clone()));
        Port { node: description.finish(&mut self.graph).unwrap(), index: 0 }
    }

    fn sum(&mut self, terms: &[Port]) -> Port {
        let mut description = Description::new("AddN", &format!("node{}", self.graph.nodes().len()), None);
        description.add_input_list(terms);
        Port { node: description.finish(&mut self.graph).unwrap(), index: 0 }
    }

    fn constant(&mut self, value: Tensor) -> Port {
        self.node("Const", &[], &[("dtype", value.dtype().into()), ("value", value.into())])
    }

    fn with(&mut self, op: &str, x: Port, constant: Tensor, attrs: &[(&str, AttrValue)]) -> Port {
        let constant = self.constant(constant);
        self.node(op, &[x, constant], attrs)
    }

    fn shape(&self, port: Port) -> Vec<i64> {
        self.graph.fact(port).unwrap().shape.dims().unwrap().iter().map(|size| size.to_i64()).collect()
    }

    /// Adds one layer of the given kind. `choice` settles its details.
    fn grow(&mut self, kind: usize, choice: usize) {
        let x = self.values[self.values.len() - 1];
        let shape = self.shape(x);
        let (width, channels, filters) = (shape[2] as usize, shape[3] as usize, [1, 5, 16, 24, 70][choice % 5]);
        let window = |padding: &str| [("strides", [1i64; 4].into_iter().collect()), ("padding", padding.into())];
        let operand = noise(
            &[vec![channels], vec![], vec![1, 1, 1, channels], vec![width, channels], vec![width, 1]][choice % 5],
            choice,
        );
        let result = match kind {
            0 => self.with(
                "Conv2D",
                x,
                noise(&[1 + choice % 3, 1 + choice % 2, channels, filters], choice),
                &window("SAME"),
            ),
            1 => {
                self.with("DepthwiseConv2dNative", x, noise(&[3, 3, channels, 1 + choice % 2], choice), &window("SAME"))
            }
            2 => {
                let padded = self.with("Pad", x, Tensor::collect(&[4, 2], [0, 0, 0, 1, 2, 0, 0, 0]).unwrap(), &[]);
                self.with(
                    ["Conv2D", "DepthwiseConv2dNative"][choice % 2],
                    padded,
                    noise(&[2, 3, channels, 2], choice),
                    &window("VALID"),
                )
            }
            3 => self.with("BatchMatMulV2", x, noise(&[channels, filters], choice), &[]),
            4 => self.with(
                "Einsum",
                x,
                noise(&[filters, channels], choice),
                &[("equation", ["bhwc,fc->bhwf", "bhwc,fc->bwhf"][choice % 2].into())],
            ),
            5 => self.with("Reshape", x, Tensor::vector(&[-1, shape[2], shape[1], shape[3]]).unwrap(), &[]),
            6 => self.with("BiasAdd", x, noise(&[channels], choice), &[]),
            7..=9 => self.with(["AddV2", "Sub", "Mul"][kind - 7], x, operand, &[]),
            10 => {
                let operand = self.constant(operand);
                self.node(["Sub", "Mul", "Maximum"][choice % 3], &[operand, x], &[])
            }
            11 | 12 => {
                let alike: Vec<_> = self.values.iter().copied().filter(|&other| self.shape(other) == shape).collect();
                self.node(["AddV2", "Mul"][kind - 11], &[alike[choice % alike.len()], x], &[])
            }
            13 => {
                let mean = self.with("Mean", x, Tensor::scalar(-1).unwrap(), &[("keep_dims", true.into())]);
                let gate = self.node("Sigmoid", &[mean], &[]);
                self.node("Mul", &[x, gate], &[])
            }
            14 => {
                let [scale, offset, mean] = [0, 1, 2].map(|seed| self.constant(noise(&[channels], choice + seed)));
                let variance = self.node("Square", &[scale], &[]);
                let attrs = [("is_training", false.into()), ("epsilon", 0.5f32.into())];
                self.node("FusedBatchNormV3", &[x, scale, offset, mean, variance], &attrs)
            }
            15 | 16 => {
                let axes = Tensor::vector([&[1, 2][..], &[0, 1, 2], &[3]][choice % 3]).unwrap();
                let (mean, shape) =
                    (self.with("Mean", x, axes, &[("keep_dims", true.into())]), self.node("Shape", &[x], &[]));
                let copies = self.node("BroadcastTo", &[mean, shape], &[]);
                let squashed = self.node("Tanh", &[copies], &[]);
                match kind {
                    15 => self.node("Sub", &[squashed, [x, copies][choice % 2]], &[]),
                    _ => self.sum(&[x, squashed, copies]),
                }
            }
            17 => {
                let bias = self.with("Max", x, Tensor::vector(&[0, 1, 2]).unwrap(), &[]);
                let (bias, product) = (
                    self.node("Tanh", &[bias], &[]),
                    self.with("BatchMatMulV2", x, noise(&[channels; 2], choice), &[]),
                );
                self.node(["BiasAdd", "AddV2"][choice % 2], &[product, bias], &[])
            }
            _ => self.node(["Relu", "Relu6", "Sigmoid", "Tanh", "Neg", "Identity"][choice % 6], &[x], &[]),
        };
        self.values.push(result);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    #[test]
    fn fusion_changes_only_rounding(layers in vec((0..22usize, 0..1000usize), 1..14), also_fetched in 1..30usize) {
        let mut network = Network { graph: Graph::new(tenrill::ops::registry()), values: Vec::new() };
        let shape = tenrill::tensor::PartialShape::from_sizes(&[-1, 5, 7, 3]).unwrap();
        let input = network.node("Placeholder", &[], &[("dtype", DType::F32.into()), ("shape", shape.into())]);
        network.values.push(input);
        layers.into_iter().for_each(|(kind, choice)| network.grow(kind, choice));
        let fetches: Vec<_> = network.values.last().into_iter().chain(network.values.get(also_fetched)).copied().collect();

        let graph = SharedGraph::new(network.graph.into());
        let session = |rewrites, threads| Session::new(graph.clone(), SessionOptions { rewrites, threads, timeout: None });
        let sessions = [session(Rewrites::All, 0), session(Rewrites::All, 1), session(Rewrites::NoFusion, 1)];
        // The last batch sizes get the plan that knows only the rank.
        for batch in (0..10).chain([40]) {
            let (request, feed) = (Request { feeds: &[input], fetches: &fetches, targets: &[] }, noise(&[batch, 5, 7, 3], batch));
            let [fused, alone, plain] = sessions.each_ref().map(|session| session.fetch(request, &[&feed], &RunOptions::default()).unwrap());
            prop_assert_eq!(&fused, &alone);
            for (fused, plain) in fused.iter().zip(&plain) {
                prop_assert_eq!(fused.shape(), plain.shape());
                let largest = plain.values::<f32>().iter().fold(1.0, |largest, value| value.abs().max(largest));
                let error = (&fused.array::<f32>() - &plain.array::<f32>()).fold(0.0, |error, value| value.abs().max(error));
                prop_assert!(error <= 1e-3 * largest, "error {error} against values up to {largest}");
            }
        }
    }
}
