"""A layered network and its gradient: paper 2, equations 7 to 15."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy  # which loads `special` only when it is used
from numpy.typing import DTypeLike

from hamnet.kernels.steps import softmax_cross_entropy


def plain_gradient(
    x: np.ndarray, t: np.ndarray, w1: np.ndarray, b1: np.ndarray, w2: np.ndarray, b2: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The definition: how one sample's error changes with `w1`, `b1`, `w2` and `b2`.

    A row of a matrix holds one unit's incoming weights. `expit` is the sigmoid.
    """
    z = expit(w1 @ x + b1)
    y = expit(w2 @ z + b2)  # equation 7
    delta_out = (y - t) * y * (1 - y)  # equation 12
    delta_hidden = z * (1 - z) * (w2.T @ delta_out)  # equations 13 and 14
    return np.outer(delta_hidden, x), delta_hidden, np.outer(delta_out, z), delta_out  # 15 and 11


def expit(a: np.ndarray) -> np.ndarray:
    return scipy.special.expit(a)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn each row of `(n, classes)` log odds into probabilities."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


class Activation(NamedTuple):
    apply: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]  #: the derivative, from the unit's output


ACTIVATIONS = {
    "sigmoid": Activation(expit, lambda z: z * (1 - z)),
    "tanh": Activation(np.tanh, lambda z: 1 - z * z),
    "relu": Activation(lambda a: np.maximum(a, 0, out=a), lambda z: z > 0),
}
LOSSES = ("squared", "cross-entropy")


class Network:
    """Fully connected layers of the given `sizes`, inputs first.

    The "squared" loss goes with sigmoid outputs, as in the paper, and "cross-entropy" with softmax.
    `label_smoothing` is the share of the latter's target that is spread over all the classes.
    `weights[l]` is `(inputs, units)`. Weights and biases are views of one vector, `parameters`, so
    that an optimiser can update them all in one pass.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str,
        loss: str,
        dtype: DTypeLike = np.float32,
        label_smoothing: float = 0.0,
    ) -> None:
        self.label_smoothing = label_smoothing
        self.sizes, self.activation, self.loss = [int(size) for size in sizes], activation, loss
        self.parameters = np.zeros(sum((i + 1) * j for i, j in pairwise(self.sizes)), dtype)
        self.gradient = np.zeros_like(self.parameters)

    def layers(self, vector: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Cut `parameters` or `gradient` into each layer's weights and biases."""
        layers, start = [], 0
        for inputs, units in pairwise(self.sizes):
            block = vector[start : start + (inputs + 1) * units].reshape(inputs + 1, units)
            layers.append((block[:-1], block[-1]))
            start += block.size
        return layers

    def randomize(self, rng: np.random.Generator) -> Network:
        """Small random weights (section VII, step 1), in Glorot and Bengio's range."""
        for weights, biases in self.layers(self.parameters):
            limit = np.sqrt(6 / sum(weights.shape))
            weights[:] = rng.uniform(-limit, limit, weights.shape)
            biases[:] = rng.uniform(-limit, limit, biases.shape)
        return self

    def forward(self, x: np.ndarray) -> list[np.ndarray]:
        """Equation 7: the input, each hidden layer's outputs, and the output layer's sums."""
        signals = [x]
        for depth, (weights, biases) in enumerate(self.layers(self.parameters), start=2):
            sums = signals[-1] @ weights
            sums += biases
            is_hidden = depth < len(self.sizes)
            signals.append(ACTIVATIONS[self.activation].apply(sums) if is_hidden else sums)
        return signals

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """The outputs, scaled to sum to one."""
        sums = self.forward(x)[-1]
        return softmax(-np.logaddexp(0, -sums) if self.loss == "squared" else sums)

    def backward(self, x: np.ndarray, targets: np.ndarray) -> float:
        """Return the mean loss over the rows of `x`, and leave its derivative in `gradient`.

        `targets` holds class indices; the squared loss also takes one row of outputs a sample.
        """
        *signals, sums = self.forward(x)
        if self.loss == "squared":
            y = expit(sums)
            error = y - (targets if targets.ndim == 2 else targets[:, None] == range(y.shape[1]))
            loss = 0.5 * float((error * error).sum())  # equation 8
            delta = error * y * (1 - y)  # equation 12
        else:
            loss, delta = softmax_cross_entropy(sums, targets, self.label_smoothing), sums
        delta /= len(x)
        layers, gradients = self.layers(self.parameters), self.layers(self.gradient)
        for layer in reversed(range(len(layers))):
            np.matmul(signals[layer].T, delta, out=gradients[layer][0])  # equations 11 and 15
            np.add.reduce(delta, axis=0, out=gradients[layer][1])
            if layer > 0:
                delta = delta @ layers[layer][0].T  # equations 13 and 14
                delta *= ACTIVATIONS[self.activation].slope(signals[layer])
        return loss / len(x)
