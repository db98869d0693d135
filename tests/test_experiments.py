"""The functions that the notebooks' experiments define, and the same study on a user's input."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from benchmarks.notebook_code import definitions
from hamnet.study.course.user_input import CannotGoOn, read_folder
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from hamnet.coding import fixed_levels
from hamnet.competition import plain_maxnet
from hamnet.images.distortions import distort, stack_through_jpeg, through_jpeg
from hamnet.matching import Matcher
from hamnet.study import ROOT, datasets, runner

COMPARISON = ROOT / "notebooks" / "06_comparison.ipynb"


def test_the_measures_leave_no_pair_out():
    stored = np.uint8([[[0, 0, 0, 0]], [[0, 255, 255, 255]]])
    found = Matcher(fixed_levels, 2, stored, np.array([0, 1])).match(stored)
    measures = {title: pair[0] for title, pair in definitions("06").MEASURES.items()}
    assert measures["PSNR, coded"](found, None) == 100
    assert measures["correlation, coded"](found, None) == 0.5  # the flat pair counts as 0
    found = found.net.match(np.uint8([[[0, 0, 0, 0]], [[255, 255, 255, 255]]]))
    assert measures["PSNR, coded"](found, None) == pytest.approx(10 * np.log10(8))
    cost = measures["PSNR, repainted"](found, None) - measures["PSNR, coded"](found, None)
    assert cost == pytest.approx(definitions("06").painting_cost(2))


@given(st.lists(st.integers(1, 5000), min_size=2, max_size=60, unique=True))
def test_the_first_law_is_within_a_step_of_the_recurrence(scores):
    steps = len(plain_maxnet(np.array(scores, float), 1 / (len(scores) + 1))) - 1
    assert definitions("06").predicted_steps(np.array([scores]))[0] == pytest.approx(steps, abs=1)


def test_the_hopfield_net_mends_a_pattern_within_its_capacity(rng):
    patterns = rng.choice([-1, 1], (3, 100))
    damaged = patterns * np.where(np.arange(100) < 15, -1, 1)
    hopfield = definitions("06")
    weights = hopfield.hopfield_weights(patterns)
    np.testing.assert_array_equal(hopfield.hopfield_recall(weights, damaged), patterns)
    # An odd number of patterns leaves no weight at zero.
    assert hopfield.connections(100, 3) == {"Hamming": 309, "Hopfield": np.count_nonzero(weights)}


def test_a_stack_is_distorted_as_each_image_would_be(fashion, rng):
    images = fashion.train_images[:2100]  # more than one JPEG file can hold
    alone = [through_jpeg(image, 20) for image in images]
    np.testing.assert_array_equal(stack_through_jpeg(images, 20), alone)
    blurred = ndimage.gaussian_filter(images[3].astype(float), 0.08 * 28)
    np.testing.assert_allclose(distort(images[:9], "blur", 1, rng)[3], blurred, atol=0.51)


@pytest.fixture
def loose(tmp_path):
    (tmp_path / "loose").mkdir()
    for number, image in enumerate(datasets.load("waste").train_images[:30]):
        Image.fromarray(image).save(tmp_path / "loose" / f"{number}.jpg")
    return tmp_path / "loose"


def test_an_unfit_folder_gets_a_sentence(loose, tmp_path, write_folder):
    with pytest.raises(CannotGoOn, match="too few images to judge a claim on: 8"):
        read_folder(write_folder(tmp_path / "few", "ab"))
    with pytest.raises(CannotGoOn, match="two or more classes"):
        read_folder(loose, needs_classes=True)


def tables_about(folder, notebook, monkeypatch, **parameters):
    """Runs a notebook on the folder, and checks that its tables speak of no other images."""
    monkeypatch.delenv("HAMNET_CHECK", raising=False)
    out = folder.parent / "out"
    runner.execute(notebook, "", folder=str(folder), results=str(out), **parameters)
    tables = {path.stem: pd.read_csv(path) for path in out.glob("tables/*.csv")}
    named = {name for table in tables.values() for name in table.get("data set", [])}
    assert named == {folder.name}
    return tables


@pytest.mark.slow
def test_paper_1_is_judged_on_loose_pictures(loose, monkeypatch):
    tables = tables_about(loose, COMPARISON, monkeypatch, runs=12, ks=[2])
    accuracy = tables["06_grid_accuracy"].set_index("inputs")["says"]
    assert (accuracy["brightness"], accuracy["clean"]) == ("for", "too small")
    assert set(tables["claims"]["paper"]) == {1}


@pytest.mark.slow
def test_paper_2_is_judged_on_a_small_folder(tmp_path, write_folder, monkeypatch):
    folder = write_folder(tmp_path / "mine", "abc", each=10)
    tables = tables_about(folder, ROOT / "notebooks" / "05b_mlp_claims.ipynb", monkeypatch, runs=2)
    assert tables["05_data_checks"][["images", "classes"]].to_numpy().tolist() == [[30, 3]]


@pytest.mark.slow
def test_the_page_on_extending_the_study(tmp_path, write_folder, monkeypatch):
    page = (ROOT / "docs" / "extending.md").read_text("utf-8")
    additions = re.findall(r"(?s)```python\n(.*?)```", page)
    notebook = nbformat.read(COMPARISON, 4)
    for start, code in zip(["CODINGS = ", "MEASURES = "], additions, strict=True):
        next(cell for cell in notebook.cells if cell.source.startswith(start)).source += "\n" + code
    nbformat.write(notebook, tmp_path / "extended.ipynb")
    folder = write_folder(tmp_path / "mine", "abc", each=10)
    tables = tables_about(folder, tmp_path / "extended.ipynb", monkeypatch, runs=3, ks=[2])
    judged = set(tables["claims"]["claim"])
    assert {f"Ours: {coding} improves SSIM" for coding in ("Otsu", "k-means")} <= judged
    ours, theirs = (tables[f"06_grid_{x}all_iterations"]["mean"][:14] for x in ("otsu_", ""))
    assert (ours > theirs).all()  # Otsu's threshold takes no k-means passes
    assert (tmp_path / "out" / "figures" / "06_grid_otsu.pdf").exists()
