"""The elementwise parts of a training step, each fused into one pass over memory."""

import numpy as np

from hamnet.kernels import kernel

MEAN_DECAY, SQUARE_DECAY = 0.9, 0.999  # Adam's β₁ and β₂
f32 = np.float32


@kernel
def adam_update(
    weights: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rate: float,
    shrink: float,
) -> None:
    """Kingma and Ba's update; `rate` includes the bias correction."""
    step, keep = f32(rate), f32(1 - shrink)
    for i in range(len(weights)):
        m = f32(MEAN_DECAY) * mean[i] + f32(1 - MEAN_DECAY) * gradient[i]
        v = f32(SQUARE_DECAY) * square[i] + f32(1 - SQUARE_DECAY) * gradient[i] * gradient[i]
        # Idle weights would decay into subnormal numbers, on which processors are very slow.
        mean[i] = f32(0) if abs(m) < f32(1e-20) else m
        square[i] = f32(1e-30) if v < f32(1e-30) else v
        weights[i] = keep * weights[i] - step * m / (np.sqrt(v) + f32(1e-8))


@kernel
def softmax_cross_entropy(sums: np.ndarray, labels: np.ndarray, smoothing: float) -> float:
    """The summed loss. Overwrites `sums` with the loss's derivative, softmax minus target."""
    loss = 0.0
    for n, row in enumerate(sums):
        top = row.max()
        loss += top - (1 - smoothing) * row[labels[n]] - smoothing * row.mean()
        total = row.dtype.type(0)
        for k in range(len(row)):
            row[k] = np.exp(max(row[k] - top, row.dtype.type(-40)))  # no subnormal numbers
            total += row[k]
        for k in range(len(row)):
            row[k] = row[k] / total - smoothing / len(row)
        row[labels[n]] -= 1 - smoothing
        loss += np.log(total)
    return loss


@kernel
def mean_and_variance(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column of whole numbers, as float32."""
    sums, squares = np.zeros(table.shape[1]), np.zeros(table.shape[1])
    for row in table:
        for i in range(len(row)):
            sums[i] += row[i]
            squares[i] += float(row[i]) ** 2
    mean = sums / len(table)
    return mean.astype(f32), np.maximum(squares / len(table) - mean**2, 0).astype(f32)


@kernel
def scaled(table: np.ndarray, shift: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`(table - shift) * scale` as float32."""
    out = np.empty(table.shape, f32)
    for n in range(len(table)):
        for i in range(table.shape[1]):
            out[n, i] = (f32(table[n, i]) - shift[i]) * scale[i]
    return out


@kernel
def round_in_turn(guess: np.ndarray, pull: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """Round each row of `guess` to ±1, given the error's `pull` on it and the rows' `overlap`."""
    rounded = np.empty_like(pull)
    for i in range(len(guess)):
        for c in range(guess.shape[1]):
            # The guess counts twice: for the training rows, and for images that differ from them.
            rounded[i, c] = 1 if pull[i, c] + 2 * guess[i, c] > 0 else -1
        for later in range(i + 1, len(guess)):
            for c in range(guess.shape[1]):
                pull[later, c] -= overlap[later, i] * (rounded[i, c] - guess[i, c])
    return rounded
