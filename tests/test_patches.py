"""The patch methods: their stages against plain ones, and what they must learn."""

import pickle
import zlib

import numpy as np
import pytest
from benchmarks.notebook_code import definitions
from PIL import Image, ImageDraw
from scipy import ndimage
from sklearn.kernel_ridge import KernelRidge

from hamnet import ImageClassifier
from hamnet.classifier import histograms, random_features, trained_heads
from hamnet.classifier.estimator import fit_methods
from hamnet.classifier.learned_features import LearnedFeatures
from hamnet.classifier.methods import PATCH_METHODS
from hamnet.classifier.patches import cross_validation, encoder
from hamnet.classifier.patches.pooling import PEAK, Block
from hamnet.classifier.patches.search import choose_hyperparameters
from hamnet.classifier.patches.views import View, with_margin
from hamnet.images.distortions import CORRUPTIONS, corrupt
from hamnet.pixels import to_uint8
from hamnet.preprocessing import smooth
from hamnet.study.datasets import as_batch, load

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("k", "stride"), [(32, 1), (5, 1), (48, 2), (64, 3)])
def test_pooled_responses_are_the_plain_ones(rng, k, stride):
    images = load("waste").gray().train_images[:3, :48]
    filters = 0.2 * rng.standard_normal((6, 6, k), np.float32)
    # The library's patches hold their pixels by their place within a stride first.
    reordered = filters.reshape(6 // stride, stride, 6 // stride, stride, k).transpose(
        1, 3, 0, 2, 4
    )
    block = Block(View(48, 1, margin=False, stride=stride), reordered.reshape(36, k), (1, PEAK))
    ours = block.encode(as_batch(images)).reshape(3, 2, -1)[..., : 2 * k]
    responses = definitions("07").respond(
        definitions("07").cut_patches(images)[:, ::stride, ::stride], filters.reshape(36, k)
    )
    np.testing.assert_allclose(ours[:, 0], 128 * np.sqrt(responses.mean(axis=(1, 2))), atol=0.51)
    windows = np.lib.stride_tricks.sliding_window_view(images.astype(float), (6, 6), axis=(1, 2))
    windows = windows[:, ::stride, ::stride]
    floor = (0.15 * np.ptp(images, axis=(1, 2))[:, None, None]) ** 2 + 0.1
    raw = np.tensordot(windows - windows.mean(axis=(3, 4), keepdims=True), filters)
    raw /= np.sqrt(windows.var(axis=(3, 4)) + floor)[..., None]
    peaks = np.concatenate([raw, -raw], axis=3).max(axis=(1, 2)).clip(0)
    np.testing.assert_allclose(ours[:, 1], np.minimum(128 * np.sqrt(peaks / 2), 255), atol=0.6)


def test_the_hidden_layer_is_a_sparse_matrix_and_a_threshold(rng):
    features, widths = rng.integers(256, size=(7, 30), dtype=np.uint8), (10, 20)
    layer = random_features.RandomFeatures(
        *random_features.standardizing(features, widths), widths, (50, 70), seed=3
    )
    assert layer.sources[:50].max() == 9 and layer.sources[50:].min() == 10
    z = ((features - layer.shift) * layer.scale)[:, layer.sources]
    sums = (z[..., :8].sum(axis=2) - z[..., 8:].sum(axis=2)) / 4
    np.testing.assert_allclose(layer(features), np.clip(48 * (sums - 0.25), 0, 255), atol=1)


def test_colour_histograms_count_hues_in_all_and_in_the_middle():
    image = np.pad(np.full((8, 8, 3), (0, 0, 255), np.uint8), [(4, 4), (4, 4), (0, 0)])
    whole, middle = (
        f(as_batch(image[None]))[0, :32] for f in (histograms.colors, histograms.central_colors)
    )
    assert {hue: whole[hue] for hue in whole.nonzero()[0]} == {0: 221, 21: 128}  # roots of ¾ and ¼
    assert middle.nonzero()[0].tolist() == [21]


def test_lbp_ignores_turns_and_finds_the_dimmest_pixels(rng):
    image = rng.integers(256, size=(60, 60), dtype=np.uint8)
    plain, turned = histograms.lbp(as_batch(np.array([image, np.rot90(image)])))
    np.testing.assert_array_equal(plain, turned)
    dimmest = np.mean(image == ndimage.minimum_filter(image, 3, mode="nearest"))
    assert plain[35] == round(510 * np.sqrt(dimmest))


def test_held_out_scores_are_those_of_training_without_the_image_its_group_and_their_copies(rng):
    points, labels = rng.normal(size=(24, 5)), np.arange(12) % 3
    kernel = np.exp(-((points - points[:, None]) ** 2).mean(axis=2))
    together = np.eye(12, dtype=bool) | (rng.random((12, 12)) < 0.15)
    scores = cross_validation.held_out_scores(kernel, labels, together)
    for image, stays in enumerate(~np.tile(together, 2)):
        model = KernelRidge(2 * cross_validation.RIDGE, kernel="precomputed")
        model.fit(kernel[stays][:, stays], np.eye(3)[np.tile(labels, 2)][stays])
        np.testing.assert_allclose(
            scores[image], model.predict(kernel[[image]][:, stays])[0], atol=1e-4
        )


def test_other_exposures_of_a_photograph_are_held_out_with_it():
    photos = load("waste").gray().train_images[:8]
    exposures = to_uint8(photos.repeat(3, axis=0) * np.tile([1, 0.7, 0.5], 8)[:, None, None])
    together = cross_validation.held_out_together(
        as_batch(exposures), np.arange(24) // 12, np.arange(24)
    )
    assert together[np.kron(np.eye(8), np.ones((3, 3))) > 0].all() and not together[:12, 12:].any()


def hooks(rng, count, turned, mirrored_class):
    """Class 0 is an L; class 1 is its mirror image, or else a T."""
    strokes = [
        [(-1, -2), (-1, 2), (1, 2)],
        [(1, -2), (1, 2), (-1, 2)] if mirrored_class else [(0, 2), (0, -2), (-1, -2), (1, -2)],
    ]
    images = []
    for n in range(count):
        canvas, points = Image.new("L", (28, 28)), 14 + 4.5 * np.array(strokes[n % 2])
        ImageDraw.Draw(canvas).line(
            (points + rng.normal(0, 1, points.shape)).ravel().tolist(), 255, 2
        )
        images.append(np.rot90(canvas, rng.integers(4) * turned))
    return as_batch(np.array(images)), np.arange(count) % 2


def chosen_augmentations(batch, labels, rng):
    return choose_hyperparameters(batch, labels, np.arange(len(labels)), rng).augmentations


def test_the_search_finds_which_symmetries_keep_a_class(rng):
    assert "mirror" not in chosen_augmentations(*hooks(rng, 40, False, True), rng)
    assert "quarter turn" in chosen_augmentations(*hooks(rng, 24, True, False), rng)
    stripes = np.array(
        [np.rot90(smooth(rng.integers(256, size=(1, 28)).repeat(28, 0)), n % 2) for n in range(20)]
    )
    changes = chosen_augmentations(as_batch(to_uint8(stripes)), np.arange(20) % 2, rng)
    assert "quarter turn" not in changes and {"exposure jitter", "corruption"} <= changes


@pytest.mark.parametrize(
    "change",
    [lambda image: to_uint8(0.85 * image), lambda image: to_uint8(smooth(image, 0.7))],
    ids=["darker", "blurred"],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_change_of_camera_is_not_trained_away_where_it_is_the_class(change, seed):
    tiles = load("textures")
    grass = tiles.train_images[tiles.train_labels == "grass"][:100]
    images, labels = [change(x) if n % 2 else x for n, x in enumerate(grass)], np.arange(100) % 2
    model = ImageClassifier(random_state=seed).fit(images[:40], labels[:40])
    assert model.score(images[40:], labels[40:]) > 0.85


@pytest.mark.parametrize("image_count", [40, 140])
def test_search_keeps_corruption_with_every_seed_on_textures(image_count):
    tiles = load("textures").draw(image_count, 10, np.random.default_rng(0))
    labels = np.unique(tiles.train_labels, return_inverse=True)[1]
    for seed in range(5):
        rng = np.random.default_rng(seed)
        assert "corruption" in chosen_augmentations(as_batch(tiles.train_images), labels, rng)


def test_search_keeps_corruption_if_shape_separates_classes_that_also_differ_in_blur():
    """Corruption hides the blur, but the bar's position still gives the class."""
    tiles = load("textures")
    images = tiles.train_images[tiles.train_labels == "grass"][:60].copy()
    images[1::2] = [to_uint8(smooth(image, 0.7)) for image in images[1::2]]
    images[0::2, 4:10, 4:28] = 255
    images[1::2, 22:28, 4:28] = 255
    for seed in range(5):
        rng = np.random.default_rng(seed)
        assert "corruption" in chosen_augmentations(as_batch(images), np.arange(60) % 2, rng)


def test_mild_damage_costs_little(rng):
    shapes = load("shapes").first(50).sample(100)
    model = ImageClassifier().fit(shapes.train_images, shapes.train_labels)
    for kind in CORRUPTIONS:
        corrupted = [corrupt(image, kind, rng) for image in shapes.test_images]
        assert model.score(corrupted, shapes.test_labels) >= 0.88, kind


def test_a_defect_too_fine_for_96_pixels_is_found(rng):
    images = to_uint8(rng.normal(128, 3, (40, 192, 192)))
    for image in images[::2]:
        y, x = rng.integers(10, 170, 2)
        image[y : y + 8, x : x + 8] += np.tile(np.uint8([30, 226]), (8, 4))  # ±30, as bytes wrap
    labels = np.arange(40) % 2
    assert ImageClassifier().fit(images[:16], labels[:16]).score(images[16:], labels[16:]) > 0.9


def test_fitting_both_methods_at_once_gives_the_same_models(fashion):
    data = fashion.first(20).sample(30)
    for method, model in fit_methods(
        PATCH_METHODS, data.train_images, data.train_labels, 4
    ).items():
        alone = ImageClassifier(method, random_state=4).fit(data.train_images, data.train_labels)
        np.testing.assert_array_equal(*(m.class_scores(data.test_images) for m in (model, alone)))


@pytest.mark.parametrize(("per_class", "is_random"), [(200, False), (400, True)])
def test_many_images_are_learned_by_descent(monkeypatch, fashion, per_class, is_random):
    monkeypatch.setattr(encoder, "MANY_IMAGES", 100)
    monkeypatch.setattr(encoder, "MANY_PER_CLASS", per_class)
    monkeypatch.setattr(encoder, "MAX_SOLVED_IMAGES", 100)
    monkeypatch.setattr(trained_heads, "MAX_SOLVED_ROWS", 1000)
    monkeypatch.setattr(encoder, "MAX_ROWS", 3200)
    # As in a large set, under a tenth is held out. With half, the probabilities are a weaker net's.
    data = fashion.first(3100)
    for model in fit_methods(PATCH_METHODS, data.train_images, data.train_labels).values():
        assert bool(model.model_.encoder.random_features) == is_random
        chances = model.predict_proba(data.test_images)
        accuracy = np.mean(model.classes_[chances.argmax(axis=1)] == data.test_labels)
        assert accuracy > 0.85
        assert abs(chances.max(axis=1).mean() - accuracy) < 0.04
        saved = pickle.loads(pickle.dumps(model))
        np.testing.assert_allclose(
            saved.predict_proba(data.test_images[:50]), chances[:50], atol=1e-4
        )
        assert 0.9 < model.familiar(data.test_images[:500]).mean() < 1
        assert not model.familiar([np.zeros((28, 28), np.uint8)]).any()


def test_a_rounded_hidden_layer_gives_nearly_the_same_outputs_in_few_bytes(rng):
    features = rng.integers(256, size=(200, 3000), dtype=np.uint8)
    shift, scale = features.mean(axis=0, dtype="f"), rng.uniform(0.01, 0.02, 3000).astype("f")
    weights = (rng.normal(size=(3000, 8)) * np.geomspace(0.01, 1, 8)).astype("f")
    biases = 20 * weights.std(axis=0)
    outputs = np.maximum((features - shift) * scale @ weights + biases, 0)
    layer = LearnedFeatures.rounded(shift, scale, weights, biases, outputs.max(axis=0))
    errors = layer(features) / layer.gains - outputs
    # Rounding to steps of one standard deviation leaves 1 / √12 of it, or 0.29.
    assert (errors.std(axis=0) < 0.4 * outputs.std(axis=0)).all()
    assert (abs(errors.mean(axis=0)) < 0.1 * outputs.mean(axis=0)).all()
    assert 8 * len(zlib.compress(layer.weights.tobytes())) < 3 * weights.size


@pytest.mark.parametrize("size", [(28, 28), (96, 72), (10, 90)])
def test_the_margin_repeats_the_border(rng, size):
    pixels = rng.integers(256, size=(1, *size, 3), dtype=np.uint8)
    samples = max(1, round(1.1 * np.sqrt(np.prod(size) / 31 / 20) + 0.1))
    places = [
        (1.1 * ((np.arange(n * samples) + 0.5) / n / samples - 0.5) + 0.5) * old - 0.5
        for n, old in zip((31, 20), size, strict=True)
    ]
    grid = np.meshgrid(*places, indexing="ij")
    fine = ndimage.map_coordinates(pixels[0, ..., 2], grid, float, order=1, mode="nearest")
    expected = fine.reshape(31, samples, 20, samples).mean(axis=(1, 3))
    np.testing.assert_allclose(with_margin(pixels, (31, 20))[0, 2], expected, atol=1e-3)
