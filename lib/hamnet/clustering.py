"""K-means by Lloyd's algorithm: the four steps of paper 1, section 2-1-1."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hamnet.checks import check_count, finite_floats
from hamnet.kernels.lloyd import Assignment, squared_errors


def plain_kmeans(samples: np.ndarray, k: int) -> np.ndarray:
    """The definition: the `k` centres of `(n, d)` samples. `kmeans` is faster, from any start."""
    centers = samples[:k]  # step 1
    while True:
        distances = np.linalg.norm(samples[:, None] - centers, axis=2)
        nearest = distances.argmin(axis=1)  # step 2, equation 1
        sets = [samples[nearest == j] for j in np.unique(nearest)]
        means = np.array([members.mean(axis=0) for members in sets])  # step 3, equation 3
        if np.array_equal(means, centers):  # step 4
            return centers
        centers = means


@dataclass(frozen=True)
class Clustering:
    """What k-means found."""

    centers: np.ndarray
    labels: np.ndarray  #: each sample's centre
    n_iter: int  #: passes made, counting the last one, in which no centre moved
    inertia: float  #: the summed squared distances to the centres (equation 2)
    history: np.ndarray  #: the centres at the start and after each pass
    converged: bool


def kmeans(
    samples: ArrayLike,
    k: int,
    *,
    init: str | ArrayLike = "k-means++",
    max_iter: int = 1000,
    random_state: int | None = 0,
) -> Clustering:
    """Cluster samples around `k` centres, by Lloyd's algorithm.

    Parameters
    ----------
    samples
        `(n, d)`: a row for each sample.
    k
        The number of centres. With fewer than `k` distinct samples there are fewer.
    init
        "k-means++", "first" (the first `k` distinct samples, as in the paper), "random", or a
        `(k, d)` array of centres.
    max_iter
        A run that reaches so many passes warns, and has `converged=False`.
    random_state
        The seed of "k-means++" and "random".

    Returns
    -------
    A `Clustering`, with `centers`, `(k, d)`; `labels`, `(n,)`; and `history`, `(n_iter + 1, k, d)`.
    """
    points = finite_floats(samples, "samples")
    if points.ndim != 2:
        raise ValueError(f"samples must have shape (n, d), not {points.shape}")
    start = starting_centers(points, k, init, random_state)
    return warn_if_unfinished(lloyd(points, np.ones(len(points)), start, max_iter))


def lloyd(samples: np.ndarray, weights: np.ndarray, start: np.ndarray, max_iter: int) -> Clustering:
    """Steps 2 to 4, on samples that each count `weights` times."""
    check_count(max_iter, "max_iter")
    centers = start.astype(samples.dtype)
    nearest, history, converged = Assignment(samples, weights, centers), [centers], False
    while not converged and len(history) <= max_iter:
        sums, sizes = nearest.update(centers)  # step 2, equation 1
        if not sizes.all():
            sums, sizes, labels = sums.copy(), sizes.copy(), nearest.labels.copy()
            _refill_empty_clusters(samples, weights, centers, labels, sums, sizes)
        means = (sums / sizes[:, None]).astype(samples.dtype)  # step 3, equation 3
        converged = means.tobytes() == centers.tobytes()  # step 4
        centers = means
        history.append(centers)
    if not converged:
        nearest.update(centers)
    labels = nearest.labels
    inertia = float((weights * squared_errors(samples, centers, labels)).sum())
    return Clustering(centers, labels, len(history) - 1, inertia, np.array(history), converged)


def _refill_empty_clusters(
    samples: np.ndarray,
    weights: np.ndarray,
    centers: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Give each empty cluster the worst-fitted sample that another cluster can spare."""
    errors = squared_errors(samples, centers, labels)
    for empty in np.flatnonzero(sizes == 0):
        while sizes[empty] == 0 and errors.max() >= 0:
            worst = errors.argmax()
            copies = (samples == samples[worst]).all(axis=1)
            errors[copies] = -1
            donor, weight = labels[worst], weights[copies].sum()
            if sizes[donor] > weight:
                sums[empty], sizes[empty], labels[copies] = weight * samples[worst], weight, empty
                sums[donor] -= sums[empty]
                sizes[donor] -= weight
        if sizes[empty] == 0:  # samples that differ by less than rounding
            sums[empty], sizes[empty] = centers[empty], 1


def starting_centers(
    samples: np.ndarray, k: int, init: str | ArrayLike, random_state: int | None
) -> np.ndarray:
    """Step 1. The centres are distinct, so there may be fewer than `k`."""
    check_count(k, "k")
    if not isinstance(init, str):
        given = finite_floats(init, "init")
        if given.shape != (k, samples.shape[1]):
            raise ValueError(f"init must have shape {(k, samples.shape[1])}, not {given.shape}")
        return given[: len(_first_distinct(samples, k))]
    if init == "first":
        return _first_distinct(samples, k)
    rng = np.random.default_rng(random_state)
    if init == "random":
        return _first_distinct(samples[rng.permutation(len(samples))], k)
    if init == "k-means++":
        return _spread_out(finite_floats(samples, "samples"), k, rng)
    raise ValueError(f"init must be 'first', 'random', 'k-means++' or an array, not {init!r}")


def _first_distinct(samples: np.ndarray, k: int) -> np.ndarray:
    """Looks at ever longer stretches, because the answer nearly always lies in the first."""
    found, start, length = samples[:0], 0, 32 * k
    while len(found) < k and start < len(samples):
        rows = np.concatenate([found, samples[start : start + length]])
        # A row compares much faster as one string of bytes. Adding 0 turns -0.0 into 0.0.
        strings = np.ascontiguousarray(rows + 0).view(f"V{rows.itemsize * rows.shape[1]}")
        found = rows[np.sort(np.unique(strings.ravel(), return_index=True)[1])[:k]]
        start, length = start + length, min(8 * length, 1 << 20)
    return found


def _spread_out(samples: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: draw a few samples in proportion to their squared distance from the centres
    so far, and keep the one that lowers the inertia most."""
    only_center = np.zeros(len(samples), np.int32)

    def distances_to(row: int) -> np.ndarray:
        return squared_errors(samples, samples[row : row + 1], only_center)

    chosen = [int(rng.integers(len(samples)))]
    distances = distances_to(chosen[0])
    while len(chosen) < k and distances.any():
        rows = rng.choice(len(samples), 2 + int(np.log(k)), p=distances / distances.sum())
        trials = [np.minimum(distances, distances_to(row)) for row in rows]
        best = int(np.argmin([trial.sum() for trial in trials]))
        distances = trials[best]
        chosen.append(rows[best])
    return samples[chosen]


def warn_if_unfinished(result: Clustering) -> Clustering:
    if not result.converged:
        warnings.warn(f"k-means had not converged after {result.n_iter} passes", stacklevel=3)
    return result
