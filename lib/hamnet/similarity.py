"""Paper 1's two measures of how alike an input and its winning exemplar are."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hamnet.checks import finite_floats
from hamnet.kernels.levels import product_sums
from hamnet.kernels.threads import sum_of_chunks
from hamnet.pixels import as_array, usual_white


def plain_psnr(a: np.ndarray, b: np.ndarray) -> float:
    """The definition, for float images on the scale 0–255."""
    return 10 * np.log10(255**2 / np.mean((a - b) ** 2))


def plain_correlation(a: np.ndarray, b: np.ndarray) -> float:
    """The definition: MATLAB's `corr2`."""
    a, b = a - a.mean(), b - b.mean()
    return np.sum(a * b) / np.sqrt(np.sum(a * a) * np.sum(b * b))


def psnr(a: ArrayLike, b: ArrayLike, *, peak: float | None = None) -> float:
    """The peak signal-to-noise ratio, `10 log10(peak² / mean((a - b)²))`.

    Parameters
    ----------
    a, b
        Images of one shape.
    peak
        White. It may be left out for images that run from 0 to 255, and is never guessed for
        others: pass 1 for floats in 0–1, and 65535 for 16 bits.

    Returns
    -------
    Decibels; infinity if the images are identical.
    """
    a, b = as_array(a), as_array(b)
    x, y = _flat_pair(a, b)
    if peak is None:
        if not (_runs_to_255(a) and _runs_to_255(b)):
            raise ValueError(
                "these images do not both run from 0 to 255: bring them to one scale, and pass its "
                "white as `peak`, such as peak=1 or peak=65535"
            )
        peak = 255
    if not 0 < peak < math.inf:
        raise ValueError(f"peak must be positive and finite, not {peak!r}")
    if x.dtype == np.uint8:
        _, _, xx, yy, xy = _exact_sums(x, y)
        squared_error: float = xx + yy - 2 * xy
    else:
        squared_error = float(np.square(x - y).sum())
    return 10 * math.log10(float(peak) ** 2 * x.size / squared_error) if squared_error else math.inf


def correlation(a: ArrayLike, b: ArrayLike) -> float:
    """Pearson's correlation over all pixels, as MATLAB's `corr2`.

    It takes two images of one shape, and returns a number from -1 to 1, or NaN if one is constant.
    """
    x, y = _flat_pair(a, b)
    if x.dtype == np.uint8:
        sx, sy, xx, yy, xy = _exact_sums(x, y)
        xx, yy, xy = x.size * xx - sx * sx, x.size * yy - sy * sy, x.size * xy - sx * sy
    else:
        # Makes a constant image exactly zero, whatever its mean rounds to.
        x, y = x - x[0], y - y[0]
        x, y = x - x.mean(), y - y.mean()
        xx, yy, xy = x @ x, y @ y, x @ y
    if xx == 0 or yy == 0:
        return math.nan
    return max(-1.0, min(1.0, float(xy / (math.sqrt(xx) * math.sqrt(yy)))))


def _runs_to_255(image: np.ndarray) -> bool:
    if image.dtype == np.uint8 or not image.any():
        return True
    extremes = np.array([image.min(), image.max()], float)
    overshoot = 0 if image.dtype.kind == "u" else 255  # as added noise may cause
    in_range = extremes.clip(0, 255)
    return usual_white(in_range) == 255 and bool(np.abs(extremes - in_range).max() <= overshoot)


def _flat_pair(a: ArrayLike, b: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Both images as flat arrays: uint8 if both are, else float64."""
    x, y = as_array(a), as_array(b)
    if x.shape != y.shape:
        raise ValueError(f"the images differ in shape: {x.shape} and {y.shape}")
    if not (x.dtype == y.dtype == np.uint8 and x.size):
        x, y = (finite_floats(image, "an image").astype(float, copy=False) for image in (x, y))
    return x.ravel(), y.ravel()


def _exact_sums(x: np.ndarray, y: np.ndarray) -> list[int]:
    """Python's integers, because the products of these sums outgrow 64 bits."""
    return sum_of_chunks(lambda rows: product_sums(x[rows], y[rows]), len(x), 1 << 21).tolist()
