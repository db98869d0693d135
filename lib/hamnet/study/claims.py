"""From evidence to verdicts, by one rule for every claim."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hamnet.study.intervals import student

RULE = """A claim is tested under several *conditions*, in independent runs that each draw their own
images and starts. Each condition gives an effect, signed so that the claim predicts a gain. The
intervals are widened for the number of conditions (Bonferroni), so that all of a claim's intervals
hold together with 95 % confidence. Each is compared with the *smallest effect that matters*: 1
point of accuracy, 0.5 dB, 0.02 of correlation, or a ratio of 1.1 between two counts.

A condition is **for** the claim if its whole interval lies above that effect, and **against** it if
the whole interval lies below. It then says **reversed** if all of it is a loss that matters, and
**too small** if not. Otherwise there is too little data, and the condition is
**open**. An effect that is the same in every run has no
interval, and is compared as it is.

| Verdict | When |
|---|---|
| supported | most conditions are for it, and none is against |
| contradicted | most are against it, and none is for |
| mixed | some are for it, and some against |
| inconclusive | too many are open to say any of these |
| cannot be tested | the paper does not say enough, or we lack the data |"""

FOR, OPEN, TOO_SMALL, REVERSED = "for", "open", "too small", "reversed"
AGAINST = (TOO_SMALL, REVERSED)
UNTESTABLE = "cannot be tested"


class Unit(NamedTuple):
    name: str
    matters: float  #: the smallest effect that does
    is_ratio: bool = False  #: ratios are averaged as logarithms


POINTS = Unit("points", 1)
DECIBELS = Unit("dB", 0.5)
CORRELATION = Unit("correlation", 0.02)
RATIO = Unit("ratio", 1.1, is_ratio=True)
NO_LOSS = Unit("points", -1)  # for a claim that nothing else does better by as much as matters
ALWAYS = Unit("per cent of runs", 90)  # for a claim that something happens every time


Intervals = Callable[[pd.DataFrame], pd.DataFrame]
ENDS = ["mean", "low", "high"]


def weigh(effects: pd.DataFrame, unit: Unit, intervals: Intervals = student) -> pd.DataFrame:
    """From a row per run and a column per condition: each one's interval, and what it says."""
    table = intervals(np.log(effects) if unit.is_ratio else effects)
    if unit.is_ratio:
        table[ENDS] = np.exp(table[ENDS])
    return table.assign(says=interval_says(*ends(table), unit))


def ends(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Of each interval. Where there is none, both are the mean."""
    return table["low"].fillna(table["mean"]), table["high"].fillna(table["mean"])


def interval_says(low: pd.Series, high: pd.Series, unit: Unit) -> np.ndarray:
    opposite = 1 / unit.matters if unit.is_ratio else -abs(unit.matters)
    cases = [low > unit.matters, high < opposite, high < unit.matters]
    return np.select(cases, [FOR, REVERSED, TOO_SMALL], OPEN)


def verdict(says: Sequence[str] | pd.Series) -> str:
    share_for, share_against = (np.isin(says, s).sum() / max(len(says), 1) for s in (FOR, AGAINST))
    if share_for and share_against:
        return "mixed"
    if share_for > 0.5:
        return "supported"
    return "contradicted" if share_against > 0.5 else "inconclusive"
