"""What a table of paths and labels means."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from hamnet.compare.table_file import read_rows
from hamnet.images.folders import SPLIT_WORD, Folder, printable
from hamnet.images.labels import LabelSpellings, is_missing_value, normalize_name


@dataclass
class Table(Folder):
    """`ignored` holds the files that have no label."""

    groups: list[str] | None = None  #: None if there is no such column


def load_table(path: Path, encoding: str | None = None) -> Table:
    table, missing = Table(), []
    spellings = LabelSpellings()
    listed: dict[Path, tuple[str, str]] = {}
    for where, row in read_rows(path, encoding):
        if not row["path"]:
            raise ValueError(f"{where} has no path")
        found = _find(path.parent, row["path"])
        file, label = found or path.parent / row["path"], printable(row["label"])
        if is_missing_value(label):
            table.ignored.append(file)
            continue
        spellings.add_label(label, where)
        split = _split(row.get("split", ""), where)
        if file in listed and listed[file][0] != label:
            raise ValueError(
                f"{where} gives {row['path']} the label {label!r}, but an earlier line gives it "
                f"{listed[file][0]!r}: keep one of the two"
            )
        if listed.get(file) == (label, split):
            continue
        listed[file] = label, split
        missing += [] if found else [file]
        table.paths.append(file)
        table.labels.append(label)
        table.splits.append(split)
        if "group" in row:
            group = row["group"]
            table.groups = table.groups or []
            table.groups.append("" if is_missing_value(group) else normalize_name(group))
    table.ignored = [file for file in table.ignored if file not in listed]
    if any(table.splits) and not all(table.splits):
        lacking = table.paths[table.splits.index("")]
        raise ValueError(f"{path}: {lacking.name} has no split. Give every row one, or none")
    if set(table.splits) == {"train"}:
        table.splits = [""] * len(table.splits)
    if not table.paths or len(missing) > len(table.paths) / 2:
        problem = f"most files are missing, such as {missing[0]}" if missing else "no labelled rows"
        raise ValueError(f"{path}: {problem}. Each path starts from the table's own folder")
    return table


def _find(folder: Path, name: str) -> Path | None:
    """Windows writes backslashes, and macOS splits accents from their letters."""
    forward = name.replace("\\", "/")
    forms = name, unicodedata.normalize("NFC", forward), unicodedata.normalize("NFD", forward)
    return next((folder / form for form in forms if (folder / form).exists()), None)


def _split(cell: str, where: str) -> str:
    if word := SPLIT_WORD.fullmatch(cell.lower()):
        return word[1]
    if cell:
        raise ValueError(f"{where} has the split {cell!r}, which is none of train, val and test")
    return ""
