import numpy as np
import tensorflow as tf
from suite import FLOATS, const, graph, normal, op, some

SEEDS = {"seed": 7, "seed2": -3}
SHAPE, LARGE = const([5, 7]), const([301, 501])
SEED, KEY, COUNTER = np.int64([3, -9]), np.uint64([5]), np.uint64([2**32 - 3, 11])

for name in ["RandomUniform", "RandomStandardNormal", "TruncatedNormal"]:
    stateless = "Stateless" + name.replace("Standard", "")
    for dtype in reversed(FLOATS):
        op(name, SHAPE, dtype=dtype, **SEEDS)
        op(stateless, SHAPE, SEED, dtype=dtype)
        op(stateless + "V2", SHAPE, KEY, COUNTER, 1, dtype=dtype)
    for shape in ([], [0, 2], [1], [-1], [[2]], [2051]):
        op(name, const(np.int64(shape)), dtype=np.float32, **SEEDS)
    for dtype in (np.float32, np.float64):
        op(name, LARGE, dtype=dtype, timed=True, **SEEDS)
    op(stateless, SHAPE, [1, -2])
    op(stateless, SHAPE, [1, 2, 3])
    for algorithm in (2, 3):
        op(stateless + "V2", SHAPE, KEY, COUNTER, algorithm)
    graph("next_run", lambda name=name: getattr(tf.raw_ops, name)(shape=[3], dtype=tf.float32, **SEEDS), runs=3)

for dtype in (np.int32, np.int64, np.uint32, np.uint64):
    limits = np.iinfo(dtype)
    op("StatelessRandomUniformFullInt", SHAPE, SEED, dtype=dtype)
    op("StatelessRandomUniformFullIntV2", SHAPE, KEY, COUNTER, 1, dtype=dtype)
    for bounds in [(3, 10), (limits.min, limits.max), (4, 4)]:
        low, high = map(dtype, bounds)
        op("StatelessRandomUniformIntV2", SHAPE, KEY, COUNTER, 1, low, high)
        if limits.min:
            op("RandomUniformInt", SHAPE, low, high, **SEEDS)
            op("StatelessRandomUniformInt", SHAPE, SEED, low, high)
op("RandomUniformInt", const([0]), 4, 4, **SEEDS)
op("RandomUniformInt", LARGE, 0, 1000, timed=True, **SEEDS)

for value in [normal(9, 2), some(bytes, 6), normal(1, 3), normal(), normal(0, 2)]:
    op("RandomShuffle", value, **SEEDS)
    op("StatelessShuffle", value, KEY, COUNTER, 1)
op("RandomShuffle", normal(20000, 8), timed=True, **SEEDS)
graph("next_shuffle", lambda x: tf.raw_ops.RandomShuffle(value=x, **SEEDS), normal(6), runs=3)
for logits in [normal(3, 5), normal(3, 5, dtype=np.float64), [[0, -np.inf, 1, np.nan]], normal(0, 5), normal(2, 0)]:
    op("Multinomial", logits, const(6), **SEEDS)
    op("StatelessMultinomial", logits, const(6), SEED, output_dtype=np.int32)
op("Multinomial", normal(2, 3), const(-1), **SEEDS)
op("Multinomial", normal(1, 30000), const(8), timed=True, **SEEDS)
graph("next_choice", lambda x: tf.raw_ops.Multinomial(logits=x, num_samples=5, **SEEDS), normal(2, 9), runs=3)

op("StatelessRandomGetAlg")
op("StatelessRandomGetKeyCounter", SEED)
op("StatelessRandomGetKeyCounterAlg", [1, 2])


def generator():
    state = tf.compat.v1.Variable(np.int64([-5, 1, 2]), use_resource=True)
    return tf.raw_ops.RngReadAndSkip(resource=state.handle, alg=1, delta=np.uint64(9))


graph("generator", generator, runs=3)
