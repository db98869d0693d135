"""The methods on the same splits of a user's images."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from hamnet.classifier.estimator import IMAGES_AT_ONCE, ImageClassifier
from hamnet.classifier.methods import METHODS
from hamnet.classifier.model import Model
from hamnet.classifier.patches.search import SAMPLE
from hamnet.classifier.trainer import Trainer
from hamnet.classifier.training_set import ALL_ROWS, Rows
from hamnet.compare.own_images import OwnImages, Split
from hamnet.images.batches import Batch
from hamnet.images.groups import can_be_held_out
from hamnet.images.thumbnails import thumbnails

COLUMNS = ["predicted", "runner-up", "margin", "probability", "familiar"]
SIGNIFICANCE_LEVEL = 0.025  # one-sided


class Fold(NamedTuple):
    held: np.ndarray  #: the rows that its models have not seen
    models: dict[str, Model]
    stands_in: bool = False  #: for models that learn from all the training images


def make_trainer(
    data: OwnImages, rows: np.ndarray, seed: int, encoder_rows: Rows = ALL_ROWS
) -> Trainer:
    settings = ImageClassifier(random_state=seed).get_params()
    given_groups = data.files["put in"].to_numpy()[rows]  # the trainer adds near-duplicates itself
    return Trainer(data.take(rows), data.labels(rows), given_groups, settings, encoder_rows)


def fit_all(trainer: Trainer, methods: Iterable[str]) -> dict[str, Model]:
    return {method: trainer.fit(method) for method in methods}


def shared_folds(
    trainer: Trainer, rows: np.ndarray, splits: list[Split], methods: Collection[str]
) -> Iterator[Fold]:
    """Each split's models, on the features that `trainer` finds for its images, `rows`."""
    for learned, held in splits:
        own = trainer.subset(np.searchsorted(rows, learned), methods)
        yield Fold(held, fit_all(own, methods), stands_in=True)


def fair_folds(
    data: OwnImages, splits: list[Split], methods: Collection[str], seed: int
) -> Iterator[Fold]:
    """Each split's models, in which its held-out images have had no say.

    An encoder looks at only a sample of the images. So several folds share one, and its features,
    if it can take its whole sample from images that none of them holds out.
    """
    while splits:
        rows = common = splits[0][0]
        count = 1
        for learned, _ in splits[1:]:
            if len(fewer := np.intersect1d(common, learned)) < SAMPLE:
                break
            rows, common, count = np.union1d(rows, learned), fewer, count + 1
        trainer = make_trainer(data, rows, seed, np.searchsorted(rows, common))
        yield from shared_folds(trainer, rows, splits[:count], methods)
        splits = splits[count:]


class GroupEffect(NamedTuple):
    """Held-out accuracies in per cent, on the same images and with equally large training sets."""

    grouped: float  #: if each image is held out with its group
    shuffled: float  #: if it is held out with as many random images, so that its group is learned


def measure_group_effect(trainer: Trainer, method: str, groups: np.ndarray) -> GroupEffect | None:
    """Return how much separating the `groups` would inflate accuracy; None unless significant."""
    training = trainer.training_set(method)
    settings = trainer.settings | {"method": method}
    rng = np.random.default_rng(training.seed)
    shuffled = pd.Series(groups).groupby(training.labels).transform(rng.permutation).to_numpy()
    rows = training.calibration_rows
    is_scored = np.ones(len(rows), bool)
    is_correct = {}
    for name, partition in {"grouped": groups, "shuffled": shuffled}.items():
        regrouped = replace(training, groups=partition)
        _, scores = METHODS[method].fit_head(regrouped, trainer.encoded(method), settings)
        is_scored &= np.isfinite(scores).all(axis=1)
        is_scored &= can_be_held_out(partition, training.labels)[rows]
        is_correct[name] = scores.argmax(axis=1) == training.labels[rows]
    table = pd.DataFrame(is_correct, groups[rows], dtype=int)[is_scored]
    gains = (table["shuffled"] - table["grouped"]).groupby(level=0).sum()
    if not is_significantly_positive(gains):
        return None
    return GroupEffect(100 * table["grouped"].mean(), 100 * table["shuffled"].mean())


def is_significantly_positive(differences: pd.Series) -> bool:
    """Return whether independent `differences` have a positive sum and pass a sign test."""
    p_value = stats.binom.sf((differences > 0).sum() - 1, (differences != 0).sum(), 0.5)
    return bool(p_value < SIGNIFICANCE_LEVEL and differences.sum() > 0)


def as_seen(model: Model, data: OwnImages, rows: np.ndarray) -> Batch:
    return model.layout.stack(thumbnails(data.take(rows), model.layout.side))


def predictions(data: OwnImages, folds: list[Fold]) -> pd.DataFrame:
    """Each method's answer for each held-out image, indexed by the image's row."""
    tables: dict[str, list[pd.DataFrame]] = {method: [] for method in folds[0].models}
    for held, models, stands_in in folds:
        for rows in np.array_split(held, len(held) // IMAGES_AT_ONCE + 1):
            files, encoder = data.files.iloc[rows], None
            for method, model in models.items():
                if model.encoder is not encoder:  # the patch methods share theirs
                    encoder, batch = model.encoder, as_seen(model, data, rows)
                    features = encoder(batch)
                answers = model.answers(batch, features)
                columns = dict(zip(COLUMNS, answers, strict=True), group=files["group"])
                if stands_in and not (model.calibration and model.calibration.is_measured):
                    columns |= {"probability": np.nan, "familiar": None}  # unlike the saved model's
                tables[method].append(files[["path", "label"]].assign(method=method, **columns))
    joined = pd.concat(table for own in tables.values() for table in own)
    return joined.astype({"familiar": "boolean"})


def scores(answers: pd.DataFrame) -> pd.DataFrame:
    """By method, in per cent: the accuracy with its interval, and the mean over the classes."""
    rows = {}
    for method, table in answers.groupby("method", sort=False):
        right = table["predicted"] == table["label"]
        low, high = share_interval(right.mean(), independent_count(table["group"]))
        by_class = right.groupby(table["label"]).mean().mean()
        rows[method] = {"accuracy": right.mean(), "low": low, "high": high, "class mean": by_class}
    return 100 * pd.DataFrame(rows).T.rename_axis("method")


def independent_count(groups: pd.Series) -> float:
    """The number of groups; fewer if some outweigh the rest (Kish's effective sample size)."""
    sizes = groups.value_counts()
    return sizes.sum() ** 2 / (sizes**2).sum()


def share_interval(share: float, n: float) -> tuple[float, float]:
    """Wilson's 95 % interval for a share of `n` trials."""
    pull = stats.norm.isf(0.025) ** 2 / n
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (share + pull / 2 + np.array([-half, half])) / (1 + pull)
    return np.clip(low, 0, share), np.clip(high, share, 1)  # against rounding


def best_method(table: pd.DataFrame) -> str:
    """The most accurate; of equals, the later in `METHODS`, which do better on most data."""
    return str(table["accuracy"].iloc[::-1].idxmax())


def choose_method(answers: pd.DataFrame | None) -> str:
    """The default, unless another is clearly ahead by a sign test over the groups."""
    default = ImageClassifier().method
    if answers is None:
        return default
    right = answers["predicted"] == answers["label"]
    by_group = answers.assign(right=right).pivot_table("right", "group", "method", "sum")
    leads = by_group.sub(by_group[default], axis=0)
    clear = [method for method in leads if is_significantly_positive(leads[method])]
    return best_method(scores(answers[answers["method"].isin([default, *clear])]))
