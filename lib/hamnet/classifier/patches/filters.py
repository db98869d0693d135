"""The patterns to look for: whitened patches of the training images, random or striking.

Moving them to k-means centres, as Coates, Lee and Ng do, gains nothing: see notebook 07.
"""

import numpy as np

from hamnet.kernels.patches import normalized_patches

SAMPLED_PATCHES = 6000  # to measure how neighbouring pixels vary together
LEAST_VARIANCE = 0.05  # a normalised patch with less is flat, and teaches nothing
WHITENING_FLOOR = 0.1  # directions that vary less are mostly noise, and are not blown up


def draw_filters(images: np.ndarray, side: int, k: int, rng: np.random.Generator) -> np.ndarray:
    """`k` filters, `(patch size, k)`, from `(n, C, H, W)` images."""
    patches = sample_patches(images, side, rng)
    matrix = whitening(patches)
    striking = [most_striking_patch(image, side, matrix) for image in images[: k // 2]]
    patterns = np.resize(np.vstack([striking, patches[:k]]), (k, patches.shape[1]))
    return as_filters(patterns @ matrix, matrix, patches)


def most_striking_patch(image: np.ndarray, side: int, matrix: np.ndarray) -> np.ndarray:
    """A random patch would hardly ever show a small defect."""
    patches, _, salience = normalized_patches(image, side)
    strength = salience * np.linalg.norm(matrix @ patches, axis=0)
    wraps = np.arange(len(strength)) % image.shape[2] > image.shape[2] - side
    return patches[:, np.where(wraps, -1, strength).argmax()]


def whitening(patches: np.ndarray) -> np.ndarray:
    """Removes the likeness of neighbouring pixels, so that a filter sees edges and not blobs."""
    variances, axes = np.linalg.eigh((patches.T @ patches).astype(float) / len(patches))
    return ((axes / np.sqrt(variances + WHITENING_FLOOR)) @ axes.T).astype(np.float32)


def as_filters(patterns: np.ndarray, matrix: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """Folds the whitening in, so that filters apply to plain patches and respond by about ±1."""
    filters = matrix @ (patterns / (np.linalg.norm(patterns, axis=1, keepdims=True) + 1e-6)).T
    return np.ascontiguousarray(filters / ((patches @ filters).std() + 1e-6), np.float32)


def sample_patches(images: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    """Normalised patches as rows, in random order."""
    samples, width = [], images.shape[3]
    for image in images:
        patches, _, _ = normalized_patches(image, side)
        places = rng.permutation(patches.shape[1])[: 3 * SAMPLED_PATCHES // len(images) + 1]
        samples.append(patches[:, places[places % width <= width - side]].T)
    patches = rng.permutation(np.concatenate(samples))
    contrasty = patches[(patches**2).mean(axis=1) > LEAST_VARIANCE]
    return (contrasty if len(contrasty) else patches)[:SAMPLED_PATCHES]
