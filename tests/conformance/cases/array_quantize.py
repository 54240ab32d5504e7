import functools
import itertools

import numpy as np
import tensorflow as tf
from suite import bfloat16, const, graph, hide, integers, normal, op, uniform

X = normal(4, 5, 3) * 3
BIG = normal(500, 400)
LOWS, HIGHS = np.float32([-1.1, 0.2, -4]), np.float32([2.3, 3, -0.5])
RANGES = [(-1.1, 2.3), (0.2, 3.0), (-4.0, -0.5), (0.0, 0.0)]

for bits, narrow in [(8, False), (4, True), (16, False), (1, False)]:
    attrs = {"num_bits": bits, "narrow_range": narrow}
    for low, high in RANGES:
        op("FakeQuantWithMinMaxArgs", X, min=low, max=high, **attrs)
        op("FakeQuantWithMinMaxArgsGradient", normal(4, 5, 3), X, min=low, max=high, **attrs)
        op("FakeQuantWithMinMaxVars", X, low, high, **attrs)
        op("FakeQuantWithMinMaxVarsGradient", normal(4, 5, 3), X, low, high, **attrs)
    op("FakeQuantWithMinMaxVarsPerChannel", X, LOWS, HIGHS, **attrs)
    op("FakeQuantWithMinMaxVarsPerChannelGradient", normal(4, 5, 3), X, LOWS, HIGHS, **attrs)
op("FakeQuantWithMinMaxVars", X, LOWS, HIGHS)
op("FakeQuantWithMinMaxVarsPerChannel", X, LOWS[:2], HIGHS[:2])
op("FakeQuantWithMinMaxArgsGradient", normal(3), X)
op("FakeQuantWithMinMaxVars", BIG, -2.0, 2.0, timed=True)
op("FakeQuantWithMinMaxVarsGradient", BIG, BIG, -2.0, 2.0, timed=True)
op("FakeQuantWithMinMaxVarsPerChannel", BIG, uniform(-3, -1, 400), uniform(1, 3, 400), timed=True)

for signed, given in itertools.product([True, False], repeat=2):
    attrs = {"signed_input": signed, "range_given": given}
    refused = ("the reference wants the bounds to be both vectors and scalars", 0) if given else None
    op("QuantizeAndDequantize", X, input_min=-1.1, input_max=2.3, **attrs)
    for name in ["QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4"]:
        for low, high in [*RANGES, (1.0, -1.0)]:
            op(name, X, low, high, **attrs)
        op(
            name,
            np.float64(X),
            np.float64(LOWS),
            np.float64(HIGHS),
            axis=2,
            num_bits=5,
            narrow_range=True,
            differs=refused,
            **attrs,
        )
        op(name, X.T, LOWS, HIGHS, axis=0, differs=refused, **attrs)
    op("QuantizeAndDequantizeV3", X, LOWS, HIGHS, const(6), axis=2, **attrs)
    op("QuantizeAndDequantizeV3", X, -1.1, 2.3, const(6), **attrs)
for mode in ["HALF_UP", "HALF_TO_EVEN"]:
    op("QuantizeAndDequantizeV2", np.arange(-4, 4, 0.5, np.float32), -128.0, 127.0, range_given=True, round_mode=mode)
op("QuantizeAndDequantizeV2", X, LOWS, HIGHS, axis=3)
op("QuantizeAndDequantizeV2", normal(0), -1.0, 1.0)
op("QuantizeAndDequantizeV3", X, -1.0, 1.0, const(0))
op("QuantizeAndDequantizeV4Grad", normal(4, 5, 3), X, -1.1, 2.3)
op("QuantizeAndDequantizeV4Grad", normal(4, 5, 3), X, LOWS, HIGHS, axis=2)
op("QuantizeAndDequantizeV4", BIG, -2.0, 2.0, range_given=True, timed=True)


def dequantize_channels(dtype, mode, codes):
    """The reference needs to know the rank."""
    return tf.quantization.dequantize(tf.bitcast(codes, dtype), LOWS, HIGHS, mode, axis=2, narrow_range=True)


TYPES = {tf.quint8: np.uint8, tf.qint8: np.int8, tf.quint16: np.uint16, tf.qint16: np.int16, tf.qint32: np.int32}
for (dtype, plain), mode in itertools.product(TYPES.items(), ["MIN_COMBINED", "MIN_FIRST", "SCALED"]):
    codes = integers(np.iinfo(plain).min, np.iinfo(plain).max, 4, 5, 3, dtype=plain)
    for low, high in RANGES:
        op("QuantizeV2", X, low, high, T=dtype, mode=mode)
        op("Dequantize", codes, low, high, T=dtype, mode=mode)
    op("QuantizeV2", X, LOWS, HIGHS, T=dtype, mode=mode, axis=2, narrow_range=True)
    graph("dequantize_channels", functools.partial(dequantize_channels, dtype, mode), codes)
    op("QuantizeV2", X, -1.1, 2.3, T=dtype, mode=mode, round_mode="HALF_TO_EVEN")
    op("Dequantize", codes, -1.1, 2.3, T=dtype, mode=mode, dtype=bfloat16)
graph(
    "quantize_lone_bounds",
    lambda x, low: tf.raw_ops.QuantizeV2(input=x, min_range=hide(low), max_range=2.0, T=tf.qint8),
    X,
    [-1.0],
)
op("QuantizeV2", X, 1.0, -1.0, T=tf.qint8)
op("QuantizeV2", BIG, -2.0, 2.0, T=tf.qint8, mode="SCALED", timed=True)
op("Dequantize", integers(0, 255, 500, 400, dtype=np.uint8), -2.0, 2.0, T=tf.quint8, timed=True)
