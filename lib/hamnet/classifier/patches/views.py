"""Ways of looking at an image before it is cut into patches."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hamnet.geometry import object_views
from hamnet.images.batches import Batch
from hamnet.kernels.patches import PATCH, samples_per_pixel
from hamnet.kernels.resizing import Taps, separable
from hamnet.preprocessing import resize_stack

OBJECT_POSES = ("centred", "upright")
MARGIN = 1.1  # lets patches straddle the image's edge
LOG_TOE, LOG_GAIN = 2, 52  # the logarithm is straight below the toe, and 255 stays near 255


@dataclass(frozen=True)
class View:
    side: int  #: of a square with the view's area, in pixels
    aspect: float  #: width over height, for the "whole" pose
    pose: str = "whole"  #: or the object "centred" and scaled, or also turned "upright"
    color: bool = False
    margin: bool = True  #: worth its cost in small views, and needed for a pose
    stride: int = 1  #: from one patch to the next; it divides the patch's side
    despeckle: bool = False  #: let no lone pixel count as part of the object
    log: bool = False  #: take the logarithm of brightness; only models of format 1 do

    def shape(self) -> tuple[int, int]:
        stretch = np.sqrt(self.aspect) if self.pose == "whole" else 1
        return max(round(self.side / stretch), PATCH), max(round(self.side * stretch), PATCH)

    def render(self, batch: Batch) -> np.ndarray:
        """Float32 `(n, C, height, width)`, and then `interleaved`."""
        pixels = batch.pixels if self.color else batch.gray()[..., None]
        if not self.margin:
            resized = resize_stack(pixels, self.shape())
            return interleaved(resized.transpose(0, 3, 1, 2), self.stride)
        if self.pose == "whole":
            images = with_margin(pixels, self.shape())
        else:
            upright = self.pose == "upright"
            images = object_views(pixels, batch.aspects, self.shape(), upright, self.despeckle)
        images = np.log1p(images / LOG_TOE) * np.float32(LOG_GAIN) if self.log else images
        return interleaved(images, self.stride)


def with_margin(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Float32 `(n, C, *shape)` from `(n, H, W, C)`, with the border repeated into the margin."""
    height, width = pixels.shape[1:3]
    samples = samples_per_pixel(MARGIN**2 * height * width / (shape[0] * shape[1]))
    taps = _margin_taps(height, shape[0], samples), _margin_taps(width, shape[1], samples)
    return separable(pixels, *taps, np.float32).transpose(0, 3, 1, 2)


@cache
def _margin_taps(size: int, new_size: int, samples: int) -> Taps:
    """Each sample lies between two old pixels."""
    from_middle = (np.arange(new_size * samples).reshape(-1, samples) + 0.5) / (
        new_size * samples
    ) - 0.5
    past, before = np.modf(np.clip((MARGIN * from_middle + 0.5) * size - 0.5, 0, size - 1))
    places = np.hstack([before, np.minimum(before + 1, size - 1)]).astype(int)
    return Taps(places, np.hstack([1 - past, past]) / samples)


def interleaved(images: np.ndarray, stride: int) -> np.ndarray:
    """Each `stride` × `stride` block as one pixel of many channels, so that patches step by it."""
    count, channels, height, width = images.shape
    height, width = height // stride, width // stride
    blocks = images[..., : height * stride, : width * stride]
    blocks = blocks.reshape(count, channels, height, stride, width, stride)
    return np.ascontiguousarray(blocks.transpose(0, 1, 3, 5, 2, 4), np.float32).reshape(
        count, -1, height, width
    )
