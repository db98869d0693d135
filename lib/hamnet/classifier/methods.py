"""Each method is an encoder and a head."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hamnet.classifier.encoders import (
    Encoded,
    Encoder,
    Entries,
    FixedLevels,
    KMeansLevels,
    PaperFeatures,
)
from hamnet.classifier.heads import HammingHead, Head, PerceptronHead
from hamnet.classifier.paper_heads import fit_mlp, store_exemplars
from hamnet.classifier.patches.encoder import PatchEncoder
from hamnet.classifier.pretrained import PretrainedEncoder
from hamnet.classifier.prototypes import fit_prototypes
from hamnet.classifier.trained_heads import fit_perceptron
from hamnet.classifier.training_set import TrainingSet


class Method(NamedTuple):
    encoder: type[Encoder]
    head: type[Head]
    #: Gives the head, and its held-out scores for the calibration set.
    fit_head: Callable[[TrainingSet, Encoded, Entries], tuple[Head, np.ndarray]]


PAPER_METHODS = {
    "hamming": Method(FixedLevels, HammingHead, store_exemplars),
    "hybrid": Method(KMeansLevels, HammingHead, store_exemplars),
    "mlp": Method(PaperFeatures, PerceptronHead, fit_mlp),
}
PATCH_METHODS = {
    "patch-hamming": Method(PatchEncoder, HammingHead, fit_prototypes),
    "patch-mlp": Method(PatchEncoder, PerceptronHead, fit_perceptron),
}
PLAIN_METHODS = PAPER_METHODS | PATCH_METHODS  # these need no extra, and download nothing
METHODS = PLAIN_METHODS | {
    "pretrained-hamming": Method(PretrainedEncoder, HammingHead, fit_prototypes)
}


def check_method(method: object) -> None:
    if method not in METHODS:
        raise ValueError(f"method must be one of {tuple(METHODS)}, not {method!r}")
