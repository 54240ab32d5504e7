"""Rounding that gradients pass through."""

from gradient_suite import case, const, normal, np, op, tf

X = 2 * normal(4, 3, dtype=np.float32)
LOW, HIGH, LOWS, HIGHS = np.float32(-1), np.float32(1.5), np.float32([-1, -2, 0]), np.float32([1, 0.5, 2])

op("FakeQuantWithMinMaxArgs", X, min=-1.0, max=1.5, num_bits=3, narrow_range=True)
op("FakeQuantWithMinMaxVars", X, LOW, HIGH, num_bits=4)
op("FakeQuantWithMinMaxVarsPerChannel", X, LOWS, HIGHS, narrow_range=True)
op("QuantizeAndDequantizeV2", X, LOW, HIGH, range_given=True)
op("QuantizeAndDequantizeV3", X, LOW, HIGH, const(4))
op("QuantizeAndDequantizeV4", X, LOW, HIGH, range_given=True, order=1)
op("QuantizeAndDequantizeV4", X, LOW, HIGH, range_given=True, python=False)


def first_version(x):
    # Only an old graph may hold the op, and an import makes this one old.
    tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": 21}))
    return tf.raw_ops.QuantizeAndDequantize(input=x)


case("QuantizeAndDequantize", first_version, X)
