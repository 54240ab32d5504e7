"""Reductions, scans and segments."""

from gradient_suite import case, const, normal, np, op, tf

for name in ["Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm"]:
    op(name, normal(2, 3, 4), const([-1, 0]))
    op(name, normal(2, 3, 4), const(np.int64(-2)), keep_dims=name in ["Mean", "Max"])
    op(name, normal(2, 3), np.int32([0, 1]), keep_dims=name in ["Sum", "Prod"])
for name in ["Sum", "Mean", "Prod", "Max"]:
    op(name, normal(2, 3), const(np.int32([])))
    op(name, normal(), const(np.int32([])))
    op(name, normal(0, 3), const(1))
    op(name, normal(2, 0), const(1), smooth=False, order=1)
for name in ["Sum", "Mean", "Prod"]:
    op(name, normal(2, 3, dtype=np.complex128), const(0))
op("Mean", normal(4, 3, dtype=np.float16), const(0))
for name in ["Max", "Min", "Prod", "EuclideanNorm"]:
    op(name, np.float64([[1, 3, 3], [0, 0, 0], [0, 2, 5], [0, 0, 4]]), const(1), smooth=False)
case("ArgMax", lambda x: tf.cast(tf.argmax(x) + tf.argmin(x), x.dtype), normal(3, 2), smooth=False)

for exclusive in [False, True]:
    for reverse in [False, True]:
        direction = {"exclusive": exclusive, "reverse": reverse}
        op("Cumsum", normal(2, 4), const(-1), **direction)
        op("Cumprod", normal(4, 2), const(0), **direction)
        op("Cumprod", np.float64([[2, 0, 3, 0, 5], [0, 2, 3, 4, 5], [2, 3, 4, 5, 0]]), const(1), order=1, **direction)
        op("CumulativeLogsumexp", normal(2, 4), const(1), smooth=not exclusive, order=2 - exclusive, **direction)
op("CumulativeLogsumexp", np.float32([-500, 0, 500, 499]), const(0), order=1, tolerance=1e-3)

CORNERS = np.float64([[0, 2], [3, 2], [0, 0], [0, 5], [4, 5], [0, 1]])
for kind in ["Sum", "Mean", "Prod", "Max", "Min"]:
    op("Segment" + kind, normal(5, 2, 2), np.int32([0, 0, 1, 2, 2]))
    op("Segment" + kind, CORNERS, np.int64([0, 0, 2, 2, 2, 3]), smooth=False, order=1)
    if kind != "Mean":
        op("UnsortedSegment" + kind, normal(2, 3, 2), np.int32([[2, 0, -1], [1, 2, 0]]), const(3))
        op("UnsortedSegment" + kind, CORNERS, np.int64([3, 3, 0, 0, 0, -1]), const(5), smooth=False, order=1)
PICKS, IDS = np.int32([3, 0, 3, 1]), np.int32([0, 0, 2, 2])
for kind in ["Sum", "Mean", "SqrtN"]:
    op(f"SparseSegment{kind}", normal(5, 2), PICKS, IDS)
    op(f"SparseSegment{kind}WithNumSegments", normal(5, 2), PICKS, IDS, const(4), sparse_gradient=True)
    for version in ["", "V2"]:
        op(f"SparseSegment{kind}Grad{version}", normal(3, 2), PICKS, IDS, const(5), python=False)
