import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from hamnet import MLP, HammingMaxnet
from hamnet.backprop import ACTIVATIONS, LOSSES, Network
from hamnet.descent import descend
from hamnet.kernels.steps import adam_update
from hamnet.study.datasets import load, pixel_rows

DIGITS = load("digits")
X, Y = pixel_rows(DIGITS.train_images), DIGITS.train_labels
TEST = pixel_rows(DIGITS.test_images), DIGITS.test_labels


def test_mazurs_example():
    net = Network([2, 2, 2], "sigmoid", "squared", float)
    net.parameters[:] = [0.15, 0.25, 0.2, 0.3, 0.35, 0.35, 0.4, 0.5, 0.45, 0.55, 0.6, 0.6]
    assert net.backward(np.array([[0.05, 0.1]]), np.array([[0.01, 0.99]])) == pytest.approx(
        0.29837111
    )
    (w1, _), (w2, _) = net.layers(net.parameters - 0.5 * net.gradient)
    np.testing.assert_allclose(
        w1.T, [[0.14978072, 0.19956143], [0.24975114, 0.29950229]], atol=1e-8
    )
    np.testing.assert_allclose(
        w2.T, [[0.35891648, 0.40866619], [0.51130127, 0.56137012]], atol=1e-8
    )


@pytest.mark.parametrize("hidden", [(), (5,), (4, 6, 3)])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_match_finite_differences(rng, activation, loss, hidden):
    net = Network([4, *hidden, 3], activation, loss, float).randomize(rng)
    x, y, start = rng.normal(size=(9, 4)), rng.integers(3, size=9), net.parameters.copy()

    def error(parameters):
        net.parameters[:] = parameters
        return net.backward(x, y)

    expected = approx_fprime(start, error)
    error(start)
    np.testing.assert_allclose(net.gradient, expected, atol=1e-6)


def test_label_smoothing_spreads_a_share_of_the_target(rng):
    net = Network([4, 3], "relu", "cross-entropy", float, label_smoothing=0.3).randomize(rng)
    x, y = rng.normal(size=(9, 4)), rng.integers(3, size=9)
    chances, targets = net.probabilities(x), 0.1 + 0.7 * np.eye(3)[y]
    assert net.backward(x, y) == pytest.approx(-np.sum(targets * np.log(chances)) / 9)
    np.testing.assert_allclose(net.gradient[:12], (x.T @ (chances - targets)).ravel() / 9)


def test_adam_follows_the_published_update(rng):
    weights, gradient, mean, square = rng.random((4, 100), np.float32)
    m, v = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
    expected = 0.99 * weights - 0.1 * m / (np.sqrt(v) + 1e-8)
    adam_update(weights, gradient, mean, square, 0.1, 0.01)
    np.testing.assert_allclose(weights, expected, atol=1e-6)


def test_scikit_learns_checks():
    check_estimator(MLP(), on_skip=None)


def test_pipeline_and_grid_search():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), MLP()), {"mlp__hidden": [(1,), (30,)]}, cv=2
    )
    assert search.fit(X, Y).best_params_ == {"mlp__hidden": (30,)}


def test_defaults_learn_from_fifty_samples():
    mlp = MLP().fit(X[:50], Y[:50])
    assert mlp.score(X[:50], Y[:50]) == 1
    assert mlp.score(*TEST) > 0.7
    np.testing.assert_allclose(mlp.predict_proba(X).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize(
    "options", [{}, {"batch_size": 900, "schedule": "adaptive", "epochs": 600}]
)
def test_the_papers_recipe_stops_at_its_error_level(options):
    mlp = MLP.paper((20,), target_error=0.1, **options).fit(X, Y)
    assert mlp.loss_history_[-1] <= 0.1 < min(mlp.loss_history_[:-1])
    assert mlp.score(*TEST) > 0.8


def test_early_stopping_keeps_the_best_weights():
    mlp = MLP(patience=3, epochs=200, schedule="constant", batch_size=4)
    weights = [mlp.network_.parameters.copy() for _ in mlp.fit_epochs(X, Y)]
    history = np.array(mlp.validation_history_)
    assert len(history) == history.argmax() + 4 < 200
    np.testing.assert_array_equal(
        mlp.network_.parameters, weights[np.flatnonzero(history == history.max())[-1]]
    )


def test_failures_are_not_silent():
    with pytest.raises(ValueError, match="diverged"):
        MLP(optimizer="sgd", learning_rate=1e6).fit(X, Y)
    with pytest.warns(ConvergenceWarning, match="diverged"):
        MLP(learning_rate=30, schedule="constant", epochs=3).fit(X, Y)
    with pytest.warns(ConvergenceWarning, match="target_error"):
        MLP(epochs=1, target_error=1e-9).fit(X, Y)


def test_the_progress_bar_goes_to_standard_error(capsys):
    MLP(epochs=2, progress=True).fit(X, Y)
    out, err = capsys.readouterr()
    assert not out and "learning" in err


@pytest.mark.parametrize(
    "options", [{"hidden": (0,)}, {"loss": "hinge"}, {"epochs": 0}, {"learning_rate": -1}]
)
def test_bad_settings(options):
    with pytest.raises(ValueError, match="must"):
        MLP(**options).fit(X, Y)


class Slope:
    """A loss whose gradient is always 1, so that each of Adam's steps is exactly the rate."""

    def __init__(self, losses=()):
        self.parameters, self.gradient = np.zeros(1, np.float32), np.ones(1, np.float32)
        self.losses = iter(losses)

    def backward(self, x, targets):
        return next(self.losses, 0.0)

    def steps(self, rng, epochs, **recipe):
        run = descend(self, np.asarray, np.zeros(1), rng, epochs=epochs, batch_size=1, **recipe)
        return -np.diff([0, *(self.parameters[0] for _ in run)])


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_steps_are_unbiased_and_follow_their_schedule(rng, optimizer):
    recipe = {"rate": 0.1, "optimizer": optimizer}
    np.testing.assert_allclose(Slope().steps(rng, 9, schedule="constant", **recipe), 0.1, 1e-3)
    cosine = Slope().steps(rng, 100, schedule="cosine", **recipe)
    np.testing.assert_allclose(cosine[[0, 4, 54, 99]], [0.02, 0.1, 0.05, 0.0006], atol=1e-4)
    adaptive = Slope([3, 2, 2, 1]).steps(rng, 4, schedule="adaptive", **recipe)
    np.testing.assert_allclose(adaptive, [0.1, 0.105, 0.11025, 0.055125], 1e-3)
    decayed = Slope().steps(rng, 2, schedule="constant", weight_decay=2, **recipe)
    np.testing.assert_allclose(decayed, [0.1, 0.08], 1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_patience_does_not_run_out_before_training_has_begun(seed):
    x, y = make_classification(200, class_sep=3, flip_y=0, random_state=0)
    assert MLP(patience=3, random_state=seed).fit(x, y).score(x, y) > 0.98


@pytest.mark.parametrize("model", [MLP(), HammingMaxnet()])
def test_a_number_and_its_name_are_not_one_label(model):
    with pytest.raises(ValueError, match="all strings or all numbers"):
        model.fit(np.eye(4), [1, "1", 2, 2])
