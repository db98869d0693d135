"""Colour: moments and histograms in RGB, HSV and YCbCr (paper 2, section 1.8)."""

import numpy as np
from PIL import Image

from hamnet.kernels.levels import count_by_channel


def plain_moments(channel: np.ndarray) -> tuple[float, float, float]:
    """The definition: one channel's mean, spread and skew."""
    deviations = channel - channel.mean()
    return channel.mean(), np.sqrt(np.mean(deviations**2)), np.cbrt(np.mean(deviations**3))


SPACES = {
    "RGB": ("red", "green", "blue"),
    "HSV": ("hue", "saturation", "value"),
    "YCbCr": ("luma", "blue chroma", "red chroma"),
}
BINS = 8
MEASURES = ["mean", "spread", "skew", *(f"bin {i + 1}" for i in range(BINS))]
NAMES = [f"{channel} {m}" for space in SPACES.values() for channel in space for m in MEASURES]


def convert(rgb: np.ndarray, space: str) -> np.ndarray:
    """uint8 pixels with red, green and blue on the last axis, in another of `SPACES`, 0–255."""
    return np.asarray(Image.fromarray(rgb.reshape(1, -1, 3)).convert(space)).reshape(rgb.shape)


def describe(images: np.ndarray) -> np.ndarray:
    """Features of uint8 `(n, H, W, C)` images, on a scale from 0 to 1.

    Spread and skew are the square root of the second central moment and the cube root of the third.
    """
    pixels = images.reshape(len(images), -1, images.shape[3])
    rgb = np.repeat(pixels, 3, axis=2) if images.shape[3] == 1 else pixels
    counts = np.hstack([count_by_channel(convert(rgb, space)) for space in SPACES])
    shares, values = counts / pixels.shape[1], np.arange(256) / 255
    mean, square, cube = (np.einsum("ncv,v->nc", shares, values**power) for power in (1, 2, 3))
    variance, third = square - mean**2, cube - 3 * mean * square + 2 * mean**3
    moments = np.dstack([mean, np.sqrt(variance.round(12).clip(0)), np.cbrt(third.round(12))])
    bins = shares.reshape(*mean.shape, BINS, -1).sum(axis=3)
    return np.dstack([moments, bins]).reshape(len(images), -1)
