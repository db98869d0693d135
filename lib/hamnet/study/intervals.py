"""95 % intervals that hold for all of a claim's conditions together (Bonferroni).

Each function takes a row per run and a column per condition. It returns a row per condition, with
"mean", "low" and "high". A number that does not vary has no interval: its ends are NaN.
"""

import numpy as np
import pandas as pd
from scipy import stats

LEAST_EQUAL_RUNS = 5  # fewer may be equal by luck


def student(runs: pd.DataFrame) -> pd.DataFrame:
    """For measurements. Columns may differ in their number of runs."""
    mean, count = runs.mean(), runs.count()
    quantile = stats.t.isf(0.025 / max(runs.shape[1], 1), count - 1)
    half = quantile * runs.std() / np.sqrt(count)
    is_constant = runs.max() - runs.min() < 1e-9
    half = half.mask(is_constant, np.where(count < LEAST_EQUAL_RUNS, np.inf, np.nan))
    return pd.DataFrame({"mean": mean, "low": mean - half, "high": mean + half})


def counted(values: pd.DataFrame) -> pd.DataFrame:
    """For one row of numbers that are counted, not sampled."""
    return pd.DataFrame({"mean": values.iloc[0], "low": np.nan, "high": np.nan})


def exact_shares(outcomes: pd.DataFrame, error: float = 0.05) -> pd.DataFrame:
    """For outcomes that are True or False: Clopper and Pearson's intervals, in per cent."""
    confidence = 1 - error / outcomes.shape[1]
    ends = [
        stats.binomtest(hits, len(outcomes)).proportion_ci(confidence) for hits in outcomes.sum()
    ]
    table = pd.DataFrame(ends, outcomes.columns, ["low", "high"])
    return 100 * pd.concat([outcomes.mean().rename("mean"), table], axis=1)


def exact_gains(outcomes: pd.DataFrame) -> pd.DataFrame:
    """The same for each later column's share minus the first's."""
    shares = exact_shares(outcomes)
    first = shares.iloc[0]
    return shares.iloc[1:] - [first["mean"], first["high"], first["low"]]


def censored(runs: pd.DataFrame, too_high: pd.DataFrame, too_low: pd.DataFrame) -> pd.DataFrame:
    """`student`, where runs that were cut off make some effects too high, or too low.

    Such a condition's mean is only a bound, and its interval is open on that side.
    """
    table = student(runs)
    return table.assign(
        low=table["low"].fillna(table["mean"]).mask(too_high.any(), -np.inf),
        high=table["high"].fillna(table["mean"]).mask(too_low.any(), np.inf),
        censored=(too_high | too_low).sum(),
    )
