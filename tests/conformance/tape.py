"""A job for library.py's process: runs a graph's nodes as eager ops, and differentiates them with a tape."""

import ctypes as c
from dataclasses import dataclass

from library import Outcome


class Failure(Exception):
    pass


@dataclass
class Node:
    """`inputs` has a tensor's name, or a list of them, for each argument. The attributes are encoded."""

    op: str
    inputs: list
    attrs: dict
    outputs: list


@dataclass
class TapeJob:
    """`feeds` has a (dtype, array) for each placeholder. The outcome's `gradients` are arrays, or None."""

    functions: list
    nodes: list
    feeds: dict
    differentiation: object

    def perform(self, library):
        options = library.handle("TFE_NewContextOptions")
        context = library.handle("TFE_NewContext", options, library.status)
        tape = library.handle("TNR_NewGradientTape", context, True, library.status)
        recording = Recording(library, context, tape, self.differentiation.sources)
        try:
            return Outcome(gradients=recording.differentiate(self))
        except Failure as failure:
            return Outcome(failure.args)
        finally:
            library.call(None, "TNR_DeleteGradientTape", tape)
            for handle in recording.handles:
                library.call(None, "TFE_DeleteTensorHandle", handle)
            library.call(None, "TFE_DeleteContext", context)
            library.call(None, "TFE_DeleteContextOptions", options)


def array(handles):
    return (c.c_void_p * len(handles))(*handles)


class Recording:
    def __init__(self, library, context, tape, sources):
        self.library, self.context, self.tape, self.sources = library, context, tape, sources
        self.values, self.handles = {}, []

    def call(self, name, *arguments):
        result = self.library.handle(name, *arguments, self.library.status)
        if error := self.library.error():
            raise Failure(*error)
        return result

    def define(self, name, handle):
        self.values[name] = handle
        self.handles.append(handle)
        if name in self.sources:
            self.call("TNR_GradientTapeWatch", self.tape, handle)

    def run(self, node):
        op = self.call("TFE_NewOp", self.context, node.op.encode())
        for name, value in node.attrs.items():
            self.call("TFE_OpSetAttrValueProto", op, name.encode(), value, c.c_size_t(len(value)))
        for given in node.inputs:
            if isinstance(given, list):
                self.call("TFE_OpAddInputList", op, array([self.values[name] for name in given]), len(given))
            else:
                self.call("TFE_OpAddInput", op, self.values[given])
        outputs = array([None] * len(node.outputs))
        self.call("TFE_Execute", op, outputs, c.byref(c.c_int(len(outputs))))
        self.library.call(None, "TFE_DeleteOp", op)
        for name, handle in zip(node.outputs, outputs, strict=True):
            self.define(name, c.c_void_p(handle))

    def differentiate(self, job):
        for function in job.functions:
            self.call("TFE_ContextAddFunctionDef", self.context, function, c.c_size_t(len(function)))
        for name, (dtype, value) in job.feeds.items():
            tensor = self.library.to_tensor(dtype, value)
            self.define(name, self.call("TFE_NewTensorHandle", tensor))
            self.library.call(None, "TF_DeleteTensor", tensor)
        for node in job.nodes:
            self.run(node)
        orders, sources = [], array([self.values[name] for name in self.sources])
        outputs = [self.values[name] for name in job.differentiation.outputs]
        for upstream in job.differentiation.upstream:
            seeds = [(y, self.values[dy]) for y, dy in zip(outputs, upstream, strict=True) if y]
            ys, dys, found = array([y for y, _ in seeds]), array([dy for _, dy in seeds]), array([None] * len(sources))
            self.call("TNR_GradientTapeGradients", self.tape, ys, len(ys), sources, len(sources), dys, found)
            outputs = [c.c_void_p(handle) for handle in found]
            self.handles += outputs
            orders.append([self.resolve(handle) if handle else None for handle in outputs])
        return orders

    def resolve(self, handle):
        return self.library.from_tensor(self.call("TFE_TensorHandleResolve", handle))[1]
