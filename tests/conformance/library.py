"""Runs jobs on one implementation of the C API, in a process of its own: library.py LIBRARY [REPEATER].

Jobs arrive pickled on standard input, and outcomes leave on standard output. TensorFlow is never imported here.
"""

import ctypes as c
import os
import pickle
import sys
import tempfile
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

STRING = 7
DTYPES = {
    1: np.float32, 2: np.float64, 3: np.int32, 4: np.uint8, 5: np.int16, 6: np.int8, 8: np.complex64, 9: np.int64,
    10: np.bool_, 11: np.int8, 12: np.uint8, 13: np.int32, 14: ml_dtypes.bfloat16, 15: np.int16, 16: np.uint16,
    17: np.uint16, 18: np.complex128, 19: np.float16, 22: np.uint32, 23: np.uint64,
    24: ml_dtypes.float8_e5m2, 25: ml_dtypes.float8_e4m3fn,
}  # fmt: skip
# A ConfigProto with inter_op_parallelism_threads = -1, the reference's fastest setting for one op.
RUN_INLINE = bytes([0x28, *[255] * 9, 1])


@dataclass
class Run:
    feeds: dict
    fetches: list
    targets: list = field(default_factory=list)


@dataclass
class Differentiation:
    """Differentiates `outputs` by `sources`, and the results again for each further list in `upstream`."""

    outputs: list
    sources: list
    upstream: list


@dataclass
class Job:
    """The last run also fetches the derivatives."""

    graph: bytes
    runs: list
    files: dict = field(default_factory=dict)
    seconds: float = 0
    differentiation: Differentiation | None = None


@dataclass
class Outcome:
    """`error` is the import's (code, message). Each run gives such a pair, or a list of (dtype, array)."""

    error: tuple | None = None
    shapes: dict = field(default_factory=dict)
    runs: list = field(default_factory=list)
    seconds: float = 0
    # After a differentiation: the names of each order's results, or None, and the graph.
    gradients: list = field(default_factory=list)
    graph: bytes = b""


class Output(c.Structure):
    _fields_ = (("oper", c.c_void_p), ("index", c.c_int))


class Buffer(c.Structure):
    _fields_ = (("data", c.c_void_p), ("length", c.c_size_t))


class Library:
    def __init__(self, path):
        self.dll = c.CDLL(path)
        self.status = self.handle("TF_NewStatus")

    def call(self, result, name, *arguments):
        function = getattr(self.dll, name)
        function.restype = result
        return function(*arguments)

    def handle(self, name, *arguments):
        return c.c_void_p(self.call(c.c_void_p, name, *arguments))

    def error(self):
        code = self.call(c.c_int, "TF_GetCode", self.status)
        return (code, self.call(c.c_char_p, "TF_Message", self.status).decode(errors="replace")) if code else None

    def to_tensor(self, dtype, array):
        dims, size = (c.c_int64 * array.ndim)(*array.shape), 24 * array.size if dtype == STRING else array.nbytes
        tensor = self.handle("TF_AllocateTensor", dtype, dims, array.ndim, c.c_size_t(size))
        data = self.handle("TF_TensorData", tensor).value
        if dtype != STRING:
            c.memmove(data, array.tobytes(), size)
            return tensor
        for index, text in enumerate(array.flat):
            self.call(None, "TF_StringInit", c.c_void_p(data + 24 * index))
            self.call(None, "TF_StringCopy", c.c_void_p(data + 24 * index), text, c.c_size_t(len(text)))
        return tensor

    def from_tensor(self, tensor):
        dtype, data = self.call(c.c_int, "TF_TensorType", tensor), self.handle("TF_TensorData", tensor).value
        shape = [self.call(c.c_int64, "TF_Dim", tensor, i) for i in range(self.call(c.c_int, "TF_NumDims", tensor))]
        if dtype == STRING:
            array = np.empty(shape, object)
            for index in range(array.size):
                element = c.c_void_p(data + 24 * index)
                size = self.call(c.c_size_t, "TF_StringGetSize", element)
                array.flat[index] = c.string_at(self.handle("TF_StringGetDataPointer", element), size)
        elif dtype in DTYPES:
            size = int(np.prod(shape)) * np.dtype(DTYPES[dtype]).itemsize
            array = np.frombuffer(c.string_at(data, size) if size else b"", DTYPES[dtype]).reshape(shape)
        else:
            array = np.zeros(shape, bool)
        self.call(None, "TF_DeleteTensor", tensor)
        return dtype, array

    def output(self, graph, name):
        node, _, index = name.partition(":")
        return Output(self.handle("TF_GraphOperationByName", graph, node.encode()), int(index or 0))

    def static_shape(self, graph, name):
        rank = self.call(c.c_int, "TF_GraphGetTensorNumDims", graph, self.output(graph, name), self.status)
        dims = (c.c_int64 * max(rank, 0))()
        self.call(None, "TF_GraphGetTensorShape", graph, self.output(graph, name), dims, rank, self.status)
        return list(dims) if rank >= 0 else None

    def run_arguments(self, graph, session, run):
        def array(kind, items):
            return (kind * len(items))(*items)

        dtypes = [self.call(c.c_int, "TF_OperationOutputType", self.output(graph, name)) % 100 for name in run.feeds]
        return (
            session, None,
            array(Output, [self.output(graph, name) for name in run.feeds]),
            array(c.c_void_p, list(map(self.to_tensor, dtypes, run.feeds.values()))), len(run.feeds),
            array(Output, [self.output(graph, name) for name in run.fetches]),
            (c.c_void_p * len(run.fetches))(), len(run.fetches),
            array(c.c_void_p, [self.output(graph, name).oper for name in run.targets]), len(run.targets),
            None, self.status,
        )  # fmt: skip

    def differentiate(self, graph, job, outcome):
        def array(names):
            return (Output * len(names))(*(self.output(graph, name) for name in names))

        outputs, sources = job.differentiation.outputs, job.differentiation.sources
        for upstream in job.differentiation.upstream:
            seeds = [(y, dy) for y, dy in zip(outputs, upstream, strict=True) if y]
            ys, dys = array([y for y, _ in seeds]), array([dy for _, dy in seeds])
            outputs = [None] * len(sources)
            # A derivative may not depend on a source at all, and then only the others can be asked for.
            for chosen in [range(len(sources)), *([index] for index in range(len(sources)))]:
                xs, found = array([sources[index] for index in chosen]), (Output * len(chosen))()
                self.call(None, "TF_AddGradients", graph, ys, len(ys), xs, len(xs), dys, self.status, found)
                if self.error() and "unreachable" not in self.error()[1]:
                    return self.error()
                for index, port in zip(chosen, found, strict=True):
                    name = port.oper and self.call(c.c_char_p, "TF_OperationName", c.c_void_p(port.oper))
                    outputs[index] = name and f"{name.decode()}:{port.index}"
                if not self.error() and len(chosen) == len(sources):
                    break
            outcome.gradients.append(outputs)
            job.runs[-1].fetches += filter(None, outputs)
        exported = self.call(c.POINTER(Buffer), "TF_NewBuffer").contents
        self.call(None, "TF_GraphToGraphDef", graph, c.byref(exported), self.status)
        outcome.graph = c.string_at(exported.data, exported.length)
        self.call(None, "TF_DeleteBuffer", c.byref(exported))
        return self.error()

    def perform(self, job, repeater):
        graph, options = self.handle("TF_NewGraph"), self.handle("TF_NewImportGraphDefOptions")
        encoded = self.handle("TF_NewBufferFromString", job.graph, c.c_size_t(len(job.graph)))
        self.call(None, "TF_GraphImportGraphDef", graph, encoded, options, self.status)
        outcome = Outcome(self.error())
        if job.differentiation and not outcome.error:
            outcome.error = self.differentiate(graph, job, outcome)
        if not outcome.error:
            outcome.shapes = {name: self.static_shape(graph, name) for run in job.runs for name in run.fetches}
            self.run_all(graph, job, outcome, repeater)
        self.call(None, "TF_DeleteImportGraphDefOptions", options)
        self.call(None, "TF_DeleteBuffer", encoded)
        self.call(None, "TF_DeleteGraph", graph)
        return outcome

    def run_all(self, graph, job, outcome, repeater):
        options = self.handle("TF_NewSessionOptions")
        if job.seconds:
            self.call(None, "TF_SetConfig", options, RUN_INLINE, c.c_size_t(len(RUN_INLINE)), self.status)
        session = self.handle("TF_NewSession", graph, options, self.status)
        for run in job.runs:
            arguments = self.run_arguments(graph, session, run)
            self.call(None, "TF_SessionRun", *arguments)
            outcome.runs.append(self.error() or [self.from_tensor(c.c_void_p(tensor)) for tensor in arguments[6]])
            if job.seconds and run is job.runs[-1] and not self.error():
                repeater.median_seconds.restype = c.c_double
                functions = self.dll.TF_SessionRun, self.dll.TF_DeleteTensor
                outcome.seconds = repeater.median_seconds(*functions, c.c_double(job.seconds), *arguments)
            for tensor in arguments[3]:
                self.call(None, "TF_DeleteTensor", c.c_void_p(tensor))
        self.call(None, "TF_DeleteSession", session, self.status)
        self.call(None, "TF_DeleteSessionOptions", options)


def perform_in_new_folder(library, job, repeater):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, contents in job.files.items():
            with open(name, "wb") as file:
                file.write(contents)
        return library.perform(job, repeater)


def serve():
    library, repeater = Library(sys.argv[1]), c.CDLL(sys.argv[2]) if sys.argv[2:] else None
    # Ops may print, so the outcomes get a descriptor of their own.
    outcomes = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):
        job = pickle.load(sys.stdin.buffer)
        outcome = perform_in_new_folder(library, job, repeater) if isinstance(job, Job) else job.perform(library)
        pickle.dump(outcome, outcomes)
        outcomes.flush()


if __name__ == "__main__":
    from library import serve as serve_with_importable_classes

    serve_with_importable_classes()
