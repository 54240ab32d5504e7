"""Fourier transforms."""

from gradient_suite import case, const, normal, np, op, tf

COMPLEX = np.complex128

for name in ["FFT", "IFFT", "FFT2D", "IFFT2D", "FFT3D", "IFFT3D"]:
    op(name, normal(2, 3, 2, 4, dtype=COMPLEX))
op("FFT", normal(5, dtype=np.complex64))
op("IFFT", normal(2, 0, dtype=COMPLEX))
for lengths in [[6], [5], [1], [2], [3, 4], [4, 5]]:
    suffix, bins = "2D" * (len(lengths) - 1), [*lengths[:-1], lengths[-1] // 2 + 1]
    # Python's own values are good only to single precision.
    op(f"RFFT{suffix}", normal(2, *lengths), np.int32(lengths), Tcomplex=tf.complex128, tolerance=1e-6)
    spectrum = normal(2, *bins, dtype=COMPLEX)
    op(f"IRFFT{suffix}", spectrum, const(lengths), Treal=tf.float64, python=lengths != [1], tolerance=1e-6)
op("RFFT", normal(0, 4, dtype=np.float32), const([4]))
op("IRFFT", normal(3, dtype=np.complex64), const([4]))
# The input is longer than the transform reads.
op("RFFT2D", normal(4, 7), const([3, 4]), Tcomplex=tf.complex128, python=False)
op("IRFFT2D", normal(4, 5, dtype=COMPLEX), const([3, 4]), Treal=tf.float64, python=False)
case("stft", lambda x: tf.abs(tf.signal.stft(x, 6, 3, 8)), normal(2, 15), tolerance=1e-6)
