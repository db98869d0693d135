"""What an array of pixels means: which way is up, which value is white, and what is transparent."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image

#: For each EXIF orientation: whether to mirror, and then how many quarter turns to the left.
ORIENTATIONS = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


def as_array(values: ArrayLike) -> np.ndarray:
    """A Pillow image gives what it shows, where NumPy would give the indices into its palette."""
    return on_white(samples(values)) if isinstance(values, Image.Image) else np.asarray(values)


def usual_white(pixels: np.ndarray) -> int | None:
    """1, 255 or 65535 if the values look as if they run from 0 to that; else None."""
    low, high = float(pixels.min()), float(pixels.max())
    if pixels.dtype == np.uint8 and high > 1:
        return 255
    if low >= -0.01 and high <= 1.01:
        return 1
    # Floats just above 1 may be an overshoot of 0–1, or a nearly black image in 0–255.
    if low >= -0.5 and high <= 255.5 and (high >= 4 or (pixels == np.rint(pixels)).all()):
        return 255
    return 65535 if low >= 0 and 2**14 <= high <= 65535 else None  # less may be 10 to 14 bits


def to_uint8(image: np.ndarray) -> np.ndarray:
    return as_type(np.clip(image, 0, 255), np.dtype(np.uint8))


def white_of(pixels: np.ndarray) -> int | None:
    """An unsigned type's greatest value. For other types the values decide, if they can."""
    return np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else usual_white(pixels)


def samples(image: Image.Image) -> np.ndarray:
    """A Pillow image's upright samples: gray or RGB, and then the opacity if it has one."""
    orientation = exif_orientation(image)
    if image.mode.startswith("I") or image.mode == "F":  # Pillow's convert would clip them
        pixels = np.array(image)
        sixteen_bits = image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM")
        return upright(pixels.astype(np.uint16) if sixteen_bits else pixels, orientation)
    mode = "L" if Image.getmodebase(image.mode) == "L" else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return upright(np.array(image if image.mode == mode else image.convert(mode)), orientation)


def exif_orientation(image: Image.Image) -> object:
    image.load()  # which applies a TIFF's or a HEIC's own orientation, and finds a PNG's
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # a viewer shows the picture whatever the state of its metadata
        return None


def upright(pixels: np.ndarray, orientation: object) -> np.ndarray:
    mirror, turns = ORIENTATIONS.get(orientation, (0, 0))  # type: ignore[call-overload]
    return np.rot90(pixels[:, ::-1] if mirror else pixels, turns)


def split_opacity(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """`(H, W)` or `(H, W, 3)` colours, and their opacity from 0 to 1 if any is below 1."""
    opacity = None
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
        opacity = np.clip(alpha / np.float32(usual_white(alpha) or alpha.max()), 0, 1)
        opacity = None if opacity.min() == 1 else opacity
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels, opacity


def on_white(pixels: np.ndarray) -> np.ndarray:
    colors, opacity = split_opacity(pixels)
    if opacity is None:
        return np.ascontiguousarray(colors)
    white = white_of(colors) or colors.max()
    cover = opacity if colors.ndim == 2 else opacity[..., None]
    return as_type(colors * cover + white * (1 - cover), colors.dtype)


def as_type(pixels: np.ndarray, dtype: np.dtype) -> np.ndarray:
    must_round = pixels.dtype.kind == "f" and dtype.kind != "f"
    return (np.rint(pixels) if must_round else pixels).astype(dtype, copy=False)
