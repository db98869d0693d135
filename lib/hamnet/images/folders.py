"""Finding the images, and their labels, in folders as people keep them."""

import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from hamnet.images.labels import LabelSpellings, is_missing_value, normalize_label
from hamnet.images.reading import FORMATS, FilePath, pixel_count
from hamnet.output.sorting import REVIEW

#: What operating systems and file servers add to a directory, in lower case.
CLUTTER = {
    "#recycle",
    "#snapshot",
    "$recycle.bin",
    "@eadir",
    "@recently-snapshot",
    "@recycle",
    "__macosx",
    "__pycache__",
    "desktop.ini",
    "network trash folder",
    "recycler",
    "system volume information",
    "thumbs.db",
}
#: Directories whose images can be classified, but have no label to learn from.
UNLABELED_DIRECTORIES = {REVIEW, "lost+found"}
#: Camera raw files. Most have a TIFF header, but hold sensor data and a preview of the JPEG file.
RAW_SUFFIX_PATTERN = re.compile(
    r"\.(3fr|arw|cr2|cr3|dcr|dng|erf|fff|gpr|iiq|kdc|mef|mos|nef|nrw|orf|pef|raf|rw2|rwl|sr2|srf|srw)",
    re.IGNORECASE,
)
SPLIT_WORD = re.compile(r"(?<![a-z])(train|test|val)(?:ing|id|idation)?(?:s|set|data)?(?![a-z])")
FOLDER_ADVICE = "Put each class's images in a subfolder named after it, such as cats/ and dogs/."

ErrorHandler = Callable[[Path, OSError], object]


@dataclass
class Folder:
    """Parallel lists, sorted by path, and the files that were passed over."""

    paths: list[Path] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    splits: list[str] = field(default_factory=list)  #: "train", "val", "test", or "" if not given
    ignored: list[Path] = field(default_factory=list)  #: not images, or in no class's folder
    #: Why each directory was left out that is unreadable, or is named for a missing value.
    reasons: dict[Path, str] = field(default_factory=dict)


class SplitDirectory(NamedTuple):
    """A directory with a split's name in its own, such as `seg_train/`."""

    split: str  #: "train", "val" or "test"
    stem: str  #: the rest of its name
    class_depth: int  #: the index of the class in a path that starts with this directory
    labels: set[str]  #: its class directories, normalised


def load_folder(path: FilePath) -> Folder:
    """List the images under `path`, labelled by the subfolder they lie in. Decodes no pixels.

    If `path` holds `train/` beside `test/` or `val/`, the classes are the subfolders of those.
    Returns a `Folder`: the lists `paths`, `labels` and `splits`, and the `ignored` files.
    Warns of directories that cannot be read, and of those named for a missing value, such as `NA/`.
    """
    folder = scan_directory(Path(path).expanduser())
    for directory, reason in folder.reasons.items():
        warnings.warn(f"left out {directory}: {reason}", stacklevel=2)
    return folder


def scan_directory(root: Path) -> Folder:
    """As `load_folder`, but the caller reports the `reasons`."""
    folder = Folder()
    spellings = LabelSpellings()
    split_directories = _find_split_directories(root)

    def skip_directory(directory: Path, error: OSError) -> None:
        folder.ignored.append(directory)
        folder.reasons[directory] = f"the directory cannot be read: {error.strerror}"

    for file in walk(root, skip_directory):
        parts = file.parts[len(root.parts) :]
        parent = split_directories.get(parts[0])
        depth = parent.class_depth if parent else 0
        is_in_class = (
            (parent or not split_directories)
            and len(parts) >= depth + 2
            and UNLABELED_DIRECTORIES.isdisjoint(parts)
        )
        if not is_in_class or not is_image(file):
            folder.ignored.append(file)
            continue
        label = printable(parts[depth])
        class_parts = parts[: depth + 1]
        if is_missing_value(label):
            folder.ignored.append(file)
            folder.reasons[root.joinpath(*class_parts)] = f"{label!r} denotes a missing label"
            continue
        spellings.add_label(label, f"the directory {'/'.join(class_parts)}/")
        folder.paths.append(file)
        folder.labels.append(label)
        folder.splits.append(parent.split if parent else "")
    if not folder.paths:
        where = "the subfolders of train/" if split_directories else "its subfolders"
        raise ValueError(f"{root} has no images in {where}. {FOLDER_ADVICE}")
    return folder


def _find_split_directories(root: Path) -> dict[str, SplitDirectory]:
    """The splits by directory name, or an empty dict if the subdirectories of `root` are classes.

    A test or validation directory that is not sorted into the training classes is omitted.
    Raises a `ValueError` if the subdirectories could be either splits or classes.
    """
    children = _list_subdirectories(root)
    candidates = {child.name: found for child in children if (found := _parse_split(child))}
    training = [found for found in candidates.values() if found.split == "train"]
    held_out = [found for found in candidates.values() if found.split != "train"]
    # "freight train" beside "test tube" are classes: splits share a stem, or their classes.
    if any(a.stem == b.stem or a.labels & b.labels for a in training for b in held_out):
        training_labels = set().union(*(found.labels for found in training))
        return {
            name: found
            for name, found in candidates.items()
            if found.split == "train" or found.labels & training_labels
        }
    for name, found in candidates.items():
        if len(found.labels) > 1:
            names = [f"{child.name}/" for child in children]
            raise ValueError(
                f"{root} holds {_join_names(names)}; {name}/ could be either a split or a "
                f"class. If its subdirectories are the classes, pass {root / name} instead, or "
                "name the splits train/, val/ and test/. If it is a class, rename it or use a "
                "table of labels."
            )
    return {}


def _parse_split(directory: Path) -> SplitDirectory | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", directory.name).lower()
    split_word = SPLIT_WORD.search(words)
    if not split_word:
        return None
    depth = 1
    # Unpacking an archive often leaves `train/train/` or `train/images/`.
    wrapper_names = (directory.name.lower(), "images")
    try:
        children = _list_subdirectories(directory)
        while len(children) == 1 and children[0].name.lower() in wrapper_names and depth < 3:
            children = _list_subdirectories(children[0])
            depth += 1
    except OSError:  # `walk` reports it
        children = []
    labels = {normalize_label(printable(child.name)) for child in children}
    return SplitDirectory(split_word[1], SPLIT_WORD.sub("", words), depth, labels)


def _join_names(names: list[str], limit: int = 10) -> str:
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def _list_subdirectories(directory: Path) -> list[Path]:
    """Those that may be classes or splits."""
    entries = (entry for entry in _entries(directory) if entry.name not in UNLABELED_DIRECTORIES)
    paths = (directory / e.name for e in entries if not e.is_file(follow_symlinks=False))
    return [path for path in paths if path.is_dir()]


def images_at(
    path: Path,
    passed_over: Callable[[Path], object] = lambda file: None,
    on_error: ErrorHandler | None = None,
) -> list[Path]:
    """The file itself, or all the images below a folder. `on_error` is as in `walk`."""
    if not path.is_dir():
        return [path]
    images: list[Path] = []
    for file in walk(path, on_error):
        (images.append if is_image(file) else passed_over)(file)
    if not images:
        raise FileNotFoundError(f"{path}: no images in this folder")
    return images


def walk(
    folder: Path, on_error: ErrorHandler | None = None, ancestors: frozenset[Path] = frozenset()
) -> Iterator[Path]:
    """Every file below `folder` but hidden ones and system clutter. Follows links, not loops.

    A subdirectory that cannot be listed is passed to `on_error`, or without that raises its error.
    """
    if folder.resolve() in ancestors:
        return
    try:
        entries = _entries(folder)
    except OSError as error:
        if on_error is None or not ancestors:
            raise
        on_error(folder, error)
        return
    for entry in entries:
        child = folder / entry.name
        if entry.is_file(
            follow_symlinks=False
        ):  # known from the listing, so the usual case is quick
            yield child
        elif child.is_dir():
            yield from walk(child, on_error, ancestors | {folder.resolve()})
        elif child.is_file() or not child.exists():  # a broken link counts; a pipe does not
            yield child


def is_image(path: Path) -> bool:
    """Whether the name or the header says so. A damaged `.jpg` counts, so that it gets reported."""
    if Image.registered_extensions().get(path.suffix.lower()) in FORMATS:
        return True
    if RAW_SUFFIX_PATTERN.fullmatch(path.suffix):
        return False
    try:
        return pixel_count(path) > 0
    except OSError:
        return False


def printable(name: str) -> str:
    """Accents joined to their letters, which macOS splits, and undecodable bytes as escapes."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode("utf-8", "backslashreplace"))


def _entries(folder: Path) -> list[os.DirEntry]:
    with os.scandir(folder) as listing:
        shown = [e for e in listing if not e.name.startswith(".") and e.name.lower() not in CLUTTER]
    return sorted(shown, key=lambda entry: entry.name)
