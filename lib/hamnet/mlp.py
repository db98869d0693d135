"""The multi-layer perceptron of paper 2, sections VI and VII, as a scikit-learn classifier."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hamnet.backprop import ACTIVATIONS, LOSSES, Network, plain_gradient
from hamnet.checks import check_count, check_labels
from hamnet.descent import OPTIMIZERS, SCHEDULES, descend


def plain_epoch(
    inputs: np.ndarray, targets: np.ndarray, weights: list[np.ndarray], rate: float
) -> list[np.ndarray]:
    """The definition, section VII: show each pattern, and adjust `[w1, b1, w2, b2]` after it."""
    for x, t in zip(inputs, targets, strict=True):
        slopes = plain_gradient(x, t, *weights)
        weights = [w - rate * slope for w, slope in zip(weights, slopes, strict=True)]
    return weights


PATIENT_UPDATES = 200  # before these, a held-out accuracy says more of the start than of the data
CHOICES = {
    "activation": tuple(ACTIVATIONS),
    "loss": LOSSES,
    "optimizer": OPTIMIZERS,
    "schedule": SCHEDULES,
}


class MLP(ClassifierMixin, BaseEstimator):
    """A perceptron with any number of hidden layers, trained by backpropagation.

    The defaults are today's recipe and `MLP.paper()` is the paper's. Inputs should be of order 1.

    Parameters
    ----------
    hidden
        The units in each hidden layer; `()` for none.
    activation, loss, optimizer
        "relu", "sigmoid" or "tanh"; "cross-entropy" or "squared"; "adam" or "sgd".
    learning_rate, schedule
        "cosine" lowers the rate to zero by the last epoch. "adaptive" raises it by 5 % after an
        epoch that lowered the loss and halves it after one that did not. "constant" keeps it.
    epochs
        By default 40, or as many as make 1,000 updates if that is more.
    batch_size
        Samples an update: 1 trains by pattern, and the number of samples or more by batch.
    weight_decay
        Each update shrinks the weights by this times the learning rate.
    target_error
        Stop when an epoch's mean loss falls to this level.
    patience, validation_fraction
        With `patience`, hold out that share of each class, stop after so many epochs without a
        better accuracy on it, and keep the best weights. The first 200 updates do not count.
    progress
        Show a bar on standard error.

    Attributes
    ----------
    loss_history_, validation_history_
        Each epoch's mean training loss and, with `patience`, held-out accuracy.
    network_
        The trained `hamnet.backprop.Network`.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (100,),
        *,
        activation: str = "relu",
        loss: str = "cross-entropy",
        optimizer: str = "adam",
        learning_rate: float = 0.003,
        schedule: str = "cosine",
        epochs: int | None = None,
        batch_size: int = 128,
        weight_decay: float = 0.05,
        target_error: float | None = None,
        patience: int | None = None,
        validation_fraction: float = 0.1,
        progress: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.loss = loss
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.epochs = epochs
        self.batch_size = batch_size
        self.weight_decay = weight_decay
        self.target_error = target_error
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.progress = progress
        self.random_state = random_state

    @classmethod
    def paper(cls, hidden: Sequence[int] = (100,), **changes: Any) -> Self:
        """Sigmoid units, the sum of squares, and plain gradient descent pattern by pattern."""
        recipe: dict[str, Any] = {
            "activation": "sigmoid",
            "loss": "squared",
            "optimizer": "sgd",
            "learning_rate": 0.5,
            "schedule": "constant",
            "batch_size": 1,
            "weight_decay": 0.0,
        }
        return cls(hidden, **(recipe | changes))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from `(n, d)` inputs `X` and their `(n,)` labels `y`. Returns `self`.

        Raises `ValueError` if the loss overflows, and warns if it ends above its start.
        """
        for _ in self.fit_epochs(X, y):
            pass
        return self

    def fit_epochs(self, X: ArrayLike, y: ArrayLike) -> Iterator[int]:
        """Train as `fit` does, but pause after each epoch, so that a caller can watch."""
        self._check_settings()
        check_labels(y)
        x, labels = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(labels)
        self.classes_, targets = np.unique(labels, return_inverse=True)
        rng = np.random.default_rng(self.random_state)
        sizes = [x.shape[1], *np.atleast_1d(self.hidden), len(self.classes_)]
        self.network_ = network = Network(sizes, self.activation, self.loss).randomize(rng)
        x, targets, held_x, held_targets = self._hold_out(x, targets, rng)
        sample = slice(None, None, len(x) // 500 + 1)
        first_loss = network.backward(x[sample], targets[sample])
        updates_per_epoch = math.ceil(len(x) / self.batch_size)
        epochs = self.epochs or max(40, math.ceil(1000 / updates_per_epoch))
        losses = descend(
            network,
            lambda rows: x.take(rows, axis=0),
            targets,
            rng,
            epochs=epochs,
            batch_size=self.batch_size,
            rate=self.learning_rate,
            optimizer=self.optimizer,
            schedule=self.schedule,
            weight_decay=self.weight_decay,
            progress=self.progress,
        )
        self.loss_history_: list[float] = []
        self.validation_history_: list[float] = []
        best, best_accuracy, best_epoch = network.parameters, -1.0, 0
        for loss in losses:
            self.loss_history_.append(loss)
            self.n_iter_ = len(self.loss_history_)
            yield self.n_iter_
            if self.patience:
                accuracy = float(
                    np.mean(network.forward(held_x)[-1].argmax(axis=1) == held_targets)
                )
                self.validation_history_.append(accuracy)
                if self.n_iter_ * updates_per_epoch >= PATIENT_UPDATES:
                    if accuracy >= best_accuracy:
                        best = network.parameters.copy()
                    if accuracy > best_accuracy:
                        best_accuracy, best_epoch = accuracy, self.n_iter_
                    if self.n_iter_ - best_epoch >= self.patience:
                        break
            if self.target_error is not None and loss <= self.target_error:
                break
        network.parameters = best
        self._warn_of_failure(first_loss, epochs)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probabilities of `classes_` for `(n, d)` inputs, `(n, classes)`."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, dtype=(np.float64, np.float32))
        return self.network_.probabilities(x)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable label for each of `(n, d)` inputs."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _hold_out(
        self, x: np.ndarray, targets: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        if not self.patience:
            return x, targets, x[:0], targets[:0]
        held = np.zeros(len(x), bool)
        for label in range(len(self.classes_)):
            members = rng.permutation(np.flatnonzero(targets == label))
            count = math.ceil(self.validation_fraction * len(members))
            held[members[: min(count, len(members) - 1)]] = True
        if not held.any():
            raise ValueError("early stopping needs a class with at least two samples")
        return x[~held], targets[~held], x[held], targets[held]

    def _warn_of_failure(self, first_loss: float, epochs: int) -> None:
        loss = self.loss_history_[-1]
        if loss > 1.1 * first_loss:
            problem = f"training diverged: the loss rose from {first_loss:.3g} to {loss:.3g}"
        elif self.target_error is not None and loss > self.target_error and self.n_iter_ == epochs:
            problem = f"the loss is {loss:.3g} after {epochs} epochs, above target_error"
        else:
            return
        warnings.warn(problem, ConvergenceWarning, stacklevel=4)

    def _check_settings(self) -> None:
        for name, allowed in CHOICES.items():
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}")
        for units in np.atleast_1d(self.hidden):
            check_count(units, "each hidden layer's size")
        check_count(self.batch_size, "batch_size")
        for name in ("epochs", "patience"):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), name)
        if not (self.learning_rate > 0 and self.weight_decay >= 0):
            raise ValueError("learning_rate must be positive, and weight_decay not negative")
        if not 0 < self.validation_fraction < 1:
            raise ValueError("validation_fraction must lie between 0 and 1")
