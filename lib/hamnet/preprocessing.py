"""Gray, size, contrast and filters: paper 2, section IV."""

import math
from functools import lru_cache

import numpy as np
import scipy  # which loads `ndimage` only when it is used
from numpy.typing import ArrayLike

from hamnet.checks import finite_floats
from hamnet.kernels.levels import luma
from hamnet.kernels.resizing import Taps, separable
from hamnet.pixels import as_array, white_of


def plain_normalize(image: np.ndarray, new_min: float, new_max: float) -> np.ndarray:
    """The definition, equation 1."""
    low, high = image.min(), image.max()
    return (image - low) / (high - low) * (new_max - new_min) + new_min


FIXED_POINT = 2**22  # steps from a weight of 0 to one of 1
LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # as in MATLAB's rgb2gray and in Pillow


def to_gray(image: ArrayLike) -> np.ndarray:
    """Weigh the last axis's red, green and blue into one level; uint8 stays uint8.

    An `(H, W)` or `(H, W, 1)` image is gray already, but `(n, 3)` is a list of colours.
    """
    pixels = as_array(image)
    if (pixels.ndim == 2 and pixels.shape[1] != 3) or pixels.shape[2:] == (1,):
        return pixels.reshape(pixels.shape[:2])
    if pixels.shape[-1:] != (3,):
        raise ValueError(f"expected red, green and blue on the last axis, not shape {pixels.shape}")
    if pixels.dtype != np.uint8:
        return pixels @ LUMA
    return luma(np.ravel(pixels), np.rint(LUMA * 2**16).astype(np.uint32)).reshape(
        pixels.shape[:-1]
    )


def resize(image: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    """Stretch an `(H, W)` or `(H, W, C)` image to `shape`, `(height, width)`, averaging to shrink.

    uint8 stays uint8, and any other type gives float32.
    """
    pixels = as_array(image)
    if pixels.shape[:2] == shape:
        return pixels
    stack = pixels.reshape(1, *pixels.shape[:2], -1)
    return resize_stack(stack, shape).reshape(*shape, *pixels.shape[2:])


def resize_stack(images: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """`resize` for `(n, H, W, C)` images."""
    if images.shape[1:3] == shape:
        return images
    is_8_bits = images.dtype == np.uint8
    pixels = images if is_8_bits else images.astype(np.float32)
    down, across = (_tents(images.shape[1 + axis], shape[axis], is_8_bits) for axis in (0, 1))
    return separable(pixels, down, across, pixels.dtype)


@lru_cache
def _tents(size: int, new_size: int, is_8_bits: bool) -> Taps:
    """Bilinear weights, which reach further when an image shrinks."""
    centers, reach = (np.arange(new_size) + 0.5) * size / new_size, max(size / new_size, 1)
    places = (centers[:, None] - reach + 0.5).astype(int).clip(0) + np.arange(math.ceil(2 * reach))
    weights = np.maximum(0, 1 - np.abs(places + 0.5 - centers[:, None]) / reach) * (places < size)
    weights /= weights.sum(axis=1, keepdims=True)
    if is_8_bits:  # then every sum is exact, and rounds as in Pillow on any processor
        weights = np.floor(weights * FIXED_POINT + 0.5) / FIXED_POINT
    return Taps(np.minimum(places, size - 1), weights)


def normalize(
    image: ArrayLike,
    new_min: float = 0,
    new_max: float = 255,
    *,
    axes: tuple[int, ...] | None = None,
) -> np.ndarray:
    """Equation 1: stretch an image's range linearly. A constant image becomes `new_min`.

    Parameters
    ----------
    image
        An array of any shape, or a Pillow image.
    new_min, new_max
        What its least and its greatest value become.
    axes
        With `(1, 2)`, each image of a stack is stretched by itself.

    Returns
    -------
    Floats of the same shape.
    """
    pixels = finite_floats(image, "image")
    low, high = pixels.min(axes, keepdims=True), pixels.max(axes, keepdims=True)
    return (pixels - low) * (new_max - new_min) / np.where(high > low, high - low, 1) + new_min


def smooth(image: ArrayLike, sigma: float = 1.0) -> np.ndarray:
    """A Gaussian mean of each pixel's neighbours, against fine noise.

    `sigma` is its width in pixels.
    An `(H, W)` or `(H, W, C)` image gives floats of its shape.
    """
    return scipy.ndimage.gaussian_filter(finite_floats(image, "image"), sigma, axes=(0, 1))


def median(image: ArrayLike, size: int = 3) -> np.ndarray:
    """The median of each pixel's neighbours, against isolated wrong pixels.

    `size` is the side of the neighbourhood.
    An `(H, W)` or `(H, W, C)` image gives floats of its shape.
    """
    return scipy.ndimage.median_filter(finite_floats(image, "image"), size, axes=(0, 1))


def sharpen(image: ArrayLike, sigma: float = 1.0, amount: float = 1.0) -> np.ndarray:
    """Unsharp masking: add back `amount` times what `smooth(image, sigma)` removes.

    Overshoot is clipped.
    An `(H, W)` or `(H, W, C)` image gives floats of its shape.
    """
    pixels = finite_floats(image, "image")
    return _on_the_scale_of(image, pixels + amount * (pixels - smooth(pixels, sigma)))


def deblur(image: ArrayLike, sigma: float = 1.0, balance: float = 0.003) -> np.ndarray:
    """Wiener's filter for a Gaussian blur of width `sigma`; raise `balance` if the image is noisy.

    An `(H, W)` image gives floats of its shape.
    """
    from skimage.restoration import wiener  # slow to import, and no classifier needs it

    pixels = finite_floats(image, "image")
    if pixels.ndim != 2:
        raise ValueError(f"deblur takes a gray image, not shape {pixels.shape}")
    radius = int(4 * sigma) + 1
    point = np.pad([[1.0]], radius)
    padded = np.pad(pixels, 2 * radius, mode="symmetric")  # or opposite edges would ring together
    restored = wiener(padded, smooth(point, sigma), balance, clip=False)
    return _on_the_scale_of(image, restored[2 * radius : -2 * radius, 2 * radius : -2 * radius])


def _on_the_scale_of(image: ArrayLike, result: np.ndarray) -> np.ndarray:
    """Clip a filter's overshoot at the image's black and white, where those are known."""
    white = white_of(as_array(image))
    return np.clip(result, 0, white) if white else result


def border(images: np.ndarray) -> np.ndarray:
    """The outermost pixels of each image of a stack, along axis 1: usually its background."""
    return np.hstack([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]])
