"""Maxnet: nodes inhibit each other until only the strongest is left (paper 1, section 2-2-1)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hamnet.checks import finite_floats
from hamnet.kernels.die_out import DEAD, count_steps


def plain_maxnet(a: np.ndarray, epsilon: float) -> np.ndarray:
    """The definition: the activations at each step, until only the leaders are alive."""
    trace = [a]
    while ((a > 0) & (a < a.max())).any():
        a = a - epsilon * (a.sum() - a)  # each node loses a share of all the others
        a[a <= DEAD * a.max()] = 0  # and stops at zero, give or take rounding
        trace.append(a)
    return np.array(trace)


MIN_EPSILON = 1e-12
MAX_TRACE_VALUES = 50_000_000
MIN_STEP_VALUES = 50  # a step takes as long as this many nodes would, however few it has


class Outcome(NamedTuple):
    """Plain numbers for one score vector, arrays for a batch."""

    winner: Any  #: the index of the last node alive; the lowest, if several are
    n_iter: Any
    tied: Any  #: whether several nodes share the top score, which no step can change


def maxnet_trace(scores: ArrayLike, epsilon: float | None = None) -> np.ndarray:
    """Run the recurrence `a ← max(0, a - ε (Σa - a))` until only the leaders are alive.

    It takes `(M,)` scores and an `epsilon` as `maxnet` does, and returns the activations at the
    start and after each step, `(n_iter + 1, M)`.
    """
    a, epsilon = _checked(scores, epsilon)
    if a.ndim != 1:
        raise ValueError("maxnet_trace takes one score vector; maxnet takes a batch")
    if (maxnet(a, epsilon).n_iter + 1) * max(len(a), MIN_STEP_VALUES) > MAX_TRACE_VALUES:
        raise ValueError("this trace is too long to keep; maxnet gives its length and its winner")
    return plain_maxnet(a, epsilon)


def maxnet(scores: ArrayLike, epsilon: float | None = None) -> Outcome:
    """How Maxnet's race ends, found without iterating.

    A step never changes the nodes' order, so the winner is the arg max.

    Parameters
    ----------
    scores
        `(M,)`, or a batch `(n, M)`; none negative.
    epsilon
        The inhibition. It must be below `1/M`; the default is `1/(M + 1)`.

    Returns
    -------
    An `Outcome`: the `winner`'s index, the steps `n_iter`, and whether the leaders `tied`.
    """
    a, epsilon = _checked(scores, epsilon)
    ascending = np.sort(a.reshape(-1, a.shape[-1]))
    n_iter = count_steps(ascending, epsilon)
    tied = (ascending[:, -2:-1] == ascending[:, -1:]).any(axis=1)
    if a.ndim == 1:
        return Outcome(int(a.argmax()), int(n_iter[0]), bool(tied[0]))
    return Outcome(a.argmax(axis=1), n_iter, tied)


def _checked(scores: ArrayLike, epsilon: float | None) -> tuple[np.ndarray, float]:
    a = finite_floats(scores, "scores").astype(float, copy=False)
    if a.ndim > 2 or np.ndim(scores) == 0:
        raise ValueError(f"scores must be a vector or a batch of rows, not {np.shape(scores)}")
    if a.min() < 0:
        raise ValueError("scores must not be negative")
    nodes = a.shape[-1]
    if epsilon is None:
        return a, 1 / (nodes + 1)
    if not MIN_EPSILON <= epsilon < 1 / nodes:
        raise ValueError(f"epsilon must be at least {MIN_EPSILON} and below 1/M = 1/{nodes}")
    return a, float(epsilon)
