"""One comparison: the method that was chosen, how it did, and where it went wrong."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from tqdm import tqdm

from hamnet.classifier.methods import PAPER_METHODS, PATCH_METHODS
from hamnet.classifier.model import Model
from hamnet.compare import evaluation
from hamnet.compare.evaluation import Fold, GroupEffect
from hamnet.compare.own_images import OwnImages, Split
from hamnet.images.batches import Batch
from hamnet.images.distortions import CORRUPTIONS, corrupt

CORRUPTED_IMAGES = 120
SUSPICIOUS = 0.8  # the probability of another class at which a label is in doubt
NOTABLE = 1  # per cent; fewer images in groups cannot move a score by a point
#: Each rule of the coverage table, and the value of `hamnet classify --sure` that applies it.
ANSWER_RULES = {"if familiar": 0} | {
    f"if the probability is at least {value}": value for value in (0.7, 0.8, 0.9, 0.95, 0.99)
}


@dataclass(frozen=True)
class Comparison:
    data: OwnImages
    seed: int
    folds_wanted: int
    splits: list[Split]  #: on which the methods are scored
    folds: list[Fold]  #: and their models
    answers: pd.DataFrame
    choosing: pd.DataFrame | None  #: the answers that chose the method
    method: str
    model: Model  #: trained on all the training images
    group_effect: GroupEffect | None  #: for the chosen method on them; None unless significant

    @cached_property
    def scores(self) -> pd.DataFrame:
        return evaluation.scores(self.answers)

    @cached_property
    def choosing_scores(self) -> pd.Series | None:
        """Each method's accuracy on the images that chose among them."""
        return None if self.choosing is None else evaluation.scores(self.choosing)["accuracy"]

    @cached_property
    def chosen(self) -> pd.DataFrame:
        """The chosen method's answers."""
        rows = self.answers[self.answers["method"] == self.method]
        return rows.assign(right=rows["predicted"] == rows["label"])

    @cached_property
    def mistakes(self) -> pd.DataFrame:
        """The surest first."""
        wrong = self.chosen[~self.chosen["right"]]
        return wrong.sort_values(["probability", "margin"], ascending=False)

    @cached_property
    def second_opinions(self) -> pd.DataFrame:
        """Each image, in training or not, of whose class the chosen method was sure without having
        seen it. "second" is the answer of the best method that has other features."""
        rows = pd.concat([self.answers, self.choosing]).reset_index(names="row")
        rows = rows.drop_duplicates(["row", "method"]).set_index("row")
        others = PAPER_METHODS if self.method in PATCH_METHODS else PATCH_METHODS
        second = evaluation.best_method(self.scores.loc[list(others)])
        ours, theirs = (rows[rows["method"] == method] for method in (self.method, second))
        return ours.assign(second=theirs["predicted"])[ours["probability"] >= SUSPICIOUS]

    @cached_property
    def suspect_labels(self) -> pd.DataFrame:
        """Those that both methods put in one other class."""
        suspects = self.second_opinions.query("predicted != label and predicted == second")
        return suspects.sort_values("probability", ascending=False)

    @cached_property
    def confused_pairs(self) -> pd.DataFrame:
        counts = self.mistakes.groupby(["label", "predicted"]).size()
        shares = 100 * counts.div(self.chosen["label"].value_counts(), level="label")
        table = pd.DataFrame({"images": counts, "share of the class (%)": shares})
        return table.sort_values(list(table), ascending=False).rename_axis(["is", "taken for"])

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """Counts, with a row for each true class and a column for each answer."""
        counts, names = (
            pd.crosstab(self.chosen["label"], self.chosen["predicted"]),
            self.classes.index,
        )
        return counts.reindex(index=names, columns=names, fill_value=0)

    @cached_property
    def classes(self) -> pd.DataFrame:
        counts = pd.crosstab(self.data.files["label"], self.data.files["split"])
        counts = counts.rename(columns={"train": "images"}) if counts.shape[1] == 1 else counts
        counts["right (%)"] = 100 * self.chosen.groupby("label")["right"].mean()
        return counts.rename_axis(index="class", columns=None)

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """What is gained by leaving the least sure images to a person."""
        known = self.chosen.dropna(subset="probability")
        rules = {
            rule: known["familiar"] & (known["probability"] >= min_probability)
            for rule, min_probability in ANSWER_RULES.items()
        }
        rows = {"always": (1, self.chosen["right"].mean())} | {
            rule: (kept.astype(float).mean(), known["right"][kept].mean())
            for rule, kept in rules.items()
        }
        table = pd.DataFrame(rows, ["answered (%)", "right (%)"], dtype=float)
        return 100 * table.T.rename_axis("answer")

    @cached_property
    def camera(self) -> pd.DataFrame:
        """The same sample of held-out images, as they are and after each kind of damage."""
        rng, tables = np.random.default_rng(self.seed), []
        sample = rng.permutation(self.chosen.index)[:CORRUPTED_IMAGES]
        for held, models, _ in self.folds:
            if not len(rows := np.intersect1d(held, sample)):
                continue
            model = models[self.method]
            batch = evaluation.as_seen(model, self.data, rows)
            images = batch.pixels if batch.pixels.shape[3] == 3 else batch.gray()
            for kind in CORRUPTIONS:
                pixels = np.array([corrupt(image, kind, rng) for image in images])
                answers = model.answers(Batch(pixels.reshape(batch.pixels.shape), batch.aspects))
                right = answers.label == self.data.labels(rows)
                is_known = self.chosen.loc[rows, "familiar"].notna()
                familiar = np.where(is_known, answers.familiar, np.nan)
                tables.append(pd.DataFrame({"change": kind, "right": right, "familiar": familiar}))
        unchanged = (
            self.chosen.loc[sample, ["right", "familiar"]].astype(float).assign(change="none")
        )
        shares = pd.concat([unchanged, *tables]).groupby("change", sort=False).mean()
        return 100 * shares.add_suffix(" (%)")

    @cached_property
    def groups(self) -> pd.DataFrame:
        """Each group of two or more images."""
        files = self.data.files
        together = files[files.duplicated("group", keep=False)].groupby("group")
        names = together["put in"].agg(lambda names: ", ".join(sorted(set(names) - {""})))
        reasons = names.replace("", "near-duplicates")
        paths = together["path"].agg(", ".join)
        return pd.DataFrame(
            {"images": together.size(), "held together by": reasons, "paths": paths}
        )

    @cached_property
    def leaks(self) -> pd.DataFrame:
        """Scored images that a given split parts from a near-duplicate, or from their group."""
        is_learned = self.data.files["split"] == "train"
        learned, held = self.data.files[is_learned], self.data.files[~is_learned]
        duplicate, relative = (
            held[key].map(learned.groupby(key)["path"].first()) for key in ("picture", "group")
        )
        why = np.where(duplicate.isna(), "the same group", "a near-duplicate")
        table = {"path": held["path"], "in training": duplicate.combine_first(relative), "why": why}
        return pd.DataFrame(table).dropna()


def compare_methods(data: OwnImages, methods: Collection[str], folds: int, seed: int) -> Comparison:
    train, test = data.rows("train"), data.rows("test")
    choosing = data.choosing_splits(folds, seed)
    if not len(test) and not choosing:
        raise ValueError(
            "nothing can be tested: in nearly every class, the images are near-duplicates or one "
            "group. Add images of other objects or from another day, give train/ and test/, "
            "or pass --no-groups if the groups mean nothing"
        )
    whole, is_split = evaluation.make_trainer(data, train, seed), len(train) < len(data.files)
    models = evaluation.fit_all(whole, methods) if is_split else {}
    if len(data.rows("val")):
        candidates = [Fold(data.rows("val"), models)]
    else:
        if len(test):  # these folds only choose, so their encoders may have seen every image
            waiting = evaluation.shared_folds(whole, train, choosing, methods)
        else:
            waiting = evaluation.fair_folds(data, choosing, methods, seed)
        candidates = list(
            tqdm(waiting, "cross-validation", len(choosing), unit="fold", leave=False, disable=None)
        )
    votes = evaluation.predictions(data, candidates) if candidates else None
    # The test images must not choose the method that they then judge.
    method = evaluation.choose_method(votes)
    splits, scored, answers = choosing, candidates, votes
    if len(test):
        splits, scored = [(train, test)], [Fold(test, models)]
        answers = evaluation.predictions(data, scored)
    in_groups = 100 * pd.Series(data.groups(train)).duplicated(keep=False).mean()
    is_grouped = len(candidates) > 1 and in_groups >= NOTABLE
    group_effect = None
    if is_grouped:
        group_effect = evaluation.measure_group_effect(whole, method, data.groups(train))
    model = models[method] if is_split else whole.fit(method)
    return Comparison(
        data, seed, folds, splits, scored, answers, votes, method, model, group_effect
    )
