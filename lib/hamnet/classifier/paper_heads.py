"""Training the papers' heads. Each function also gives the calibration set's held-out scores."""

import warnings

import numpy as np

from hamnet.classifier.encoders import Encoded, Entries
from hamnet.classifier.heads import HammingHead, PerceptronHead
from hamnet.classifier.limits import WORTH_A_WARNING, fingerprint, share_alike
from hamnet.classifier.training_set import TrainingSet
from hamnet.cluster_search import ClusteredBits
from hamnet.exemplars import choose_exemplars, representatives
from hamnet.kernels.stored_bits import StoredBits, pack_bits
from hamnet.kernels.threads import in_chunks, serial_blas

PACKED_AT_ONCE, SCORED_AT_ONCE = 512, 64  # images


def store_exemplars(
    training: TrainingSet, encoded: Encoded, settings: Entries
) -> tuple[HammingHead, np.ndarray]:
    """Paper 1. To hold an image out, it is enough to ignore the exemplars of its group."""
    batch, labels, encoder = training.batch, training.labels, encoded.encoder
    k, n_probe = settings["k"], settings["n_probe"]
    rows = choose_exemplars(batch.gray(), labels, "all" if n_probe else settings["store"], k)
    parts = np.array_split(rows, -(-len(rows) // PACKED_AT_ONCE))
    words = np.vstack([pack_bits(encoder(batch[part])) for part in parts])
    if (share := share_alike(list(map(fingerprint, words)), labels[rows])) > WORTH_A_WARNING:
        warnings.warn(
            f"{share:.0%} of the images get the same bits as an image of another class, since "
            f'"{settings["method"]}" sees only {k} levels of gray: '
            "raise k, or use another method",
            stacklevel=4,
        )
    asked, held_out = training.calibration_rows, training.blank_scores()
    bits = encoder(batch[asked])
    stored = words, labels[rows], bits.shape[1]
    if n_probe:
        network: StoredBits = ClusteredBits(
            *stored, representatives(batch.gray(), labels, k), n_probe
        )
    else:
        network = StoredBits(*stored)
    for start in range(0, len(asked), SCORED_AT_ONCE):
        some = slice(start, start + SCORED_AT_ONCE)
        is_own = training.groups[asked[some], None] == training.groups[rows]
        best = network.best_by_class(np.where(is_own, -1, network.scores(bits[some])))
        held_out[some] = np.where(best < 0, np.nan, best)
    return HammingHead((), network), held_out


def fit_mlp(
    training: TrainingSet, encoded: Encoded, settings: Entries
) -> tuple[PerceptronHead, np.ndarray]:
    """Paper 2. To hold images out, the net is trained again without them."""
    table, labels, rows = encoded.features, training.labels, training.calibration_rows
    held_out = training.blank_scores()
    folds = training.calibration_folds(3 if training.has_large_calibration_groups() else 1)
    learned = [np.ones(len(labels), bool), *(~held for held in folds)]

    def fit(one: slice) -> PerceptronHead:
        return fit_scaled_mlp(table[learned[one.start]], labels[learned[one.start]], training.seed)

    with serial_blas():  # these nets are too small to share among cores, so each gets its own
        head, *others = in_chunks(fit, len(learned), 1)
    for held, without in zip(folds, others, strict=True):
        held_out[held[rows]] = without.scores(table[rows[held[rows]]])
    return head, held_out


def fit_scaled_mlp(table: np.ndarray, labels: np.ndarray, seed: int | None) -> PerceptronHead:
    """`MLP()` on standardised columns. Its `scores` has a column per class, in sorted order."""
    from hamnet.mlp import MLP  # scikit-learn is slow to import, and prediction does not need it

    # The floor keeps a feature that hardly varies in training from exploding on new images.
    shift, scale = table.mean(axis=0), 1 / (table.std(axis=0) + np.float32(0.01))
    mlp = MLP(random_state=seed).fit((table - shift) * scale, labels)
    return PerceptronHead(shift, scale, mlp.network_)
