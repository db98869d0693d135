"""The mean probability stays near the accuracy when the training set changes in an ordinary way."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from hamnet import ImageClassifier, cli, load_model
from hamnet.classifier import trained_heads, training_set
from hamnet.classifier.patches import encoder, search
from hamnet.pixels import to_uint8
from hamnet.preprocessing import resize
from hamnet.study.datasets import load

pytestmark = pytest.mark.slow

MAX_GAP = 0.05
IMAGES_PER_CLASS = 50
FASHION = load("fashion")


def draw_training_set(seed, class_count=6, images_per_class=IMAGES_PER_CLASS):
    """Return the images and labels of randomly chosen Fashion classes, sorted by class."""
    rng = np.random.default_rng(seed)
    classes = rng.choice(np.unique(FASHION.train_labels), class_count, replace=False)
    rows = np.concatenate(
        [
            rng.choice(np.flatnonzero(FASHION.train_labels == label), images_per_class, False)
            for label in classes
        ]
    )
    return FASHION.train_images[rows], FASHION.train_labels[rows]


def assert_calibrated(model, images, labels):
    answers = model.answers(images)
    accuracy = np.mean(answers.label == labels)
    assert accuracy > 0.65  # a model that guesses would be calibrated too
    assert answers.probability.mean() == pytest.approx(accuracy, abs=MAX_GAP)


def assert_calibrated_on_fashion(model, labels):
    rows = np.isin(FASHION.test_labels, labels)
    assert_calibrated(model, FASHION.test_images[rows], FASHION.test_labels[rows])


def write_images(root, directories, images):
    paths = [root / directory / f"{index}.png" for index, directory in enumerate(directories)]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return paths


@pytest.mark.parametrize(
    ("seed", "moved_count", "other_directory"),
    [(0, 49, ""), (1, 49, "2025"), (2, 37, ""), (3, 25, ""), (4, 37, "2025"), (5, 25, "2025")],
)
def test_calibration_survives_moving_files_into_subdirectories(
    tmp_path, seed, moved_count, other_directory
):
    images, labels = draw_training_set(seed)
    is_moved = np.arange(len(labels)) % IMAGES_PER_CLASS < moved_count
    directories = labels + "/" + np.where(is_moved, "2024", other_directory)
    model = ImageClassifier().fit(write_images(tmp_path, directories, images), labels)
    assert_calibrated_on_fashion(model, labels)


@pytest.mark.parametrize(
    ("seed", "method", "added_count"),
    [(0, "patch-mlp", 1), (1, "patch-hamming", 2), (2, "hybrid", 1), (3, "mlp", 5)],
)
def test_calibration_survives_adding_a_tiny_class(seed, method, added_count):
    images, labels = draw_training_set(seed, class_count=4, images_per_class=150)
    rows = np.r_[: 3 * 150 + added_count]
    model = ImageClassifier(method).fit(images[rows], labels[rows])
    assert_calibrated_on_fashion(model, labels[: 3 * 150])


@pytest.mark.parametrize(
    ("method", "thresholds"),
    [
        ("patch-mlp", {}),
        ("patch-mlp", {(search, "SAMPLE"): 700}),
        ("patch-mlp", {(training_set, "CALIBRATION_IMAGES"): 700}),
        ("patch-mlp", {(trained_heads, "MAX_SOLVED_ROWS"): 1000}),
        ("patch-mlp", {(encoder, "MANY_IMAGES"): 600, (encoder, "MANY_PER_CLASS"): 50}),
        ("patch-hamming", {(encoder, "MANY_IMAGES"): 600, (encoder, "MANY_PER_CLASS"): 50}),
        ("mlp", {}),
    ],
)
def test_calibration_survives_size_thresholds_with_classes_of_one_group(
    monkeypatch, method, thresholds
):
    """Six classes span 50 groups. Two small classes each lie within one of those groups."""
    for (module, name), value in thresholds.items():
        monkeypatch.setattr(module, name, value)
    images, labels = draw_training_set(0, class_count=8, images_per_class=110)
    rows = np.r_[:660, 660:670, 770:780]
    groups = np.r_[np.arange(660) % 50, [0] * 10, [1] * 10]
    model = ImageClassifier(method).fit(images[rows], labels[rows], groups)
    assert_calibrated_on_fashion(model, labels[:660])


@pytest.mark.parametrize("image_count", [2990, 3010])
def test_calibration_survives_the_mlp_changing_to_a_single_fold(image_count):
    subset = FASHION.first(image_count)
    model = ImageClassifier("mlp").fit(subset.train_images, subset.train_labels)
    assert_calibrated_on_fashion(model, subset.train_labels)


def photograph_parts(scene, image_count, rng, is_position_fixed):
    """Return noisy shots of one scene, of which every second has a dark defect, and the labels."""
    images = rng.normal(resize(scene, (96, 96)), 4, (image_count, 96, 96))
    for image in images[1::2]:
        top, left = (40, 40) if is_position_fixed else rng.integers(80, size=2)
        image[top : top + 3, left : left + 16] -= 60
    return to_uint8(images), np.resize(["good", "scratched"], image_count)


@pytest.mark.parametrize("is_position_fixed", [False, True])
def test_calibration_survives_parts_in_one_fixture(tmp_path, camera, rng, is_position_fixed):
    images, labels = photograph_parts(camera, 120, rng, is_position_fixed)
    write_images(tmp_path / "parts", labels, images)
    assert cli.main(["train", str(tmp_path / "parts"), "--out", str(tmp_path / "model")]) == 0
    model = load_model(tmp_path / "model")
    assert_calibrated(model, *photograph_parts(camera, 400, rng, is_position_fixed))


def photograph_cells(image_count, rng):
    """Return cells of three designs, which resemble each other more than they do their class."""
    images = np.full((image_count, 96, 96), 150.0)
    labels = rng.integers(2, size=image_count)
    for image, label in zip(images, labels, strict=True):
        for row in np.linspace(0, 93, rng.integers(4, 7)).astype(int):
            image[row : row + 3] = 60
        image += ndimage.gaussian_filter(rng.normal(0, 25, image.shape), 2)
        is_mislabelled = rng.random() < 0.12
        if label != is_mislabelled:
            top, left = rng.integers(8, 70, size=2)
            image[top : top + 18, left : left + 2] -= rng.uniform(20, 60)
    return to_uint8(rng.normal(images, 3)), labels


def test_calibration_survives_images_that_resemble_each_other_across_classes(rng):
    model = ImageClassifier().fit(*photograph_cells(350, rng))
    assert_calibrated(model, *photograph_cells(600, rng))


def test_calibration_survives_long_bursts_of_one_scene_per_class(burst):
    scenes = load("waste").train_images[:2]
    model = ImageClassifier().fit(burst(scenes, 40), np.repeat([0, 1], 40))
    answers = model.answers(burst(scenes, 40))
    assert np.median(answers.probability) > 0.95
    assert not model.familiar(load("waste").train_images[2:50]).any()


@pytest.mark.parametrize("is_in_fixture", [False, True])
def test_calibration_finds_bursts_with_random_labels_unlearnable(burst, camera, rng, is_in_fixture):
    scenes = load("waste").gray().train_images[:24]
    if is_in_fixture:
        scenes = 0.8 * resize(camera, scenes.shape[1:]) + 0.2 * scenes
    images = burst(scenes, 6)
    model = ImageClassifier().fit(images, rng.permutation(24).repeat(6) % 2)
    assert model.answers(images).probability.mean() < 0.85


def test_calibration_finds_flipped_copies_with_meaningless_labels_unlearnable(rng):
    photos = load("waste").train_images[:24]
    images = np.concatenate([photos, photos[:, ::-1], photos[:, :, ::-1], photos[:, ::-1, ::-1]])
    model = ImageClassifier().fit(images, np.tile(rng.permutation(24) % 2, 4))
    assert model.answers(images).probability.mean() < 0.85
