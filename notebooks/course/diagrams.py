"""Drawings of the networks and the pipelines."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from hamnet.output.plots import BLUE, RED, look


def hamming_network(exemplars: np.ndarray, names: Sequence[str], bits: np.ndarray) -> Figure:
    """The Hamming layer and Maxnet for one input, with each node's score."""
    figure, ax = plt.subplots(figsize=(8, 4))
    inputs, nodes = np.linspace(1, 0, len(bits)), np.linspace(0.85, 0.15, len(names))

    def node(x: float, y: float, text: object, size: int) -> None:
        ax.plot(x, y, "o", markersize=size, color="white", markeredgecolor="black", zorder=3)
        ax.text(x, y, str(text), ha="center", va="center", zorder=4)

    for y, bit in zip(inputs, bits, strict=True):
        node(0, y, int(bit), 18)
    for y, exemplar, name in zip(nodes, exemplars, names, strict=True):
        for source, weight in zip(inputs, exemplar, strict=True):
            style = "-" if weight else ":"
            ax.plot([0, 1], [source, y], style, color=BLUE if weight else "0.5", linewidth=1)
        node(1, y, (exemplar == bits).sum(), 30)
        ax.annotate("", (1.62, y), (1.08, y), arrowprops={"arrowstyle": "->"})
        node(1.7, y, name, 30)
    for a, b in combinations(nodes, 2):
        arrow = {"arrowstyle": "<->", "color": RED, "connectionstyle": "arc3,rad=0.6"}
        ax.annotate("", (1.78, a), (1.78, b), arrowprops=arrow)
    ax.text(2.22, 0.5, "each pair\ninhibits by ε", color=RED, va="center")
    for x, title in [(0, "input bits"), (1, "Hamming layer: matching bits"), (1.85, "Maxnet")]:
        ax.text(x, 1.1, title, ha="center")
    ax.text(0.5, -0.13, "solid: the exemplar has a 1 there; dotted: a 0", ha="center", color="0.3")
    ax.set(xlim=(-0.2, 2.65), ylim=(-0.16, 1.18))
    ax.set_axis_off()
    return figure


def perceptron(x: np.ndarray, w1: np.ndarray, w2: np.ndarray) -> Figure:
    """One hidden layer, with each weight on its line."""
    figure, ax = plt.subplots(figsize=(8, 3.4))
    heights = [np.linspace(1, 0, count + 2)[1:-1] for count in (len(x), len(w1), len(w2))]
    circle = {"boxstyle": "circle,pad=0.6", "fc": "white", "ec": "black"}
    for layer, letter in enumerate("xzy"):
        for number, y in enumerate(heights[layer]):
            ax.text(layer, y, f"{letter}[{number}]", ha="center", va="center", bbox=circle)
    for layer, weights in enumerate([w1, w2]):
        for (unit, source), weight in np.ndenumerate(weights):
            start, end = heights[layer][source], heights[layer + 1][unit]
            ax.plot([layer, layer + 1], [start, end], color=BLUE, linewidth=1, zorder=0)
            y, plate = float(0.3 * start + 0.7 * end), {"fc": "white", "ec": "none"}
            ax.text(layer + 0.7, y, f"{weight:g}", ha="center", va="center", color=BLUE, bbox=plate)
        ax.text(layer + 0.5, 0.78, f"W{layer + 1}", ha="center", color=BLUE)
    for y, ends, color, text in [
        (
            0.9,
            (0, 2),
            "black",
            "forward: values, from the inputs x through the hidden z to the outputs y",
        ),
        (0.08, (2, 0.9), RED, "backward: error signals δ, through the same weights"),
    ]:
        ax.annotate("", (ends[1], y), (ends[0], y), arrowprops={"arrowstyle": "->", "color": color})
        ax.text(sum(ends) / 2, y + 0.03, text, ha="center", color=color)
    ax.set(xlim=(-0.2, 2.2), ylim=(0.03, 1))
    ax.set_axis_off()
    return figure


def pipelines(stages: Mapping[str, Sequence[str]]) -> Figure:
    """One row of boxes a method."""
    figure, ax = plt.subplots(figsize=(10, 0.75 * len(stages)))
    for row, (method, steps) in enumerate(stages.items()):
        box = {"boxstyle": "round,pad=0.4", "fc": "white", "ec": look(method, 0)["color"], "lw": 2}
        ax.text(-0.5, -row, method, ha="right", va="center", weight="bold")
        ax.annotate("", (len(steps) - 0.42, -row), (-0.45, -row), arrowprops={"arrowstyle": "->"})
        for place, step in enumerate(steps):
            ax.text(place, -row, step, ha="center", va="center", bbox=box, fontsize=9)
        ax.text(len(steps) - 0.4, -row, "label", va="center")
    ax.set(xlim=(-1.25, max(map(len, stages.values())) - 0.1), ylim=(0.5 - len(stages), 0.5))
    ax.set_axis_off()
    return figure
