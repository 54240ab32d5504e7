//! The layers that random networks are made of.

use tenrill::graph::Port;
use tenrill::tensor::Tensor;

use crate::network::{Network, noise};

impl Network {
    /// Adds one layer of the given kind. `choice` settles its details.
    pub fn grow(&mut self, kind: usize, choice: usize) {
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
