"""The bundled data sets; docs/data.md gives their sources."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hamnet.classifier.encoders import PaperFeatures
from hamnet.classifier.training_set import many
from hamnet.images.batches import Batch, Layout
from hamnet.images.folders import images_at, load_folder, printable
from hamnet.images.reading import read_image
from hamnet.images.thumbnails import Source, thumbnails, try_thumbnails
from hamnet.preprocessing import resize, to_gray
from hamnet.study import ROOT

DATA = ROOT / "data"
NAMES = ("fashion", "digits", "textures", "shapes", "waste")
FOLDER_SIDE, FEWEST_IMAGES = 64, 24


@dataclass(frozen=True)
class Dataset:
    """uint8 images of one size, and their labels as text."""

    train_images: np.ndarray
    train_labels: np.ndarray
    test_images: np.ndarray
    test_labels: np.ndarray

    def has_classes(self) -> bool:
        """False if every image has a label of its own."""
        return len(set(self.train_labels)) < len(self.train_labels)

    def gray(self) -> Dataset:
        if self.train_images.ndim == 3:
            return self
        train, test = to_gray(self.train_images), to_gray(self.test_images)
        return replace(self, train_images=train, test_images=test)

    def first(self, train: int) -> Dataset:
        """The same test, with only the first training images."""
        images, labels = self.train_images[:train], self.train_labels[:train]
        return replace(self, train_images=images, train_labels=labels)

    def sample(self, test: int, seed: int = 0) -> Dataset:
        """The same training images, with at most so many test images, drawn at random."""
        rows = np.sort(np.random.default_rng(seed).permutation(len(self.test_labels))[:test])
        return replace(self, test_images=self.test_images[rows], test_labels=self.test_labels[rows])

    def draw(self, train: int, test: int, rng: np.random.Generator) -> Dataset:
        """A fresh split of all the images: so many to train on, balanced, and so many others.

        A third of the images is always left for the test.
        """
        images = np.concatenate([self.train_images, self.test_images])
        labels = np.concatenate([self.train_labels, self.test_labels])
        order, train = rng.permutation(len(labels)), min(train, 2 * len(labels) // 3)
        order = order[class_turns(labels[order])]
        learned, held = order[:train], order[train : train + test]
        return Dataset(images[learned], labels[learned], images[held], labels[held])


def class_turns(labels: ArrayLike) -> np.ndarray:
    """An order in which the classes take turns."""
    return np.argsort(pd.Series(labels).groupby(labels).cumcount().to_numpy(), kind="stable")


def load(name: str, seed: int = 0) -> Dataset:
    """One of `NAMES`: split as it is bundled, or anew for a seed other than 0."""
    with np.load(DATA / f"{name}.npz") as arrays:
        data = Dataset(**arrays)
    sizes = len(data.train_labels), len(data.test_labels)
    return data.draw(*sizes, np.random.default_rng(seed)) if seed else data


@cache
def pool(name: str) -> Dataset:
    """A whole data set, read once per process, for an experiment's runs to `draw` from."""
    return load(name)


@cache
def gray_pool(name: str) -> Dataset:
    return pool(name).gray()


def from_folder(path: Path) -> Dataset:
    """A user's images, reduced to the size of the bundled ones, for runs to `draw` from.

    The classes are the subfolders. Without those, each picture is a class of its own.
    """
    files = images_at(path)
    labels = [printable(file.relative_to(path).as_posix()) for file in files]
    if len({file.parent for file in files}) > 1:
        listed = load_folder(path)
        if len(set(listed.labels)) > 1:
            files, labels = listed.paths, listed.labels
    images, names = [], []
    for image, label in zip(try_thumbnails(files, FOLDER_SIDE), labels, strict=True):
        if isinstance(image, OSError):
            print(f"left out {image}")
        else:
            images.append(image)
            names.append(label)
    if len(images) < FEWEST_IMAGES:
        raise ValueError(
            f"{path} has too few images to judge a claim on: {len(images)}, "
            f"where it takes at least {FEWEST_IMAGES}."
        )
    pixels = Layout.of(images).stack(images).pixels
    pixels = pixels[..., 0] if pixels.shape[3] == 1 else pixels
    return Dataset(pixels, np.array(names), pixels[:0], np.array(names)[:0])


def photographs() -> dict[str, np.ndarray]:
    """Ten gray 128 × 128 photographs by name."""
    return {path.stem: read_image(path) for path in sorted((DATA / "exemplars").glob("*.bmp"))}


def pixel_rows(images: np.ndarray) -> np.ndarray:
    """One row per image, scaled to 0–1."""
    return images.reshape(len(images), -1) / np.float32(255)


def small_rows(data: Dataset, side: int) -> tuple[np.ndarray, np.ndarray]:
    """`pixel_rows` of the training and the test images, resized to a square."""
    images = [*data.train_images, *data.test_images]
    rows = pixel_rows(np.array([resize(image, (side, side)) for image in images]))
    return rows[: len(data.train_images)], rows[len(data.train_images) :]


def as_batch(images: np.ndarray) -> Batch:
    count, height, width = images.shape[:3]
    return Batch(images.reshape(count, height, width, -1), np.full(count, width / height))


def feature_rows(images: Iterable[Source], normalize_first: bool = False) -> np.ndarray:
    """Paper 2's features: a row for each image, and a column for each of `features.NAMES`.

    It takes images and `normalize_first` as `ImageClassifier` does.
    """
    read = thumbnails(list(many(images)), side=None)
    return PaperFeatures(normalize_first)(Layout.of(read).stack(read))
