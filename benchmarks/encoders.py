"""`make reproduce-full`: one Hamming net, with a trained exemplar per class, on four encoders."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from hamnet import ImageClassifier
from hamnet.classifier.prototypes import fit_prototypes
from hamnet.classifier.trainer import Trainer
from hamnet.images.thumbnails import thumbnails
from hamnet.output.files import staged
from hamnet.study import datasets
from hamnet.study.runs import percent_right

SEEDS = (0, 1, 2)
ENCODERS = {
    "fixed thresholds": "hamming",
    "k-means levels": "hybrid",
    "patches": "patch-hamming",
    "pretrained features": "pretrained-hamming",
}


def accuracy(method: str, data: datasets.Dataset, seed: int) -> float:
    settings = ImageClassifier(method, random_state=seed).get_params()
    trainer = Trainer(data.train_images, data.train_labels, None, settings)
    training, encoded = trainer.training_set(method), trainer.encoded(method)
    if not encoded.features.size:  # paper 1's encoders leave that to their head
        encoded = encoded._replace(features=encoded.encoder(training.batch).view(np.uint8))
    head, _ = fit_prototypes(training, encoded, settings)
    asked = encoded.encoder(training.layout.stack(thumbnails(list(data.test_images))))
    return percent_right(training.classes[head.scores(asked).argmax(axis=1)], data.test_labels)


def compare_encoders(out: Path) -> None:
    rows = []
    for name in ["fashion", "waste"]:
        whole = datasets.load(name).first(360).sample(360)
        for seed in SEEDS:
            data = whole.draw(360, 360, np.random.default_rng(seed))
            for encoder, method in ENCODERS.items():
                rows.append([name, encoder, seed, round(accuracy(method, data, seed), 1)])
    table = pd.DataFrame(rows, columns=["data set", "encoder", "seed", "accuracy"])
    with staged(out) as stage:
        table.to_csv(stage / "encoders.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    compare_encoders(Path(sys.argv[1]))
