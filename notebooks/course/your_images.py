"""Notebook 08."""

from dataclasses import replace
from pathlib import Path

from IPython.display import HTML, display

from hamnet.classifier.estimator import ImageClassifier
from hamnet.compare.command import Report, compare
from hamnet.images.thumbnails import Source
from hamnet.output import plots
from hamnet.study import ROOT, record

from .user_input import errors_as_sentences, located


def compare_in_notebook(
    folder: object, out: object, folds: int, seed: int, encoding: str = ""
) -> Report:
    target = Path(str(out)).expanduser() if out else Path("hamnet-output") if folder else None
    source = located(folder or ROOT / "data" / "example")
    with errors_as_sentences():
        done = compare(source, target, int(folds), int(seed), encoding=encoding or None)
    if not folder:
        record.table("08_scores", done.tables["scores"], digits=1, tolerance=7)
    if target:
        print(f"Wrote report.html, model.npz, tables/ and figures/ to {target.absolute()}")
    return done


def show_html(html: str) -> None:
    """A class may be called "$5 $10", which is no formula."""
    display(HTML(f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'))


def draw_explanation(model: ImageClassifier, image: Source) -> None:
    figure, ax = plots.panels(width=3)
    reason, short = model.explain(image), plots.short_names(list(model.classes_))
    replace(reason, label=short[reason.label], runner_up=short[reason.runner_up]).plot(ax)
    record.figure(
        "08_new_image", figure, "The new image, with the regions that decided it.", cells=2
    )
