"""Histograms of colours, gray levels and local binary patterns (LBP), which patches overlook."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from hamnet.features.color import convert
from hamnet.images.batches import Batch
from hamnet.kernels.levels import count_by_channel
from hamnet.pixels import to_uint8

COLOR_SIDE = 48  # pixels
CHANNEL_BINS, JOINT_BINS = 32, (12, 4, 4)  # of hue, saturation and value
QUANTILES = 16
RADII = (1, 2, 3)  # pixels
RING = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
#: Each ring of eight bits, numbered so that those which differ only by a turn share a number.
RING_KINDS = np.unique(
    [min((bits * 257 >> turn) & 255 for turn in range(8)) for bits in range(256)],
    return_inverse=True,
)[1]


def colors(batch: Batch) -> np.ndarray:
    """Hue, saturation and value, each alone and all together."""
    hsv = convert(batch.reduced(COLOR_SIDE).pixels, "HSV").reshape(len(batch), -1, 3)
    alone = count_by_channel(hsv).reshape(len(batch), 3 * CHANNEL_BINS, -1).sum(axis=2)
    cells = np.zeros(hsv.shape[:2], np.uint16)
    for channel, bins in zip(np.unstack(hsv, axis=2), JOINT_BINS, strict=True):
        cells = cells * bins + (channel * np.uint16(bins) >> 8)
    joint = count_by_channel(cells[..., None].astype(np.uint8))[:, 0, : np.prod(JOINT_BINS)]
    return _roots(np.hstack([alone, joint]) / hsv.shape[1])


def central_colors(batch: Batch) -> np.ndarray:
    down, across = (side // 4 for side in batch.pixels.shape[1:3])
    middle = batch.pixels[:, down : -down or None, across : -across or None]
    return colors(Batch(middle, batch.aspects))


def tones(batch: Batch) -> np.ndarray:
    """Quantiles of the gray levels, which go on rising when an image is brighter than any before.

    They rise together, and would cancel in the hidden layer's sums, so their negatives follow.
    """
    counts = count_by_channel(batch.gray().reshape(len(batch), -1, 1))[:, 0].cumsum(axis=1)
    shares = (np.arange(QUANTILES) + 0.5) / QUANTILES
    levels = (counts[:, None] < shares[:, None] * counts[:, -1:, None]).sum(axis=2)
    return to_uint8(np.hstack([levels, 255 - levels]))


def lbp(batch: Batch) -> np.ndarray:
    """Local binary patterns: which of the eight pixels round each one are at least as bright."""
    gray, reach, counts = batch.gray(), max(RADII), []
    count, height, width = gray.shape
    padded = np.pad(gray, [(0, 0), (reach, reach), (reach, reach)], mode="edge")
    # In the flat stack each neighbour is a fixed step away, and one long row is quick to compare.
    flat, row = padded.ravel(), padded.shape[2]
    first = reach * row + reach
    centers = flat[first:-first]
    for radius in RADII:
        rings = np.zeros_like(padded)
        bits = rings.ravel()[: len(centers)]
        for start in first + radius * np.dot(RING, [row, 1]):
            bits += bits
            bits += (flat[start : start + len(centers)] >= centers).view(np.uint8)
        by_ring = count_by_channel(rings[:, :height, :width].reshape(count, -1, 1))[:, 0]
        counts.append(by_ring @ np.eye(RING_KINDS.max() + 1)[RING_KINDS])
    return _roots(np.hstack(counts) / (height * width), gain=2)


def _roots(shares: np.ndarray, gain: float = 1) -> np.ndarray:
    return to_uint8(255 * gain * np.sqrt(shares))


class Histogram(NamedTuple):
    describe: Callable[[Batch], np.ndarray]
    width: int
    needs_color: bool


_COLOR_WIDTH = 3 * CHANNEL_BINS + int(np.prod(JOINT_BINS))
#: By the names that model files have for them.
HISTOGRAMS = {
    "colours": Histogram(colors, _COLOR_WIDTH, True),
    "central colours": Histogram(central_colors, _COLOR_WIDTH, True),
    "tones": Histogram(tones, 2 * QUANTILES, False),
    "grain": Histogram(lbp, len(RADII) * (int(RING_KINDS.max()) + 1), False),
}


def describe_by_histograms(names: Iterable[str], batch: Batch, small: Batch) -> list[np.ndarray]:
    """Those `HISTOGRAMS` of a batch. Colours are counted in its `small` version."""
    kinds = [HISTOGRAMS[name] for name in names]
    return [kind.describe(small if kind.needs_color else batch) for kind in kinds]
