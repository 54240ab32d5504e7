import itertools

import ml_dtypes
import numpy as np
import tensorflow as tf
from suite import (
    COMPLEXES,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    SIGNED,
    SPECIAL,
    bfloat16,
    const,
    graph,
    integers,
    normal,
    op,
    some,
    uniform,
)

SIZE = 200_000
WIDE = [np.float32, np.float64]


def float32_first(dtypes):
    return sorted(dtypes, key=lambda dtype: dtype not in (np.float32, np.int32))


def nonzero(dtype, *shape):
    values = some(dtype, *shape)
    return np.where(values == 0, dtype(3), values)


ANALYTIC = (
    "Exp Expm1 Log Log1p Sqrt Rsqrt Sigmoid Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Reciprocal"
)
for names, dtypes in [
    (ANALYTIC, FLOATS + COMPLEXES),
    ("Neg Sign", FLOATS + SIGNED + COMPLEXES),
    ("Square", NUMBERS),
    ("Abs", FLOATS + SIGNED),
    ("Round", [*FLOATS, np.int32, np.int64]),
    ("Floor Ceil Rint IsNan IsInf IsFinite Erf Erfc Lgamma Digamma BesselI0 BesselI1 BesselI0e BesselI1e", FLOATS),
    ("Erfinv Ndtri", WIDE),
]:
    for name in names.split():
        for dtype in float32_first(dtypes):
            op(name, some(dtype, 3, 37), tolerance=1e-12 if dtype in (np.float64, np.complex128) else 1e-5)
        op(name, SPECIAL)
        op(name, normal(0, 2))
        op(name, uniform(0.1, 0.9, SIZE), timed=True)
for name in ["Round", "Rint", "Floor", "Ceil"]:
    op(name, np.arange(-4, 4, 0.5, np.float32))
for name, dtype in itertools.product(["Sin", "Cos"], WIDE):
    op(name, dtype([1, 1e3, -1e5, 9e5, 1e7, -1e20, 3e38]))
for name, dtype in itertools.product(["BesselI0e", "BesselI1e", "Lgamma", "Digamma", "Asinh", "Acosh"], WIDE):
    op(name, uniform(-40, 40, 200, dtype=dtype), tolerance=1e-5 if dtype is np.float32 else 1e-11)
op("Ndtri", np.float64([1e-300, 1e-30, 1e-8, 0.5, 0.5 + 1e-12, 1 - 1e-12]), tolerance=1e-13)
op("Erfinv", np.float64([1e-30, 1e-8, 1e-4, -0.99, 0.999]), tolerance=1e-12)
for name in ["Sqrt", "Log", "Asin", "Acos", "Acosh", "Tanh", "Sign"]:
    op(name, np.complex64([-4, 4, 2j, -2j, 0.5, 30 + 1j]))

for names, dtypes in [
    ("Add AddV2 Sub Mul Div", NUMBERS),
    (
        "RealDiv DivNoNan MulNoNan Xdivy Xlogy Xlog1py SqrtGrad RsqrtGrad TanhGrad SigmoidGrad ReciprocalGrad",
        FLOATS + COMPLEXES,
    ),
    ("Maximum Minimum FloorDiv FloorMod TruncateDiv Less LessEqual Greater GreaterEqual", REALS),
    ("Mod TruncateMod", [*WIDE, np.int32, np.int64]),
    ("SquaredDifference", [*FLOATS, *COMPLEXES, np.int32, np.int64]),
    ("Equal NotEqual", [*NUMBERS, bool]),
    ("Atan2", FLOATS),
    ("Pow", FLOATS + COMPLEXES),
    ("NextAfter ApproximateEqual", WIDE),
]:
    for name in names.split():
        for dtype in float32_first(dtypes):
            op(name, some(dtype, 3, 37), nonzero(dtype, 3, 37))
        op(name, np.repeat(SPECIAL, len(SPECIAL)), np.tile(SPECIAL, len(SPECIAL)))
        op(name, uniform(0.1, 2, SIZE), uniform(0.1, 2, SIZE), timed=True)
        if not name.endswith("Grad"):
            op(name, normal(4, 1, 3), normal(2, 1))
            op(name, normal(0, 3), normal(3))
            op(name, normal(2, 3), normal(2))
for name in ["Div", "FloorDiv", "TruncateDiv", "Mod", "FloorMod", "TruncateMod"]:
    op(name, [1, 2], [1, 0], differs=("the reference calls it an internal error", 3) if "Trunc" in name else None)
    op(name, integers(-999, 999, SIZE), const(7), timed=True)
for dtype in SIGNED:
    op("Pow", some(dtype, 20), integers(0, 30, 20, dtype=dtype))
op("Pow", [2, 3], [1, -1])
op("Pow", np.complex64([0, 0, 2j]), np.complex64([0, 2, 0]))
for exponent in [2.0, 3.0, 4.0, -1.0, 0.5, 1.7]:
    op("Pow", normal(50), const(exponent))
op("Pow", normal(SIZE), const(3.0), timed=True)
op("Add", some(bytes, 2, 3), some(bytes, 3))
op("Add", some(bytes, 2, 3), some(bytes, 2))
op("ApproximateEqual", [1.0, 1.0, 1.0], [1.000001, 1.1, 0.99999])

for name in ["Equal", "NotEqual"]:
    op(name, some(bytes, 30, 1), some(bytes, 20))
    op(name, some(np.int8, 30), some(np.int8, 30), T=tf.qint8)
    for shape in [(3,), (2,), (), (4, 1, 1)]:
        op(name, some(np.int32, 2, 3), some(np.int32, *shape), incompatible_shape_error=False)
for name in ["LogicalAnd", "LogicalOr"]:
    op(name, some(bool, 5, 3), some(bool, 3))
op("LogicalNot", some(bool, 9))
for dtype in float32_first(INTEGERS):
    for name in ["BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"]:
        op(name, some(dtype, 40, 1), some(dtype, 30) * dtype(7))
    op("Invert", some(dtype, 40))
    op("PopulationCount", some(dtype, 40))

for dtype, tolerance in zip(WIDE, [2e-5, 1e-11], strict=True):
    for name in ["Igamma", "Igammac", "IgammaGradA"]:
        op(name, uniform(0.1, 9, 20, 1, dtype=dtype), uniform(0, 15, 20, dtype=dtype), tolerance=tolerance)
    op("Zeta", uniform(1.1, 30, 20, 1, dtype=dtype), uniform(0.9, 15, 20, dtype=dtype), tolerance=tolerance)
    op("Polygamma", integers(0, 5, 20, 1, dtype=dtype), uniform(0.5, 15, 20, dtype=dtype), tolerance=tolerance)
    op(
        "Betainc",
        uniform(0.1, 9, 99, dtype=dtype),
        uniform(0.1, 9, 99, dtype=dtype),
        uniform(0, 1, 99, dtype=dtype),
        tolerance=tolerance,
    )
EDGES = np.float32([-2.5, -1, 0, 0.5, 1, 2, 3, np.nan])
for name in ["Igamma", "Igammac", "IgammaGradA", "Zeta", "Polygamma"]:
    op(name, EDGES[:, None], EDGES)
    op(name, integers(2, 5, 5000, dtype=np.float32), uniform(1, 9, 5000), timed=True)
op("Zeta", np.float64([2, 3]), np.float64([-30.25, -30.25]))
op("Betainc", *np.meshgrid(EDGES, EDGES, EDGES))
op("Betainc", 2.0, uniform(1, 3, 4), 0.5)
op("Betainc", uniform(1, 3, 1), uniform(1, 3, 4), 0.5)
op("Betainc", uniform(1, 5, 5000), uniform(1, 5, 5000), uniform(0, 1, 5000), timed=True)

for real, dtype in zip(WIDE, COMPLEXES, strict=True):
    op("Complex", normal(3, 4, dtype=real), normal(4, dtype=real), Tout=dtype)
    op("Conj", normal(9, dtype=dtype))
    for name in ["Real", "Imag", "Angle", "ComplexAbs"]:
        op(name, normal(3, 9, dtype=dtype), Tout=real)
        op(name, normal(SIZE, dtype=dtype), Tout=real, timed=True)

for dtype in float32_first(NUMBERS):
    op("AddN", [some(dtype, 3, 4) for _ in range(3)])
for count in [1, 2, 8, 9, 23]:
    op("AddN", [normal(5, 2) for _ in range(count)])
op("AddN", [normal(2, 3), normal(3)])
op("AddN", [normal(SIZE) for _ in range(4)], timed=True)

for dtype in [np.float32, np.float16, np.int8, np.int64, np.complex128, bool, bytes]:
    for shape in [(3, 4), (3,), (), (4,), (3, 1)]:
        op("Select", some(bool, *shape), some(dtype, 3, 4), some(dtype, 3, 4))
    op("SelectV2", some(bool, 3, 1), some(dtype, 4), some(dtype, 2, 1, 1))
op("Select", True, normal(3), normal(1))
op("Select", [True], 1.0, 2.0)
op("SelectV2", some(bool, 2), normal(3), normal(3))
for name in ["Select", "SelectV2"]:
    op(name, some(bool, SIZE), normal(SIZE), normal(SIZE), timed=True)
for dtype in float32_first([*FLOATS, *SIGNED, *COMPLEXES, np.uint8, np.uint16]):
    for low, high in itertools.product([(), (3, 5)], repeat=2):
        op("ClipByValue", some(dtype, 3, 5), some(dtype, *low), some(dtype, *high))
op("ClipByValue", SPECIAL, -1.0, 0.75)
op("ClipByValue", normal(3, 5), normal(5), 1.0)
op("ClipByValue", normal(SIZE), const(-1.0), const(1.0), timed=True)

for source, target in itertools.product(float32_first([*NUMBERS, bool]), repeat=2):
    op(
        "Cast",
        np.abs(some(source, 37)).astype(source) if np.dtype(target).kind == "u" else some(source, 37),
        DstT=target,
    )
for source, target in itertools.product(WIDE, [np.int32, np.int64, bool, np.float16]):
    op("Cast", np.tile(source([*SPECIAL, 3e9, -3e9, 1e20, 2**31, -(2**31)]), 5), DstT=target)
# Whole vectors: out of range, the reference's vector loop saturates, as we always do, but its scalar tail wraps.
for target in INTEGERS:
    op("Cast", np.tile(np.float32([-1, -200.5, 300, 70000, -70000]), 128), DstT=target)
op("Cast", np.float64([2**63, 1.5e19, 4e9]), DstT=np.uint64)
for source, target in [
    (np.float32, bfloat16),
    (np.float32, np.float16),
    (np.float64, np.float32),
    (np.complex128, np.complex64),
]:
    graph(
        "truncating_cast",
        lambda x, target=target: tf.cast(tf.raw_ops.Cast(x=x, DstT=target, Truncate=True), x.dtype),
        normal(99, dtype=source),
        tolerance=0,
    )
for small in [ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn]:
    values = np.concatenate([SPECIAL, normal(99), normal(99) * 1e-3, np.float32([448, 464, 465])])
    graph("float8_cast", lambda x, small=small: tf.cast(tf.cast(x, small), x.dtype), values, tolerance=0)
for small in [tf.dtypes.experimental.int4, tf.dtypes.experimental.uint4]:
    graph("int4_cast", lambda x, small=small: tf.cast(tf.cast(x, small), x.dtype), integers(-20, 20, 50))
op("Cast", some(np.int8, 9), SrcT=tf.qint8, DstT=np.float32)
op("Cast", some(np.int32, 9), DstT=tf.quint8)
op("Cast", some(bytes, 3), DstT=tf.string)
op("Cast", some(bytes, 3), DstT=np.float32)
for source, target in [(np.float32, np.int32), (np.uint8, np.float32), (np.float32, np.float16), (np.int64, np.int32)]:
    op("Cast", some(source, SIZE), DstT=target, timed=True)

for dtype, tolerance in zip(WIDE, [1e-4, 1e-10], strict=True):
    for name in ["Igamma", "Igammac", "IgammaGradA"]:
        op(name, uniform(20, 90, 70, dtype=dtype), uniform(20, 90, 70, dtype=dtype), tolerance=tolerance)
    op("Betainc", *uniform(20, 50, 2, 70, dtype=dtype), uniform(0.2, 0.8, 70, dtype=dtype), tolerance=tolerance)
    op("Digamma", uniform(0.1, 0.9, 70, dtype=dtype) + np.arange(-35, 35, dtype=dtype), tolerance=tolerance)
for dtype in COMPLEXES:
    op("Cast", dtype([1 + 1j, 1j, 0, 2]), DstT=tf.bool)
