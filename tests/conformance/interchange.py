"""What Tenrill writes, TensorFlow reads: op definitions, graphs and checkpoints. interchange.py LIBRARY."""

import ctypes as c
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import tensorflow as tf
from library import Buffer, Job, Library, Run
from run_ops import REFERENCE
from tensorflow.core.framework import graph_pb2, op_def_pb2
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

ROOT, LIBRARY = Path(__file__).resolve().parents[2], Path(sys.argv.pop(1)).resolve()


def public_ops(library):
    encoded = subprocess.check_output([sys.executable, ROOT / "scripts/update_signatures.py", "--dump", library])
    ops = {op.name: op for op in op_def_pb2.OpList.FromString(encoded).op if not op.name.startswith("_")}
    for op in ops.values():
        for part in [op, *op.attr, *op.input_arg, *op.output_arg, *([op.deprecation] * op.HasField("deprecation"))]:
            for prose in {"summary", "description", "explanation", "experimental_full_type"}:
                if prose in part.DESCRIPTOR.fields_by_name:
                    part.ClearField(prose)
    return ops


def exported_again(graph_def):
    ours, encoded = Library(LIBRARY), graph_def.SerializeToString()
    graph, buffer = ours.handle("TF_NewGraph"), c.cast(ours.handle("TF_NewBuffer"), c.POINTER(Buffer))
    source = ours.handle("TF_NewBufferFromString", encoded, c.c_size_t(len(encoded)))
    ours.call(None, "TF_GraphImportGraphDef", graph, source, ours.handle("TF_NewImportGraphDefOptions"), ours.status)
    assert not ours.error(), ours.error()
    ours.call(None, "TF_GraphToGraphDef", graph, buffer, ours.status)
    return graph_pb2.GraphDef.FromString(c.string_at(buffer[0].data, buffer[0].length))


def run_in_tensorflow(graph_def, fetch):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        return session.run(tf.import_graph_def(graph_def, return_elements=[fetch])[0])


class Interchange(unittest.TestCase):
    def test_every_signature_equals_the_reference(self):
        ours, theirs = public_ops(LIBRARY), public_ops(REFERENCE)
        self.assertEqual(ours.keys(), theirs.keys())
        for name, op in theirs.items():
            self.assertEqual(ours[name], op)

    def test_exported_loops_and_functions_run(self):
        for uses_functions in (False, True):
            (tf.compat.v1.enable_control_flow_v2 if uses_functions else tf.compat.v1.disable_control_flow_v2)()
            with tf.Graph().as_default() as graph:
                start = tf.cast(tf.strings.length(["a", "bcd"]), tf.float32) * np.float32([0.5, 2])
                result = tf.while_loop(lambda x: x[0] < 9, lambda x: [tf.function(tf.square)(x) + 1], [start])[0]
            exported = exported_again(graph.as_graph_def())
            np.testing.assert_equal(*(run_in_tensorflow(g, result.name) for g in (exported, graph.as_graph_def())))

    def test_a_saved_models_graph_is_exported_whole(self):
        encoded = (ROOT / "bindings/c/samples/xor_model/saved_model.pb").read_bytes()
        original = SavedModel.FromString(encoded).meta_graphs[0].graph_def
        exported = exported_again(original)
        self.assertCountEqual(exported.library.function, original.library.function)
        self.assertEqual([(n.name, n.op) for n in exported.node], [(n.name, n.op) for n in original.node])

    def test_checkpoints_are_read_back(self):
        values = {f"tensor{n}" * 50: np.arange(n, dtype=np.float64) for n in range(1000)} | {"words": [b"", b"x" * 300]}
        matrix = np.arange(600, dtype=np.int32).reshape(200, 3)
        with tempfile.TemporaryDirectory() as folder:
            with tf.Graph().as_default() as graph:
                parts = [
                    (list(values), [""] * len(values), list(values.values())),
                    (["matrix"], ["200 3 0,130:-"], [matrix[:130]]),
                    (["matrix"], ["200 3 130,70:-"], [matrix[130:]]),
                ]
                prefixes = [f"{folder}/parts/{number}" for number in range(len(parts))]
                saves = [
                    tf.raw_ops.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=slices, tensors=tensors)
                    for prefix, (names, slices, tensors) in zip(prefixes, parts, strict=True)
                ]
                with tf.control_dependencies(saves):
                    merge = tf.raw_ops.MergeV2Checkpoints(
                        checkpoint_prefixes=prefixes, destination_prefix=f"{folder}/all"
                    )
            job = Job(graph.as_graph_def().SerializeToString(), [Run({}, [], [merge.name])])
            self.assertEqual(Library(LIBRARY).perform(job, None).runs, [[]])
            reader = tf.train.load_checkpoint(f"{folder}/all")
            for name, value in {**values, "matrix": matrix}.items():
                np.testing.assert_array_equal(reader.get_tensor(name), value)

    def test_event_files_are_read_back(self):
        raw = tf.raw_ops
        with tempfile.TemporaryDirectory() as folder:
            with tf.Graph().as_default() as graph:
                writer = raw.SummaryWriter()
                steps = [
                    raw.CreateSummaryFileWriter(
                        writer=writer, logdir=folder, max_queue=9, flush_millis=9999, filename_suffix=""
                    ),
                    raw.WriteScalarSummary(writer=writer, step=1, tag="loss", value=0.5),
                    raw.WriteSummary(writer=writer, step=2, tensor=[1, 2], tag="pair", summary_metadata=b"\x12\x01P"),
                ]
            Library(LIBRARY).perform(
                Job(graph.as_graph_def().SerializeToString(), [Run({}, [], [s.name]) for s in steps]), None
            )
            version, scalar, pair = tf.compat.v1.train.summary_iterator(str(next(Path(folder).glob("*tfevents*"))))
        self.assertEqual(
            (version.file_version, scalar.step, scalar.summary.value[0].simple_value), ("brain.Event:2", 1, 0.5)
        )
        self.assertEqual(
            (list(tf.make_ndarray(pair.summary.value[0].tensor)), pair.summary.value[0].metadata.display_name),
            ([1, 2], "P"),
        )


if __name__ == "__main__":
    unittest.main()
