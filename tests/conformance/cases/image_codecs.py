import struct
import zlib

import numpy as np
import tensorflow as tf
from suite import const, graph, integers, op

raw = tf.raw_ops
# How many levels a JPEG's pixels may be from the reference's, whose default transform is itself approximate.
JPEG_LEVELS = 8


def contents(data):
    return np.array(data.numpy() if tf.is_tensor(data) else data, object)


def photo(height, width, channels):
    y, x, channel = np.ogrid[:height, :width, :channels]
    return np.uint8(128 + 100 * np.sin(y / 9 + channel) * np.cos(x / 13 - channel) + integers(0, 9, height, width, 1))


def bmp(image, sign=1):
    height, width, channels = image.shape
    rows = b"".join(row.tobytes().ljust(-(-width * channels // 4) * 4, b"\0") for row in image)
    header = struct.pack("<IIIIiiHH24x", 54 + len(rows), 0, 54, 40, width, sign * height, 1, 8 * channels)
    return contents(b"BM" + header + rows)


def gif(*frames):
    """Frames of 7-bit indices, stored without compression: each code is one byte."""
    data = b"GIF89a" + struct.pack("<HHBBB", 4, 3, 0x86, 0, 0) + bytes(integers(0, 256, 384, dtype=np.uint8))
    for frame in frames:
        codes = b"\x80" + frame.tobytes() + b"\x81"
        data += b"," + struct.pack("<HHHHBBB", 0, 0, *frame.shape[::-1], 0, 7, len(codes)) + codes + b"\0"
    return contents(data + b";")


def lossy(name, build, *inputs, **options):
    graph(name, lambda *x: tf.cast(build(*x), tf.float32), *inputs, tolerance=JPEG_LEVELS / 255, **options)


for own, dtype in [(3, np.uint8), (1, np.uint8), (2, np.uint8), (4, np.uint8), (3, np.uint16)]:
    image = integers(0, np.iinfo(dtype).max, 4, 5, own, dtype=dtype)
    for channels in [0, 1, 3, 4]:
        op("DecodePng", contents(raw.EncodePng(image=image)), channels=channels, dtype=dtype)
    op("DecodePng", contents(raw.EncodePng(image=image)), dtype=np.uint8 if dtype == np.uint16 else np.uint16)
    graph("EncodePng", lambda x: raw.DecodePng(contents=raw.EncodePng(image=x[None])[0], dtype=x.dtype), image)
op("EncodePng", photo(2, 2, 5))
PNG, FRAMES = contents(raw.EncodePng(image=photo(4, 5, 3))), integers(0, 128, 2, 3, 4, dtype=np.uint8)
for data in [
    gif(*FRAMES),
    gif(FRAMES[0]),
    gif(FRAMES[0], FRAMES[1, :2, :2]),
    PNG,
    bmp(photo(3, 5, 3)),
    b"",
    PNG.item()[:60],
]:
    for name in ["DecodeGif", "DecodeImage", "DecodeJpeg"]:
        op(name, contents(data))
    op("DecodeImage", contents(data), dtype=np.float32, expand_animations=False)
for own, channels, sign in [(3, 0, 1), (1, 0, -1), (4, 0, 1), (4, 3, 1), (3, 4, 1), (1, 3, 1)]:
    op("DecodeBmp", bmp(photo(3, 5, own), sign), channels=channels)
op("DecodeBmp", PNG)

JPEG, GREY = (contents(raw.EncodeJpeg(image=photo(40, 50, own))) for own in (3, 1))
for data, attrs in [(JPEG, {}), (JPEG, {"channels": 1}), (GREY, {}), (GREY, {"channels": 3}), (GREY, {"ratio": 4})]:
    lossy("DecodeJpeg", lambda x, attrs=attrs: raw.DecodeJpeg(contents=x, **attrs), data)
lossy("DecodeAndCropJpeg", lambda x: raw.DecodeAndCropJpeg(contents=x, crop_window=[3, 5, 20, 30]), JPEG)
op("DecodeAndCropJpeg", JPEG, const([30, 5, 20, 30]))
op("DecodeJpeg", contents(JPEG.item()[:-200]))
op("DecodeJpeg", JPEG, ratio=3)
op("ExtractJpegShape", JPEG)
op("ExtractJpegShape", PNG, output_type=np.int64)
for attrs in [{}, {"progressive": True, "chroma_downsampling": False, "optimize_size": True, "xmp_metadata": "<x/>"}]:
    lossy(
        "EncodeJpeg", lambda x, attrs=attrs: raw.DecodeJpeg(contents=raw.EncodeJpeg(image=x, **attrs)), photo(40, 50, 3)
    )
lossy(
    "EncodeJpegVariableQuality",
    lambda x: raw.DecodeJpeg(contents=raw.EncodeJpegVariableQuality(images=x, quality=95)),
    photo(40, 50, 1),
)
op("EncodeJpeg", photo(4, 4, 2))
lossy(
    "DecodeJpeg", lambda x: raw.DecodeJpeg(contents=x), contents(raw.EncodeJpeg(image=photo(480, 640, 3))), timed=True
)
op("DecodePng", contents(raw.EncodePng(image=photo(300, 400, 3))), timed=True)
op("DecodeJpeg", JPEG, dct_method="INTEGER_ACCURATE")
for end in [2, 30, 170]:
    op("ExtractJpegShape", contents(JPEG.item()[:end]))
op("ExtractJpegShape", contents(raw.EncodeJpeg(image=photo(9, 300, 1), progressive=True, xmp_metadata="<x/>")))


def segment(marker, body):
    return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body


def flat_jpeg(names, levels, *extra):
    """Each component is one block with only a mean: a code of one bit, seven bits of value, and an end."""
    bits = "".join(f"0{level:07b}0" for level in levels).ljust(40, "1")
    frame = struct.pack(">BHHB", 8, 8, 8, len(names)) + b"".join(bytes([name, 0x11, 0]) for name in names)
    tables = b"".join(bytes([kind, 1, *[0] * 15, value]) for kind, value in [(0x00, 7), (0x10, 0)])
    scan = bytes([len(names)]) + b"".join(bytes([name, 0]) for name in names) + b"\0\x3f\0"
    head = [
        *extra,
        segment(0xDB, bytes([0] + [8] * 64)),
        segment(0xC0, frame),
        segment(0xC4, tables),
        segment(0xDA, scan),
    ]
    return b"\xff\xd8" + b"".join(head) + int(bits, 2).to_bytes(5).replace(b"\xff", b"\xff\0") + b"\xff\xd9"


# Files as other programs write them, and with damage that libjpeg passes over.
TABLES = JPEG.item().index(b"\xff\xdb")
for data, channels in [
    *((flat_jpeg(b"RGB", [100, 20, 70]), channels) for channels in [0, 1]),
    (flat_jpeg(b"CMYK", [100, 20, 70, 10]), 0),
    (flat_jpeg(b"CMYK", [100, 20, 70, 110], segment(0xEE, b"Adobe\0\x64\0\0\0\0\0")), 3),
    (JPEG.item()[:TABLES] + b"\1\2" + JPEG.item()[TABLES:], 0),
    (JPEG.item()[:-2], 0),
]:
    lossy("DecodeJpeg", lambda x, channels=channels: raw.DecodeJpeg(contents=x, channels=channels), contents(data))
graph("DecodeJpeg", lambda x: tf.shape(raw.DecodeJpeg(contents=x)), contents(JPEG.item()[:-200] + b"\xff\xd9"))

for chunk in [b"sRGB\0", b"gAMA" + struct.pack(">I", 60000), b"gAMA" + struct.pack(">I", 100000)]:
    stored = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    plain = raw.EncodePng(image=photo(20, 30, 3)).numpy()
    op("DecodePng", contents(plain[:33] + stored + plain[33:]), channels=1)

ANIMATION = gif(*FRAMES).item()
for data in [ANIMATION[:-1], *(ANIMATION[:6] + struct.pack("<HH", side, side) + ANIMATION[10:] for side in [0, 2, 9])]:
    op("DecodeGif", contents(data))
