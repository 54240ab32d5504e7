import numpy as np
import tensorflow as tf
from suite import NUMBERS, REALS, const, graph, hide, integers, normal, op, some, steps, uniform
from tensorflow.python.framework import op_def_registry

raw = tf.raw_ops


def variable(name, start):
    """The variable that the op `name` takes, the op that initializes it, and its value."""
    if "Resource" in name or name.endswith("VariableOp"):
        handle = raw.VarHandleOp(dtype=start.dtype, shape=start.shape, shared_name=f"{start.op.name}")
        value = raw.ReadVariableOp(resource=handle, dtype=start.dtype)
        return handle, raw.AssignVariableOp(resource=handle, value=start), value
    reference = raw.VariableV2(dtype=start.dtype, shape=start.shape)
    return reference, raw.Assign(ref=reference, value=start).op, tf.identity(reference)


def call(name, *inputs, **attrs):
    names = [argument.name for argument in op_def_registry.get(name).input_arg]
    return getattr(raw, name)(**dict(zip(names, inputs, strict=True)), **attrs)


def changes(
    name, starts, *operands, initializes=True, hidden=False, tolerance=1e-5, timed=False, differs=None, **attrs
):
    """Runs an op twice on fresh variables, and reads them after each time."""

    def build(*holders):
        handles, setups, values = zip(*(variable(name, start) for start in holders[: len(starts)]), strict=True)
        change = call(name, *handles, *map(hide if hidden else tf.identity, holders[len(starts) :]), **attrs)
        if timed:
            return steps(setups, change)
        return steps(setups, change, values, change, values) if initializes else steps(change)

    graph(name, build, *starts, *operands, tolerance=tolerance, timed=timed, differs=differs)


def nonzero(dtype, *shape):
    return integers(1, 4, *shape).astype(dtype)


for dtype in [np.float32, *NUMBERS]:
    for name in ["AssignAdd", "AssignSub", "AssignAddVariableOp", "AssignSubVariableOp"]:
        changes(name, [some(dtype, 2, 3)], some(dtype, 2, 3))
for dtype in [np.float32, np.float16, np.int32, np.int64, np.complex64, np.float64]:
    for rule in ["Update", "Add", "Sub", "Mul", "Div"] + ["Min", "Max"] * (dtype in REALS):
        for kind in ["", "Resource"]:
            changes(f"{kind}Scatter{rule}", [some(dtype, 4, 3)], [[2, 0], [3, 2]], nonzero(dtype, 2, 2, 3))
            if rule not in ("Mul", "Div"):
                changes(f"{kind}ScatterNd{rule}", [some(dtype, 4, 3, 2)], [[2, 0], [3, 2]], some(dtype, 2, 2))
        if rule not in ("Mul", "Div"):
            op(f"TensorScatter{rule}", some(dtype, 4, 3), [[2], [0], [3]], some(dtype, 3, 3))
for dtype in [np.float32, *NUMBERS, bool, bytes]:
    op("ScatterNd", [[2, 1], [0, 0], [2, 1]], some(dtype, 3), const([3, 2]))
    op("TensorScatterUpdate", some(dtype, 3, 2), np.int64([[2, 1]]), some(dtype, 1))
op("ScatterNdNonAliasingAdd", normal(4, 3), [[2], [2]], normal(2, 3))
for picks, updates in [
    ([[4]], (1, 3)),
    ([[-1]], (1, 3)),
    ([[1]], (1, 2)),
    ([[1, 1, 1]], (1,)),
    (np.int32([[]]).T, (0, 3)),
]:
    op("ScatterNd", picks, normal(*updates), const([4, 3]))
    op("TensorScatterAdd", normal(4, 3), picks, normal(*updates))
op("ScatterNd", [1, 2], normal(2), const([4]))
op("ScatterNd", [[9], [1]], normal(2, 3), const([4, 3]), bad_indices_policy="IGNORE")
op("ScatterNd", integers(0, 5000, 4000, 1), normal(4000, 64), const([5000, 64]), timed=True)
op(
    "TensorScatterUpdate",
    normal(500, 500),
    np.int32(np.divmod(np.arange(0, 250000, 7), 500)).T,
    normal(35715),
    timed=True,
)

for kind, suffix in [("", ""), ("Resource", "VariableOp")]:
    changes(f"Assign{suffix}", [some(bytes, 2)], some(bytes, 2))
    changes(f"Assign{suffix}", [normal(2)], normal(3), hidden=True, validate_shape=True)
    changes(f"AssignAdd{suffix}", [normal(2)], normal(3), hidden=True)
    changes(f"AssignAdd{suffix}", [normal(2)], normal(2), initializes=False)
    changes(f"AssignAdd{suffix}", [normal(500, 1000)], normal(500, 1000), timed=True)
    changes(f"{kind}ScatterUpdate", [some(bytes, 3)], np.int64([1]), some(bytes, 1))
    changes(f"{kind}ScatterAdd", [normal(4, 2)], [1, 1], 2.0)
    changes(f"{kind}ScatterAdd", [normal(4, 2)], [4], normal(1, 2))
    changes(
        f"{kind}ScatterAdd", [normal(4, 2)], [1], normal(1, 3), hidden=True, differs=("the reference may not check", 3)
    )
    changes(f"{kind}ScatterAdd", [normal(4, 2)], [1], normal(1, 2), initializes=False)
    changes(f"{kind}ScatterDiv", [normal(4)], [1], [0.0])
    changes(f"{kind}ScatterAdd", [normal(5000, 64)], integers(0, 5000, 2000), normal(2000, 64), timed=True)
    for value in [normal(2, 2), normal(2), normal(3, 2)]:
        changes(f"{kind}StridedSliceAssign", [normal(4, 5)], [3, 1], [0, 5], [-2, 2], value)
    changes(f"{kind}StridedSliceAssign", [some(bytes, 3, 2)], [1], [2], [1], some(bytes, 2), shrink_axis_mask=1)
changes("CountUpTo", [np.int32(3)], limit=4)
changes("CountUpTo", [np.int32(3)], limit=9)
changes("ResourceCountUpTo", [np.int64(3)], limit=9, T=tf.int64)
changes("ResourceGather", [normal(4, 3)], [[1, 3]], dtype=tf.float32)
changes("ResourceGather", [normal(2, 3, 2)], [[1], [2]], batch_dims=1, dtype=tf.float32)
changes("ResourceGather", [normal(4, 3)], [4], dtype=tf.float32)
changes("ResourceGather", [normal(4, 3)], [1], initializes=False, dtype=tf.float32)
changes("ResourceGather", [normal(5000, 64)], integers(0, 5000, 4000), dtype=tf.float32, timed=True)
changes("ResourceGatherNd", [normal(4, 3)], [[1, 2]], dtype=tf.float32)


def life_of_resource(start):
    handle, setup, value = variable("Resource", start)
    state, destroy = raw.VarIsInitializedOp(resource=handle), raw.DestroyResourceOp(resource=handle)
    others = [raw.VariableShape(input=handle), raw.DisableCopyOnRead(resource=handle)]
    return steps(state, setup, [state, value, others], destroy, state, destroy, setup, value)


def life_of_reference(start):
    reference = raw.Variable(dtype=start.dtype, shape=[])
    state, longer = raw.IsVariableInitialized(ref=reference), tf.concat([start, start], 0)
    first, second = (raw.Assign(ref=reference, value=value, validate_shape=False) for value in (start, longer))
    return steps(state, first, state, second, tf.identity(reference))


def temporary(start):
    reference = raw.Assign(ref=raw.TemporaryVariable(shape=start.shape, dtype=start.dtype, var_name="t"), value=start)
    return raw.DestroyTemporaryVariable(ref=raw.AssignAdd(ref=reference, value=start), var_name="t")


for build in [life_of_resource, life_of_reference, temporary]:
    graph(build.__name__, build, normal(2, 3))

# Each optimizer's number of variables, its scalars before and after the gradient, and its option.
OPTIMIZERS = {
    "GradientDescent": (1, [0.1], [], None),
    "Momentum": (2, [0.1], [0.9], "use_nesterov"),
    "KerasMomentum": (2, [0.1], [0.9], "use_nesterov"),
    "Adagrad": (2, [0.1], [], "update_slots"),
    "AdagradV2": (2, [0.1, 0.01], [], "update_slots"),
    "Adadelta": (3, [0.1, 0.9, 0.01], [], None),
    "RMSProp": (3, [0.1, 0.9, 0.5, 0.01], [], None),
    "CenteredRMSProp": (4, [0.1, 0.9, 0.5, 2.0], [], None),
    "Adam": (3, [0.8, 0.7, 0.1, 0.9, 0.75, 0.01], [], "use_nesterov"),
    "AdamWithAmsgrad": (4, [0.8, 0.7, 0.1, 0.9, 0.75, 0.01], [], None),
    "ProximalAdagrad": (2, [0.1, 0.5, 0.2], [], None),
    "Ftrl": (3, [], [0.5, 0.5, 0.2, -0.5], "multiply_linear_by_lr"),
    "FtrlV2": (3, [], [0.5, 0.5, 0.2, 0.1, -0.7], "multiply_linear_by_lr"),
}


def optimize(name, dtype=np.float32, shape=(4, 3), rows=(2, 0, 2), sign=1, **options):
    count, before, after, _ = OPTIMIZERS[name.partition("Apply")[2]]
    gradient = [some(dtype, len(rows), *shape[1:]), np.int32(rows)] if "Sparse" in name else [some(dtype, *shape)]
    before, after = ([dtype(sign * value) for value in values] for values in (before, after))
    changes(name, [uniform(0.5, 1, *shape, dtype=dtype) for _ in range(count)], *before, *gradient, *after, **options)


for rule, (*_, option) in OPTIMIZERS.items():
    for kind in ["", "Resource", "Sparse", "ResourceSparse"]:
        if hasattr(raw, name := f"{kind}Apply{rule}"):
            optimize(name)
            if option:
                optimize(name, np.float64, (5,), **{option: option != "update_slots"})
            if kind == "Resource":
                optimize(name, np.float16, tolerance=1e-2)
                optimize(name, np.complex64)
                optimize(name, shape=(500, 500), timed=True)
optimize("ResourceSparseApplyAdagrad", rows=(4,))
optimize("ResourceSparseApplyAdagrad", shape=(5000, 64), rows=range(0, 5000, 3), timed=True)
optimize("ResourceApplyAdam", initializes=False)
optimize("ApplyAdam", initializes=False)
for name in ["Ftrl", "ProximalAdagrad"]:
    optimize(f"ResourceApply{name}", sign=-1)
    optimize(f"ResourceSparseApply{name}", sign=-1)
changes("ResourceApplyGradientDescent", [normal(3)], 0.1, normal(4), hidden=True)
op("ScatterNd", [[0]], normal(1, 0), const([3, 0]))
