"""The Hamming net with Maxnet on top: paper 1, section 2-2."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hamnet.checks import check_labels
from hamnet.competition import Outcome, maxnet
from hamnet.kernels.stored_bits import BLOCK, StoredBits, pack_bits
from hamnet.kernels.threads import in_chunks


def plain_scores(inputs: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
    """The definition: for `(n, N)` and `(M, N)` bits, N minus each Hamming distance, `(n, M)`."""
    distances = (inputs[:, None] != exemplars).sum(axis=2)
    return inputs.shape[1] - distances


BLOCK_WORK = 30_000  # pairs of words a row; with fewer, a thread takes several blocks at once
ROW_OVERHEAD = 64  # packing a row costs about as much as scoring it against so many exemplars


class HammingMaxnet(ClassifierMixin, BaseEstimator):
    """Stores each training row as an exemplar, and answers with the label of the nearest.

    Rows are bits: booleans, 0 and 1, or -1 and 1. Of equally near exemplars, the first wins.

    Parameters
    ----------
    epsilon
        Maxnet's inhibition, below 1/M for M exemplars; by default 1/(M + 1). It sets how long
        `compete` takes, but never who wins.
    threshold
        If given, rows may hold any numbers, and a value above it is a 1.
    """

    def __init__(self, *, epsilon: float | None = None, threshold: float | None = None) -> None:
        self.epsilon = epsilon
        self.threshold = threshold

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store `(M, N)` bits `X` as exemplars, with their `(M,)` labels `y`. Returns `self`."""
        check_labels(y)
        rows, labels = validate_data(self, X, y)
        if labels.dtype.kind == "f" or labels.dtype == object:
            check_classification_targets(labels)
        maxnet(np.zeros(len(rows)), self.epsilon)  # refuses an ε out of range now, not later
        self.exemplars_, self.labels_ = pack_bits(self._bits(rows)), labels.copy()
        self._stored = StoredBits(self.exemplars_, self.labels_, rows.shape[1])
        self.classes_ = self._stored.classes
        return self

    def matching_scores(self, X: ArrayLike) -> np.ndarray:
        """The Hamming layer, `(n, M)`: the number of bits minus the distance to each exemplar."""
        return self._scores(self._checked(X))

    def compete(self, X: ArrayLike) -> Outcome:
        """Run Maxnet on the scores: each row's winning exemplar, iterations, and any tie."""
        rows = self._checked(X)
        parts = in_chunks(lambda s: maxnet(self._scores(rows[s]), self.epsilon), len(rows), BLOCK)
        return Outcome(*map(np.concatenate, zip(*parts, strict=True)))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The winning label for each of `(n, N)` rows. No race is needed to find it."""
        rows = self._checked(X)
        work_per_row = (len(self.exemplars_) + ROW_OVERHEAD) * (self.exemplars_.shape[1] + 1)
        parts = in_chunks(
            lambda s: self._stored.nearest(self._bits(rows[s])),
            len(rows),
            BLOCK * (1 + BLOCK_WORK // work_per_row),
        )
        return np.concatenate(parts)

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        """Each class's best matching score, `(n, classes)`."""
        rows = self._bits(self._checked(X))
        return self._stored.class_scores(rows)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        return self._stored.scores(self._bits(rows))

    def _checked(self, X: ArrayLike) -> np.ndarray:
        # scikit-learn's checks take longer than a small prediction, so plain bits go round them.
        if (
            type(X) is np.ndarray
            and X.dtype.kind in "bu"
            and X.shape[1:] == (getattr(self, "n_features_in_", None),)
            and len(X)
        ):
            return X
        check_is_fitted(self)
        return validate_data(self, X, reset=False)

    def _bits(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.threshold is None else rows > self.threshold

    def __getstate__(self) -> dict:
        """A pickle holds only the public attributes, from which the rest follows."""
        return {name: value for name, value in super().__getstate__().items() if name != "_stored"}

    def __setstate__(self, state: dict) -> None:
        super().__setstate__(state)
        if "exemplars_" in state:
            self._stored = StoredBits(self.exemplars_, self.labels_, self.n_features_in_)
