"""Copying files into a directory for each label. No file is moved, replaced or half written."""

import hashlib
import ntpath
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

REVIEW = "_review"
LONGEST = 240  # bytes in a name, which leaves room for a number


class SortedFile(NamedTuple):
    path: Path  #: of the copy
    stale_paths: list[Path]  #: copies of the same file in other label directories


class Sorter:
    def __init__(self, out: Path, labels: Iterable[str]) -> None:
        out.mkdir(parents=True, exist_ok=True)
        self.out = out
        self.folders: dict[str | None, str] = {None: REVIEW}
        taken = {REVIEW}
        # A label that needs no change has first claim to its name. Some disks ignore case.
        for label in sorted(labels, key=lambda label: _folder_name(label) != label):
            name = next(n for n in _numbered(_folder_name(label)) if n.casefold() not in taken)
            self.folders[label] = name
            taken.add(name.casefold())
        self._index = CopyIndex(out)
        #: For each unnumbered target, the names that have not been tried yet.
        self._untried_names: dict[Path, Iterator[str]] = {}

    def copy(self, file: Path, label: str | None) -> SortedFile:
        """With no label, for review. A file that is there already is not copied again."""
        directory = self.out / self.folders[label]
        if not directory.resolve().is_relative_to(self.out.resolve()):
            raise OSError(f"{directory} is a link that leads out of {self.out}")
        directory.mkdir(exist_ok=True)
        # The name depends on the source alone, so a later run removes what a killed one left.
        source_key = hashlib.sha256(os.fsencode(file.resolve())).hexdigest()[:16]
        temporary = directory / f".hamnet-{source_key}"
        temporary.unlink(missing_ok=True)

        copies = self._index.find_copies(file)
        target = next((path for path in copies if path.parent.samefile(directory)), None)
        stale_paths = [
            path
            for path in copies
            if not path.parent.samefile(directory) and not path.parent.samefile(file.parent)
        ]
        if target is None:
            target = self._write_copy(file, temporary)
            self._index.add_file(target)
        return SortedFile(target, stale_paths)

    def _write_copy(self, file: Path, temporary: Path) -> Path:
        """Copy to `temporary`, and give the complete copy the first free name in its directory."""
        directory = temporary.parent
        names = _numbered(file.stem, file.suffix)
        names = self._untried_names.setdefault(directory / file.name, names)
        try:
            shutil.copyfile(file, temporary)
            target = directory / next(names)
            while not _publish_file(temporary, target):
                target = directory / next(names)
        finally:
            temporary.unlink(missing_ok=True)
        with suppress(OSError):  # FAT disks and many network shares refuse to set a mode
            shutil.copystat(file, target)
        return target


class CopyIndex:
    """The files in a directory's subdirectories, by unnumbered name and by contents.

    A file is read once at most, and only when a file of its name is looked up.
    """

    def __init__(self, root: Path) -> None:
        self._unread_paths: dict[str, list[Path]] = defaultdict(list)
        self._paths: dict[tuple[str, bytes], list[Path]] = defaultdict(list)
        for path in sorted(root.glob("[!.]*/*")):
            self.add_file(path)

    def add_file(self, path: Path) -> None:
        self._unread_paths[_strip_number(path)].append(path)

    def find_copies(self, file: Path) -> list[Path]:
        name = _strip_number(file)
        for path in self._unread_paths.pop(name, []):
            with suppress(OSError):  # an unreadable file is not known to be a copy
                if path.is_file():
                    self._paths[name, _hash_file(path)].append(path)
        return self._paths.get((name, _hash_file(file)), [])


def _hash_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _strip_number(path: Path) -> str:
    """The name that `photo.jpg` shares with `photo (2).jpg`."""
    return _shortened(re.sub(r"( \(\d+\))+$", "", path.stem)) + path.suffix


def _publish_file(temporary: Path, target: Path) -> bool:
    """Give `temporary` the name `target` in one step; return False if that name is taken."""
    try:
        target.hardlink_to(temporary)  # unlike a rename, it cannot replace another process's file
    except OSError:  # the name is taken, or the disk has no hard links
        if target.exists(follow_symlinks=False):
            return False
        temporary.rename(target)
    return True


def _folder_name(label: str) -> str:
    """One step of a path, which is neither hidden nor refused by Windows."""
    name = _shortened(re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", label)).strip(" .") or "_"
    return f"_{name}" if ntpath.isreserved(name) else name


def _numbered(stem: str, suffix: str = "") -> Iterator[str]:
    yield stem + suffix
    yield from (f"{_shortened(stem)} ({number}){suffix}" for number in count(2))


def _shortened(name: str) -> str:
    return name.encode(errors="replace")[:LONGEST].decode(errors="ignore")
