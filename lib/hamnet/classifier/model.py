"""All that training leaves behind, and the answers that it gives."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hamnet.classifier.calibration import Calibration
from hamnet.classifier.encoders import Encoder
from hamnet.classifier.heads import Head
from hamnet.images.batches import Batch, Layout
from hamnet.kernels.threads import in_chunks, serial_blas

SCORED_AT_ONCE = 128  # images, whose features are still in the cache when they are used


class Answers(NamedTuple):
    """An array of each, with an entry for each image."""

    label: np.ndarray
    runner_up: np.ndarray
    margin: np.ndarray
    probability: np.ndarray  #: of the label
    familiar: np.ndarray


@dataclass(frozen=True)
class Model:
    settings: dict[str, Any]  #: `ImageClassifier`'s arguments
    classes: np.ndarray
    layout: Layout
    encoder: Encoder
    head: Head
    calibration: Calibration | None  #: formats 1 and 2 have none

    def scores(self, batch: Batch) -> np.ndarray:
        def score(rows: slice) -> np.ndarray:
            return self.head.scores(self.encoder(batch[rows]))

        with serial_blas():
            return np.concatenate(in_chunks(score, len(batch), SCORED_AT_ONCE))

    def rank(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        order = np.argsort(-scores, axis=1, kind="stable")[:, :2]
        first, second = np.take_along_axis(scores, order, axis=1).T
        return self.classes[order[:, 0]], self.classes[order[:, 1]], first - second

    def assess(
        self, batch: Batch, features: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores, the probabilities, and whether each image is familiar."""
        if self.calibration is None:
            raise ValueError(
                "this model was saved by an earlier hamnet, and holds nothing from which to give "
                "probabilities or tell familiar images: train it again"
            )
        features = self.encoder(batch) if features is None else features
        scores, appearance = self.head.scores(features), self.encoder.appearance(batch, features)
        ood_scores = self.calibration.novelty_detector.score_novelty(batch, appearance, scores)
        return scores, self.calibration.probabilities(scores, ood_scores), ood_scores <= 1

    def answers(self, batch: Batch, features: np.ndarray | None = None) -> Answers:
        """Without a calibration, the last two columns hold None."""
        if self.calibration is None:
            unknown = np.full(len(batch), None)
            return Answers(*self.rank(self.scores(batch)), unknown, unknown)
        scores, chances, familiar = self.assess(batch, features)
        return Answers(*self.rank(scores), chances.max(axis=1), familiar)
