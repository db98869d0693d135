"""The last stage of a fit: from scores to probabilities that are right as often as they say."""

from dataclasses import dataclass

import numpy as np

from hamnet.backprop import softmax
from hamnet.classifier.encoders import Encoded, Entries
from hamnet.classifier.heads import Head
from hamnet.classifier.novelty import NoveltyDetector
from hamnet.classifier.training_set import TrainingSet
from hamnet.images.groups import can_be_held_out

UNSURE = 0.5  # the most that an unfamiliar image's class gets; with two classes, a little more
BISECTION_STEPS = 25
RARE_CLASS_SIZE = 8  # training images; part of model formats 4 and 5


@dataclass(frozen=True)
class Calibration:
    """How far the scores can be believed, as learned from held-out images."""

    novelty_detector: NoveltyDetector
    inverse_temperature: float
    is_measured: bool  #: False if no image could be held out
    #: Only model formats 4 and 5 have these, and keep the probabilities that they were saved with.
    class_sizes: np.ndarray | None = None

    @classmethod
    def fit(
        cls, training: TrainingSet, encoded: Encoded, head: Head, held_out: np.ndarray
    ) -> Calibration:
        """From the head's `held_out` scores for the calibration set; NaN where it has none."""
        rows, encoder = training.calibration_rows, encoded.encoder
        batch, labels = training.batch[rows], training.labels[rows]
        appearance = encoder.appearance(batch, encoded.features[rows])
        is_held_out = can_be_held_out(training.groups, training.labels)[rows]
        column_sets = encoder.select_novelty_columns(appearance.shape[1])
        detector, is_familiar = NoveltyDetector.fit(
            batch, appearance, column_sets, labels, training.groups[rows], is_held_out
        )
        # An unfamiliar image's probabilities are capped, and so say nothing about the temperature.
        is_scored = is_held_out & is_familiar & np.isfinite(held_out).all(axis=1)
        if is_scored.any():
            inverse_temperature = learn_inverse_temperature(held_out[is_scored], labels[is_scored])
        else:  # with no evidence, a training image gets odds of no more than two to one
            widest = float(np.ptp(head.scores(encoder(batch)), axis=1).max())
            inverse_temperature = np.log(2) / (widest or 1)
        return cls(detector, inverse_temperature, bool(is_scored.any()))

    def probabilities(self, scores: np.ndarray, ood_scores: np.ndarray) -> np.ndarray:
        """An unfamiliar image's are drawn towards even odds, the more the farther out it lies."""
        even = 1 / scores.shape[1]
        most_weight = (max(UNSURE, 1.2 * even) - even) / (1 - even)
        weight = np.where(ood_scores > 1, most_weight / np.maximum(ood_scores, 1), 1)[:, None]
        log_odds = self.inverse_temperature * scores.astype(float)
        if self.class_sizes is not None:
            log_odds = _raise_rare_class_logits(log_odds, self.class_sizes)
        return weight * softmax(log_odds) + (1 - weight) * even

    def save(self) -> tuple[Entries, Entries]:
        header = {"sharpness": self.inverse_temperature, "calibrated": self.is_measured}
        arrays = self.novelty_detector.save()
        if self.class_sizes is not None:
            arrays["class_sizes"] = self.class_sizes
        return header, arrays

    @classmethod
    def load(cls, header: Entries, arrays: Entries) -> Calibration:
        detector = NoveltyDetector.load(arrays)
        return cls(detector, header["sharpness"], header["calibrated"], arrays.get("class_sizes"))


def learn_inverse_temperature(held_out: np.ndarray, labels: np.ndarray) -> float:
    """Return the factor on the scores that calibrates them: the geometric mean of two estimates.

    One minimises the cross-entropy, and is too low if some labels are wrong. The other equates the
    winners' mean probability with their accuracy, and varies more with the sample.
    """
    scores = held_out.astype(float)
    # Half an image is added as a guess, since a few correct answers do not prove that all will be.
    smoothing = 0.5 / (len(scores) + 1)
    targets = np.full(scores.shape, smoothing / scores.shape[1])
    targets[np.arange(len(scores)), labels] += 1 - smoothing
    is_winner = np.arange(scores.shape[1]) == scores.argmax(axis=1, keepdims=True)
    # The cross-entropy is least where the probabilities expect the same score as the targets.
    by_cross_entropy = _match_expectation(scores, targets, scores)
    by_accuracy = _match_expectation(scores, targets, is_winner)
    return float(np.sqrt(by_cross_entropy * by_accuracy))


def _match_expectation(scores: np.ndarray, targets: np.ndarray, statistic: np.ndarray) -> float:
    """Bisect for the inverse temperature at which `statistic` has its mean under `targets`."""
    expected = np.sum(targets * statistic)
    low, high = np.log(np.array([1e-3, 1e3]) / (np.ptp(scores, axis=1).mean() or 1))
    for _ in range(BISECTION_STEPS):
        middle = (low + high) / 2
        if np.sum(softmax(np.exp(middle) * scores) * statistic) > expected:
            high = middle
        else:
            low = middle
    return float(np.exp(low))


def _raise_rare_class_logits(logits: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """Apply model formats 4 and 5's adjustment, which raises small classes up to the winner."""
    fading = np.minimum(RARE_CLASS_SIZE / class_sizes, 1)
    factors = fading * class_sizes[logits.argmax(axis=1), None] / class_sizes
    raised = np.minimum(logits + np.log(factors), logits.max(axis=1, keepdims=True) - 1e-6)
    return np.maximum(logits, raised)
