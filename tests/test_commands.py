import csv
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell
from PIL import Image

from hamnet import cli, load_model
from hamnet.compare import evaluation
from hamnet.compare.own_images import read_own_images
from hamnet.study import ROOT, runner
from hamnet.study.datasets import load

pytestmark = pytest.mark.slow

MODEL = Path(__file__).parent / "models" / "hybrid.npz"


def hamnet(*arguments):
    command = [sys.executable, "-m", "hamnet", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def test_compare_then_classify_with_awkward_names(tmp_path, write_folder):
    names = ["=1+1", "$5 $10 <img src=x>", "猫 {x}"]
    folder, out = write_folder(tmp_path / 'it\'s "{mine}"', names), tmp_path / "out {1}"
    (folder / "=1+1" / "broken.png").write_bytes(b"\x89PNG")
    out.mkdir()
    (out / "mine.txt").write_text("keep")

    done = hamnet("compare", folder, "--out", out, "--folds", 2)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    report = (out / "report.html").read_text(encoding="utf-8")
    assert "$5 $10 &lt;img src=x&gt;" in report and "<img src=x" not in report
    assert "broken.png" in report and "broken.png" in done.stderr
    assert "Warning" not in report and "class no." not in report
    assert pd.read_csv(out / "tables" / "classes.csv")["class"].tolist() == [
        names[1],
        "'=1+1",
        names[2],
    ]
    assert {p.name for p in out.iterdir()} == {
        "mine.txt",
        "report.html",
        "model.npz",
        "tables",
        "figures",
    }
    assert set(load_model(out / "model.npz").classes_) == set(names)

    done = hamnet("classify", out / "model.npz", folder, tmp_path / "missing.png")
    header, *rows = csv.reader(io.StringIO(done.stdout))
    assert (done.returncode, header[:2], len(rows)) == (1, ["path", "label"], 12)
    assert all(label.lstrip("'") == Path(path).parent.name for path, label, *_ in rows)
    assert not any(cell.startswith("=") for row in rows for cell in row)
    assert "broken.png" in done.stderr and "missing.png" in done.stderr


def test_a_given_split_is_evaluated_as_given(tmp_path, write_folder):
    write_folder(tmp_path / "in" / "train", ["a", "b"], each=3)
    write_folder(tmp_path / "in" / "test", ["a", "b"], each=3, start=2)  # one image on both sides
    done = hamnet("compare", tmp_path / "in", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    tables = tmp_path / "out" / "tables"
    assert set(pd.read_csv(tables / "predictions.csv")["path"]) == {
        f"test/{c}/{n}.png" for c in "ab" for n in range(3)
    }
    assert pd.read_csv(tables / "skipped.csv")["file"].tolist() == [
        "train/a/2.png",
        "train/b/2.png",
    ]


def test_identical_images_count_once(tmp_path, write_folder):
    write_folder(tmp_path, ["a", "b"])
    Image.open(tmp_path / "a" / "0.png").convert("RGB").save(tmp_path / "a" / "copy.bmp")
    shutil.copy(tmp_path / "a" / "1.png", tmp_path / "b" / "stray.png")
    with pytest.warns(UserWarning, match="two labels"):
        data = read_own_images(tmp_path)
    assert data.skipped["why"].to_dict() == {
        "a/copy.bmp": "the same image as a/0.png",
        "a/1.png": "the same image as b/stray.png, which has another label",
        "b/stray.png": "the same image as a/1.png, which has another label",
    }
    assert sorted(row for _, held in data.choosing_splits(5, 0) for row in held) == list(range(7))


@pytest.mark.parametrize(
    ("names", "each", "advice"), [(["a"], 3, "only one class"), (["a", "b"], 1, "too few")]
)
def test_folders_that_cannot_be_compared(tmp_path, write_folder, names, each, advice):
    done = hamnet("compare", write_folder(tmp_path / "in", names, each), "--out", tmp_path / "out")
    assert done.returncode == 1 and advice in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "arguments", [("reproduce", "--ou", "x"), ("classify", MODEL, "a", "--fast"), ()]
)
def test_a_misspelt_option_is_an_error(arguments):
    assert hamnet(*arguments).returncode == 2


def test_a_misspelt_parameter_is_an_error():
    with pytest.raises(ValueError, match=r"unknown parameters.*foldr"):
        runner.execute(ROOT / "notebooks" / "08_your_images.ipynb", "", foldr="x")


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Adds a notebook to a study in `tmp_path`, which its code knows as `here`."""

    def write(name, code):
        settings = new_code_cell('seed = 0\nresults = ""', metadata={"tags": ["parameters"]})
        start = new_code_cell(f"import time, pathlib; here = pathlib.Path({str(tmp_path)!r})")
        notebook = nbformat.v4.new_notebook(cells=[settings, start, new_code_cell(code)])
        nbformat.write(runner.tidied(notebook), tmp_path / "notebooks" / name)

    (tmp_path / "notebooks").mkdir()
    monkeypatch.setattr(runner, "ROOT", tmp_path)
    return write


def test_reproduce_is_repeatable_and_a_failure_changes_nothing(tmp_path, write):
    def contents():
        return {p: p.read_bytes() for p in (tmp_path / "out").rglob("*") if p.is_file()}

    table = "from hamnet.study.record import *; start(results); table('t', pd.DataFrame([{}]))"
    write("01_a.ipynb", table.format(1))
    runner.reproduce(tmp_path / "out")
    first = contents()
    runner.reproduce(tmp_path / "out")
    assert contents() == first and len(first) == 2

    write("01_a.ipynb", table.format("seed"))
    runner.reproduce(tmp_path / "seven", seed=7)
    assert (tmp_path / "seven/results/tables/t.csv").read_text() == "index,0\n0,7\n"
    assert "seed = 7" in (tmp_path / "seven/notebooks/01_a.ipynb").read_text()

    write("01_a.ipynb", table.format(2) + "; 1 / 0")
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        runner.reproduce(tmp_path / "out")
    assert contents() == first

    write("02_b.ipynb", table.format("len(read('t'))").replace("'t', pd", "'u', pd"))
    runner.reproduce(tmp_path / "out", only=["02"])
    assert {path.name for path in contents().keys() - first.keys()} == {"02_b.ipynb", "u.csv"}
    with pytest.raises(ValueError, match="01_a, 02_b"):
        runner.reproduce(tmp_path / "out", only=["2"])


def test_notebooks_run_side_by_side_wait_for_what_they_read_and_stop_together(tmp_path, write):
    write("00_last.ipynb", "assert (here / 'slow').exists()")
    write("01_slow.ipynb", "time.sleep(4); (here / 'slow').touch()")
    runner.reproduce(tmp_path / "out")

    write("01_slow.ipynb", "(here / 'began').touch(); time.sleep(60); (here / 'ended').touch()")
    write("02_bad.ipynb", "while not (here / 'began').exists(): time.sleep(0.1)\n1 / 0")
    with pytest.raises(ValueError, match="02_bad"):
        runner.reproduce(tmp_path / "out")
    assert not (tmp_path / "ended").exists()


def test_the_runner_knows_which_notebooks_read_results():
    reading = re.compile(r"record\.(read|repeat_figure)\(")
    readers = [path for path in runner.study_notebooks() if reading.search(path.read_text("utf-8"))]
    assert {path.stem.split("_")[0] for path in readers} == runner.READS.keys()


def test_papermill_sets_a_notebooks_own_parameter(tmp_path):
    done = runner.execute(
        ROOT / "notebooks" / "03_hamming_maxnet.ipynb", "", epsilon=0.05, results=str(tmp_path)
    )
    race = next(cell for cell in done.cells if cell.source.startswith("race = "))
    assert "[6.6,2.4,4.5]" in race.outputs[-1].data["text/plain"].replace(" ", "")
    assert (tmp_path / "tables" / "03_noise.csv").exists()


def test_classify_answers_for_every_file_in_order(tmp_path, capsys):
    images = load("waste").test_images
    for number in range(600):
        Image.fromarray(images[number % len(images)]).save(tmp_path / f"{number:03}.bmp")
    assert cli.classify(MODEL, [tmp_path]) == 0
    table, files = pd.read_csv(io.StringIO(capsys.readouterr().out)), sorted(tmp_path.iterdir())
    assert table["path"].tolist() == list(map(str, files))
    for column, expected in zip(table.columns[1:], load_model(MODEL).rank(files), strict=False):
        assert table[column].tolist() == expected.tolist()


def test_scores_and_the_choice_of_method():
    given = {"hamming": "aaaa", "hybrid": "aaab", "mlp": "aaab", "patch-mlp": "bbab"}
    table = evaluation.scores(
        pd.concat(
            pd.DataFrame(
                {
                    "method": method,
                    "label": list("aaab"),
                    "predicted": list(answers),
                    "group": range(4),
                }
            )
            for method, answers in given.items()
        )
    )
    assert table["accuracy"].tolist() == [75, 100, 100, 50]
    assert table.loc["hamming"].tolist() == pytest.approx([75, 30.06, 95.44, 50], abs=0.01)
    assert evaluation.best_method(table) == "mlp"


def test_cells_keep_their_ids_when_one_is_inserted():
    cells = [nbformat.v4.new_code_cell(code) for code in "abc"]
    ids = [cell.id for cell in cells]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("new"), *cells])
    assert [cell.id for cell in runner.tidied(notebook).cells[1:]] == ids


@pytest.mark.parametrize(("sides", "each"), [([""], 2), (["train", "val"], 1)])
def test_the_smallest_folders_that_can_be_compared(tmp_path, write_folder, sides, each):
    for start, side in enumerate(sides):
        write_folder(tmp_path / side, ["a", "b"], each, start)
    splits = read_own_images(tmp_path).choosing_splits(5, 0)
    assert [(len(train), len(held)) for train, held in splits] == [(2, 2)] * each


def test_a_repeat_stays_in_the_side_that_is_judged_last(tmp_path, write_folder):
    for start, side in enumerate(["train", "val", "test"]):
        write_folder(tmp_path / side, ["a", "b"], 2, start)
    assert read_own_images(tmp_path).skipped.index.tolist() == [
        f"{side}/{label}/1.png" for side in ("train", "val") for label in "ab"
    ]


@pytest.mark.skipif(not hasattr(os, "killpg"), reason="this system has no process groups")
def test_ctrl_c_stops_compare_quietly(tmp_path):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-m", "hamnet", "compare", ROOT / "data/example", "--out", tmp_path]
    options = {"start_new_session": True, "preexec_fn": as_in_a_terminal, "text": True}
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as process:
        while process.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.1)
        time.sleep(0.5)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in errors
    assert not list(tmp_path.iterdir())


def test_ctrl_c_in_one_of_the_compilers_callbacks_is_not_lost():
    code = """
import ctypes, signal, time
from hamnet import cli
callback = compile("lambda: signal.raise_signal(signal.SIGTERM)", "llvmlite/binding.py", "eval")
def classify(**options):
    ctypes.CFUNCTYPE(None)(eval(callback))()
    for _ in range(500):
        time.sleep(0.01)
cli.classify = classify
raise SystemExit(cli.main(["classify", "model", "image"]))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "hamnet: interrupted\n")
