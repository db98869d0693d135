"""From runs to intervals, verdicts and sentences."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hamnet.study import claims, evidence, intervals
from hamnet.study.ledger import Ledger


@pytest.mark.parametrize(
    ("effects", "says", "verdict"),
    [
        ([5, 5, 1], ["for", "for", "open"], "supported"),
        ([5, 1], ["for", "open"], "inconclusive"),
        ([5, 5, 0.5], ["for", "for", "too small"], "mixed"),
        ([-5, 0, 1], ["reversed", "too small", "open"], "contradicted"),
        ([-5, np.nan], ["reversed", "open"], "inconclusive"),
    ],
)
def test_the_verdict_rule(effects, says, verdict):
    ledger = Ledger()
    ledger.test("t", "a claim", "a gain", pd.DataFrame(np.add.outer([-0.1, 0, 0.1, 0], effects)))
    row = ledger.table("claims").loc["Ours: a claim"]
    assert (ledger.weighed["t"]["says"].tolist(), row["verdict"]) == (says, verdict)
    assert row["supported on"] == "; ".join(str(n) for n, s in enumerate(says) if s == "for")
    assert bool(row["where it holds"]) == (verdict == "mixed")


def test_a_constant_has_no_interval_and_a_few_equal_runs_decide_nothing():
    many, few = (claims.weigh(pd.DataFrame([9.0] * n), claims.POINTS).loc[0] for n in (20, 2))
    assert many["says"] == "for" and np.isnan([many["low"], many["high"]]).all()
    assert few["says"] == "open"


def test_ratios_are_averaged_as_logarithms():
    runs = pd.DataFrame({"either way": [4, 0.25] * 9, "5 %": 1.05, "20 %": 1.2, "half": 0.5})
    weighed = claims.weigh(runs, claims.RATIO)
    np.testing.assert_allclose(weighed["mean"], [1, 1.05, 1.2, 0.5])
    assert weighed["says"].tolist() == ["open", "too small", "for", "reversed"]


def test_intervals_are_scipys_widened_for_their_number(rng):
    x = rng.normal(size=(7, 5))
    expected = stats.ttest_1samp(x, 0).confidence_interval(1 - 0.05 / 5)
    np.testing.assert_allclose(intervals.student(pd.DataFrame(x))[["low", "high"]].T, expected)


def test_all_or_none_outcomes_get_exact_intervals():
    outcomes = pd.DataFrame({"never": [False] * 20, "always": True})
    reach = 100 * (1 - 0.0125 ** (1 / 20))  # the share at which 0 of 20 has that chance
    np.testing.assert_allclose(intervals.exact_shares(outcomes).loc["never"], [0, 0, reach])
    gain = intervals.exact_gains(outcomes).loc["always"]
    np.testing.assert_allclose(gain, [100, 100 - 2 * reach, 100])


def test_a_censored_run_leaves_its_side_of_the_interval_without_an_end():
    runs = pd.DataFrame({"whole": [4.0, 5, 6], "cut off": [4.0, 5, 6]})
    cut = (runs == 6) & [False, True]
    table = intervals.censored(runs, too_high=cut & False, too_low=cut)
    assert table["censored"].tolist() == [0, 1] and table["low"].nunique() == 1
    assert np.isinf(table["high"]).tolist() == [False, True]


def test_the_sentence_finds_the_factors_that_decide():
    grid = pd.MultiIndex.from_product([[2, 4, 8], list("abcd"), range(5)], names=["K", "set", "x"])
    by = grid.to_frame()
    says = pd.Series(np.where((by["K"] < 8) & (by["set"] == "b"), "for", "reversed"), grid)
    says.iloc[-1] = "for"
    assert evidence.where_it_holds(says) == (
        "It holds in 10 of the 10 conditions where set is “b” and K is 2 or 4, "
        "and in 1 of the other 50."
    )
