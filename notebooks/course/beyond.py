"""Notebook 07."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from hamnet.classifier.estimator import ImageClassifier
from hamnet.output import plots
from hamnet.preprocessing import normalize
from hamnet.study import record
from hamnet.study.datasets import Dataset

from .sliders import explore

_DOWN, _ACROSS = np.indices((6, 6)) - 2.5
EDGES = {
    "left edge": np.sign(_ACROSS),
    "right edge": -np.sign(_ACROSS),
    "top edge": np.sign(_DOWN),
    "slope": np.sign(_DOWN + _ACROSS),
}


def explore_pooling(image: np.ndarray, respond: Callable[[np.ndarray], np.ndarray]) -> None:
    """`respond` takes a `(36, 1)` filter, and gives its responses to the image."""

    def draw(filter: str, grid: int) -> Figure:
        responses = respond(EDGES[filter].reshape(36, 1) / 12)[0, ..., 0]
        cell = len(responses) // grid
        pooled = responses.reshape(grid, cell, grid, cell).mean(axis=(1, 3))
        figure, axes = plt.subplots(1, 4, figsize=(9.4, 2.5))
        plots.show_image(axes[0], image, "image")
        plots.show_image(axes[1], 127.5 * (1 + EDGES[filter]), f"filter: {filter}")
        maps = {"response at each place": responses, f"pooled, {grid} × {grid} cells": pooled}
        for ax, (title, values) in zip(axes[2:], maps.items(), strict=True):
            shown = ax.imshow(values, cmap="Oranges", vmin=0, vmax=max(responses.max(), 0.1))
            ax.set(title=title, xticks=[], yticks=[])
        figure.colorbar(shown, ax=axes[3], label="response", shrink=0.85)
        return figure

    alt = "A garment, an edge filter, where it responds, and a coarse map of that."
    grids = [1, 2, 3, 4, 6, 8, 12]
    explore("07_pooling", draw, alt, filter=(list(EDGES), "left edge"), grid=(grids, 6))


def draw_whitening(before: np.ndarray, after: np.ndarray) -> None:
    patches = normalize(np.vstack([before, after]).reshape(-1, 6, 6), axes=(1, 2))
    figure = plots.gallery(patches, columns=len(before), size=0.8)
    for ax, title in zip(figure.axes[:: len(before)], ["plain", "whitened"], strict=True):
        ax.set_ylabel(title)
    alt = "Ten patches, and below each the same after whitening, with its fine detail stronger."
    record.figure("07_whitening", figure, alt)


def draw_filters(filters: np.ndarray) -> None:
    filters = normalize(filters.T.reshape(-1, 6, 6), axes=(1, 2))
    alt = "Sixty-four six by six filters: fine edges, lines and corners, some of them noisy."
    record.figure("07_filters", plots.gallery(filters, columns=16, size=0.55), alt)


def draw_losses(losses: pd.DataFrame) -> None:
    names = losses.index.unique("data set")
    figure, axes = plots.panels(len(names), width=3.2, sharey=True, sharex=True)
    for ax, name in zip(axes, names, strict=True):
        own = losses.xs(name, level="data set")
        plots.interval_plot(ax, own, "accuracy lost without it (points)", name)
        ax.axvline(1, color="0.6", linewidth=1)
    alt = "What the method loses without each ingredient. Without k-means it loses next to nothing."
    record.figure("07_ablation", figure, alt)


def draw_explanations(model: ImageClassifier, data: Dataset) -> None:
    given, _, margins = model.rank(data.test_images)
    right, wrong = (
        np.flatnonzero(given == data.test_labels),
        np.flatnonzero(given != data.test_labels),
    )
    figure, axes = plt.subplots(2, 5, figsize=(9.5, 5.4))
    for line, rows in zip(axes, [right, wrong[np.argsort(-margins[wrong])]], strict=True):
        for ax, row in zip(line, rows, strict=False):
            reason = model.explain(data.test_images[row])
            title = f"truth: {data.test_labels[row]}\nanswer: {reason.label}"
            reason.plot(ax).set_title(f"{title}\nrunner-up: {reason.runner_up}")
    alt = "Ten garments with the regions marked that spoke for the answer; five right, five wrong."
    record.figure("07_explanations", figure, alt, cells=2)
