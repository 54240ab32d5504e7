"""seeds.py FOLDER: writes each fuzz target's first inputs, from the project's own test cases and models."""

import hashlib
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests/conformance"))

import tensorflow as tf  # noqa: E402
from run_ops import select_cases  # noqa: E402
from tensorflow.core.framework.graph_pb2 import GraphDef  # noqa: E402

MOST_BYTES = 16 << 10


def write(target, data, most=MOST_BYTES):
    if len(data) <= most:
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha1(data).hexdigest()).write_bytes(data)


def graphs():
    for case in select_cases(["*"]):
        if case.timed:
            continue
        job = next(case.jobs())[1]
        graph, feeds = GraphDef.FromString(job.graph), {k.split(":")[0]: v for k, v in job.runs[-1].feeds.items()}
        for node in graph.node:
            if node.name in feeds:
                node.attr["_feed"].tensor.CopyFrom(tf.make_tensor_proto(feeds[node.name]))
                node.attr["_feed"].tensor.dtype = node.attr["dtype"].type
        write("kernels", graph.SerializeToString())
        if len(graph.node) > 8 or graph.library.function or "#1:" in case.name:
            write("graph_def", graph.SerializeToString())


def checkpoints(folder):
    names, values = ["a", "b/c", "text"], [tf.ones([2, 3]), tf.range(4), tf.constant(["x", "yz"])]
    for slices in (["", "", ""], ["4 3 0,2:-", "4 0,4", ""]):
        tf.raw_ops.SaveV2(prefix=f"{folder}/new", tensor_names=names, shape_and_slices=slices, tensors=values)
        data, index = (Path(folder, f"new.{suffix}").read_bytes() for suffix in ("data-00000-of-00001", "index"))
        write("checkpoint", len(data).to_bytes(2, "little") + data + index)
        tf.raw_ops.SaveSlices(filename=f"{folder}/old", tensor_names=names, shapes_and_slices=slices, data=values)
        write("checkpoint", bytes(2) + Path(folder, "old").read_bytes())


def examples():
    example = tf.train.SequenceExample()
    for keys in ("abc", "def"):
        features = [example.context.feature[key] for key in keys]
        features[0].float_list.value.extend([1, 2])
        features[1].int64_list.value.extend([3, -4] if keys == "abc" else [5])
        features[2].bytes_list.value.append(b"text")
        for key, feature in zip(keys, features, strict=True):
            example.feature_lists.feature_list[key].feature.extend([feature, feature])
        write("example", example.SerializeToString())
        write("example", tf.train.Example(features=example.context).SerializeToString())


graphs()
examples()
with tempfile.TemporaryDirectory() as scratch:
    checkpoints(scratch)
for model in ROOT.glob("tests/models/*/saved_model.pb*"):
    write("saved_model", model.read_bytes(), 64 << 10)
for line in (ROOT / "src/op/signatures.txt").read_bytes().splitlines()[::5]:
    write("op_spec", line + b"\nT = DT_FLOAT, strides = [1, 2], padding = 'SAME'")
for line in (ROOT / "fuzz/commands.txt").read_bytes().splitlines():
    write("debugger", b"run\n" + line)
    write("debugger", b"step 5\n" + line + b"\ncontinue")
