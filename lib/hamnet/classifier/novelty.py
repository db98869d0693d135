"""Novelty detection: is an image like the training images? A wide margin does not tell.

An image is familiar if its features are near those of a calibration image, and it is neither blank
nor noise. A colour model also compares colour histograms, which are only a small part of the
features, but tell most unrelated photographs from the classes.
"""

from dataclasses import dataclass

import numpy as np

from hamnet.classifier.encoders import Entries
from hamnet.classifier.histograms import CHANNEL_BINS, colors
from hamnet.images.batches import Batch
from hamnet.kernels.levels import spread_and_roughness
from hamnet.kernels.threads import in_chunks

BIT_COUNT = 1024  # per image and column set: whether a feature exceeds its threshold
MAX_THRESHOLD_DEVIATIONS = 6
COVERAGE = 0.95  # the fraction of held-out images that pass the nearest-neighbour tests
SCALE_QUANTILE = 0.9  # of the held-out distances, at which the tests are equally strict
FALLBACK_RADIUS = 2  # times the median distance between classes, if no image can be held out
COARSE_SIZE = 24  # pixels
FAULTY_FRAME_FRACTION = 0.02  # of the training images, which may themselves be blank or noise
IMAGE_CHUNK_SIZE = 128


@dataclass(frozen=True)
class NoveltyDetector:
    """The calibration images, as bits and as histograms, and a radius around each."""

    thresholds: np.ndarray
    bits: np.ndarray  #: packed, `(images, bytes)`
    bit_radii: np.ndarray  #: `(column sets, images)`; `(images,)` in model formats before 6
    frame_limits: np.ndarray  #: one for each statistic of `measure_frames`
    columns: np.ndarray | None = None  #: of each bit; evenly spaced in model formats before 6
    #: Gray models, and model formats before 6, lack these two.
    histograms: np.ndarray | None = None
    histogram_radii: np.ndarray | None = None
    #: Only model format 3 has these two. They add a distance between centred class scores.
    scores: np.ndarray | None = None
    score_weight: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        batch: Batch,
        features: np.ndarray,
        column_sets: list[np.ndarray],
        labels: np.ndarray,
        groups: np.ndarray,
        is_held_out: np.ndarray,
    ) -> tuple[NoveltyDetector, np.ndarray]:
        """Fit to the calibration set, which has images of every class.

        The radii come from the `is_held_out` images' distances to images of other `groups`.
        Returns the detector, and whether each image lies within the radii of those other images.
        """
        columns = np.concatenate([_sample_evenly(one) for one in column_sets])
        feature_sets = np.hsplit(features[:, columns], len(column_sets))
        thresholds = np.concatenate([_draw_thresholds(one) for one in feature_sets])
        bits = features[:, columns] > thresholds
        descriptors = np.hsplit(bits, len(column_sets))
        histograms = None
        if batch.pixels.shape[3] == 3:
            histograms = compute_color_histograms(batch)
            descriptors.append(histograms)
        distances = np.array([_compute_squared_distances(rows, rows) for rows in descriptors])
        radii = _fit_radii(distances, labels, groups, is_held_out)
        is_within_radius = (distances <= radii[:, None]) & (groups[:, None] != groups)
        detector = cls(
            thresholds=thresholds,
            bits=np.packbits(bits, axis=1),
            bit_radii=radii[: len(column_sets)],
            frame_limits=_fit_frame_limits(measure_frames(batch), labels),
            columns=columns,
            histograms=histograms,
            histogram_radii=None if histograms is None else radii[-1],
        )
        return detector, is_within_radius.any(axis=2).all(axis=0)

    def score_novelty(self, batch: Batch, features: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return each image's out-of-distribution score, which exceeds 1 if it is unfamiliar."""
        columns = self.columns
        if columns is None:
            columns = _sample_evenly(np.arange(features.shape[1]))
        radius_sets = np.atleast_2d(self.bit_radii)
        query_sets = np.hsplit(features[:, columns] > self.thresholds, len(radius_sets))
        reference_sets = np.hsplit(np.unpackbits(self.bits, axis=1), len(radius_sets))
        ratios = []
        for queries, references, radii in zip(query_sets, reference_sets, radius_sets, strict=True):
            distances = _compute_squared_distances(queries, references)
            if self.scores is not None:
                centred = self.score_weight * (scores - scores.mean(axis=1, keepdims=True))
                score_distances = _compute_squared_distances(centred, self.scores)
                distances += np.sqrt(score_distances.min(axis=1, keepdims=True))
            ratios.append((distances / radii).min(axis=1))
        if self.histograms is not None:
            distances = _compute_squared_distances(compute_color_histograms(batch), self.histograms)
            ratios.append((distances / self.histogram_radii).min(axis=1))
        ratios.extend(measure_frames(batch) / self.frame_limits[:, None])
        return np.max(ratios, axis=0)

    def save(self) -> Entries:
        arrays = {key: getattr(self, field) for field, key in FILE_KEYS.items()}
        return {key: array for key, array in arrays.items() if array is not None}

    @classmethod
    def load(cls, arrays: Entries) -> NoveltyDetector:
        return cls(**{field: arrays[key] for field, key in FILE_KEYS.items() if key in arrays})


#: The name of each field of `NoveltyDetector` in a model file.
FILE_KEYS = {
    "thresholds": "familiar_thresholds",
    "bits": "familiar_bits",
    "bit_radii": "familiar_radii",
    "frame_limits": "familiar_limits",
    "columns": "familiar_columns",
    "histograms": "familiar_histograms",
    "histogram_radii": "familiar_histogram_radii",
    "scores": "familiar_scores",
    "score_weight": "familiar_score_weight",
}


def _draw_thresholds(features: np.ndarray) -> np.ndarray:
    """Return a threshold for each column, up to `MAX_THRESHOLD_DEVIATIONS` above its median.

    At the median, a bit could not tell an extreme value from an ordinary one. The deviation is the
    mean over the columns: each column's own would overfit a small set, so that new images would
    seem farther out than the calibration images.
    """
    deviation = features.std(axis=0).mean() + 2
    offsets = np.random.default_rng(0).uniform(0, MAX_THRESHOLD_DEVIATIONS, features.shape[1])
    return (np.median(features, axis=0) + deviation * offsets).astype(np.float16)


def _fit_radii(
    distances: np.ndarray, labels: np.ndarray, groups: np.ndarray, is_held_out: np.ndarray
) -> np.ndarray:
    """Return `(tests, n)` radii from `(tests, n, n)` distances between the calibration images.

    A class's radius is proportional to the mean distance from its held-out images to their nearest
    classmates. One factor then widens all radii, until they cover `COVERAGE` of those images.
    """
    distances = distances + 1  # so that identical images get a positive radius
    is_classmate = labels[:, None] == labels
    is_other_group = groups[:, None] != groups
    rows = np.flatnonzero(is_held_out & (is_classmate & is_other_group).any(axis=1))
    if not len(rows):
        between_classes = np.median(distances[:, ~is_classmate], axis=1, keepdims=True)
        return np.repeat(FALLBACK_RADIUS * between_classes, len(labels), axis=1)
    held_out = np.where(is_other_group[rows], distances[:, rows], np.inf)
    nearest = np.where(is_classmate[rows], held_out, np.inf).min(axis=2)
    radii = np.array([_bound_class_means(row, labels[rows], labels) for row in nearest])
    ratios = (held_out / radii[:, None]).min(axis=2)
    scales = np.quantile(ratios, SCALE_QUANTILE, axis=1, keepdims=True)
    widening = np.quantile((ratios / scales).max(axis=0), COVERAGE, method="higher")
    return (widening * scales * radii).astype(np.float32)


def _bound_class_means(
    values: np.ndarray, value_labels: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Return the mean of each label's `values`, raised by a relative error of 1 / √count.

    A class without values gets the median over the other classes.
    """
    counts = np.bincount(value_labels, minlength=labels.max() + 1)
    sums = np.bincount(value_labels, values, len(counts))
    has_values = counts > 0
    bounds = sums[has_values] / counts[has_values] * (1 + 1 / np.sqrt(counts[has_values]))
    by_class = np.full(len(counts), np.median(bounds))
    by_class[has_values] = bounds
    return by_class[labels]


def compute_color_histograms(batch: Batch) -> np.ndarray:
    """Return uint8 histograms of hue, saturation and value, side by side."""

    def compute_chunk(rows: slice) -> np.ndarray:
        return colors(batch[rows])[:, : 3 * CHANNEL_BINS]

    return np.vstack(in_chunks(compute_chunk, len(batch), IMAGE_CHUNK_SIZE))


def measure_frames(batch: Batch) -> np.ndarray:
    """Return `(3, n)`: flatness, 1 for a blank frame; fine and coarse roughness, near 1 for noise.

    Features that ignore brightness and contrast would take either frame for a texture.
    """
    gray = np.ascontiguousarray(batch.gray())
    spread, fine = spread_and_roughness(gray, 1)
    coarse = spread_and_roughness(gray, max(min(gray.shape[1:]) // COARSE_SIZE, 1))[1]
    return np.array([1 / (1 + spread), fine, coarse])


def _fit_frame_limits(statistics: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return limits well beyond nearly all training images, and beyond every class's median."""
    medians = [np.median(statistics[:, labels == label], axis=1) for label in np.unique(labels)]
    quantiles = np.quantile(statistics, 1 - FAULTY_FRAME_FRACTION, axis=1, method="higher")
    flatness, *roughnesses = np.max([*medians, quantiles], axis=0)
    return np.array([2 * flatness, *(max(r + (1 - r) / 3, 1.02 * r) for r in roughnesses)])


def _sample_evenly(columns: np.ndarray) -> np.ndarray:
    """Return `BIT_COUNT` evenly spaced entries, with repeats if there are fewer."""
    return columns[np.arange(BIT_COUNT) * len(columns) // BIT_COUNT]


def _compute_squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the distance between each pair of rows. For bits, it is the Hamming distance."""
    a = a.astype(np.float32)
    b = b.astype(np.float32)
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0)
