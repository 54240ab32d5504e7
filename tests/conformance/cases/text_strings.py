import gzip
import itertools
import zlib

import numpy as np
import tensorflow as tf
from suite import NUMBERS, SPECIAL, array, const, graph, integers, normal, op, some

WORDS = array([["Hello, World", " two  words\t"], ["", "naïve Straße 世界 😀"]])
LINES = array([" ".join(f"Word{number}" for number in row) for row in integers(0, 999, 4000, 8)])
BROKEN = array([b"a\xffb\x01", b"\xe4\xb8", b"ok"])

for dtype in [np.float32, *NUMBERS, bool, bytes]:
    op("AsString", some(dtype, 2, 3))
for style, fill in itertools.product([{}, {"scientific": True}, {"shortest": True}], ["", "0", "-", "+", "#"]):
    op(
        "AsString",
        np.append(SPECIAL, np.float32([1e-5, 123456.7, 1e20, 100])),
        width=9,
        precision=3,
        fill=fill,
        **style,
    )
for attrs in [{"width": 5, "fill": "0"}, {"precision": 2}, {"fill": "x"}, {"scientific": True}]:
    op("AsString", [-12, 7], **attrs)
op("AsString", normal(10000), timed=True)
for texts, dtype in itertools.product(
    [["1", " -25 ", "+7"], ["1.5e3", "inf", "0x1A"], ["3000000000"], [""]], [np.float32, np.int32, np.uint64]
):
    op("StringToNumber", texts, out_type=dtype)
op("StringToNumber", normal(20000).astype(str), timed=True)

for name, attrs in [
    ("StringLength", {}),
    ("StringLength", {"unit": "UTF8_CHAR"}),
    ("StringStrip", {}),
    ("StringLower", {}),
    ("StringUpper", {}),
    ("StringLower", {"encoding": "utf-8"}),
    ("StringUpper", {"encoding": "utf-8"}),
    ("EncodeBase64", {}),
    ("EncodeBase64", {"pad": True}),
    ("StringToHashBucket", {"num_buckets": 2**63 - 1}),
    ("StringToHashBucketFast", {"num_buckets": 2**63 - 1}),
    ("StringToHashBucketStrong", {"num_buckets": 2**63 - 1, "key": [3, -4]}),
    ("StaticRegexReplace", {"pattern": r"[^\w ]|\d", "rewrite": "_"}),
    ("StaticRegexFullMatch", {"pattern": r"[A-Z].*d"}),
    ("UnicodeDecode", {"input_encoding": "UTF-8"}),
    ("UnicodeTranscode", {"input_encoding": "UTF-8", "output_encoding": "UTF-16-BE"}),
]:
    op(name, WORDS, **attrs)
    op(name, LINES, timed=True, **attrs)
    if "Hash" in name:
        op(name, [integers(0, 256, length, dtype=np.uint8).tobytes() + b"." for length in range(600)], **attrs)
op("StringLower", WORDS, encoding="latin-1")
for data in [normal(3, 5), WORDS, WORDS[0], np.int64([]), normal(2, 0), normal()]:
    op("Fingerprint", data, "farmhash64")
op("Fingerprint", normal(2), "md5")
op("Fingerprint", normal(1000, 200), "farmhash64", timed=True)
for texts in [["SGk", "SGk=", "", "-_-_"], ["S"], ["+/+/"]]:
    op("DecodeBase64", texts)
for kind, data in [
    ("GZIP", gzip.compress(b"abc" * 99, mtime=0)),
    ("ZLIB", zlib.compress(b"abc" * 99)),
    ("", b"abc"),
    ("ZLIB", b"abcdef"),
    ("LZ4", b""),
]:
    op("DecodeCompressed", np.array([data], object), compression_type=kind)
for dtype, little in itertools.product([np.int16, np.uint8, np.float32, np.complex64], [True, False]):
    op("DecodeRaw", ["abcdefgh", "12345678"], out_type=dtype, little_endian=little)
for texts in [["abc"], ["ab", "abcd"], ["", ""]]:
    op("DecodeRaw", texts, out_type=np.int16)
for length in [4, 3, 0]:
    op("DecodePaddedRaw", ["ab", "abcdefgh"], const(length), out_type=np.int16)
for value in [normal(2, 3), WORDS, np.int64(3), some(bool, 0)]:
    op("SerializeTensor", value)
    op("ParseTensor", np.array(tf.io.serialize_tensor(value).numpy(), object), out_type=np.float32)

for unit, (position, length) in itertools.product(
    ["BYTE", "UTF8_CHAR"], [(1, 3), (-2, 9), (0, 0), (2, -1), (40, 1), ([1, -3], [2, 2])]
):
    op("Substr", WORDS[:, 1], position, length, unit=unit)
op("Substr", LINES, 3, 30, timed=True)
op("StringJoin", [WORDS, "x", WORDS], separator="--")
op("StringJoin", [WORDS, WORDS[0]])
op("StringJoin", [LINES, LINES], timed=True)
for axes, keep in itertools.product([1, [0], [-1, 0], [0, 2], np.int32([]), [3], [0, 0]], [False, True]):
    op("ReduceJoin", some(bytes, 2, 3, 2), const(axes), keep_dims=keep, separator=",")
op("ReduceJoin", LINES.reshape(-1, 8), const(1), timed=True)
for segments in [[1, 1], [[2, 0], [0, 2]], [0, 3], [0]]:
    op("UnsortedSegmentJoin", WORDS, segments, const(3), separator="|")
for separator in [" ", "", ", ", "o"]:
    for option in [False, True]:
        op("StringSplit", WORDS.ravel(), separator, skip_empty=option)
        op("StringSplitV2", WORDS.ravel(), separator, maxsplit=2 if option else -1)
for name in ["StringSplit", "StringSplitV2"]:
    op(name, WORDS, " ")
    op(name, LINES, " ", timed=True)
PADS = {"separator": " ", "left_pad": "<", "right_pad": ">"}
for widths, padding, short in [([2], 0, False), ([1, 3], -1, False), ([5], 1, True), ([3], 0, True), ([3], 9, False)]:
    op(
        "StringNGrams",
        list("abcdef"),
        np.int64([0, 4, 4, 5, 6]),
        ngram_widths=widths,
        pad_width=padding,
        preserve_short_sequences=short,
        **PADS,
    )
op(
    "StringNGrams",
    LINES,
    np.arange(0, 4001, 8),
    ngram_widths=[2],
    pad_width=0,
    preserve_short_sequences=False,
    timed=True,
    **PADS,
)

TEXTS = ["naïve 12 ٣ a-b", "", "a{b [x] <y>", "aaa&~"]
for pattern in [
    r"\w+", r"\d", r"\s", r"\W", r"\b", "a*", "", r"(a)|(b)", r"[\d\-a-c]", r"[[:alpha:]]+", r"\pL+", r"\p{^L}",
    "a{b", "a{2}", r"[\pL-_]", r"\pL{1,255}", r"[\p{Cs}\PC]", r"\pC", r"[\P{^N}\x{61}]", r"\p",
    r"[][]", r"[a&&~]", r"\<", r"\Q[x]\E", r"(?i)A.*", r"(?P<n>.)$", r"[!-/]", r"\141", "(", r"(a)\1",
]:  # fmt: skip
    op("RegexReplace", TEXTS, pattern, r"<\0>")
    op("RegexFullMatch", TEXTS, pattern)
for rewrite in [r"\2\1\\", r"\3", "$1"]:
    op("RegexReplace", TEXTS, r"(\w)(\w)?", rewrite, replace_global=False)

for errors, controls in itertools.product(["replace", "ignore", "strict"], [False, True]):
    policy = {"errors": errors, "replace_control_characters": controls, "input_encoding": "utf8"}
    op("UnicodeDecodeWithOffsets", BROKEN, Tsplits=np.int32, **policy)
    op("UnicodeTranscode", BROKEN, output_encoding="UTF-32-BE", replacement_char=63, **policy)
    op(
        "UnicodeEncode",
        [97, 0x4E16, 0xD800, -1, 0x1F600],
        np.int64([0, 2, 2, 5]),
        errors=errors,
        output_encoding="UTF-8",
    )
for encoding, text in [
    ("UTF-16-LE", "a😀b"),
    ("UTF-16", "a世b"),
    ("UTF-32-BE", "a😀b"),
    ("ISO-8859-1", "é"),
    ("Shift_JIS", "a世界b"),
    ("cp932", "a世界b"),
    ("cp936", "a世界b"),
    ("cp949", "a한b"),
    ("cp950", "a世界b"),
    ("l1", "\x80é"),
]:
    op("UnicodeDecodeWithOffsets", np.array([text.encode(encoding)], object), input_encoding=encoding)
op("UnicodeDecode", np.array([b"\0a"], object), input_encoding="ucs-2")
op("UnicodeDecode", WORDS, input_encoding="nonsense")
op("UnicodeEncode", [97, 98], np.int64([0, 3]), output_encoding="UTF-8")
op("UnicodeEncode", integers(32, 3000, 80000), np.arange(0, 80001, 20), output_encoding="UTF-8", timed=True)
op("UnicodeScript", [97, 0x4E16, 0x410, 32, -1, 0x110000, 0xD800, 0x378])
op("UnicodeScript", np.arange(0x500, dtype=np.int32), timed=True)

for value, edge in itertools.product(
    [integers(0, 99, 7, 2, 7), normal(9), WORDS, "a\n", [True], normal(2, dtype=np.float64), np.int32([])], [3, -1]
):
    op("StringFormat", [value, 1.5], template="{} and {}.", placeholder="{}", summarize=edge)
op("StringFormat", [1], template="none")
for condition in [True, False, [True, True]]:
    op("Assert", condition, ["why", normal(5)])
op("Print", normal(2), [WORDS], message="seen ", first_n=1)
op("PrintV2", "text")
op("PrintV2", "text", output_stream="nowhere")


def printed_to_file(text):
    with tf.control_dependencies([tf.raw_ops.PrintV2(input=text, output_stream="file://log.txt")]):
        return tf.io.read_file("log.txt")


graph("PrintV2", printed_to_file, "line")
op("StringFormat", [normal(2, dtype=np.float16), np.uint8([1])], template="%s %s")
