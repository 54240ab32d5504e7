"""Runs the cases under cases/ on Tenrill and on TensorFlow, and compares values, status codes and static shapes."""

import argparse
import ctypes
import dataclasses
import fnmatch
import os
import pickle
import runpy
import select
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from statistics import geometric_mean

os.environ |= {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0"}

import suite
from compare import difference, first_error, lacks_kernel
from library import Buffer
from tensorflow.core.framework import graph_pb2, kernel_def_pb2

HERE = Path(__file__).resolve().parent
REFERENCE = Path(sysconfig.get_path("purelib")) / "tensorflow/libtensorflow_cc.so.2"
PATIENCE_SECONDS = 60


class Worker:
    """A library's process, started again when it crashes or hangs."""

    def __init__(self, *arguments):
        self.command, self.process = [sys.executable, HERE / "library.py", *arguments], None

    def send(self, job):
        pipe = subprocess.PIPE
        self.process = self.process or subprocess.Popen(
            self.command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        pickle.dump(job, self.process.stdin)
        self.process.stdin.flush()

    def receive(self):
        if select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0] and self.process.stdout.peek(1):
            return pickle.load(self.process.stdout)
        self.process.kill()
        self.process.wait()
        self.process = None
        return None

    def perform(self, job):
        self.send(job)
        return self.receive()


def select_cases(patterns, folder="cases", registered=suite.CASES):
    for path in sorted((HERE / folder).glob("*.py")):
        if any(fnmatch.fnmatch(path.stem, pattern.partition("/")[0]) for pattern in patterns):
            suite.reseed(path.stem)
            runpy.run_path(str(path))
    wanted = [pattern + ("" if "#" in pattern else "#*" if "/" in pattern else "/*") for pattern in patterns]
    return [case for case in registered if any(fnmatch.fnmatch(case.name.split(":")[0], p) for p in wanted)]


def ops_in(job):
    graph = graph_pb2.GraphDef.FromString(job.graph)
    return {node.op for nodes in [graph.node, *(f.node_def for f in graph.library.function)] for node in nodes}


def registered_ops(library):
    dll = ctypes.CDLL(str(library))
    dll.TF_GetAllRegisteredKernels.restype = ctypes.POINTER(Buffer)
    buffer = dll.TF_GetAllRegisteredKernels(None).contents
    return {k.op for k in kernel_def_pb2.KernelList.FromString(ctypes.string_at(buffer.data, buffer.length)).kernel}


def judge(job, ours, theirs, case):
    if ours is None:
        return "CRASHED OR HUNG"
    if theirs is None:
        # Where the reference ends its process, any status but a caught panic will do.
        error = first_error(ours)
        return f"panicked: {error}" if error and "a bug in Tenrill" in error[1] else None
    return difference(job, ours, theirs, case)


def check(library, cases, is_whole):
    workers, covered, passed, failed, unmatched = (Worker(library), Worker(REFERENCE)), set(), 0, 0, 0
    for case in cases:
        for variant, job in case.jobs():
            for worker in workers:
                worker.send(job)
            ours, theirs = (worker.receive() for worker in workers)
            if problem := judge(job, ours, theirs, case):
                print(f"{case.name} ({variant}): {problem}"[:700], flush=True)
                failed += 1
                break
            if theirs is None or (first_error(theirs) and lacks_kernel(first_error(theirs))):
                unmatched += 1
                break
            if not first_error(ours) or case.differs:
                covered |= ops_in(job)
        else:
            passed += 1
    if is_whole and (bare := sorted(registered_ops(library) - covered)):
        print("no case runs these ops to a result:", *bare)
        failed += 1
    print(f"{unmatched} cases have no answer from the reference, which lacks the kernel or crashes")
    print(f"ops: {passed} passed, {failed} failed")
    return passed > 0 and not failed


def time(library, cases, seconds):
    with tempfile.TemporaryDirectory() as folder:
        repeater = f"{folder}/repeater.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", repeater, HERE / "repeater.c"], check=True)
        workers, rows = (Worker(library, repeater), Worker(REFERENCE, repeater)), []
        for case in cases:
            job = dataclasses.replace(next(case.jobs())[1], seconds=seconds)
            ours, theirs = (worker.perform(job) for worker in workers)
            if ours and theirs and ours.seconds and theirs.seconds:
                rows.append((theirs.seconds / ours.seconds, case.name, theirs.seconds, ours.seconds))
    for ratio, name, theirs, ours in sorted(rows, reverse=True):
        print(f"{name:60} {theirs * 1e6:10.1f} / {ours * 1e6:10.1f} µs = {ratio:6.2f}x")
    ratios = [row[0] for row in rows]
    print(f"{len(rows)} timed: geometric mean {geometric_mean(ratios):.2f}x, {sum(r < 1 for r in ratios)} below 1x")
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=lambda text: Path(text).resolve())
    parser.add_argument("only", nargs="*", default=["*"], help="globs such as math, 'nn_*/Conv*' or 'math/Sum#3'")
    parser.add_argument("--time", choices=["large", "small"], help="time the cases marked as timed, or one of each op")
    parser.add_argument("--seconds", type=float, default=0.05, help="the length of one timing")
    arguments = parser.parse_args()
    cases = select_cases(arguments.only)
    if arguments.time == "large":
        return time(arguments.library, [case for case in cases if case.timed], arguments.seconds)
    if arguments.time == "small":
        return time(arguments.library, [c for c in cases if not c.timed and "#1:" in c.name], arguments.seconds / 5)
    return check(arguments.library, cases, arguments.only == ["*"])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
