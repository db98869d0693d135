"""A perceptron's learned hidden layer, rounded so that it takes little room in a model file."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from hamnet.classifier.encoders import Entries
from hamnet.kernels.steps import scaled
from hamnet.pixels import to_uint8


@dataclass(frozen=True)
class LearnedFeatures:
    shift: np.ndarray
    scale: np.ndarray
    weights: np.ndarray  #: `(features, units)`, in whole `steps`: they compress to under 3 bits
    steps: np.ndarray
    biases: np.ndarray
    gains: np.ndarray  #: from each unit's output to a level between 0 and 255

    @classmethod
    def rounded(
        cls,
        shift: np.ndarray,
        scale: np.ndarray,
        weights: np.ndarray,
        biases: np.ndarray,
        highest: np.ndarray,
    ) -> LearnedFeatures:
        """From a layer on `(features - shift) * scale`, and the `highest` output of each unit."""
        steps = weights.std(axis=0)
        whole = np.rint(weights / steps).clip(-127, 127).astype(np.int8)
        gains = 255 / highest.clip(1e-6)
        return cls(to_uint8(shift), scale.astype(np.float16), whole, steps, biases, gains)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """uint8 `(n, units)`; 0 where a unit does not fire."""
        shift, scale, weights = self._as_floats
        return to_uint8((scaled(features, shift, scale) @ weights + self.biases) * self.gains)

    @cached_property
    def _as_floats(self) -> tuple[np.ndarray, ...]:
        return (
            self.shift.astype(np.float32),
            self.scale.astype(np.float32),
            self.weights * self.steps,
        )

    def save(self) -> Entries:
        return {f"hidden_{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def load(cls, arrays: Entries) -> LearnedFeatures:
        return cls(*(arrays[f"hidden_{field.name}"] for field in fields(cls)))
