"""The estimators under scikit-learn's metadata routing, and their documented signatures."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

from hamnet import MLP, HammingMaxnet, ImageClassifier
from hamnet.classifier import estimator

GROUPS = np.arange(40) // 5


@pytest.fixture
def metadata_routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.fixture(scope="module")
def samples(fashion):
    rows = np.flatnonzero(np.isin(fashion.train_labels, ["trouser", "bag"]))[: len(GROUPS)]
    return fashion.train_images[rows], fashion.train_labels[rows]


@pytest.fixture
def received_groups(monkeypatch):
    """The `groups` argument of each fit of an `ImageClassifier`."""
    received = []

    class RecordingTrainer(estimator.Trainer):
        def __init__(self, images, labels, groups, settings):
            received.append(groups)
            super().__init__(images, labels, groups, settings)

    monkeypatch.setattr(estimator, "Trainer", RecordingTrainer)
    return received


@pytest.mark.parametrize("final_steps", [[], [DummyClassifier()]], ids=["last", "first"])
def test_image_classifier_receives_the_groups_of_each_training_fold(
    metadata_routing, samples, received_groups, final_steps
):
    classifier = ImageClassifier("hamming").set_fit_request(groups=True)
    pipeline = make_pipeline(classifier, *final_steps)
    splitter = GroupKFold(2)
    cross_validate(pipeline, *samples, cv=splitter, params={"groups": GROUPS}, error_score="raise")
    expected = [GROUPS[train] for train, _ in splitter.split(*samples, GROUPS)]
    np.testing.assert_array_equal(received_groups, expected)


def test_image_classifier_does_not_offer_images_or_labels_as_metadata():
    routing = ImageClassifier().get_metadata_routing()
    assert routing.fit.requests == {"groups": None}
    assert routing.score.requests == {"sample_weight": None}
    for method in ("predict", "predict_proba", "decision_function", "transform"):
        assert getattr(routing, method).requests == {}


@pytest.mark.parametrize("estimator_class", [HammingMaxnet, MLP])
def test_row_classifier_routes_groups_to_the_splitter_and_weights_to_score(
    metadata_routing, estimator_class
):
    """The last row of each group is mislabelled, and has no weight."""
    labels = np.arange(len(GROUPS)) % 2
    rows = np.eye(2, dtype=bool)[labels]
    weights = np.tile([1, 1, 1, 1, 0], len(GROUPS) // 5)
    labels[weights == 0] ^= 1
    pipeline = make_pipeline(estimator_class().set_score_request(sample_weight=True))
    metadata = {"groups": GROUPS, "sample_weight": weights}
    result = cross_validate(
        pipeline, rows, labels, cv=GroupKFold(2), params=metadata, error_score="raise"
    )
    assert result["test_score"].tolist() == [1, 1]


def test_image_classifier_score_accepts_the_documented_keywords(samples):
    images, labels = samples
    classifier = ImageClassifier("hamming").fit(images=images, labels=labels)
    mislabelled = np.where(np.arange(len(labels)) < 10, "other", labels)
    assert classifier.score(images=images, labels=mislabelled) == 0.75
    weights = mislabelled != "other"
    assert classifier.score(images=images, labels=mislabelled, sample_weight=weights) == 1
