"""Which pixel values are black and white. The training images decide that once, for all images.

8-bit images keep their own scale. Deeper ones are given the range that the training images cover,
without their hot and dead pixels.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hamnet.images.thumbnails import KINDS, Thumbnail
from hamnet.pixels import to_uint8, usual_white

FILLED = 1 / 4  # a range that covers so much of a usual scale is taken as that scale
HEADROOM = 1 / 4  # of the range, at either end
MOST_DARK_FRAMES = 1 / 4  # of the other images in a batch
BACKGROUNDS = (255, 0, 128)  # for transparent pixels, in order of preference
VISIBLE = 24  # levels by which a shape must differ from its background


@dataclass(frozen=True)
class Scale:
    """Maps `black` to 0 and `white` to 255, and clips what lies beyond."""

    black: float = 0
    white: float = 255
    kind: str = "uint8"  #: of the training images; others of this kind share their units
    usual_white: float | None = 255  #: in those units, if known: lets other kinds be converted
    background: int = 255

    @classmethod
    def of(cls, images: Sequence[Thumbnail], stretch_8_bits: bool = False) -> Scale:
        """`stretch_8_bits` treats faint 8-bit images as deeper ones, for fixed thresholds."""
        kind = min({image.kind for image in images}, key=KINDS.index)
        alike = [image for image in images if image.kind == kind]
        usual = usual_white(np.array([image.extremes for image in alike]))
        if usual and kind == "uint8" and not stretch_8_bits:
            scale = cls(0, usual, kind, usual)
        else:
            scale = cls(*_black_and_white(alike, usual), kind, usual)
        scale.check_batch(images)
        return replace(scale, background=scale._best_background(images))

    def to_uint8(self, image: Thumbnail) -> np.ndarray:
        if image.pixels.dtype == np.uint8 and image.opacity is None and self == EIGHT_BITS:
            return image.pixels
        levels = self._levels(image)
        if image.opacity is not None:
            cover = image.opacity if levels.ndim == 2 else image.opacity[..., None]
            levels = levels * cover + self.background * (1 - cover)
        return to_uint8(levels)

    def check_batch(self, images: Sequence[Thumbnail]) -> None:
        """Among floats of 0–255, a few images below 1 are dark frames. Many are a mistake."""
        if (self.kind, self.usual_white) == ("float", 255):
            dark = [one for one in images if (one.kind, one.usual_white) == ("float", 1)]
            dark = [one for one in dark if (one.values() % 1).any()]  # 0 and 1 fit both scales
            if len(dark) > math.ceil(MOST_DARK_FRAMES * (len(images) - 1)):
                raise self._mismatch(dark[0])

    def _levels(self, image: Thumbnail) -> np.ndarray:
        values = (image.pixels + np.float64(image.offset)) * self._conversion(image)
        return np.clip((values - self.black) * (255 / (self.white - self.black)), 0, 255)

    def _conversion(self, image: Thumbnail) -> float:
        """The factor that brings an image to the training images' units, if that is clear."""
        ours, theirs, values = self.usual_white, image.usual_white, image.values()
        span, is_mask = self.white - self.black, ours == 1 and self.kind != "float"
        if not values.any():
            return 1
        if image.kind == self.kind and not is_mask:  # the same units, unless it is far brighter
            far_above = np.mean(values > self.white + 3 * span) > 1 / 4
            if (ours and ours == theirs) or not (far_above or (ours, theirs) == (1, 255)):
                return 1
        elif ours and theirs:  # from one usual scale to another
            is_near = self._is_near(values * ours / theirs).mean() > 3 / 4
            if self.white == ours or is_mask or is_near:
                return ours / theirs
        is_visible = values.max() > self.black + span * VISIBLE / 255
        if not theirs and is_visible and self._is_near(values).all():
            return 1  # the same numbers in another type
        raise self._mismatch(image)

    def _is_near(self, values: np.ndarray) -> np.ndarray:
        span = self.white - self.black
        return (values >= self.black - span) & (values <= self.white + span)

    def _mismatch(self, image: Thumbnail) -> ValueError:
        values = image.values()
        return ValueError(
            f"{image.name} has {image.kind} pixels from {values.min():g} to {values.max():g}, "
            f"but the training images have {self.kind} pixels from {self.black:g} to "
            f"{self.white:g}: give all images the same type and scale"
        )

    def _best_background(self, images: Sequence[Thumbnail]) -> int:
        """The one on which the fewest shapes vanish."""
        vanished = np.zeros(len(BACKGROUNDS))
        for image in images:
            if image.opacity is not None and image.opacity.any():
                levels = np.atleast_3d(self._levels(image))
                gaps = np.abs(levels[..., None] - BACKGROUNDS).max(axis=2)
                vanished += np.tensordot(image.opacity, gaps, 2) < VISIBLE * image.opacity.sum()
        return BACKGROUNDS[vanished.argmin()]


EIGHT_BITS = Scale()


def _black_and_white(images: Sequence[Thumbnail], usual: int | None) -> tuple[float, float]:
    """The range of the reduced images, in which thin strokes are fainter than in the originals."""
    shown = ((image.values(), image.extremes) for image in images)
    ranges = [np.clip([values.min(), values.max()], *ends) for values, ends in shown if len(values)]
    low, high = (float(np.min(ranges)), float(np.max(ranges))) if ranges else (0, 0)
    if usual and (high - low >= FILLED * usual or low == high):
        return 0, usual
    # A range that does not start at zero is a window on the data, which may drift out of it.
    margin = min(HEADROOM * (high - low), abs(low))
    return low - margin, high + margin if high > low else low + 1
