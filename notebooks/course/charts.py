"""The kinds of chart that several experiments share."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hamnet.output import plots
from hamnet.study.claims import FOR, OPEN, REVERSED, TOO_SMALL
from hamnet.study.intervals import student

#: A cell's colour, its sign for those who cannot tell colours apart, and its meaning.
CELLS = {
    FOR: (plots.SKY, "+", "for: better"),
    OPEN: ("#F7F4E4", "", "open: too little data"),
    TOO_SMALL: ("0.75", ".", "too small to matter"),
    REVERSED: (plots.RED, "_", "reversed: worse"),
}


def verdict_grid(panels: Mapping[str, pd.Series], title: str) -> Figure:
    """What each condition says: reading and K down, inputs and data set across."""
    readings, ks, kinds, sets = map(next(iter(panels.values())).index.unique, range(4))
    rows, columns = (pd.MultiIndex.from_product(p) for p in ([readings, ks], [kinds, sets]))
    size = 11, 1.4 + len(panels) * (0.35 + 0.14 * len(rows))
    figure, axes = plt.subplots(len(panels), figsize=size, squeeze=False)
    colors = ListedColormap([color for color, _, _ in CELLS.values()])
    for ax, (measure, cells) in zip(axes.flat, panels.items(), strict=True):
        says = cells.unstack([2, 3]).reindex(index=rows, columns=columns)
        numbers = says.map({name: n for n, name in enumerate(CELLS)}.get).astype(float)
        ax.pcolormesh(numbers, cmap=colors, vmin=-0.5, vmax=3.5, edgecolors="white", linewidth=0.5)
        for word, (_, sign, _) in CELLS.items():
            y, x = np.nonzero((says == word).to_numpy())
            ax.plot(x + 0.5, y + 0.5, ls="", marker=sign, color="black", markersize=4, mew=0.6)
        ax.hlines(np.arange(1, len(readings)) * len(ks), 0, len(columns), "black", lw=1)
        ax.vlines(np.arange(1, len(kinds)) * len(sets), 0, len(rows), "black", lw=1)
        ax.set_yticks((np.arange(len(readings)) + 0.5) * len(ks), readings, size=9)
        ax.set_xticks((np.arange(len(kinds)) + 0.5) * len(sets), kinds, size=9)
        ax.set_title(measure, weight="bold", loc="left")
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        ax.invert_yaxis()
    down, across = (", ".join(map(str, values)) for values in (ks, sets))
    ax.set_xlabel(f"In each block, K = {down} from the top, and from the left: {across}")
    keys = [
        (Patch(color=color), Line2D([], [], ls="", marker=sign, color="black"))
        for color, sign, _ in CELLS.values()
    ]
    meanings = [meaning for *_, meaning in CELLS.values()]
    figure.legend(keys, meanings, loc="outside upper center", ncols=len(keys), title=title)  # type: ignore[call-overload]
    return figure


def bands(ax: Axes, runs: pd.DataFrame, xlabel: str, ylabel: str, title: str = "") -> None:
    """For columns `(line, x)`: each line's mean over the runs, in its 95 % band."""
    for place, name in enumerate(runs.columns.unique(0)):
        table, style = student(runs[name]), plots.look(name, place)
        ax.plot(table["mean"], label=name, **style, markersize=4)
        ax.fill_between(table.index, table["low"], table["high"], color=style["color"], alpha=0.15)
    ax.set(xlabel=xlabel, ylabel=ylabel, title=title)


def band_panels(runs: pd.DataFrame, xlabel: str, ylabel: str, rows: int = 1) -> Figure:
    """For columns `(line, panel, x)`."""
    names = runs.columns.unique(1)
    figure, axes = plots.panels(-(-len(names) // rows), rows, sharey=True, squeeze=False)
    for ax, name in zip(np.ravel(axes), names, strict=False):
        bands(ax, runs.xs(name, axis=1, level=1), xlabel, ylabel, str(name))
        ax.label_outer()
    legend(figure)
    return figure


def legend(figure: Figure) -> None:
    """The first panel's legend, above all the panels."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=min(len(labels), 6))


def decision_plot(
    ax: Axes, predict: Callable[[np.ndarray], np.ndarray], x: np.ndarray, y: np.ndarray, title: str
) -> None:
    """Two classes of points in the plane, on the regions that `predict` gives to each."""
    line = np.linspace(x.min() - 0.3, x.max() + 0.3, 200)
    plane = np.stack(np.meshgrid(line, line), axis=2)
    answers = predict(plane.reshape(-1, 2)).reshape(plane.shape[:2])
    ax.contourf(line, line, answers, [-0.5, 0.5, 1.5], colors=[plots.SKY, plots.ORANGE], alpha=0.3)
    if answers.min() < answers.max():
        ax.contour(line, line, answers, [0.5], colors="black", linewidths=1.5)
    for label, (color, marker) in enumerate([(plots.BLUE, "o"), (plots.RED, "^")]):
        ax.plot(*x[y == label].T, marker, color=color, markersize=8 if len(x) < 10 else 3)
    ax.set(xlabel="input 1", ylabel="input 2", title=title, aspect="equal")
