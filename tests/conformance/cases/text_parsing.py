import numpy as np
import tensorflow as tf
from suite import array, const, graph, integers, op

train, io = tf.train, tf.io


def feature(values):
    if values is None:
        return train.Feature()
    kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
    return train.Feature(**{kind: {"value": values}})


def features(**named):
    return train.Features(feature={name: feature(values) for name, values in named.items()})


def example(**named):
    return train.Example(features=features(**named)).SerializeToString(deterministic=True)


def sequence(context, **lists):
    lists = {name: {"feature": list(map(feature, steps))} for name, steps in lists.items()}
    message = train.SequenceExample(context=features(**context), feature_lists={"feature_list": lists})
    return message.SerializeToString(deterministic=True)


def records(*items):
    return np.array(items, object)


EXAMPLES = records(example(a=[1, -2], b=[0.5], c=[b"x", b"yy"], d=[3, 4, 5, 6]), example(a=[3, 4], b=None, d=[7, 8]))
SPECS = [
    {
        "a": io.FixedLenFeature([2], tf.int64),
        "b": io.FixedLenFeature([], tf.float32, 9.0),
        "c": io.VarLenFeature(tf.string),
    },
    {
        "d": io.FixedLenSequenceFeature([2], tf.int64, True, -1),
        "c": io.RaggedFeature(tf.string),
        "z": io.VarLenFeature(tf.int64),
    },
    {"b": io.FixedLenFeature([], tf.float32)},
    {"a": io.FixedLenFeature([3], tf.int64)},
    {"a": io.VarLenFeature(tf.float32)},
]
for spec in SPECS:
    for given in [EXAMPLES, EXAMPLES[0], EXAMPLES[:0]]:
        graph("ParseExampleV2", lambda x, spec=spec: io.parse_example(x, spec), np.array(given, object))
graph("ParseExampleV2", lambda x: io.parse_example(x, SPECS[1]), records(b"\x0a\x7fcut short"))
graph("ParseExampleV2", lambda x: io.parse_example(x, SPECS[0]), np.tile(EXAMPLES, 2000), timed=True)
KINDS = {"sparse_types": [tf.string], "dense_shapes": [[2]]}
op("ParseExample", EXAMPLES, array([""])[:0], [const("c")], [const("a")], [np.int64([0, 0])], **KINDS)
op("ParseSingleExample", EXAMPLES[0, ...], [np.int64([])], num_sparse=1, sparse_keys=["c"], dense_keys=["a"], **KINDS)

SEQUENCES = records(
    sequence({"a": [1], "c": [b"x"]}, p=[[1.0, 2.0], [3.0, 4.0]], q=[[b"a"], None, [b"b", b"c"]]),
    sequence({"a": [2]}, p=[[5.0, 6.0]]),
)
CONTEXT = {"a": io.FixedLenFeature([], tf.int64), "c": io.VarLenFeature(tf.string)}
for lists in [
    {"p": io.FixedLenSequenceFeature([2], tf.float32), "q": io.VarLenFeature(tf.string)},
    {"q": io.RaggedFeature(tf.string), "z": io.FixedLenSequenceFeature([], tf.int64, True)},
    {"z": io.FixedLenSequenceFeature([], tf.int64)},
    {"p": io.FixedLenSequenceFeature([3], tf.float32)},
]:
    for given in [SEQUENCES, SEQUENCES[0, ...]]:
        graph("ParseSequenceExampleV2", lambda x, lists=lists: io.parse_sequence_example(x, CONTEXT, lists), given)
KINDS = {"context_sparse_types": [tf.string], "context_dense_shapes": [[]], "feature_list_sparse_types": [tf.string]}
KINDS |= {"feature_list_dense_types": [tf.float32], "feature_list_dense_shapes": [[2]]}
KEYS = {"context_sparse": "c", "context_dense": "a", "feature_list_sparse": "q", "feature_list_dense": "p"}
NAMED = {f"{kind}_keys": [key] for kind, key in KEYS.items()} | {f"N{kind}": 1 for kind in KEYS}
op(
    "ParseSequenceExample",
    SEQUENCES,
    array([""])[:0],
    [np.int64([])],
    feature_list_dense_missing_assumed_empty=[],
    **NAMED,
    **KINDS,
)
op(
    "ParseSingleSequenceExample",
    SEQUENCES[0, ...],
    ["z"],
    *([const(key)] for key in KEYS.values()),
    [np.int64([])],
    "",
    **KINDS,
)

DEFAULTS = [[7], np.float32([]), ["none"]]
for lines in [
    ["1,2.5,abc", ',1e3,"a ""b"", c"', " 3 ,4,"],
    "1,2,x",
    ["1,,x"],
    ["1,2"],
    ["x,2,y"],
    ['1,2,"x'],
    ['1,2,a"b'],
    [""],
]:
    op("DecodeCSV", lines, DEFAULTS)
op("DecodeCSV", ['NA;2;"x'], DEFAULTS, field_delim=";", use_quote_delim=False, na_value="NA")
op("DecodeCSV", ["1,x,2,y,z", "1,x,2,,"], DEFAULTS, select_cols=[0, 2, 3])
op("DecodeCSV", [f"{number},{number / 7},word{number}" for number in range(10000)], DEFAULTS, timed=True)

PLACES, SHAPE = np.int64([[0, 0], [0, 1], [2, 0]]), np.int64([3, 2])
SPARSE = [[PLACES, PLACES], [array(["a", "b", "c"]), np.int64([5, -6, 1 << 40])], [SHAPE, SHAPE]]
DENSE = [array([["x", "y"]] * 3), integers(0, 99, 3, 1, dtype=np.int64)]
for dtype, buckets in [(tf.string, 0), (tf.int64, 0), (tf.int64, 100)]:
    hashing = {"hashed_output": dtype == tf.int64, "num_buckets": buckets, "hash_key": 956888297470}
    op("SparseCross", *SPARSE, DENSE, out_type=dtype, internal_type=tf.int64, **hashing)
    ragged = [[array(["p", "q", "r"])], [np.int64([0, 1, 1, 3])]]
    op(
        "RaggedCross",
        *ragged,
        *SPARSE,
        DENSE,
        input_order="DSRSD",
        out_values_type=dtype,
        out_row_splits_type=tf.int32,
        **hashing,
    )
    kinds = {"out_values_type": dtype, "out_row_splits_type": tf.int64, **hashing}
    op("RaggedCross", *ragged, [], [], [], [DENSE[0]], input_order="RD", **kinds)
    op("RaggedCross", *ragged, *(part[:1] for part in SPARSE), [], input_order="SR", **kinds)
    op("RaggedCross", [np.int64([7, -8, 9])], ragged[1], [], [], [], DENSE, input_order="DRD", **kinds)
op("SparseCrossV2", *SPARSE, DENSE, "+")
op("SparseCrossV2", *SPARSE, [DENSE[0][:2]], "+")
for strong in [False, True]:
    op("SparseCrossHashed", *SPARSE, DENSE, np.int64(1000), strong, np.int64([1, 2]))
op(
    "SparseCrossHashed",
    [],
    [],
    [],
    [integers(0, 99, 4000, 3, dtype=np.int64)] * 2,
    np.int64(1000),
    False,
    np.int64([1, 2]),
    timed=True,
)
