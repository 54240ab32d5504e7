//! Random networks give the same results with fusion on and off, and for any shapes and thread count.

use proptest::collection::vec;
use proptest::prelude::*;
use tenrill::graph::{Description, Graph, Outline, Port};
use tenrill::op::AttrValue;
use tenrill::plan::Rewrites;
use tenrill::session::{Request, RunOptions, Session, SessionOptions, SharedGraph};
use tenrill::tensor::{DType, PartialShape, Tensor};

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
        if op == "Einsum" || op == "StatelessWhile" {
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
            18 => {
                let mean = self.with("Mean", x, Tensor::vector(&[-1]).unwrap(), &[("keep_dims", true.into())]);
                let centred = self.node("Sub", &[x, mean], &[]);
                let squares = self.node("Square", &[centred], &[]);
                let spread = self.with(["Sum", "Max", "Mean"][choice % 3], squares, Tensor::scalar(3).unwrap(), &[]);
                let spread = self.with("ExpandDims", spread, Tensor::scalar(3).unwrap(), &[]);
                let (gate, flat) = (self.node("Tanh", &[spread], &[]), self.node("Softmax", &[centred], &[]));
                self.node("Mul", &[gate, flat], &[])
            }
            19 => {
                let shape = self.node("Shape", &[x], &[]);
                let uniform = self.with("Fill", shape, noise(&[], choice), &[]);
                self.node("Mul", &[uniform, x], &[])
            }
            _ => self.node(["Relu", "Relu6", "Sigmoid", "Tanh", "Neg", "Identity"][choice % 6], &[x], &[]),
        };
        self.values.push(result);
    }
}

/// The fetches' values under all rewrites, on one thread and on all, are the same, and close to those without fusion.
fn compare(sessions: &[Session; 3], request: Request, feed: &Tensor) -> Result<(), TestCaseError> {
    let [fused, alone, plain] =
        sessions.each_ref().map(|session| session.fetch(request, &[feed], &RunOptions::default()).unwrap());
    prop_assert_eq!(&fused, &alone);
    for (fused, plain) in fused.iter().zip(&plain) {
        prop_assert_eq!(fused.shape(), plain.shape());
        let largest = plain.values::<f32>().iter().fold(1.0, |largest, value| value.abs().max(largest));
        let error = (&fused.array::<f32>() - &plain.array::<f32>()).fold(0.0, |error, value| value.abs().max(error));
        prop_assert!(error <= 1e-3 * largest, "error {error} against values up to {largest}");
    }
    Ok(())
}

impl Network {
    fn with_input(dtype: DType, sizes: &[i64]) -> (Self, Port) {
        let mut network = Self { graph: Graph::new(tenrill::ops::registry()), values: Vec::new() };
        let shape = PartialShape::from_sizes(sizes).unwrap();
        let input = network.node("Placeholder", &[], &[("dtype", dtype.into()), ("shape", shape.into())]);
        network.values.push(input);
        (network, input)
    }

    fn into_sessions(self) -> [Session; 3] {
        let graph = SharedGraph::new(self.graph.into());
        let session =
            |(rewrites, threads)| Session::new(graph.clone(), SessionOptions { rewrites, threads, timeout: None });
        [(Rewrites::All, 0), (Rewrites::All, 1), (Rewrites::NoFusion, 1)].map(session)
    }

    /// The last state of a simple recurrent layer, which takes the steps from `first` on.
    fn recurrent(&mut self, sequence: Port, first: i32, [steps, rows, depth, units]: [usize; 4]) -> Port {
        let list = self.with("TensorListFromTensor", sequence, Tensor::scalar(-1).unwrap(), &[]);
        let inputs = [self.constant(Tensor::scalar(first).unwrap()), self.constant(noise(&[rows, units], 1)), list];
        let [(mut test, tested), (mut body, variables)] = [(); 2].map(|()| {
            let mut graph = self.graph.sibling();
            let arguments = inputs
                .map(|input| graph.add_placeholder("v", self.graph.fact(input).unwrap().without_value()).unwrap());
            (Self { graph, values: Vec::new() }, arguments)
        });
        let goes_on = test.with("Less", tested[0], Tensor::scalar(steps as i32).unwrap(), &[]);
        let ([index, state, list], any_shape) = (variables, body.constant(Tensor::scalar(-1).unwrap()));
        let step = body.node("TensorListGetItem", &[list, index, any_shape], &[("element_dtype", DType::F32.into())]);
        let terms = [
            body.with("MatMul", step, noise(&[depth, units], 2), &[]),
            body.with("MatMul", state, noise(&[units; 2], 3), &[]),
        ];
        let sum = body.node("AddV2", &terms, &[]);
        let biased = body.with("BiasAdd", sum, noise(&[units], 4), &[]);
        let damped = body.with("Mul", biased, Tensor::scalar(0.1f32).unwrap(), &[]);
        let next =
            [body.with("AddV2", index, Tensor::scalar(1).unwrap(), &[]), body.node("Tanh", &[damped], &[]), list];
        let functions = [("cond", &test, &tested, &[goes_on][..]), ("body", &body, &variables, &next)].map(
            |(name, inner, arguments, results)| {
                let function = inner.graph.to_function(name, Outline { arguments, results, effects: &[] }).unwrap();
                self.graph.add_function(&function, None).unwrap();
                (name, function.reference().into())
            },
        );
        Port { index: 1, ..self.node("StatelessWhile", &inputs, &functions) }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(200))]

    #[test]
    fn fusion_changes_only_rounding(layers in vec((0..24usize, 0..1000usize), 1..14), also_fetched in 1..30usize, large in 315..330usize) {
        let (mut network, input) = Network::with_input(DType::F32, &[-1, 5, 7, 3]);
        layers.into_iter().for_each(|(kind, choice)| network.grow(kind, choice));
        let fetches: Vec<_> = network.values.last().into_iter().chain(network.values.get(also_fetched)).copied().collect();
        let (sessions, request) = (network.into_sessions(), Request { feeds: &[input], fetches: &fetches, targets: &[] });
        // The first batch is large enough to be run by rows, and the last ones get the plan that knows only the rank.
        for batch in [large].into_iter().chain(0..10).chain([40]) {
            compare(&sessions, request, &noise(&[batch, 5, 7, 3], batch))?;
        }
    }

    #[test]
    fn a_recurrent_layers_input_products_can_leave_its_loop(sizes in [1..9usize, 1..20usize, 1..20usize, 1..150usize], first in 0..3i32) {
        let (mut network, input) = Network::with_input(DType::F32, &[-1; 3]);
        let state = network.recurrent(input, first, sizes);
        compare(&network.into_sessions(), Request { feeds: &[input], fetches: &[state], targets: &[] }, &noise(&sizes[..3], 0))?;
    }

    #[test]
    fn a_resize_can_read_integers(size in [1..12i32, 1..12i32], method in 0..3usize) {
        let (mut network, input) = Network::with_input(DType::U8, &[-1; 4]);
        let floats = network.node("Cast", &[input], &[("DstT", DType::F32.into())]);
        let resized = network.with(["ResizeBilinear", "ResizeBicubic", "ResizeArea"][method], floats, Tensor::vector(&size).unwrap(), &[]);
        let pixels = Tensor::collect(&[2, 5, 7, 3], (0..).map(|index: usize| (index * 37) as u8)).unwrap();
        compare(&network.into_sessions(), Request { feeds: &[input], fetches: &[resized], targets: &[] }, &pixels)?;
    }
}
