"""The three kinds of exercise: a value, a function, and an example that must have a property."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

RIGHT = "✓ Right."
UNANSWERED = (
    "Not answered yet: put your answer in place of the three dots, and run this cell again."
)


class Value(NamedTuple):
    right: Any
    hint: str
    mistakes: Sequence[tuple[Any, str]]  #: each with what to say of it

    def judge(self, answer: object) -> str:
        if _is_blank(answer):
            return UNANSWERED
        if _matches_value(answer, self.right):
            return RIGHT
        said = (hint for wrong, hint in self.mistakes if _matches_value(answer, wrong))
        return f"✗ Not yet. {next(said, self.hint)}"


class Function(NamedTuple):
    right: Callable[..., Any]
    cases: Sequence[tuple]
    hint: str
    mistakes: Sequence[tuple[Callable[..., Any], str]]

    def judge(self, answer: Any) -> str:
        if not callable(answer):
            return UNANSWERED if _is_blank(answer) else "✗ Pass the function itself, without ()."
        for case in self.cases:
            asked = ", ".join(map(_short, case))
            try:
                given = answer(*deepcopy(case))
            except Exception as error:  # whatever a student's code may raise
                return f"✗ For ({asked}) it raises {type(error).__name__}: {error}\n{self.hint}"
            if given is None:
                return "✗ Your function returns nothing. End it with `return`."
            if _is_blank(given):
                return UNANSWERED
            if not _same(given, expected := self.right(*case)):
                said = (hint for wrong, hint in self.mistakes if _same(given, wrong(*case)))
                return (
                    f"✗ For ({asked}) it gives {_short(given)}, but should give {_short(expected)}."
                    f"\n{next(said, self.hint)}"
                )
        return f"{RIGHT} It passed {len(self.cases)} trials."


class Example(NamedTuple):
    fault: Callable[[Any], str]  #: what is wrong with an answer, or else ""
    form: str  #: what an answer looks like

    def judge(self, answer: object) -> str:
        if _is_blank(answer):
            return UNANSWERED
        try:
            fault = self.fault(answer)
        except Exception as error:  # whatever a student's answer may cause
            return f"✗ {self.form} ({type(error).__name__}: {error})"
        return fault if fault == UNANSWERED else f"✗ Not yet. {fault}" if fault else RIGHT


def _is_blank(answer: object) -> bool:
    return answer is ... or (isinstance(answer, list | tuple) and any(map(_is_blank, answer)))


def _matches_value(answer: Any, expected: Any) -> bool:
    return _same(answer, expected) or _is_rounded(answer, expected)


def _same(given: Any, expected: Any, tolerance: float = 1e-4) -> bool:
    if isinstance(expected, str):
        return isinstance(given, str) and given.strip().lower() == expected.lower()
    try:
        ours, theirs = np.squeeze(np.array(given, float)), np.squeeze(np.array(expected, float))
    except TypeError, ValueError:
        return False
    return ours.shape == theirs.shape and np.allclose(ours, theirs, tolerance, 1e-7)


def _is_rounded(given: Any, right: Any) -> bool:
    """A hand calculation may drop decimals, if that changes the number by under 1 %."""
    if isinstance(right, str) or not _same(given, right, tolerance=0.01):
        return False
    errors = np.abs(np.array(given, float).ravel() - np.ravel(right))
    decimals = [len(f"{x:.9f}".rstrip("0").split(".")[1]) for x in np.array(given, float).ravel()]
    return bool((errors <= 0.5 * 0.1 ** np.array(decimals) + 1e-9).all())


def _short(value: object) -> str:
    if callable(value):
        return getattr(value, "__name__", "a function")
    if isinstance(value, np.ndarray | np.number | float) and np.asarray(value).dtype.kind in "fiub":
        numbers = np.asarray(value)
        value = (numbers.round(4) if numbers.dtype.kind == "f" else numbers).tolist()
    return str(value)[:200]
