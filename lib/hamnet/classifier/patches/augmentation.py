"""Data augmentation: changed training images, which teach the head what makes no difference."""

from collections.abc import Callable, Collection

import numpy as np

from hamnet.classifier.patches.pooling import IMAGES_AT_ONCE, PatchFeatures
from hamnet.images.batches import Batch
from hamnet.images.distortions import OFTEN, corrupt_at_random, jitter_exposure
from hamnet.kernels.threads import in_chunks_with_bar
from hamnet.preprocessing import resize

SYMMETRIES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mirror": lambda image: image[:, ::-1],
    "half turn": lambda image: image[::-1, ::-1],
    "quarter turn": lambda image: resize(np.rot90(image), image.shape[:2]),
}
EXPOSURE, CORRUPTION = "exposure jitter", "corruption"


def augment(
    batch: Batch, augmentations: Collection[str], rng: np.random.Generator, always: bool = False
) -> Batch:
    """Change the batch in place. Each augmentation applies at random, unless `always`."""
    for n, image in enumerate(batch.pixels):
        for name, move in SYMMETRIES.items():
            if name in augmentations and (always or rng.random() < 0.5):
                image = move(image)
                batch.aspects[n] **= -1 if name == "quarter turn" else 1
        image = np.dstack(np.unstack(image, axis=2))  # quicker than a copy, pixel by pixel
        if EXPOSURE in augmentations and (always or rng.random() < OFTEN):
            image = jitter_exposure(image, rng)
        batch.pixels[n] = corrupt_at_random(image, rng) if CORRUPTION in augmentations else image
    return batch


def encode_augmented(
    features: PatchFeatures,
    batch: Batch,
    rows: np.ndarray,
    augmentations: Collection[str],
    rng: np.random.Generator,
    out: np.ndarray | None = None,
    always: bool = False,
) -> np.ndarray:
    """The features of an augmented copy of each of `batch[rows]`."""
    table = np.empty((len(rows), features.width()), np.uint8) if out is None else out
    seed = int(rng.integers(2**31))

    def encode(some: slice) -> None:
        own_rng = np.random.default_rng([seed, some.start])
        table[some] = features.encode(augment(batch[rows[some]], augmentations, own_rng, always))

    if len(rows):
        in_chunks_with_bar("augmenting", encode, len(rows), IMAGES_AT_ONCE)
    return table
