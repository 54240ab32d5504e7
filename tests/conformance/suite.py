"""What the files under cases/ are written with. Each call registers a case.

    op("Relu", normal(3, 5))                                  one node; type and length attributes are inferred
    op("Sum", normal(3, 5), const([1]), keep_dims=True)       const() marks an input that graphs usually fix
    op("AddN", [normal(2), normal(2)])                        a Python list for a list argument
    op("Relu", normal(1000, 1000), timed=True)                also timed by `make bench-ops`
    graph("while_sum", lambda x: tf.while_loop(...), x)       any graph that Python can build

An invalid input is a case like any other: the two libraries must fail with the same code, at the same stage.
"""

import inspect
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np
import tensorflow as tf
from library import Job, Run
from tensorflow.core.framework import graph_pb2
from tensorflow.python.framework import op_def_library, op_def_registry

bfloat16 = ml_dtypes.bfloat16
FLOATS = [np.float16, bfloat16, np.float32, np.float64]
COMPLEXES = [np.complex64, np.complex128]
SIGNED = [np.int8, np.int16, np.int32, np.int64]
UNSIGNED = [np.uint8, np.uint16, np.uint32, np.uint64]
INTEGERS = SIGNED + UNSIGNED
REALS = FLOATS + INTEGERS
NUMBERS = REALS + COMPLEXES
SPECIAL = np.float32([np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1, 0.5, -2.5])

tf.get_logger().setLevel("ERROR")
CASES = []
random = np.random.default_rng(0)
counts = Counter()


@dataclass
class Case:
    name: str
    # Gives (variant, Job) pairs. It is called only if the case is selected.
    jobs: object
    tolerance: float
    timed: bool
    # Why the libraries' status codes differ on purpose, and ours.
    differs: tuple | None = None


@dataclass
class const:
    value: object


def reseed(name):
    """Gives each file its own stream, so that editing one changes no other's inputs."""
    random.bit_generator.state = np.random.PCG64(zlib.crc32(name.encode())).state


def normal(*shape, dtype=np.float32):
    values = random.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def uniform(low, high, *shape, dtype=np.float32):
    return np.asarray(random.uniform(low, high, shape)).astype(dtype)


def integers(low, high, *shape, dtype=np.int32):
    return np.asarray(random.integers(low, high, shape)).astype(dtype)


def some(dtype, *shape):
    """Small values of any dtype; `bytes` gives strings."""
    if dtype is bytes:
        return array(np.vectorize(lambda n: "word" * (n % 9) + str(n), otypes=[object])(integers(0, 20, *shape)))
    if np.dtype(dtype).kind in "biu":
        return integers(-9 if np.dtype(dtype).kind == "i" else 0, 2 if dtype is bool else 10, *shape, dtype=dtype)
    return normal(*shape, dtype=dtype)


def array(value):
    """Python floats become float32, integers int32, and text bytes."""
    if not isinstance(value, np.ndarray | np.generic):
        kind = np.asarray(value).dtype.kind
        value = np.asarray(value, {"f": np.float32, "i": np.int32, "b": bool, "c": np.complex64}.get(kind, object))
    value = np.asarray(value)
    if value.dtype.kind not in "OSU":
        return value
    texts = np.empty(value.shape, object)
    texts.flat = [text.encode() if isinstance(text, str) else bytes(text) for text in value.flat]
    return texts


def register(label, jobs, tolerance, timed, differs):
    caller = next(frame for frame in inspect.stack(0) if Path(frame.filename).parent.name == "cases")
    family = Path(caller.filename).stem
    counts[family, label] += 1
    name = f"{family}/{label}#{counts[family, label]}:{caller.lineno}"
    CASES.append(Case(name, jobs, tolerance, timed, differs))


def op(op_type, *inputs, tolerance=1e-5, timed=False, files=None, differs=None, **attrs):
    """One node, with its inputs given in four ways: of known, unknown and open batch shape, and all constant.

    A quantized input is its plain integers, with the type attribute given, as in T=tf.qint8.
    """

    def jobs():
        for variant in ["static"] if timed else ["static", "unknown", "open", "constant"]:
            yield variant, single_node(op_type, inputs, attrs, variant, files or {})

    register(op_type, jobs, tolerance, timed, differs)


def single_node(op_type, inputs, attrs, variant, files):
    definition, graph_def, feeds, attrs = op_def_registry.get(op_type), graph_pb2.GraphDef(), {}, dict(attrs)
    graph_def.versions.producer = definition.deprecation.version - 1 if definition.deprecation.version else 2474

    def add_input(given, declared):
        value, name = array(given.value if isinstance(given, const) else given), f"input{len(graph_def.node)}"
        dtype = tf.as_dtype(declared) if declared and tf.as_dtype(declared).is_quantized else tf.as_dtype(value.dtype)
        node = graph_def.node.add(name=name, op="Placeholder")
        node.attr["dtype"].type = dtype.as_datatype_enum
        if variant == "constant" or (isinstance(given, const) and variant != "unknown"):
            node.op = "Const"
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
            node.attr["value"].tensor.dtype = dtype.as_datatype_enum
        else:
            shape = {"static": value.shape, "open": [None, *value.shape[1:]][: value.ndim], "unknown": None}[variant]
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())
            feeds[name] = value
        return name, dtype

    names = []
    for argument, given in zip(definition.input_arg, inputs, strict=True):
        items = given if argument.number_attr or argument.type_list_attr else [given]
        added = [add_input(item, argument.type or attrs.get(argument.type_attr)) for item in items]
        names += [name for name, _ in added]
        if argument.number_attr:
            attrs.setdefault(argument.number_attr, len(added))
        if argument.type_list_attr:
            attrs.setdefault(argument.type_list_attr, [dtype for _, dtype in added])
        elif argument.type_attr and added:
            attrs.setdefault(argument.type_attr, added[0][1])
    node, kinds = graph_def.node.add(name="node", op=op_type, input=names), {a.name: a for a in definition.attr}
    for name, value in attrs.items():
        node.attr[name].CopyFrom(attr_value(value, kinds[name].type, name))

    def value_of(name):
        return node.attr[name] if name in node.attr else kinds[name].default_value

    count = 0
    for argument in definition.output_arg:
        if argument.type_list_attr:
            count += len(value_of(argument.type_list_attr).list.type)
        else:
            count += value_of(argument.number_attr).i if argument.number_attr else 1
    run = Run(feeds, [f"node:{index}" for index in range(count)], [] if count else ["node"])
    return Job(graph_def.SerializeToString(), [run], files)


def attr_value(value, kind, name):
    if kind == "tensor":
        value = tf.make_tensor_proto(array(value))
    return op_def_library.value_to_attr_value(value, kind, name)


def graph(label, build, *inputs, runs=2, tolerance=1e-5, timed=False, files=None, differs=None):
    """The graph that `build` makes of placeholders, run `runs` times after its initializers.

    `build` returns the tensors and operations to run, in any nesting; or steps(...) of several such, for as many runs.
    Relative paths are in an empty folder that holds `files`.
    """

    def jobs():
        v1, values = tf.compat.v1, [array(value) for value in inputs]
        with tf.Graph().as_default() as built:
            holders = [v1.placeholder(tf.as_dtype(value.dtype), value.shape) for value in values]
            wanted = build(*holders)
            setup = [variable.initializer for variable in v1.global_variables() + v1.local_variables()]
            setup += v1.get_collection(v1.GraphKeys.TABLE_INITIALIZERS)
        feeds = {holder.name: value for holder, value in zip(holders, values, strict=True)}

        def run_of(nest):
            items = tf.nest.flatten(nest, expand_composites=True)
            targets = [item.name for item in items if isinstance(item, tf.Operation)]
            return Run(feeds, [item.name for item in items if not isinstance(item, tf.Operation)], targets)

        sequence = ([setup] if setup else []) + (wanted.runs if isinstance(wanted, steps) else [wanted] * runs)
        yield "graph", Job(built.as_graph_def().SerializeToString(), list(map(run_of, sequence)), files or {})

    register(label, jobs, tolerance, timed, differs)


class steps:
    def __init__(self, *runs):
        self.runs = list(runs)


def hide(x):
    """The same tensor, with its shape unknown to the graph."""
    return tf.compat.v1.placeholder_with_default(x, None)
