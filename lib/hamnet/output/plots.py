"""One look for every figure, and the few kinds of figure that the notebooks repeat."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib import font_manager
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, RED, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#D55E00",
    "#56B4E9",
)
LOOKS = {
    "hamming": (BLUE, "o"),
    "hybrid": (ORANGE, "s"),
    "mlp": (GREEN, "^"),
    "patch-hamming": (RED, "D"),
    "patch-mlp": (PINK, "v"),
}
LOOKS |= {"fixed": LOOKS["hamming"], "k-means": LOOKS["hybrid"], "perceptron": LOOKS["mlp"]}
OTHER_LOOKS = [("black", "o"), ("0.45", "s"), ("0.7", "^"), ("#332288", "X"), ("#882255", "*")]
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=["black", SKY, RED, GREEN, PINK, ORANGE, BLUE]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "figure.dpi": 90,
    "figure.facecolor": "white",
    "font.size": 10,
    "legend.frameon": False,
    "lines.markersize": 5,
    "pdf.fonttype": 42,  # TrueType, as journals ask
    "text.parse_math": False,  # a class may be called "$5 $10"
}


def styled() -> AbstractContextManager:
    return plt.rc_context(STYLE)


def png(figure: Figure, zoom: int = 1, compression: int = 6) -> bytes:
    """Close the figure and return its picture, `zoom` times as fine: the same bytes every time."""
    file = BytesIO()
    figure.dpi *= zoom
    if layout := figure.get_layout_engine():  # `savefig` would draw everything twice to do this
        layout.execute(figure)
    with plt.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
    options = {"compress_level": compression}
    figure.savefig(
        file, format="png", dpi=figure.dpi, metadata={"Software": None}, pil_kwargs=options
    )
    plt.close(figure)
    return file.getvalue()


def panels(
    columns: int = 1, rows: int = 1, width: float = 3.6, **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes: one, or a flat array."""
    figure, axes = plt.subplots(rows, columns, figsize=(width * columns, 3.1 * rows), **options)
    return figure, axes.ravel() if columns * rows > 1 else axes


def show_image(ax: Axes, image: np.ndarray, title: str = "") -> None:
    ax.imshow(image, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
    ax.set(title=title, xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="0.8")


def gallery(
    images: Sequence[np.ndarray] | np.ndarray,
    titles: Sequence[str] | np.ndarray = (),
    columns: int = 0,
    size: float = 1.6,
) -> Figure:
    """Images on the scale 0–255, in rows of `columns`; by default in one row."""
    columns = columns or len(images)
    rows, lines = -(-len(images) // columns), max((t.count("\n") + 1 for t in titles), default=0)
    shape = columns * size, rows * (size + 0.2 * lines + 0.15)
    figure, axes = plt.subplots(rows, columns, figsize=shape, squeeze=False)
    for number, ax in enumerate(axes.flat):
        if number < len(images):
            show_image(ax, images[number], titles[number] if number < len(titles) else "")
        else:
            ax.set_axis_off()
    return figure


def look(name: str, place: int) -> dict[str, Any]:
    """A method keeps its colour and marker in every figure."""
    color, marker = LOOKS.get(name, OTHER_LOOKS[place % len(OTHER_LOOKS)])
    return {"color": color, "marker": marker}


def interval_plot(ax: Axes, table: pd.DataFrame, xlabel: str, title: str = "") -> None:
    """A dot and a bar for each row's "mean", "low" and "high"."""
    for place, (name, row) in enumerate(table.iterrows()):
        style = look(str(name), 0)
        ax.plot([row["low"], row["high"]], [place, place], color=style["color"])
        ax.plot(row["mean"], place, **style)
    ax.set_yticks(range(len(table)), table.index)
    ax.set(xlabel=xlabel, title=title, ylim=(len(table) - 0.5, -0.5))


def can_draw(text: str) -> bool:
    glyphs = font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap()
    return set(map(ord, text)) <= set(glyphs)


def short_names(classes: Sequence[str]) -> Mapping[str, str]:
    """Labels for figures: a class goes by its number if its name is long or the font lacks it."""
    return {
        name: name if len(name) <= 18 and can_draw(name) else f"class no. {number}"
        for number, name in enumerate(classes, start=1)
    }
