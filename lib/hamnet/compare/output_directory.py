"""The files that `hamnet compare` writes, and whether it may replace those that exist."""

import re
from pathlib import Path

from hamnet.classifier import model_file
from hamnet.output.files import check_replaceable

REPORT_NAME = "report.html"
MODEL_NAME = "model.npz"
TABLE_STEMS = (
    "across_split",
    "camera",
    "classes",
    "confused_pairs",
    "coverage",
    "groups",
    "mistakes",
    "paper_measures",
    "predictions",
    "scores",
    "skipped",
    "suspect_labels",
)
OUTPUT_NAMES = (
    REPORT_NAME,
    MODEL_NAME,
    "figures/confusions.png",
    "figures/scores.png",
    *(f"tables/{stem}.csv" for stem in TABLE_STEMS),
)
#: How every report has begun since version 0.3.0.
REPORT_SIGNATURE = re.compile(
    rb"<!doctype html>.*<title>Classifying [^<]*</title><style>\s*body \{ font: 17px/1\.55 "
)
SIGNATURE_BYTES = 4096


def check_output_directory(output_directory: Path) -> None:
    """Refuse if a run would replace or remove a file that hamnet did not write.

    The report and the model are recognised by their contents. Tables and figures have no signature,
    so they count as hamnet's if its report lies beside them.
    """
    generated_names: set[str] = set()
    if _is_report(output_directory / REPORT_NAME):
        generated_names.update(name for name in OUTPUT_NAMES if name != MODEL_NAME)
    if model_file.is_model(output_directory / MODEL_NAME):
        generated_names.add(MODEL_NAME)
    check_replaceable(output_directory, OUTPUT_NAMES, generated_names)


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(REPORT_SIGNATURE.match(file.read(SIGNATURE_BYTES)))
