"""Cross-validation folds that part no group, and test no class without having learned it."""

import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from hamnet.images.groups import can_be_held_out

NEVER = -1


def assign_folds(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The fold that tests each image, or `NEVER`. A class of few groups makes fewer folds."""
    folds = np.full(len(labels), NEVER)
    rows = np.flatnonzero(can_be_held_out(groups, labels))  # the others are always learned
    if len(set(labels[rows])) < 2:
        return folds
    sizes = pd.Series(groups[rows]).groupby(labels[rows]).nunique()
    count = min(count, sizes[sizes > 1].min()) if sizes.max() > 1 else 1
    folds[rows] = 0
    if count > 1:
        is_grouped = len(set(groups[rows])) < len(rows)
        kind = StratifiedGroupKFold if is_grouped else StratifiedKFold
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of small classes
            parts = kind(count, shuffle=True, random_state=seed).split(
                rows, labels[rows], groups[rows]
            )
            for fold, (_, held) in enumerate(parts):
                folds[rows[held]] = fold
    return _with_every_class_learned(folds, labels, groups)


def _with_every_class_learned(
    folds: np.ndarray, labels: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """While a class lies wholly in one fold, move one of its groups: to a new fold if need be."""
    while confined := _confined_classes(folds, labels):
        own = np.unique(groups[labels == min(confined)])
        moves = (
            np.where(groups == group, fold, folds)
            for fold in range(folds.max() + 2)
            for group in own
        )
        folds = next(moved for moved in moves if _confined_classes(moved, labels) < confined)
    return folds


def _confined_classes(folds: np.ndarray, labels: np.ndarray) -> set[str]:
    ends = pd.Series(folds).groupby(labels).agg(["min", "max"])
    return set(ends.index[(ends["min"] == ends["max"]) & (ends["min"] != NEVER)])
