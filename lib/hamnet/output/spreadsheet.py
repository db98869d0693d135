"""Names that stay names when a CSV file is opened in a spreadsheet."""

import csv
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def printer(texts: Iterable[object]) -> Callable[[Iterable[object]], object]:
    """A function that prints one row of CSV on standard output.

    `texts` are the paths and labels that the rows may hold. If one goes beyond ASCII, a new file
    gets the byte order mark that Excel needs. A pipe gets none: programs would read it as data.
    """
    if hasattr(sys.stdout, "reconfigure"):  # any file name must be printable, in any locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    if _is_stdout_an_empty_file() and not all(str(text).isascii() for text in texts):
        sys.stdout.write("\N{BYTE ORDER MARK}")
    table = csv.writer(sys.stdout, lineterminator="\n")
    return lambda row: table.writerow(
        f"{cell:.6g}" if isinstance(cell, float) else as_text(cell) for cell in row
    )


def _is_stdout_an_empty_file() -> bool:
    try:
        status = os.fstat(sys.stdout.fileno())
    except OSError:  # a stream in memory has no file descriptor
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size == 0


def write_table(table: pd.DataFrame, path: Path) -> None:
    cells = table.reset_index().map(as_text).rename(columns=as_text)
    text = cells.to_csv(index=False, lineterminator="\n")
    # Excel takes a file for UTF-8 only if it begins with a byte order mark.
    path.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))
