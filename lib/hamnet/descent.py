"""Gradient descent, epoch by epoch: paper 2, section VII, and today's refinements of it."""

import math
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from hamnet.kernels.steps import MEAN_DECAY, SQUARE_DECAY, adam_update
from hamnet.output.progress import bar


def plain_descent(
    weights: np.ndarray, gradient: Callable[[np.ndarray], np.ndarray], rate: float, steps: int
) -> np.ndarray:
    """The definition: move the weights a little way against the gradient, again and again."""
    for _ in range(steps):
        weights = weights - rate * gradient(weights)
    return weights


OPTIMIZERS = ("adam", "sgd")
SCHEDULES = ("cosine", "constant", "adaptive")
WARM_UP = 0.05  # the share of training over which a cosine schedule first rises
SPEED_UP, SLOW_DOWN = 1.05, 0.5  # of an adaptive rate, after a better and after a worse epoch


class Trainable(Protocol):
    parameters: np.ndarray
    gradient: np.ndarray

    def backward(self, x: np.ndarray, targets: np.ndarray) -> float: ...


def descend(
    model: Trainable,
    inputs: Callable[[np.ndarray], np.ndarray],
    targets: np.ndarray,
    rng: np.random.Generator,
    *,
    epochs: int,
    batch_size: int,
    rate: float,
    optimizer: str = "adam",
    schedule: str = "cosine",
    weight_decay: float = 0.0,
    progress: bool = False,
) -> Iterator[float]:
    """Train `model` in place and yield each epoch's mean loss; the caller decides when to stop.

    `inputs(rows)` gives the input vectors of those samples.
    """
    mean, square = np.zeros_like(model.parameters), np.zeros_like(model.parameters)
    starts = range(0, len(targets), batch_size)
    step, previous_loss = 0, math.inf
    counter = bar("learning", epochs * len(starts), "step", always=progress)
    for epoch in range(1, epochs + 1):
        order, loss = rng.permutation(len(targets)), 0.0
        for start in starts:
            rows = order[start : start + batch_size]
            loss += model.backward(inputs(rows), targets[rows]) * len(rows) / len(targets)
            step += 1
            now = rate * _cosine(step / (epochs * len(starts))) if schedule == "cosine" else rate
            if optimizer == "adam":
                unbiased = now * math.sqrt(1 - SQUARE_DECAY**step) / (1 - MEAN_DECAY**step)
                adam_update(
                    model.parameters, model.gradient, mean, square, unbiased, now * weight_decay
                )
            else:
                model.parameters -= now * (model.gradient + weight_decay * model.parameters)
        if not (math.isfinite(loss) and np.isfinite(model.parameters).all()):
            raise ValueError(
                f"training diverged in epoch {epoch}: lower the learning rate or scale the inputs"
            )
        if schedule == "adaptive":  # the "bold driver": speed up until the error rises
            rate *= SPEED_UP if loss < previous_loss else SLOW_DOWN
        previous_loss = loss
        counter.update(len(starts))
        yield loss
    counter.close()


def _cosine(progress: float) -> float:
    """Rises from 0 to 1 while warming up, then falls along a cosine."""
    return min(progress / WARM_UP, 0.5 + 0.5 * math.cos(math.pi * max(progress - WARM_UP, 0)))
