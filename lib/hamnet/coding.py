"""Paper 1's two ways from gray pixels to bits: fixed thresholds, or k-means on each image."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from hamnet.gray_levels import kmeans_gray
from hamnet.kernels.levels import cluster_levels
from hamnet.pixels import to_uint8


def plain_bits(image: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The definition: one bit for each pixel and each threshold that it might exceed.

    The baseline's thresholds are evenly spaced. The hybrid's lie between the k-means centres.
    """
    return np.concatenate([image.ravel() > threshold for threshold in thresholds])


@dataclass(frozen=True)
class Coded:
    """A stack of images, each reduced to `k` levels."""

    levels: np.ndarray  #: `(n, H, W)`: each pixel's level, from 0 to `k - 1`
    tones: np.ndarray  #: `(n, k)`: the gray that stands for each level
    n_iter: np.ndarray  #: `(n,)`: k-means passes; 0 without k-means

    @cached_property
    def bits(self) -> np.ndarray:
        """A row for each image, with `k - 1` bits per pixel: above level 0, above level 1, …

        The Hamming distance between two rows is then the sum of their level differences.
        """
        count, k = self.tones.shape
        above = self.levels.reshape(count, 1, -1) > np.arange(k - 1, dtype=np.uint8)[:, None]
        return above.reshape(count, -1)

    @cached_property
    def pictures(self) -> np.ndarray:
        """uint8 `(n, H, W)`, with each level painted in its gray."""
        tones = to_uint8(self.tones)
        return np.array([own.take(levels) for own, levels in zip(tones, self.levels, strict=True)])


#: Takes uint8 `(n, H, W)` images and the number of levels.
Coding = Callable[[np.ndarray, int], Coded]


def fixed_levels(images: np.ndarray, k: int) -> Coded:
    """The baseline: cut 0–255 into `k` equal bands, painted from black to white as by `im2bw`."""
    levels = (images * np.uint16(k) >> 8).astype(np.uint8)
    tones = np.tile(np.arange(k) * (255 / (k - 1)), (len(images), 1))
    return Coded(levels, tones, np.zeros(len(images), int))


def kmeans_levels(images: np.ndarray, k: int) -> Coded:
    """The hybrid method: each image's own `k` clusters, darkest first, painted by their centres."""
    labels, tones, passes = cluster_levels(np.ascontiguousarray(images).reshape(len(images), -1), k)
    levels = labels.reshape(images.shape)
    for n in np.flatnonzero(passes == 0):  # the unusual cases, which the compiled loop leaves
        found = kmeans_gray(images[n], k)
        # With fewer grays than levels, spread them out: white must be the top level in every image.
        places = np.rint(np.linspace(0, k - 1, len(found.centers))).astype(np.uint8)
        levels[n], passes[n] = places[found.labels], found.n_iter
        tones[n] = np.interp(np.arange(k), places, found.centers)
    return Coded(levels, tones, passes)


def cut_at(images: np.ndarray, thresholds: ArrayLike) -> Coded:
    """For any other coding: cut each of `(n, H, W)` images at its own `(n, k - 1)` thresholds.

    Each level is painted in the mean of its pixels, as k-means does it.
    """
    cuts = np.reshape(thresholds, (len(images), -1, 1, 1))
    levels = (images[:, None] > cuts).sum(axis=1, dtype=np.uint8)
    tones = np.empty((len(images), cuts.shape[1] + 1))
    for level in range(tones.shape[1]):
        inside = levels == level
        tones[:, level] = (images * inside).sum(axis=(1, 2)) / inside.sum(axis=(1, 2)).clip(1)
    return Coded(levels, tones, np.zeros(len(images), int))


CODINGS: dict[str, Coding] = {"hamming": fixed_levels, "hybrid": kmeans_levels}
MAX_LEVELS = 16


def check_levels(k: object) -> None:
    if not (isinstance(k, Integral) and 2 <= int(k) <= MAX_LEVELS):
        raise ValueError(f"k must be a whole number from 2 to {MAX_LEVELS}, not {k!r}")
