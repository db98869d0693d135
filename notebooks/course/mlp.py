"""Notebook 05."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning

from hamnet.mlp import MLP
from hamnet.output import plots
from hamnet.study import record

from . import charts, diagrams
from .sliders import explore


def draw_net(x: np.ndarray, w1: np.ndarray, w2: np.ndarray) -> None:
    alt = "Two inputs, two hidden units and two outputs. Values flow forward, error signals back."
    record.figure("05_net", diagrams.perceptron(x, w1, w2), alt)


def draw_sigmoid(sigmoid: Callable[[np.ndarray], np.ndarray]) -> None:
    sums = np.linspace(-6, 6, 200)
    figure, ax = plots.panels(width=5)
    ax.plot(sums, sigmoid(sums), label="σ(a)")
    ax.plot(sums, np.gradient(sigmoid(sums), sums), "--", color=plots.RED, label="its slope")
    ax.set(xlabel="weighted sum a", ylabel="output")
    ax.legend()
    record.figure("05_sigmoid", figure, "An S-shaped curve from 0 to 1, whose slope peaks at 0.25.")


def draw_training(
    errors: Sequence[float],
    corners: np.ndarray,
    truth: np.ndarray,
    output: Callable[[np.ndarray], np.ndarray],
) -> None:
    def answers(points: np.ndarray) -> np.ndarray:
        return np.array([output(point)[0] > 0.5 for point in points], int)

    figure, (left, right) = plots.panels(2)
    left.plot(errors, color=plots.GREEN)
    left.set(xlabel="epoch", ylabel="mean error E", ylim=(0, None))
    charts.decision_plot(right, answers, corners, truth, "orange: output above 0.5")
    alt = "The error falls nearly to zero. A band parts XOR's true corners from the false."
    record.figure("05_training", figure, alt)


def explore_xor(learn: Callable[..., MLP], corners: np.ndarray, truth: np.ndarray) -> None:
    def draw(units: int, rate: float) -> Figure:
        figure, axes = plots.panels(3, width=3.1)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # some fail
            nets = [learn((), rate=5, epochs=8), learn((units,), rate, epochs=800)]
        for ax, mlp in zip(axes, nets, strict=False):
            right = mlp.score(corners, truth)
            title = f"{sum(mlp.hidden)} hidden units: {right:.0%} right"
            charts.decision_plot(ax, mlp.predict, corners, truth, title)
        axes[2].plot(mlp.loss_history_, color=plots.GREEN)
        axes[2].set(xlabel="epoch", ylabel="error E", ylim=(0, 0.55), title=f"learning rate {rate}")
        return figure

    alt = "One straight line fails on XOR. With hidden units, a band splits it and the error falls."
    units, rates = [1, 2, 3, 4, 8, 16], [0.1, 0.5, 2, 5, 20, 300]
    explore("05_xor", draw, alt, units=(units, 4), rate=(rates, 5))
