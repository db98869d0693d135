"""Files and arrays of any size, brought down to small images. Their values stay as they were."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from hamnet.images.reading import FilePath, decode
from hamnet.kernels.threads import in_chunks_with_bar
from hamnet.pixels import samples, split_opacity, usual_white
from hamnet.preprocessing import resize

PAPER_SIDE, MAX_SIDE = 96, 192  # for the papers' methods, and for the patch methods
FAINT = 32  # below this, 8-bit pixels are averaged as floats, or thin strokes would round away
SMALL_ARRAY = 30_000  # bytes
#: Types of pixel. Of those that a training set mixes, the first sets the units.
KINDS = ("uint8", "uint16", "integer", "float")


class Thumbnail(NamedTuple):
    pixels: np.ndarray  #: `(H, W)` or `(H, W, 3)`, uint8 or float32
    offset: float  #: to add to `pixels`; float32 alone would lose small differences of large values
    opacity: np.ndarray | None  #: `(H, W)`, from 0 to 1; None if the image is opaque
    aspect: float  #: the original's width over its height
    kind: str  #: the original's, one of `KINDS`
    extremes: tuple[float, float]  #: the original's least and greatest value, but for hot pixels
    name: str  #: for messages

    @property
    def usual_white(self) -> int | None:
        return usual_white(np.array(self.extremes))

    def values(self) -> np.ndarray:
        """The pixels that show, as a flat array in the original's units."""
        shown = self.pixels if self.opacity is None else self.pixels[self.opacity > 0]
        return shown.ravel() + np.float64(self.offset)


Source = FilePath | np.ndarray | Image.Image | Thumbnail


def thumbnail(source: Source, side: int | None = MAX_SIDE) -> Thumbnail:
    """Reduce one image until neither side exceeds `side`; with None, not at all."""
    if isinstance(source, Thumbnail):
        return _shrunk(source, side)
    if isinstance(source, str | os.PathLike):
        array = decode(source, side and 2 * side)
        try:
            return _reduced(array, side, str(source))
        except ValueError as error:
            raise OSError(f"{source}: {error}") from error
    array = samples(source) if isinstance(source, Image.Image) else np.asarray(source)
    return _reduced(array, side, "an image")


def try_thumbnails(
    sources: Sequence[Source], side: int | None = MAX_SIDE
) -> list[Thumbnail | OSError]:
    """Reduce many images, files on all cores. An unreadable file gives its error, not raises it."""

    def attempt(source: Source) -> Thumbnail | OSError:
        try:
            return thumbnail(source, side)
        except OSError as error:
            return OSError(str(error))  # without its traceback, which holds the decoded image

    # Small arrays need no work outside Python, where threads would only wait for each other.
    small = isinstance(sources[0], Thumbnail) or 0 < getattr(sources[0], "nbytes", 0) < SMALL_ARRAY
    size = len(sources) if small else 1
    parts = in_chunks_with_bar(
        "reading", lambda rows: [attempt(s) for s in sources[rows]], len(sources), size
    )
    return [result for part in parts for result in part]


def thumbnails(sources: Sequence[Source], side: int | None = MAX_SIDE) -> list[Thumbnail]:
    """Reduce many images; if some cannot be read, one error names them all."""
    results = try_thumbnails(sources, side)
    if errors := [str(result) for result in results if isinstance(result, OSError)]:
        raise OSError("\n".join(errors))
    return [result for result in results if isinstance(result, Thumbnail)]


def is_one_image(images: object) -> bool:
    """A lone `(H, W, 3)` photograph, even as nested lists, must not pass for H images."""
    shape: tuple[int, ...] = getattr(images, "shape", ())
    if isinstance(images, list | tuple) and images and type(images[0]) in (list, tuple):
        shape = len(images), *np.shape(images[0])
    return len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4 < shape[1])


def _reduced(array: np.ndarray, side: int | None, name: str) -> Thumbnail:
    if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)):
        raise ValueError(
            f"an image has shape (H, W), (H, W, 3) or (H, W, 4), not {array.shape}; "
            "pass even a single image in a list"
        )
    if array.dtype.kind not in "buif" or (array.dtype.kind == "f" and not np.isfinite(array).all()):
        raise ValueError("pixels must be real numbers, with no NaN and no infinity")
    pixels, opacity = split_opacity(array * np.uint8(255) if array.dtype == bool else array)
    kind = "float" if pixels.dtype.kind == "f" else "integer"
    if pixels.dtype.kind == "u" and pixels.itemsize <= 2:
        kind = "uint8" if pixels.itemsize == 1 else "uint16"
    height, width = pixels.shape[:2]
    offset = 0.0
    extremes = (0.0, float(pixels.max())) if kind == "uint8" else _extremes_but_hot_pixels(pixels)
    if kind != "uint8" or (extremes[1] < FAINT and max(height, width) > PAPER_SIDE):
        offset = float(pixels.min())
        pixels = np.subtract(pixels, offset, dtype=float).astype(np.float32)
    return _shrunk(Thumbnail(pixels, offset, opacity, width / height, kind, extremes, name), side)


def _extremes_but_hot_pixels(pixels: np.ndarray) -> tuple[float, float]:
    """A hot or dead pixel lies far beyond the range that any two neighbours reach together."""
    pairs = [
        (pixels[1:], pixels[:-1]),
        (pixels[:, 1:], pixels[:, :-1]),
        (pixels[1:, 1:], pixels[:-1, :-1]),
        (pixels[1:, :-1], pixels[:-1, 1:]),
    ]
    pairs = [pair for pair in pairs if pair[0].size] or [(pixels, pixels)]
    low = float(min(np.maximum(*pair).min() for pair in pairs))
    high = float(max(np.minimum(*pair).max() for pair in pairs))
    least, greatest, span = float(pixels.min()), float(pixels.max()), abs(high - low)
    return least if least >= low - span else low, greatest if greatest <= high + span else high


def _shrunk(image: Thumbnail, side: int | None) -> Thumbnail:
    height, width = image.pixels.shape[:2]
    if not side or max(height, width) <= side:
        return image
    shape = min(height, side), min(width, side)
    if image.opacity is None:
        return image._replace(pixels=resize(image.pixels, shape))
    # The colour under a transparent pixel means nothing, and must not bleed into its neighbours.
    cover = image.opacity.reshape(height, width, *[1] * (image.pixels.ndim - 2))
    small = resize(image.pixels * cover, shape) / np.maximum(resize(cover, shape), np.float32(1e-9))
    return image._replace(pixels=small, opacity=resize(image.opacity, shape))
