from dataclasses import astuple
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.spatial.distance import cdist
from skimage.filters import threshold_otsu
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from hamnet import kmeans, kmeans_gray
from hamnet.coding import kmeans_levels
from hamnet.gray_levels import optimal_gray

small_images = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12))


@pytest.mark.parametrize(("n", "d", "k"), [(50, 1, 3), (999, 5, 7), (9000, 40, 33), (7, 2, 1)])
def test_matches_scikit_learn_from_the_same_start(rng, n, d, k):
    samples = rng.normal(size=(n, d)) + 5 * rng.integers(3, size=(n, 1))
    ours = kmeans(samples, k, init="first")
    theirs = KMeans(k, init=samples[:k], n_init=1, tol=0, max_iter=1000).fit(samples)
    np.testing.assert_allclose(ours.centers, theirs.cluster_centers_, atol=1e-9)
    np.testing.assert_array_equal(ours.labels, theirs.labels_)
    assert ours.n_iter == theirs.n_iter_
    assert ours.inertia == pytest.approx(theirs.inertia_)


@given(small_images, st.integers(1, 9), st.sampled_from(["first", "random", "k-means++"]))
def test_the_histogram_gives_what_the_pixels_give(image, k, init):
    fast, plain = kmeans_gray(image, k, init=init), kmeans(image.reshape(-1, 1), k, init=init)
    np.testing.assert_array_equal(fast.centers[fast.labels].ravel(), plain.centers[plain.labels, 0])
    assert fast.n_iter == plain.n_iter
    assert fast.inertia == pytest.approx(plain.inertia)
    assert (np.diff(fast.centers) > 0).all()
    assert len(fast.centers) == min(k, len(np.unique(image)))


@pytest.mark.parametrize("dtype", [np.uint16, np.int64, np.float32])
def test_other_pixel_types_and_large_images(camera, dtype):
    large = np.tile(camera, (9, 9)).astype(dtype)
    found, expected = kmeans_gray(large, 4), kmeans_gray(camera, 4)
    np.testing.assert_allclose(found.centers, expected.centers)
    np.testing.assert_array_equal(found.labels, np.tile(expected.labels, (9, 9)))


@given(st.lists(st.integers(0, 255), min_size=4, max_size=9, unique=True), st.integers(1, 4))
def test_the_optimum_is_the_best_of_all_cuts(values, k):
    ordered = np.sort(values)
    best = min(
        sum(part.var() * len(part) for part in np.split(ordered, list(cuts)))
        for cuts in combinations(range(1, len(values)), k - 1)
    )
    found = optimal_gray(values, k)
    assert found.inertia == pytest.approx(best, abs=1e-7)
    assert ((found.centers[found.labels] - values) ** 2).sum() == pytest.approx(best, abs=1e-7)


def test_the_optimum_for_two_is_otsus_threshold(camera):
    np.testing.assert_array_equal(optimal_gray(camera, 2).labels, camera > threshold_otsu(camera))


def test_first_means_the_first_distinct_samples():
    samples = np.array([5] * 500 + [9, 5, 1, 7])[:, None]
    assert kmeans(samples, 3, init="first").history[0].ravel().tolist() == [5, 9, 1]


def test_an_empty_cluster_gets_the_worst_fitted_sample():
    found = kmeans([[0], [1], [2], [50]], 3, init=[[0], [2], [1000]])
    assert sorted(found.centers.ravel()) == [0.5, 2, 50]


def test_far_from_the_origin_nothing_is_lost():
    found = kmeans(1e12 + np.array([[0], [1], [10], [11]]), 2, init="first")
    assert found.labels.tolist() == [0, 0, 1, 1]


def test_stopping_early_is_not_silent(camera):
    with pytest.warns(UserWarning, match="not converged"):
        assert not kmeans_gray(camera, 4, max_iter=2).converged


@pytest.mark.parametrize(
    ("samples", "k", "options"),
    [
        ([[np.nan], [1]], 1, {}),
        ([1, 2], 1, {}),
        (np.zeros((0, 2)), 1, {}),
        ([[1], [2]], 0, {}),
        ([[1], [2]], 1.5, {}),
        ([[1], [2]], 2, {"init": "best"}),
        ([[1], [2]], 2, {"init": [[1, 2]]}),
    ],
)
def test_bad_input(samples, k, options):
    with pytest.raises(ValueError, match="must"):
        kmeans(samples, k, **options)


@pytest.mark.parametrize("seed", range(10))
def test_the_default_start_finds_blobs_that_are_sorted_by_class(seed):
    samples, truth = make_blobs(1000, centers=5, cluster_std=0.3, random_state=1, shuffle=False)
    least = sum(len(samples) / 5 * samples[truth == n].var(axis=0).sum() for n in range(5))
    assert kmeans(samples, 5, random_state=seed).inertia <= least * 1.001


@pytest.mark.parametrize(("d", "k"), [(2, 150), (7, 70), (40, 33)])
@pytest.mark.parametrize("kind", [np.float32, float])
def test_skipping_distances_changes_no_pass(rng, d, k, kind):
    samples = rng.normal(size=(3000, d)).astype(kind)
    history = kmeans(samples, k, init="first").history
    for before, after in pairwise(history):
        nearest = cdist(samples, before).argmin(axis=1)
        means = [samples[nearest == j].mean(axis=0, dtype=float) for j in range(k)]
        np.testing.assert_allclose(after, means, atol=1e-5)


def test_a_huge_sample_that_leaves_a_cluster_leaves_its_mean_exact():
    samples = np.array([[0.1], [0.2], [0.4], [1e18], [1.5e18]])
    found = kmeans(samples, 2, init=[[0], [2.5e18]])
    assert found.centers[0, 0] == pytest.approx(0.7 / 3)


@given(st.integers(0, 10_000), st.integers(2, 8), st.sampled_from([6, 20, 256]))
def test_the_hybrids_compiled_loop_is_kmeans_gray(seed, k, levels):
    image = np.random.default_rng(seed).integers(levels, size=(1, 9, 11), dtype=np.uint8)
    quick, general = kmeans_levels(image, k), kmeans_levels(image.astype(np.uint16), k)
    for ours, theirs in zip(astuple(quick), astuple(general), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("init", ["first", "k-means++"])
def test_tiny_single_floats_are_still_told_apart(rng, init):
    truth = np.arange(40) % 2
    samples = (1e-24 * (truth[:, None] + rng.normal(1, 0.01, (40, 2)))).astype(np.float32)
    labels = kmeans(samples, 2, init=init).labels
    np.testing.assert_array_equal(labels != labels[0], truth)
