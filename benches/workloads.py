"""The models that `make bench` times. Each has one input and one float output, and random weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import applications, layers
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel


@dataclass
class Workload:
    # Whether its time goes on arithmetic, rather than on the cost of each call and op.
    is_large: bool
    build: Callable[[], Any]
    batch: int = 1


def dense(*widths: int) -> Any:
    hidden = [layers.Dense(width, "relu") for width in widths[1:-1]]
    return keras.Sequential([keras.Input(widths[:1]), *hidden, layers.Dense(widths[-1])])


def classifier(application: Callable[..., Any]) -> Callable[[], Any]:
    return lambda: application(weights=None, classifier_activation=None)


def text_encoder(tokens: int = 128, width: int = 384, depth: int = 6, heads: int = 12) -> Any:
    ids = keras.Input([tokens], dtype="int32")
    x = layers.LayerNormalization()(layers.Embedding(30522, width)(ids))
    for _ in range(depth):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(heads, width // heads)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(width)(layers.Dense(4 * width, "gelu")(x)))
    return keras.Model(ids, x)


def recurrent(cell: Callable[..., Any]) -> Callable[[], Any]:
    return lambda: keras.Sequential(
        [keras.Input([100, 32]), cell(128, return_sequences=True), cell(128), layers.Dense(8)]
    )


def unet() -> Any:
    x = image = keras.Input([128, 128, 3])
    skips = []
    for filters in (24, 48, 96):
        skips.append(layers.Conv2D(filters, 3, padding="same", activation="relu")(x))
        x = layers.MaxPool2D()(skips[-1])
    for skip in reversed(skips):
        x = layers.Concatenate()([layers.Conv2DTranspose(skip.shape[-1], 2, 2)(x), skip])
        x = layers.Conv2D(skip.shape[-1], 3, padding="same", activation="relu")(x)
    return keras.Model(image, layers.Conv2D(1, 1)(x))


def dilated_audio() -> Any:
    samples = keras.Input([4000, 1])
    x = layers.Conv1D(40, 1)(samples)
    for rate in (1, 2, 4, 8, 16, 32):
        value, gate = (
            layers.Conv1D(40, 2, padding="causal", dilation_rate=rate, activation=a)(x) for a in ("tanh", "sigmoid")
        )
        x = x + layers.Conv1D(40, 1)(value * gate)
    return keras.Model(samples, x)


def vision_transformer(width: int = 192, depth: int = 6, heads: int = 3) -> Any:
    image = keras.Input([224, 224, 3])
    x = layers.Reshape([-1, width])(layers.Conv2D(width, 16, 16)(image))
    for _ in range(depth):
        normal = layers.LayerNormalization()(x)
        x = x + layers.MultiHeadAttention(heads, width // heads)(normal, normal)
        x = x + layers.Dense(width)(layers.Dense(4 * width, "gelu")(layers.LayerNormalization()(x)))
    return keras.Model(image, layers.Dense(100)(layers.GlobalAveragePooling1D()(x)))


def mel_front_end() -> Any:
    def features(samples: Any) -> Any:
        power = tf.abs(tf.signal.stft(samples, 400, 160, 512)) ** 2
        mel = tf.tensordot(power, tf.signal.linear_to_mel_weight_matrix(64, 257, 16000, 20, 7600), 1)
        return tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(mel + 1e-6))[..., :20]

    return keras.Sequential([keras.Input([48000]), layers.Lambda(features, output_shape=(298, 20))])


def odd_channels() -> Any:
    stack = [keras.Input([75, 75, 5])]
    for filters in (19, 37, 75):
        stack += [layers.Conv2D(filters, 3, activation="relu"), layers.SeparableConv2D(filters, 5, padding="same")]
        stack += [layers.BatchNormalization(), layers.LeakyReLU(), layers.AveragePooling2D(2)]
    return keras.Sequential([*stack, layers.Flatten(), layers.Dense(11)])


WORKLOADS = {
    "one_add": Workload(False, lambda: keras.Sequential([keras.Input([1]), layers.Lambda(lambda x: x + x)])),
    "mlp_one_row": Workload(False, lambda: dense(16, 64, 64, 4)),
    "lstm": Workload(False, recurrent(layers.LSTM)),
    "gru": Workload(False, recurrent(layers.GRU)),
    "mel_front_end": Workload(False, mel_front_end),
    "mlp_batch": Workload(True, lambda: dense(784, 512, 256, 10), batch=256),
    "mobilenet_v2": Workload(True, classifier(applications.MobileNetV2)),
    "efficientnet_b0": Workload(True, classifier(applications.EfficientNetB0)),
    "resnet50": Workload(True, classifier(applications.ResNet50)),
    "densenet121": Workload(True, classifier(applications.DenseNet121)),
    "inception_v3": Workload(True, classifier(applications.InceptionV3)),
    "unet": Workload(True, unet, batch=2),
    "dilated_audio": Workload(True, dilated_audio),
    "text_encoder": Workload(True, text_encoder),
    "vision_transformer": Workload(True, vision_transformer, batch=2),
    "odd_channels": Workload(True, odd_channels, batch=6),
}


def multiply_adds(graph: Any) -> int:
    """Those of the products and convolutions outside loops, in their direct form."""

    def count(op: Any) -> int:
        shapes, elements = [tensor.shape for tensor in op.inputs], op.outputs[0].shape.num_elements
        if op.type == "Conv2D":
            return int(elements() * shapes[1][:3].num_elements())
        if op.type == "DepthwiseConv2dNative":
            return int(elements() * shapes[1][:2].num_elements())
        if op.type == "Conv2DBackpropInput":
            return int(shapes[2].num_elements() * shapes[1][:3].num_elements())
        if op.type == "Einsum":
            labels = op.get_attr("equation").decode().partition("->")[0].replace(",", "")
            return math.prod(dict(zip(labels, [*shapes[0], *shapes[1]], strict=True)).values())
        return int(elements() * shapes[0][-1])

    kinds = {"Conv2D", "DepthwiseConv2dNative", "Conv2DBackpropInput", "Einsum", "MatMul", "BatchMatMulV2"}
    return sum(count(op) for op in graph.get_operations() if op.type in kinds)


def export(workload: Workload, folder: Path) -> tuple[list[str], int]:
    """Writes the SavedModel and an input. Returns its input's and output's names, and its multiply-adds if large."""
    keras.utils.set_random_seed(0)
    model, random = workload.build(), np.random.default_rng(0)
    dtype, shape = model.inputs[0].dtype, model.inputs[0].shape[1:]

    def sample(batch: int) -> Any:
        values = (
            random.integers(30522, size=(batch, *shape))
            if dtype == "int32"
            else random.standard_normal((batch, *shape))
        )
        return values.astype(dtype)

    # Real statistics keep each layer's output from vanishing, so that comparing results means something.
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(sample(4), training=True)

    module = tf.Module()
    module.weights = [variable.value for variable in model.variables]
    serve = tf.function(lambda x: model(x, training=False), [tf.TensorSpec((None, *shape), dtype, "x")])
    tf.saved_model.save(module, str(folder / "model"), signatures=serve)
    (folder / "input.pb").write_bytes(tf.make_tensor_proto(sample(workload.batch)).SerializeToString())
    meta = SavedModel.FromString((folder / "model/saved_model.pb").read_bytes()).meta_graphs[0]
    signature = meta.signature_def["serving_default"]
    names = [info.name.partition(":")[0] for info in [*signature.inputs.values(), *signature.outputs.values()]]
    fixed = tf.function(serve.python_function).get_concrete_function(sample(workload.batch))
    return names, multiply_adds(fixed.graph) if workload.is_large else 0
