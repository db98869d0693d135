"""What training refuses, and how it keeps within its memory."""

import math
import warnings
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hamnet.checks import check_labels
from hamnet.images.thumbnails import Source, Thumbnail, thumbnails

MAX_IMAGES = 100_000
MAX_CLASSES = 1000
MAX_THUMBNAIL_BYTES = 1e9
MAX_EXEMPLAR_BITS = 8e9
MOST_BYTES_PER_PIXEL = 16  # red, green, blue and opacity as floats
WORTH_A_WARNING = 0.05  # the share of images that look like one of another class
SAMPLE = 64  # images that stand for the rest


def check_size(images: int, classes: int) -> None:
    if images > MAX_IMAGES:
        raise ValueError(f"hamnet trains on at most {MAX_IMAGES:,} images: use a sample of them")
    if not 2 <= classes <= MAX_CLASSES:
        raise ValueError(f"hamnet needs 2 to {MAX_CLASSES:,} classes, but there are {classes}")


def number_classes(labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, as plain text or numbers that need no pickle, and each label's index."""
    check_labels(labels)
    plain = np.array(np.asarray(labels, dtype=object).tolist())
    if plain.ndim != 1 or plain.dtype.kind not in "Ubiuf" or (plain != plain).any():
        raise ValueError("labels must be a list of strings or numbers, with none missing")
    classes, indices = np.unique(plain, return_inverse=True)
    if plain.dtype.kind == "f" and (classes % 1).any() and len(classes) > len(plain) / 2:
        raise ValueError(
            "the labels are fractions that hardly repeat, like measurements: "
            "sort them into classes, or pass them as strings"
        )
    return classes, indices


def affordable_side(sources: Sequence[Source], side: int, stored_bits_per_pixel: int) -> int:
    """How far to reduce so many images. A sample decides, so that a refusal comes at once."""
    if len(sources) * side**2 * MOST_BYTES_PER_PIXEL <= MAX_THUMBNAIL_BYTES:
        return side
    sample = thumbnails(sources[:: len(sources) // SAMPLE + 1], side)
    areas = np.array([math.prod(image.pixels.shape[:2]) for image in sample])
    needed = len(sources) * np.mean([_bytes(image) for image in sample])
    shrink = min(MAX_THUMBNAIL_BYTES / needed, 1)
    if len(sources) * np.median(areas) * shrink * stored_bits_per_pixel > MAX_EXEMPLAR_BITS:
        raise ValueError(
            f"storing these images would take over {MAX_EXEMPLAR_BITS / 8e9:g} GB of bits: "
            'lower k, use fewer images, or set store="clusters" without n_probe'
        )
    return side if shrink == 1 else int(np.sqrt(shrink * areas.mean()))


def _bytes(image: Thumbnail) -> int:
    return image.pixels.nbytes + (0 if image.opacity is None else image.opacity.nbytes)


def share_alike(fingerprints: Sequence[Hashable], labels: Sequence | np.ndarray) -> float:
    """The share of images that cannot be told from an image of another class."""
    classes_of = defaultdict(set)
    for fingerprint, label in zip(fingerprints, labels, strict=True):
        classes_of[fingerprint].add(label)
    alike = [len(classes_of[one]) > 1 for one in fingerprints]
    return sum(alike) / max(len(alike), 1)


def check_told_apart(fingerprints: Sequence[Hashable], labels: Sequence | np.ndarray) -> None:
    """Says so if images of different classes have come out the same."""
    share = share_alike(fingerprints, labels)
    problem = (
        f"{share:.0%} of the images come out blank or the same as an image of another class, "
        "once they are reduced to a small size and 256 levels. Crop them to what matters, "
        "put them all on one scale, and check that none is filed under two labels"
    )
    if share > 1 / 2:
        raise ValueError(problem)
    if share > WORTH_A_WARNING:
        warnings.warn(problem, stacklevel=5)


def fingerprint(array: np.ndarray) -> int:
    return hash(array.tobytes())
