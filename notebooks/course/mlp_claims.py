"""Notebook 05b."""

import numpy as np
import pandas as pd

from hamnet.mlp import MLP
from hamnet.output import plots
from hamnet.study import record

from . import charts


def draw_curves(curves: pd.DataFrame, rate: float) -> None:
    shown = curves[["training", "test"]].xs(rate, axis=1, level=2)
    titles = f"{{}} labels, rate {rate}".format
    figure = charts.band_panels(shown.rename(columns=titles, level=1), "epoch", "accuracy (%)")
    alt = (
        "With clean labels, test accuracy rises and stays. With noisy labels it peaks early and "
        "falls, while training accuracy goes on rising."
    )
    record.figure("05_over_learning", figure, alt)


def draw_curved_problems(solved: dict[str, tuple[MLP, np.ndarray, np.ndarray]]) -> None:
    """Each problem's net, points and labels."""
    figure, axes = plots.panels(len(solved))
    for ax, (name, (net, points, labels)) in zip(axes, solved.items(), strict=True):
        charts.decision_plot(
            ax, net.predict, points, labels, f"{name}: {sum(net.hidden)} hidden units"
        )
    alt = "Curved boundaries separate a ring from its centre, and two moons from each other."
    record.figure("05_not_separable", figure, alt)


def draw_structure(projected: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
    """For each data set, its images as points in the plane, and their labels."""
    figure, axes = plots.panels(
        len(projected), width=2.4 if len(projected) > 1 else 4, squeeze=False
    )
    for ax, (name, (points, labels)) in zip(np.ravel(axes), projected.items(), strict=True):
        ax.scatter(*points.T, c=np.unique(labels, return_inverse=True)[1], s=5, cmap="tab10")
        ax.set(title=name, xlabel="first component", xticks=[], yticks=[])
    figure.axes[0].set_ylabel("second component")
    alt = "Each data set's images as points, coloured by class. Some classes lie apart, some mix."
    record.figure("05_structure", figure, alt)


def draw_straightened(before: list[np.ndarray], after: list[np.ndarray]) -> None:
    titles = ["as it came"] * len(before) + ["straightened"] * len(after)
    figure = plots.gallery([*before, *after], titles, columns=len(before), size=1.3)
    record.figure(
        "05_straightened", figure, "Images, and below each its object centred and upright."
    )
