"""Notebook 02."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hamnet.clustering import kmeans
from hamnet.gray_levels import kmeans_gray
from hamnet.output import plots
from hamnet.similarity import psnr
from hamnet.study import record

from .sliders import explore
from .user_input import in_range

COLORS, MARKERS = (
    [plots.BLUE, plots.ORANGE, plots.GREEN, plots.PINK, plots.SKY, plots.RED],
    "o^sDvP",
)


def _scatter(ax: Axes, points: np.ndarray, centers: np.ndarray, title: str) -> None:
    nearest = np.linalg.norm(points[:, None] - centers, axis=2).argmin(axis=1)
    for j, center in enumerate(centers):
        color, marker = COLORS[j % len(COLORS)], MARKERS[j % len(MARKERS)]
        ax.plot(*points[nearest == j].T, marker, color=color, markersize=4)
        ax.plot(*center, "X", color=color, markeredgecolor="black", markersize=12, zorder=3)
    ax.set(xlabel="first number", ylabel="second number", title=title, aspect="equal")


def draw_points(points: np.ndarray) -> None:
    figure, ax = plots.panels()
    ax.plot(*points.T, "o", color="0.4", markersize=4)
    ax.set(xlabel="first number", ylabel="second number", aspect="equal")
    record.figure("02_points", figure, "Sixty points in the plane, in three clouds.")


def draw_first_pass(points: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
    figure, (left, right) = plots.panels(2)
    _scatter(left, points, before, "the start, and each centre's points")
    _scatter(right, points, after, "moved once, and shared out again")
    for old, new in zip(before, after, strict=False):
        right.annotate("", new, old, arrowprops={"arrowstyle": "->", "shrinkB": 7}, zorder=4)
    record.figure(
        "02_first_pass", figure, "Centres start in one cloud, and move towards their points."
    )


def explore_passes(points: np.ndarray) -> None:
    def draw(K: int, step: int) -> Figure:
        found = kmeans(points, K, init="first")
        inertias = [((points[:, None] - c) ** 2).sum(2).min(1).sum() for c in found.history]
        figure, (left, right) = plots.panels(2)
        _scatter(left, points, found.history[step], f"after pass {step} of {found.n_iter}")
        right.plot(inertias, ".-")
        right.plot(step, inertias[step], "o", color=plots.RED, markersize=9)
        right.set(xlabel="pass", ylabel="inertia J", ylim=(0, None))
        right.locator_params(axis="x", integer=True)
        return figure

    alt = "Points coloured by their nearest centre, beside the inertia, which falls with each pass."
    passes = (lambda K: range(kmeans(points, K, init="first").n_iter + 1), 2)
    explore("02_passes", draw, alt, K=(range(2, 7), 3), step=passes)


def explore_grays(image: np.ndarray) -> None:
    histogram = np.bincount(image.ravel(), minlength=256)

    def draw(K: int, step: int) -> Figure:
        found = kmeans_gray(image, K)
        centers = found.history[step]
        painted = centers[abs(image[..., None] - centers).argmin(axis=2)]
        figure, (left, right) = plots.panels(2)
        left.stairs(histogram, fill=True, color="0.7")
        left.vlines(centers, 0, histogram.max(), color=plots.ORANGE)
        title = f"{K} centres after pass {step} of {found.n_iter}"
        left.set(xlabel="gray level", ylabel="pixels", title=title)
        plots.show_image(right, painted, f"painted with them: {psnr(image, painted):.1f} dB")
        return figure

    alt = "A photograph's histogram with centres marked, and the photograph in those grays."
    passes = (lambda K: range(kmeans_gray(image, K).n_iter + 1), 3)
    explore("02_steps", draw, alt, K=(range(2, 9), 4), step=passes)


def draw_paths(image: np.ndarray, k: int) -> None:
    in_range("k", k, 1, 32, whole=True)
    figure, axes = plots.panels(2, sharey=True, sharex=True)
    for ax, init in zip(axes, ["first", "k-means++"], strict=True):
        ax.plot(kmeans_gray(image, k, init=init).history, ".-", color=plots.ORANGE)
        ax.set(xlabel="pass", ylabel="centre (gray level)", title=f"K = {k}, start: {init}")
    alt = (
        "Centres against the pass: from the first pixels they start together, from k-means++ apart."
    )
    record.figure("02_paths", figure, alt)
