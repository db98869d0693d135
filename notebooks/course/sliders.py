"""A figure that is redrawn when its controls change, and is saved as an ordinary PNG output."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets
from IPython.display import DisplayHandle, display
from matplotlib.figure import Figure

from hamnet.output.plots import png
from hamnet.study import record
from hamnet.study.lab import CONTROLS_KEY

#: A slider's values, or a function that finds them from the values of the sliders before it.
Track = Sequence[Any] | Callable[..., Sequence[Any]]


class LiveFigure:
    """Two cell outputs: a widget with the controls, and a PNG that `replace` updates in place.

    The PNG is not a widget, because a notebook file stores outputs but not widget state. It is a
    separate output, because updating an output rebuilds its widgets and drops the keyboard focus.
    """

    def __init__(self, name: str, first: Figure, alt: str) -> None:
        self.png_bytes = record.picture(name, first)
        self.alt = alt
        self.display_handle: DisplayHandle | None = None

    def replace(self, figure: Figure) -> None:
        """Put `figure` in the PNG output, on screen and in the notebook document."""
        self.png_bytes = png(figure, record.ZOOM, compression=1)
        if self.display_handle is not None:
            self.display_handle.update(self._get_bundle(), metadata=self._get_metadata(), raw=True)

    def show(self, *controls: widgets.Widget) -> None:
        """Display `controls` in a row, and the figure below them."""
        row = widgets.HBox(controls, layout={"flex_flow": "row wrap"})
        display(row, exclude=["text/plain"], metadata={CONTROLS_KEY: True})
        self.display_handle = display(
            self._get_bundle(), metadata=self._get_metadata(), raw=True, display_id=True
        )

    def _get_bundle(self) -> dict[str, str]:
        return {"image/png": b64encode(self.png_bytes).decode(), "text/plain": self.alt}

    def _get_metadata(self) -> dict[str, Any]:
        return {"image/png": {"alt": self.alt, "width": record.shown_width(self.png_bytes)}}


def explore(name: str, draw: Callable[..., Figure], alt: str, **sliders: tuple[Track, Any]) -> None:
    """Show `draw(**values)`. Each slider is `(its track, the first value to show)`."""
    controls = {
        key: widgets.SelectionSlider(options=[first], description=key, continuous_update=False)
        for key, (_, first) in sliders.items()
    }

    def settled_values() -> dict[str, Any]:
        """A slider whose track has changed keeps its place, or moves to the new end."""
        values: dict[str, Any] = {}
        for key, (track, _) in sliders.items():
            options, value = (
                tuple(track(**values) if callable(track) else track),
                controls[key].value,
            )
            values[key] = value if value in options else options[-1]
            controls[key].options = options
            controls[key].value = values[key]
        return values

    def redraw(change: object) -> None:
        for control in controls.values():
            control.unobserve(redraw, "value")
        values = settled_values()
        for control in controls.values():
            control.observe(redraw, "value")
        live.replace(draw(**values))

    live = LiveFigure(name, draw(**settled_values()), alt)
    for control in controls.values():
        control.observe(redraw, "value")
    live.show(*controls.values())
