"""Holding a fresh table or figure to the committed one, as `make test` does."""

import os
import re
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

FIGURE_TOLERANCE = 40  # levels; a line or a label that moves into another cell changes less
HUES, INK_FACTOR, LITTLE_INK = 6, 2, 0.1  # the last as a share of all the coloured ink
NUMBER = re.compile(r"[+−-]?\d[\d,]*(\.\d+)?(e[+-]?\d+)?")


def is_under_test() -> bool:
    """nbval cannot pass parameters to a notebook, so `make test` sets this variable."""
    return bool(os.environ.get("HAMNET_CHECK"))


def wording(text: str) -> str:
    """What is left of a text when its numbers, which differ between processors, are masked."""
    return NUMBER.sub("#", text)


def check_table(
    table: pd.DataFrame,
    committed: pd.DataFrame,
    title: str,
    tolerance: float,
    relative: float,
) -> None:
    """Numbers must be near the committed ones, and text equal but for the figures of "evidence"."""
    fresh = table.reset_index()
    np.testing.assert_equal(list(map(str, fresh.columns)), list(committed.columns), title)
    for column, name in zip(fresh.columns, committed.columns, strict=True):
        where = f"{title}, column {name!r}"
        if column in table.columns and fresh[column].dtype.kind in "if":
            numbers = committed[name].replace("", "nan").astype(float).to_numpy()
            np.testing.assert_allclose(fresh[column], numbers, relative, tolerance, err_msg=where)
        else:
            read = wording if name == "evidence" else str
            ours, theirs = ([read(str(v)) for v in c] for c in (fresh[column], committed[name]))
            np.testing.assert_equal(ours, theirs, where)


def check_figure(png: bytes, path: Path, cells: int) -> None:
    """Compare mean colours on a grid of so many `cells` a side, and the ink of each hue."""
    pictures = [Image.open(file).convert("RGB") for file in (BytesIO(png), path)]
    fresh, committed = (
        np.array(picture.resize((cells, cells), Image.Resampling.BOX), int) for picture in pictures
    )
    np.testing.assert_allclose(fresh, committed, rtol=0, atol=FIGURE_TOLERANCE, err_msg=path.name)
    # A thin line or a faint tint hardly moves a cell's mean.
    less, more = np.sort([_coloured_ink(picture) for picture in pictures], axis=0)
    allowed = INK_FACTOR * less + LITTLE_INK * more.sum() + 1
    np.testing.assert_array_less(more, allowed, err_msg=f"{path.name}, coloured ink by hue")


def _coloured_ink(picture: Image.Image) -> np.ndarray:
    hues = np.array(picture.convert("HSV"), int)[..., 0] * HUES // 256
    return np.bincount(hues.ravel(), np.ptp(np.array(picture), axis=2).ravel() / 255, HUES)
