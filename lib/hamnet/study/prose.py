"""Showing computed tables and sentences, and tying a notebook's prose to its numbers."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from IPython.display import display
from numpy.typing import ArrayLike
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from hamnet.study.checking import is_under_test, wording

#: nbval compares this part of an output, and `record.table` checks the numbers.
WORDING = "text/x-hamnet-wording"


def show(table: pd.DataFrame) -> None:
    """A table of computed numbers, with a dash where there is none."""
    html = table.to_html(na_rep="–", border=0).replace("&lt;NA&gt;", "–")
    display({"text/html": html, WORDING: wording(table.to_csv(lineterminator="\n"))}, raw=True)


def say(text: str) -> None:
    """Prose with computed numbers in it. This is Markdown: print users' text instead."""
    display({"text/markdown": text, WORDING: wording(text)}, raw=True)


def finding(holds: object, statement: str) -> None:
    """Ties prose to its numbers. A changed finding is a sentence to a reader, and fails a test."""
    if not holds:
        if is_under_test():
            raise AssertionError(f"no longer true: {statement}")
        say(f"> **A finding has changed.** In this run it is not true that {statement}.")


def agree(ours: ArrayLike, library: ArrayLike) -> None:
    """Says whether what a notebook has built gives the library's numbers."""
    same = np.shape(ours) == np.shape(library) and np.allclose(np.array(ours), np.array(library))
    finding(same, "our result is the library's")
    if same:
        say("✓ The library gives the same.")


@contextmanager
def summing_up() -> Iterator[None]:
    """For closing prose, which names conditions that a reader may since have changed."""
    try:
        yield
    except KeyError as missing:
        finding(False, f"the condition {missing}, which this summary is about, was tried")


def definition(*functions: Callable) -> None:
    """The library's own source."""
    source = "\n\n".join(map(inspect.getsource, functions))
    # As Markdown, JupyterLab would break a long line in mid-word.
    style = "margin: 0; padding: 0.5em; color: #222; background: #f8f8f8; word-break: normal"
    html = highlight(source, PythonLexer(), HtmlFormatter(noclasses=True, prestyles=style))
    display({"text/html": html, WORDING: source}, raw=True)
