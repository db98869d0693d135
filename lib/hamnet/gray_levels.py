"""K-means on an image's gray levels, which needs only their histogram."""

import numpy as np
from numpy.typing import ArrayLike

from hamnet.checks import check_count, finite_floats
from hamnet.clustering import Clustering, lloyd, plain_kmeans, starting_centers, warn_if_unfinished
from hamnet.kernels.levels import count_exceeded, count_levels
from hamnet.kernels.threads import in_chunks, sum_of_chunks
from hamnet.pixels import as_array


def plain_kmeans_gray(image: np.ndarray, k: int) -> np.ndarray:
    """The definition: every pixel is a sample. Returns the `k` grays, darkest first."""
    pixels = image.reshape(-1, 1).astype(float)
    return np.sort(plain_kmeans(pixels, k).ravel())


CHUNK = 1 << 20  # pixels
MAX_OPTIMAL_LEVELS = 4096


def kmeans_gray(
    image: ArrayLike,
    k: int,
    *,
    init: str | ArrayLike = "first",
    max_iter: int = 1000,
    random_state: int | None = 0,
) -> Clustering:
    """What `kmeans` finds for the pixels of a gray image, in a fraction of the time.

    Parameters
    ----------
    image
        `(H, W)`, of any real type.
    k, init, max_iter, random_state
        As in `kmeans`, except that the paper's start is the default.

    Returns
    -------
    A `Clustering`. Its `centers`, `(k,)`, ascend. Its `labels` have the image's shape and the
    smallest unsigned type.
    """
    pixels = _gray_pixels(image)
    levels, counts = histogram(pixels)
    given = init if isinstance(init, str) else np.reshape(init, (-1, 1))
    start = starting_centers(pixels.reshape(-1, 1), k, given, random_state)
    found = warn_if_unfinished(lloyd(levels[:, None].astype(float), counts, start, max_iter))
    history = found.history[:, found.centers[:, 0].argsort(), 0]
    brightest = levels[:-1][found.labels[1:] != found.labels[:-1]]  # of each cluster but the last
    labels = _label(pixels, brightest)
    return Clustering(history[-1], labels, found.n_iter, found.inertia, history, found.converged)


def optimal_gray(image: ArrayLike, k: int) -> Clustering:
    """The clustering of gray levels with the least inertia; Lloyd's steps may stop short of it.

    In one dimension clusters are intervals, so dynamic programming can try every set of cuts.
    At `k = 2` the cut is Otsu's threshold.

    Parameters
    ----------
    image
        `(H, W)`, with at most 4,096 distinct levels.
    k
        The number of centres.

    Returns
    -------
    A `Clustering` like that of `kmeans_gray`, with `n_iter` 0.
    """
    check_count(k, "k")
    pixels = _gray_pixels(image)
    levels, counts = histogram(pixels)
    if len(levels) > MAX_OPTIMAL_LEVELS:
        raise ValueError(f"the exact optimum takes at most {MAX_OPTIMAL_LEVELS} distinct levels")
    values = levels.astype(float) - float(levels[0])
    # Running totals over the levels: of the pixels, of their values, and of their squares.
    n, s, ss = (np.append(0, np.cumsum(counts * values**power)) for power in range(3))
    size = n - n[:, None]
    # cost[i, j] is the inertia of one cluster that holds levels i to j - 1.
    cost = ss - ss[:, None] - (s - s[:, None]) ** 2 / np.maximum(size, 1)
    cost[size <= 0] = np.inf
    best, last_cuts = cost[0], []
    for _ in range(min(k, len(levels)) - 1):
        candidates = best[:, None] + cost
        best = candidates.min(axis=0)
        last_cuts.append(candidates.argmin(axis=0))
    cuts = [len(levels)]
    for last_cut in reversed(last_cuts):
        cuts.insert(0, last_cut[cuts[0]])
    edges = np.array([0, *cuts])
    centers = np.diff(s[edges]) / np.diff(n[edges]) + float(levels[0])
    labels = _label(pixels, levels[edges[1:-1] - 1])
    return Clustering(centers, labels, 0, max(float(best[-1]), 0.0), centers[None], True)


def histogram(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct gray levels, ascending, and how many pixels have each."""
    flat = pixels.ravel()
    if flat.dtype not in (np.uint8, np.uint16):
        levels, counts = np.unique(flat, return_counts=True)
        return levels, counts.astype(float)
    counts = sum_of_chunks(
        lambda rows: count_levels(flat[rows], 256**flat.itemsize), len(flat), CHUNK
    )
    levels = counts.nonzero()[0]
    return levels.astype(flat.dtype), counts[levels].astype(float)


def _label(pixels: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    flat, labels = pixels.ravel(), np.zeros(pixels.size, np.min_scalar_type(len(thresholds)))
    in_chunks(lambda rows: count_exceeded(flat[rows], thresholds, labels[rows]), len(flat), CHUNK)
    return labels.reshape(pixels.shape)


def _gray_pixels(image: ArrayLike) -> np.ndarray:
    pixels = as_array(image)
    if pixels.ndim not in (1, 2) or pixels.size == 0:
        raise ValueError(f"expected a gray image of shape (H, W), not {pixels.shape}")
    if pixels.dtype in (np.uint8, np.uint16):
        return np.ascontiguousarray(pixels)
    return finite_floats(pixels, "image").astype(float, copy=False)
