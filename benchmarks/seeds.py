"""The tables of calibration and of the search's decisions over ten seeds, in docs/accuracy.md.

`python -m benchmarks.seeds DIRECTORY...` splits each directory as `benchmarks.accuracy` does.
"""

import sys
from itertools import cycle
from unittest.mock import patch

import numpy as np
import pandas as pd
from benchmarks.novelty import Directory, read_directory
from benchmarks.page import markdown

from hamnet.classifier.patches.augmentation import CORRUPTION, EXPOSURE, SYMMETRIES
from hamnet.classifier.patches.encoder import PatchEncoder
from hamnet.classifier.patches.search import Hyperparameters
from hamnet.images.distortions import CORRUPTIONS, corrupt

SEED_COUNT = 10
BIN_COUNT = 10


def compute_calibration_error(probabilities: np.ndarray, is_correct: np.ndarray) -> float:
    bins = np.minimum(BIN_COUNT * probabilities, BIN_COUNT - 1).astype(int)
    return np.abs(np.bincount(bins, probabilities - is_correct)).sum() / len(is_correct)


def list_decisions(chosen: Hyperparameters) -> dict[str, bool]:
    decisions = {name: name in chosen.augmentations for name in [*SYMMETRIES, EXPOSURE, CORRUPTION]}
    first_block_weights = chosen.weights[: len(chosen.features.blocks[0].grids)]
    return decisions | {
        "gray levels": "tones" in chosen.features.histograms,
        "object view": chosen.features.blocks[-1].view.pose != "whole",
        "fine grid": np.ptp(first_block_weights) > 0,
    }


def measure_seed(data: Directory, seed: int) -> dict:
    with patch.object(PatchEncoder, "fit_with", wraps=PatchEncoder.fit_with) as fit_with:
        model = data.fit_classifier(data.is_training, seed)
    images = list(data.images[~data.is_training])
    labels = data.labels[~data.is_training]
    answers = model.answers(images)
    is_correct = answers.label == labels
    rng = np.random.default_rng(0)
    corrupted = [
        image._replace(pixels=corrupt(image.pixels, kind, rng))
        for image, kind in zip(images, cycle(CORRUPTIONS))
    ]
    return list_decisions(fit_with.call_args.args[0]) | {
        "Data": data.name,
        "clean": 100 * is_correct.mean(),
        "corrupted": 100 * model.score(corrupted, labels),
        "probability": 100 * answers.probability.mean(),
        "error": compute_calibration_error(answers.probability, is_correct),
    }


def summarize_calibration(runs: pd.DataFrame) -> dict:
    return {
        "Data": runs["Data"].iloc[0],
        "Accuracy (%)": f"{runs['clean'].mean():.1f} ± {runs['clean'].std():.1f}",
        "Probability (%)": f"{runs['probability'].mean():.1f} ± {runs['probability'].std():.1f}",
        "Calibration error": round(runs["error"].mean(), 3),
    }


def summarize_decisions(runs: pd.DataFrame) -> dict:
    """Count the seeds that take each decision. If they differ, add its effect on the accuracies."""
    row = {"Data": runs["Data"].iloc[0]}
    for name, is_taken in runs.select_dtypes(bool).items():
        row[name] = str(is_taken.sum())
        if is_taken.nunique() > 1:
            means = runs.groupby(is_taken)[["clean", "corrupted"]].mean()
            clean, corrupted = means.loc[True] - means.loc[False]
            row[name] += f" ({clean:+.1f}, {corrupted:+.1f})"
    return row


def main(arguments: list[str]) -> None:
    tables = [
        pd.DataFrame(measure_seed(data, seed) for seed in range(SEED_COUNT))
        for data in map(read_directory, arguments)
    ]
    for summarize in (summarize_calibration, summarize_decisions):
        print(markdown(pd.DataFrame(map(summarize, tables))))


if __name__ == "__main__":
    main(sys.argv[1:])
