"""Probabilities, familiar images, and what scikit-learn can do with them."""

from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from hamnet import ImageClassifier, cli, load_model
from hamnet.classifier import ridge, training_set
from hamnet.classifier.calibration import learn_inverse_temperature
from hamnet.classifier.explanation import check_by_occlusion
from hamnet.classifier.methods import PLAIN_METHODS
from hamnet.pixels import to_uint8
from hamnet.study.datasets import DATA, load, photographs

pytestmark = pytest.mark.slow

MODELS = Path(__file__).parent / "models"
CLOTHES = load("fashion").first(300).sample(1000)
TILES = load("textures").draw(90, 150, np.random.default_rng(0))


@pytest.fixture(scope="module", params=PLAIN_METHODS)
def model(request):
    return ImageClassifier(request.param).fit(CLOTHES.train_images, CLOTHES.train_labels)


def dead_frames(rng, side):
    blank = [np.full((side, side), level, np.uint8) for level in (0, 128, 255)]
    noise = [to_uint8(rng.normal(*normal, (side, side))) for normal in [(3, 2), (128, 50)]]
    return [*blank, *noise, rng.integers(256, size=(300, 200, 3), dtype=np.uint8)]


def test_probabilities_are_right_as_often_as_they_say(model):
    chances = model.predict_proba(CLOTHES.test_images)
    answers = model.classes_[chances.argmax(axis=1)]
    np.testing.assert_array_equal(answers, model.predict(CLOTHES.test_images))
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    surest = chances.max(axis=1)
    gaps = np.bincount((5 * surest).astype(int), surest - (answers == CLOTHES.test_labels))
    assert np.abs(gaps).sum() / len(surest) < 0.07


def test_new_images_are_familiar_and_dead_frames_are_not(model, rng):
    assert 0.91 < model.familiar(CLOTHES.test_images).mean() < 0.99
    frames = dead_frames(rng, 28)
    assert not model.familiar(frames).any()
    chances = model.predict_proba(frames)
    assert chances.max() <= 0.5
    np.testing.assert_array_equal(model.classes_[chances.argmax(axis=1)], model.predict(frames))


def test_unrelated_photographs_are_not_familiar(model):
    assert model.familiar([*load("waste").test_images, *photographs().values()]).mean() <= 0.1


def test_dead_frames_are_not_textures(rng):
    tiles = ImageClassifier().fit(TILES.train_images, TILES.train_labels)
    assert not tiles.familiar(dead_frames(rng, 32)).any()


def test_an_unseen_class_is_mostly_unfamiliar():
    known = CLOTHES.train_labels != "bag"
    model = ImageClassifier().fit(CLOTHES.train_images[known], CLOTHES.train_labels[known])
    assert model.familiar(CLOTHES.test_images[CLOTHES.test_labels == "bag"]).mean() < 0.4


def test_saved_models_keep_their_probabilities(model, tmp_path):
    model.save(tmp_path / "model")
    images = CLOTHES.test_images[:50]
    chances = load_model(tmp_path / "model").predict_proba(images)
    np.testing.assert_array_equal(chances, model.predict_proba(images))
    assert model.predict_proba([]).shape == (0, 10) and model.familiar([]).dtype == bool


def test_answers_are_those_of_the_separate_calls(model):
    images = [*CLOTHES.test_images[:20], np.zeros((9, 9), np.uint8)]
    expected = *model.rank(images), model.predict_proba(images).max(axis=1), model.familiar(images)
    for ours, theirs in zip(model.answers(images), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", ["mlp", "patch-mlp-format-2"])
def test_an_older_model_says_to_train_again(name, capsys, tmp_path):
    old, image = load_model(MODELS / f"{name}.npz"), next((DATA / "example").rglob("*.png"))
    for ask in (old.predict_proba, old.familiar):
        with pytest.raises(ValueError, match="train it again"):
            ask([image])
    old.save(tmp_path / "again")
    assert cli.classify(tmp_path / "again", [image]) == 0
    header, row = capsys.readouterr().out.splitlines()
    assert header == "path,label,runner_up,margin,probability,familiar" and row.endswith(",,")


@pytest.mark.parametrize("method", PLAIN_METHODS)
def test_people_with_meaningless_labels_get_no_confidence(method, people):
    images, labels, person = people
    seen = person < 16
    grouped = ImageClassifier(method).fit(images[seen], labels[seen], groups=person[seen])
    assert grouped.predict_proba(images[~seen]).max(axis=1).mean() < 0.8


def test_subfolders_are_groups_in_fit(people, people_folder):
    _, labels, person = people
    paths = sorted(people_folder.rglob("*.png"), key=lambda path: int(path.stem))
    alone = np.arange(len(paths))
    by_folder, by_person, ungrouped = (
        ImageClassifier("mlp").fit(paths, labels, groups).predict_proba(paths)
        for groups in (None, person, alone)
    )
    assert by_folder.max(axis=1).mean() == pytest.approx(by_person.max(axis=1).mean(), abs=0.15)
    assert by_folder.max(axis=1).mean() < 0.8 < ungrouped.max(axis=1).mean()


def test_one_image_a_class_is_never_sure():
    model = ImageClassifier().fit(CLOTHES.train_images[:2], ["a", "b"])
    assert model.predict_proba(CLOTHES.train_images[:2]).max() < 0.7
    assert model.familiar(CLOTHES.train_images[:2]).all()
    assert model.predict_proba([np.zeros((9, 9), np.uint8)]).max() <= 0.6


def test_a_class_of_one_group_is_still_familiar():
    groups = [label if label == "trouser" else None for label in CLOTHES.train_labels]
    model = ImageClassifier().fit(CLOTHES.train_images, CLOTHES.train_labels, groups)
    assert model.familiar(CLOTHES.test_images[CLOTHES.test_labels == "trouser"]).mean() > 0.85


def test_groups_must_match_the_images():
    with pytest.raises(ValueError, match="groups"):
        ImageClassifier().fit(CLOTHES.train_images[:4], [0, 1] * 2, groups=[1, 2])


@pytest.mark.parametrize(("levels", "scales"), [(9, 100), (9, 1), (2, 100), (2, 1)])
def test_rows_left_out_of_a_ridge_regression_betray_nothing(rng, monkeypatch, levels, scales):
    monkeypatch.setattr(ridge, "COLUMNS_AT_ONCE", 40)
    monkeypatch.setattr(ridge, "BLOCK", 8)
    table, targets = rng.integers(levels, size=(30, 100), dtype=np.uint8), rng.random((30, 3), "f")
    shift, scale = table[::2].mean(axis=0, dtype="f"), np.resize(rng.random(scales, "f"), 100)
    x = np.column_stack([(table - shift) * scale, np.full(30, 10)])
    ours, theirs = ridge.LinearRidge(table, shift, scale, targets), Ridge(3, fit_intercept=False)
    expected = theirs.fit(x, targets).coef_.T
    np.testing.assert_allclose(np.vstack([ours.weights, ours.biases / 10]), expected, atol=1e-4)
    expected = theirs.fit(x[4:], targets[4:]).predict(x[:4])
    np.testing.assert_allclose(ours.without(np.arange(4)), expected, atol=1e-3)


@pytest.mark.parametrize(("classes", "scoring"), [(2, "roc_auc"), (3, "roc_auc_ovr")])
def test_a_grid_search_by_roc_auc(classes, scoring):
    rows = np.isin(CLOTHES.train_labels, ["bag", "sandal", "trouser"][:classes])
    grid = {"method": ["hybrid", "mlp"]}
    search = GridSearchCV(ImageClassifier(), grid, scoring=scoring, cv=2, error_score="raise")
    search.fit(CLOTHES.train_images[rows], CLOTHES.train_labels[rows])
    assert search.cv_results_["mean_test_score"].min() > 0.85


def test_inside_a_calibrator_and_a_pipeline():
    paths = sorted(map(str, (DATA / "example").rglob("*.png")))
    labels = [Path(path).parent.name for path in paths]
    for model in (
        CalibratedClassifierCV(ImageClassifier("hybrid"), cv=2),
        make_pipeline(ImageClassifier(), LogisticRegression()),
    ):
        assert model.fit(paths[::2], labels[::2]).score(paths[1::2], labels[1::2]) > 0.55
        assert model.predict_proba(paths[:3]).shape == (3, len(set(labels)))


def test_covering_the_orange_part_lowers_the_lead(model):
    reasons = [model.explain(image) for image in CLOTHES.test_images[:10]]
    orange, other = np.array([check_by_occlusion(model.model_, reason) for reason in reasons]).T
    margins = np.array([reason.margin for reason in reasons])
    assert np.sum(orange < margins) >= 8 and np.sum(orange < other) >= 9


def some(label, start, count):
    clothes = load("fashion")
    return clothes.train_images[clothes.train_labels == label][start : start + count]


def fit_on(groups=False, draw=0, **sizes):
    """From the first 200 images of each class, the small classes take their `draw`-th few."""
    images = np.concatenate([some(label, draw * size % 200, size) for label, size in sizes.items()])
    labels = np.repeat(list(sizes), list(sizes.values()))
    return ImageClassifier().fit(images, labels, labels if groups else None)


@pytest.mark.parametrize(
    ("sizes", "groups", "least"),
    [
        ({"sneaker": 200, "bag": 10}, False, 0.85),
        ({"sneaker": 1, "bag": 1}, False, 0.6),
        (dict.fromkeys(["sneaker", "bag", "coat", "trouser"], 20), True, 0.6),
    ],
)
def test_every_class_is_familiar_however_small(rng, sizes, groups, least):
    models = [fit_on(groups, draw, **sizes) for draw in range(3)]  # ten images are much luck
    for label in sizes:
        assert np.mean([model.familiar(some(label, 200, 150)) for model in models]) > least
    assert not any(model.familiar(dead_frames(rng, 28)).any() for model in models)


def test_temperature_lies_between_least_cross_entropy_and_matched_accuracy(rng):
    labels = rng.integers(4, size=3000)
    scores = np.eye(4)[labels] + rng.normal(0, 0.4, (3000, 4))
    labels[:400] = rng.integers(4, size=400)
    accuracy = np.mean(scores.argmax(axis=1) == labels)
    by_loss = minimize_scalar(lambda t: log_loss(labels, softmax(t * scores, axis=1)), (1, 3)).x
    by_accuracy = brentq(lambda t: softmax(t * scores, axis=1).max(axis=1).mean() - accuracy, 1, 20)
    assert by_accuracy > 1.1 * by_loss
    expected = np.sqrt(by_loss * by_accuracy)
    assert learn_inverse_temperature(scores, labels) == pytest.approx(expected, rel=0.002)


def test_a_few_right_answers_are_no_certainty():
    scores = np.eye(2)[[0, 1] * 2]
    surest = softmax(learn_inverse_temperature(scores, scores.argmax(axis=1)) * scores[0]).max()
    assert surest == pytest.approx(0.95)


def test_bursts_teach_no_confidence_and_no_narrow_radius(burst):
    images, labels = burst(some("coat", 0, 16), 12), (np.arange(16) % 2).repeat(12)
    model, new = ImageClassifier().fit(images, labels), some("coat", 200, 100)
    assert model.familiar(new).mean() > 0.7
    assert model.predict_proba(images).max(axis=1).mean() < 0.9


def test_other_exposures_teach_no_narrow_radius(rng, monkeypatch):
    """Each object is shown four times, too differently for near-duplicates."""
    photos = load("waste").train_images[:132].astype(float)
    shots = [np.roll(photo, turn, (0, 1)) for photo in photos[:32] for turn in np.ndindex(2, 2)]
    shots = to_uint8(np.array(shots) + rng.normal(0, 4, np.shape(shots)))
    labels, objects = (np.arange(32) % 2).repeat(4), np.arange(32).repeat(4)

    def familiar(groups=None):
        return ImageClassifier().fit(shots, labels, groups).familiar(to_uint8(photos[32:])).mean()

    guessed, told = familiar(), familiar(objects)
    monkeypatch.setattr(training_set, "infer_calibration_groups", lambda _, __, groups, ___: groups)
    parted = familiar()
    # One fit's share varies by 0.1 with the seed, so the guess is judged by the gap that it closes.
    assert told - parted > 0.5 and guessed - parted > 3 / 4 * (told - parted)
