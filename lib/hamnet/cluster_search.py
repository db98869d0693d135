"""Search in two stages: the clusters' representatives, then the best clusters (paper 1, 2-1)."""

import numpy as np

from hamnet.kernels.stored_bits import StoredBits


def plain_two_stages(scores: np.ndarray, representative_of: np.ndarray, n_probe: int) -> int:
    """The definition: from one input's score for each image, the winner in the best clusters."""
    representatives = np.unique(representative_of)
    best = representatives[np.argsort(-scores[representatives], kind="stable")[:n_probe]]
    members = np.flatnonzero(np.isin(representative_of, best))
    return int(members[scores[members].argmax()])


class ClusteredBits(StoredBits):
    """Compares an input with each representative, and then within the `n_probe` best clusters.

    `words`, `labels` and `bits` are as in `StoredBits`. `representative_of` gives each exemplar
    the row of its cluster's representative.
    """

    def __init__(
        self,
        words: np.ndarray,
        labels: np.ndarray,
        bits: int,
        representative_of: np.ndarray,
        n_probe: int,
    ) -> None:
        super().__init__(words, labels, bits)
        self.representative_of, self.n_probe = representative_of, n_probe
        self._representatives = np.unique(representative_of)
        self._members = [np.flatnonzero(representative_of == row) for row in self._representatives]
        self._first_stage, *self._clusters = (
            StoredBits(self.words[rows], labels[rows], bits)
            for rows in (self._representatives, *self._members)
        )

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """`(n, exemplars)`: the bits that match, or -1 where the two were not compared."""
        scores = np.full((len(rows), len(self.words)), -1)
        scores[:, self._representatives] = first = self._first_stage.scores(rows)
        best = np.argsort(-first, axis=1, kind="stable")[:, : self.n_probe]
        for cluster in np.unique(best):
            asked = (best == cluster).any(axis=1)
            scores[np.ix_(asked, self._members[cluster])] = self._clusters[cluster].scores(
                rows[asked]
            )
        return scores

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        return self.labels[self.scores(rows).argmax(axis=1)]
