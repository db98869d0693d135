"""`hamnet match`: paper 1's two methods side by side, on the user's own pictures."""

import csv
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hamnet.coding import CODINGS, check_levels
from hamnet.images.batches import Layout
from hamnet.images.folders import images_at, printable
from hamnet.images.reading import FilePath, pixel_count
from hamnet.images.thumbnails import Source, is_one_image, thumbnail, thumbnails
from hamnet.matching import Matcher
from hamnet.output.files import check_replaceable, staged
from hamnet.output.spreadsheet import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE = "matches.csv"
TABLE_HEADER_PATTERN = re.compile(r"input,method,winner,[\w,]+,picture")
MAX_BITS = 300_000_000  # of all the exemplars together, which are kept at their full size


def match(exemplars: FilePath, inputs: Source | Iterable[Source], k: int = 2) -> pd.DataFrame:
    """Paper 1's two methods side by side.

    Parameters
    ----------
    exemplars
        A folder of pictures to store.
    inputs
        Files, folders or arrays. All are turned gray and brought to the exemplars' size, or to
        their median size if they differ.
    k
        The number of gray levels.

    Returns
    -------
    A row for each input and method, with the exemplar that won, the iterations, the PSNR and the
    correlation.
    """
    stored, tables = Exemplars(Path(exemplars).expanduser(), k), []
    is_one = isinstance(inputs, str) or is_one_image(inputs)
    many: Iterable = inputs if isinstance(inputs, Iterable) and not is_one else [inputs]
    for number, source in enumerate(many):
        if isinstance(source, str | os.PathLike):
            files = images_at(Path(source).expanduser())
            tables += [stored.match(stored.gray(file), str(file)) for file in files]
        else:
            tables.append(stored.match(stored.gray(source), str(number)))
    if not tables:
        raise ValueError("there are no inputs to match")
    return pd.concat(tables, ignore_index=True)


class Exemplars:
    """A folder of pictures, stored by both methods. Each goes by its name within the folder."""

    def __init__(self, folder: Path, k: int) -> None:
        check_levels(k)
        if not folder.is_dir():
            raise NotADirectoryError(f"{folder} is not a folder: put the exemplar pictures in one")
        files = images_at(folder)
        counts = [pixel_count(file) for file in files]
        if max(sum(counts), np.median(counts) * len(files)) * (k - 1) > MAX_BITS:
            raise ValueError(
                f"the exemplars' pixels times k - 1 exceed {MAX_BITS:,}: use fewer or smaller ones"
            )
        images = thumbnails(files, side=None)
        self.layout = Layout.of(images).for_measuring()
        gray = self.layout.stack(images).gray()
        del images
        self.names = [printable(file.relative_to(folder).as_posix()) for file in files]
        names = np.array(self.names)
        self.matchers = {name: Matcher(coding, k, gray, names) for name, coding in CODINGS.items()}

    def gray(self, source: Source) -> np.ndarray:
        """An input, as the nets will see it."""
        images = [thumbnail(source, side=None)]
        self.layout.scale.check_batch(images)
        return self.layout.stack(images).gray()[0]

    def match(self, gray: np.ndarray, name: str) -> pd.DataFrame:
        tables = {
            (name, method): net.match(gray[None]).table() for method, net in self.matchers.items()
        }
        table = pd.concat(tables, names=["input", "method"])
        return table.reset_index(["input", "method"])

    def draw(self, gray: np.ndarray, table: pd.DataFrame) -> Figure:
        """For each row that `match` gave: the input, the coded input and the winner."""
        from hamnet.output import plots  # Matplotlib is slow to load

        images, titles = [], []
        for row in table.itertuples():
            net = self.matchers[row.method]
            exemplar = net.exemplars[np.searchsorted(net.labels, row.winner)]
            images += [gray, net.coding(gray[None], net.k).pictures[0], exemplar]
            given, won = (
                textwrap.fill(name, 34) if plots.can_draw(name) else "see the table"
                for name in (printable(Path(row.input).name), row.winner)
            )
            titles += [
                f"input:\n{given}",
                f"{row.method}, K = {net.k}: {row.maxnet_iterations} Maxnet iterations\n"
                f"PSNR {row.psnr_coded:.1f} dB, correlation {row.correlation_coded:.2f}",
                f"winner:\n{won}",
            ]
        with plots.styled():
            return plots.gallery(images, titles, columns=3, size=3.2)


@contextmanager
def saving_matches(
    stored: Exemplars, out: Path
) -> Iterator[Callable[[np.ndarray, pd.DataFrame, str], None]]:
    """Gives a function that saves one input's picture. The table names them all, so that the next
    run can tell them from a user's own files, and remove them."""
    from hamnet.output.plots import png

    tables = []
    generated_names = _list_generated_files(out)
    check_replaceable(out, [TABLE], generated_names)
    with staged(out, ours=generated_names) as stage:

        def save(gray: np.ndarray, table: pd.DataFrame, name: str) -> None:
            (stage / name).write_bytes(png(stored.draw(gray, table)))
            tables.append(table.assign(input=table["input"].map(printable), picture=name))

        yield save
        if not tables:
            raise ValueError(f"no input could be read, so {out} is as it was")
        write_table(pd.concat(tables).set_index("input"), stage / TABLE)
        check_replaceable(out, (path.name for path in stage.iterdir()), generated_names)


def _list_generated_files(output_directory: Path) -> set[str]:
    """The names of an earlier run's table and pictures; empty if the table is not `match`'s."""
    table_path = output_directory / TABLE
    if not table_path.is_file():
        return set()
    with table_path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        header = file.readline().rstrip()
        if not TABLE_HEADER_PATTERN.fullmatch(header):
            return set()
        names = [row["picture"] or "" for row in csv.DictReader(file, header.split(","))]
    # Only names that `match` could have given: none may lead to another directory.
    return {TABLE, *(name for name in names if re.fullmatch(r"\d+_[^/\\]*\.png", name))}
