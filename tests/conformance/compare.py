"""How our outcome of a job may differ from the reference's: only by knowing more."""

import ml_dtypes
import numpy as np

LEAST_TOLERANCE = {np.dtype(np.float16): 4e-3, np.dtype(ml_dtypes.bfloat16): 3e-2}
INVALID_ARGUMENT, NOT_FOUND, UNIMPLEMENTED = 3, 5, 12


def lacks_kernel(error):
    """Whether the reference has no kernel for the dtypes, which Tenrill may have, or else reports as unimplemented."""
    return error[0] in (INVALID_ARGUMENT, NOT_FOUND) and ("No OpKernel was" in error[1] or "No registered" in error[1])


def value_difference(ours, theirs, tolerance):
    """Floats are judged against the largest value of their tensor."""
    (our_dtype, got), (their_dtype, want) = ours, theirs
    if (our_dtype, got.shape) != (their_dtype, want.shape):
        return f"dtype {our_dtype} {list(got.shape)}, expected dtype {their_dtype} {list(want.shape)}"
    if want.dtype.kind in "biuO":
        wrong = np.asarray(got != want)
    else:
        tolerance = max(tolerance, LEAST_TOLERANCE.get(want.dtype, 0))
        got, want = got.astype(np.complex128), want.astype(np.complex128)
        finite = np.isfinite(want)
        with np.errstate(invalid="ignore"):
            close = np.abs(got - want) <= tolerance * np.abs(want[finite]).max(initial=0)
        wrong = ~np.where(finite, close, (got == want) | (np.isnan(got) & np.isnan(want)))
    if not wrong.any():
        return None
    at = np.flatnonzero(wrong)[0]
    return f"{wrong.sum()} of {wrong.size} differ; element {at} is {ours[1].flat[at]!r}, not {theirs[1].flat[at]!r}"


def shape_difference(ours, theirs, real):
    """Our static shape must be true, and say at least what the reference's rightly does."""

    def covers(loose, sharp):
        if loose is None or sharp is None:
            return loose is None
        return len(loose) == len(sharp) and all(size in (-1, other) for size, other in zip(loose, sharp, strict=True))

    if ours == theirs or (covers(ours, real) and (covers(theirs, ours) or not covers(theirs, real))):
        return None
    return f"static shape {ours}, but the reference's is {theirs} and the real one {real}"


def first_error(outcome):
    return outcome.error or next((run for run in outcome.runs if isinstance(run, tuple)), None)


def difference(job, ours, theirs, case):
    """Why `ours` is wrong, or None."""
    our_error, their_error = first_error(ours), first_error(theirs)
    if case.differs:
        return None if (our_error or (0,))[0] == case.differs[1] else f"expected code {case.differs[1]}: {our_error}"
    if their_error and lacks_kernel(their_error):
        return None if not our_error or our_error[0] != 13 else f"failed with {our_error}"
    if ours.error or theirs.error:
        # Sharper inference may find at import what the reference finds when it runs.
        same = our_error and their_error and our_error[0] == their_error[0] and ours.error
        return None if same else f"import: ours {ours.error or ('later', our_error)}; the reference's {their_error}"
    for number, (run, got, want) in enumerate(zip(job.runs, ours.runs, theirs.runs, strict=True)):
        if isinstance(got, tuple) or isinstance(want, tuple):
            if not (isinstance(got, tuple) and isinstance(want, tuple) and got[0] == want[0]):
                our_text, their_text = (side if isinstance(side, tuple) else "succeeds" for side in (got, want))
                return f"run {number}: ours {our_text}; the reference's {their_text}"
            continue
        for name, our_value, their_value in zip(run.fetches, got, want, strict=True):
            real = list(their_value[1].shape)
            found = value_difference(our_value, their_value, case.tolerance)
            if found := found or shape_difference(ours.shapes[name], theirs.shapes[name], real):
                return f"run {number}, {name}: {found}"
    return None
