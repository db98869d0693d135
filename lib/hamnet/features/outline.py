"""The eight measures of an object's outline (paper 2, section 1.10), each from 0 to 1.

The paper names them and cites Choraś (2007), but gives no formula. Circularity is the usual one;
the other seven definitions are ours, written to fit the names.
"""

import numpy as np

from hamnet.features.moments import elongation


def outline_measures(corners: np.ndarray, moments: np.ndarray) -> dict[str, float]:
    """The measures of a polygon, whose corners are complex numbers `x + iy`."""
    following = np.arange(1, len(corners) + 1) % len(corners)
    sides = corners[following] - corners
    lengths, turns = np.abs(sides), np.angle(sides[following] / sides)
    perimeter, area = lengths.sum(), abs((corners.conj() * sides).imag.sum()) / 2
    # A corner counts as much as the sides that meet there, so a stray short side changes little.
    weights = np.sqrt(lengths * lengths[following])
    weights /= weights.sum()
    stretch, full_turn = elongation(moments), 2 * np.pi
    return {
        "circularity": 4 * np.pi * area / perimeter**2,
        # The short axis over the long one.
        "aspect ratio": np.sqrt(max(1 - stretch, 0) / (1 + stretch)),
        # How unlike neighbouring turns are, and neighbouring sides.
        "angle irregularity": weights @ np.abs(turns[following] - turns) / full_turn,
        "length irregularity": np.abs(lengths[following] - lengths).sum() / (2 * perimeter),
        # The share of all turning that goes beyond one full circle.
        "complexity": 1 - full_turn / max(np.abs(turns).sum(), full_turn),
        # 1 at a right angle, and half that 23° away.
        "right-angleness": weights @ np.sin(turns) ** 8,
        # 0 up to a right angle, and 1 for a spike.
        "sharpness": weights @ np.maximum(0, -np.cos(turns)),
        # 1 if all sides are parallel.
        "directedness": abs((sides**2 / lengths).sum()) / perimeter,
    }


NAMES = list(outline_measures(np.array([0, 1, 1j]), np.ones((3, 3))))
