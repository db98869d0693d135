"""A claim's weighed conditions in words, for its row of the claims table."""

import numpy as np
import pandas as pd

from hamnet.study.claims import AGAINST, FOR, OPEN

MOST_LISTED = 12  # conditions; more are counted instead
PURITY = (
    0.8  # the weight of precision in the F-score: a claim should mostly hold where it is said to
)
WORTH_A_CLAUSE = 0.04  # of F-score, when a description of where a claim holds is narrowed


def figures(weighed: pd.DataFrame) -> str:
    """Each condition's effect and interval, or how many say what."""
    if len(weighed) > MOST_LISTED:
        counts = weighed["says"].value_counts().reindex([FOR, OPEN, *AGAINST], fill_value=0)
        return ", ".join(f"{count} {says}" for says, count in counts.items())
    return "; ".join(f"{_name(name)} {_effect(row)}" for name, row in weighed.iterrows())


def supported_on(says: pd.Series) -> str:
    """The conditions that are for the claim; in a grid, their number for each factor's values."""
    supports = says == FOR
    if len(says) <= MOST_LISTED or not supports.any():
        return "; ".join(map(_name, says.index[supports]))
    return "; ".join(
        f"{factor} "
        + ", ".join(
            f"{value}: {some.sum()} of {len(some)}"
            for value, some in supports.groupby(level=factor, sort=False)
        )
        for factor in says.index.names
    )


def where_it_holds(says: pd.Series) -> str:
    """One sentence, for a mixed verdict."""
    supports = (says == FOR).to_numpy()
    if says.index.nlevels == 1:
        holds, fails = (_listed(says.index[rows], "and") for rows in (supports, says.isin(AGAINST)))
        return f"It holds for {holds}, but not for {fails}."
    factors = says.index.to_frame(index=False)
    clauses = _narrowed(factors, supports)
    inside = _within(factors, clauses)
    counts = f"It holds in {supports[inside].sum()} of the {inside.sum()} conditions"
    if not clauses:
        return f"{counts}, and no factor singles those out."
    where = " and ".join(
        f"{factor} is {_listed(values, 'or')}" for factor, values in clauses.items()
    )
    return (
        f"{counts} where {where}, and in {supports[~inside].sum()} of the other {(~inside).sum()}."
    )


def _narrowed(factors: pd.DataFrame, supports: np.ndarray) -> dict[str, list]:
    """Values of a few factors that take in most conditions for the claim, and few others."""

    def f_score(clauses: dict[str, list]) -> float:
        inside = _within(factors, clauses)
        return supports[inside].sum() / (PURITY * inside.sum() + (1 - PURITY) * supports.sum())

    clauses: dict[str, list] = {}
    while True:
        inside, narrower = _within(factors, clauses), [clauses]
        for factor, column in factors.items():
            shares = pd.Series(supports)[inside].groupby(column, sort=False).mean()
            for least in shares.unique():
                narrower.append(clauses | {factor: list(shares.index[shares >= least])})
        best = max(narrower, key=f_score)
        if f_score(best) < f_score(clauses) + WORTH_A_CLAUSE:
            return clauses
        clauses = best


def _within(factors: pd.DataFrame, clauses: dict[str, list]) -> np.ndarray:
    return factors.isin(clauses)[list(clauses)].all(axis=1).to_numpy()


def _listed(names: pd.Index | list, word: str) -> str:
    *first, last = (f"“{name}”" if isinstance(name, str) else str(name) for name in names)
    return f"{', '.join(first)} {word} {last}" if first else last


def _name(condition: object) -> str:
    return ", ".join(map(str, condition if isinstance(condition, tuple) else [condition]))


def _effect(row: pd.Series) -> str:
    interval = "" if np.isnan(row["low"]) else f" [{row['low']:.3g}, {row['high']:.3g}]"
    cut_off = f" with {row['censored']} runs censored" if row.get("censored") else ""
    return f"{row['mean']:.3g}{interval}{cut_off}"
