"""Training the Hamming heads of the patch and pretrained methods: a perceptron, rounded to bits.

Each fit also gives the calibration set's held-out scores.
"""

import numpy as np

from hamnet.classifier.encoders import Encoded, Entries
from hamnet.classifier.heads import HammingHead, threshold_bits
from hamnet.classifier.learned_features import LearnedFeatures
from hamnet.classifier.rounding import bit_worth, round_to_bits
from hamnet.classifier.trained_heads import fit_layer, fit_two_layers
from hamnet.classifier.training_set import TrainingSet
from hamnet.kernels.stored_bits import StoredBits, pack_bits

LEARNED_UNITS, LEVELS = 64, 256  # at least, and one for each class; and the levels of each
ROUNDING_ROWS, ROWS_AT_ONCE = 8000, 128


def fit_prototypes(
    training: TrainingSet, encoded: Encoded, settings: Entries
) -> tuple[HammingHead, np.ndarray]:
    """One layer on the hidden units' bits, with its weights then rounded to bits too."""
    rng = np.random.default_rng(training.seed)
    return (_on_learned_units if encoded.raw_parts else _on_random_units)(training, encoded, rng)


def _on_random_units(
    training: TrainingSet, encoded: Encoded, rng: np.random.Generator
) -> tuple[HammingHead, np.ndarray]:
    """A bit says whether its unit fires."""
    thresholds = (np.zeros((1, encoded.features.shape[1]), np.uint8),)

    def bits(features: np.ndarray) -> np.ndarray:
        return threshold_bits(features, thresholds).view(np.uint8)

    layer, held_out = fit_layer(training, encoded, rng, bits)
    ((weights, _),) = layer.network.layers(layer.network.parameters)
    some = bits(_rows_to_round_on(encoded, rng))
    scores = np.vstack([layer.scores(rows) for rows in _in_batches(some)])
    network, worth = _rounded(some, weights * layer.scale[:, None], scores)
    return HammingHead(thresholds, network), held_out / worth


def _on_learned_units(
    training: TrainingSet, encoded: Encoded, rng: np.random.Generator
) -> tuple[HammingHead, np.ndarray]:
    """A unit has a bit for each level that it might exceed, as a pixel has in paper 1."""
    net, held_out = fit_two_layers(training, encoded, LEARNED_UNITS, rng)
    first, (weights, _) = net.network.layers(net.network.parameters)
    batches = _in_batches(_rows_to_round_on(encoded, rng))
    signals = [net.network.forward(net.inputs(rows))[1:] for rows in batches]
    outputs, scores = map(np.vstack, zip(*signals, strict=True))
    hidden = LearnedFeatures.rounded(net.shift, net.scale, *first, outputs.max(axis=0))
    thresholds = (np.arange(LEVELS, dtype=np.uint8)[:, None].repeat(len(weights), axis=1),)
    some = threshold_bits(np.vstack(list(map(hidden, batches))), thresholds).view(np.uint8)
    network, worth = _rounded(some, np.tile(weights / hidden.gains[:, None], (LEVELS, 1)), scores)
    return HammingHead(thresholds, network, hidden), held_out / worth


def _rounded(bits: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> tuple[StoredBits, float]:
    """Prototypes in place of the `weights` that give these `scores`, and a matching bit's worth."""
    weights = weights / 2  # for bits of ±1
    # Adding the same to every class changes no answer, and would only use up the bits.
    weights, scores = (table - table.mean(axis=1, keepdims=True) for table in (weights, scores))
    prototypes = round_to_bits(bits, weights, scores)
    network = StoredBits(pack_bits(prototypes), np.arange(len(prototypes)), len(weights))
    return network, 2 * bit_worth(weights)  # where a bit differed, a match adds 2 to a dot product


def _rows_to_round_on(encoded: Encoded, rng: np.random.Generator) -> np.ndarray:
    return encoded.features[rng.permutation(len(encoded.features))[:ROUNDING_ROWS]]


def _in_batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1)
