"""Ways to degrade an image: for the study's experiments, for `compare`, and for augmentation."""

from collections.abc import Callable
from io import BytesIO

import numpy as np
from PIL import Image

from hamnet.kernels.resizing import Taps, separable
from hamnet.pixels import to_uint8

JPEG_BLOCK, JPEG_MAX_SIDE = 8, 65_000  # pixels
#: Picking from these is four times as quick as drawing afresh.
NORMAL = np.random.default_rng(0).standard_normal(2**16, np.float32)


def add_noise(image: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Gaussian noise with a standard deviation of `sigma` levels; uint8."""
    picks = rng.integers(len(NORMAL), size=image.shape, dtype=np.uint16)
    return to_uint8(image + np.float32(sigma) * NORMAL.take(picks))


def blur(images: np.ndarray, sigma: float) -> np.ndarray:
    """`smooth` for a whole stack of uint8 images, rounded."""
    steps = np.arange(-int(4 * sigma + 0.5), int(4 * sigma + 0.5) + 1)
    bell = np.exp(-0.5 * (steps / sigma) ** 2)

    def taps(size: int) -> Taps:
        places = (np.arange(size)[:, None] + steps) % (2 * size)
        mirrored = np.minimum(places, 2 * size - 1 - places)
        return Taps(mirrored, np.tile(bell / bell.sum(), (size, 1)))

    stack = images.reshape(*images.shape[:3], -1)
    return to_uint8(
        separable(stack, taps(stack.shape[1]), taps(stack.shape[2]), np.float32)
    ).reshape(images.shape)


def add_specks(image: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Salt-and-pepper noise: that `share` of the pixels turn black or white."""
    specked, hit = image.copy(), rng.random(image.shape[:2]) < share
    specked[hit] = rng.choice([0, 255], (hit.sum(),) + (1,) * (image.ndim - 2))
    return specked


def expose(image: np.ndarray, gain: float, gamma: float) -> np.ndarray:
    """A uint8 image under another exposure and tone curve."""
    return to_uint8(255 * gain * np.linspace(0, 1, 256) ** gamma).take(image)


def through_jpeg(image: np.ndarray, quality: int = 75) -> np.ndarray:
    """The image as it would be read after saving."""
    file = BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


DISTORTIONS = ("noise", "blur", "brightness", "contrast", "JPEG quality", "shift")


def distort(images: np.ndarray, kind: str, strength: float, rng: np.random.Generator) -> np.ndarray:
    """A stack of uint8 images after one of `DISTORTIONS`, from 0 (none) to 1 (severe)."""
    if strength == 0:
        return images
    side, within = min(images.shape[1:3]), tuple(range(1, images.ndim))
    match kind:
        case "noise":
            return add_noise(images, 100 * strength, rng)
        case "blur":
            return blur(images, 0.08 * side * strength)
        case "brightness":
            by = strength * rng.choice([-120, 120], len(images))
            return to_uint8(images + np.expand_dims(by, within).astype(np.float32))
        case "contrast":
            means = images.mean(within, np.float32, keepdims=True)
            return to_uint8(images + 0.9 * strength * (means - images))
        case "JPEG quality":
            return stack_through_jpeg(images, round(100 * 0.02**strength))
        case "shift":
            offsets = 0.2 * side * strength * np.exp(1j * rng.uniform(0, 2 * np.pi, len(images)))
            return _shifted(images, offsets.imag, offsets.real)
    raise ValueError(f"kind must be one of {DISTORTIONS}, not {kind!r}")


def stack_through_jpeg(images: np.ndarray, quality: int = 75) -> np.ndarray:
    """JPEG codes each block of a gray image by itself, so that many can share one tall file."""
    if images.ndim == 4:
        return np.array([through_jpeg(image, quality) for image in images])
    count, height, width = images.shape
    padded = np.pad(images, [(0, 0), (0, -height % JPEG_BLOCK), (0, 0)], mode="edge")
    parts = np.array_split(padded, count // (JPEG_MAX_SIDE // padded.shape[1]) + 1)
    tall = np.concatenate([through_jpeg(part.reshape(-1, width), quality) for part in parts])
    return tall.reshape(padded.shape)[:, :height]


def _shifted(images: np.ndarray, down: np.ndarray, right: np.ndarray) -> np.ndarray:
    """By whole pixels. The edge is repeated where an image has moved away from it."""
    rows, columns = (
        (np.arange(size) - np.rint(by)[:, None].astype(int)).clip(0, size - 1)
        for size, by in zip(images.shape[1:], (down, right), strict=False)
    )
    return images[np.arange(len(images))[:, None, None], rows[:, :, None], columns[:, None]]


#: Mild changes, as another camera might make them.
CORRUPTIONS: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "noise, σ = 10": lambda image, rng: add_noise(image, 10, rng),
    "1 % specks": lambda image, rng: add_specks(image, 0.01, rng),
    "blur, σ = 1 px": lambda image, rng: blur(image[None], 1)[0],
    "30 % darker": lambda image, rng: 0.7 * image,
    "30 % brighter": lambda image, rng: 1.3 * image,
    "JPEG quality 30": lambda image, rng: through_jpeg(image, 30),
}


def corrupt(image: np.ndarray, kind: str, rng: np.random.Generator) -> np.ndarray:
    """A uint8 image after one of `CORRUPTIONS`."""
    return to_uint8(CORRUPTIONS[kind](image, rng))


EXPOSURE_JITTER = 0.35  # the greatest change in the logarithms of gain and gamma
BLUR = (0.3, 1.3)  # pixels
NOISE = (2, 16)  # levels
SPECKS = 0.015  # the greatest share of pixels
JPEG_QUALITY = (20, 70)
OFTEN, SOMETIMES = 0.45, 0.25  # the chances of blur and noise; and of specks and JPEG


def jitter_exposure(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return expose(image, *np.exp(rng.uniform(-EXPOSURE_JITTER, EXPOSURE_JITTER, 2)))


def corrupt_at_random(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An `(H, W, C)` image through a soft lens, a noisy or dirty sensor, or lossy compression."""
    pixels = image[..., 0] if image.shape[2] == 1 else image
    if rng.random() < OFTEN:
        pixels = blur(pixels[None], rng.uniform(*BLUR))[0]
    if rng.random() < OFTEN:
        pixels = add_noise(pixels, rng.uniform(*NOISE), rng)
    if rng.random() < SOMETIMES:
        pixels = through_jpeg(pixels, int(rng.integers(*JPEG_QUALITY)))
    if rng.random() < SOMETIMES:
        pixels = add_specks(pixels, rng.uniform(0, SPECKS), rng)
    return pixels.reshape(image.shape)
