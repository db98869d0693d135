"""Checks on input that several algorithms share."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from hamnet.pixels import as_array


def finite_floats(values: ArrayLike, name: str) -> np.ndarray:
    """`values` as a contiguous float array; float32 stays float32 unless it is tiny."""
    array = as_array(values)
    if array.dtype.kind not in "buif" or array.size == 0:
        raise ValueError(f"{name} must be a non-empty array of real numbers")
    is_single = array.dtype == np.float32
    if array.dtype.kind == "f":
        limit = 1e17 if is_single else 1e150  # beyond it, squares overflow
        peak = np.abs([float(array.min()), float(array.max())]).max()
        if not peak < limit:
            raise ValueError(f"{name} must hold no NaN, no infinity and nothing beyond ±{limit:g}")
        is_single = is_single and not 0 < peak < 1e-10  # below it, squared differences vanish
    return np.ascontiguousarray(array, np.float32 if is_single else np.float64)


def check_count(value: object, name: str) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")


def check_labels(labels: ArrayLike) -> None:
    """NumPy would turn a number among names into a name, and so merge `1` with `"1"`."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind != "O":
        return
    kinds = {isinstance(label, str) for label in np.asarray(labels, object).flat}
    if len(kinds) > 1:
        raise ValueError("labels must be all strings or all numbers, with none missing")
