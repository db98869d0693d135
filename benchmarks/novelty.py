"""The tables of unfamiliar images in docs/accuracy.md.

`python -m benchmarks.novelty DIRECTORY...` splits each directory as `benchmarks.accuracy` does.
Each directory's images are the unrelated ones for all the others.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from benchmarks.accuracy import SEEDS, split
from benchmarks.page import markdown

from hamnet import ImageClassifier
from hamnet.cli import SURE
from hamnet.images.thumbnails import thumbnails
from hamnet.pixels import to_uint8

IMAGES_PER_CLASS = (5, 15, 50)
UNRELATED_PER_DIRECTORY = 15
FRAME_MEANS_AND_DEVIATIONS = [(0, 0), (128, 0), (255, 0), (3, 2), (128, 10), (128, 60)]


class Directory(NamedTuple):
    name: str
    images: np.ndarray  #: of thumbnails
    labels: np.ndarray
    is_training: np.ndarray

    def fit_classifier(self, rows: np.ndarray, seed: int = 0) -> ImageClassifier:
        return ImageClassifier(random_state=seed).fit(list(self.images[rows]), self.labels[rows])


def read_directory(argument: str) -> Directory:
    paths, labels, is_training = split(argument)
    images = np.fromiter(thumbnails(list(paths)), object)
    return Directory(Path(argument).name.split(":")[0], images, labels, is_training)


def measure_percent_sorted(model: ImageClassifier, images: np.ndarray | list) -> float:
    answers = model.answers(list(images))
    return 100 * np.mean(answers.familiar & (answers.probability >= SURE))


def measure_unrelated(data: Directory, others: list[Directory], per_class: int, seed: int) -> dict:
    """Train on up to `per_class` images of each class."""
    rng = np.random.default_rng(seed)
    shuffled = pd.Series(rng.permutation(np.flatnonzero(data.is_training)))
    rows = shuffled.groupby(data.labels[shuffled]).head(per_class).to_numpy()
    model = data.fit_classifier(rows, seed)
    unrelated = [rng.permutation(other.images)[:UNRELATED_PER_DIRECTORY] for other in others]
    return {
        "Data": data.name,
        "size": per_class,
        "Unrelated sorted": measure_percent_sorted(model, np.concatenate(unrelated)),
        "Own familiar": 100 * model.familiar(list(data.images[~data.is_training])).mean(),
    }


def measure_unseen_classes(data: Directory) -> dict:
    """Leave each class out of the training part in turn."""
    rng = np.random.default_rng(0)
    frames = [
        to_uint8(rng.normal(mean, deviation, (size, size)))
        for mean, deviation in FRAME_MEANS_AND_DEVIATIONS
        for size in (64, 400)
    ]
    class_percents = []
    frame_percents = []
    for label in np.unique(data.labels):
        is_unseen = data.labels == label
        model = data.fit_classifier(data.is_training & ~is_unseen)
        class_percents.append(measure_percent_sorted(model, data.images[is_unseen]))
        frame_percents.append(measure_percent_sorted(model, frames))
    return {
        "Data": data.name,
        "Unseen class, mean": round(np.mean(class_percents)),
        "Best class": round(min(class_percents)),
        "Worst class": round(max(class_percents)),
        "Blank or noisy frames": round(np.mean(frame_percents)),
    }


def main(arguments: list[str]) -> None:
    directories = [read_directory(argument) for argument in arguments]
    runs = pd.DataFrame(
        measure_unrelated(data, [d for d in directories if d is not data], per_class, seed)
        for data in directories
        for per_class in IMAGES_PER_CLASS
        for seed in SEEDS
    )
    table = runs.pivot_table(["Unrelated sorted", "Own familiar"], "Data", "size", sort=False)
    table.loc["Mean"] = table.mean()
    table.columns = [f"{measure}, {size}" for measure, size in table.columns]
    print(markdown(table.round(1).reset_index()), flush=True)
    print(markdown(pd.DataFrame(map(measure_unseen_classes, directories))))


if __name__ == "__main__":
    main(sys.argv[1:])
