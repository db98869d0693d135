"""What `compare` measures, and what its report says."""

import re
import shlex
import shutil
from dataclasses import replace
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hamnet.study.course import user_input, your_images
from PIL import Image
from scipy import stats

from hamnet import ImageClassifier, cli, load_model
from hamnet.classifier.estimator import from_model
from hamnet.compare import comparison, evaluation
from hamnet.compare.command import compare
from hamnet.compare.own_images import read_own_images
from hamnet.images.thumbnails import thumbnail
from hamnet.pixels import to_uint8
from hamnet.study import ROOT, runner
from hamnet.study.datasets import load

pytestmark = pytest.mark.slow


def test_labels_that_mean_nothing_score_no_better_than_guessing(people_folder, tmp_path):
    done = compare(people_folder, None, 2, 0)
    scores = done.result.scores.loc[done.result.method]
    assert list(done.tables["scores"]) == ["accuracy", "low", "high", "class mean"]
    assert scores["low"] < 50 and scores["high"] - scores["low"] > 35
    assert done.result.group_effect.shuffled > done.result.group_effect.grouped + 15
    assert "beat guessing" in done.sections["answer"]
    assert f"{done.result.group_effect.shuffled:.1f} %" in done.sections["answer"]
    assert "20 subfolders" in done.sections["groups"] and "A/s" in done.sections["groups"]
    data = done.result.data
    for train, held in data.choosing_splits(5, 1):
        assert not set(data.files["put in"][train]) & set(data.files["put in"][held])


def test_a_report_names_wrong_labels_and_copies_and_leaves_nothing_stale(tmp_path, write_folder):
    folder, out = tmp_path / "in", tmp_path / "out"
    write_folder(folder / "train", ["trouser", "bag"], each=12)
    write_folder(folder / "test", ["trouser", "bag"], each=3, start=12)
    stray = folder / "test" / "bag" / "größere Hose mit einem sehr langen Namen.png"
    (folder / "train" / "trouser" / "1.png").rename(stray)
    darker = 0.7 * np.array(Image.open(folder / "train" / "bag" / "2.png"))
    Image.fromarray(to_uint8(darker)).save(folder / "test" / "bag" / "darker.png")
    tables = compare(folder, out, 2, 0).tables
    name = stray.relative_to(folder).as_posix()
    assert tables["suspect_labels"].index.tolist() == [name] and name in tables["mistakes"].index
    assert tables["across_split"].loc["test/bag/darker.png", "in training"] == "train/bag/2.png"
    assert tables["confused_pairs"].index[0] == ("bag", "trouser")
    assert tables["coverage"].iloc[0].tolist() == [100, tables["camera"].iloc[0, 0]]
    page = (out / "report.html").read_text("utf-8")
    assert "patch-mlp gave another class a probability of 0.8 or more" in page
    assert page.count(name) >= 2 and "choosing score" in page and "30 % darker" in page

    (out / "figures" / "mine.png").write_bytes(b"")
    assert page.count(f'<img alt="{name}"') >= 2  # as a suspect, and as a mistake
    stray.unlink()
    assert compare(folder, out, 2, 0).tables["mistakes"].empty
    assert (
        name not in (out / "report.html").read_text("utf-8") and (out / "figures/mine.png").exists()
    )


def test_intervals_are_wilsons_and_count_groups():
    expected = stats.binomtest(7, 9).proportion_ci(method="wilson")
    assert evaluation.share_interval(7 / 9, 9) == pytest.approx(expected)
    assert all(evaluation.share_interval(1, n)[1] == 1 for n in np.linspace(1, 400, 99))
    assert evaluation.independent_count(pd.Series([1, 2, 3] * 6)) == 3


def test_classes_of_one_group_cannot_be_tested(tmp_path, write_folder):
    write_folder(tmp_path, ["a", "b"])
    rows = [f"{c}/{n}.png,{c},{c}" for c in "ab" for n in range(4)]
    (tmp_path / "t.csv").write_text("\n".join(["path,label,group", *rows]))
    with pytest.raises(ValueError, match="nothing can be tested"):
        compare(tmp_path / "t.csv", None, 5, 0)


def test_notebook_08_takes_paths_as_people_type_them(tmp_path, write_folder, monkeypatch):
    write_folder(tmp_path / "home" / "photos", ["a", "b"], each=2)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    notebook = shutil.copy(ROOT / "notebooks" / "08_your_images.ipynb", tmp_path)
    given = {"folder": "home/photos", "out": "~/x", "new_image": "~/photos/a/0.png"}
    runner.execute(Path(notebook), "", **given)
    assert (tmp_path / "home" / "x" / "model.npz").exists() and not (tmp_path / "~").exists()
    assert user_input.located("data/example") == ROOT / "data" / "example"
    for folder, out, cause in [
        ("nowhere", "", "nothing at"),
        ("~/photos", "~/photos/o", "outside"),
    ]:
        with pytest.raises(user_input.CannotGoOn, match=cause) as error:
            your_images.compare_in_notebook(folder, out, 2, 0)
        assert len(error.value._render_traceback_()) == 1


def save(root, names, images):
    for name, image in zip(names, images, strict=True):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / f"{name}.png")
    return root


def test_a_burst_of_one_scene_cannot_be_tested(tmp_path, burst):
    frames = burst(load("waste").train_images[:2], 12)
    with pytest.raises(ValueError, match="nothing can be tested"):
        compare(save(tmp_path, [f"{n // 12}/{n}" for n in range(24)], frames), None, 5, 0)


def test_compare_finds_flipped_copies_with_random_labels_unlearnable(tmp_path, rng):
    photos = load("waste").train_images[:20]
    images = np.concatenate([photos, photos[:, ::-1], photos[:, :, ::-1], photos[:, ::-1, ::-1]])
    labels = np.tile(rng.permutation(20) % 2, 4)
    save(tmp_path, [f"{label}/{n}" for n, label in enumerate(labels)], images)
    report = compare(tmp_path, None, 2, 0)
    assert report.result.data.files["group"].nunique() == 20
    assert "No method is shown to beat guessing" in report.sections["answer"]


def test_compare_never_tests_a_class_of_one_subdirectory(tmp_path, people):
    names = [f"{'AABBC'[n // 4]}/s{n // 4}/{n}" for n in range(20)]
    report = compare(save(tmp_path, names, people[0][:20]), None, 2, 0)
    assert set(report.result.chosen["label"]) == {"A", "B"}
    assert "4 images could not be tested" in report.sections["answer"]


def test_group_effect_is_not_reported_for_a_difference_in_training_size(tmp_path):
    """Folds of two images per class score below leave-one-out, with or without the one pair."""
    fashion = load("fashion").first(40)
    images = [*fashion.train_images, to_uint8(0.9 * fashion.train_images[0])]
    labels = [*fashion.train_labels, fashion.train_labels[0]]
    save(tmp_path, [f"{label}/{n}" for n, label in enumerate(labels)], images)
    report = compare(tmp_path, None, 2, 0)
    assert report.result.groups["images"].tolist() == [2]
    assert report.result.group_effect is None
    assert "groups matter" not in report.sections["answer"]


def test_report_commands_run_as_pasted(tmp_path, write_folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluation, "choose_method", lambda answers: "hybrid")
    coverage = pd.DataFrame(
        {"answered (%)": [100, 50], "right (%)": [80, 99]},
        ["always", "if the probability is at least 0.9"],
    )
    monkeypatch.setattr(comparison.Comparison, "coverage", coverage)
    write_folder(tmp_path / "inbox", ["a"], start=4)
    source = write_folder(Path("my <$(photos)>"), ["a", "b"])
    answer = compare(source, Path("it's out"), 2, 3, groups=False).sections["answer"]
    classify, train = (
        shlex.split(unescape(command)) for command in re.findall(r"<pre><code>([^<]*)<", answer)
    )
    assert classify[-2:] == ["--sure", "0.9"]
    assert cli.main(classify[1:]) == 0
    assert len(list(Path("sorted").rglob("*.png"))) == 4
    Path("it's out/model.npz").unlink()
    assert "--no-groups" in train
    assert cli.main(train[1:]) == 0
    model = load_model("it's out/model.npz")
    assert (model.method, model.random_state) == ("hybrid", 3)


def test_a_subfolder_on_both_sides_of_a_split_is_named(tmp_path, people):
    names = [f"{'val' if n % 4 == 3 else 'train'}/{n // 8}/s{n // 4 % 2}/{n}" for n in range(16)]
    done = compare(save(tmp_path, names, people[0][:16]), None, 5, 0)
    assert done.tables["across_split"]["why"].tolist() == ["the same group"] * 4
    assert "4 tested images" in done.sections["answer"]


def test_what_the_folds_cannot_measure_is_said(tmp_path, write_folder):
    for start, subfolder in enumerate(["s1", "s2"]):
        write_folder(tmp_path, [f"{name}/{subfolder}" for name in "abc"], 5, 5 * start)
    done = compare(tmp_path, None, 5, 0)
    assert done.result.model.calibration.is_measured
    assert done.tables["coverage"].iloc[1:].isna().all(axis=None)
    assert done.tables["camera"]["familiar (%)"].isna().all()
    assert re.search(r"could not\s+be measured", done.sections["sure"])
    assert "could not be looked for" in done.sections["labels"]
    top = " ".join(done.sections["answer"].split())
    assert "2 folds and not 5" in top and "Each of 6 subfolders" in top and "No model has" in top
    ungrouped = compare(tmp_path, None, 3, 0, groups=False)
    assert len(ungrouped.result.folds) == 3 and "were assumed" in ungrouped.sections["answer"]


def test_reported_folds_learn_nothing_from_the_images_that_they_test(tmp_path, write_folder):
    result = compare(write_folder(tmp_path, ["a", "b"]), None, 2, 0).result
    (train, held), data = result.splits[0], result.data
    alone = ImageClassifier().fit(data.take(train), data.labels(train), data.groups(train))
    reported = from_model(result.folds[0].models["patch-mlp"])
    np.testing.assert_array_equal(*(m.class_scores(data.take(held)) for m in (reported, alone)))


def test_folds_that_share_an_encoder_give_it_none_of_their_tested_images(
    tmp_path, write_folder, monkeypatch, rng
):
    monkeypatch.setattr(evaluation, "SAMPLE", 12)
    data = read_own_images(write_folder(tmp_path, ["trouser", "bag"], each=12))
    splits = data.choosing_splits(4, 0)[:3]

    def models(data):
        folds = evaluation.fair_folds(data, splits, ["patch-mlp"], 0)
        return [fold.models["patch-mlp"] for fold in folds]

    first, second, third = before = models(data)
    assert first.encoder is second.encoder is not third.encoder
    asked = evaluation.as_seen(first, data, splits[0][0])
    for fold, (_, held) in enumerate(splits[:2]):
        images = list(data.images)
        for row in held:
            images[row] = thumbnail(rng.integers(256, size=(28, 28), dtype=np.uint8))
        after = models(replace(data, images=images))
        same = [
            np.array_equal(a.scores(asked), b.scores(asked))
            for a, b in zip(before, after, strict=True)
        ]
        assert same == [other == fold for other in range(3)]


@pytest.mark.parametrize(
    ("wins", "losses", "each", "chosen"),
    [(2, 0, 1, "patch-mlp"), (6, 0, 1, "mlp"), (20, 14, 1, "patch-mlp"), (20, 0, 10, "patch-mlp")],
)
def test_the_default_stays_unless_another_is_clearly_ahead(wins, losses, each, chosen):
    rows = np.arange(100)
    wrong = {"mlp": rows >= 100 - losses, "patch-mlp": rows < wins}
    answers = pd.concat(
        pd.DataFrame({"method": method, "label": 0, "predicted": 1 * errs, "group": rows // each})
        for method, errs in wrong.items()
    )
    assert evaluation.choose_method(answers) == chosen
