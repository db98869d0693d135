import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

from hamnet import HammingMaxnet, maxnet
from hamnet.study.datasets import load, pixel_rows


def bits(*rows):
    return np.array([[1 if sign == "+" else -1 for sign in row] for row in rows])


@given(
    st.integers(1, 70),
    st.integers(1, 140),
    st.integers(1, 1100) | st.integers(1, 9),
    st.sampled_from([bool, np.uint8, float]),
)
def test_scores_and_winners_match_scipy(exemplars, queries, width, dtype):
    rng = np.random.default_rng(width)
    stored, asked = (rng.integers(0, 2, (n, width)).astype(dtype) for n in (exemplars, queries))
    labels = rng.integers(5, size=exemplars)
    net = HammingMaxnet().fit(stored, labels)
    scores = width - cdist(asked, stored, "cityblock")
    np.testing.assert_array_equal(net.matching_scores(asked), scores)
    np.testing.assert_array_equal(net.predict(asked), labels[scores.argmax(axis=1)])
    np.testing.assert_array_equal(net.compete(asked), maxnet(scores))
    by_class = [scores[:, labels == label].max(axis=1) for label in net.classes_]
    np.testing.assert_array_equal(net.class_scores(asked).T, by_class)


def test_neurolabs_example():
    stored = bits("-+--+--+-", "++++-++-+", "+-+++++-+", "++++--+--", "----+----")
    outcome = (
        HammingMaxnet().fit(stored, range(5)).compete(bits("--+++++-+", "--+-+----", "----+--+-"))
    )
    assert outcome.winner.tolist() == [2, 4, 0]
    assert outcome.tied.tolist() == [False, False, True]


def test_long_patterns_do_not_saturate():
    stored = np.zeros((2, 200_000), bool)
    stored[0, -1] = True
    net = pickle.loads(pickle.dumps(HammingMaxnet().fit(stored, ["near", "same"])))
    assert net.matching_scores(stored[1:]).tolist() == [[199_999, 200_000]]


def test_any_memory_layout(rng):
    rows = rng.integers(0, 2, (40, 128), np.uint8)
    net = HammingMaxnet().fit(rows, range(40))
    for same in (np.asfortranarray(rows), rows.repeat(2, axis=1)[:, ::2], (rows * 255).view(bool)):
        assert net.predict(same).tolist() == list(range(40))


@pytest.mark.parametrize(
    "rows",
    [np.array([[0, 255]], np.uint8), [[0, 0.5]], [[0, np.nan]], [[0, 1, 1]], np.ones((1, 3), bool)],
)
def test_what_is_not_bits_is_refused(rows):
    with pytest.raises(ValueError, match=r"bits|NaN|features"):
        HammingMaxnet().fit([[0, 1]], [0]).predict(rows)


def test_epsilon_is_checked_at_fit():
    with pytest.raises(ValueError, match="epsilon"):
        HammingMaxnet(epsilon=0.5).fit([[0], [1]], [0, 1])


def test_scikit_learns_checks():
    reason = "two bits cannot tell three blobs apart"
    check_estimator(
        HammingMaxnet(threshold=0),
        expected_failed_checks={"check_classifiers_train": reason},
        on_skip=None,
    )


def test_pipeline_and_grid_search():
    digits = load("digits")
    pipeline = make_pipeline(MinMaxScaler(), HammingMaxnet())
    search = GridSearchCV(pipeline, {"hammingmaxnet__threshold": [0.4, 2]}, cv=3)
    search.fit(pixel_rows(digits.train_images), digits.train_labels)
    assert search.best_params_ == {"hammingmaxnet__threshold": 0.4}
    assert search.best_score_ > 0.8


def test_a_value_on_the_threshold_is_a_zero():
    net = HammingMaxnet(threshold=5).fit([[4], [6]], ["zero", "one"])
    assert net.predict([[5], [5.01]]).tolist() == ["zero", "one"]


@pytest.mark.parametrize("bits", [1, 248, 257, 3000])
def test_many_exemplars_with_ties_and_opposites(rng, bits):
    exemplars = (rng.random((70, bits)) < 0.5).repeat(2, axis=0)
    inputs = np.vstack([exemplars[::9], ~exemplars[:3]])
    net, expected = (
        HammingMaxnet().fit(exemplars, np.arange(140)),
        (inputs[:, None] == exemplars).sum(axis=2),
    )
    np.testing.assert_array_equal(net.matching_scores(inputs), expected)
    np.testing.assert_array_equal(net.predict(inputs), expected.argmax(axis=1))
