"""Each of the papers' modules opens with a plain definition. The fast paths are held to them."""

import ast

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamnet import MLP, HammingMaxnet, correlation, kmeans, kmeans_gray, maxnet, psnr
from hamnet.backprop import Network, plain_gradient
from hamnet.cluster_search import ClusteredBits, plain_two_stages
from hamnet.clustering import plain_kmeans
from hamnet.coding import cut_at, fixed_levels, kmeans_levels, plain_bits
from hamnet.competition import plain_maxnet
from hamnet.descent import descend, plain_descent
from hamnet.features import color, moments, texture
from hamnet.geometry import plain_pose, straighten
from hamnet.gray_levels import plain_kmeans_gray
from hamnet.hamming import plain_scores
from hamnet.kernels.stored_bits import pack_bits
from hamnet.mlp import plain_epoch
from hamnet.preprocessing import normalize, plain_normalize
from hamnet.similarity import plain_correlation, plain_psnr
from hamnet.study import ROOT

generators = st.integers(0, 10_000).map(np.random.default_rng)
MODULES = ["clustering", "gray_levels", "coding", "exemplars", "hamming", "competition"]
MODULES += ["cluster_search", "geometry"]
MODULES += ["similarity", "preprocessing", "backprop", "descent", "mlp"]
MODULES += ["features/color", "features/texture", "features/moments"]


@pytest.mark.parametrize("module", MODULES)
def test_a_module_opens_with_a_definition_that_a_notebook_shows(module):
    body = ast.parse((ROOT / f"lib/hamnet/{module}.py").read_text("utf-8")).body
    first = next(n for n in body[1:] if not isinstance(n, ast.Import | ast.ImportFrom))
    assert first.name.startswith("plain_")
    assert any(f"def {first.name}(" in p.read_text("utf-8") for p in ROOT.glob("notebooks/*.ipynb"))


@given(generators, st.integers(1, 4), st.integers(1, 40))
def test_kmeans(rng, k, dimensions):
    samples = rng.normal(size=(300, dimensions))
    np.testing.assert_allclose(kmeans(samples, k, init="first").centers, plain_kmeans(samples, k))


@given(generators, st.integers(1, 5))
def test_kmeans_on_gray_levels(rng, k):
    image = np.append(rng.permutation(256), rng.integers(90, size=244)).astype(np.uint8)
    np.testing.assert_allclose(kmeans_gray(image, k).centers, plain_kmeans_gray(image, k))


@given(generators, st.integers(2, 16))
def test_bits(rng, k):
    image = rng.integers(256, size=(30, 20), dtype=np.uint8)
    centers = kmeans_gray(image, k).centers
    cuts = {fixed_levels: 256 * np.arange(1, k) / k - 1e-9}
    cuts[kmeans_levels] = (centers[1:] + centers[:-1]) / 2
    off_the_cuts = np.tile(~np.isin(image.ravel(), cuts[kmeans_levels]), k - 1)
    for coding, thresholds in cuts.items():
        same = coding(image[None], k).bits[0] == plain_bits(image, thresholds)
        assert same[off_the_cuts].all()
        np.testing.assert_array_equal(
            cut_at(image[None], thresholds).bits[0], plain_bits(image, thresholds)
        )
    np.testing.assert_allclose(cut_at(image[None], cuts[kmeans_levels]).tones[0], centers, atol=1)


@given(generators, st.integers(1, 6))
def test_the_search_in_two_stages(rng, n_probe):
    exemplars, inputs = rng.random((2, 30, 70)) < 0.5
    representative_of = np.append(np.arange(5), rng.integers(5, size=25))
    search = ClusteredBits(pack_bits(exemplars), np.arange(30), 70, representative_of, n_probe)
    plain = [
        plain_two_stages(s, representative_of, n_probe) for s in plain_scores(inputs, exemplars)
    ]
    assert search.nearest(inputs).tolist() == plain


@given(st.floats(0, np.pi), st.integers(22, 38), st.integers(32, 58))
def test_a_straightened_object_is_central_and_upright(angle, row, column):
    y, x = np.indices((60, 90)) - np.array([row, column])[:, None, None]
    along, across = y * np.cos(angle) + x * np.sin(angle), x * np.cos(angle) - y * np.sin(angle)
    image = np.where((along / 16) ** 2 + (across / 6) ** 2 < 1, 30, 200).astype(np.uint8)
    assert np.sin(plain_pose(200 - image)[2] - angle) == pytest.approx(0, abs=0.05)
    *center, turned = plain_pose(200 - straighten(image[None])[0])
    assert center == pytest.approx([44.5, 44.5], abs=0.5) and abs(turned) < 0.05


@given(generators, st.integers(1, 300))
def test_hamming_layer_and_maxnet(rng, bits):
    exemplars, inputs = rng.random((2, 9, bits)) < 0.5
    scores = HammingMaxnet().fit(exemplars, np.arange(9)).matching_scores(inputs)
    np.testing.assert_array_equal(scores, plain_scores(inputs, exemplars))
    trace = plain_maxnet(scores[0].astype(float), 0.1)
    assert maxnet(scores[0], 0.1)[:2] == (trace[-1].argmax(), len(trace) - 1)


@given(generators)
def test_measures_of_images(rng):
    a, b = rng.integers(20, 200, (2, 9, 14), dtype=np.uint8)
    x, y = a.astype(float), b.astype(float)
    assert psnr(a, b) == pytest.approx(plain_psnr(x, y))
    assert correlation(a, b) == pytest.approx(plain_correlation(x, y))
    np.testing.assert_allclose(normalize(a, 3, 99), plain_normalize(x, 3, 99))
    np.testing.assert_allclose(
        color.describe(a[None, ..., None])[0, :3], color.plain_moments(x / 255), atol=1e-6
    )
    fast, _ = moments.central_moments(x, np.arange(9), np.arange(14))
    plain = [[moments.plain_moment(x, p, q) for q in range(4)] for p in range(4)]
    np.testing.assert_allclose(fast, plain, atol=1e-6)


@given(generators, st.sampled_from(list(texture.DIRECTIONS)), st.integers(1, 4))
def test_cooccurrence(rng, angle, distance):
    image = rng.integers(5, size=(6, 9))
    down, right = distance * np.array(texture.DIRECTIONS[angle])
    np.testing.assert_array_equal(
        texture.cooccurrence(image[None], distance, angle, 5)[0],
        texture.plain_cooccurrence(image, down, right, 5),
    )


def as_in_the_paper(network, vector):
    return [part.T.copy() for layer in network.layers(vector) for part in layer]


@given(generators)
def test_backpropagation_and_descent(rng):
    net = Network([3, 5, 2], "sigmoid", "squared", float).randomize(rng)
    x, t, start = rng.normal(size=(1, 3)), rng.random((1, 2)), net.parameters.copy()
    net.backward(x, t)
    plain = plain_gradient(x[0], t[0], *as_in_the_paper(net, start))
    for ours, theirs in zip(as_in_the_paper(net, net.gradient), plain, strict=True):
        np.testing.assert_allclose(ours, theirs)

    def gradient(weights):
        net.parameters[:] = weights
        net.backward(x, t)
        return net.gradient

    expected = plain_descent(start, gradient, 0.7, 6)
    net.parameters[:] = start
    recipe = {"optimizer": "sgd", "schedule": "constant", "batch_size": 1}
    list(descend(net, x.__getitem__, t, rng, epochs=6, rate=0.7, **recipe))
    np.testing.assert_allclose(net.parameters, expected)


def test_an_epoch_of_the_papers_recipe(rng):
    x, labels = rng.normal(size=(12, 3)), np.arange(12) % 2
    same_draws = np.random.default_rng(5)
    start = Network([3, 4, 2], "sigmoid", "squared").randomize(same_draws)
    order = same_draws.permutation(12)
    weights = as_in_the_paper(start, start.parameters)
    expected = plain_epoch(x[order], np.eye(2)[labels[order]], weights, 0.5)
    net = MLP.paper((4,), epochs=1, random_state=5).fit(x, labels).network_
    for ours, theirs in zip(as_in_the_paper(net, net.parameters), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
