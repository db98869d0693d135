"""Geometric preprocessing: find, centre and straighten the object (paper 2, section 1.2)."""

import numpy as np
import scipy  # which loads `ndimage` only when it is used

from hamnet.features.moments import central_moments
from hamnet.kernels.patches import resample
from hamnet.pixels import to_uint8
from hamnet.preprocessing import border


def plain_pose(mass: np.ndarray) -> tuple[float, float, float]:
    """The definition: the row and column of an object's centre, and its long axis's angle."""
    y, x = np.indices(mass.shape)
    center_y, center_x = np.average(y, weights=mass), np.average(x, weights=mass)
    y, x = y - center_y, x - center_x
    yy, xx, xy = (np.average(product, weights=mass) for product in (y * y, x * x, x * y))
    return center_y, center_x, 0.5 * np.arctan2(2 * xy, yy - xx)


OBJECT_RADIUS = 1.9  # an object's view reaches this many RMS radii from its centre
FAINT = 0.15  # of the greatest difference from the background; less is noise, not object
LEAST_SPREAD = 1e-4  # keeps the view of a single dot from shrinking to nothing


def straighten(images: np.ndarray) -> np.ndarray:
    """Move each image's object to the middle, scale it to fill the frame, and turn it upright.

    It takes uint8 `(n, H, W)` or `(n, H, W, 3)` images, and returns square ones.
    """
    count, height, width = images.shape[:3]
    pixels, side = images.reshape(count, height, width, -1), max(height, width)
    aspects = np.full(count, width / height)
    views = object_views(pixels, aspects, (side, side), upright=True, despeckle=True)
    return to_uint8(np.moveaxis(views, 1, 3)).reshape(count, side, side, *images.shape[3:])


def object_views(
    pixels: np.ndarray, aspects: np.ndarray, shape: tuple[int, int], upright: bool, despeckle: bool
) -> np.ndarray:
    """Float32 `(n, C, *shape)` from `(n, H, W, C)`, whose true widths over heights are `aspects`.

    The object is found by the moments of what differs from the border's colour. With `despeckle`,
    no lone pixel counts as a part of it.
    """
    background = np.median(border(pixels), axis=1)
    count, height, width, _ = pixels.shape
    mass = np.abs(pixels - background[:, None, None].astype(np.float32)).sum(axis=3)
    if despeckle:
        mass = scipy.ndimage.uniform_filter(mass, 3, axes=(1, 2))
    mass = np.maximum(mass - FAINT * mass.max(axis=(1, 2), keepdims=True), 1e-6)
    y, x = ((2 * np.arange(n) + 1) / n - 1 for n in (height, width))
    moments, centers = zip(*(central_moments(one.astype(float), y, x) for one in mass), strict=True)
    m, (center_y, center_x) = np.array([m / m[0, 0] for m in moments]), np.transpose(centers)
    yy, xx, xy = m[:, 2, 0], m[:, 0, 2] * aspects**2, m[:, 1, 1] * aspects
    radius = OBJECT_RADIUS * np.sqrt(yy + xx + LEAST_SPREAD)
    angle = 0.5 * np.arctan2(2 * xy, yy - xx) if upright else np.zeros(count)
    cos, sin = radius * np.cos(angle), radius * np.sin(angle)
    maps = np.array([[cos, -sin, center_y], [sin / aspects, cos / aspects, center_x]])
    maps = np.ascontiguousarray(maps.transpose(2, 0, 1))
    return resample(np.ascontiguousarray(pixels), maps, background, *shape)
