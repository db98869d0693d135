"""Unrelated images are unfamiliar, and new images of the classes are not."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from hamnet import ImageClassifier
from hamnet.classifier import novelty
from hamnet.pixels import to_uint8
from hamnet.study.datasets import as_batch, load, photographs

pytestmark = pytest.mark.slow


def load_unrelated_images():
    gray_images = [load(name).test_images[:10] for name in ("fashion", "textures", "shapes")]
    color_crops = [
        photo[top : top + 128, top : top + 96]
        for photo in (data.astronaut(), data.coffee(), data.chelsea())
        for top in range(0, 160, 32)
    ]
    return [*photographs().values(), *color_crops, *(x for stack in gray_images for x in stack)]


@pytest.mark.parametrize("images_per_class", [5, 15, 50])
def test_novelty_keeps_unrelated_images_from_varied_photographs(images_per_class):
    waste = load("waste")
    classes = ["cardboard", "glass", "metal"]
    own_images = waste.test_images[np.isin(waste.test_labels, classes)]
    familiar_fractions = []
    sorted_fractions = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        by_class = [rng.permutation(np.flatnonzero(waste.train_labels == c)) for c in classes]
        rows = np.concatenate([indices[:images_per_class] for indices in by_class])
        model = ImageClassifier().fit(waste.train_images[rows], waste.train_labels[rows])
        familiar_fractions.append(model.familiar(own_images).mean())
        sorted_fractions.append(np.mean(model.answers(load_unrelated_images()).probability >= 0.7))
    assert np.mean(familiar_fractions) >= 0.85
    assert np.mean(sorted_fractions) <= 0.1


def test_novelty_bits_tell_an_extreme_feature_from_a_high_one():
    """A bit at the median would be the same for both."""
    waste = load("waste")
    model = ImageClassifier().fit(waste.train_images[:30], waste.train_labels[:30]).model_
    batch = as_batch(waste.test_images[:30])
    features = model.encoder(batch)
    amplified = np.minimum(4 * features.astype(int), 255)
    detector = model.calibration.novelty_detector
    scores = model.head.scores(features)
    assert np.mean(detector.score_novelty(batch, features, scores) > 1) < 0.3
    assert np.mean(detector.score_novelty(batch, amplified, scores) > 1) > 0.9


def test_novelty_flags_a_small_new_pattern_on_a_known_texture(rng):
    """A short streak changes the peak responses, and little else."""

    def draw_textures(image_count, sigma):
        noise = rng.normal(0, 40 * sigma, (image_count, 96, 96))
        return 128 + ndimage.gaussian_filter(noise, sigma, axes=(1, 2))

    images = to_uint8(np.concatenate([draw_textures(30, 1), draw_textures(30, 2)]))
    model = ImageClassifier().fit(images, np.repeat([0, 1], 30))
    queries = draw_textures(100, 2)
    assert model.familiar(to_uint8(queries)).mean() > 0.85
    queries[:, 40:42, 30:38] += 60
    assert model.familiar(to_uint8(queries)).mean() < 0.15


def test_novelty_radii_cover_the_stated_fraction_of_new_points(rng):
    """Each of two tests sees independent Gaussian points, whose spread differs by class."""
    labels = np.arange(2600) % 2
    points = rng.normal(50 * labels[:, None], 10 + 20 * labels[:, None], (2, 2600, 20))
    distances = np.array([novelty._compute_squared_distances(x, x[:600]) for x in points])
    radii = novelty._fit_radii(distances[:, :600], labels[:600], np.arange(600), np.ones(600, bool))
    is_familiar = (distances[:, 600:] <= radii[:, None]).any(axis=2).all(axis=0)
    assert is_familiar.mean() == pytest.approx(novelty.COVERAGE, abs=0.025)
    assert min(is_familiar[0::2].mean(), is_familiar[1::2].mean()) > 0.88
