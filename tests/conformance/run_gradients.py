"""Differentiates the cases under gradients/ through TF_AddGradients, and checks the results in four ways.

They must equal Python's, agree with finite differences in float64, and come out the same when TensorFlow runs the
graph that Tenrill exports, and from a gradient tape.
"""

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path

os.environ |= {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0"}

import gradient_suite
import numpy as np
import suite
import tensorflow as tf
from compare import first_error, value_difference
from library import Differentiation, Job, Run
from run_ops import Worker, ops_in, registered_ops, select_cases
from tape import Node, TapeJob
from tensorflow.python.framework.ops import _gradient_registry

v1 = tf.compat.v1
STEP = 1e-6
# TensorFlow cannot run the first, which shares the rule of TopKV2. The rule of the second is to fail.
UNCHECKED = {"TopK", "PreventGradient"}
# TensorFlow's own optimizer would only slow each of many small sessions.
CONFIG = v1.ConfigProto(graph_options={"rewrite_options": {"disable_meta_optimizer": True}})


class Mismatch(Exception):
    pass


def is_continuous(tensor):
    return tensor.dtype.is_floating or tensor.dtype.is_complex


def tolerance_of(case):
    is_double = all(value.dtype in (np.float64, np.complex128) for value in case.inputs if value.dtype.kind in "fcV")
    return case.tolerance or (1e-9 if is_double else 1e-4)


def run_in_tensorflow(graph, setup, fetches, feeds):
    with v1.Session(graph=graph, config=CONFIG) as session:
        session.run(setup)
        return session.run(fetches, feeds)


@dataclass
class Problem:
    """A forward graph, with random gradients to feed for its outputs and for each order of its derivatives."""

    graph: tf.Graph
    encoded: bytes
    setup: list
    feeds: dict
    outputs: list
    sources: list
    upstream: list

    @classmethod
    def of(cls, case, variant):
        (v1.disable_control_flow_v2 if case.legacy else v1.enable_control_flow_v2)()
        with tf.Graph().as_default() as graph:
            feeds = {}

            def holder(value, variant):
                shape = {"static": value.shape, "open": [None, *value.shape[1:]][: value.ndim], "unknown": None}
                tensor = v1.placeholder(tf.as_dtype(value.dtype), shape[variant])
                feeds[tensor.name] = value
                return tensor

            inputs = [holder(value, variant) for value in case.inputs]
            built = case.build(*inputs)
            built = built if isinstance(built, gradient_suite.by) else gradient_suite.by(built)
            flat = tf.nest.flatten(built.outputs, expand_composites=True)
            outputs, sources = list(filter(is_continuous, flat)), [*filter(is_continuous, inputs), *built.sources]
            setup = [variable.initializer.name for variable in v1.global_variables()]
            values = run_in_tensorflow(graph, setup, [outputs, [tf.convert_to_tensor(x) for x in sources]], feeds)
            upstream = [
                [holder(suite.normal(*np.shape(value), dtype=value.dtype), variant) for value in values[order > 0]]
                for order in range(case.order)
            ]
            sources = [source.op.outputs[0] if isinstance(source, tf.Variable) else source for source in sources]
        return cls(graph, graph.as_graph_def().SerializeToString(), setup, feeds, outputs, sources, upstream)

    def python(self):
        """The derivatives of each order that Python can give, with None where there is none."""
        orders, outputs = [], self.outputs
        for upstream in self.upstream:
            pairs = [(y, dy) for y, dy in zip(outputs, upstream, strict=True) if y is not None]
            try:
                with self.graph.as_default():
                    found = tf.gradients([y for y, _ in pairs], self.sources, [dy for _, dy in pairs])
                    outputs = [None if g is None else tf.convert_to_tensor(g) for g in found]
                values = iter(
                    run_in_tensorflow(self.graph, self.setup, [g for g in outputs if g is not None], self.feeds)
                )
            except (LookupError, NotImplementedError, TypeError, ValueError, tf.errors.OpError):
                break
            orders.append([None if g is None else next(values) for g in outputs])
        return orders

    def differentiation(self, orders):
        names = [
            [tensor.name for tensor in tensors] for tensors in [self.outputs, self.sources, *self.upstream[:orders]]
        ]
        return Differentiation(*names[:2], names[2:])

    def ours(self, worker, orders, feeds):
        """The outputs and the derivatives of each order; the exported graph; and the derivatives' names in it."""
        asked = self.differentiation(orders)
        runs = [Run({}, [], self.setup)] * bool(self.setup) + [Run(feeds, list(asked.outputs))]
        outcome = worker.perform(Job(self.encoded, runs, differentiation=asked))
        if error := "CRASHED OR HUNG" if outcome is None else first_error(outcome):
            raise Mismatch(error)
        fetched = iter(value for _, value in outcome.runs[-1])
        values = [[name and next(fetched) for name in order] for order in [asked.outputs, *outcome.gradients]]
        return values, outcome.graph, outcome.gradients


def compare(what, ours, theirs, tolerance, is_exact_about_none=True):
    for index, (got, want) in enumerate(zip(ours, theirs, strict=True)):
        if got is None or want is None:
            other = got if want is None else want
            found = other is not None and (is_exact_about_none or np.any(np.abs(other) > tolerance))
            found = found and f"{'ours' if got is None else 'theirs'} alone is missing"
        else:
            got, want = np.asarray(got), np.asarray(want)
            found = value_difference((got.dtype, got), (want.dtype, want), tolerance)
            # Where terms cancel, what is left is rounding error.
            found = found and not (got.shape == want.shape and np.all(np.abs([got, want]) < tolerance**1.25)) and found
        if found:
            raise Mismatch(f"{what}, by source {index}: {found}")


def check_export(problem, encoded, names, values, tolerance):
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(v1.GraphDef.FromString(encoded), name="")
    theirs = iter(
        run_in_tensorflow(graph, problem.setup, [name for order in names for name in order if name], problem.feeds)
    )
    for order, (own, named) in enumerate(zip(values, names, strict=True), 1):
        compare(f"order {order} as TensorFlow runs it", own, [name and next(theirs) for name in named], tolerance)


def eager_node(operation):
    names, inputs = iter(tensor.name for tensor in operation.inputs), []
    for argument in operation.op_def.input_arg:
        if argument.number_attr:
            inputs.append([next(names) for _ in range(operation.get_attr(argument.number_attr))])
        elif argument.type_list_attr:
            inputs.append([next(names) for _ in operation.get_attr(argument.type_list_attr)])
        else:
            inputs.append(next(names))
    attrs = {name: value.SerializeToString() for name, value in operation.node_def.attr.items()}
    return Node(operation.type, inputs, attrs, [tensor.name for tensor in operation.outputs])


def check_tape(problem, worker, values, tolerance):
    forward = v1.GraphDef.FromString(problem.encoded)
    # Python's gradients have changed the calls and loops of the problem's own graph.
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(forward, name="")
    operations = [graph.get_operation_by_name(node.name) for node in forward.node if node.op != "Placeholder"]
    # A context has no declared gradients, and its ops have no old versions, references or dead values.
    if forward.library.gradient or any(
        op.op_def.HasField("deprecation") or op.type == "Switch" or any(y.dtype._is_ref_dtype for y in op.outputs)
        for op in operations
    ):
        return
    feeds = {name: (graph.get_tensor_by_name(name).dtype.as_datatype_enum, x) for name, x in problem.feeds.items()}
    functions = [function.SerializeToString() for function in forward.library.function]
    job = TapeJob(functions, list(map(eager_node, operations)), feeds, problem.differentiation(len(values)))
    outcome = worker.perform(job)
    if error := "CRASHED OR HUNG" if outcome is None else outcome.error:
        raise Mismatch(f"the tape: {error}")
    for order, (taped, built) in enumerate(zip(outcome.gradients, values, strict=True), 1):
        compare(f"order {order} from the tape", taped, built, tolerance, False)


def check_differences(problem, worker, values):
    """Along one random direction, each order's weighted sum changes as the next order says."""
    fed = {index: source.name for index, source in enumerate(problem.sources) if source.name in problem.feeds}
    direction = {
        i: suite.normal(*problem.feeds[name].shape, dtype=problem.feeds[name].dtype) for i, name in fed.items()
    }

    def moved(sign):
        feeds = problem.feeds | {
            name: np.asarray(problem.feeds[name] + sign * STEP * direction[i]) for i, name in fed.items()
        }
        return problem.ours(worker, len(values) - 2, feeds)[0]

    def terms(left, right):
        return [(np.conj(a) * b).real for a, b in zip(left, right, strict=True) if a is not None]

    for order, (ahead, behind) in enumerate(zip(moved(1), moved(-1), strict=True)):
        weights = [problem.feeds[tensor.name] for tensor in problem.upstream[order]]
        changes = [a - b for a, b in zip(terms(ahead, weights), terms(behind, weights), strict=True)]
        measured = sum(map(np.sum, changes)) / (2 * STEP)
        claimed = terms([values[order + 1][index] for index in fed], direction.values())
        if not abs(measured - sum(map(np.sum, claimed))) <= 1e-5 * (1 + sum(np.abs(term).sum() for term in claimed)):
            raise Mismatch(f"order {order + 1} gives a slope of {sum(map(np.sum, claimed))}, not {measured}")


def check_case(case, worker):
    """The ops of the case."""
    tolerance, covered = tolerance_of(case), set()
    for variant in "static", "open", "unknown":
        try:
            problem = Problem.of(case, variant)
        except (TypeError, ValueError):
            # Python builds some ops only from shapes that it knows.
            if variant == "static":
                raise
            continue
        expected = problem.python() if case.python else []
        if case.python and not expected and variant == "static":
            raise Mismatch("Python has no gradient to compare with")
        try:
            values, exported, names = problem.ours(
                worker, max(len(expected), 1) if case.python else case.order, problem.feeds
            )
            for order, theirs in enumerate(expected, 1):
                compare(f"order {order}", values[order], theirs, tolerance, order == 1)
            if variant != "open":
                check_export(problem, exported, names, values[1:], tolerance)
            if variant == "static":
                check_tape(problem, worker, values[1:], tolerance)
            is_double = all(t.dtype.real_dtype.size == 8 for t in problem.outputs + problem.sources if is_continuous(t))
            if variant == "static" and case.smooth and is_double:
                check_differences(problem, worker, values)
        except (Mismatch, ValueError, tf.errors.OpError) as error:
            raise Mismatch(f"({variant}) {getattr(error, 'message', error)}") from error
        covered |= ops_in(Job(exported if len(values) > 2 else problem.encoded, []))
    return covered


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=lambda text: Path(text).resolve())
    parser.add_argument("only", nargs="*", default=["*"], help="globs such as math, 'nn*/Conv*' or 'math/Sum#3'")
    arguments = parser.parse_args()
    worker, covered, passed, failed = Worker(arguments.library), set(), 0, 0
    for case in select_cases(arguments.only, "gradients", gradient_suite.CASES):
        suite.reseed(case.name.split(":")[0])
        try:
            covered |= check_case(case, worker)
            passed += 1
        except (Mismatch, TypeError, ValueError, tf.errors.OpError) as error:
            print(f"{case.name}: {error}"[:700], flush=True)
            failed += 1
    differentiable = {name for name in _gradient_registry.list() if _gradient_registry.lookup(name)} - UNCHECKED
    if arguments.only == ["*"] and (bare := sorted(registered_ops(arguments.library) & differentiable - covered)):
        print("Python differentiates these ops, but no case does:", *bare)
        failed += 1
    print(f"gradients: {passed} passed, {failed} failed")
    return passed > 0 and not failed


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
