import numpy as np
import tensorflow as tf
from suite import array, graph, integers, normal, some, steps

raw = tf.raw_ops


def versioned(name, version, table, **arguments):
    return getattr(raw, name + version)(table_handle=table, **arguments)


def fixed(version, keys, values, queries, default, initializer="InitializeTable", **options):
    def build(keys, values, queries, default):
        table = getattr(raw, f"HashTable{version}")(key_dtype=keys.dtype, value_dtype=values.dtype, shared_name="t")
        fill = versioned(initializer, version, table, keys=keys, values=values)
        found = versioned("LookupTableFind", version, table, keys=queries, default_value=default)
        size = versioned("LookupTableSize", version, table)
        return steps(fill, found) if options else steps(size, fill, [size, found], fill, found)

    graph(f"HashTable{version}", build, keys, values, queries, default, **options)


def mutable(name, version, keys, values, markers=None, **attrs):
    def build(keys, values):
        dtypes = {"value_dtype": values.dtype} | (markers or {"key_dtype": keys.dtype})
        table = getattr(raw, name + version)(shared_name="t", **dtypes, **attrs)
        insert = versioned("LookupTableInsert", version, table, keys=keys[1:], values=values[1:])
        found = versioned("LookupTableFind", version, table, keys=keys, default_value=values[0])
        state = [found, versioned("LookupTableSize", version, table)]
        exported = versioned("LookupTableExport", version, table, Tkeys=keys.dtype, Tvalues=values.dtype)
        restore = versioned("LookupTableImport", version, table, keys=exported[0], values=exported[1])
        # Only a dense table's order is defined.
        runs = [state, insert, state, exported if markers else tf.shape(exported[1]), restore, state]
        if version:
            runs += [versioned("LookupTableRemove", version, table, keys=keys[:2]), state, insert, state]
        return steps(*runs)

    is_broken = markers and not version
    graph(name + version, build, keys, values, differs=("the reference wants a deleted key", 0) if is_broken else None)


WORDS, NUMBERS = array(["a", "", "a rather long key, held on the heap", "b"]), np.int64([7, -3, 1 << 40, 23])
for version in ["V2", ""]:
    fixed(version, WORDS, NUMBERS, [["b", "c"], ["", "a"]], np.int64(-1))
    fixed(version, NUMBERS, WORDS, np.int64([23, 5]), "none", "LookupTableImport")
    fixed(version, [1, 2, 1], [0.5, 1.5, 0.5], 2, 0.0)
    fixed(version, [1, 2, 1], [0.5, 1.5, 2.5], 2, 0.0)
    fixed(version, WORDS[:0], NUMBERS[:0], WORDS, np.int64(-1))
    fixed(version, WORDS[:0], NUMBERS[:0], WORDS, np.int64(-1), "LookupTableImport")
    for keys in [WORDS, NUMBERS]:
        mutable("MutableHashTable", version, keys, normal(4))
        mutable("MutableHashTableOfTensors", version, keys, some(np.int64, 4, 3), value_shape=[3])
    for keys, empty, deleted in [
        (NUMBERS, np.int64(-1), np.int64(-2)),
        (WORDS, "-", "--"),
        (integers(0, 99, 6, 2, dtype=np.int64), np.int64([-1, -1]), np.int64([-1, -2])),
        (NUMBERS, np.int64(-3), np.int64(-2)),
    ]:
        markers = {"empty_key": empty, "deleted_key": deleted}
        if version:
            mutable(
                "MutableDenseHashTable",
                version,
                keys,
                normal(len(keys), 2),
                markers,
                value_shape=[2],
                initial_num_buckets=16,
            )
mutable("MutableDenseHashTable", "", NUMBERS, normal(4), {"empty_key": np.int64(-1)}, initial_num_buckets=4)
VOCABULARY = array([f"word{number}" for number in range(20000)])
fixed("V2", VOCABULARY, np.arange(20000), VOCABULARY[integers(0, 20000, 50000)], np.int64(-1), timed=True)


def misused(keys):
    table = raw.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64, shared_name="t")
    return steps(raw.LookupTableFindV2(table_handle=table, keys=keys, default_value=keys[0]))


graph("uninitialized", misused, NUMBERS)


def from_file(text, queries, default, version="V2", name="words.txt", **attrs):
    def build(queries, default):
        table = getattr(raw, f"HashTable{version}")(key_dtype=queries.dtype, value_dtype=default.dtype, shared_name="t")
        fill = versioned("InitializeTableFromTextFile", version, table, filename=name, **attrs)
        return steps(fill, fill, versioned("LookupTableFind", version, table, keys=queries, default_value=default))

    graph(f"InitializeTableFromTextFile{version}", build, queries, default, files={"words.txt": text})


BY_LINE = {"queries": ["b", "c", "a"], "default": np.int64(-1), "key_index": -2, "value_index": -1}
for text in [b"a\nb\nc\n", b"a\r\nb\r\nc", b"a\n\nb\n", b"a\nb\na\n"]:
    from_file(text, **BY_LINE)
for extra in [{"version": ""}, {"vocab_size": 2}, {"vocab_size": 4}, {"offset": 5}, {"name": "absent.txt"}]:
    from_file(b"a\nb\nc\n", **BY_LINE, **extra)
from_file(b"a\nb\n", np.int64([1, 2]), "?", key_index=-1, value_index=-2)
for text in [b"1.5,x,a\n-2,y,b\n", b"1.5,x\n", b"one,x,a\n"]:
    from_file(text, ["b", "a"], 0.0, key_index=2, value_index=0, delimiter=",")
