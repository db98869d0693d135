"""Weighted means along one axis of a stack of images, for resizing and for blurring."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from hamnet.kernels import kernel
from hamnet.kernels.lanes import transposed

u64 = np.uint64


class Taps(NamedTuple):
    """For each new pixel along an axis, the old ones that it is a mean of."""

    places: np.ndarray  #: `(new pixels, taps)`
    weights: np.ndarray  #: likewise


def separable(images: np.ndarray, down: Taps, across: Taps, dtype: DTypeLike) -> np.ndarray:
    """`(n, H, W, C)` images through the taps `across`, and then through those `down`."""
    count, height, width, channels = images.shape
    new_height, new_width = len(down.places), len(across.places)
    # Only sums of whole rows vectorise, so the columns take their turn as rows.
    columns = transposed(np.ascontiguousarray(images).reshape(count, height, width * channels))
    columns = _weighted_rows(columns.reshape(count, width, channels * height), across, dtype)
    rows = transposed(columns.reshape(count, new_width * channels, height))
    return _weighted_rows(rows, down, dtype).reshape(count, new_height, new_width, channels)


def _weighted_rows(tables: np.ndarray, taps: Taps, dtype: DTypeLike) -> np.ndarray:
    out = np.empty((len(tables), len(taps.places), tables.shape[2]), dtype)
    _add_up_rows(tables, *taps, 0.5 if out.dtype.kind == "u" else 0.0, out)
    return out


@kernel
def _add_up_rows(
    tables: np.ndarray, places: np.ndarray, weights: np.ndarray, rounding: float, out: np.ndarray
) -> None:
    total = np.empty(tables.shape[2])
    for n in range(len(tables)):
        for row in range(len(places)):
            for x in range(len(total)):
                total[x] = rounding
            for tap in range(places.shape[1]):
                y, weight = u64(places[row, tap]), weights[row, tap]
                for x in range(len(total)):
                    total[x] += weight * tables[n, y, x]
            for x in range(len(total)):
                out[n, row, x] = total[x]
