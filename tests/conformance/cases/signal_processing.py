import numpy as np
import tensorflow as tf
from suite import COMPLEXES, const, normal, op, uniform

for axes, suffix in enumerate(["", "2D", "3D"], 1):
    for complex_type, real_type in zip(COMPLEXES, [np.float32, np.float64], strict=True):
        for shape in [(2, 4, 6, 8), (3, 5, 7), (0, 2, 2, 2), (4,)]:
            op("FFT" + suffix, normal(*shape, dtype=complex_type))
            op("IFFT" + suffix, normal(*shape, dtype=complex_type))
        for lengths in [(4, 6, 8), (3, 5, 7), (1, 1, 1), (4, 6, 20), (4, 6, -1)]:
            given = const(lengths[-axes:])
            op("RFFT" + suffix, normal(2, 4, 6, 8, dtype=real_type), given, Tcomplex=complex_type)
            op("IRFFT" + suffix, normal(2, 4, 6, 5, dtype=complex_type), given, Treal=real_type)
    op("FFT" + suffix, normal(16, 32, 256, dtype=np.complex64), timed=True)
    op("RFFT" + suffix, normal(16, 32, 256), const([16, 32, 256][-axes:]), timed=True)
    op("IRFFT" + suffix, normal(16, 32, 129, dtype=np.complex64), const([16, 32, 256][-axes:]), timed=True)

for samples, window, stride in [(100, 20, 7), (64, 32, 32), (5, 8, 2), (30, 1, 1), (30, 4, 9)]:
    for squared in (False, True):
        op("AudioSpectrogram", normal(samples, 2), window_size=window, stride=stride, magnitude_squared=squared)
op("AudioSpectrogram", normal(16000, 1), window_size=480, stride=160, timed=True)
for attrs in [
    {},
    {"filterbank_channel_count": 10, "dct_coefficient_count": 10, "lower_frequency_limit": 0.0},
    {"upper_frequency_limit": 8000.0},
    {"upper_frequency_limit": 9000.0, "differs": ("past half the sample rate, the reference gives only zeros", 0)},
    {"dct_coefficient_count": 50},
]:
    op("Mfcc", uniform(0, 9, 2, 3, 257), 16000, **attrs)
op("Mfcc", np.zeros((1, 1, 33), np.float32), 8000)
op("Mfcc", uniform(0, 9, 1, 98, 257), 16000, timed=True)

WAV = tf.audio.encode_wav(uniform(-1, 1, 20, 2), 8000).numpy()
for attrs in [{}, {"desired_channels": 1, "desired_samples": 5}, {"desired_channels": 3, "desired_samples": 30}]:
    op("DecodeWav", WAV, **attrs)
for damaged in [b"", b"RIFF", WAV[:50], WAV[:34] + b"\x08" + WAV[35:], WAV[:36] + b"LIST\x02\0\0\0ab" + WAV[36:]]:
    op("DecodeWav", damaged)
op("EncodeWav", uniform(-1.2, 1.2, 20, 2), 44100)
op("EncodeWav", normal(0, 1), 44100)
op("EncodeWav", normal(3, 1), 0)
op("EncodeWav", uniform(-1, 1, 100000, 2), 44100, timed=True)
op("DecodeWav", tf.audio.encode_wav(uniform(-1, 1, 100000, 2), 8000).numpy(), timed=True)
for lengths in [(5, 2), (18, 38), (7, 70)]:
    op("RFFT2D", normal(2, *lengths), const(lengths))
    op("IFFT2D", normal(2, *lengths, dtype=np.complex128))
