"""The exercises of notebooks 01, 04 and 05."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from .kinds import UNANSWERED, Example, Function, Value

SIGNALS = [
    (np.array([0.5, -0.2]), np.array([[1.0, 2], [-1, 3]]), np.array([0.1, 0.4])),
    (np.array([0.9, 0, 0.3]), np.array([[1.0, -2, 0.5]]), np.array([-0.3])),
]


def _gaps(counts: np.ndarray) -> np.ndarray:
    return np.abs(np.subtract(*np.indices(counts.shape)))


def _third_input_fault(extra: Any) -> str:
    values = [extra(a, b) for a in (0, 1) for b in (0, 1)]
    if any(value is ... for value in values):
        return UNANSWERED
    neither, second, first, both = map(float, values)
    if not np.isfinite([neither, second, first, both]).all():
        return "It must give a finite number for each of the four corners."
    if neither == both and first == second != both:
        return "That is XOR itself, or as good as. Find something simpler."
    if np.isclose(neither + both, first + second):
        return (
            "That is a weighted sum of the two inputs, which the unit can already make by itself."
        )
    return ""


EXERCISES: dict[str, Any] = {
    "stretch by hand": Value(
        63.75,
        "How far along the old range does 45 lie? It must lie as far along the new one.",
        [
            (114.75, "Subtract the old minimum first."),
            (53.125, "Divide by the width of the old range, not by its maximum."),
            (0.25, "That is its place on a scale from 0 to 1. Now go on to 0–255."),
        ],
    ),
    "half the error": Value(
        10 * np.log10(4),
        "What happens to the squared error? Put that factor into 10 log₁₀.",
        [
            (10 * np.log10(2), "The error is squared, so it falls to a quarter."),
            (-10 * np.log10(4), "A smaller error gives a higher PSNR."),
            (10 * np.log(4), "Use the logarithm to base 10, not the natural one."),
        ],
    ),
    "median filter": Function(
        lambda row: np.median(sliding_window_view(row, 3), axis=1),
        [(np.array(row),) for row in ([10, 10, 255, 10, 40, 40], [0, 0, 9, 9], [3, 1, 2])],
        "For each i from 1 to len(row) − 2, take np.median(row[i - 1 : i + 2]).",
        [
            (
                lambda row: sliding_window_view(row, 3).mean(axis=1),
                "That is the mean, which smears.",
            ),
            (
                np.median,
                "That is the median of the whole row. Take one for every three neighbours.",
            ),
        ],
    ),
    "stretch between limits": Function(
        lambda image, low, high: np.clip((image - low) / (high - low), 0, 1) * 255,
        [
            (np.array([0.0, 100, 110, 140, 255]), 100, 140),
            (np.array([[5.0, 60], [20, 10]]), 10, 50),
        ],
        "Use low and high in place of the image's own extremes, and np.clip what falls outside.",
        [
            (lambda image, low, high: (image - low) / (high - low) * 255, "Clip to 0–255."),
            (lambda image, low, high: np.clip(image, low, high), "Now stretch that to 0–255."),
        ],
    ),
    "circularity": Value(
        4 * np.pi * 4 / 10**2,
        "Take sides of 1 and 4, and use 4πA / P².",
        [
            (4 * np.pi * 4 / 10, "Square the perimeter."),
            (4 * np.pi * 4 / 5**2, "The perimeter has all four sides."),
            (0.25, "That is the aspect ratio."),
        ],
    ),
    "pairs by hand": Value(
        [[2, 2], [2, 4]],
        "There are five neighbouring pairs. Counted both ways, the four entries add up to ten.",
        [
            ([[1, 1], [1, 2]], "Count each pair both ways: add the transpose."),
            ([[1, 2], [2, 2]], "Equal neighbours are counted both ways too."),
        ],
    ),
    "homogeneity": Function(
        lambda counts: (counts / (1 + _gaps(counts) ** 2)).sum() / counts.sum(),
        [(np.array([[4, 1, 2], [1, 0, 3], [2, 3, 2]]),), (np.eye(2),), (np.ones((4, 4)),)],
        "Follow the contrast above: shares p, and i and j from np.indices(counts.shape).",
        [
            (lambda c: (c / (1 + _gaps(c) ** 2)).sum(), "Turn the counts into shares first."),
            (lambda c: (c / (1 + _gaps(c))).sum() / c.sum(), "Square the difference i − j."),
        ],
    ),
    "output signal": Value(
        -0.032,
        "Multiply y − t by the slope, y (1 − y).",
        [
            (0.032, "Mind the sign: it is y − t. The output is too low, so raising it lowers E."),
            (-0.2, "That is how E changes with y. Multiply by the sigmoid's slope."),
            (
                -0.2 * expit(0.8) * (1 - expit(0.8)),
                "y has been through the sigmoid already. The slope is just y (1 − y).",
            ),
        ],
    ),
    "one update": Value(
        0.62,
        "The gradient is δ times z. Subtract η times that from the weight.",
        [
            (0.38, "That goes up the slope. Subtract the gradient, which is negative here."),
            (0.7, "Multiply δ by the value at the weight's start, z."),
            (0.56, "Remember the learning rate."),
            (0.12, "That is the change. Add it to the weight."),
        ],
    ),
    "tanh signals": Function(
        lambda z, w, delta: (1 - z * z) * (w.T @ delta),
        SIGNALS,
        "Send delta_out back through W2.T, and multiply by the slope, 1 − z².",
        [
            (lambda z, w, d: z * (1 - z) * (w.T @ d), "That is the sigmoid's slope. Use 1 − z²."),
            (lambda z, w, d: w.T @ d, "Multiply by each hidden unit's slope."),
            (
                lambda z, w, d: (1 - z * z) * (w @ d) if w.shape == w.T.shape else None,
                "Going backward needs the transpose, W2.T.",
            ),
            (
                lambda z, w, d: (1 - np.tanh(z) ** 2) * (w.T @ d),
                "z has been through tanh already.",
            ),
        ],
    ),
    "third input": Example(_third_input_fault, "Write a function of two numbers that returns one."),
}
