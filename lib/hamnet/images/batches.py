"""Thumbnails of mixed shapes and depths, stacked into one array for the methods to work on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamnet.images.scale import Scale
from hamnet.images.thumbnails import PAPER_SIDE, Thumbnail
from hamnet.preprocessing import resize, resize_stack, to_gray


@dataclass(frozen=True)
class Batch:
    pixels: np.ndarray  #: uint8, `(n, H, W, C)`, where C is 1 or 3
    aspects: np.ndarray  #: each original's width over its height, which stacking distorts

    @classmethod
    def joined(cls, batches: Sequence[Batch]) -> Batch:
        pixels, aspects = zip(*((batch.pixels, batch.aspects) for batch in batches), strict=True)
        return cls(np.concatenate(pixels), np.concatenate(aspects))

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, rows: slice | np.ndarray) -> Batch:
        return Batch(self.pixels[rows], self.aspects[rows])

    def reduced(self, side: int) -> Batch:
        """With neither side above `side`."""
        shape = min(self.pixels.shape[1], side), min(self.pixels.shape[2], side)
        if shape == self.pixels.shape[1:3]:
            return self
        return Batch(resize_stack(self.pixels, shape), self.aspects)

    def gray(self) -> np.ndarray:
        """`(n, H, W)`."""
        return self._gray

    @cached_property
    def _gray(self) -> np.ndarray:
        return to_gray(self.pixels) if self.pixels.shape[3] == 3 else self.pixels[..., 0]


@dataclass(frozen=True)
class Layout:
    """The shape and the scale that a model brings every image to."""

    height: int
    width: int
    channels: int
    scale: Scale
    side: int = PAPER_SIDE  #: of the thumbnails that it starts from

    @classmethod
    def of(
        cls, images: Sequence[Thumbnail], side: int = PAPER_SIDE, stretch_8_bits: bool = False
    ) -> Layout:
        """The training images' median shape, in colour if any of them has colour."""
        height, width = np.median([image.pixels.shape[:2] for image in images], axis=0)
        colored = any(
            image.pixels.ndim == 3 and (image.pixels != image.pixels[..., :1]).any()
            for image in images
        )
        scale = Scale.of(images, stretch_8_bits)
        return cls(int(height), int(width), 3 if colored else 1, scale, side)

    def for_measuring(self) -> Layout:
        """Gray, and on the files' own scale where they have one, so that a PSNR is theirs."""
        usual = self.scale.usual_white
        scale = replace(self.scale, black=0, white=usual) if usual else self.scale
        return replace(self, channels=1, scale=scale)

    def blank(self) -> Batch:
        return Batch(np.zeros((1, self.height, self.width, self.channels), np.uint8), np.ones(1))

    def stack(self, images: Sequence[Thumbnail]) -> Batch:
        stack = np.empty((len(images), self.height, self.width, self.channels), np.uint8)
        for slot, image in zip(stack, images, strict=True):
            pixels = self.scale.to_uint8(image)
            if pixels.ndim == 3 and self.channels == 1:
                pixels = to_gray(pixels)
            slot[:] = resize(pixels, (self.height, self.width)).reshape(*slot.shape[:2], -1)
        return Batch(stack, np.array([image.aspect for image in images]))
