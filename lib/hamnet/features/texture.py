"""Texture: statistics of the gray-level co-occurrence matrix (paper 2, section 1.9)."""

import numpy as np
import scipy

from hamnet.kernels.regions import count_pairs


def plain_cooccurrence(image: np.ndarray, down: int, right: int, levels: int) -> np.ndarray:
    """The definition: how often levels `i` and `j` lie that far apart, in either order."""
    counts = np.zeros((levels, levels), int)
    height, width = image.shape
    for y, x in np.ndindex(height, width):
        if 0 <= y + down < height and 0 <= x + right < width:
            counts[image[y, x], image[y + down, x + right]] += 1
    return counts + counts.T


LEVELS = 16
DISTANCES = (1, 2, 4)
# Haralick's angles as (down, right). Pairs count both ways, so up-right is also down-left.
DIRECTIONS = {0: (0, 1), 45: (1, -1), 90: (1, 0), 135: (1, 1)}
MEASURES = ("energy", "contrast", "correlation", "homogeneity", "entropy")
NAMES = [f"{m} at {d} px, {angle}°" for d in DISTANCES for angle in DIRECTIONS for m in MEASURES]


def cooccurrence(images: np.ndarray, distance: int, angle: int, levels: int) -> np.ndarray:
    """Symmetric counts, `(n, levels, levels)`, for `(n, H, W)` images of values below `levels`."""
    if images.min() < 0 or images.max() >= levels:
        raise ValueError(f"pixels must run from 0 to {levels - 1}")
    down, right = DIRECTIONS[angle]
    counts = count_pairs(images, down * distance, right * distance, levels)
    return counts + counts.transpose(0, 2, 1)


def haralick(counts: np.ndarray) -> np.ndarray:
    """The `MEASURES` of each matrix, `(n, 5)`. Energy is the angular second moment."""
    p = counts / np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1)
    i, j = np.indices(p.shape[1:])

    def expected(values: np.ndarray) -> np.ndarray:
        return np.einsum("nij,ij->n", p, values.astype(float))

    contrast = expected((i - j) ** 2)
    variance = expected(i * i) - expected(i) ** 2
    # In a symmetric matrix, contrast = 2 (variance - covariance). A flat image correlates fully.
    correlation = 1 - contrast / np.maximum(2 * variance, 1e-12)
    energy, entropy = (p * p).sum(axis=(1, 2)), scipy.special.entr(p).sum(axis=(1, 2))
    return np.column_stack(
        [energy, contrast, correlation, expected(1 / (1 + (i - j) ** 2)), entropy]
    )


def describe(gray: np.ndarray) -> np.ndarray:
    """Features of uint8 `(n, H, W)` images."""
    coarse = gray // (256 // LEVELS)
    return np.hstack(
        [
            haralick(cooccurrence(coarse, d, angle, LEVELS))
            for d in DISTANCES
            for angle in DIRECTIONS
        ]
    )
