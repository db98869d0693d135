"""Training the perceptrons of the patch and pretrained methods.

Each fit also gives the calibration set's held-out scores.
"""

import math
from collections.abc import Callable

import numpy as np

from hamnet.backprop import Network
from hamnet.classifier.encoders import Encoded, Entries
from hamnet.classifier.heads import PerceptronHead
from hamnet.classifier.random_features import standardizing
from hamnet.classifier.ridge import LinearRidge
from hamnet.classifier.training_set import TrainingSet
from hamnet.descent import descend
from hamnet.kernels.steps import mean_and_variance

SAMPLE = 1000  # rows that are enough for a mean and a spread
MAX_SOLVED_ROWS = 8000  # the exact solution's cost grows as rows²
HIDDEN_UNITS = 128  # at least, and one for each class
INPUT_LENGTH = 20  # of a typical row, as the learned hidden layer gets it
FEW_HELD = 0.1  # of the images; if large groups take more, one last epoch would not make up for it
EPOCHS, BATCH, WEIGHT_DECAY, LABEL_SMOOTHING = 5, 128, 0.1, 0.1
RATE, LAYER_RATE = 3e-3, 0.02  # with a hidden layer; and without, over the root of the rows
LAST_EPOCH = 0.1  # its share of the rate
Recoding = Callable[[np.ndarray], np.ndarray]  # from rows of features to what a head gets


def fit_perceptron(
    training: TrainingSet, encoded: Encoded, settings: Entries
) -> tuple[PerceptronHead, np.ndarray]:
    """The head of "patch-mlp". It learns a hidden layer, unless the encoder has a random one."""
    rng = np.random.default_rng(training.seed)
    if encoded.raw_parts:
        return fit_two_layers(training, encoded, HIDDEN_UNITS, rng)
    return fit_layer(training, encoded, rng)


def _sample(encoded: Encoded) -> np.ndarray:
    return encoded.features[:: len(encoded.features) // SAMPLE + 1].copy()


def _network(sizes: list[int]) -> Network:
    return Network(sizes, "relu", "cross-entropy", label_smoothing=LABEL_SMOOTHING)


def fit_two_layers(
    training: TrainingSet, encoded: Encoded, units: int, rng: np.random.Generator
) -> tuple[PerceptronHead, np.ndarray]:
    widths, shares = zip(*encoded.raw_parts, strict=True)
    shift, scale = standardizing(_sample(encoded), widths)
    scale *= INPUT_LENGTH * np.repeat(np.sqrt(np.divide(shares, widths)), widths)
    classes = len(training.classes)
    network = _network([len(shift), max(units, classes), classes]).randomize(rng)
    head = PerceptronHead(shift, scale, network)
    return head, _descend(head, training, encoded, RATE, rng)


def fit_layer(
    training: TrainingSet, encoded: Encoded, rng: np.random.Generator, coding: Recoding = np.asarray
) -> tuple[PerceptronHead, np.ndarray]:
    """On centred inputs with a mean variance of 1; exactly, where that is affordable."""
    shift, variances = mean_and_variance(coding(_sample(encoded)))
    scale = np.full_like(shift, 1 / np.sqrt(variances.mean() + 1e-6))
    layer = PerceptronHead(shift, scale, _network([len(shift), len(training.classes)]))
    if len(encoded.features) > MAX_SOLVED_ROWS:
        rate = LAYER_RATE / math.sqrt(len(encoded.features))
        return layer, _descend(layer, training, encoded, rate, rng, coding)
    return layer, _solve(layer, training, encoded, coding(encoded.features))


def _solve(
    layer: PerceptronHead, training: TrainingSet, encoded: Encoded, table: np.ndarray
) -> np.ndarray:
    """Least squares, in one step."""
    ((weights, biases),) = layer.network.layers(layer.network.parameters)
    labels, groups = training.labels[encoded.origins], training.groups[encoded.origins]
    targets = encoded.gain * np.eye(len(biases), dtype=np.float32)[labels]
    ridge = LinearRidge(table, layer.shift, layer.scale, targets)
    weights[:], biases[:] = ridge.weights, ridge.biases
    held_out = np.empty_like(targets)
    for group in np.unique(training.groups[training.calibration_rows]):
        rows = np.flatnonzero(groups == group)
        held_out[rows] = ridge.without(rows)
    return held_out[training.calibration_rows]


def _descend(
    head: PerceptronHead,
    training: TrainingSet,
    encoded: Encoded,
    rate: float,
    rng: np.random.Generator,
    coding: Recoding = np.asarray,
) -> np.ndarray:
    """Adam, for many rows. Some of the calibration set joins only at the end."""

    def train(rows: np.ndarray, epochs: int, rate: float) -> None:
        def inputs(some: np.ndarray) -> np.ndarray:
            return head.inputs(coding(encoded.features[rows[some]]))

        labels = training.labels[encoded.origins[rows]]
        recipe: dict = {"batch_size": BATCH, "weight_decay": WEIGHT_DECAY, "rate": rate}
        list(descend(head.network, inputs, labels, rng, epochs=epochs, **recipe))

    folds = training.calibration_folds(3 if training.has_large_calibration_groups() else 2)
    held, *_ = *folds, np.zeros(len(training.labels), bool)
    train(np.flatnonzero(~held[encoded.origins]), EPOCHS, rate)
    scores, asked = training.blank_scores(), held[training.calibration_rows]
    scores[asked] = head.scores(coding(encoded.features[training.calibration_rows[asked]]))
    rest = (1, LAST_EPOCH * rate) if held.mean() < FEW_HELD else (EPOCHS, rate)
    train(np.arange(len(encoded.features)), *rest)
    return scores
