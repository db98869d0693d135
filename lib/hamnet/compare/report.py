"""A comparison as one page. `report.html.jinja` has its words, and escapes users' names."""

import shlex
from functools import partial
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hamnet.classifier.estimator import ImageClassifier
from hamnet.compare.comparison import ANSWER_RULES, CORRUPTED_IMAGES, SUSPICIOUS, Comparison
from hamnet.compare.figures import Pictures, small_picture
from hamnet.output.pages import image_html, table_html

WHAT_IT_COMPARES = {
    "hamming": "pixels in four fixed grays, with every training image",
    "hybrid": "the same, in four grays that k-means fits to each image",
    "mlp": "measures of colour, texture and shape, by a neural network",
    "patch-hamming": "which small patterns occur where, as bits; a small model",
    "patch-mlp": "the same patterns, by a neural network",
    "pretrained-hamming": "what a pretrained network sees, as bits",
}
SECTIONS = ["answer", "methods", "groups", "labels", "sure", "camera", "explanations", "mistakes"]
SECTIONS += ["data", "paper"]
MOST_EXAMPLES, PICTURED = 48, 24  # of the classes' images; and of mistakes, or suspect labels
ANSWER = ["label", "predicted", "probability"]


class SavedRun(NamedTuple):
    """What the report needs in order to give commands that can be pasted."""

    model_path: str
    input_arguments: list[str]  #: with which `hamnet train` reads the same images in the same way


def sections(
    result: Comparison, pictures: Pictures, measures: pd.DataFrame, saved_run: SavedRun | None
) -> dict[str, str]:
    """Each of `SECTIONS`, as HTML."""
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"table": _table, "counted": _counted, "image": _image}
    environment.filters["shell"] = _format_command
    template = environment.get_template("report.html.jinja")
    values = _facts(result) | {
        "result": result,
        "pictures": pictures,
        "picture_of": partial(small_picture, result.data),
        "saved_run": saved_run,
        "paper_measures": measures,
    }
    macros = template.make_module(values)
    return {name: str(getattr(macros, f"{name}_section")()) for name in SECTIONS}


def _facts(result: Comparison) -> dict[str, object]:
    """What the page states, where that takes more than an attribute of the result."""
    files, chosen, scores = result.data.files, result.chosen, result.scores
    score, sizes = scores.loc[result.method], files["split"].value_counts()
    methods = scores.assign(**{"what it compares": pd.Series(WHAT_IT_COMPARES)})
    if "test" in sizes and result.choosing_scores is not None:
        methods.insert(0, "choosing score", result.choosing_scores)
    classes = result.classes
    each = max(1, min(8, MOST_EXAMPLES // len(classes)))
    coverage = result.coverage
    first_six = result.groups["paths"].str.replace(r"^((?:.*?, ){6}).*", r"\1…", regex=True)
    numbers = pd.RangeIndex(1, len(result.mistakes) + 1, name="no.")
    return {
        "score": score,
        "sizes": sizes,
        "guessing": 100 * chosen["label"].value_counts(normalize=True).max(),
        "is_default": result.method == ImageClassifier().method,
        "methods": methods,
        "rivals": scores.index[scores["high"] >= score["accuracy"]].drop(result.method),
        "untested": sorted(set(classes.index) - set(chosen["label"])),
        "untested_image_count": len(files) - len(chosen) if len(sizes) == 1 else 0,
        "answer_rules": ANSWER_RULES,
        "right_without_leaks": chosen["right"][~chosen.index.isin(result.leaks.index)],
        "surer": coverage[(coverage["right (%)"] >= 95) & (coverage["answered (%)"] >= 10)],
        "losses": result.camera["right (%)"].iloc[0] - result.camera["right (%)"],
        "named_groups": files["put in"][files["put in"] != ""],
        "near_duplicates": files.duplicated("picture", keep=False).sum(),
        "groups": result.groups.assign(paths=first_six).set_index("held together by"),
        "suspects": result.suspect_labels.set_index("path")[ANSWER],
        "mistakes": result.mistakes[["path", *ANSWER]].set_index(numbers),
        "classes": classes,
        "examples": files.sort_values("label", kind="stable")
        .groupby("label")
        .head(each)[:MOST_EXAMPLES],
        "pictured": PICTURED,
        "suspicious": SUSPICIOUS,
        "corrupted_images": CORRUPTED_IMAGES,
    }


def _table(table: pd.DataFrame, digits: int = 1, has_paths: bool = False) -> Markup:
    return Markup(table_html(table, digits, has_paths))


def _image(png: bytes, alt: str) -> Markup:
    return Markup(image_html(png, alt))


def _format_command(arguments: list[object]) -> str:
    return shlex.join(map(str, arguments))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
