"""Paper 2's description of an image: colour, texture and shape (section V)."""

import numpy as np
import scipy

from hamnet.features import color, shape, texture
from hamnet.pixels import to_uint8
from hamnet.preprocessing import normalize, to_gray

FAMILIES = {"colour": color.NAMES, "texture": texture.NAMES, "shape": shape.NAMES}
NAMES = [name for names in FAMILIES.values() for name in names]
SMOOTHING = 0.5  # pixels; more would erase the texture that is to be measured


def describe(images: np.ndarray, aspects: np.ndarray, normalize_first: bool = False) -> np.ndarray:
    """Paper 2's features of a stack of images.

    Parameters
    ----------
    images
        uint8, `(n, H, W, C)`, where C is 1 or 3.
    aspects
        `(n,)`: each original's width over its height.
    normalize_first
        The paper normalises (equation 1) and filters before it measures anything. That erases an
        image's brightness, so by default colour is measured on the pixels as they came.

    Returns
    -------
    float32, with a row for each image and a column for each of `NAMES`.
    """
    gray = prepare(to_gray(images) if images.shape[3] == 3 else images[..., 0])
    families = (
        color.describe(prepare(images) if normalize_first else images),
        texture.describe(gray),
        shape.describe(gray, aspects),
    )
    return np.hstack(families).astype(np.float32)


def prepare(images: np.ndarray) -> np.ndarray:
    """Normalise and filter each image of a stack; a colour image's channels stretch together."""
    stretched = normalize(images.astype(np.float32), axes=tuple(range(1, images.ndim)))
    return to_uint8(scipy.ndimage.gaussian_filter(stretched, SMOOTHING, axes=(1, 2)))
