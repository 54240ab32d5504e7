"""What the files under gradients/ are written with. Each call registers a case.

    case("norm", lambda x: tf.norm(x), normal(3, 4))          any graph that Python can build
    op("Sum", normal(3, 5), const([1]), keep_dims=True)       one node; const() marks an input that graphs fix
    op("AddN", [normal(2), normal(2)])                        a Python list for a list argument

Every float or complex input is differentiated, with static, open and unknown shapes. `order` is the highest
derivative to compare with Python's. `smooth=False` leaves out the finite differences, for ties and kinks.
`python=False` leaves out Python, where it has no answer or a wrong one. `legacy=True` builds TensorFlow 1's control
flow. `build` may return by(outputs, *sources) to be differentiated by variables or other tensors too.
"""

import inspect
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import suite
import tensorflow as tf
from suite import array, bfloat16, const, hide, integers
from tensorflow.python.framework import op_def_library, op_def_registry

__all__ = ["array", "bfloat16", "by", "case", "const", "hide", "integers", "normal", "np", "op", "tf", "uniform"]

CASES = []
counts = Counter()


@dataclass
class Case:
    name: str
    build: object
    inputs: list
    smooth: bool = True
    order: int = 2
    tolerance: float | None = None
    python: bool = True
    legacy: bool = False


class by:
    def __init__(self, outputs, *sources):
        self.outputs, self.sources = outputs, list(sources)


def normal(*shape, dtype=np.float64):
    return suite.normal(*shape, dtype=dtype)


def uniform(low, high, *shape, dtype=np.float64):
    return suite.uniform(low, high, *shape, dtype=dtype)


def case(label, build, *inputs, **options):
    caller = next(frame for frame in inspect.stack(0) if Path(frame.filename).parent.name == "gradients")
    family = Path(caller.filename).stem
    counts[family, label] += 1
    name = f"{family}/{label}#{counts[family, label]}:{caller.lineno}"
    CASES.append(Case(name, build, [array(value) for value in inputs], **options))


def op(op_type, *inputs, **attrs):
    options = {name: attrs.pop(name) for name in ("smooth", "order", "tolerance", "python") if name in attrs}
    definition = op_def_registry.get(op_type)
    arguments = list(zip(definition.input_arg, inputs, strict=True))
    # tf.raw_ops renames some arguments. apply_op does not, but must be told which attributes keep their defaults.
    attrs = {a.name: None for a in definition.attr if a.HasField("default_value") and "type" not in a.type} | attrs

    def items(argument, given):
        return given if argument.number_attr or argument.type_list_attr else [given]

    def build(*tensors):
        fed, named = iter(tensors), {}
        for argument, given in arguments:
            made = [tf.constant(array(i.value)) if isinstance(i, const) else next(fed) for i in items(argument, given)]
            named[argument.name] = made if argument.number_attr or argument.type_list_attr else made[0]
        return op_def_library.apply_op(op_type, **named, **attrs)

    fed = [item for pair in arguments for item in items(*pair) if not isinstance(item, const)]
    case(op_type, build, *fed, **options)
