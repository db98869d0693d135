"""A lesson's steps on a picture that the student names or uploads."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import ipywidgets as widgets
import numpy as np
from matplotlib.figure import Figure

from hamnet.images.batches import Layout
from hamnet.images.reading import decode
from hamnet.images.thumbnails import Source, thumbnail
from hamnet.output import plots

from .sliders import LiveFigure
from .user_input import errors_as_sentences, located

SIDE = 240  # pixels; the preview in a phone's HEIC file is enough for that, and is read at once
LEAST_SIDE = 16


def read_picture(source: Source) -> np.ndarray:
    """uint8 `(H, W, 3)`, in its own proportions, with a longer side of `SIDE`."""
    read = thumbnail(decode(source, SIDE) if isinstance(source, Path) else source, SIDE)
    height, width = (
        max(round(SIDE * min(x, 1)), LEAST_SIDE) for x in (1 / read.aspect, read.aspect)
    )
    layout = replace(Layout.of([read]), height=height, width=width, channels=3)
    return layout.stack([read]).pixels[0]


@errors_as_sentences()
def try_on_picture(
    name: str, steps: Callable[[np.ndarray], dict[str, np.ndarray]], path: object, bundled: Source
) -> None:
    """`steps` takes a colour picture, and returns the images to show, by their titles."""

    def draw(source: Source) -> Figure:
        images = steps(read_picture(source))
        return plots.gallery(list(images.values()), list(images), size=9 / len(images))

    def show_file(path: object, file_name: str) -> None:
        try:
            live.replace(draw(located(path)))
            message.value = f"Showing {file_name}"
        except Exception as error:  # Jupyter does not display an exception from a widget callback
            message.value = str(error).replace(str(path), file_name)

    def show_upload(change: dict) -> None:
        for file in change["new"]:
            # The browser sends only a changed value, so reset both controls for the next choice.
            upload_button.value = ()
            path_box.value = ""
            with TemporaryDirectory() as temporary_directory:
                upload_path = Path(temporary_directory, "upload")
                upload_path.write_bytes(file["content"])
                show_file(upload_path, file["name"])

    def show_typed_path(*_: object) -> None:
        if path_box.value:
            show_file(path_box.value, path_box.value)

    alt = "One picture after each of this lesson's steps."
    live = LiveFigure(name, draw(located(path) if path else bundled), alt)
    message = widgets.Label()
    upload_button = widgets.FileUpload()
    upload_button.observe(show_upload, "value")
    path_box = widgets.Text(placeholder="or type a path, then Enter", continuous_update=False)
    path_box.observe(show_typed_path, "value")
    path_box.on_msg(show_typed_path)  # Enter sends a message even if the value is unchanged
    live.show(upload_button, path_box, message)
