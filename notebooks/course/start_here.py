"""Notebook 00."""

from hamnet.study import record

from . import diagrams

STAGES = {
    "hamming": "gray image|fixed\nthresholds|bits|Hamming net:\nall images|Maxnet",
    "hybrid": "gray image|k-means on\ngray levels|bits|Hamming net:\nall images|Maxnet",
    "mlp": "image|normalise,\nfilter|colour, texture,\nshape|perceptron|largest\noutput",
    "patch-hamming": "image|pooled patch\nresponses|random layer,\nas bits|"
    "Hamming net:\ntrained exemplars|Maxnet",
    "patch-mlp": "image|pooled patch\nresponses|random\nlayer|learned\nlayer|largest\noutput",
}


def draw_pipelines() -> None:
    figure = diagrams.pipelines({method: text.split("|") for method, text in STAGES.items()})
    record.figure("00_pipelines", figure, "The stages of five methods, from image to label.")
