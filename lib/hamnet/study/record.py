"""A notebook's tables and figures: shown, written to a results folder, or checked against one.

Under test, each is held to the committed one. The notebook always goes on with its own numbers.
"""

import re
from io import BytesIO
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
from IPython import get_ipython
from IPython.display import Image, display
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from hamnet.output.plots import STYLE, png
from hamnet.output.spreadsheet import write_table
from hamnet.study import ROOT, prose
from hamnet.study.checking import check_figure, check_table, is_under_test

ZOOM = 2  # a picture's pixels for each of the page's, so that it is sharp on any screen
NO_PDF_STAMPS = dict.fromkeys(["CreationDate", "Creator", "Producer"])
_folder: Path | None = None  # a process runs one notebook


def start(results: str | Path) -> None:
    """Set the notebook's style, and the folder for its results. If that is empty, write nothing."""
    global _folder
    _refuse_unknown_parameters()
    _folder = Path(str(results)).expanduser() if results else None
    plt.rcParams.update(STYLE)
    np.set_printoptions(precision=6, suppress=True, linewidth=100, legacy="1.25")
    pd.set_option("display.max_colwidth", None)
    pd.set_option("display.max_rows", 120)
    pd.set_option("display.html.use_mathjax", False)


def table(
    name: str,
    values: pd.DataFrame,
    digits: int = 3,
    tolerance: float = 0.0,
    relative: float = 0.0,
) -> pd.DataFrame:
    """Round a table to so many `digits`, record it as `tables/NAME.csv`, and return it.

    On another machine a number may differ from the committed one by `tolerance`, plus the share
    `relative` of itself, plus one in the last digit.
    """
    values = values.round(digits)
    if (expected := committed(name)) is not None:
        check_table(values, expected, name, tolerance + 1.01 * 10**-digits, relative)
    if _folder:
        write_table(values, _made(_folder / "tables") / f"{name}.csv")
    return values


def committed(name: str) -> pd.DataFrame | None:
    """Under test, the table that a fresh one is held to, as text."""
    if not is_under_test():
        return None
    return pd.read_csv(ROOT / "results/tables" / f"{name}.csv", dtype=str, keep_default_na=False)


def show(name: str, values: pd.DataFrame, digits: int = 1, **leeway: float) -> None:
    """Record a table as `table` does, and show it."""
    prose.show(table(name, values, digits, **leeway))


def figure(name: str, drawn: Figure, alt: str, cells: int = 24) -> None:
    """Show and record a figure. `alt` describes it for those who cannot see it.

    A figure whose choice of images turns on near ties is checked on fewer `cells` a side.
    """
    _display(picture(name, drawn, cells), alt)


def picture(name: str, drawn: Figure, cells: int = 24) -> bytes:
    """Record a figure as `figures/NAME.png` and `NAME.pdf`, without showing it."""
    data = png(drawn, ZOOM)
    if is_under_test():
        check_figure(data, ROOT / "results/figures" / f"{name}.png", cells)
    if _folder:
        (_made(_folder / "figures") / f"{name}.png").write_bytes(data)
        drawn.savefig(_folder / "figures" / f"{name}.pdf", metadata=NO_PDF_STAMPS)
    return data


def read(name: str, index: int = 0) -> pd.DataFrame:
    """Another notebook's table, indexed by so many of its first columns."""
    path = _latest(f"tables/{name}.csv")
    return pd.read_csv(path, keep_default_na=False, index_col=list(range(index)) or None)


def repeat_figure(name: str, alt: str) -> None:
    """Show another notebook's figure."""
    _display(_latest(f"figures/{name}.png").read_bytes(), alt)


def shown_width(data: bytes) -> int:
    """A recorded picture's width on the page, in CSS pixels."""
    return PIL.Image.open(BytesIO(data)).width // ZOOM


def _display(data: bytes, alt: str) -> None:
    display(Image(data, alt=alt, width=shown_width(data)))


def _latest(file: str) -> Path:
    """This run's file if there is one, or else the committed one."""
    return _folder / file if _folder and (_folder / file).exists() else ROOT / "results" / file


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _refuse_unknown_parameters() -> None:
    """Papermill only warns of a misspelt parameter, and then runs on the default."""
    shell = get_ipython()
    for before, cell in pairwise(shell.user_ns["In"] if shell else []):
        known, given = (re.findall(r"^(\w+) = ", source, re.M) for source in (before, cell))
        is_injected = cell.startswith("# Parameters\n") and "seed" in known
        if is_injected and (unknown := set(given) - set(known)):
            raise ValueError(f"unknown parameters {sorted(unknown)}; this notebook takes {known}")
