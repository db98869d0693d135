import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from sklearn.model_selection import cross_val_score

from hamnet import ImageClassifier, load_model
from hamnet.classifier import limits
from hamnet.classifier.explanation import Explanation
from hamnet.classifier.heads import threshold_bits
from hamnet.classifier.methods import PATCH_METHODS, PLAIN_METHODS
from hamnet.coding import fixed_levels
from hamnet.matching import Matcher
from hamnet.study.datasets import load

MODELS = Path(__file__).parent / "models"
SMALL = load("fashion").first(60).sample(300)


@pytest.fixture(scope="module", params=PLAIN_METHODS)
def model(request):
    return ImageClassifier(request.param).fit(SMALL.train_images, SMALL.train_labels)


def test_every_method_learns(model):
    floor = 0.68 if model.method.startswith("patch") else 0.45
    assert model.score(SMALL.test_images, SMALL.test_labels) > floor


def test_saved_models_predict_identically(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    np.testing.assert_array_equal(
        loaded.class_scores(SMALL.test_images), model.class_scores(SMALL.test_images)
    )
    assert loaded.get_params() == model.get_params()
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    "method", [*PLAIN_METHODS, *(f"{name}-format-2" for name in PATCH_METHODS)]
)
def test_models_of_every_format_still_open(method):
    expected = json.loads((MODELS / "expected.json").read_text())[method]
    labels, _, margins = load_model(MODELS / f"{method}.npz").rank(
        np.load(MODELS / "inputs.npz")["images"]
    )
    assert labels.tolist() == expected["labels"]
    np.testing.assert_allclose(margins, expected["margins"], rtol=0.03, atol=0.05)


@pytest.mark.parametrize("name", sorted(path.stem for path in MODELS.glob("*-format-[3-9].npz")))
def test_models_from_format_3_on_keep_their_probabilities(name, tmp_path):
    expected, model = (
        json.loads((MODELS / "expected.json").read_text())[name],
        load_model(MODELS / f"{name}.npz"),
    )
    images = np.load(MODELS / "inputs.npz")["images"]
    model.save(tmp_path / "again")
    again = load_model(tmp_path / "again")
    np.testing.assert_array_equal(again.predict_proba(images), model.predict_proba(images))
    assert model.predict(images).tolist() == expected["labels"]
    assert model.familiar(images).tolist() == expected["familiar"]
    np.testing.assert_allclose(
        model.predict_proba(images).max(axis=1), expected["probabilities"], atol=0.03
    )


def test_a_pickle_names_no_inner_module(model):
    data = pickle.dumps(model)
    assert [arg for _, arg, _ in pickletools.genops(data) if str(arg).startswith("hamnet")] == [
        "hamnet"
    ]
    copy = pickle.loads(data)
    np.testing.assert_array_equal(*(m.predict_proba(SMALL.test_images) for m in (model, copy)))
    assert not isinstance(model.model_, bytes) and copy.get_params() == model.get_params()


def test_the_same_picture_in_any_form_scores_the_same(model, tmp_path):
    image = SMALL.test_images[0]
    Image.fromarray(image).save(tmp_path / "a.png")
    opaque = np.dstack([image] * 3 + [np.full_like(image, 255)])
    forms = [
        image,
        image / 255,
        image.astype(float),
        image.astype(int),
        image * np.uint16(257),
        opaque,
    ]
    scores = model.class_scores(
        [*forms, opaque[..., :3], tmp_path / "a.png", Image.fromarray(image)]
    )
    np.testing.assert_allclose(scores, scores[[0] * len(scores)], atol=1e-4)


def test_rank_and_explain_agree_with_predict(model):
    images = SMALL.test_images[:1]
    (label,), (runner_up,), (margin,) = model.rank(images)
    reason = model.explain(images[0])
    assert label == reason.label == model.predict(images)[0] != runner_up == reason.runner_up
    assert reason.margin == pytest.approx(margin, abs=1e-3)


@pytest.mark.parametrize("method", ["hamming", "patch-hamming", "patch-mlp"])
def test_the_evidence_lies_where_the_classes_differ(rng, method):
    images = rng.integers(20, 40, (12, 32, 32)).astype(np.uint8)
    images[::2, 3:11, 20:28] = 255
    reason = ImageClassifier(method).fit(images, ["spot", "plain"] * 6).explain(images[0])
    y, x = np.unravel_index(reason.evidence.argmax(), reason.evidence.shape)
    assert y < 14 and x > 17


@pytest.mark.parametrize("method", ["hamming", "mlp"])
@pytest.mark.filterwarnings("ignore:.*same bits")
def test_twelve_bits_do_as_well_as_eight(method):
    dimmed = SMALL.train_images // np.arange(1, 61, dtype=np.uint8)[:, None, None].clip(1, 6)
    scores = [
        ImageClassifier(method).fit(images, SMALL.train_labels).class_scores(images)
        for images in (dimmed, np.rint(dimmed * (4095 / 255)).astype(np.uint16))
    ]
    np.testing.assert_array_equal(*scores)


def test_masks_of_0_and_1_are_black_and_white():
    masks = (SMALL.train_images > 100).astype(np.uint8)
    model = ImageClassifier("hamming").fit(masks, SMALL.train_labels)
    assert (
        model.score(masks, SMALL.train_labels) == model.score(255 * masks, SMALL.train_labels) == 1
    )


@pytest.mark.parametrize("method", PLAIN_METHODS)
def test_one_image_a_class_of_odd_sizes(rng, method):
    images = [
        rng.integers(256, size=s, dtype=np.uint8) for s in [(40, 300), (150, 20, 3), (33, 33)]
    ]
    assert ImageClassifier(method).fit(images, [7, 8, 9]).predict(images).tolist() == [7, 8, 9]


@pytest.mark.parametrize("method", PLAIN_METHODS)
@pytest.mark.filterwarnings("ignore:.*same bits")
def test_blank_one_pixel_images(method):
    images, labels = [np.full((1, 1), v, np.uint8) for v in (0, 0, 255, 255)], [0, 0, 1, 1]
    expected = [0, 0, 0, 0] if method == "hybrid" else labels  # k-means forgets brightness
    assert ImageClassifier(method).fit(images, labels).predict(images).tolist() == expected


def test_the_default_finds_turned_shapes_and_plain_colours(rng):
    shapes = load("shapes").first(20)
    assert (
        ImageClassifier()
        .fit(shapes.train_images, shapes.train_labels)
        .score(shapes.test_images, shapes.test_labels)
        > 0.85
    )
    tints = np.array([[150, 100, 100], [100, 126, 100]] * 20)  # equal in gray
    images = (tints[:, None, None] + rng.integers(-30, 30, (40, 20, 20, 1))).astype(np.uint8)
    assert ImageClassifier().fit(images[:10], [0, 1] * 5).score(images[10:], [0, 1] * 15) == 1


def test_works_in_scikit_learn():
    assert (
        cross_val_score(ImageClassifier("hybrid"), SMALL.test_images, SMALL.test_labels, cv=2).min()
        > 0.5
    )


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        ([np.zeros((4, 4))] * 2, [1, 1], "2 to"),
        ([np.zeros((4, 4))] * 2, [1, 2, 3], "2 images but 3"),
        ([np.zeros((4, 4))] * 2, ["a", None], "missing"),
        ([np.zeros((4, 4))] * 2, ["a", np.nan], "missing"),
        ([np.full((4, 4), np.nan)] * 2, [1, 2], "NaN"),
        ([np.eye(4)] * 4, [1, "1", 2, 2], "all strings or all numbers"),
        ([np.eye(4)] * 60, np.linspace(0, 1, 60), "fractions"),
        ([np.zeros(8)] * 2, [1, 2], "shape"),
        (np.zeros((2, 8, 3)), [1, 2], "in a list"),
        ("a.png", [1, 2], "in a list"),
        (["a.png"] * 100_001, [1, 2], "at most"),
    ],
    ids=range(11),
)
def test_bad_input(images, labels, message):
    with pytest.raises(ValueError, match=message):
        ImageClassifier().fit(images, labels)


def test_all_unreadable_files_are_named():
    with pytest.raises(OSError, match=r"(?s)one\.png.*two\.png"):
        ImageClassifier().fit(["one.png", "two.png"], [1, 2])


def test_damaged_and_newer_model_files(tmp_path):
    whole, path = (MODELS / "hybrid.npz").read_bytes(), tmp_path / "model.npz"
    with np.load(MODELS / "hybrid.npz") as file:
        arrays = dict(file)
    middle = len(whole) // 2
    for content in (b"", whole[:middle], whole[:middle] + bytes(20) + whole[middle + 20 :]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"model\.npz is damaged"):
            load_model(path)
    for change, message in [
        ({"exemplars": arrays["exemplars"][:, :1]}, "damaged"),
        ({"classes": arrays["classes"].astype(object)}, "damaged"),
        ({"header": '{"version": 7}'}, "newer"),
    ]:
        np.savez(path, **arrays | change)
        with pytest.raises(ValueError, match=message):
            load_model(path)


def test_an_interrupted_save_keeps_the_old_file(tmp_path, monkeypatch):
    def interrupt(file, **arrays):
        file.write(b"half")
        raise KeyboardInterrupt

    (tmp_path / "model.npz").write_bytes(b"old")
    monkeypatch.setattr(np, "savez_compressed", interrupt)
    with pytest.raises(KeyboardInterrupt):
        load_model(MODELS / "hybrid.npz").save(tmp_path / "model.npz")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_every_image_of_a_long_list_is_scored():
    model = ImageClassifier("hamming").fit(SMALL.train_images, SMALL.train_labels)
    scores = model.class_scores(iter(np.tile(SMALL.test_images, (7, 1, 1))))
    np.testing.assert_array_equal(scores, np.tile(model.class_scores(SMALL.test_images), (7, 1)))


def test_one_colour_image_among_gray_ones_keeps_its_colour():
    gray, red = np.full((8, 8), 76, np.uint8), np.full((8, 8, 3), (255, 0, 0), np.uint8)
    assert ImageClassifier("mlp").fit([gray, gray, red], [0, 0, 1]).predict(
        [red, gray]
    ).tolist() == [1, 0]


def test_a_transparent_array_lies_on_white():
    tones = [np.full((8, 8), tone, np.uint8) for tone in (0, 140, 255)]
    model = ImageClassifier("hamming").fit(tones, ["black", "gray", "white"])
    veils = [np.full((8, 8, 4), (0, 0, 0, alpha), np.uint8) for alpha in (255, 115, 0)]
    assert model.predict(veils).tolist() == ["black", "gray", "white"]


def test_a_feature_on_its_threshold_is_not_above_it():
    tables = np.array([[5], [6]]), np.array([[0, 9]])
    assert threshold_bits(np.array([[6, 1, 9]]), tables).tolist() == [[True, False, True, False]]


@pytest.mark.filterwarnings("ignore:.*same")
def test_the_study_and_the_classifier_break_ties_alike(rng):
    exemplars, inputs = 255 * rng.integers(2, size=(2, 40, 2, 5), dtype=np.uint8)
    labels = rng.integers(5, size=40)
    matches = Matcher(fixed_levels, 2, exemplars, labels).match(inputs)
    answers = ImageClassifier("hamming", k=2).fit(list(exemplars), labels).predict(list(inputs))
    np.testing.assert_array_equal(matches.answers, answers)


@pytest.mark.parametrize("channels", [(), (3,)])
def test_an_explanation_is_drawn_where_its_evidence_lies(channels):
    evidence = np.array([[2.0, 0, -2]])
    ax = Explanation("a", "b", 1, np.full((1, 3, *channels), 99, np.uint8), 3, evidence).plot(
        Figure().subplots()
    )
    photo, marks = ax.images
    assert photo.get_array().tolist() == [[99] * 3]
    (red, _, blue, _), (*_, clear), (less_red, _, more_blue, _) = marks.to_rgba(
        marks.get_array(), marks.get_alpha()
    )[0]
    assert red > blue and more_blue > less_red and clear == 0


def test_evidence_is_as_symmetric_as_the_image():
    spot = np.pad(np.full((6, 6), 255, np.uint8), 6)
    evidence = ImageClassifier("hamming").fit([spot, 0 * spot], [0, 1]).explain(spot).evidence
    np.testing.assert_allclose(evidence, evidence[::-1, ::-1])
    assert evidence[8, 8] == pytest.approx(evidence.max()) and evidence[8, 8] > 0


@pytest.mark.parametrize(
    ("method", "entry"), [("mlp", "parameters"), ("mlp", "scale"), ("patch-hamming", "filters_0")]
)
@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_a_model_with_broken_numbers_does_not_load(tmp_path, method, entry, fault):
    with np.load(MODELS / f"{method}.npz") as file:
        arrays = dict(file)
    arrays[entry].flat[-1] = fault
    np.savez(tmp_path / "m.npz", **arrays)
    with pytest.raises(ValueError, match="damaged"):
        load_model(tmp_path / "m.npz")


def test_fractions_that_repeat_are_classes():
    model = ImageClassifier("hamming").fit(SMALL.train_images[:4], [0.5, 1.5] * 2)
    assert model.classes_.tolist() == [0.5, 1.5]


def test_too_many_bits_are_refused_before_the_images_are_read():
    images = [np.eye(96, dtype=np.uint8), "never read.png"] + [np.eye(96, dtype=np.uint8)] * 99_998
    with pytest.raises(ValueError, match="lower k"):
        ImageClassifier("hamming", k=16).fit(images, [0, 1] * 50_000)


def test_too_many_pixels_are_reduced_further_in_training_and_after(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_THUMBNAIL_BYTES", 60 * 14 * 14)
    ImageClassifier("hamming").fit(SMALL.train_images, SMALL.train_labels).save(tmp_path / "m")
    best = load_model(tmp_path / "m").class_scores(SMALL.train_images).max(axis=1)
    assert set(best) == {3 * 14 * 14}


@pytest.mark.parametrize("name", ["fashion", "waste"])
def test_one_image_is_never_taken_for_many(name):
    data, photo = load(name).first(20), load("waste").test_images[0]
    model = ImageClassifier("hamming").fit(data.train_images, data.train_labels)
    for one in (photo, photo.transpose(2, 0, 1), photo[..., :2], photo.tolist(), photo[0].tolist()):
        with pytest.raises(ValueError, match="put a single one in a list"):
            model.predict(one)
    for three in (data.test_images[:3], data.test_images[:3].tolist(), list(photo.T)):
        assert len(model.predict(three)) == 3


def test_fit_transform_takes_an_iterator():
    rows = ImageClassifier("hamming").fit_transform(iter(SMALL.train_images), SMALL.train_labels)
    assert rows.shape == (60, 3 * 28 * 28)
