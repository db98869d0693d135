"""A notebook's claims: each is weighed, recorded and shown in the same way."""

from itertools import product

import numpy as np
import pandas as pd

from hamnet.study import evidence, record
from hamnet.study.claims import (
    POINTS,
    UNTESTABLE,
    Intervals,
    Unit,
    ends,
    interval_says,
    verdict,
    weigh,
)
from hamnet.study.intervals import counted, student
from hamnet.study.prose import say, show

#: How far an interval's end may move on another processor, in smallest effects that matter.
LEEWAY = 2
RELATIVE_LEEWAY = 0.15  # and as a share of itself, on top of that
COLUMNS = ["verdict", "supported on", "evidence", "where it holds", "section", "quotation"]
OURS = ("", "")  # no section and no quotation


class Ledger:
    """Claims are kept by their text, so that running a cell again replaces its verdict."""

    def __init__(self) -> None:
        self.weighed: dict[str, pd.DataFrame] = {}  #: each claim's intervals, by its table's name
        self.rows: dict[str, list[str]] = {}

    def test(
        self,
        name: str,
        claim: str,
        measure: str,
        effects: pd.DataFrame,
        unit: Unit = POINTS,
        intervals: Intervals = student,
        paper: tuple[str, str] = OURS,
        shown: bool = True,
    ) -> None:
        """Judge a claim, and record its intervals in `weighed[name]` and as a table.

        Parameters
        ----------
        name
            Of the table in `results/tables/`.
        claim, measure
            In words: what is claimed, and what the effects are.
        effects
            A row for each run and a column for each condition, signed so that the claim predicts a
            gain.
        unit
            Of the effects. It knows the smallest one that matters.
        intervals
            One of the functions in `hamnet.study.intervals`.
        paper
            The section that makes the claim, and a quotation. Without them the claim is ours.
        shown
            Whether to show the intervals and the verdict.
        """
        self.weighed[name] = weighed = weigh(effects, unit, intervals)
        if weighed.index.names == [None]:
            weighed.index.name = "condition"
        tolerance = 0 if unit.is_ratio else LEEWAY * min(abs(unit.matters), 10)
        worded = _in_committed_words(weighed, record.committed(name), unit, tolerance)
        record.table(name, worded, 3, tolerance, RELATIVE_LEEWAY)
        basis = "counted" if intervals is counted else _runs(effects)
        outcome, says = verdict(weighed["says"]), worded["says"]
        where = evidence.where_it_holds(says) if verdict(says) == "mixed" else ""
        figures = f"{measure} ({unit.name}, {basis}): {evidence.figures(worded)}"
        self._add(claim, paper, [outcome, evidence.supported_on(says), figures, where])
        if shown:
            show(worded.round(2).replace([-np.inf, np.inf], np.nan))
            say(f"{measure} ({unit.name}, {basis}). Verdict: **{outcome}**.")

    def untestable(self, claim: str, why: str, paper: tuple[str, str]) -> None:
        """List a claim that has no experiment, with the reason."""
        self._add(claim, paper, [UNTESTABLE, "", why, ""])

    def table(self, name: str) -> pd.DataFrame:
        """Record and return the verdicts so far."""
        table = pd.DataFrame.from_dict(self.rows, orient="index", columns=COLUMNS)
        return record.table(name, table.rename_axis("claim"))

    def _add(self, claim: str, paper: tuple[str, str], cells: list[str]) -> None:
        self.rows[f"Ours: {claim}" if paper == OURS else claim] = [*cells, *paper]


def _in_committed_words(
    weighed: pd.DataFrame, committed: pd.DataFrame | None, unit: Unit, tolerance: float
) -> pd.DataFrame:
    """Under test, a condition keeps its committed word if its numbers' leeway reaches that far.

    So the text that follows from the words stays the same too. Verdicts go by the fresh ones.
    """
    if committed is None or len(committed) != len(weighed):
        return weighed
    low, high = (
        [end + way * (tolerance + RELATIVE_LEEWAY * end.abs()) for way in (-1, 0, 1)]
        for end in ends(weighed)
    )
    words = committed["says"].to_numpy(str)
    in_reach = np.any([interval_says(*both, unit) == words for both in product(low, high)], axis=0)
    return weighed.assign(says=np.where(in_reach, words, weighed["says"]))


def _runs(effects: pd.DataFrame) -> str:
    return " or ".join(map(str, sorted(set(effects.count())))) + " runs"
