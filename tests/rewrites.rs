//! Random networks give the same results with fusion on and off, and for any shapes and thread count.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use tenrill::exec::Trace;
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
                    _ => self.node("AddN", &[x, squashed, copies], &[]),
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
            20 => self.dilated(x, choice),
            21 => {
                let wide = self.with("Conv2D", x, noise(&[1, 1, channels, 40], choice), &window("SAME"));
                let wide = self.node(["Relu6", "Tanh", "Identity"][choice % 3], &[wide], &[]);
                let mixed = self.with("DepthwiseConv2dNative", wide, noise(&[3, 5, 40, 1], choice), &window("SAME"));
                let mixed = self.node(["Relu", "Sigmoid"][choice % 2], &[mixed], &[]);
                let narrow = self.with("Conv2D", mixed, noise(&[1, 1, 40, channels], choice), &window("VALID"));
                self.node("AddV2", &[narrow, x], &[])
            }
            22 => {
                let pooling = [&window("SAME")[..], &[("ksize", [1i64, 2, 3, 1].into_iter().collect())]].concat();
                let (pooled, axis) = (self.node("MaxPool", &[x], &pooling), self.constant(Tensor::scalar(-1).unwrap()));
                self.node("ConcatV2", &[pooled, x, axis], &[])
            }
            23 => {
                let wide = self.with("Conv2D", x, noise(&[1, 1, channels, filters], choice), &window("SAME"));
                let (sizes, filter) =
                    (self.node("Shape", &[x], &[]), self.constant(noise(&[2, 3, channels, filters], 1)));
                let spread = self.node("Conv2DBackpropInput", &[sizes, filter, wide], &window("SAME"));
                self.with("Reshape", spread, Tensor::vector(&[-1, shape[1], shape[2], shape[3]]).unwrap(), &[])
            }
            _ => self.node(["Relu", "Relu6", "Sigmoid", "Tanh", "Neg", "Identity"][choice % 6], &[x], &[]),
        };
        self.values.push(result);
    }
}

impl Network {
    /// A dilated convolution as Python writes it: of images, or of one sequence that has a unit axis meanwhile.
    fn dilated(&mut self, x: Port, choice: usize) -> Port {
        let (shape, rate, unit_axis) = (self.shape(x), 2 + choice as i64 % 2, [0, 1, 2][choice / 2 % 3]);
        let (input, sizes) = match unit_axis {
            0 => (x, shape[1..3].to_vec()),
            _ => {
                let sizes = Tensor::vector(&[-1, shape[1] * shape[2], shape[3]]).unwrap();
                (self.with("Reshape", x, sizes, &[]), vec![shape[1] * shape[2]])
            }
        };
        let (before, excess) = (choice as i64 / 6 % rate, |size: &i64| (rate - size % rate) % rate);
        let pairs = |pair: &dyn Fn(&i64) -> [i64; 2]| Tensor::collect(&[sizes.len(), 2], sizes.iter().flat_map(pair));
        let [blocks, paddings, crops] = [
            Tensor::vector(&vec![rate; sizes.len()]),
            pairs(&|size| [before, rate - before + excess(size)]),
            pairs(&|size| [0, excess(size)]),
        ]
        .map(|constant| self.constant(constant.unwrap()));
        let mut value = self.node("SpaceToBatchND", &[input, blocks, paddings], &[]);
        if unit_axis > 0 {
            value = self.with("ExpandDims", value, Tensor::scalar(unit_axis).unwrap(), &[]);
        }
        let taps = [1, 2].map(|axis| if axis == unit_axis { 1 } else { 2 });
        let (op, filters) = [("Conv2D", shape[3] as usize), ("DepthwiseConv2dNative", 1)][choice / 18 % 2];
        let window = [("strides", [1i64; 4].into_iter().collect()), ("padding", "VALID".into())];
        value = self.with(op, value, noise(&[taps[0], taps[1], shape[3] as usize, filters], choice), &window);
        if unit_axis > 0 {
            value = self.node("Squeeze", &[value], &[("squeeze_dims", [i64::from(unit_axis)].into_iter().collect())]);
        }
        let restored = self.node("BatchToSpaceND", &[value, blocks, crops], &[]);
        self.with("Reshape", restored, Tensor::vector(&shape).unwrap(), &[])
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
        let [(mut test, tested), (mut body, variables)] = [(); 2].map(|()| self.function_of(inputs));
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
        Port { index: 1, ..self.repeat(&inputs, [(&test, &tested, &[goes_on]), (&body, &variables, &next)]) }
    }

    /// The loop `x, y, z = f(x, y), z, y` of element-wise ops, in which `z` is broadcast. Gives the last `x` and `y`.
    fn iteration(&mut self, start: Port, steps: i32, ops: &[usize], keeps_shape: bool) -> [Port; 2] {
        let others = [1, 2].map(|seed| noise(if keeps_shape { &[3] } else { [&[][..], &[3]][seed - 1] }, seed));
        let [y, z] = others.map(|value| self.constant(value));
        let inputs = [self.constant(Tensor::scalar(0).unwrap()), start, y, z];
        let [(mut test, tested), (mut body, variables)] = [(); 2].map(|()| self.function_of(inputs));
        let goes_on = test.with("Less", tested[0], Tensor::scalar(steps).unwrap(), &[]);
        let [index, mut x, y, z] = variables;
        for &op in ops {
            let count = body.node("Cast", &[index], &[("DstT", DType::F32.into())]);
            let operand = [y, count, variables[1], body.constant(noise(&[3], op))][op / 3];
            let combined = body.node(["AddV2", "Mul", "Sub"][op % 3], &[x, operand], &[]);
            let squashed = body.node("Tanh", &[combined], &[]);
            x = body.with("Mul", squashed, Tensor::scalar(0.1f32).unwrap(), &[]);
        }
        let next = [body.with("AddV2", index, Tensor::scalar(1).unwrap(), &[]), x, z, y];
        let last = self.repeat(&inputs, [(&test, &tested, &[goes_on]), (&body, &variables, &next)]);
        [1, 2].map(|index| Port { index, ..last })
    }

    /// A loop that cuts and mixes two rows, keeps one in a list at each step, and hands on a slice of the other. Its
    /// `narrow` step has a value of another shape. Gives both rows, and the stack of the list's items with its shape.
    fn collection(&mut self, start: Port, steps: i32, narrow: i32, ops: &[usize]) -> [Port; 4] {
        let floats = [("element_dtype", DType::F32.into())];
        let [rows, length] =
            [Tensor::vector(&[-1, 4]), Tensor::scalar(steps.max(1))].map(|x| self.constant(x.unwrap()));
        let (list, other) = (self.node("TensorListReserve", &[rows, length], &floats), self.node("Neg", &[start], &[]));
        let inputs = [self.constant(Tensor::scalar(0).unwrap()), start, other, list];
        let [(mut test, tested), (mut body, variables)] = [(); 2].map(|()| self.function_of(inputs));
        let goes_on = test.with("Less", tested[0], Tensor::scalar(steps).unwrap(), &[]);
        let [index, mut x, mut y, list] = variables;
        for &op in ops {
            let (axis, count) = (body.constant(Tensor::scalar(1).unwrap()), [("num_split", 2i64.into())]);
            let operand = match op {
                0 => body.with("MatMul", y, noise(&[4, 4], 1), &[]),
                1 => {
                    let wide = body.with("MatMul", y, noise(&[4, 8], 2), &[]);
                    let halves = body.node("Split", &[axis, wide], &count);
                    body.node("Mul", &[halves, Port { index: 1, ..halves }], &[])
                }
                2 => {
                    let is_wide = body.with("NotEqual", index, Tensor::scalar(narrow).unwrap(), &[]);
                    let flag = body.node("Cast", &[is_wide], &[("DstT", DType::I32.into())]);
                    let more = body.with("Mul", flag, Tensor::vector(&[3]).unwrap(), &[]);
                    let sizes = body.with("AddV2", more, Tensor::scalar(1).unwrap(), &[]);
                    body.with("Fill", sizes, noise(&[], 3), &[])
                }
                3 => {
                    let shape = body.node("Shape", &[x], &[]);
                    let flat = body.with("Reshape", x, Tensor::vector(&[-1]).unwrap(), &[]);
                    y = body.node("Reshape", &[flat, shape], &[]);
                    y
                }
                _ => {
                    let deep = body.with("ExpandDims", variables[1], Tensor::scalar(0).unwrap(), &[]);
                    y = body.node("Squeeze", &[deep], &[("squeeze_dims", [0i64].into_iter().collect())]);
                    y
                }
            };
            let sum = body.node("AddV2", &[x, operand], &[]);
            let squashed = body.node("Tanh", &[sum], &[]);
            x = body.with("Mul", squashed, Tensor::scalar(0.1f32).unwrap(), &[]);
        }
        let list = body.node("TensorListSetItem", &[list, index, y], &[]);
        let next = [body.with("AddV2", index, Tensor::scalar(1).unwrap(), &[]), x, y, list];
        let last = self.repeat(&inputs, [(&test, &tested, &[goes_on]), (&body, &variables, &next)]);
        let stack = self.node("TensorListStack", &[Port { index: 3, ..last }, rows], &floats);
        let shape = self.node("Shape", &[stack], &[]);
        let shape = self.node("Cast", &[shape], &[("DstT", DType::F32.into())]);
        [Port { index: 1, ..last }, Port { index: 2, ..last }, stack, shape]
    }

    /// An empty function, and its arguments.
    fn function_of<const N: usize>(&self, inputs: [Port; N]) -> (Self, [Port; N]) {
        let mut graph = self.graph.sibling();
        let arguments =
            inputs.map(|input| graph.add_placeholder("v", self.graph.fact(input).unwrap().without_value()).unwrap());
        (Self { graph, values: Vec::new() }, arguments)
    }

    /// A loop of a test and a body, each with its arguments and results.
    fn repeat(&mut self, inputs: &[Port], [test, body]: [(&Self, &[Port], &[Port]); 2]) -> Port {
        let functions = [("cond", test), ("body", body)].map(|(name, (inner, arguments, results))| {
            let function = inner.graph.to_function(name, Outline { arguments, results, effects: &[] }).unwrap();
            self.graph.add_function(&function, None).unwrap();
            (name, function.reference().into())
        });
        self.node("StatelessWhile", inputs, &functions)
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(200))]

    #[test]
    fn fusion_changes_only_rounding(layers in vec((0..28usize, 0..1000usize), 1..14), also_fetched in 1..30usize, large in 315..330usize) {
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
    fn a_batch_can_run_a_few_images_at_a_time(layers in vec((0..28usize, 0..1000usize), 0..6), batch in 60..70usize, also_fetched in 1..20usize) {
        let (mut network, input) = Network::with_input(DType::F32, &[-1, 11, 12, 3]);
        [(0, 4), (0, 2)].into_iter().chain(layers).chain([(0, 0)]).for_each(|(kind, choice)| network.grow(kind, choice));
        let fetches: Vec<_> = network.values.last().into_iter().chain(network.values.get(also_fetched)).copied().collect();
        let request = Request { feeds: &[input], fetches: &fetches, targets: &[] };
        compare(&network.into_sessions(), request, &noise(&[batch, 11, 12, 3], batch))?;
    }

    #[test]
    fn a_recurrent_layers_input_products_can_leave_its_loop(sizes in [1..9usize, 1..20usize, 1..20usize, 1..150usize], first in 0..3i32) {
        let (mut network, input) = Network::with_input(DType::F32, &[-1; 3]);
        let state = network.recurrent(input, first, sizes);
        compare(&network.into_sessions(), Request { feeds: &[input], fetches: &[state], targets: &[] }, &noise(&sizes[..3], 0))?;
    }

    #[test]
    fn a_loop_of_formulas_can_run_in_place(ops in vec(0..12usize, 0..5), steps in 0..600i32, rows in 0..400usize, keeps_shape: bool) {
        let (mut network, input) = Network::with_input(DType::F32, &[-1, 3]);
        let fetches = network.iteration(input, steps, &ops, keeps_shape);
        let feed = noise(&[rows, 3], 0);
        compare(&network.into_sessions(), Request { feeds: &[input], fetches: &fetches, targets: &[] }, &feed)?;
        prop_assert_eq!(feed, noise(&[rows, 3], 0));
    }

    #[test]
    fn a_loop_with_kernels_can_run_in_place(ops in vec(0..5usize, 0..6), steps in 1..9i32, narrow in 0..9i32, rows in prop_oneof![0..3usize, 120..300usize]) {
        let (mut network, input) = Network::with_input(DType::F32, &[-1, 4]);
        let fetches = network.collection(input, steps, narrow, &ops);
        let (sessions, request) = (network.into_sessions(), Request { feeds: &[input], fetches: &fetches, targets: &[] });
        compare(&sessions, request, &noise(&[rows, 4], 0))?;
        let results = sessions[0].fetch(request, &[&noise(&[rows, 4], 0)], &RunOptions::default()).unwrap();
        prop_assert_eq!(results[3].values::<f32>(), [steps as f32, rows as f32, 4.0]);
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

#[test]
fn a_trace_shows_the_layers_of_each_few_images() {
    let (mut network, input) = Network::with_input(DType::F32, &[-1, 64, 64, 3]);
    [(0, 4), (0, 0)].into_iter().for_each(|(kind, choice)| network.grow(kind, choice));
    let (batch, fetches, trace) = (2 * tenrill::pool::cores(), [network.values[2]], Arc::<Trace>::default());
    let (request, options) = (
        Request { feeds: &[input], fetches: &fetches, targets: &[] },
        RunOptions { trace: Some(trace.clone()), ..Default::default() },
    );
    network.into_sessions()[0].fetch(request, &[&noise(&[batch, 64, 64, 3], 0)], &options).unwrap();
    let images = Vec::from_iter(trace.steps().iter().map(|step| step.outputs[0].as_ref().unwrap().1[0]));
    assert_eq!(images, vec![1; 2 * batch]);
}
