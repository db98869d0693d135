"""Repeating an experiment. Each run draws its own images, distortions and starts."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning

Experiment = Callable[..., Mapping[Any, float]]


def repeat(experiment: Experiment, runs: int, seed: int, **settings: Any) -> pd.DataFrame:
    """Run an experiment many times, on all cores.

    Parameters
    ----------
    experiment
        Called as `experiment(rng, **settings)`. It returns a dictionary of numbers, and draws
        whatever is random from `rng`.
    runs
        How many times.
    seed
        Together with the experiment's name and the run's number, it decides each `rng`.

    Returns
    -------
    A row for each run and a column for each key. Keys that are tuples give levels of columns.
    """
    stream = crc32(experiment.__name__.encode())
    jobs = (delayed(_run)(experiment, [seed, stream, run], settings) for run in range(runs))
    table = pd.DataFrame(Parallel(n_jobs=-1)(jobs)).rename_axis("run")
    if not np.isfinite(table).all(axis=None):  # a mean would pass over it in silence
        raise ValueError(f"{experiment.__name__} gave an undefined result")
    return table


def _run(experiment: Experiment, seed: list[int], settings: dict[str, Any]) -> pd.Series:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # some must fail
        return pd.Series(experiment(np.random.default_rng(seed), **settings))


def draw_seed(rng: np.random.Generator) -> int:
    """A `random_state` for one model."""
    return int(rng.integers(2**31))


def percent_right(answers: np.ndarray | pd.Series, labels: np.ndarray) -> float:
    """The accuracy, from 0 to 100."""
    return 100 * float(np.mean(answers == labels))


def gains_over_first(runs: pd.DataFrame) -> pd.DataFrame:
    """Run by run, each later column minus the first."""
    return runs.iloc[:, 1:].sub(runs.iloc[:, 0], axis=0)
