"""Notebook 01."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from hamnet.output import plots
from hamnet.preprocessing import smooth
from hamnet.similarity import psnr
from hamnet.study import record

from .sliders import explore


def draw_steps(color: np.ndarray, gray: np.ndarray, small: np.ndarray) -> None:
    titles = ["colour", "gray", "resized to {} × {}".format(*small.shape)]
    figure = plots.gallery([color, gray, small], titles, size=2.4)
    record.figure("01_gray_and_size", figure, "A cat in colour, in gray, and in coarse pixels.")


def draw_histograms(before: np.ndarray, after: np.ndarray) -> None:
    figure, axes = plots.panels(4, width=2.6)
    images = {"dull": before, "normalised": after}
    for (title, image), (left, right) in zip(images.items(), axes.reshape(2, 2), strict=True):
        plots.show_image(left, image, title)
        right.hist(image.ravel(), bins=range(257), color="0.3")
        right.set(xlabel="gray level", ylabel="pixels")
    alt = "A dull photograph with a narrow histogram, and the same stretched to 0 to 255."
    record.figure("01_normalisation", figure, alt)


def draw_repairs(
    image: np.ndarray, distorted: dict[str, np.ndarray], filters: dict[str, Callable]
) -> None:
    repairs = {
        f"{damage}, {name}": repair(copy)
        for damage, copy in distorted.items()
        for name, repair in filters.items()
    }
    titles = [f"{name}\n{psnr(image, one, peak=255):.1f} dB" for name, one in repairs.items()]
    figure = plots.gallery(list(repairs.values()), titles, columns=len(filters), size=1.8)
    record.figure(
        "01_filters", figure, "A row per distortion and a column per filter, with each PSNR."
    )


def explore_smoothing(image: np.ndarray, noisy: np.ndarray) -> None:
    def draw(sigma: float) -> Figure:
        filtered = smooth(noisy, sigma)
        title = f"noisy, smoothed with σ = {sigma} px: {psnr(image, filtered):.1f} dB"
        return plots.gallery([image, filtered], ["original", title], size=3.4)

    alt = "The original photograph beside a noisy copy after smoothing."
    explore("01_smoothing", draw, alt, sigma=([0, 0.4, 0.6, 0.8, 1, 1.5, 2, 3], 0.4))
