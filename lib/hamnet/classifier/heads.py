"""The third stage of a fit: a head turns features into a score for each class."""

from dataclasses import dataclass

import numpy as np

from hamnet.backprop import Network
from hamnet.classifier.encoders import Entries
from hamnet.classifier.learned_features import LearnedFeatures
from hamnet.cluster_search import ClusteredBits
from hamnet.kernels.steps import scaled
from hamnet.kernels.stored_bits import StoredBits


@dataclass(frozen=True)
class HammingHead:
    """A class scores the number of bits in which its nearest exemplar matches."""

    #: As `threshold_bits` takes them; none if the features are bits already.
    thresholds: tuple[np.ndarray, ...]
    network: StoredBits
    hidden: LearnedFeatures | None = None  #: which the features pass through first

    def inputs(self, features: np.ndarray) -> np.ndarray:
        features = self.hidden(features) if self.hidden else features
        return threshold_bits(features, self.thresholds) if self.thresholds else features

    def scores(self, features: np.ndarray) -> np.ndarray:
        return self.network.class_scores(self.inputs(features))

    def save(self) -> tuple[Entries, Entries]:
        arrays = {"exemplars": self.network.words, "exemplar_classes": self.network.labels}
        arrays |= {f"thresholds_{i}": table for i, table in enumerate(self.thresholds)}
        arrays |= self.hidden.save() if self.hidden else {}
        if isinstance(self.network, ClusteredBits):
            arrays["representative_of"] = self.network.representative_of
        return {"bits": self.network.bits, "tables": len(self.thresholds)}, arrays

    @classmethod
    def load(cls, header: Entries, arrays: Entries) -> HammingHead:
        words = arrays["exemplars"].astype(np.uint64, casting="equiv")
        stored = words, arrays["exemplar_classes"], header["bits"]
        if "representative_of" in arrays:
            n_probe = header["settings"]["n_probe"]
            network: StoredBits = ClusteredBits(*stored, arrays["representative_of"], n_probe)
        else:
            network = StoredBits(*stored)
        thresholds = tuple(arrays[f"thresholds_{i}"] for i in range(header["tables"]))
        hidden = LearnedFeatures.load(arrays) if "hidden_weights" in arrays else None
        return cls(thresholds, network, hidden)


@dataclass(frozen=True)
class PerceptronHead:
    """A class scores the logarithm of its probability, give or take a constant."""

    shift: np.ndarray
    scale: np.ndarray
    network: Network

    def inputs(self, features: np.ndarray) -> np.ndarray:
        return scaled(features, self.shift, self.scale)

    def scores(self, features: np.ndarray) -> np.ndarray:
        return self.network.forward(self.inputs(features))[-1]

    def save(self) -> tuple[Entries, Entries]:
        arrays = {"shift": self.shift, "scale": self.scale, "parameters": self.network.parameters}
        return {"sizes": self.network.sizes}, arrays

    @classmethod
    def load(cls, header: Entries, arrays: Entries) -> PerceptronHead:
        network = Network(header["sizes"], "relu", "cross-entropy")
        network.parameters[:] = arrays["parameters"]
        return cls(arrays["shift"], arrays["scale"], network)


Head = HammingHead | PerceptronHead


def threshold_bits(features: np.ndarray, thresholds: tuple[np.ndarray, ...]) -> np.ndarray:
    """Bits from features. Each `(bits per feature, width)` table covers the next columns."""
    bits = np.empty((len(features), sum(table.size for table in thresholds)), bool)
    column = bit = 0
    for table in thresholds:
        for row in table:
            np.greater(
                features[:, column : column + len(row)], row, out=bits[:, bit : bit + len(row)]
            )
            bit += len(row)
        column += table.shape[1]
    return bits
