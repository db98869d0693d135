"""From a CSV file, as a spreadsheet saves it, to rows of named cells."""

import csv
import json
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

#: The headers that each column may have. Of several, the first counts.
HEADERS = {
    "path": ("path", "filepath", "imagepath", "filename", "file", "imagename", "image"),
    "label": ("label", "class", "classname", "category"),
    "group": ("group",),
    "split": ("split",),
}
SEPARATORS = ",;\t|"
MAX_BYTES, HEADER_WITHIN = 100_000_000, 100_000  # the second in characters


def read_rows(path: Path, encoding: str | None = None) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row below the header that holds anything, and where it is.

    Without `encoding`, the file must be Unicode: a legacy code page cannot be told from its bytes.
    """
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for a table of labels")
    data = path.read_bytes()
    codec = encoding or json.detect_encoding(data)
    try:
        text = data.decode(codec)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is not the name of a text encoding") from None
    except UnicodeDecodeError as error:
        line_number = len(error.object[: error.end].decode(codec, "replace").splitlines())
        raise ValueError(
            f"{path}, line {line_number}, is not in the encoding {encoding or 'UTF-8 or UTF-16'}. "
            'Save the table or workbook as "CSV UTF-8", or name its code page with --encoding, '
            "such as windows-1252 (Western Europe), windows-1250, windows-1251, cp932 or gbk"
        ) from None
    return _rows(text, path)


def _rows(text: str, path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    separator, header, columns = _header(text, path)
    lines = _lines(text, separator, path)
    next(number for number, cells in lines if cells == header)  # a title may come first
    for number, cells in lines:
        where, padded = f"{path}, line {number},", cells + [""] * len(header)
        row = {name: padded[column] for name, column in columns.items()}
        if any(cells[len(header) :]) or any("\n" in cell for cell in row.values()):
            raise ValueError(f"{where} has a stray {separator!r} or quotation mark")
        if (row["path"] or row["label"]) and list(map(_plain, cells)) != list(map(_plain, header)):
            yield where, row


def _header(text: str, path: Path) -> tuple[str, list[str], dict[str, int]]:
    """The separator, the header's cells, and where each of our columns is."""
    found: list[str] = []
    for separator in SEPARATORS:
        for _, cells in _lines(text[:HEADER_WITHIN], separator, path):
            names, columns = list(map(_plain, cells)), {}
            for column, headers in HEADERS.items():
                if present := [header for header in headers if header in names]:
                    columns[column] = names.index(present[0])
            if "path" in columns and "label" in columns:
                if twice := [names[at] for at in columns.values() if names.count(names[at]) > 1]:
                    raise ValueError(f"{path} has two columns called {twice[0]!r}")
                return separator, cells, columns
            found = max(found, [cell for cell in cells if cell], key=len)
    advice = f"Its columns are {found[:20]}: rename two of them"
    if "\0" in text or not found:
        advice = "If it is a workbook, save it as CSV"
    raise ValueError(f"{path} has no row that names the columns path and label. {advice}")


def _lines(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    lines = csv.reader(StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for line in lines:
            yield lines.line_num, [cell.strip() for cell in line]
    except csv.Error:
        raise ValueError(f"{path} cannot be read as CSV from line {lines.line_num}") from None


def _plain(header: str) -> str:
    return re.sub(r"[\s_\ufeff]", "", header.casefold())
