"""Paper 1's "main characteristics", as a pretrained network finds them."""

from dataclasses import dataclass

import numpy as np

from hamnet.classifier import backbone
from hamnet.classifier.encoders import Encoded, Encoder, Entries, MissingPart
from hamnet.classifier.random_features import RandomFeatures
from hamnet.classifier.training_set import TrainingSet
from hamnet.images.batches import Batch
from hamnet.images.thumbnails import MAX_SIDE
from hamnet.kernels.threads import in_chunks_with_bar

INPUT_SIDE = 168  # pixels: 12 of the backbone's patches
WIDTHS = (768,)  # the backbone's features, as one part
IMAGES_AT_ONCE = 16


@dataclass(frozen=True)
class PretrainedEncoder(Encoder):
    """The backbone's features, passed through the same random layer as the patch features."""

    network: backbone.Backbone
    input_side: int
    random_features: RandomFeatures
    side = MAX_SIDE

    @classmethod
    def fit(cls, training: TrainingSet, settings: Entries) -> Encoded:
        network = backbone.load_backbone()
        features = _features(network, training.batch, INPUT_SIDE)
        seed = int(np.random.default_rng(training.seed).integers(2**31))
        layer = RandomFeatures.fit(features[training.encoder_rows], WIDTHS, np.ones(1), seed)
        return Encoded(cls(network, INPUT_SIDE, layer), layer(features), np.arange(len(features)))

    def __call__(self, batch: Batch) -> np.ndarray:
        return self.random_features(_features(self.network, batch, self.input_side))

    def save(self) -> tuple[Entries, Entries]:
        header, arrays = self.random_features.save()
        about = {"name": backbone.NAME, "sha256": self.network.checksum, "side": self.input_side}
        return header | {"backbone": about}, arrays

    @classmethod
    def load(cls, header: Entries, arrays: Entries) -> PretrainedEncoder:
        """The file's name for the backbone is only checked: it never says what to fetch."""
        about = header["backbone"]
        if about["name"] != backbone.NAME or not 0 < about["side"] <= MAX_SIDE:
            raise ValueError("an unknown backbone")
        if (network := backbone.load_backbone()).checksum != about["sha256"]:
            raise MissingPart(
                f"this model was trained with other weights of {backbone.NAME}: "
                f"set {backbone.FOLDER_VARIABLE} to their folder, or train it again"
            )
        return cls(network, about["side"], RandomFeatures.load(header, arrays, WIDTHS))


def _features(network: backbone.Backbone, batch: Batch, side: int) -> np.ndarray:
    def describe(rows: slice) -> np.ndarray:
        return network(batch.pixels[rows], side)

    return np.vstack(in_chunks_with_bar("encoding", describe, len(batch), IMAGES_AT_ONCE))
