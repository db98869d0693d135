"""The exercises of notebooks 02 and 03."""

from typing import Any

import numpy as np

from hamnet.gray_levels import kmeans_gray, optimal_gray
from hamnet.hamming import plain_scores

from .kinds import Example, Function, Value

CLUSTERINGS = [
    (np.array([[0, 0], [3, 4], [9, 0], [10, 2]]), np.array([[0, 0], [10, 0]])),
    (np.array([[1], [2], [6], [20]]), np.array([[2], [19], [40]])),
    (np.array([[0, 1, 2], [5, 5, 9], [1, 1, 1.5]]), np.array([[1, 1, 1]])),
]
LETTERS = np.array([[1, 1, 1, 1, 1], [1, 0, 0, 0, 0], [0, 0, 1, 1, 0]]), ["A", "B", "C"]
INPUTS = [[1, 1, 0, 0, 0], [0, 0, 1, 1, 0], [1, 1, 1, 0, 1]]


def _distances(samples: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return np.linalg.norm(samples[:, None] - centers, axis=2)


def _poor_start_fault(numbers: Any) -> str:
    if np.shape(numbers) != (6,) or len(set(numbers)) < 6:
        return "Give a list of six different numbers."
    found, best = kmeans_gray(numbers, 3), optimal_gray(numbers, 3)
    if found.inertia < 2 * best.inertia:
        return (
            f"K-means ends at {found.centers.round(2)} with J = {found.inertia:.3g}, and the least "
            f"is {best.inertia:.3g}. Make two centres start in one tight pair."
        )
    return ""


EXERCISES: dict[str, Any] = {
    "one pass": Value(
        [0, 6.25],
        "Give each number to the nearer of 0 and 2. Then take the mean of each group.",
        [
            ([5 / 3, 10], "That is where k-means ends. Stop after one pass."),
            ([0, 6], "That is the median of the second group. A centre moves to the mean."),
            (
                [1, 23 / 3],
                "The number 2 lies right on the second centre, so it belongs to that one.",
            ),
            ([6.25, 0], "The numbers are right. Keep the centres in their order."),
        ],
    ),
    "inertia": Function(
        lambda s, c: (_distances(s, c).min(axis=1) ** 2).sum(),
        CLUSTERINGS,
        "Take each row's least distance, square it, and add them up.",
        [
            (
                lambda s, c: _distances(s, c).min(axis=1).sum(),
                "Square each distance before adding.",
            ),
            (lambda s, c: (_distances(s, c).min(axis=1) ** 2).mean(), "J is a sum, not a mean."),
            (
                lambda s, c: (_distances(s, c) ** 2).sum(),
                "Count only each sample's nearest centre.",
            ),
            (
                lambda s, c: (_distances(s, c).min(axis=0) ** 2).sum(),
                "Take the least along axis 1.",
            ),
        ],
    ),
    "farthest sample": Function(
        lambda s, c: s[_distances(s, c).min(axis=1).argmax()],
        CLUSTERINGS,
        "Find each sample's distance to its nearest centre, and see where that is largest.",
        [
            (
                lambda s, c: _distances(s, c).min(axis=1).argmax(),
                "That is its row. Return the sample.",
            ),
            (lambda s, c: _distances(s, c).min(axis=1).max(), "That is its distance. Use argmax."),
            (
                lambda s, c: s[_distances(s, c).max(axis=1).argmax()],
                "That one is far from one centre, but close to another. Only the nearest counts.",
            ),
        ],
    ),
    "poor start": Example(_poor_start_fault, "Give a list of six different numbers."),
    "scores by hand": Value(
        [4, 2],
        "Count the places where the input agrees with each exemplar. Two zeros agree too.",
        [
            ([1, 3], "Those are the distances. The score is N minus the distance."),
            ([2, 1], "You have counted the shared ones. Shared zeros count as well."),
            ([3, -1], "That is the dot product of the ±1 rows. Halve it, and add N/2."),
        ],
    ),
    "Maxnet by hand": Value(
        [4.5, 3.25, 0],
        "The first node loses a quarter of 5 + 1. All three use the old values.",
        [
            ([4.5, 3.25, -1.75], "Nearly: a node stops at zero."),
            ([3, 2, 0], "A node is inhibited by the others only, not by itself."),
            ([4.5, 3.625, 0], "All nodes change at once, so use the first node's old value."),
        ],
    ),
    "level bits": Function(
        lambda level, k: level > np.arange(k - 1),
        [(1, 4), (0, 2), (3, 4), (2, 6)],
        "Compare the level with each of 0, 1, …, k − 2.",
        [
            (
                lambda level, k: level >= np.arange(k - 1),
                "A bit asks whether the level is above: >.",
            ),
            (lambda level, k: level > np.arange(k), "There are k − 1 bits, not k."),
            (lambda level, k: level == np.arange(k - 1), "Each bit asks 'above?', not 'equal?'."),
        ],
    ),
    "classifier": Function(
        lambda x, e, names: names[plain_scores(x[None], e).argmax()],
        [(np.array(bits), *LETTERS) for bits in INPUTS],
        "Score the input against every exemplar, and return the name of the best.",
        [
            (
                lambda x, e, names: plain_scores(x[None], e).argmax(),
                "That is its row. Return its name.",
            ),
            (
                lambda x, e, names: names[plain_scores(x[None], e).argmin()],
                "That is the farthest. The winner has the highest score.",
            ),
            (
                lambda x, e, names: names[(e @ x).argmax()],
                "A dot product of 0s and 1s overlooks shared zeros, and so favours full exemplars.",
            ),
        ],
    ),
}
