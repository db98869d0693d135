"""How well a choice would do on new images, told from the training images alone.

Training the real net for each choice would take minutes. Kernel ridge regression stands in for it:
it behaves much alike, and one matrix inverse gives its answer for each image as if held out.
"""

from typing import NamedTuple

import numpy as np
import scipy  # which loads `special` only when it is used

from hamnet.classifier.random_features import standardizing
from hamnet.classifier.ridge import KernelRidge
from hamnet.images.batches import Batch
from hamnet.images.near_duplicates import extract_details
from hamnet.kernels.steps import scaled

RIDGE = 0.03  # how far a row's own score may stray from its target
GAINS = tuple(2 * 1.25 ** np.arange(13))  # from a regression's outputs to log odds
NEAREST_SHARE, MOST_NEAREST = 4, 9  # one in so many of a class, and at most so many


def kernel_matrices(features: np.ndarray, widths: tuple[int, ...]) -> np.ndarray:
    """`(parts, n, n)`: 1 for two images whose part is the same, and less the more it differs."""
    table, kernels = scaled(features, *standardizing(features, widths)), []
    for part in np.split(table, np.cumsum(widths)[:-1], axis=1):
        products = part @ part.T / np.float32(part.shape[1])
        kernels.append(
            np.exp((2 * products - products.diagonal() - products.diagonal()[:, None]) / 4)
        )
    return np.array(kernels)


def held_out_together(batch: Batch, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """`(n, n)` booleans: each image's group, and its nearest classmates, which may belong to it."""
    marks = extract_details(batch)
    alike = np.where(labels == labels[:, None], marks @ marks.T, -2)
    np.fill_diagonal(alike, 2)
    ranks = (-alike).argsort(axis=1).argsort(axis=1)
    nearest = ranks <= np.minimum(np.bincount(labels) // NEAREST_SHARE, MOST_NEAREST)[labels, None]
    own = groups == groups[:, None]
    leaves_some = ((labels == labels[:, None]) & ~(own | nearest)).any(axis=1, keepdims=True)
    return own | (nearest & leaves_some)


def held_out_scores(kernel: np.ndarray, labels: np.ndarray, together: np.ndarray) -> np.ndarray:
    """Each image's class scores, when it and those that go `together` with it are left out.

    `kernel` has the n images first, and may go on with augmented copies of each, which are left out
    with it.
    """
    copies = len(kernel) // len(labels)
    targets = np.eye(labels.max() + 1, dtype=np.float32)[np.tile(labels, copies)]
    ridge = KernelRidge(kernel.copy(), targets, RIDGE * copies)
    left_out = np.tile(together, copies)
    scores = np.empty_like(targets[: len(labels)])
    for size in np.unique(left_out.sum(axis=1)):
        images = np.flatnonzero(left_out.sum(axis=1) == size)
        rows = np.nonzero(left_out[images])[1].reshape(len(images), size)
        scores[images] = ridge.without(rows)[rows == images[:, None]]
    return scores


class CrossValidation(NamedTuple):
    """Scores a weighting of the parts' `kernel_matrices` on one sample of images."""

    labels: np.ndarray
    together: np.ndarray  #: as `held_out_together` gives it

    def losses(self, kernels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each image's held-out cross-entropy, at the best of `GAINS`."""
        return min(self._by_gain(kernels, weights), key=np.mean)

    def right(self, kernels: np.ndarray) -> np.ndarray:
        """1 for each image that is answered rightly, with equal weights, and else 0."""
        scores = held_out_scores(kernels.mean(axis=0), self.labels, self.together)
        return 1.0 * (scores.argmax(axis=1) == self.labels)

    def gain(self, kernels: np.ndarray, weights: np.ndarray) -> float:
        return GAINS[np.mean(self._by_gain(kernels, weights), axis=1).argmin()]

    def _by_gain(self, kernels: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        kernel = np.tensordot((weights / weights.sum()).astype(np.float32), kernels, 1)
        scores = held_out_scores(kernel, self.labels, self.together)
        right = np.arange(len(self.labels)), self.labels
        return [-scipy.special.log_softmax(gain * scores, axis=1)[right] for gain in GAINS]
