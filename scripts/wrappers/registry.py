"""The ops that a build of the library can run, as the wrappers of every language see them."""

import ctypes
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Argument:
    name: str
    is_list: bool


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    """`string`, `int`, `float`, `bool`, `type`, `shape`, `tensor` or `func`."""
    is_list: bool
    is_required: bool


@dataclass(frozen=True)
class Op:
    name: str
    inputs: list[Argument]
    outputs: list[Argument]
    attributes: list[Attribute]
    """Those that the inputs do not imply, the required ones first."""

    @property
    def snake_name(self) -> str:
        """`Conv2DBackpropInput` gives `conv2d_backprop_input`."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])|(?<=[0-9])(?=V[0-9])", "_", self.name)
        return words.lower()


class _Buffer(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("length", ctypes.c_size_t)]


def load(library_path: Path) -> list[Op]:
    """Sorted by name."""
    library = ctypes.CDLL(str(library_path))
    for call in (library.TF_GetAllOpList, library.TF_GetAllRegisteredKernels, library.TNR_ProtoToJson):
        call.restype = ctypes.POINTER(_Buffer)

    def decoded(message: bytes, encoded: _Buffer) -> Any:
        data, length = ctypes.c_void_p(encoded.data), ctypes.c_size_t(encoded.length)
        text = library.TNR_ProtoToJson(message, data, length, None).contents
        return json.loads(ctypes.string_at(text.data, text.length))

    kernels = decoded(b"KernelList", library.TF_GetAllRegisteredKernels(None).contents)["kernel"]
    runnable = {kernel["op"] for kernel in kernels}
    definitions = decoded(b"OpList", library.TF_GetAllOpList().contents)["op"]
    return [_op(each) for each in definitions if each["name"] in runnable and "deprecation" not in each]


def _op(definition: dict[str, Any]) -> Op:
    inputs, outputs = definition.get("inputArg", []), definition.get("outputArg", [])
    implied = {each.get(key) for each in inputs for key in ("typeAttr", "numberAttr", "typeListAttr")}
    attributes = [_attribute(each) for each in definition.get("attr", []) if each["name"] not in implied]
    attributes.sort(key=lambda attribute: not attribute.is_required)
    return Op(definition["name"], [*map(_argument, inputs)], [*map(_argument, outputs)], attributes)


def _argument(definition: dict[str, Any]) -> Argument:
    return Argument(definition["name"], "numberAttr" in definition or "typeListAttr" in definition)


def _attribute(definition: dict[str, Any]) -> Attribute:
    kind = definition["type"].removeprefix("list(").removesuffix(")")
    return Attribute(definition["name"], kind, kind != definition["type"], "defaultValue" not in definition)
