"""Trains on Tenrill what Python made, and reads the results back in Python: training.py LIBRARY."""

import ctypes as c
import sys
import tempfile
import unittest
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from library import Library, Output, Run

v1, ours = tf.compat.v1, Library(Path(sys.argv.pop(1)).resolve())
random = np.random.default_rng(0)
RATE = 0.05


class TrainingStep(c.Structure):
    _fields_ = (("step", c.c_void_p), ("initializer", c.c_void_p))


def checked(result):
    assert not ours.error(), ours.error()
    return result


class Model:
    """A graph and its session on Tenrill, from a SavedModel's folder or from a Python graph."""

    def __init__(self, source):
        self.graph, options = ours.handle("TF_NewGraph"), ours.handle("TF_NewSessionOptions")
        if isinstance(source, tf.Graph):
            encoded = source.as_graph_def().SerializeToString()
            buffer = ours.handle("TF_NewBufferFromString", encoded, c.c_size_t(len(encoded)))
            importing = ours.handle("TF_NewImportGraphDefOptions")
            checked(ours.call(None, "TF_GraphImportGraphDef", self.graph, buffer, importing, ours.status))
            self.session = ours.handle("TF_NewSession", self.graph, options, ours.status)
        else:
            loading = options, None, str(source).encode(), (c.c_char_p * 1)(b"serve"), 1, self.graph, None, ours.status
            self.session = checked(ours.handle("TF_LoadSessionFromSavedModel", *loading))

    def name(self, operation):
        return ours.call(c.c_char_p, "TF_OperationName", c.c_void_p(operation)).decode()

    def run(self, feeds, fetches, targets=()):
        arguments = ours.run_arguments(self.graph, self.session, Run(feeds, fetches, targets))
        checked(ours.call(None, "TF_SessionRun", *arguments))
        return [ours.from_tensor(c.c_void_p(tensor))[1] for tensor in arguments[6]]

    def trainable(self):
        found = (Output * 100)()
        return [
            self.name(o.oper)
            for o in found[: ours.call(c.c_int, "TNR_GraphTrainableVariables", self.graph, found, 100)]
        ]

    def gradient(self, y, x):
        ends, found = [c.byref(ours.output(self.graph, name)) for name in (y, x)], Output()
        checked(
            ours.call(None, "TF_AddGradients", self.graph, ends[0], 1, ends[1], 1, None, ours.status, c.byref(found))
        )
        return f"{self.name(found.oper)}:{found.index}"

    def trainer(self, kind, loss, **settings):
        """The name of a step whose optimizer is ready."""
        optimizer = ours.handle("TNR_NewOptimizer", kind.encode(), ours.status)
        for setting, value in settings.items():
            checked(ours.call(None, "TNR_OptimizerSet", optimizer, setting.encode(), c.c_double(value), ours.status))
        arguments = self.graph, None, optimizer, ours.output(self.graph, loss), None, 0, ours.status
        added = checked(ours.call(TrainingStep, "TNR_AddTrainingStep", *arguments))
        self.run({}, [], [self.name(added.initializer)])
        return self.name(added.step)

    def on_path(self, call, path, *options):
        checked(ours.call(None, call, self.session, str(path).encode(), *options, ours.status))

    def save(self, folder):
        self.on_path("TNR_SessionSaveModel", folder, None)


OPTIMIZERS = {
    "sgd": keras.optimizers.SGD,
    "momentum": lambda rate: keras.optimizers.SGD(rate, 0.9),
    "nesterov": lambda rate: keras.optimizers.SGD(rate, 0.9, nesterov=True),
    "adam": keras.optimizers.Adam,
    "adamw": keras.optimizers.AdamW,
    "adagrad": keras.optimizers.Adagrad,
    "adadelta": keras.optimizers.Adadelta,
    "rmsprop": keras.optimizers.RMSprop,
}
X, Y = "serving_default_x:0", "StatefulPartitionedCall:0"


class Training(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        keras.utils.set_random_seed(1)

    def export(self, module, function, x):
        module.serve = tf.function(function, input_signature=[tf.TensorSpec([None, *x.shape[1:]], x.dtype, "x")])
        tf.saved_model.save(module, self.folder, signatures=module.serve)
        return Model(self.folder)

    def in_python(self, x):
        model = tf.saved_model.load(str(self.folder))
        return next(iter(model.signatures["serving_default"](x=tf.constant(x)).values()))

    def test_optimizers_give_the_values_of_keras(self):
        """Rows that are looked up at every step move as in Keras, and the others not at all."""
        start, rows = random.standard_normal((5, 2)).astype(np.float32), [3, 0, 3]

        def loss(dense, table):
            return tf.reduce_sum(tf.sin(dense) * dense) + tf.reduce_sum(tf.cos(tf.gather(table, rows)))

        for kind, make in OPTIMIZERS.items():
            optimizer, expected = make(RATE), [keras.Variable(start), keras.Variable(start)]
            for _ in range(5):
                with tf.GradientTape() as tape:
                    value = loss(*expected)
                optimizer.apply(list(map(tf.convert_to_tensor, tape.gradient(value, expected))), expected)
            for is_resource in True, False:
                with self.subTest(kind=kind, is_resource=is_resource), tf.Graph().as_default() as graph:
                    variables = [v1.Variable(start, use_resource=is_resource) for _ in expected]
                    names = [tf.identity(tensor).name for tensor in (loss(*variables), *variables)]
                    model = Model(graph)
                    model.run({}, [], [variable.initializer.name for variable in variables])
                    step = model.trainer(kind, names[0], learning_rate=RATE)
                    for _ in range(5):
                        model.run({}, [], [step])
                    dense, table = model.run({}, names[1:])
                np.testing.assert_allclose(dense, expected[0].numpy(), atol=1e-5, err_msg=kind)
                np.testing.assert_allclose(table[rows], expected[1].numpy()[rows], atol=1e-5, err_msg=kind)
                np.testing.assert_equal(table[[1, 2, 4]], start[[1, 2, 4]])

    def test_adam_moves_a_bfloat16_variable(self):
        with tf.Graph().as_default() as graph:
            weight = v1.Variable(1.0, dtype=tf.bfloat16)
            loss = tf.cast(weight * weight, tf.float32).name
        model = Model(graph)
        model.run({}, [], [weight.initializer.name])
        model.run({}, [], [model.trainer("adam", loss, learning_rate=0.1)])
        self.assertAlmostEqual(float(model.run({}, [loss])[0]), 0.81, delta=0.03)

    def test_a_keras_model_is_fine_tuned_and_saved_over_itself(self):
        layers, x = keras.layers, random.integers(0, 30, (6, 5)).astype(np.int32)
        stack = [layers.Embedding(30, 8), layers.Bidirectional(layers.GRU(4, return_sequences=True))]
        stack += [
            layers.LSTM(6),
            layers.BatchNormalization(),
            layers.Dense(5, "swish"),
            layers.Dense(2),
        ]
        network, module = keras.Sequential([keras.Input([5], dtype="int32"), *stack]), tf.Module()
        module.weights = [variable.value for variable in network.variables]
        model = self.export(module, lambda x: tf.square(network(x) - 1), x)
        self.assertEqual(len(model.trainable()), len(network.trainable_variables))

        step, optimizer = model.trainer("sgd", Y), keras.optimizers.SGD()
        for _ in range(3):
            model.run({X: x}, [], [step])
            with tf.GradientTape() as tape:
                loss = module.serve(x)
            optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
        np.testing.assert_allclose(model.run({X: x}, [Y])[0], module.serve(x), rtol=1e-4)
        model.save(self.folder)
        np.testing.assert_allclose(self.in_python(x), module.serve(x), rtol=1e-4)

        again = Model(self.folder)
        self.assertEqual(again.trainable(), model.trainable())
        again.run({X: x}, [], [again.trainer("sgd", Y)])
        model.run({X: x}, [], [step])
        np.testing.assert_allclose(again.run({X: x}, [Y]), model.run({X: x}, [Y]), rtol=1e-5)

    def test_saved_custom_gradients_are_used(self):
        module, x = tf.Module(), np.float32([-1.7, -0.2, 0.4, 2.2])
        module.scale = tf.Variable(2.0)

        @tf.custom_gradient
        def rounded(x, unused):
            y = tf.round(x * module.scale)
            return y, lambda grad, variables: ((grad * tf.cos(x) * y * module.scale, None), [tf.reduce_sum(grad)])

        inner = tf.function(lambda x: rounded(x + 1, tf.constant(1)))
        model = self.export(module, lambda x: inner(x) * tf.nn.silu(x), x)
        with tf.GradientTape() as tape:
            y = module.serve(watched := tf.Variable(x))
        expected = tape.gradient(y, watched)
        for _ in range(2):
            np.testing.assert_allclose(model.run({X: x}, [model.gradient(Y, X)])[0], expected, rtol=1e-5)
            model.save(self.folder)
            np.testing.assert_allclose(self.in_python(x), y, rtol=1e-5)
            model = Model(self.folder)

    def test_tables_and_assets_are_saved(self):
        module, words, x = tf.Module(), self.folder / "words.txt", np.array([b"b", b"z"], object)
        words.write_text("a\nb\n")
        module.index = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1), 9
        )
        module.seen = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)

        def count(x):
            module.seen.insert(x, module.seen.lookup(x) + 10)
            return module.index.lookup(x) + module.seen.lookup(x)

        model = self.export(module, count, tf.constant(x))
        words.unlink()
        model.run({X: x}, [Y])
        model.save(self.folder / "copy")
        self.folder /= "copy"
        np.testing.assert_equal(self.in_python(x).numpy(), [21, 29])
        np.testing.assert_equal(Model(self.folder).run({X: x}, [Y])[0], [21, 29])

    def test_checkpoints_pass_both_ways(self):
        with tf.Graph().as_default() as graph, v1.Session() as session:
            variables = [v1.Variable([1.0, 2.0], name="old", use_resource=False), v1.Variable(3.0, name="new")]
            loss, saver = tf.reduce_sum(variables[0] * variables[1]), v1.train.Saver()
            session.run(v1.global_variables_initializer())
            saver.save(session, str(self.folder / "theirs"))
            model = Model(graph)
            model.on_path("TNR_SessionRestoreCheckpoint", self.folder / "theirs")
            step = model.trainer("adam", loss.name)
            model.run({}, [], [step])
            model.on_path("TNR_SessionSaveCheckpoint", self.folder / "ours")
            saver.restore(session, str(self.folder / "ours"))
            np.testing.assert_equal(session.run(loss), model.run({}, [loss.name])[0])
        # The optimizer's state comes back too, so the same steps follow.
        losses = [model.run({}, [loss.name], [step]) for _ in range(3)]
        model.on_path("TNR_SessionRestoreCheckpoint", self.folder / "ours")
        np.testing.assert_equal([model.run({}, [loss.name], [step]) for _ in range(3)], losses)

    def test_a_loaded_model_reads_pythons_own_checkpoint(self):
        module, x = tf.Module(), np.float32([1])
        module.scale = tf.Variable(2.0)
        model = self.export(module, lambda x: x * module.scale, x)
        module.scale.assign(5.0)
        model.on_path("TNR_SessionRestoreCheckpoint", tf.train.Checkpoint(module).write(str(self.folder / "later")))
        self.assertEqual(model.run({X: x}, [Y]), [5])

    def test_a_tensorflow_1_model_is_trained_and_saved(self):
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.placeholder(tf.float32, [None], "x")
            scale, shift = (v1.Variable(2.0, trainable=trains, use_resource=False) for trains in (True, False))
            y = tf.identity(x * scale + shift, "y")
            tf.identity(scale * 10, "unserved")
            session.run(v1.global_variables_initializer())
            v1.saved_model.simple_save(session, str(self.folder), {"x": x}, {"y": y})
        model = Model(self.folder)
        model.run({"x": np.float32([1])}, [], [model.trainer("sgd", "y", learning_rate=0.5)])
        model.save(self.folder)
        self.assertEqual(self.in_python(np.float32([2])), 5)
        self.assertEqual(Model(self.folder).run({}, ["unserved"]), [15])


if __name__ == "__main__":
    unittest.main()
