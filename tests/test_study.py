import gzip
import hashlib
import threading
from copy import deepcopy
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from itertools import product

import nbformat
import numpy as np
import pandas as pd
import pytest
from data.fashion_mnist import CHECKSUMS, load_fashion_mnist
from PIL import Image

from hamnet.output import plots
from hamnet.study import ROOT, checking, claims, datasets, lab, prose, record, runner, runs
from hamnet.study.ledger import Ledger


def test_a_draw_is_balanced_and_shares_no_image_between_its_sides():
    numbers = np.arange(60)
    pool = datasets.Dataset(numbers[:30], numbers[:30] % 3, numbers[30:], numbers[30:] % 3)
    first, second = (pool.draw(9, 40, np.random.default_rng(seed)) for seed in (1, 2))
    assert np.bincount(first.train_labels).tolist() == [3, 3, 3]
    assert len({*first.train_images, *first.test_images}) == 49
    np.testing.assert_array_equal(first.test_images % 3, first.test_labels)
    assert set(first.train_images) != set(second.train_images)


@pytest.mark.slow
def test_each_run_and_each_seed_draws_afresh():
    def trial(rng):
        return {"draw": rng.random()}

    first, again = (runs.repeat(trial, 3, 0)["draw"].tolist() for _ in range(2))
    assert first == again and len({*first, *runs.repeat(trial, 3, 1)["draw"]}) == 6


def test_a_changed_finding_is_a_sentence_but_fails_a_test(monkeypatch, capsys):
    monkeypatch.delenv("HAMNET_CHECK", raising=False)
    prose.finding(False, "water is dry")
    assert "not true that water is dry" in capsys.readouterr().out
    monkeypatch.setenv("HAMNET_CHECK", "1")
    with pytest.raises(AssertionError, match="water is dry"):
        prose.finding(False, "water is dry")


@pytest.fixture
def commit(tmp_path, monkeypatch):
    """Results are written until this function is called, and held to those from then on."""
    monkeypatch.setattr(record, "ROOT", tmp_path)
    monkeypatch.delenv("HAMNET_CHECK", raising=False)
    monkeypatch.setattr(record, "_folder", tmp_path / "results")

    def hold():
        monkeypatch.setattr(record, "_folder", None)
        monkeypatch.setenv("HAMNET_CHECK", "1")

    return hold


def test_a_table_is_held_to_its_tolerance_and_keeps_its_fresh_numbers(commit):

    def check(verdict, accuracy):
        table = {"accuracy": [accuracy], "verdict": verdict, "evidence": f"gain {accuracy:+}"}
        return record.table("t", pd.DataFrame(table), tolerance=1)

    check("holds", 90.0)
    commit()
    assert check("holds", 90.8)["accuracy"].tolist() == [90.8]
    for fresh in [("holds", 91.5), ("holds", np.nan), ("fails", 90.0)]:
        with pytest.raises(AssertionError):
            check(*fresh)


def test_a_figure_is_held_to_the_committed_one(commit, camera):
    record.figure("f", plots.gallery([camera]), "")
    commit()
    record.figure("f", plots.gallery([camera // 2 * 2]), "")
    with pytest.raises(AssertionError, match=r"f\.png"):
        record.figure("f", plots.gallery([0 * camera]), "")


def test_a_figure_is_also_a_vector_file_with_the_same_bytes_each_time(commit, monkeypatch):
    written = []
    for day in (1, 2):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(86_400 * day))
        figure, ax = plots.panels(1)
        ax.plot([0, 1], label="a line")
        record.figure("f", figure, "")
        written.append((record.ROOT / "results" / "figures" / "f.pdf").read_bytes())
    assert written[0] == written[1] and b"/Subtype /Image" not in written[0]


def test_the_download_is_checked(tmp_path):
    sums = {}
    for name in CHECKSUMS:
        content = gzip.compress(bytes(16 + 2 * 784) if "images" in name else bytes(8) + b"\1\10")
        (tmp_path / name).write_bytes(content)
        sums[name] = "md5:" + hashlib.md5(content).hexdigest()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        download = partial(
            load_fashion_mnist, tmp_path / "absent", f"http://127.0.0.1:{server.server_port}/"
        )
        try:
            data = download(sums, tmp_path / "cache")
            with pytest.raises(ValueError, match="hash"):
                download(CHECKSUMS, tmp_path / "another cache")
        finally:
            server.shutdown()
    assert (data.test_images.shape, data.test_labels.tolist()) == ((2, 28, 28), ["trouser", "bag"])


def test_the_server_extension_touches_only_our_notebooks():
    def opened(notebook):
        return lab._after_opening({"type": "notebook", "content": deepcopy(notebook)})["content"]

    theirs = nbformat.v4.new_notebook(metadata={"language_info": {"name": "python"}})
    assert opened(theirs) == theirs
    assert "version" in opened(runner.tidied(theirs)).metadata.language_info


@pytest.mark.parametrize("name", ["02_steps", "05_sigmoid", "07_explanations"])
def test_a_figure_without_its_coloured_ink_fails(name):
    path, gray = ROOT / "results" / "figures" / f"{name}.png", BytesIO()
    Image.open(path).convert("L").save(gray, "PNG")
    checking.check_figure(path.read_bytes(), path, cells=2)
    with pytest.raises(AssertionError, match="coloured ink"):
        checking.check_figure(gray.getvalue(), path, cells=2)


def test_a_word_may_differ_as_far_as_its_numbers_may_but_no_verdict(commit):

    def check(*effects):
        ledger = Ledger()
        ledger.test("t", "a claim", "a gain", pd.DataFrame(np.add.outer([-0.01, 0, 0.01], effects)))
        ledger.table("claims")

    check(9, 9, 9, 1.2, 0.5)
    commit()
    check(9, 9, 9, 1, 0.5)
    with pytest.raises(AssertionError, match="verdict"):
        check(9, 9, 9, 1.2, 1.2)
    path = record.ROOT / "results" / "tables" / "t.csv"
    path.write_text(path.read_text().replace("for", "open", 1))
    with pytest.raises(AssertionError, match="says"):
        check(9, 9, 9, 1.2, 0.5)


TRAINED = [*ROOT.glob("results/tables/05_*.csv"), ROOT / "results/tables/06_small_sets.csv"]
TRAINED = sorted(path.stem for path in TRAINED if "says" in pd.read_csv(path))
UNITS = {
    "05_higher_rate": claims.RATIO,
    "05_adaptive_rate": claims.RATIO,
    "05_separable": claims.ALWAYS,
    "05_three_hundred": claims.NO_LOSS,
}


@pytest.mark.parametrize("name", TRAINED)
def test_no_verdict_hangs_on_one_trained_condition(name):
    """Another processor moves an interval by a part of its half-width."""
    table = pd.read_csv(ROOT / "results" / "tables" / f"{name}.csv")
    unit, (low, high) = UNITS.get(name, claims.POINTS), claims.ends(table)
    for row, way in product(table.index, (-1, 1)):
        shift = way * np.fmin(high - table["mean"], table["mean"] - low) * (table.index == row)
        says = claims.interval_says(low + shift, high + shift, unit)
        assert claims.verdict(says) == claims.verdict(table["says"]), row


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["startup", "cell"])
def test_runner_names_the_notebook_whose_kernel_died(tmp_path, monkeypatch, stage):
    cell = nbformat.v4.new_code_cell("import os; os.kill(os.getpid(), 9)")
    path = tmp_path / "01_killed.ipynb"
    nbformat.write(runner.tidied(nbformat.v4.new_notebook(cells=[cell])), path)
    if stage == "startup":
        (tmp_path / "ipykernel_launcher.py").write_text(cell.source)
        monkeypatch.chdir(tmp_path)  # `python -m` searches the working directory first
    with pytest.raises(ChildProcessError, match=r"01_killed\.ipynb failed: Kernel died"):
        runner.execute(path, "")
