"""Paper 2's features by a plain scikit-image loop: the peer to time, and a check on ours."""

import numpy as np
from skimage import color, exposure, feature, filters, measure

from hamnet.features import SMOOTHING, shape, texture
from hamnet.features.moments import HU_DEGREES
from hamnet.features.outline import outline_measures


def plain_features(images: np.ndarray) -> np.ndarray:
    return np.array(
        [
            [*_color(image), *_texture(gray), *_shape(gray)]
            for image, gray in zip(images, map(_prepare, images), strict=True)
        ]
    )


def _prepare(image: np.ndarray) -> np.ndarray:
    gray = np.rint(image @ [0.299, 0.587, 0.114]) if image.ndim == 3 else image
    stretched = exposure.rescale_intensity(gray.astype(float), out_range=(0, 255))
    return np.rint(filters.gaussian(stretched, SMOOTHING, mode="reflect")).astype(np.uint8)


def _color(image: np.ndarray) -> np.ndarray:
    rgb = color.gray2rgb(image) if image.ndim == 2 else image
    ycbcr = color.rgb2ypbpr(rgb) + np.array([0, 128, 128]) / 255
    channels = np.dstack([rgb / 255, color.rgb2hsv(rgb), ycbcr]).reshape(-1, 9).T
    rows = []
    for channel in channels:
        deviations = channel - channel.mean()
        bins = np.bincount((channel * 255 + 1e-6).astype(int).clip(0, 255) // 32, minlength=8)
        skew = np.cbrt(np.mean(deviations * deviations * deviations))
        rows += [channel.mean(), channel.std(), skew, *bins / len(channel)]
    return np.array(rows)


def _texture(gray: np.ndarray) -> np.ndarray:
    # scikit-image's angles run clockwise, and it rounds a diagonal step of length d.
    by_distance = []
    for d in texture.DISTANCES:
        straight = feature.graycomatrix(gray // 16, [d], [0, np.pi / 2], 16, symmetric=True)
        slanted = feature.graycomatrix(
            gray // 16, [d * 2**0.5], [3 * np.pi / 4, np.pi / 4], 16, symmetric=True
        )
        by_distance.append(np.concatenate([straight, slanted], axis=3)[..., [0, 2, 1, 3]])
    matrices = np.concatenate(by_distance, axis=2)
    names = ["ASM", "contrast", "correlation", "homogeneity", "entropy"]
    return np.dstack([feature.graycoprops(matrices, name) for name in names]).ravel()


def _shape(gray: np.ndarray) -> np.ndarray:
    light = gray > filters.threshold_otsu(gray)
    edge = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    regions = measure.label(np.pad(light ^ (edge.mean() > 0.5), 1), connectivity=1)
    mask = regions == 1 + np.bincount(regions.ravel())[1:].argmax()
    outline = measure.find_contours(mask, 0.5)[0][:-1]
    first = np.linalg.norm(outline - outline.mean(axis=0), axis=1).argmax()
    loop = np.vstack([outline[first:], outline[: first + 1]])
    tolerance = max(shape.TOLERANCE * np.sqrt(mask.sum()), 0.9)
    points = measure.approximate_polygon(loop, tolerance)[:-1]
    points = shape.without_slight_corners(points if len(points) > 2 else outline, tolerance)
    moments = measure.moments_central(mask.astype(float))
    hu = measure.moments_hu(measure.moments_normalized(moments))
    measures = list(outline_measures(points, moments).values())
    return np.concatenate([measures, np.sign(hu) * np.abs(hu) ** (1 / HU_DEGREES)])
