"""The second stage of a fit: an encoder turns images into features. Here are the papers' own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hamnet import features
from hamnet.classifier.histograms import describe_by_histograms
from hamnet.classifier.training_set import TrainingSet
from hamnet.coding import Coding, fixed_levels, kmeans_levels
from hamnet.images.batches import Batch
from hamnet.images.thumbnails import PAPER_SIDE
from hamnet.kernels.threads import in_chunks_with_bar

Entries = dict[str, Any]  # of a model file's header, or of its arrays; or the classifier's settings


class MissingPart(OSError):
    """An encoder needs something from outside hamnet. Its message says how to get it."""


class Encoder(ABC):
    """What a new encoder must do. It then needs a line in `methods.py`."""

    side: ClassVar[int]  #: the most pixels that it looks at, down and across
    stretch_8_bits: ClassVar[bool] = False  #: whether faint images must be brightened for it

    @classmethod
    @abstractmethod
    def fit(cls, training: TrainingSet, settings: Entries) -> Encoded:
        """Learn whatever there is to learn, and encode the training images."""

    @abstractmethod
    def __call__(self, batch: Batch) -> np.ndarray:
        """A row of features for each image."""

    def appearance(self, batch: Batch, features: np.ndarray) -> np.ndarray:
        """What tells a familiar image from an unfamiliar one."""
        return features

    def select_novelty_columns(self, column_count: int) -> list[np.ndarray]:
        """Return sets of columns of `appearance`. A familiar image is near a known one in each."""
        return [np.arange(column_count)]

    def save(self) -> tuple[Entries, Entries]:
        """Its part of the header, and its arrays. The settings are saved anyway."""
        return {}, {}

    @classmethod
    @abstractmethod
    def load(cls, header: Entries, arrays: Entries) -> Encoder:
        """The inverse of `save`."""


class Encoded(NamedTuple):
    """What a head learns from."""

    encoder: Encoder
    features: np.ndarray  #: a row for each training image, and then any augmented ones
    origins: np.ndarray  #: the training image that each row shows
    gain: float = 7  #: from a regression's outputs to log odds
    #: Each part's width and its share of the say, if no hidden layer has mixed the features yet.
    raw_parts: tuple[tuple[int, float], ...] = ()

    def subset(self, images: np.ndarray) -> Encoded:
        """The rows that show these images, which are in ascending order."""
        rows = np.isin(self.origins, images)
        origins = np.searchsorted(images, self.origins[rows])
        return self._replace(features=self.features[rows], origins=origins)


class PaperEncoder(Encoder):
    side = PAPER_SIDE

    def appearance(self, batch: Batch, features: np.ndarray) -> np.ndarray:
        """The papers' own features would let most photographs pass for steel."""
        names = ["grain", "tones"] + ["colours"] * (batch.pixels.shape[3] == 3)

        def describe(rows: slice) -> np.ndarray:
            return np.hstack(describe_by_histograms(names, batch[rows], batch[rows]))

        return np.vstack(in_chunks_with_bar("measuring", describe, len(batch), 32))


@dataclass(frozen=True)
class Levels(PaperEncoder):
    """Paper 1: `k` gray levels, as bits."""

    k: int
    coding: ClassVar[Coding]

    @classmethod
    def fit(cls, training: TrainingSet, settings: Entries) -> Encoded:
        # A bit takes a whole byte until it is packed, so the head encodes a few images at a time.
        count = len(training.labels)
        return Encoded(cls(settings["k"]), np.empty((count, 0)), np.arange(count))

    def __call__(self, batch: Batch) -> np.ndarray:
        return type(self).coding(batch.gray(), self.k).bits

    @classmethod
    def load(cls, header: Entries, arrays: Entries) -> Levels:
        return cls(header["settings"]["k"])


class FixedLevels(Levels):
    coding = fixed_levels
    stretch_8_bits = True  # a faint image would never reach the thresholds


class KMeansLevels(Levels):
    coding = kmeans_levels


@dataclass(frozen=True)
class PaperFeatures(PaperEncoder):
    """Paper 2: colour, texture and shape."""

    normalize_first: bool

    @classmethod
    def fit(cls, training: TrainingSet, settings: Entries) -> Encoded:
        encoder = cls(settings["normalize_first"])
        return Encoded(encoder, encoder(training.batch), np.arange(len(training.labels)))

    def __call__(self, batch: Batch) -> np.ndarray:
        def describe(rows: slice) -> np.ndarray:
            return features.describe(batch.pixels[rows], batch.aspects[rows], self.normalize_first)

        return np.vstack(in_chunks_with_bar("measuring", describe, len(batch), 128))

    @classmethod
    def load(cls, header: Entries, arrays: Entries) -> PaperFeatures:
        return cls(header["settings"].get("normalize_first", False))  # format 1 has no such setting
