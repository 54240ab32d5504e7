import itertools

import numpy as np
import tensorflow as tf
from suite import FLOATS, NUMBERS, REALS, SPECIAL, const, graph, integers, normal, op, some, uniform

for name in ["Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign"]:
    op(name, normal(3, 5) * 4)
    op(f"{name}Grad", normal(3, 5), normal(3, 5) * 4)
    for dtype in REALS if name.startswith("Relu") else FLOATS:
        op(name, some(dtype, 40))
        op(f"{name}Grad", some(dtype, 40), some(dtype, 40))
    op(name, SPECIAL)
    op(name, normal(0, 2))
    op(f"{name}Grad", normal(3, 5), normal(5))
    op(name, normal(500, 1000), timed=True)
    op(f"{name}Grad", normal(500, 1000), normal(500, 1000), timed=True)
op("LeakyRelu", normal(9), alpha=3.0)
op("LeakyReluGrad", normal(9), normal(9), alpha=-1.5)

for dtype in [np.float32, *NUMBERS]:
    op("BiasAdd", some(dtype, 2, 3, 4), some(dtype, 4))
    op("BiasAddV1", some(dtype, 2, 4), some(dtype, 4))
    op("BiasAddGrad", some(dtype, 2, 3, 4))
op("BiasAdd", normal(2, 3, 4), normal(3), data_format="NCHW")
op("BiasAdd", normal(2, 3, 4), normal(1))
op("BiasAddGrad", normal(2, 3, 4, 5), data_format="NCHW")
op("BiasAddGrad", normal(0, 3))
op("BiasAddGrad", normal(3))
op("BiasAdd", normal(8, 32, 32, 64), normal(64), timed=True)
op("BiasAddGrad", normal(8, 32, 32, 64), timed=True)

for dtype in [np.float32, *FLOATS]:
    op("L2Loss", some(dtype, 3, 5))
    op("Softmax", some(dtype, 3, 5))
    op("LogSoftmax", some(dtype, 2, 3, 5))
    op("SoftmaxCrossEntropyWithLogits", some(dtype, 3, 5), uniform(0, 1, 3, 5, dtype=dtype))
    op("SparseSoftmaxCrossEntropyWithLogits", some(dtype, 3, 5), [4, 0, 2])
for name in ["L2Loss", "Softmax", "LogSoftmax"]:
    op(name, normal(0, 3))
    op(name, normal())
    op(name, normal(256, 1000), timed=True)
for logits, labels in [
    ((3, 5), (1, 5)),
    ((3, 1), (3, 5)),
    ((3, 5), (5,)),
    ((3, 5), (2, 5)),
    ((5,), (5,)),
    ((0, 2), (0, 2)),
]:
    op("SoftmaxCrossEntropyWithLogits", normal(*logits), uniform(0, 1, *labels))
for labels in [np.int64([1, 2]), [1, 3], [-1, 0], [1]]:
    op("SparseSoftmaxCrossEntropyWithLogits", normal(2, 3), labels)
op("SoftmaxCrossEntropyWithLogits", normal(256, 1000), uniform(0, 1, 256, 1000), timed=True)
op("SparseSoftmaxCrossEntropyWithLogits", normal(256, 1000), integers(0, 1000, 256), timed=True)


def batch_norm(version, x, layout="NHWC", factor=1.0, **attrs):
    channels = x.shape[layout.index("C")]
    scale, offset, mean, variance = normal(channels), normal(channels), normal(channels), uniform(0.5, 2, channels)
    attrs |= {"data_format": layout, "tolerance": 1e-4}
    if attrs["is_training"] and x.size and "timed" not in attrs and version != "V3":
        op(f"FusedBatchNorm{version}", x, scale, offset, mean, variance, exponential_avg_factor=factor, **attrs)
    else:
        # The reference leaves the other outputs uninitialized.
        forward, count = getattr(tf.raw_ops, f"FusedBatchNorm{version}"), 5 if attrs["is_training"] and x.size else 3
        own = {name: value for name, value in attrs.items() if name not in ("tolerance", "timed")}
        given = {"scale": scale, "offset": offset, "mean": mean, "variance": variance, "exponential_avg_factor": factor}
        graph(
            f"FusedBatchNorm{version}",
            lambda x: tf.identity_n(list(forward(x=x, **given, **own)[:count])),
            x,
            timed="timed" in attrs,
        )
    if layout[1] == "C" and not attrs["is_training"]:
        attrs["differs"] = ("the reference computes this only on a GPU", 0)
    reserve = [normal()] if version == "V3" else []
    op(f"FusedBatchNormGrad{version}", some(x.dtype, *x.shape), x, scale, mean, variance, *reserve, **attrs)


for version, training, layout in itertools.product(["", "V2", "V3"], [False, True], ["NHWC", "NCHW"]):
    batch_norm(version, normal(2, 3, 4, 5), layout, is_training=training)
for training in [False, True]:
    batch_norm("V3", normal(2, 3, 4, 5), factor=0.3, is_training=training, epsilon=0.1)
    batch_norm("V3", normal(2, 3, 4, 5, dtype=np.float16), is_training=training)
    batch_norm("V3", normal(2, 3, 2, 4, 5), "NDHWC", is_training=training)
    batch_norm("V3", normal(2, 3, 2, 4, 5), "NCDHW", is_training=training)
    batch_norm("V3", normal(0, 3, 4, 5), is_training=training)
    batch_norm("V3", normal(8, 28, 28, 64), is_training=training, timed=True)
op("FusedBatchNormV3", normal(2, 3, 4, 5), normal(5), normal(5), normal(0), normal(0))
op("FusedBatchNormV3", normal(2, 3, 4, 5), normal(4), normal(5), normal(0), normal(0))

for x, attrs in [
    (normal(1, 2, 3, 8), {}),
    (normal(1, 2, 3, 20), {"depth_radius": 2, "bias": 2.0, "alpha": 0.1, "beta": 0.75}),
    (normal(1, 2, 3, 4, dtype=np.float16), {"depth_radius": 0, "beta": 1.0}),
    (normal(2, 3, 4), {}),
    (normal(4, 27, 27, 96), {"depth_radius": 2, "beta": 0.75, "timed": True}),
]:
    op("LRN", x, **attrs)
    op("LRNGrad", some(x.dtype, *x.shape), x, some(x.dtype, *x.shape), **attrs)

for dtype in [np.float32, *REALS]:
    op("TopKV2", some(dtype, 3, 9), const(4))
    op("NthElement", some(dtype, 3, 9), const(4))
for k in [0, 1, 7, 200, 201, -1]:
    op("TopKV2", integers(0, 50, 2, 2, 200), const(k))
    op("NthElement", normal(2, 200), const(k), reverse=k == 7)
op("TopK", normal(3, 9), k=2, differs=("the reference no longer finds its own kernel", 0))
op("TopKV2", normal(3, 9), const(np.int64(2)), index_type=np.int64)
op("TopKV2", normal(0, 9), const(2))
op("TopKV2", normal(), const(1))
op("InTopK", normal(6, 4), integers(0, 4, 6), k=2)
op("InTopKV2", integers(0, 3, 9, 4, dtype=np.float32), integers(-1, 6, 9), 2)
op("InTopKV2", [[1.0, np.nan], [np.inf, 0.0]], np.int64([0, 0]), np.int64(2))
op("InTopKV2", normal(3, 4), [1, 2], 2)
op("TopKV2", normal(32, 10000), const(10), timed=True)
op("TopKV2", normal(8, 4000), const(4000), timed=True)
op("NthElement", normal(100, 1000), const(500), timed=True)
op("InTopKV2", normal(256, 1000), integers(0, 1000, 256), 5, timed=True)
