"""Near-duplicates: frames of a burst, and re-saved, flipped or rotated copies of one image.

The distance between two images is 1 minus the correlation of their fine detail.
"""

from typing import NamedTuple

import numpy as np
import scipy  # which loads its parts only when they are used

from hamnet.images.batches import Batch
from hamnet.images.groups import (
    MAX_HELD_OUT_FRACTION,
    WHOLE_CLASS_FRACTION,
    can_be_held_out,
    joined,
    merge_linked_groups,
    numbered,
)
from hamnet.kernels.threads import in_chunks
from hamnet.preprocessing import resize_stack

DETAIL_SIZE = 32  # pixels
DETAIL_BLUR_SIGMA = 2  # pixels
FULL_SIZE = 64  # pixels; smaller images are alike by chance, so their distances shrink with them
#: A flipped or rotated copy must be so many times closer, since more orientations match by chance.
REORIENTATION_PENALTY = 2
QUERY_CHUNK_SIZE = 64
IMAGE_CHUNK_SIZE = 32


class MatchCriterion(NamedTuple):
    max_distance: float
    #: Of the distance to the nearest image of another class. Any resemblance that another class
    #: shares comes from the scene, such as a fixture, and does not identify an object.
    max_ratio: float


DUPLICATE = MatchCriterion(max_distance=0.08, max_ratio=0.5)
#: Shots that may show one object under different illumination.
OTHER_EXPOSURE = MatchCriterion(max_distance=0.4, max_ratio=0.8)


class DetailIndex:
    """The fine detail of labelled images, in which to search for near-duplicates."""

    def __init__(self, batch: Batch, labels: np.ndarray) -> None:
        self.details = extract_details(batch)
        self.labels = labels
        self.size_factor = min(np.sqrt(np.prod(batch.pixels.shape[1:3])) / FULL_SIZE, 1)

    def group_matches(self, criterion: MatchCriterion, queries: np.ndarray) -> np.ndarray:
        """Group each image of `queries` with the classmates that match it in any orientation."""
        groups = np.arange(len(self.labels))
        max_distance = criterion.max_distance * self.size_factor
        for label in np.unique(self.labels[queries]):
            members = np.flatnonzero(self.labels == label)
            member_details = self.details[members]
            member_groups = np.arange(len(members))
            for chunk in _split_queries(np.flatnonzero(np.isin(members, queries))):
                distances = _measure_in_any_orientation(member_details[chunk], member_details)
                is_matched = (distances < max_distance).sum(axis=1) > 1  # each matches itself
                chunk = chunk[is_matched]
                limits = criterion.max_ratio * self.measure_to_other_classes(members[chunk])
                is_close = distances[is_matched] < np.minimum(limits, max_distance)[:, None]
                first, second = np.nonzero(is_close)
                member_groups = merge_linked_groups(member_groups, chunk[first], second)
            groups[members] = members[numbered(member_groups)]
        return groups

    def measure_to_other_classes(self, queries: np.ndarray) -> np.ndarray:
        """Return each query's distance to the nearest image of another class; infinite if none."""
        distances = 1 - self.details[queries] @ self.details.T
        return np.where(self.labels[queries, None] == self.labels, np.inf, distances).min(axis=1)


def find_near_duplicates(batch: Batch, labels: np.ndarray) -> np.ndarray:
    """Group the classmates that are the same picture, so that no evaluation separates them.

    A group that takes up most of its class is dissolved if another class shows the same scene, as
    with good and defective parts in one fixture. Otherwise it is one burst, and stays a group.
    """
    index = DetailIndex(batch, labels)
    rows = np.arange(len(batch))
    groups = index.group_matches(DUPLICATE, rows)
    for chunk in _split_queries(rows[~can_be_held_out(groups, labels)]):
        distances = index.measure_to_other_classes(chunk)
        dissolved = chunk[distances < OTHER_EXPOSURE.max_distance * index.size_factor]
        groups[dissolved] = len(rows) + dissolved
    return numbered(groups)


def infer_calibration_groups(
    batch: Batch, labels: np.ndarray, given_groups: np.ndarray, queries: np.ndarray
) -> np.ndarray:
    """Merge `given_groups` where an image of `queries` may show the same object as a classmate.

    Calibration must not separate such images, or it would expect new images to be as close. A merge
    of duplicates is undone if it takes in a whole class. Other exposures are only a guess, so their
    merge is undone as soon as the result cannot be held out.
    """
    index = DetailIndex(batch, labels)
    groups = given_groups
    for criterion, max_fraction in [
        (DUPLICATE, WHOLE_CLASS_FRACTION),
        (OTHER_EXPOSURE, MAX_HELD_OUT_FRACTION),
    ]:
        merged = joined(groups, index.group_matches(criterion, queries))
        is_accepted = can_be_held_out(merged, labels, max_fraction)
        groups = numbered(np.where(is_accepted, merged, len(groups) + groups))
    return groups


def extract_details(batch: Batch) -> np.ndarray:
    """Return each image as a small gray square minus its blurred copy, scaled to unit length.

    The result does not depend on brightness or contrast.
    """
    size = min(DETAIL_SIZE, *batch.pixels.shape[1:3])
    details = np.empty((len(batch), size * size), np.float32)

    def extract_chunk(rows: slice) -> None:
        small = Batch(resize_stack(batch.pixels[rows], (size, size)), batch.aspects[rows])
        gray = small.gray().astype(np.float32)
        high_pass = gray - scipy.ndimage.gaussian_filter(gray, DETAIL_BLUR_SIGMA, axes=(1, 2))
        vectors = high_pass.reshape(len(gray), -1)
        details[rows] = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)

    in_chunks(extract_chunk, len(batch), IMAGE_CHUNK_SIZE)
    return details


def _measure_in_any_orientation(queries: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Return the least distance of each pair over the eight flips and rotations of a square."""
    size = round(np.sqrt(queries.shape[1]))
    squares = queries.reshape(-1, size, size)
    orientations = np.array(
        [np.rot90(flipped, k, (1, 2)) for flipped in (squares, squares.mT) for k in range(4)]
    )
    correlations = orientations.reshape(-1, size * size) @ references.T
    distances = 1 - correlations.reshape(8, len(queries), len(references))
    return np.minimum(distances[0], REORIENTATION_PENALTY * distances[1:].min(axis=0))


def _split_queries(queries: np.ndarray) -> list[np.ndarray]:
    return np.array_split(queries, len(queries) // QUERY_CHUNK_SIZE + 1)
