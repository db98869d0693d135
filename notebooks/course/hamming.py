"""Notebook 03."""

from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np
from matplotlib.figure import Figure

from hamnet.coding import CODINGS, MAX_LEVELS
from hamnet.competition import maxnet, maxnet_trace
from hamnet.images.distortions import add_noise
from hamnet.matching import Matcher
from hamnet.output import plots
from hamnet.study import record

from . import diagrams
from .sliders import explore
from .user_input import in_range


def draw_letters(exemplars: np.ndarray, names: Sequence[str], bits: np.ndarray) -> None:
    pictures = 255 - 255 * np.vstack([exemplars, bits]).reshape(-1, 3, 3)
    figure = plots.gallery(pictures, [*names, "input"], size=1.2)
    record.figure(
        "03_letters", figure, "The letters C, I and T on a 3 by 3 grid, and a filled square."
    )


def draw_network(exemplars: np.ndarray, names: Sequence[str], bits: np.ndarray) -> None:
    alt = "Nine inputs feed three Hamming nodes that score 7, 3 and 5; Maxnet's inhibit each other."
    record.figure("03_network", diagrams.hamming_network(exemplars, names, bits), alt)


def explore_race(scores: Sequence[float]) -> None:
    in_range("a score", scores, 0, 100_000)
    in_range("the count of scores", len(scores), 2, len(ascii_uppercase))

    def draw(epsilon: float, step: int) -> Figure:
        trace = maxnet_trace(scores, epsilon)
        figure, (left, right) = plots.panels(2)
        colors = [line.get_color() for line in left.plot(trace)]
        left.axvline(step, color="0.6", linestyle=":")
        left.set(xlabel="step", ylabel="activation", title=f"ε = {epsilon}: {len(trace) - 1} steps")
        right.bar(list(ascii_uppercase[: len(scores)]), trace[step], color=colors)
        title = f"step {step}: {np.count_nonzero(trace[step])} alive"
        right.set(xlabel="node", ylim=(0, 1.05 * max(scores)), title=title)
        return figure

    epsilons = [round(share / len(scores), 3) for share in (0.12, 0.3, 0.48, 0.72, 0.96)]
    alt = "Activations fall to zero one after another until only the largest is left."
    steps = (lambda epsilon: range(maxnet(scores, epsilon).n_iter + 1), 6)
    explore("03_maxnet", draw, alt, epsilon=(epsilons, epsilons[1]), step=steps)


def draw_codings(image: np.ndarray, k: int) -> None:
    """Both with levels from black to white, so that only the cuts differ."""
    in_range("k", k, 2, MAX_LEVELS, whole=True)
    figure, axes = plots.panels(3, width=2.9)
    plots.show_image(axes[0], image, "original")
    for ax, (method, coding) in zip(axes[1:], CODINGS.items(), strict=True):
        levels = coding(image[None], k).levels[0]
        title = f"{method}, K = {k}: {np.mean(levels == 0):.0%} in level 0"
        plots.show_image(ax, levels * (255 / (k - 1)), title)
    alt = (
        "A dark photograph. Fixed thresholds put nearly all of it in one level; k-means splits it."
    )
    record.figure("03_codings", figure, alt)


def explore_noise(stored: Matcher, seed: int) -> None:
    def draw(photo: str, noise: int) -> Figure:
        original = stored.exemplars[list(stored.labels).index(photo)]
        image = add_noise(original, noise, np.random.default_rng(seed))
        scores = stored.match(image[None]).scores[0]
        winner, steps, _ = maxnet(scores)
        figure, axes = plots.panels(3, width=2.9)
        plots.show_image(axes[0], image, f"input, noise σ = {noise} levels")
        colors = [plots.ORANGE if node == winner else "0.7" for node in range(len(scores))]
        axes[1].barh(stored.labels, 100 * scores / stored.network.bits, color=colors)
        axes[1].set(xlabel="matching bits (%)", xlim=(0, 100))
        plots.show_image(axes[2], stored.exemplars[winner], f"winner, after {steps} steps")
        return figure

    names, noises = stored.labels.tolist(), [0, 25, 50, 100, 200, 400, 800, 1600, 3200]
    alt = "A noisy photograph, its score against ten exemplars, and the exemplar that won."
    explore("03_noise", draw, alt, photo=(names, names[:3][-1]), noise=(noises, 50))
