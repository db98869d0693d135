"""One fit: training set → encoder → head → calibration."""

from collections.abc import Iterable
from copy import copy
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from hamnet.classifier.calibration import Calibration
from hamnet.classifier.encoders import Encoded, Entries
from hamnet.classifier.limits import MAX_IMAGES
from hamnet.classifier.methods import METHODS
from hamnet.classifier.model import Model
from hamnet.classifier.paper_heads import store_exemplars
from hamnet.classifier.training_set import ALL_ROWS, Rows, TrainingSet, many, read_training_set
from hamnet.images.thumbnails import Source


class Trainer:
    """Trains any of the methods on the same images. Methods share the stages that they can.

    `settings` are `ImageClassifier`'s arguments. Encoders learn only from the `encoder_rows`.
    """

    def __init__(
        self,
        images: Iterable[Source],
        labels: ArrayLike,
        groups: ArrayLike | None,
        settings: Entries,
        encoder_rows: Rows = ALL_ROWS,
    ) -> None:
        self.sources = list(islice(many(images), MAX_IMAGES + 1))
        self.labels, self.groups, self.settings = labels, groups, settings
        self.encoder_rows = encoder_rows
        self._sets: dict[tuple, TrainingSet] = {}
        self._encoded: dict[type, Encoded] = {}

    def fit(self, method: str) -> Model:
        settings = self.settings | {"method": method}
        training = self.training_set(method)
        encoded = self.encoded(method)
        head, held_out = METHODS[method].fit_head(training, encoded, settings)
        calibration = Calibration.fit(training, encoded, head, held_out)
        return Model(
            settings, training.classes, training.layout, encoded.encoder, head, calibration
        )

    def training_set(self, method: str) -> TrainingSet:
        encoder, _, fit_head = METHODS[method]
        if (key := (encoder.side, encoder.stretch_8_bits)) not in self._sets:
            stores_all = self.settings["store"] == "all" or self.settings["n_probe"]
            bits_per_pixel = (
                self.settings["k"] - 1 if stores_all and fit_head is store_exemplars else 0
            )
            self._sets[key] = read_training_set(
                self.sources,
                self.labels,
                self.groups,
                *key,
                bits_per_pixel,
                self.settings["random_state"],
                self.encoder_rows,
            )
        return self._sets[key]

    def encoded(self, method: str) -> Encoded:
        if (encoder := METHODS[method].encoder) not in self._encoded:
            self._encoded[encoder] = encoder.fit(self.training_set(method), self.settings)
        return self._encoded[encoder]

    def subset(self, rows: np.ndarray, methods: Iterable[str]) -> Trainer:
        """For these `methods` on some of the images, with the same encoders and features.

        Of the other images, only those outside `encoder_rows` are a fair test of the result.
        """
        for method in methods:
            self.encoded(method)
        part = copy(self)
        part._sets = {key: training.subset(rows) for key, training in self._sets.items()}
        part._encoded = {key: encoded.subset(rows) for key, encoded in self._encoded.items()}
        return part
