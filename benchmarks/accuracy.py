"""The tables of public sets in docs/accuracy.md: `python -m benchmarks.accuracy FOLDER...`.

A folder's own `train/` and `test/` are used. Otherwise each class's files, sorted by name, go
alternately to training and test; with `FOLDER:2`, two at a time.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.full_fashion import saved_kilobytes
from benchmarks.notebook_code import definitions
from benchmarks.page import markdown

from hamnet import ImageClassifier, load_folder, read_image
from hamnet.classifier.estimator import fit_methods
from hamnet.classifier.methods import PATCH_METHODS
from hamnet.images.distortions import CORRUPTIONS, corrupt
from hamnet.preprocessing import resize
from hamnet.study.runs import percent_right

SEEDS = (0, 1, 2)
BASELINE_SHAPE = (192, 192)  # as large as the patch methods see an image


def split(argument: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The paths, their labels, and which of them train."""
    path, run = argument.rsplit(":", 1) if argument[-2:-1] == ":" else (argument, 1)
    folder = load_folder(path)
    place = pd.Series(folder.labels).groupby(folder.labels).cumcount().to_numpy()
    trains = np.equal(folder.splits, "train") if any(folder.splits) else place // int(run) % 2 == 0
    return np.array(folder.paths), np.array(folder.labels), trains


def pictures(paths: np.ndarray) -> list[np.ndarray]:
    """At full size, and in colour if any has colour."""
    images = [read_image(path, color=True) for path in paths]
    has_color = any((image != image[..., :1]).any() for image in images)
    return images if has_color else [image[..., 0] for image in images]


def rows(argument: str) -> tuple[dict, dict]:
    """One data set's accuracy, and the points that the default's first seed loses to damage."""
    paths, labels, trains = split(argument)
    name, images, truth = Path(argument).name.split(":")[0], pictures(paths), labels[~trains]
    small, baselines = np.array([resize(image, BASELINE_SHAPE) for image in images]), {}
    notebook = definitions("07")
    augmented = notebook.with_copies(small[trains], labels[trains], seed=0)
    for baseline in notebook.BASELINES:
        predict = notebook.fit_baseline(baseline, *augmented)
        baselines[baseline] = percent_right(predict(small[~trains]), truth)
    best = max(baselines, key=baselines.__getitem__)
    accuracy = {
        "Data": name,
        "Test images": len(truth),
        "Best baseline": f"{baselines[best]:.1f}, {best}",
    }
    runs = [fit_methods(PATCH_METHODS, paths[trains], labels[trains], seed) for seed in SEEDS]
    for method in PATCH_METHODS:
        scores = [100 * models[method].score(paths[~trains], truth) for models in runs]
        accuracy[method] = f"{np.mean(scores):.1f} ({min(scores):.1f}–{max(scores):.1f})"
    accuracy["patch-hamming, kB"] = max(saved_kilobytes(m["patch-hamming"].save) for m in runs)
    default, rng = runs[0][ImageClassifier().method], np.random.default_rng(0)
    clean, losses = 100 * default.score(paths[~trains], truth), {"Data": name}
    for kind in CORRUPTIONS:
        corrupted = (corrupt(images[row], kind, rng) for row in np.flatnonzero(~trains))
        losses[kind] = round(clean - 100 * default.score(corrupted, truth), 1)
    print(accuracy, losses, file=sys.stderr)
    return accuracy, losses


if __name__ == "__main__":
    for table in zip(*map(rows, sys.argv[1:]), strict=True):
        print(markdown(pd.DataFrame(table)))
