"""What a user sees and loads while waiting. The times themselves are in the benchmarks."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from hamnet.study.datasets import DATA

pytestmark = pytest.mark.slow

MODEL = Path(__file__).parent / "models" / "patch-hamming-format-3.npz"
WORK = f"""
import hamnet, hamnet.output.progress
hamnet.output.progress.PATIENCE = 0
folder = hamnet.load_folder({str(DATA / "example")!r})
model = hamnet.ImageClassifier("hamming", progress=%s)
model.fit(folder.paths, folder.labels).predict(folder.paths)
"""


def on_a_terminal(code, **environment):
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    shown = b""
    with subprocess.Popen(
        [sys.executable, "-c", code], stderr=theirs, env=os.environ | environment
    ):
        os.close(theirs)
        with suppress(OSError):  # the terminal closes with the process
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_progress_shows_on_a_terminal_and_not_in_a_log():
    shown = on_a_terminal(WORK % None)
    assert "reading" in shown and "classifying" in shown
    assert "reading" not in on_a_terminal(WORK % False)
    log = subprocess.run([sys.executable, "-c", WORK % None], capture_output=True, check=True)
    assert log.stderr == b""


def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    code = "import hamnet; hamnet.maxnet([1, 2])"
    first, second = (on_a_terminal(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.count("compiling") == 1 and second == ""


def test_classify_loads_neither_scikit_learn_nor_pandas():
    arguments = ["classify", str(MODEL), str(DATA / "exemplars" / "camera.bmp")]
    code = f"import sys, hamnet.cli; assert not hamnet.cli.main({arguments}); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"sklearn", "pandas", "matplotlib", "scipy.ndimage"} & set(loaded.stdout.split())
