"""From a learned layer to a Hamming net's prototypes.

With bits as ±1, a dot product is N minus twice the Hamming distance. So a prototype is a linear
unit whose weights must all be ±1.
"""

import numpy as np

from hamnet.kernels.steps import round_in_turn
from hamnet.kernels.threads import serial_blas

GROUP = 64  # bits that are rounded together


def bit_worth(weights: np.ndarray) -> float:
    """The weight that ±1 stands for."""
    return 2 * np.abs(weights).mean() + np.float32(1e-12)


@serial_blas()  # thousands of small products, for each of which threads would have to meet
def round_to_bits(bits: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """One prototype per class, `(classes, N)`, that reproduces a linear model's `scores` on `bits`.

    `weights`, `(N, classes)`, is a first guess. Taking its signs would lose much. Instead, weights
    are rounded one by one, each the way that best cancels the error left by those before it, as in
    dithering a picture.
    """
    unit = bit_worth(weights)
    guess = weights / unit
    rounded, columns = np.empty_like(guess), np.ascontiguousarray(bits.T)
    # Neighbouring bits are much alike, so each group takes its bits from far apart.
    stride = len(guess) // GROUP + 1
    groups = [slice(start, None, stride) for start in range(stride)]

    def signed(group: slice) -> np.ndarray:
        return columns[group] * np.float32(2) - 1

    error = scores / unit - sum(signed(group).T @ guess[group] for group in groups)
    for group in groups:
        x = signed(group)
        rounded[group] = round_in_turn(guess[group], x @ error / len(bits), x @ x.T / len(bits))
        error -= x.T @ (rounded[group] - guess[group])
    return rounded.T > 0
