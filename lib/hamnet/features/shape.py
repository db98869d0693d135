"""Shape: the largest object, its outline and its moments (paper 2, section 1.10)."""

import numpy as np
import scipy

from hamnet.features import outline
from hamnet.features.moments import central_moments, hu_moments
from hamnet.kernels.levels import count_by_channel
from hamnet.kernels.regions import corners, trace_outline
from hamnet.preprocessing import border

NAMES = [*outline.NAMES, *(f"Hu moment {i + 1}" for i in range(7))]
TOLERANCE = 0.04  # how far the polygon may stray from the outline, over the root of the area
CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)


def describe(gray: np.ndarray, aspects: np.ndarray | None = None) -> np.ndarray:
    """Features of uint8 `(n, H, W)` images; zeros where there is no object.

    `aspects` are the images' true widths over heights, if they were stretched to share a shape.
    """
    count, height, width = gray.shape
    pixel_widths = np.ones(count) if aspects is None else aspects * height / width
    features, moments = np.zeros((count, len(outline.NAMES))), np.zeros((count, 4, 4))
    for n, mask in enumerate(silhouettes(gray)):
        if mask.any():
            y, x = np.arange(mask.shape[0]), np.arange(mask.shape[1]) * pixel_widths[n]
            moments[n], _ = central_moments(mask * pixel_widths[n], y, x)
            measures = outline.outline_measures(polygon(mask, pixel_widths[n]), moments[n])
            features[n] = list(measures.values())
    return np.hstack([features, hu_moments(moments)])


def silhouettes(gray: np.ndarray) -> np.ndarray:
    """Each image's largest object, with a one-pixel margin added.

    Otsu's threshold splits the image, and the side that holds most of the border is background.
    """
    counts = count_by_channel(gray.reshape(len(gray), -1, 1))[:, 0].astype(float)
    dark, mass = counts.cumsum(axis=1), (counts * np.arange(256)).cumsum(axis=1)
    total = dark[:, -1:]
    separation = (mass[:, -1:] * dark - mass * total) ** 2 / np.maximum(dark * (total - dark), 1)
    light = gray > separation.argmax(axis=1)[:, None, None]
    objects = light ^ (border(light).mean(axis=1) > 0.5)[:, None, None]
    masks = np.pad(objects, [(0, 0), (1, 1), (1, 1)])
    for mask in masks:
        regions, count = scipy.ndimage.label(mask, CROSS)
        if count > 1:
            mask[:] = regions == np.bincount(regions[mask]).argmax()
    return masks


def polygon(mask: np.ndarray, pixel_width: float = 1.0) -> np.ndarray:
    """The corners of the simplified outline, as complex numbers `x + iy`."""
    edge = trace_outline(mask) * (1, pixel_width)
    # The point farthest from the centre is a corner however the object is turned.
    first = ((edge - edge.mean(axis=0)) ** 2).sum(axis=1).round(9).argmax()
    loop = np.concatenate([edge[first:], edge[: first + 1]])
    tolerance = max(TOLERANCE * np.sqrt(np.count_nonzero(mask) * pixel_width), 0.9)
    points = loop[corners(loop, tolerance)][:-1]
    return without_slight_corners(points if len(points) > 2 else edge, tolerance)


def without_slight_corners(path: np.ndarray, tolerance: float) -> np.ndarray:
    """Pixels round a corner off, and it is then found twice. Drops those that hardly stand out."""
    points = (path[:, 1] + 1j * path[:, 0]).tolist()
    while len(points) > 3:
        neighbours = zip([points[-1], *points], points, [*points[1:], points[0]], strict=False)
        heights = [abs(((b - a) / (c - a)).imag * (c - a)) for a, b, c in neighbours]
        if min(heights) > 1.5 * tolerance:
            break
        del points[heights.index(min(heights))]
    return np.array(points)
