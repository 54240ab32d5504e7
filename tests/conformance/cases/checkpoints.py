import functools
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from suite import NUMBERS, graph, normal, op, some, steps

raw, F32 = tf.raw_ops, tf.float32
MATRIX, WORDS = normal(200, 4), some(bytes, 5)
PARTS = ["200 4 0,70:-", "200 4 70,130:0,1", "200 4 70,130:1,3"]
PIECES = [MATRIX[:70], MATRIX[70:, :1], MATRIX[70:, 1:]]


def save(prefix, names, values, slices=None):
    return raw.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=slices or [""] * len(names), tensors=values)


def restore(prefix, name, dtype=F32, part=""):
    return raw.RestoreV2(prefix=prefix, tensor_names=[name], shape_and_slices=[part], dtypes=[dtype])[0]


def files_of(write):
    with tempfile.TemporaryDirectory() as folder:
        write(folder)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def write_both_versions(folder):
    save(f"{folder}/new", ["w", "w", "w", "words"], [*PIECES, WORDS], [*PARTS, ""])
    for shard, (part, piece) in enumerate(zip(PARTS, PIECES, strict=True)):
        names, parts = ["w", f"words{shard}"], [part, ""]
        name = f"{folder}/old-0000{shard}-of-00003"
        raw.SaveSlices(filename=name, tensor_names=names, shapes_and_slices=parts, data=[piece, WORDS])


FILES = files_of(write_both_versions)
for prefix, words in [("new", "words"), ("old-?????-of-00003", "words1")]:
    for arguments in [
        ["w"], [words, tf.string], ["w", F32, "200 4 60,20:-"], ["w", F32, "200 4 -:2,1"], ["absent"], ["w", tf.int32],
        ["w", F32, "100 4 0,20:-"],
    ]:  # fmt: skip
        graph("restore", functools.partial(restore, prefix, *arguments), files=FILES)
op("Restore", "old-*", "w", dt=F32, files=FILES)
graph("restore_absent", lambda: restore("nowhere", "w"))

DATA = "new.data-00000-of-00001"
flipped = {**FILES, DATA: FILES[DATA][:9] + bytes([FILES[DATA][9] ^ 1]) + FILES[DATA][10:]}
graph("restore_flipped", lambda: restore("new", "w"), files=flipped)
cut = {**FILES, DATA: FILES[DATA][:100]}
graph("restore_cut", lambda: restore("new", "w"), files=cut, differs=("a cut file is lost data", 15))

for dtype in [*NUMBERS, bool, bytes]:
    graph("round_trip", lambda x: steps(save("a/b", ["x"], [x]), restore("a/b", "x", x.dtype)), some(dtype, 3, 2))
graph("round_trip_empty", lambda x: steps(save("a", ["x"], [x]), restore("a", "x")), normal(0, 2))
graph("saved_twice", lambda x: save("a", ["x", "x"], [x, x]), normal(2))
graph("slice_misfit", lambda x: save("a", ["x"], [x], ["9 0,3"]), normal(2))


def sharded(*pieces):
    names = [raw.ShardedFilename(basename="temporary/part", shard=shard, num_shards=3) for shard in range(3)]
    saves = [save(name, ["w"], [piece], [part]) for name, piece, part in zip(names, pieces, PARTS, strict=True)]
    merge = raw.MergeV2Checkpoints(checkpoint_prefixes=names, destination_prefix="whole")
    return steps(names, saves, merge, restore("whole", "w"), raw.ReadFile(filename="whole.data-00001-of-00003"))


graph("sharded", sharded, *PIECES)
graph("merge_absent", lambda: raw.MergeV2Checkpoints(checkpoint_prefixes=["absent"], destination_prefix="whole"))
graph(
    "same_data_file",
    lambda *x: steps(save("a", ["w", "words"], x), raw.ReadFile(filename="a.data-00000-of-00001")),
    MATRIX,
    WORDS,
)

op("ReadFile", "note", files={"note": b"a\0b"})
op("ReadFile", "absent")
graph("write_file", lambda: steps(raw.WriteFile(filename="a/b", contents="text"), raw.ReadFile(filename="a/b")))
graph("timestamp", lambda: raw.Timestamp() > np.float64(1.7e9))
