"""TIFF files of gray or RGB samples. Pillow misreads many of them, so tifffile reads them all."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

COLOR_BANDS = {PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.RGB: 3}
ALPHAS = (EXTRASAMPLE.UNASSALPHA, EXTRASAMPLE.ASSOCALPHA)


@contextmanager
def first_picture(file: BinaryIO) -> Iterator[list[TiffPage]]:
    """The pages of the first frame that is no preview: one, or one for each channel."""
    # An OME file may name others of its set. Each file is an image of its own here.
    with TiffFile(file, offset=0, _multifile=False) as tiff:
        series: Any = next((s for s in tiff.series if not s.keyframe.is_reduced), tiff.series[0])
        across_pages = series.shape[: series.ndim - series.keyframe.ndim]
        axis = series.axes.find("C", 0, len(across_pages))
        count, step = (
            (series.shape[axis], math.prod(across_pages[axis + 1 :])) if axis >= 0 else (1, 0)
        )
        yield [series[channel * step].aspage() for channel in range(count)]


def is_plain(page: TiffPage) -> bool:
    """False for palettes, inks, faxes and the like, which Pillow turns into colours rightly."""
    return page.bitspersample > 8 or (page.bitspersample == 8 and page.photometric in COLOR_BANDS)


def read_pages(pages: list[TiffPage]) -> np.ndarray:
    """`(H, W, bands)`, with any opacity last. Three gray channels are red, green and blue."""
    page = pages[0]
    colors, bits = COLOR_BANDS.get(PHOTOMETRIC(page.photometric)), page.bitspersample
    if not colors or page.imagedepth > 1:
        kind = PHOTOMETRIC(page.photometric).name if not colors else "volume"
        raise ValueError(f"a {bits}-bit {kind} TIFF is not supported: save it as gray or RGB")
    has_alpha = bool(page.extrasamples) and page.extrasamples[0] in ALPHAS
    bands = len(pages) * page.samplesperpixel
    if bands == 3 and not has_alpha:
        colors = 3
    # A viewer leaves out the spare channels of 8-bit RGB. Elsewhere they are measurements.
    if bands > colors + has_alpha and (bits, colors, len(pages)) != (8, 3, 1):
        raise ValueError(f"it has {bands} bands or channels: save one, or three as RGB")
    if page.imagelength * page.imagewidth > 2 * (Image.MAX_IMAGE_PIXELS or np.inf):
        raise Image.DecompressionBombError
    pixels = np.concatenate([_samples(one) for one in pages], axis=2)[..., : colors + has_alpha]
    top = 2**bits - 1 if pixels.dtype.kind == "u" else 1
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels[..., :colors] = (-1 if pixels.dtype.kind == "i" else top) - pixels[..., :colors]
    if has_alpha and page.extrasamples[0] == EXTRASAMPLE.ASSOCALPHA:
        opacity = np.where(pixels[..., -1:] > 0, pixels[..., -1:] / top, 1)
        pixels[..., :-1] = np.minimum(pixels[..., :-1] / opacity, top)
    return pixels


def _samples(page: TiffPage) -> np.ndarray:
    end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
    if end > page.parent.filehandle.size:
        raise ValueError("the file is cut short")
    planes = page.asarray(squeeze=False)[:, 0]  # (planes, H, W, bands in a plane)
    return np.concatenate(planes, axis=2)
