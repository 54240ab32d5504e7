"""Functions of each element."""

from gradient_suite import bfloat16, case, normal, np, op, tf, uniform

C = np.complex128
PAIRS = [((2, 3), (2, 3)), ((2, 1, 3), (4, 1)), ((), (3,)), ((1, 3), (1, 1)), ((0, 3), (3,))]

for name in (
    "Neg Square Sqrt Rsqrt Reciprocal Exp Expm1 Log Log1p Sigmoid Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Atanh"
).split():
    op(name, uniform(0.1, 0.9, 2, 3))
    op(name, normal(3, dtype=C))
op("Acosh", uniform(1.2, 3, 2, 3))
op("Acosh", normal(3, dtype=C))
for name in ["Abs", "Sign", "Floor", "Ceil", "Rint", "Round"]:
    op(name, np.float64([-1.3, 0, 2.2]), smooth=False)
for name in ["Sqrt", "Log"]:
    op(name, np.float64([0, 1]), smooth=False, order=1)
for name in ["SqrtGrad", "RsqrtGrad", "ReciprocalGrad", "TanhGrad", "SigmoidGrad"]:
    op(name, uniform(0.2, 0.9, 3), normal(3))
    op(name, normal(3, dtype=C), normal(3, dtype=C))
for dtype in [np.float16, bfloat16, np.float32]:
    case(
        "halves", lambda x, y: tf.square(x) * tf.tanh(y) / 2, normal(2, 3, dtype=dtype), normal(3, dtype=dtype), order=1
    )

for name in ["Add", "AddV2", "Sub", "Mul", "RealDiv", "Pow", "Maximum", "SquaredDifference"]:
    for first, second in PAIRS if name in ["Sub", "Mul"] else PAIRS[1:2]:
        op(name, uniform(0.5, 2, *first), uniform(0.5, 2, *second))
for name in ["Div", "DivNoNan", "MulNoNan", "Xdivy", "Xlogy", "Xlog1py", "Minimum", "Atan2", "FloorMod"]:
    op(name, uniform(0.5, 2, 2, 1, 3), uniform(0.5, 2, 4, 1))
for name in ["AddV2", "Sub", "Mul", "RealDiv", "Div", "DivNoNan", "Pow"]:
    op(name, normal(2, 3, dtype=C), normal(3, dtype=C))
# Python leaves out a conjugate in these, so finite differences disagree with it.
for name in ["MulNoNan", "Xdivy", "Xlogy", "Xlog1py", "SquaredDifference"]:
    op(name, normal(2, 3, dtype=C), normal(3, dtype=C), smooth=False, order=1)
for name in ["DivNoNan", "MulNoNan", "Xdivy", "Xlogy", "Xlog1py", "Maximum", "Minimum"]:
    op(name, np.float64([0, 0, 2, 2]), np.float64([0, 2, 0, 2]), smooth=False, order=1)
for name in ["FloorDiv", "TruncateDiv", "NextAfter", "FloorMod"]:
    op(name, normal(2, 3), normal(3), smooth=False)
op("Pow", np.float64([0, 0, 0, -2, -2, 3]), np.float64([2, 1, 0, 2, 3, 0]), smooth=False, order=1)
op("Pow", np.complex128([0, 1j]), np.complex128([2, 2]), smooth=False, order=1)
case("constant_powers", lambda x: x**2 + x**3 + x**0.5, uniform(0.5, 2, 3))
case("same_operand", lambda x: x * x - x / (x + 3), uniform(0.5, 2, 2, 3))
op("AddN", [normal(2, 3), normal(2, 3), normal(2, 3)])

op("Complex", normal(2, 3), normal(3), Tout=tf.complex128)
for name in ["Real", "Imag", "Angle", "ComplexAbs"]:
    op(name, normal(2, 3, dtype=C), Tout=tf.float64)
    op(name, normal(3, dtype=np.complex64))
op("ComplexAbs", np.complex64([0, 3 + 4j]))
op("Conj", normal(3, dtype=C))
for source, target in [
    (np.float32, tf.float64),
    (np.float16, tf.float32),
    (np.float64, tf.complex128),
    (C, tf.float64),
]:
    op("Cast", normal(3, dtype=source), DstT=target)
case("Cast", lambda x: tf.cast(tf.cast(x, tf.int32), tf.float64), normal(3), smooth=False)

for condition in [np.array(True), np.array([True, False]), normal(2, 3) > 0]:
    op("Select", condition, normal(2, 3), normal(2, 3))
op("SelectV2", normal(4, 1, 1) > 0, normal(2, 3), normal(3))
op("SelectV2", normal(2, 3) > 0, normal(2, 3), normal())
op("ClipByValue", np.float64([-2, -1, 0, 1, 2]), np.float64(-1), np.float64(1), smooth=False)
op("ClipByValue", normal(3, 4), uniform(-1, 0, 3, 4), uniform(0, 1, 3, 4))
op("Cross", normal(2, 3), normal(2, 3))
