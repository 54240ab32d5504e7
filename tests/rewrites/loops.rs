//! Loops of the kinds that the planner treats specially.

use tenrill::graph::{Outline, Port};
use tenrill::tensor::{DType, Tensor};

use crate::network::{Network, noise};

impl Network {
    /// The last state of a simple recurrent layer, which takes the steps from `first` on.
    pub fn recurrent(&mut self, sequence: Port, first: i32, [steps, rows, depth, units]: [usize; 4]) -> Port {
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
    pub fn iteration(&mut self, start: Port, steps: i32, ops: &[usize], keeps_shape: bool) -> [Port; 2] {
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
    pub fn collection(&mut self, start: Port, steps: i32, narrow: i32, ops: &[usize]) -> [Port; 4] {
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
