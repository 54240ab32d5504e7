"""Prints src/op/signatures.txt from the op list of a libtensorflow: update_signatures.py LIBRARY."""

import ctypes
import json
import subprocess
import sys
from typing import Any

import numpy as np

HEADER = """\
# The signature of every public TensorFlow op, one a line, sorted by name. Made by `make signatures`.
# The grammar is described in spec.rs."""
FLAGS = [
    "is_commutative",
    "is_aggregate",
    "is_stateful",
    "allows_uninitialized_input",
    "is_distributed_communication",
]


class Buffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t))


def dump_op_list(path: str) -> None:
    library = ctypes.CDLL(path)
    library.TF_GetAllOpList.restype = ctypes.POINTER(Buffer)
    buffer = library.TF_GetAllOpList().contents
    sys.stdout.buffer.write(ctypes.string_at(buffer.data, buffer.length))


def enum_name(dtype: int) -> str:
    from tensorflow.core.framework.types_pb2 import DataType

    return str(DataType.Name(dtype))


def dtype_name(dtype: int) -> str:
    return enum_name(dtype).removeprefix("DT_").lower()


def literal(kind: str, value: Any) -> str:
    from google.protobuf.text_format import MessageToString

    match kind:
        case "s":
            return json.dumps(value.decode())
        case "f":
            return str(np.float32(value))
        case "i" | "b":
            return json.dumps(value)
        case "type":
            return enum_name(value)
    return f"{{{MessageToString(value, as_one_line=True)}}}"


def default(value: Any) -> str:
    kind = value.WhichOneof("value")
    if kind != "list":
        return literal(kind, getattr(value, kind))
    return "[" + ", ".join(literal(f.name, item) for f, items in value.list.ListFields() for item in items) + "]"


def attribute(attr: Any) -> str:
    kind = attr.type
    if attr.HasField("allowed_values"):
        allowed = attr.allowed_values.list
        choices = "{" + ", ".join([*map(dtype_name, allowed.type), *(literal("s", s) for s in allowed.s)]) + "}"
        kind = f"list({choices})" if kind.startswith("list") else choices
    minimum = f" >= {attr.minimum}" if attr.has_minimum else ""
    value = f" = {default(attr.default_value)}" if attr.HasField("default_value") else ""
    return f"attr {attr.name}: {kind}{minimum}{value}"


def argument(side: str, arg: Any) -> str:
    kind = arg.type_attr or arg.type_list_attr or dtype_name(arg.type)
    if arg.number_attr:
        kind = f"{arg.number_attr} * {kind}"
    return f"{side} {arg.name}: " + (f"Ref({kind})" if arg.is_ref else kind)


def signature(op: Any) -> str:
    clauses = [op.name]
    clauses += [argument("in", arg) for arg in op.input_arg]
    clauses += [argument("out", arg) for arg in op.output_arg]
    clauses += map(attribute, op.attr)
    clauses += [flag for flag in FLAGS if getattr(op, flag)]
    if op.HasField("deprecation"):
        clauses.append(f"deprecated {op.deprecation.version}")
    return "; ".join(clauses)


def main() -> None:
    if sys.argv[1] == "--dump":
        dump_op_list(sys.argv[2])
        return
    # Importing TensorFlow registers test ops as well, so the list comes from a process that has not done so.
    encoded = subprocess.check_output([sys.executable, __file__, "--dump", sys.argv[1]])
    from tensorflow.core.framework.op_def_pb2 import OpList

    ops = sorted(OpList.FromString(encoded).op, key=lambda op: str(op.name))
    print(HEADER, *(signature(op) for op in ops if not op.name.startswith("_")), sep="\n")


if __name__ == "__main__":
    main()
