"""From a training set to the patch methods' encoder, and to the rows for their heads."""

from dataclasses import asdict, dataclass

import numpy as np

from hamnet.classifier.encoders import Encoded, Encoder, Entries
from hamnet.classifier.patches.augmentation import encode_augmented
from hamnet.classifier.patches.pooling import PEAK, Block, PatchFeatures
from hamnet.classifier.patches.search import Hyperparameters, choose_hyperparameters
from hamnet.classifier.patches.views import View
from hamnet.classifier.random_features import RandomFeatures
from hamnet.classifier.trained_heads import MAX_SOLVED_ROWS
from hamnet.classifier.training_set import TrainingSet
from hamnet.images.batches import Batch
from hamnet.images.thumbnails import MAX_SIDE

SAMPLE = 96  # rows that are enough for a mean and a spread
LEAST_ROWS, MOST_COPIES, COPIES = 750, 15, 2  # a small set gets more copies of each image
MANY_IMAGES, MANY_PER_CLASS = 5000, 300  # with more of both, the head learns its hidden layer
MAX_SOLVED_IMAGES = 6000  # up to here, the copies must leave the exact solution affordable
MAX_ROWS, MAX_BYTES = 120_000, 2.5e9  # no copies are added beyond


@dataclass(frozen=True)
class PatchEncoder(PatchFeatures, Encoder):
    """Patch features, passed through a random hidden layer unless the images were many."""

    random_features: RandomFeatures | None = None
    side = MAX_SIDE

    @classmethod
    def fit(cls, training: TrainingSet, settings: Entries) -> Encoded:
        rng, rows = np.random.default_rng(training.seed), training.encoder_rows
        chosen = choose_hyperparameters(
            training.batch[rows], training.labels[rows], training.groups[rows], rng
        )
        return cls.fit_with(chosen, training, rng)

    @classmethod
    def fit_with(
        cls, chosen: Hyperparameters, training: TrainingSet, rng: np.random.Generator
    ) -> Encoded:
        """Draw any random layer, and encode the training images and their augmented copies."""
        features, augmentations = chosen.features, chosen.augmentations
        batch, count, layer = training.batch, len(training.batch), None
        if count <= MANY_IMAGES or np.median(np.bincount(training.labels)) <= MANY_PER_CLASS:
            rows = rng.choice(np.arange(count)[training.encoder_rows], SAMPLE)
            sample = encode_augmented(features, batch, rows, augmentations, rng)
            seed = int(rng.integers(2**31))
            layer = RandomFeatures.fit(sample, features.widths(), chosen.weights, seed)
        encoder = cls(features.blocks, features.histograms, layer)
        copies = _rows_to_copy(training.labels, encoder._copies(count) if augmentations else 0)
        table = np.empty((count + len(copies), encoder.width()), np.uint8)
        encoder(batch, out=table[:count])
        encode_augmented(encoder, batch, copies, augmentations, rng, out=table[count:])
        origins = np.append(np.arange(count), copies)
        parts = zip(features.widths(), chosen.weights / chosen.weights.sum(), strict=True)
        return Encoded(encoder, table, origins, chosen.gain, () if layer else tuple(parts))

    def _copies(self, images: int) -> int:
        copies = COPIES if self.random_features else 1  # a second gains little in a large set
        rows = min(max((1 + copies) * images, LEAST_ROWS), (1 + MOST_COPIES) * images)
        is_solved = self.random_features and images <= MAX_SOLVED_IMAGES
        room = MAX_SOLVED_ROWS if is_solved else min(MAX_ROWS, int(MAX_BYTES / self.width()))
        return max(min(rows, room) - images, 0)

    def encode(self, batch: Batch) -> np.ndarray:
        pooled = super().encode(batch)
        return self.random_features(pooled) if self.random_features else pooled

    def width(self) -> int:
        return sum(self.random_features.units) if self.random_features else super().width()

    def select_novelty_columns(self, column_count: int) -> list[np.ndarray]:
        """Return all columns, and those of the peak responses and histograms alone.

        The first set tells a new shape. The second tells a new pattern wherever it lies, which the
        many grid features would drown out.
        """
        is_selected = [grid == PEAK for block in self.blocks for grid in block.grids]
        is_selected += [True] * len(self.histograms)
        widths = self.random_features.units if self.random_features else self.widths()
        return [np.arange(column_count), np.flatnonzero(np.repeat(is_selected, widths))]

    def save(self) -> tuple[Entries, Entries]:
        header, arrays = self.random_features.save() if self.random_features else ({}, {})
        header["blocks"] = [{"view": asdict(b.view), "grids": b.grids} for b in self.blocks]
        arrays |= {f"filters_{i}": block.filters for i, block in enumerate(self.blocks)}
        return header | {"histograms": self.histograms}, arrays

    @classmethod
    def load(cls, header: Entries, arrays: Entries) -> PatchEncoder:
        blocks = tuple(
            Block(View(**block["view"]), arrays[f"filters_{i}"], tuple(block["grids"]))
            for i, block in enumerate(header["blocks"])
        )
        plain = cls(blocks, tuple(header["histograms"]))
        if "mixing" not in header:
            return plain
        return cls(blocks, plain.histograms, RandomFeatures.load(header, arrays, plain.widths()))


def _rows_to_copy(labels: np.ndarray, count: int) -> np.ndarray:
    """`count` rows, evenly spread, except that rare classes get more than their share."""
    shares = np.cumsum(1 / np.sqrt(np.bincount(labels)[labels]))
    return np.searchsorted(shares, (np.arange(count) + 0.5) * shares[-1] / max(count, 1))
