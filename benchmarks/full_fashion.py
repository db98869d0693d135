"""`make reproduce-full`: train on all 60,000 Fashion-MNIST images and test on the other 10,000."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from data.fashion_mnist import load_fashion_mnist
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tqdm import tqdm

from hamnet.classifier.estimator import ImageClassifier, fit_methods
from hamnet.classifier.methods import METHODS, PAPER_METHODS, PATCH_METHODS
from hamnet.mlp import MLP
from hamnet.output.files import staged
from hamnet.study.datasets import Dataset, pixel_rows

SEEDS = (0, 1, 2)
PIXEL_MLP = "MLP(300) on pixels"


def fitted(data: Dataset, seed: int) -> Iterator[tuple[str, Any]]:
    training = data.train_images, data.train_labels
    for method in PAPER_METHODS:
        if seed == 0 or method == "mlp":  # paper 1's methods draw no random numbers
            yield method, ImageClassifier(method, random_state=seed).fit(*training)
    on_pixels = make_pipeline(FunctionTransformer(pixel_rows), MLP((300,), random_state=seed))
    yield PIXEL_MLP, on_pixels.fit(*training)
    yield from fit_methods(PATCH_METHODS, *training, seed).items()


def row(data: Dataset, method: str, seed: int, model: Any) -> dict[str, Any]:
    accuracy = round(100 * model.score(data.test_images, data.test_labels), 2)
    size = saved_kilobytes(model.save) if method in METHODS else None
    return {"method": method, "seed": seed, "accuracy": accuracy, "kB": size}


def saved_kilobytes(save: Callable[[Path], object]) -> int:
    with TemporaryDirectory() as folder:
        save(Path(folder, "model"))
        return round(Path(folder, "model").stat().st_size / 1000)


def reproduce_full(out: Path) -> None:
    data = load_fashion_mnist()
    rows = [
        row(data, name, seed, model)
        for seed in tqdm(SEEDS, disable=None)
        for name, model in fitted(data, seed)
    ]
    table = pd.DataFrame(rows).sort_values(["method", "seed"])
    with staged(out) as stage:
        table.astype({"kB": "Int64"}).to_csv(
            stage / "fashion.csv", index=False, lineterminator="\n"
        )


if __name__ == "__main__":
    reproduce_full(Path(sys.argv[1]))
