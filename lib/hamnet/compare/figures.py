"""The pictures of a comparison. Their captions are text in the page, so that any name shows."""

from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from PIL import Image

from hamnet.classifier.explanation import check_by_occlusion, explain
from hamnet.compare.comparison import Comparison
from hamnet.compare.own_images import OwnImages
from hamnet.images.thumbnails import thumbnail
from hamnet.output import plots

MATRIX_CLASSES, EXPLAINED = 20, 6


class Pictures(NamedTuple):
    files: dict[str, bytes]  #: the charts
    explanations: list[tuple[bytes, str, str]]  #: each with its label and its runner-up
    occlusion: pd.DataFrame  #: whether the explanations mean what they say


def draw(result: Comparison) -> Pictures:
    with plots.styled():
        figure, ax = plots.panels(width=6.5)
        means = result.scores.rename(columns={"accuracy": "mean"})
        plots.interval_plot(ax, means, "accuracy (%), with its 95 % interval")
        files = {"scores": plots.png(figure)}
        if len(classes := result.classes.index) <= MATRIX_CLASSES:
            figure, ax = plt.subplots(figsize=[max(2.5 + 0.3 * len(classes), 4)] * 2)
            names = list(plots.short_names(classes).values())
            _confusion_plot(ax, result.confusions.to_numpy(), names, result.method)
            files["confusions"] = plots.png(figure)
        return Pictures(files, *_explanations(result))


def small_picture(data: OwnImages, row: int) -> bytes:
    picture, file = Image.fromarray(data.picture(row)), BytesIO()
    picture.thumbnail((128, 128))
    picture.save(file, "PNG")
    return file.getvalue()


def _explanations(result: Comparison) -> tuple[list[tuple[bytes, str, str]], pd.DataFrame]:
    """Each by the model that had not seen the image: one that had would only be remembering."""
    best_first = result.chosen.sort_values(["label", "right"], ascending=[True, False])
    pictures, leads = [], {}
    for row, path in best_first.drop_duplicates("label")["path"].head(EXPLAINED).items():
        model = next(models[result.method] for held, models, _ in result.folds if row in held)
        reason = explain(model, thumbnail(result.data.images[row], model.layout.side))
        figure, ax = plt.subplots(figsize=(1.6, 1.6))
        reason.plot(ax).set_title("")
        pictures.append((plots.png(figure), reason.label, reason.runner_up))
        leads[path] = np.append(reason.margin, check_by_occlusion(model, reason))
    columns = ["lead", "most orange part covered", "least orange part covered"]
    return pictures, pd.DataFrame(leads, columns).T.rename_axis("path")


def _confusion_plot(ax: Axes, counts: np.ndarray, names: Sequence[str], title: str = "") -> None:
    """Shaded by each true class's share; the numbers are counts."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Greys", vmin=0, vmax=1)
    ax.set_xticks(range(len(names)), names, rotation=90, fontsize=9)
    ax.set_yticks(range(len(names)), names, fontsize=9)
    ax.set(xlabel="predicted class", ylabel="true class", title=title)
    for y, x in np.argwhere(counts):
        color = "white" if shares[y, x] > 0.5 else "black"
        ax.text(x, y, counts[y, x], ha="center", va="center", color=color, fontsize=7)
