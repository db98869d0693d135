"""Notebook 06."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from hamnet.output import plots
from hamnet.study import record

from . import charts


def draw_winners(stored: dict, inputs: dict, table: pd.DataFrame) -> None:
    winners = table["winner"].str.removesuffix(".jpg").unstack().loc[list(inputs)]
    chosen = [(method, name) for method in winners for name in winners[method]]
    images = [*inputs.values(), *(stored[name] for _, name in chosen)]
    titles = [*(name.replace(", ", ",\n") for name in inputs), *map(":\n".join, chosen)]
    figure = plots.gallery(images, titles, columns=len(inputs), size=1.3)
    record.figure(
        "06_winners", figure, "Seven inputs, and below each the exemplar that each method chose."
    )


def draw_grid(name: str, coding: str, says: pd.DataFrame) -> None:
    alt = f"A grid of conditions for each measure, coloured by whether {coding} is better there."
    panels = {str(measure): cells.dropna() for measure, cells in says.items()}
    record.figure(name, charts.verdict_grid(panels, f"{coding} against fixed thresholds"), alt)


def draw_when(gains: pd.DataFrame) -> None:
    """Rows `(way, inputs)`, each with an interval."""
    figure, ax = plt.subplots(figsize=(7.5, 3.8))
    order = gains.loc["k-means", "mean"].sort_values().index
    looks = {"k-means": (0.2, plots.ORANGE), "cut at the mean": (-0.2, "0.6")}
    for way, (offset, color) in looks.items():
        table = gains.loc[way].loc[order]
        reach = (table["high"] - table["mean"]).replace(np.inf, np.nan)
        label = way if way == "k-means" else "no k-means: each image cut at its mean"
        ax.barh(
            np.arange(len(order)) + offset,
            table["mean"],
            0.38,
            xerr=reach,
            color=color,
            label=label,
        )
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(range(len(order)), order)
    ax.set(
        xlabel="accuracy gained over a fixed threshold (points; mean of the tasks, K = 2)",
        ylabel="change to the input",
    )
    ax.set_title("When does k-means help?", size=12, weight="bold", loc="left")
    ax.legend(loc="lower right")
    alt = (
        "Bars of the accuracy that k-means gains under each distortion. They are long for "
        "brightness and contrast, and short elsewhere. Cutting at the mean gains as much."
    )
    record.figure("06_when", figure, alt)


def _against(ax: Axes, predicted: pd.Series, observed: pd.Series, **style: Any) -> None:
    ax.plot(predicted, observed, ls="", markersize=3.5, alpha=0.6, **style)
    ax.axline((3, 3), (6, 6), color="black", linewidth=0.8)


def draw_steps_law(steps: pd.DataFrame, own_pictures: pd.Series) -> None:
    figure, (left, right) = plots.panels(2, width=4.2, sharex=True, sharey=True)
    for ax, predicted in [(left, steps["predicted"]), (right, steps["M"] + 2)]:
        ax.set(xscale="log", yscale="log", xlabel="predicted steps")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
        for rows, color, marker, label in [
            (~own_pictures, plots.BLUE, "o", "a new image of a class"),
            (own_pictures, plots.RED, "^", "a copy of a stored picture"),
        ]:
            _against(
                ax,
                predicted[rows],
                steps["observed"][rows],
                color=color,
                marker=marker,
                label=label,
            )
    left.set(ylabel="observed steps", title="from the scores")
    right.set(title="from M + 2")
    left.legend(title="the input is")
    alt = (
        "Observed against predicted steps. From the scores, all points lie on the diagonal. "
        "From M + 2, copies of stored pictures fall below it."
    )
    record.figure("06_steps_law", figure, alt)


def draw_painting_law(costs: pd.DataFrame, gains: pd.Series) -> None:
    figure, (left, right) = plots.panels(2, width=4.2, sharex=True, sharey=True)
    _against(left, costs["predicted"], costs["observed"], color=plots.BLUE, marker="o")
    by_k = costs["predicted"].groupby("K").first()
    _against(right, by_k[gains.index.get_level_values("K")], gains, color=plots.BLUE, marker="o")
    left.set(xlabel="predicted (dB)", ylabel="observed (dB)", title="what the painting costs")
    right.set(xlabel="predicted (dB)", title="the whole gain of k-means", xlim=(0, None))
    alt = "The painting's cost lies on the diagonal. The whole gain of k-means is mostly less."
    record.figure("06_painting_law", figure, alt)


def draw_damage(runs: pd.DataFrame) -> None:
    alt = (
        "Accuracy against the strength of six distortions for three methods. "
        "Fixed thresholds fail under changes of brightness and contrast."
    )
    record.figure(
        "06_by_strength", charts.band_panels(runs, "strength", "accuracy (%)", rows=2), alt
    )
