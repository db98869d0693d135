"""The first stage of a fit: labelled images, checked, reduced and grouped."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hamnet.classifier import limits
from hamnet.images.batches import Batch, Layout
from hamnet.images.groups import MAX_HELD_OUT_FRACTION, infer_directory_groups, numbered
from hamnet.images.near_duplicates import find_near_duplicates, infer_calibration_groups
from hamnet.images.thumbnails import Source, is_one_image, thumbnails

CALIBRATION_IMAGES, LEAST_PER_CLASS = 600, 4
MAX_NEGLIGIBLE_FRACTION = 0.2  # of the training images
Rows = np.ndarray | slice
ALL_ROWS = slice(None)


@dataclass(frozen=True)
class TrainingSet:
    classes: np.ndarray
    layout: Layout
    batch: Batch
    labels: np.ndarray  #: indices into `classes`
    given_groups: np.ndarray  #: from the caller, or else from subdirectories
    groups: np.ndarray  #: those, merged by resemblance; each is held out as a whole
    #: The calibration set. A head scores each of these images as if it had not seen its group.
    calibration_rows: np.ndarray
    seed: int | None
    #: All that the layout and the encoder may learn from. The rest could still test them.
    encoder_rows: Rows = ALL_ROWS

    def subset(self, rows: np.ndarray) -> TrainingSet:
        """Only these images, in the same layout."""
        present, labels = np.unique(self.labels[rows], return_inverse=True)
        batch = self.batch[rows]
        given_groups = numbered(self.given_groups[rows])
        calibration_rows = _calibration_rows(labels, self.seed)
        return TrainingSet(
            classes=self.classes[present],
            layout=self.layout,
            batch=batch,
            labels=labels,
            given_groups=given_groups,
            groups=infer_calibration_groups(batch, labels, given_groups, calibration_rows),
            calibration_rows=calibration_rows,
            seed=self.seed,
        )

    def calibration_folds(self, fold_count: int) -> list[np.ndarray]:
        """Return a mask of the images to hold out for each non-empty fold.

        The calibration set's groups are dealt to the folds in turn, class by class. A group that
        would take a fold past `MAX_HELD_OUT_FRACTION` of a class is left in training.
        """
        rows = self.calibration_rows[np.argsort(self.labels[self.calibration_rows], kind="stable")]
        max_counts = MAX_HELD_OUT_FRACTION * np.bincount(self.labels)
        counts = np.zeros((fold_count, len(self.classes)), int)
        masks = np.zeros((fold_count, len(self.labels)), bool)
        fold = 0
        for group in dict.fromkeys(self.groups[rows]):
            is_member = self.groups == group
            new_counts = counts[fold] + np.bincount(self.labels[is_member], None, len(self.classes))
            if (new_counts <= max_counts).all():
                counts[fold] = new_counts
                masks[fold] |= is_member
                fold = (fold + 1) % fold_count
        return [mask for mask in masks if mask.any()]

    def has_large_calibration_groups(self) -> bool:
        """Return whether holding out the whole calibration set would noticeably weaken a model."""
        is_in_group = np.isin(self.groups, self.groups[self.calibration_rows])
        return bool(is_in_group.mean() > MAX_NEGLIGIBLE_FRACTION)

    def blank_scores(self) -> np.ndarray:
        """For a head to fill in: NaN for each image of the calibration set and each class."""
        return np.full((len(self.calibration_rows), len(self.classes)), np.nan, np.float32)


def read_training_set(
    sources: Sequence[Source],
    labels: ArrayLike,
    groups: ArrayLike | None,
    side: int,
    stretch_8_bits: bool,
    stored_bits_per_pixel: int,
    seed: int | None,
    encoder_rows: Rows,
) -> TrainingSet:
    """Reduce the images to at most `side` pixels, and bring them to one shape and scale."""
    classes, indices = limits.number_classes(labels)
    limits.check_size(len(sources), len(classes))
    if len(indices) != len(sources):
        raise ValueError(f"there are {len(sources)} images but {len(indices)} labels")
    if groups is not None and np.shape(groups) != indices.shape:
        raise ValueError(f"groups must be a list with an entry for each of {len(sources)} images")
    side = limits.affordable_side(sources, side, stored_bits_per_pixel)
    small = thumbnails(sources, side)
    layout = Layout.of(
        [small[row] for row in np.arange(len(small))[encoder_rows]], side, stretch_8_bits
    )
    batch = layout.stack(small)
    del small
    limits.check_told_apart(list(map(limits.fingerprint, batch.pixels)), indices)
    names = infer_directory_groups(sources, indices) if groups is None else groups
    rows = _calibration_rows(indices, seed)
    given_groups = numbered(np.asarray(names, object))
    groups = infer_calibration_groups(batch, indices, given_groups, rows)
    return TrainingSet(
        classes, layout, batch, indices, given_groups, groups, rows, seed, encoder_rows
    )


def _calibration_rows(labels: np.ndarray, seed: int | None) -> np.ndarray:
    """Each class in proportion to its size, but a few even of the smallest."""
    sizes, order = np.bincount(labels), np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    places = np.concatenate([(np.arange(size) + 1 - LEAST_PER_CLASS) / size for size in sizes])
    count = max(CALIBRATION_IMAGES, LEAST_PER_CLASS * len(sizes))
    return np.sort(order[np.argsort(places, kind="stable")[:count]])


def many(images: Iterable[Source], layout: Layout | None = None) -> Iterable[Source]:
    """Refuses one image, whose rows or channels would be taken for images."""
    if getattr(images, "shape", ())[1:] == (1,) and np.asarray(images).dtype.kind in "OU":
        return np.asarray(images)[:, 0]  # a table with one column of paths
    is_one = isinstance(images, str | os.PathLike) or not isinstance(images, Iterable)
    if is_one or is_one_image(images) or (layout and _has_channels_first(images, layout)):
        raise ValueError(
            "expected many images: put a single one in a list, as (H, W) or (H, W, 3), "
            "and several in a list if they could pass for its channels"
        )
    return images


def _has_channels_first(images: object, layout: Layout) -> bool:
    """Three planes are one image if the model sees colour, or if they show one picture."""
    if not isinstance(images, np.ndarray) or images.ndim != 3 or len(images) not in (3, 4):
        return False
    planes = layout.stack(thumbnails(list(images[:3]), layout.side))
    return layout.channels == 3 or not find_near_duplicates(planes, np.zeros(3)).any()
