"""The tables on "pretrained-hamming" in docs/accuracy.md. Folders are split as in `accuracy.py`.

`python -m benchmarks.pretrained FOLDER...` scores it on the test parts. After `--backbones`, it
compares backbones and input sizes on the training parts alone.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from benchmarks.accuracy import SEEDS, split
from benchmarks.page import markdown
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from transformers import ResNetModel

from hamnet import ImageClassifier
from hamnet.classifier.backbone import MEAN, SPREAD, load_backbone
from hamnet.classifier.pretrained import INPUT_SIDE
from hamnet.compare.comparison import compare_methods
from hamnet.compare.own_images import read_own_images
from hamnet.images.batches import Layout
from hamnet.images.thumbnails import MAX_SIDE, thumbnails
from hamnet.preprocessing import resize_stack

METHOD = "pretrained-hamming"
REGRESSION = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def features(network, paths: np.ndarray, side: int, layout: Layout | None = None) -> np.ndarray:
    small = thumbnails(list(paths))
    pixels = (layout or Layout.of(small, MAX_SIDE)).stack(small).pixels
    return np.vstack(
        [network(part, side) for part in np.array_split(pixels, len(pixels) // 16 + 1)]
    )


def backbones(arguments: list[str]) -> pd.DataFrame:
    resnet = ResNetModel.from_pretrained("microsoft/resnet-50", use_safetensors=True)

    @torch.inference_mode()
    def by_resnet(pixels: np.ndarray, side: int) -> np.ndarray:
        squares = resize_stack(pixels, (side, side))
        inputs = torch.from_numpy((squares - MEAN) / SPREAD).permute(0, 3, 1, 2)
        return resnet(inputs).pooler_output.flatten(1).numpy()

    candidates = [("DINOv2-small", load_backbone(), side) for side in (112, 168)]
    folds, rows = StratifiedKFold(5, shuffle=True, random_state=0), []
    for name, network, side in [*candidates, ("ResNet-50", by_resnet, 160)]:
        scores, seconds, count = [], 0.0, 0
        for paths, labels, trains in map(split, arguments):
            started = time.perf_counter()
            table = features(network, paths[trains], side)
            seconds, count = seconds + time.perf_counter() - started, count + len(table)
            scores.append(100 * cross_val_score(REGRESSION, table, labels[trains], cv=folds).mean())
        print(name, side, np.round(scores, 1), file=sys.stderr)
        rows.append([name, side, round(np.mean(scores), 1), round(1000 * seconds / count)])
    return pd.DataFrame(rows, columns=["Backbone", "Pixels", "Accuracy (%)", "ms per image"])


def row(argument: str) -> dict:
    paths, labels, trains = split(argument)
    training, test = (paths[trains], labels[trains]), (paths[~trains], labels[~trains])
    models = [ImageClassifier(METHOD, random_state=seed).fit(*training) for seed in SEEDS]
    scores = [100 * model.score(*test) for model in models]
    table = features(load_backbone(), paths, INPUT_SIDE, models[0].model_.layout)
    regression = REGRESSION.fit(table[trains], training[1]).score(table[~trains], test[1])
    with TemporaryDirectory() as scratch:
        listed = {"path": [path.absolute() for path in paths], "label": labels}
        listed["split"] = np.where(trains, "train", "test")
        pd.DataFrame(listed).to_csv(Path(scratch, "images.csv"), index=False)
        data = read_own_images(Path(scratch, "images.csv"))
    compared = compare_methods(data, [ImageClassifier().method, METHOD], folds=5, seed=0)
    accuracy = compared.scores["accuracy"]
    result = {
        "Data": Path(argument).name.split(":")[0],
        METHOD: f"{np.mean(scores):.1f} ({min(scores):.1f}–{max(scores):.1f})",
        "Logistic regression": round(100 * regression, 1),
        "`compare` chooses": compared.method,
        "Points behind the better": round(accuracy.max() - accuracy[compared.method], 1),
    }
    print(result, accuracy.round(1).to_dict(), file=sys.stderr)
    return result


if __name__ == "__main__":
    is_choosing = sys.argv[1] == "--backbones"
    print(
        markdown(backbones(sys.argv[2:]) if is_choosing else pd.DataFrame(map(row, sys.argv[1:])))
    )
