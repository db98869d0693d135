"""`hamnet compare` and `hamnet train`: from a folder or a table to a model, and a report."""

from html import escape
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hamnet.classifier import model_file
from hamnet.classifier.backbone import load_backbone
from hamnet.classifier.methods import METHODS, PLAIN_METHODS, check_method
from hamnet.compare import figures, report
from hamnet.compare.comparison import Comparison, compare_methods
from hamnet.compare.evaluation import make_trainer
from hamnet.compare.output_directory import (
    MODEL_NAME,
    OUTPUT_NAMES,
    REPORT_NAME,
    check_output_directory,
)
from hamnet.compare.own_images import OwnImages, read_own_images
from hamnet.compare.paper_measures import paper_measures
from hamnet.images.folders import printable
from hamnet.output.files import check_outside, staged
from hamnet.output.pages import document
from hamnet.output.spreadsheet import write_table


class Report(NamedTuple):
    result: Comparison
    sections: dict[str, str]  #: as HTML
    figures: dict[str, bytes]
    tables: dict[str, pd.DataFrame]


def compare(
    source: Path,
    out: Path | None,
    folds: int,
    seed: int,
    groups: bool = True,
    pretrained: bool = False,
    *,
    encoding: str | None = None,
) -> Report:
    """With no `out`, nothing is written."""
    if folds < 2:
        raise ValueError("there must be at least 2 folds")
    if out:
        check_outside(out, [source])
        check_output_directory(out)
    if pretrained:
        load_backbone()  # so that a refusal comes before the wait
    data = read_own_images(source, groups, encoding=encoding)
    methods = METHODS if pretrained else PLAIN_METHODS
    if out is None:
        return _report(compare_methods(data, methods, folds, seed), saved_run=None)
    inputs = {source.resolve().parent, *map(Path.resolve, {path.parent for path in data.paths})}
    for folder in (out.resolve() / "tables", out.resolve() / "figures"):
        if folder in inputs:
            raise ValueError(f"{folder} holds input that could be overwritten: name another folder")
    input_arguments = [_make_command_path(source)]
    if not groups:
        input_arguments.append("--no-groups")
    if encoding:
        input_arguments += ["--encoding", encoding]
    saved_run = report.SavedRun(_make_command_path(out / MODEL_NAME), input_arguments)
    with staged(out, ours=OUTPUT_NAMES) as stage:
        done = _report(compare_methods(data, methods, folds, seed), saved_run)
        _write(done, printable(source.resolve().name), stage)
        check_output_directory(out)  # a file may have appeared during the comparison
    return done


def train(
    source: Path,
    out: Path,
    method: str,
    seed: int,
    groups: bool = True,
    *,
    encoding: str | None = None,
) -> OwnImages:
    """One fit, on the images that `compare`'s saved model would learn from."""
    check_method(method)
    if out.exists() and not model_file.is_model(out):
        raise FileExistsError(f"{out} exists and is no hamnet model: name another file")
    out.parent.mkdir(parents=True, exist_ok=True)
    data = read_own_images(source, groups, least=1, encoding=encoding)
    model_file.write(make_trainer(data, data.rows("train"), seed).fit(method), out)
    return data


def _make_command_path(path: Path) -> str:
    """Return `path` as it was given, but so that it cannot pass for an option."""
    text = printable(path.as_posix())
    return f"./{text}" if text.startswith("-") else text


def _report(result: Comparison, saved_run: report.SavedRun | None) -> Report:
    pictures, measures = figures.draw(result), paper_measures(result.data, result.splits)
    tables = {
        "scores": result.scores.round(1),
        "classes": result.classes.round(1),
        "predictions": result.answers.set_index("path").round(3),
        "mistakes": result.mistakes.set_index("path")[report.ANSWER].round(3),
        "suspect_labels": result.suspect_labels.set_index("path")[report.ANSWER].round(3),
        "confused_pairs": result.confused_pairs.round(1),
        "coverage": result.coverage.round(1),
        "camera": result.camera.round(1),
        "groups": result.groups,
        "across_split": result.leaks.set_index("path"),
        "paper_measures": measures.round(2),
        "skipped": result.data.skipped,
    }
    return Report(
        result, report.sections(result, pictures, measures, saved_run), pictures.files, tables
    )


def _write(done: Report, name: str, out: Path) -> None:
    title = f"Classifying {name}"
    page = document(title, f"<h1>{escape(title)}</h1>{''.join(done.sections.values())}")
    (out / REPORT_NAME).write_text(page, encoding="utf-8")
    model_file.write(done.result.model, out / MODEL_NAME)
    for folder in ("tables", "figures"):
        (out / folder).mkdir()
    for stem, table in done.tables.items():
        write_table(table, out / "tables" / f"{stem}.csv")
    for stem, png in done.figures.items():
        (out / "figures" / f"{stem}.png").write_bytes(png)
