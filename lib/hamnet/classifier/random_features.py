"""Random features: a hidden layer whose weights are random and never trained.

Each unit adds a few features of one part, subtracts a few others, and fires if the result is high.
So it asks about a combination, which the one learned layer could not do alone. And the more alike
two images are, the more units agree on firing: as bits, they suit a Hamming net.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamnet.classifier.encoders import Entries
from hamnet.kernels.lanes import to_panels, transposed
from hamnet.kernels.patches import LANES, sums_of_few
from hamnet.kernels.steps import mean_and_variance
from hamnet.pixels import to_uint8

UNITS, INPUTS_PER_UNIT = 32_000, 16
FIRING_LEVEL = 0.25  # in standard deviations of a unit's sum
LEVELS_PER_DEVIATION = 48  # of the uint8 output
SPREAD_FLOOR = 4  # levels; keeps a feature that hardly varies from being blown up


@dataclass(frozen=True)
class RandomFeatures:
    shift: np.ndarray
    scale: np.ndarray
    widths: tuple[int, ...]  #: the features of each part
    units: tuple[int, ...]  #: and the units that it gets, in proportion to its weight
    seed: int

    @classmethod
    def fit(
        cls, sample: np.ndarray, widths: tuple[int, ...], weights: np.ndarray, seed: int
    ) -> RandomFeatures:
        """From a `sample` of rows of features, and the width and weight of each of their parts."""
        units = np.rint(UNITS * weights / weights.sum()).astype(int).tolist()
        shift, scale = standardizing(sample, widths)
        # At full precision, these two would be most of a model file.
        return cls(to_uint8(shift), scale.astype(np.float16), widths, tuple(units), seed)

    def save(self) -> tuple[Entries, Entries]:
        arrays = {"mixing_shift": self.shift, "mixing_scale": self.scale}
        return {"mixing": {"units": self.units, "seed": self.seed}}, arrays

    @classmethod
    def load(cls, header: Entries, arrays: Entries, widths: tuple[int, ...]) -> RandomFeatures:
        units, seed = tuple(header["mixing"]["units"]), header["mixing"]["seed"]
        return cls(arrays["mixing_shift"], arrays["mixing_scale"], widths, units, seed)

    @cached_property
    def sources(self) -> np.ndarray:
        # A saved model holds only the seed, and NumPy promises never to change this generator.
        rng, ends = np.random.RandomState(self.seed), np.cumsum(self.widths)
        return np.vstack(
            [
                rng.randint(end - width, end, (units, INPUTS_PER_UNIT), dtype=np.int32)
                for end, width, units in zip(ends, self.widths, self.units, strict=True)
            ]
        )

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """uint8 `(n, units)`; 0 where a unit does not fire."""
        scale = np.float32(LEVELS_PER_DEVIATION / np.sqrt(INPUTS_PER_UNIT)) * self.scale
        panels = to_panels(features, LANES)
        sums = sums_of_few(
            panels, self.shift, scale, self.sources, -FIRING_LEVEL * LEVELS_PER_DEVIATION
        )
        return transposed(sums).reshape(-1, len(self.sources))[: len(features)]


def standardizing(sample: np.ndarray, widths: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The shift and scale that centre each feature, and give each part a mean variance of 1."""
    shift, variances = mean_and_variance(sample)
    scale = 1 / (np.sqrt(variances) + SPREAD_FLOOR)
    variances = np.add.reduceat(variances * scale**2, np.cumsum([0, *widths[:-1]])) / widths
    return shift, scale / np.repeat(np.sqrt(variances + 0.01), widths).astype(np.float32)
