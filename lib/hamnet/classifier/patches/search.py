"""What the training images decide: which augmentations keep a class, and which parts count."""

import math
from dataclasses import dataclass, replace

import numpy as np

from hamnet.classifier.patches.augmentation import CORRUPTION, EXPOSURE, encode_augmented
from hamnet.classifier.patches.cross_validation import (
    CrossValidation,
    held_out_together,
    kernel_matrices,
)
from hamnet.classifier.patches.defaults import FINE_GRID, block, default_features
from hamnet.classifier.patches.pooling import SMALL_SOURCE, PatchFeatures
from hamnet.classifier.patches.views import OBJECT_POSES
from hamnet.images.batches import Batch
from hamnet.images.groups import can_be_held_out
from hamnet.kernels.threads import serial_blas

SAMPLE, LEAST_PER_CLASS = 200, 4  # images that the search looks at
CLEARLY = 2  # standard errors
DOUBT = {"mirror": 0, "half turn": 1, "quarter turn": 1}  # likewise; turns seldom keep a class
PLACE_WEIGHT = 4  # of the fine grids, where the images are aligned
BRIGHTNESS_MATTERS, POSE_MATTERS = 0.15, 0.05  # the shares of the loss that each must save
WORTHWHILE = 0.02  # cross-entropy; a smaller saving changes no answer
MAX_CORRUPTION_COST = 0.04  # of accuracy on clean images; losing robustness costs far more
TONES = PatchFeatures((), ("tones",))


@dataclass(frozen=True)
class Hyperparameters:
    features: PatchFeatures
    weights: np.ndarray  #: of its parts
    augmentations: frozenset[str]
    gain: float = 7  #: from a regression's outputs to log odds


@serial_blas()  # its matrices are small, and waiting BLAS threads would slow the encoding
def choose_hyperparameters(
    batch: Batch, labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> Hyperparameters:
    features, rows = default_features(batch, rng), _sample(labels, rng)
    rows = rows[can_be_held_out(groups[rows], labels[rows])]
    if len(np.unique(labels[rows])) < 2:  # nothing can be held out, so nothing is ruled out
        features = replace(features, histograms=features.histograms + TONES.histograms)
        return Hyperparameters(features, np.ones(len(features.widths())), frozenset([CORRUPTION]))
    sample, classes = batch[rows], np.unique(labels[rows], return_inverse=True)[1]
    search = Search(
        features,
        sample,
        CrossValidation(classes, held_out_together(sample, classes, groups[rows])),
        rng,
    )
    augmentations = search.symmetries()
    if search.bound_corruption_cost() <= MAX_CORRUPTION_COST:
        augmentations.add(CORRUPTION)
    # Patches hardly see brightness. It is the class if tones help much, and a hint if they suffice.
    if not search.add_if_it_saves([TONES], BRIGHTNESS_MATTERS):
        augmentations.add(EXPOSURE)
        if search.suffices(TONES):
            search.add(TONES)
    if augmentations.isdisjoint(["half turn", "quarter turn"]):
        search.stress_place()
    posed = [
        block(replace(features.blocks[0].view, pose=pose), batch, rng) for pose in OBJECT_POSES
    ]
    search.add_if_it_saves([PatchFeatures((one,)) for one in posed], POSE_MATTERS)
    return Hyperparameters(search.features, search.weights, frozenset(augmentations), search.gain())


class Search:
    """The parts so far, and the questions that can be asked of a sample of images about them."""

    def __init__(
        self,
        features: PatchFeatures,
        batch: Batch,
        validation: CrossValidation,
        rng: np.random.Generator,
    ) -> None:
        self.features, self.batch, self.validation, self.rng = features, batch, validation, rng
        self.table, self.weights = features(batch), np.ones(len(features.widths()))
        self.kernels = kernel_matrices(self.table, features.widths())
        self._known: dict[tuple, np.ndarray] = {}
        self.chance = 1 / (validation.labels.max() + 1)

    def symmetries(self) -> set[str]:
        """Those that help. The small gray views are enough to tell, and come first."""
        blocks = (b for b in self.features.blocks if FINE_GRID in b.grids)
        small, batch, found = PatchFeatures(tuple(blocks)), self.batch.reduced(SMALL_SOURCE), set()
        equal = np.ones(len(small.widths()))
        without = self.validation.losses(self.kernels[: len(equal)], equal)
        for name, doubt in DOUBT.items():
            both = self._with_augmented(name, small, batch, self.table[:, : small.width()])
            if _at_least(without - self.validation.losses(both, equal), doubt) > 0:
                found.add(name)
        return found

    def suffices(self, part: PatchFeatures) -> bool:
        """Whether that part alone tells the classes apart well, and about as well as all do."""
        alone = self.validation.right(self._kernels_of(part))
        weighted = self.kernels * (self.weights / self.weights.mean())[:, None, None]
        behind = _at_least(self.validation.right(weighted) - alone, 1) > 0
        return bool(alone.mean() >= (1 + self.chance) / 2 and not behind)

    def bound_corruption_cost(self) -> float:
        """Return a lower confidence bound on the clean accuracy that corrupted copies cost.

        It is large where the class is blur or noise itself. Call it before any part is added.
        """
        copy_count = math.ceil(SAMPLE / len(self.batch))  # as in the fit, more for a small set
        kernels = self._with_augmented(
            CORRUPTION, self.features, self.batch, self.table, copy_count
        )
        return _at_least(self.validation.right(self.kernels) - self.validation.right(kernels))

    def stress_place(self) -> None:
        """Where things lie matters more if a class does not survive turning, unless that harms."""
        fine = [grid == FINE_GRID for b in self.features.blocks for grid in b.grids]
        weights = np.where(
            fine + [False] * len(self.features.histograms), PLACE_WEIGHT, self.weights
        )
        now, then = (self.validation.losses(self.kernels, w) for w in (self.weights, weights))
        if _at_least(then - now) < 0:
            self.weights = weights

    def add_if_it_saves(self, extras: list[PatchFeatures], share: float) -> bool:
        """Add the best of these, if it clearly saves that share of the loss."""
        now = self.validation.losses(self.kernels, self.weights)
        saved = [_at_least(now - self.validation.losses(*self._joined(extra))) for extra in extras]
        if helps := max(saved) > max(share * now.mean(), WORTHWHILE):
            self.add(extras[np.argmax(saved)])
        return helps

    def add(self, extra: PatchFeatures) -> None:
        self.kernels, self.weights = self._joined(extra)
        self.features = PatchFeatures(
            self.features.blocks + extra.blocks, self.features.histograms + extra.histograms
        )

    def _joined(self, extra: PatchFeatures) -> tuple[np.ndarray, np.ndarray]:
        """The kernels and weights with `extra` as heavy as all the rest. Histograms come last."""
        count = len(extra.widths())
        places = [
            len(self.weights) - (len(self.features.histograms) if extra.blocks else 0)
        ] * count
        kernels = np.insert(self.kernels, places, self._kernels_of(extra), axis=0)
        return kernels, np.insert(self.weights, places, self.weights.sum() / count)

    def _kernels_of(self, features: PatchFeatures) -> np.ndarray:
        return kernel_matrices(self._encoded(features), features.widths())

    def _encoded(self, features: PatchFeatures) -> np.ndarray:
        key = *(block.view for block in features.blocks), *features.histograms
        if key not in self._known:
            self._known[key] = features(self.batch)
        return self._known[key]

    def gain(self) -> float:
        return self.validation.gain(self.kernels, self.weights)

    def _with_augmented(
        self,
        augmentation: str,
        features: PatchFeatures,
        batch: Batch,
        plain: np.ndarray,
        copy_count: int = 1,
    ) -> np.ndarray:
        rows = np.tile(np.arange(len(batch)), copy_count)
        copies = encode_augmented(features, batch, rows, [augmentation], self.rng, always=True)
        return kernel_matrices(np.vstack([plain, copies]), features.widths())


def _at_least(gains: np.ndarray, doubt: float = CLEARLY) -> float:
    """The mean, less so many standard errors."""
    return gains.mean() - doubt * gains.std() / np.sqrt(len(gains))


def _sample(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A few images from each class that has two or more; all of them, if that is few enough."""
    classes = rng.permutation(np.flatnonzero(np.bincount(labels) > 1))
    each = max(LEAST_PER_CLASS, SAMPLE // max(len(classes), 1)) if len(labels) > SAMPLE else SAMPLE
    picks = [rng.permutation(np.flatnonzero(labels == label))[:each] for label in classes]
    return np.concatenate([np.zeros(0, int), *picks])[:SAMPLE]
