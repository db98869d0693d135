"""Each "Predict first" question, at the positions that its answer names; and the live figures."""

import re
from datetime import UTC, datetime

import ipywidgets as widgets
import nbformat
import numpy as np
import pytest
from hamnet.study.course import own_picture, sliders
from matplotlib import pyplot as plt
from matplotlib.colors import to_hex
from PIL import Image

from hamnet.output import plots
from hamnet.study import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def live(monkeypatch):
    """Runs a notebook as far as a call. Gives its controls, and each figure that they bring."""
    monkeypatch.delenv("HAMNET_CHECK", raising=False)

    class Live:
        def __init__(self, number, call):
            self.controls, self.figure = [], None
            monkeypatch.setattr(sliders.LiveFigure, "show", lambda _, *shown: self._keep(shown))
            monkeypatch.setattr(sliders.LiveFigure, "replace", lambda _, new: self._see(new))
            names = {}
            for cell in nbformat.read(next(ROOT.glob(f"notebooks/{number}_*")), 4).cells:
                if cell.cell_type == "code":
                    exec(cell.source, names)
                    if f"{call}(" in cell.source:
                        break

        def _keep(self, controls):
            self.controls = controls

        def _see(self, figure):
            plt.close(self.figure)
            self.figure = figure

        def at(self, **positions):
            """The panels, after moving sliders. `...` stands for the end of a track."""
            for name, value in positions.items():
                (slider,) = (one for one in self.controls if one.description == name)
                value = slider.options[-1] if value is ... else value
                slider.value = next(other for other in slider.options if other != value)
                slider.value = value
            return self.figure.axes

    with plots.styled():
        yield Live


def last_number(ax):
    return float(re.findall(r"[\d.]*\d", ax.get_title())[-1])


def test_smoothing_is_best_at_the_width_that_the_text_names(live):
    shown = live("01", "explore_smoothing")
    decibels = {s: last_number(shown.at(sigma=s)[1]) for s in shown.controls[0].options}
    rises = np.diff(list(decibels.values())) > 0
    assert rises.tolist() == [sigma <= 0.8 for sigma in list(decibels)[1:]]


def test_a_fourth_centre_cuts_the_lower_left_cloud_and_the_track_ends_with_the_passes(live):
    shown = live("02", "explore_passes")
    for k in (3, 6, 4):
        ax = shown.at(K=k, step=...)[0]
        assert re.fullmatch(r"after pass (\d+) of \1", ax.get_title())
    centres = np.array([line.get_xydata()[0] for line in ax.lines if line.get_marker() == "X"])
    assert (centres.max(axis=1) < 3.5).sum() == 2


def test_gray_centres_end_on_the_coat_the_grass_and_twice_on_the_sky(live):
    marks = live("02", "explore_grays").at(K=4, step=...)[0].collections[0].get_segments()
    assert np.histogram([m[0, 0] for m in marks], [20, 35, 140, 165, 190, 220])[0].tolist() == [
        1,
        0,
        1,
        0,
        2,
    ]


def test_no_epsilon_changes_the_winner(live):
    shown = live("03", "explore_race")
    for epsilon in shown.controls[0].options:
        bars = shown.at(epsilon=epsilon, step=...)[1].patches
        assert [bar.get_height() > 0 for bar in bars] == [False, True, False, False, False, False]


def test_the_cat_outlasts_the_clock_and_the_retina(live):
    shown = live("03", "explore_noise")

    def is_recognised(photo, noise):
        bars = shown.at(photo=photo, noise=noise)[1].patches
        own = bars[shown.controls[0].options.index(photo)]
        return to_hex(own.get_facecolor()) == plots.ORANGE.lower()

    assert is_recognised("cat", 200)
    for photo in ("clock", "retina"):
        assert is_recognised(photo, 50) and not is_recognised(photo, 200)


def test_the_bricks_contrast_collapses_and_only_the_others_widen(live):
    shown = live("04", "explore_cooccurrence")
    across, down, far = (
        np.array(list(map(last_number, shown.at(distance=distance, angle=angle)[3:6])))
        for distance, angle in [(1, 0), (1, 90), (8, 90)]
    )
    assert down[0] < across[0] / 10 and (down[1:] > across[1:] / 2).all()
    assert far[0] < 1 and (far[1:] > 4 * down[1:]).all()


def test_xor_needs_two_units_and_a_moderate_rate(live):
    shown = live("05", "explore_xor")

    def epochs_to_solve(units, rate):
        _, answers, errors = shown.at(units=units, rate=rate)
        return len(errors.lines[0].get_xdata()) if last_number(answers) == 100 else None

    assert epochs_to_solve(2, 5) and not epochs_to_solve(1, 5)
    assert not epochs_to_solve(4, 0.1) and not epochs_to_solve(4, 300)
    assert epochs_to_solve(4, 2) > epochs_to_solve(4, 5) > epochs_to_solve(4, 20)


def test_the_right_edge_responds_on_the_right_and_a_grid_of_one_forgets_that(live):
    axes = live("07", "explore_pooling").at(filter="right edge", grid=1)
    responses, pooled = (ax.images[0].get_array() for ax in axes[2:4])
    assert responses[:, 12:].sum() > 2 * responses[:, :12].sum() and pooled.shape == (1, 1)


def test_a_drawn_letter_is_scored_and_can_be_stored(live):
    shown = live("03", "DrawingPad")
    (pixels, (clear, name, store, _)) = (box.children for box in shown.controls)
    clear.click()
    for place in (0, 4, 6, 8, 12, 16, 18, 20, 24):
        pixels[place].click()
    assert "winner: X" not in shown.figure.axes[1].get_title()
    name.value = "X"
    store.click()
    assert shown.figure.axes[1].get_title() == "winner: X"
    assert shown.figure.axes[2].patches[-1].get_width() == 25


@pytest.mark.parametrize("number", ["01", "02", "03", "04"])
def test_any_picture_goes_through_a_lesson_and_a_bad_one_gets_a_sentence(
    live, number, tmp_path, rng
):
    shown = live(number, "try_on_picture")
    upload, path, message = shown.controls
    pictures = {
        "wide.heic": rng.integers(256, size=(90, 700, 3), dtype=np.uint8),
        "deep.png": rng.integers(4096, size=(40, 30), dtype=np.uint16),
        "blank.bmp": np.zeros((1, 1), np.uint8),
    }
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(tmp_path / name)
        before, path.value = shown.figure, f'"{tmp_path / name}"'
        assert shown.figure is not before and message.value == f"Showing {path.value}"
    path.value = "nowhere.jpg"
    assert message.value.startswith("there is nothing at")
    about = {"name": "notes.txt", "type": "", "size": 4, "last_modified": datetime.now(UTC)}
    upload.value = (about | {"content": memoryview(b"text")},)
    assert message.value.startswith("notes.txt: empty, damaged") and isinstance(
        message, widgets.Label
    )


def test_a_picture_keeps_its_proportions():
    assert own_picture.read_picture(np.zeros((3000, 1500), np.uint8)).shape == (240, 120, 3)
