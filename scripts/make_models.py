"""Writes the small SavedModels and files of the demo and the tests, with Keras and TensorFlow. Run from the root."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
MODELS = Path("tests/models")


def fresh(folder: Path) -> str:
    shutil.rmtree(folder, ignore_errors=True)
    return str(folder)


def exclusive_or() -> None:
    inputs, labels = np.float32([[0, 0], [1, 0], [0, 1], [1, 1]]), np.float32([[0], [1], [1], [0]])
    layers = [keras.layers.Dense(8, "tanh"), keras.layers.Dense(1, "sigmoid")]
    model = keras.Sequential([keras.Input([2], name="bits"), *layers])
    model.compile(keras.optimizers.Adam(0.05), "binary_crossentropy")
    model.fit(inputs, labels, epochs=300, verbose=0)
    model.export(fresh(Path("bindings/c/samples/xor_model")), verbose=False)


def counter() -> None:
    """`scale` reads a variable that `add` writes."""
    module = tf.Module()
    module.weights = tf.Variable([[1.0, 2.0], [3.0, 4.0]])
    scale = tf.function(lambda x: tf.matmul(x, module.weights) + 1, [tf.TensorSpec([None, 2], name="x")])
    add = tf.function(lambda step: module.weights.assign_add(tf.fill([2, 2], step)), [tf.TensorSpec([], name="step")])
    tf.saved_model.save(module, fresh(MODELS / "counter"), signatures={"scale": scale, "add": add})


@contextmanager
def first_generation(name: str, as_text: bool = False) -> Iterator[tuple[Any, Any]]:
    builder = v1.saved_model.Builder(fresh(MODELS / name))
    with tf.Graph().as_default(), v1.Session() as session:
        yield builder, session
    builder.save(as_text)


def vocabulary() -> None:
    """Text form, two tag sets, a partitioned variable, and a table that is filled from an asset."""
    with tempfile.TemporaryDirectory() as folder, first_generation("vocabulary", as_text=True) as (builder, session):
        Path(folder, "words.txt").write_text("zero\none\ntwo\n")
        table = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(f"{folder}/words.txt", tf.string, -2, tf.int64, -1), 3
        )
        halves, values = v1.fixed_size_partitioner(2), tf.constant_initializer(5.0)
        scores = v1.get_variable("scores", [4], initializer=values, partitioner=halves, use_resource=False)
        index = table.lookup(v1.placeholder(tf.string, [], "word"))
        tf.multiply(tf.gather(tf.convert_to_tensor(scores), index), tf.cast(index, tf.float32), "score")
        session.run(v1.global_variables_initializer())
        extras = {
            "assets_collection": v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            "main_op": v1.tables_initializer(),
        }
        builder.add_meta_graph_and_variables(session, ["serve"], **extras)
        builder.add_meta_graph(["train", "gpu"])
    text = MODELS / "vocabulary/saved_model.pbtxt"
    text.write_text("".join(line.strip().replace(folder + "/", "") + "\n" for line in text.read_text().splitlines()))


def trespassers() -> None:
    """Models without variables whose initializers reach for files."""
    for name, action in {
        "writer": lambda: tf.io.write_file("written", "x"),
        "reader": lambda: tf.io.read_file("CMakeCache.txt").op,
    }.items():
        with first_generation(name) as (builder, session):
            builder.add_meta_graph_and_variables(session, ["serve"], main_op=action())
        (MODELS / name / "variables").rmdir()


def training_folder() -> None:
    """A MetaGraph and its checkpoint, as TensorFlow 1's Saver leaves them."""
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 2], "x")
        tf.matmul(x, v1.Variable([[2.0], [3.0]], name="w"), name="y")
        session.run(v1.global_variables_initializer())
        saver = v1.train.Saver(save_relative_paths=True)
        saver.save(session, fresh(MODELS / "training") + "/model.ckpt", global_step=7)


def program_inputs() -> None:
    """Files for `tenrill run`, as NumPy and TensorFlow write them."""
    folder, values = Path("tests/cli/inputs"), np.arange(1, 7).reshape(3, 2)
    np.save(folder / "int64.npy", values)
    np.save(folder / "fortran_big_endian.npy", np.asfortranarray(values.astype(">f8")))
    np.save(folder / "huge.npy", np.float64([[1, 1e300]]))
    np.save(folder / "words.npy", np.array(["a", "größe"]))
    np.save(folder / "objects.npy", np.array(["a", None]), allow_pickle=True)
    np.savez_compressed(folder / "named.npz", x=values.astype(np.float32), other=[1])
    pixels = np.uint8([[[255, 0, 0, 255], [0, 255, 0, 255]], [[0, 0, 255, 255], [51, 51, 51, 255]]])
    (folder / "rgba.png").write_bytes(tf.io.encode_png(pixels).numpy())
    (folder / "grey.JPG").write_bytes(tf.io.encode_jpeg(np.full([8, 8, 1], 128, np.uint8)).numpy())


def main() -> None:
    keras.utils.set_random_seed(1)
    exclusive_or()
    counter()
    vocabulary()
    trespassers()
    training_folder()
    program_inputs()
    for path in [*MODELS.glob("*/fingerprint.pb"), *Path("bindings").glob("**/fingerprint.pb")]:
        path.unlink()


if __name__ == "__main__":
    main()
