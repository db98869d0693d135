"""The exercises of notebooks 05b, 06 and 07."""

from typing import Any

import numpy as np

from .kinds import Function, Value

CURVES = [
    (np.array([70, 85, 80, 75]), np.array([68, 82, 84, 71])),
    (np.array([50, 60, 70]), np.array([55, 72, 69])),
    (np.array([90, 80]), np.array([88, 70])),
]
PAIRED_RUNS = [
    (np.array([60.0, 70, 80, 90]), np.array([62.0, 71, 83, 92])),
    (np.array([5.0, 1, 3]), np.array([1.0, 4, 3])),
]
RESPONSES = [(np.arange(16.0).reshape(4, 4) ** 2, 2), (np.eye(6), 3), (np.eye(2, 4), 2)]


def _cells(responses: np.ndarray, cell: int) -> np.ndarray:
    return responses.reshape(len(responses) // cell, cell, -1, cell)


def _repainted(image: np.ndarray, threshold: float) -> np.ndarray:
    light = image > threshold
    return np.where(light, image[light].mean(), image[~light].mean())


EXERCISES: dict[str, Any] = {
    "what it says": Value(
        "too small",
        'Answer "for", "open", "too small" or "reversed".',
        [
            ("for", "The gain is real, but compare it with the smallest effect that matters."),
            ("open", "It is open only if the interval holds the smallest effect that matters, 1."),
            ("reversed", "Reversed would be a loss that matters. This is a gain."),
        ],
    ),
    "more runs": Value(
        160,
        "An interval's width falls as one over the root of the number of runs.",
        [
            (40, "That only halves it: the width falls with the root of the number."),
            (20, "The width falls with the root of the number, so it takes many more."),
        ],
    ),
    "loss since the best epoch": Function(
        lambda validation, test: test[validation.argmax()] - test[-1],
        CURVES,
        "Find the best epoch with validation.argmax(), and read both accuracies from test.",
        [
            (lambda v, t: t.max() - t[-1], "The test images chose that epoch, which flatters it."),
            (lambda v, t: v.max() - v[-1], "Choose on validation, but measure on test."),
            (lambda v, t: t[-1] - t[v.argmax()], "A loss is the earlier accuracy minus the last."),
        ],
    ),
    "connections": Value(
        576,
        "Add the Hamming layer's weights to Maxnet's.",
        [
            (512, "That is the Hamming layer. Maxnet has connections too."),
            (568, "Each Maxnet node also feeds itself."),
            (4032, "That is the Hopfield net."),
        ],
    ),
    "repaint": Function(
        _repainted,
        [(np.array([10, 30, 150, 250]), 127), (np.array([[0, 50], [60, 100]]), 50)],
        "Make a mask, image > threshold, and use np.where with the mean of each side.",
        [
            (
                lambda image, t: 255 * (image > t),
                "That is the baseline. Use each side's mean gray.",
            ),
            (lambda image, t: _repainted(image, t - 0.5), "A pixel on the threshold is dark."),
        ],
    ),
    "paired error": Function(
        lambda a, b: (b - a).std(ddof=1) / np.sqrt(len(a)),
        PAIRED_RUNS,
        "Subtract run by run. Divide the differences' std(ddof=1) by the root of their number.",
        [
            (lambda a, b: (b - a).std() / np.sqrt(len(a)), "Nearly: use std(ddof=1) for a sample."),
            (lambda a, b: (b - a).std(ddof=1), "That is one run's spread. Divide by √n."),
            (
                lambda a, b: np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / len(a)),
                "That treats the runs as unrelated. Subtract first, so that luck cancels.",
            ),
        ],
    ),
    "response by hand": Value(
        3.5,
        "Multiply the two place by place, add up, and subtract the threshold.",
        [(4, "That is the dot product. The response is how far it exceeds 0.5.")],
    ),
    "rounding by hand": Value(
        [1, -1, 1, -1],
        "The first is rounded to 1, which leaves an error of −0.6 to add to the second.",
        [
            ([1, 1, 1, -1], "Those are the plain signs. Carry each error on to the next weight."),
            ([1, 1, 1, 1], "The error is what was wanted minus what was chosen."),
        ],
    ),
    "pooling": Function(
        lambda responses, cell: _cells(responses, cell).mean(axis=(1, 3)),
        RESPONSES,
        "Reshape to (rows, cell, columns, cell), and average over the two axes of length cell.",
        [
            (lambda r, c: _cells(r, c).sum(axis=(1, 3)), "Take the mean, not the sum."),
            (lambda r, c: _cells(r, c).max(axis=(1, 3)), "That is max pooling. Take the mean."),
            (lambda r, c: r[::c, ::c], "That keeps one place a cell, so a shift would lose it."),
        ],
    ),
}
