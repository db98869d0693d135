"""From an image file to the pixels that a viewer would show."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin, UnidentifiedImageError
from pillow_heif import register_heif_opener

from hamnet.pixels import as_type, exif_orientation, on_white, samples, upright
from hamnet.preprocessing import to_gray

register_heif_opener()
# Pillow takes a colour profile of over a megabyte for an attack; printers' profiles are larger.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)

MAX_PIXELS = 250_000_000  # in one file; phones write up to 200 million
PILLOW_DEFAULT_MAX_PIXELS = 89_478_485
# Pillow warns above MAX_IMAGE_PIXELS, and refuses above twice that. A caller's own limit stays.
if Image.MAX_IMAGE_PIXELS == PILLOW_DEFAULT_MAX_PIXELS:
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

# Pillow opens more, but some of the rest are not pictures and one runs Ghostscript.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "HEIF", "TIFF", "WEBP", "AVIF")
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PNG_DEPTH_BYTE = 24

FilePath = str | os.PathLike[str]


def read_image(path: FilePath, *, color: bool = False) -> np.ndarray:
    """The upright image on white, `(H, W)` or, with `color`, `(H, W, 3)`; the first of its frames.

    The type is uint8, or the file's own where that holds more. A file that cannot be read raises an
    `OSError` that names it.
    """
    pixels = on_white(decode(path))
    if color:
        return np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels
    return pixels if pixels.ndim == 2 else as_type(to_gray(pixels), pixels.dtype)


def decode(path: FilePath, least_side: int | None = None) -> np.ndarray:
    """The upright samples: gray or RGB, and then the opacity if the file has one.

    With `least_side`, a JPEG file is decoded at as little as an eighth of its size.
    """
    with opened(path) as file:
        header = file.read(PNG_DEPTH_BYTE + 1)
        file.seek(0)
        if header.startswith(TIFF_SIGNATURES):
            return _decode_tiff(file)
        with Image.open(file, formats=FORMATS) as image:
            if image.format == "PNG" and header[PNG_DEPTH_BYTE] == 16:
                from imagecodecs import png_decode

                orientation = exif_orientation(image)
                file.seek(0)
                return upright(png_decode(file.read()), orientation)
            if least_side:
                image.draft(None, (least_side, least_side))
            return samples(image)


def _decode_tiff(file: BinaryIO) -> np.ndarray:
    from hamnet.images import tiff  # slow to import, and seldom needed

    with tiff.first_picture(file) as pages:
        if len(pages) > 1 or tiff.is_plain(pages[0]):
            return upright(tiff.read_pages(pages), pages[0].tags.valueof("Orientation"))
    with Image.open(file, formats=["TIFF"]) as image:
        image.seek(pages[0].index)
        return samples(image)


@contextmanager
def opened(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file; whatever goes wrong while decoding it becomes an `OSError` with its name."""
    with Path(path).open("rb") as file:
        try:
            yield file
        except UnidentifiedImageError:
            raise OSError(
                f"{path}: empty, damaged, or not a kind of image that hamnet reads"
            ) from None
        except Image.DecompressionBombError:
            limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
            raise OSError(f"{path}: exceeds the limit of {limit:,} pixels: scale it down") from None
        except Exception as error:  # decoders raise many types, from SyntaxError to EOFError
            raise OSError(f"{path}: cannot be read: {error}") from error


def pixel_count(path: FilePath) -> int:
    """From the header alone."""
    with opened(path) as file:
        if file.read(4) in TIFF_SIGNATURES:
            from hamnet.images.tiff import first_picture

            with first_picture(file) as (page, *_):
                return page.imagelength * page.imagewidth
        with Image.open(file, formats=FORMATS) as image:
            return image.width * image.height
