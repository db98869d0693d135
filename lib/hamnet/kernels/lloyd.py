"""One pass of Lloyd's algorithm that skips the distances which cannot matter.

Each sample has an upper bound on the distance to its own centre, and a lower bound on that to each
*family* of neighbouring centres. When centres move, the bounds loosen by as much. While the upper
bound stays below a family's lower one, no centre of that family can be nearer (Hamerly 2010; Ding
and others 2015). So the clusters are exactly Lloyd's.
"""

from typing import NamedTuple

import numpy as np

from hamnet.kernels import inline, kernel
from hamnet.kernels.lanes import (
    BYTES,
    add_both,
    add_squared_gap,
    aligned_zeros,
    fill,
    least,
    load,
    where_less,
)
from hamnet.kernels.threads import sum_of_chunks

SLACK = 1.0005  # more than rounding can add up to
CHUNK_WORK, MIN_CHUNK, WORK_PER_SAMPLE = (
    20_000_000,
    2500,
    250,
)  # less would not repay waking a thread
u64 = np.uint64


class Bounds(NamedTuple):
    """What is known of each sample, from one pass to the next."""

    labels: np.ndarray  #: its centre, or -1
    upper: np.ndarray  #: on the distance to that centre
    lower: np.ndarray  #: `(n, families)`: on the distance to each family's other centres


class Centers(NamedTuple):
    """This pass's centres, and how far they have moved since the last."""

    points: np.ndarray  #: `(k, d)`
    panels: np.ndarray  #: the same as `(panels, d, lanes)`; spare lanes hold infinity
    indices: np.ndarray  #: `(panels, lanes)`: the centre in each lane, or `k` in a spare one
    family_of: np.ndarray
    moves: np.ndarray
    family_moves: np.ndarray  #: the greatest in each family


class Assignment:
    """Each sample's nearest centre, kept up to date. The lowest index wins a tie."""

    def __init__(self, samples: np.ndarray, weights: np.ndarray, centers: np.ndarray) -> None:
        self.samples, self.weights, self.centers = samples, weights, centers
        panels = _neighbours(centers, np.arange(len(centers)), BYTES // samples.itemsize)
        self.indices = np.array(panels, f"u{samples.itemsize}")  # as wide as a distance's lane
        families = min(len(panels), max(samples.shape[1], 4))  # no larger than the samples are
        self.labels = np.full(len(samples), -1, np.int32)
        self.upper = np.full(len(samples), np.inf, samples.dtype)
        self.lower = np.zeros((len(samples), families), samples.dtype)
        self.totals = np.zeros((len(centers), samples.shape[1] + 1))

    def update(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fill in `labels`, and return each cluster's weighted sum of samples and its weight."""
        arranged = _arrange(centers, self.centers, self.indices, self.lower.shape[1])
        self.centers = centers

        def reassign(rows: slice) -> np.ndarray:
            bounds = Bounds(self.labels[rows], self.upper[rows], self.lower[rows])
            return _reassign(self.samples[rows], self.weights[rows], arranged, bounds)

        chunk = max(MIN_CHUNK, CHUNK_WORK // (centers.size + WORK_PER_SAMPLE))
        if _add_loses_digits(self.totals, sum_of_chunks(reassign, len(self.samples), chunk)):
            self.forget()
            return self.update(centers)
        return self.totals[:, :-1], self.totals[:, -1]

    def forget(self) -> None:
        self.labels[:], self.upper[:], self.lower[:], self.totals[:] = -1, np.inf, 0, 0


def _neighbours(centers: np.ndarray, rows: np.ndarray, lanes: int) -> list[np.ndarray]:
    """Cut the centres into panels of `lanes` that lie close together."""
    if len(rows) <= lanes:
        return [np.append(rows, np.full(lanes - len(rows), len(centers)))]
    spread = centers[rows].astype(float) - centers[rows].mean(axis=0)
    order = rows[np.argsort(spread @ spread[(spread**2).sum(axis=1).argmax()], kind="stable")]
    half = -(-len(rows) // lanes) // 2 * lanes
    return _neighbours(centers, order[:half], lanes) + _neighbours(centers, order[half:], lanes)


@kernel
def _add_loses_digits(totals: np.ndarray, changes: np.ndarray) -> bool:
    """Add the changes. If a huge sample has left a sum, it has taken the others' digits with it."""
    lost = False
    for j in range(len(totals)):
        before = after = 0.0
        for axis in range(totals.shape[1]):
            before = max(before, abs(totals[j, axis]))
            totals[j, axis] += changes[j, axis]
            after = max(after, abs(totals[j, axis]))
        lost |= before > 1e4 * after
    return lost


@kernel
def _arrange(
    centers: np.ndarray, before: np.ndarray, indices: np.ndarray, families: int
) -> Centers:
    (k, d), (count, lanes) = centers.shape, indices.shape
    panels = aligned_zeros(count * d * lanes, centers).reshape(count, d, lanes)
    family_of, moves = np.zeros(k, np.int64), np.zeros(k, centers.dtype)
    family_moves, each = np.zeros(families, centers.dtype), -(-count // families)
    for p in range(count):
        for lane in range(lanes):
            j = np.int64(indices[p, lane])
            for axis in range(d):
                panels[p, axis, lane] = centers[j, axis] if j < k else np.inf
            if j < k:
                family_of[j] = p // each
                moves[j] = SLACK * np.sqrt(
                    _squared_distance(centers, j, before, j, centers.dtype.type)
                )
                family_moves[p // each] = max(family_moves[p // each], moves[j])
    return Centers(centers, panels, indices, family_of, moves, family_moves)


@inline
def _squared_distance(a: np.ndarray, i: int, b: np.ndarray, j: int, precision: type) -> float:
    total = precision(0)
    for axis in range(a.shape[1]):
        gap = a[u64(i), axis] - b[u64(j), axis]
        total += gap * gap
    return total


@inline
def _to_panel(samples: np.ndarray, i: int, panels: np.ndarray, p: int) -> object:
    """Squared distances from a sample to a panel's centres. Three sums keep the processor busy."""
    _, d, lanes = panels.shape
    a = b = c = fill(panels, 0)
    for third in range(d // 3):
        axis, at = u64(3 * third), (p * d + 3 * third) * lanes
        a = add_squared_gap(a, load(panels, at), fill(panels, samples[u64(i), axis]))
        b = add_squared_gap(
            b, load(panels, at + lanes), fill(panels, samples[u64(i), axis + u64(1)])
        )
        c = add_squared_gap(
            c, load(panels, at + 2 * lanes), fill(panels, samples[u64(i), axis + u64(2)])
        )
    for rest in range(d // 3 * 3, d):
        a = add_squared_gap(
            a, load(panels, (p * d + rest) * lanes), fill(panels, samples[u64(i), u64(rest)])
        )
    return add_both(a, b, c)


@inline
def _add_sample(totals: np.ndarray, j: int, samples: np.ndarray, i: int, weight: float) -> None:
    for axis in range(samples.shape[1]):
        totals[u64(j), axis] += weight * samples[u64(i), axis]
    totals[u64(j), samples.shape[1]] += weight


@kernel
def _loosen(bounds: Bounds, centers: Centers) -> np.ndarray:
    """Widen the bounds by the centres' moves. Returns the samples whose centre is now in doubt."""
    (labels, upper, lower), moves, family_moves = bounds, centers.moves, centers.family_moves
    far, slack = upper.dtype.type(np.inf), upper.dtype.type(SLACK)
    doubtful, count = np.empty(len(labels), u64), u64(0)
    for i in range(len(labels)):
        upper[i] += moves[u64(max(labels[i], 0))]
        closest = far
        for f in range(lower.shape[1]):
            lower[i, f] -= family_moves[f]
            closest = min(closest, lower[i, f])
        doubtful[count] = i
        count += u64(slack * upper[i] >= closest)
    return doubtful[:count]


@kernel
def _reassign(
    samples: np.ndarray, weights: np.ndarray, centers: Centers, bounds: Bounds
) -> np.ndarray:
    """Returns `(k, d + 1)`: the change in each cluster's weighted sum, and then in its weight."""
    labels, upper, lower = bounds
    points, panels, indices, family_of, _, _ = centers
    (k, d), families, number = points.shape, lower.shape[1], samples.dtype.type
    changes, panels_per_family = np.zeros((k, d + 1)), -(-len(panels) // families)
    far, all_far, slack = number(np.inf), fill(panels, np.inf), number(SLACK)
    for row in _loosen(bounds, centers):
        own, reach = labels[row], upper[row]
        if own >= 0 and d > 4:  # one distance may settle it
            reach = upper[row] = np.sqrt(_squared_distance(samples, row, points, own, number))
            closest = far
            for f in range(families):
                closest = min(closest, lower[row, f])
            if slack * reach < closest:
                continue
        best = second = far  # squared distances to the winner, and to the next in its panel
        winner, winners_family = k - 1, 0
        for f in range(families):
            if lower[row, f] > slack * reach and f != family_of[own]:
                continue
            lower[row, f] = far
            for p in range(f * panels_per_family, min((f + 1) * panels_per_family, len(panels))):
                gaps = _to_panel(samples, row, panels, p)
                nearest = least(gaps)
                if nearest <= best:
                    ids = load(indices, p * indices.shape[1])
                    tied = where_less(fill(panels, nearest), gaps, fill(indices, k), ids)
                    index = np.int64(least(tied))
                    if nearest < best or index < winner:
                        lower[row, winners_family] = min(lower[row, winners_family], np.sqrt(best))
                        best, winner, winners_family = nearest, index, f
                        won = fill(indices, winner)
                        others = where_less(ids, won, gaps, where_less(won, ids, gaps, all_far))
                        second, reach = least(others), min(reach, np.sqrt(best))
                        continue
                lower[row, f] = min(lower[row, f], np.sqrt(nearest))
        upper[row] = np.sqrt(best)
        lower[row, winners_family] = min(lower[row, winners_family], np.sqrt(second))
        if winner != own:
            labels[row] = winner
            _add_sample(changes, winner, samples, row, weights[row])
            if own >= 0:
                _add_sample(changes, own, samples, row, -weights[row])
    return changes


@kernel
def squared_errors(samples: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each sample's squared distance to its own centre."""
    errors = np.empty(len(samples))
    for i in range(len(samples)):
        errors[i] = _squared_distance(samples, i, centers, labels[i], np.float64)
    return errors
