"""Notebook 03's grid, on which a student draws a letter for the net."""

from collections.abc import Callable

import ipywidgets as widgets
import numpy as np
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from hamnet.competition import maxnet, maxnet_trace
from hamnet.output import plots

from .sliders import LiveFigure

SIDE, MOST_EXEMPLARS, LONGEST_NAME = 5, 12, 12
LETTERS = {
    "C": "11111 10000 10000 10000 11111",
    "H": "10001 10001 11111 10001 10001",
    "L": "10000 10000 10000 10000 11111",
    "O": "11111 10001 10001 10001 11111",
    "T": "11111 00100 00100 00100 00100",
}
FIRST_DRAWING = "01111 10000 10000 10000 01111"


def _bits(rows: str) -> np.ndarray:
    return np.array(list(rows.replace(" ", "")), int)


class DrawingPad:
    """`scores` is the notebook's own function, of one row of bits and a table of exemplars."""

    def __init__(self, scores: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        self.scores, self.stored = scores, {name: _bits(rows) for name, rows in LETTERS.items()}
        self.bits = _bits(FIRST_DRAWING)
        square = {"width": "28px", "height": "28px", "margin": "1px", "padding": "0"}
        self.pixels = [widgets.Button(layout=square).add_class("pad-pixel") for _ in self.bits]
        self.name = widgets.Text(placeholder="a name for your drawing")
        self.message = widgets.Label()
        alt = "A drawn letter, its score against each stored letter, and Maxnet's race."
        self.live = LiveFigure("03_drawing", self._draw(), alt)
        self._paint()

    def show(self) -> None:
        store, clear = widgets.Button(description="Store it"), widgets.Button(description="Clear")
        store.on_click(self._store)
        clear.on_click(lambda _: self._change(0 * self.bits))
        for pixel in self.pixels:
            pixel.on_click(lambda hit: self._change(self.bits ^ [p is hit for p in self.pixels]))
        grid = widgets.GridBox(
            self.pixels, layout={"grid_template_columns": f"repeat({SIDE}, 30px)"}
        )
        self.live.show(grid, widgets.VBox([clear, self.name, store, self.message]))

    def _change(self, bits: np.ndarray) -> None:
        self.bits = bits
        self._paint()
        self.live.replace(self._draw())

    def _store(self, button: object) -> None:
        name = self.name.value.strip()[:LONGEST_NAME]
        name = name if name and plots.can_draw(name) else f"no. {len(self.stored) + 1}"
        if name not in self.stored and len(self.stored) == MOST_EXEMPLARS:
            self.message.value = "The figure is full. Use a stored name again, to replace that one."
            return
        self.stored[name], self.message.value = self.bits, f"Stored as {name}."
        self.live.replace(self._draw())

    def _paint(self) -> None:
        for pixel, bit in zip(self.pixels, self.bits, strict=True):
            pixel.style.button_color = "#222222" if bit else "#e4e4e4"

    def _draw(self) -> Figure:
        names, scores = list(self.stored), self.scores(self.bits, np.array([*self.stored.values()]))
        winner, steps, tied = maxnet(scores)
        figure, (drawn, best, bars, race) = plt.subplots(
            1, 4, figsize=(9.5, 2.7), width_ratios=[1, 1, 2, 2]
        )
        for ax, bits, title in [
            (drawn, self.bits, "input"),
            (best, self.stored[names[winner]], f"winner: {names[winner]}"),
        ]:
            plots.show_image(ax, 255 - 255 * bits.reshape(SIDE, SIDE), title)
        colors = [line.get_color() for line in race.plot(maxnet_trace(scores))]
        race.set(xlabel="step", ylabel="activation", title=f"{'a tie after ' * tied}{steps} steps")
        race.locator_params(axis="x", integer=True)
        bars.bar_label(bars.barh(names, scores, color=colors))
        bars.set(xlabel=f"matching bits, of {SIDE**2}", xlim=(0, SIDE**2 + 3), title="scores")
        return figure
