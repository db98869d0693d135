"""Other processors, and other Pythons."""

import os
import pickle
import platform
import shutil
import subprocess
import sys

import pytest
from llvmlite import binding

from hamnet import ImageClassifier
from hamnet.study import ROOT

pytestmark = pytest.mark.slow

AVX2 = "+avx2,+fma,+popcnt,+bmi,+bmi2,+sse4.2"
AVX512 = f"{AVX2},+avx512f,+avx512bw,+avx512dq,+avx512vl"
HOST = binding.get_host_cpu_features()
#: A processor's name, its features, and the bytes in its lanes.
TARGETS = {
    "generic": ("generic", "", 64),
    "AVX2": ("haswell", AVX2, 64),
    # LLVM heeds the last word: without AVX-512, its wide lanes are built from narrower registers.
    "AVX-512": ("skylake-avx512", AVX512, 128)
    if HOST.get("avx512bw")
    else ("haswell", f"{AVX2},+avx512f,-avx512f", 128),
}
PROGRAM = """
import pickle, sys, pytest
from hamnet.kernels import lanes
model, images, expected = pickle.loads(sys.stdin.buffer.read())
assert lanes.BYTES == int(sys.argv[1])
assert (model.class_scores(images) == expected).all()
tests = ["tests/test_hamming.py", "tests/test_kmeans.py", "tests/test_definitions.py"]
sys.exit(pytest.main(["-qx", "-p", "no:cacheprovider", "-k", "not checks and not search", *tests]))
"""


@pytest.mark.parametrize("target", TARGETS)
def test_the_kernels_and_a_pickled_model_on_each_processor(fashion, target):
    name, features, width = TARGETS[target]
    if features and not (platform.machine() in ("x86_64", "AMD64") and HOST.get("avx2")):
        pytest.skip("this processor cannot run AVX2")
    data = fashion.first(100)
    model = ImageClassifier("hamming").fit(data.train_images, data.train_labels)
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, str(width)],
        input=pickle.dumps((model, data.train_images, model.class_scores(data.train_images))),
        env=os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features},
        cwd=ROOT,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_refuses_an_old_python_and_mends_the_environment_that_one_left(tmp_path):
    def script(path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def make(python):
        environment = {"PATH": os.environ["PATH"], "PIP_NO_INDEX": "1"}
        command = ["make", "-f", ROOT / "Makefile", "setup", f"PYTHON={python}"]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    too_old = 'test "$1" = --version && echo Python 3.9.0'
    script(tmp_path / ".venv/bin/python", too_old)
    refused = make(script(tmp_path / "old", too_old))
    assert refused.returncode and "3.14 or later" in refused.stderr and "3.9.0" in refused.stderr
    make(sys.executable)  # stops at pip, for there is no project here to install
    assert subprocess.run([tmp_path / ".venv/bin/python", "-c", "import pip"]).returncode == 0


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
@pytest.mark.parametrize(
    ("working", "expected"),
    [
        (["python3.14", "python3.15", "python3"], "python3.14"),
        (["python3.15", "python3"], "python3.15"),
        (["python3"], "python3"),
    ],
)
def test_make_creates_the_environment_with_the_first_working_python(tmp_path, working, expected):
    """A command may exist and still fail, as pyenv's shim for an inactive version does."""
    for name in ("python3.14", "python3.15", "python3"):
        script = f'test "$2" != venv || echo {name} > creator' if name in working else "exit 127"
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    shutil.copy(ROOT / ".python-version", tmp_path)
    subprocess.run(
        ["make", "-f", ROOT / "Makefile", "setup"],
        cwd=tmp_path,
        env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        check=False,  # the scripts create no environment, so pip cannot run
    )
    assert (tmp_path / "creator").read_text() == f"{expected}\n"
