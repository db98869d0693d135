"""A user's images, read once and split so that none is tested on a model that has seen its like."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hamnet.classifier.limits import check_size, check_told_apart, fingerprint
from hamnet.compare.folds import NEVER, assign_folds
from hamnet.compare.table import load_table
from hamnet.images.batches import Layout
from hamnet.images.folders import FOLDER_ADVICE, Folder, printable, scan_directory
from hamnet.images.groups import infer_directory_groups, joined, numbered
from hamnet.images.near_duplicates import FULL_SIZE, find_near_duplicates
from hamnet.images.scale import Scale
from hamnet.images.thumbnails import Source, Thumbnail, thumbnails, try_thumbnails
from hamnet.preprocessing import resize

NO_IMAGE = "not an image, or in no class folder"
Split = tuple[np.ndarray, np.ndarray]  # rows to train on, and rows to test on


@dataclass(frozen=True)
class OwnImages:
    #: Each image's "path", "label" and "split"; the subfolder or group that it was "put in", if
    #: any; its "picture", a number that near-duplicates share; and its "group", of both kinds.
    files: pd.DataFrame
    paths: list[Path]
    images: list[Thumbnail]
    scale: Scale
    skipped: pd.DataFrame  #: by path, why each other file was left out

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero(self.files["split"] == split)

    def labels(self, rows: np.ndarray) -> np.ndarray:
        return self.files["label"].to_numpy(str)[rows]

    def groups(self, rows: np.ndarray) -> np.ndarray:
        return self.files["group"].to_numpy()[rows]

    def take(self, rows: np.ndarray) -> list[Thumbnail]:
        return [self.images[row] for row in rows]

    def left_out(self) -> list[str]:
        """A line for each image that was not used, and one for all the other files."""
        others = self.skipped["why"] == NO_IMAGE
        lines = [f"left out {file}: {why}" for file, why in self.skipped["why"][~others].items()]
        if others.any():
            lines.append(f"left out {others.sum():,} file(s): {NO_IMAGE}")
        return lines

    def picture(self, row: int) -> np.ndarray:
        """An image for the eye: in its true proportions, and 8 bits deep."""
        pixels, aspect = self.scale.to_uint8(self.images[row]), self.images[row].aspect
        return resize(pixels, (len(pixels), round(len(pixels) * np.clip(aspect, 1 / 8, 8)) or 1))

    def choosing_splits(self, folds: int, seed: int) -> list[Split]:
        """What a method is chosen on: `val/` if given, or else folds of the training images."""
        train = self.rows("train")
        if len(self.rows("val")):
            return [(train, self.rows("val"))]
        fold_of = assign_folds(self.labels(train), self.groups(train), folds, seed)
        tested = np.unique(fold_of[fold_of != NEVER])
        return [(train[fold_of != fold], train[fold_of == fold]) for fold in tested]


def read_own_images(
    source: Path, groups: bool = True, least: int = 2, *, encoding: str | None = None
) -> OwnImages:
    """From a folder or a table. Damaged files and repeats are left out, and named in `skipped`.

    Without `groups`, only near-duplicates stay together. A class needs `least` images.
    `encoding` is the code page of a table that is not Unicode.
    """
    if not source.exists():
        raise FileNotFoundError(f"there is no folder or table {source.absolute()}")
    if source.is_dir():
        if encoding:
            raise ValueError(f"--encoding applies to a table, but {source} is a directory")
        folder, root, why = scan_directory(source), source, NO_IMAGE
    else:
        folder, root, why = load_table(source, encoding), source.parent, "it has no label"
    check_folder(folder, least)
    names = [_name(path, root) for path in folder.paths]
    skipped = {_name(path, root): why for path in folder.ignored}
    skipped |= {_name(path, root): reason for path, reason in folder.reasons.items()}
    kept, images = [], []
    first_seen: dict[tuple, int] = {}
    read = list(_test_images_first(folder))
    readable = {row: image for row, image in read if isinstance(image, Thumbnail)}
    scale = Scale.of(list(readable.values())) if readable else Scale()
    identities = {row: _identity(image, scale) for row, image in readable.items()}
    check_told_apart(list(identities.values()), [folder.labels[row] for row in readable])
    conflicts = _find_label_conflicts(identities, folder.labels)
    for row, image in read:
        if isinstance(image, OSError):
            damage = "damaged: " + str(image).removeprefix(f"{folder.paths[row]}: ")
            skipped[names[row]] = damage if folder.paths[row].exists() else "the file is missing"
        elif row in conflicts:
            other_name = names[conflicts[row]]
            skipped[names[row]] = f"the same image as {other_name}, which has another label"
        elif (first := first_seen.setdefault(identities[row], row)) != row:
            skipped[names[row]] = f"the same image as {names[first]}"
        else:
            kept.append(row)
            images.append(image)
    labels, splits = [folder.labels[row] for row in kept], [folder.splits[row] for row in kept]
    check_folder(Folder([], labels, splits), least, classes=set(folder.labels))
    given = getattr(folder, "groups", None) or infer_directory_groups(folder.paths, folder.labels)
    put_in = [(given[row] or "") if groups else "" for row in kept]
    pictures = same_pictures(images, labels)
    files = {
        "path": [names[row] for row in kept],
        "label": labels,
        "split": [split or "train" for split in splits],
        "put in": put_in,
        "picture": pictures,
        "group": joined(numbered(put_in), pictures),
    }
    reasons = pd.DataFrame({"why": skipped.values()}, index=pd.Index(list(skipped), name="file"))
    paths = [folder.paths[row] for row in kept]
    return OwnImages(pd.DataFrame(files), paths, images, scale, reasons.sort_index())


def same_pictures(images: Sequence[Source], labels: ArrayLike) -> np.ndarray:
    """A number for each image, which near-duplicates of one class share."""
    small = thumbnails(images, FULL_SIZE)
    return find_near_duplicates(Layout.of(small).stack(small), np.array(labels))


def check_folder(folder: Folder, least: int, classes: set[str] | None = None) -> None:
    """Refuse, with advice, a folder that cannot be evaluated."""
    classes = classes or set(folder.labels)
    if len(classes) < 2:
        raise ValueError(
            f"there is only one class, {min(classes)!r}, and it takes two. "
            f"{FOLDER_ADVICE} If that folder holds the classes, name it instead."
        )
    check_size(len(folder.labels), len(classes))
    pairs = zip(folder.labels, folder.splits, strict=True)
    counts = Counter(label for label, split in pairs if split in ("", "train"))
    needed = 1 if any(folder.splits) else least
    if short := sorted(label for label in classes if counts[label] < needed):
        raise ValueError(
            f"too few training images in {', '.join(map(repr, short))}: a class needs at least "
            f"{needed}, not counting missing or damaged files and repeats. "
            "Add images or remove the class."
        )
    if set(folder.splits) == {"train"}:
        raise ValueError(
            "no readable image of test/ or val/ lies in a folder named after a class of train/. "
            "Sort them into such folders, or name the training folder alone."
        )


def _test_images_first(folder: Folder) -> Iterator[tuple[int, Thumbnail | OSError]]:
    """The first copy of an image is kept, so a test set stays as given and training gives way."""
    rank = {"test": 0, "val": 1}
    order = sorted(range(len(folder.paths)), key=lambda row: rank.get(folder.splits[row], 2))
    return zip(order, try_thumbnails([folder.paths[row] for row in order]), strict=True)


def _find_label_conflicts(identities: dict[int, tuple], labels: list[str]) -> dict[int, int]:
    """Map each row whose image also has another label to the row of one such copy."""
    rows_by_label: dict[tuple, dict[str, int]] = defaultdict(dict)
    for row, identity in identities.items():
        rows_by_label[identity].setdefault(labels[row], row)
    return {
        row: other_row
        for row, identity in identities.items()
        for label, other_row in rows_by_label[identity].items()
        if label != labels[row]
    }


def _identity(image: Thumbnail, scale: Scale) -> tuple:
    """Equal for the same pixels, whatever the file's format, depth or colour mode."""
    pixels = scale.to_uint8(image)
    rgb = np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3))
    return rgb.shape, round(image.aspect, 2), fingerprint(rgb)


def _name(path: Path, root: Path) -> str:
    path, root = path.absolute(), root.absolute()
    return printable((path.relative_to(root) if path.is_relative_to(root) else path).as_posix())
