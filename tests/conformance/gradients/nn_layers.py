"""Activations, normalisation, losses and recurrent cells."""

from gradient_suite import case, normal, np, op, tf, uniform


def single(*shape):
    return normal(*shape, dtype=np.float32)


for name in ["Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign"]:
    op(name, 4 * normal(2, 4))
    op(name, np.float32([-100, -20, -0.0, 0, 6, 100]))
    op(name + "Grad", normal(5), normal(5))
op("LeakyRelu", normal(5), alpha=1.5)
op("Relu", normal(5, dtype=np.float16))

for name in ["Softmax", "LogSoftmax"]:
    op(name, normal(2, 2, 3))
    op(name, np.float32([[80, 0, -80], [1, 1, 1]]))
op("L2Loss", normal(2, 3))
LABELS = np.float64([[0.2, 0.3, 0.5], [0, 1, 0]])
# The fused slope takes each row of labels to sum to one, which finite differences would upset.
op("SoftmaxCrossEntropyWithLogits", normal(2, 3), LABELS, smooth=False)
case("cross_entropy", lambda x: tf.nn.softmax_cross_entropy_with_logits(LABELS, x), normal(2, 3))
op("SparseSoftmaxCrossEntropyWithLogits", normal(3, 4), np.int64([3, 0, 1]))

op("BiasAddV1", normal(2, 2, 3), normal(3))
for layout in ["NHWC", "NCHW"]:
    op("BiasAdd", normal(2, 3, 2, 3), normal(3), data_format=layout)
    op("BiasAdd", normal(2, 3, 3), normal(3), data_format=layout)
    op("BiasAddGrad", normal(2, 3, 2, 4), data_format=layout)
op("LRN", single(2, 1, 2, 6), depth_radius=2, bias=1.5, alpha=0.7, beta=0.75)


def batch_norm(version, layout, is_training):
    def build(x, scale, offset, mean, variance):
        settings = {"data_format": layout, "is_training": is_training, "epsilon": 0.01}
        return getattr(tf.raw_ops, version)(x=x, scale=scale, offset=offset, mean=mean, variance=variance, **settings)[
            0
        ]

    return build


for version, layout, dtype in [
    ("FusedBatchNorm", "NHWC", np.float32),
    ("FusedBatchNormV2", "NCHW", np.float32),
    ("FusedBatchNormV3", "NHWC", np.float16),
    ("FusedBatchNormV3", "NDHWC", np.float32),
    ("FusedBatchNormV3", "NCDHW", np.float32),
]:
    for is_training in [False, True]:
        x = normal(*[3 if axis == "C" else 2 for axis in layout], dtype=dtype)
        vectors = [single(3), single(3), single(3), uniform(0.5, 2, 3, dtype=np.float32)]
        case(version, batch_norm(version, layout, is_training), x, *vectors)


def ctc_loss(logits):
    labels = {"labels_indices": np.int64([[0, 0], [0, 1], [1, 0]]), "labels_values": [0, 1, 1]}
    return tf.raw_ops.CTCLoss(inputs=logits, sequence_length=[4, 3], **labels)[0]


case("CTCLoss", ctc_loss, single(4, 2, 3), order=1)
for use_peephole in [False, True]:
    weights = [single(5, 8), single(2), single(2), single(2), single(8)]
    op(
        "BlockLSTM",
        np.int64(3),
        single(3, 2, 3),
        single(2, 2),
        single(2, 2),
        *weights,
        use_peephole=use_peephole,
        order=1,
    )
# Python takes this op's gates in the first version's order.
op("BlockLSTMV2", np.int64(3), single(3, 2, 3), single(2, 2), single(2, 2), *weights, python=False, order=1)
