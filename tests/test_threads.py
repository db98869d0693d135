import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import hamnet
from hamnet import HammingMaxnet, kmeans, load_model
from hamnet.classifier.heads import HammingHead
from hamnet.kernels import threads
from hamnet.kernels.cache import SOURCE_STAMP, _ForgivingFile
from hamnet.kernels.threads import in_chunks, serial_blas

TIMEOUT_SECONDS = 120


def work(_=None):
    samples = np.random.default_rng(0).random((30_000, 64))
    net = HammingMaxnet().fit(samples[:500] > 0.5, np.arange(500))
    return int(net.predict(samples > 0.5).sum()), kmeans(samples[:, :1], 3).inertia


@pytest.mark.slow
def test_several_threads_and_joblib():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(8))) == {work()}
    assert set(joblib.Parallel(2)(joblib.delayed(work)() for _ in range(2))) == {work()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_after_a_fork():
    expected = work()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(work).get(120) == expected


def test_nested_chunks_keep_their_order_and_pass_errors_on():
    assert in_chunks(lambda a: in_chunks(lambda b: 3 * a.start + b.start, 3, 1), 2, 1) == [
        [0, 1, 2],
        [3, 4, 5],
    ]
    with pytest.raises(ZeroDivisionError):
        in_chunks(lambda rows: 1 / (rows.start - 7), 20, 1)


def test_blas_gets_its_threads_back():
    def counts():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before = counts()
    with serial_blas():
        with serial_blas():
            pass
        assert set(counts()) == {1}
    assert counts() == before


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """Give BLAS two threads, whatever the environment says, from a thread that then ends."""
    with serial_blas():  # loads every BLAS library
        pass
    layers = {info["threading_layer"] for info in threadpool_info() if info["user_api"] == "blas"}
    if layers != {"pthreads"}:
        pytest.skip("this BLAS has no process-wide thread limit")
    with ThreadPoolExecutor(1) as pool:
        limiter = pool.submit(threadpool_limits, 2, "blas").result()
    assert get_blas_thread_counts() == {2}
    yield
    with ThreadPoolExecutor(1) as pool:
        pool.submit(limiter.restore_original_limits).result()


def test_blas_limit_is_restored_after_overlapping_predictions(two_blas_threads, monkeypatch):
    """The call that starts first also ends first, and its thread stays alive."""
    classifier = load_model(Path(__file__).parent / "models" / "hamming.npz")
    images = np.zeros((1, 32, 32), np.uint8)
    compute_scores = HammingHead.scores
    second_started = threading.Event()
    first_finished = threading.Event()
    second_calls = []

    def compute_overlapping_scores(head, features):
        if threading.current_thread() is threading.main_thread():
            second_calls.append(pool.submit(classifier.predict, images))
            assert second_started.wait(TIMEOUT_SECONDS)
        else:
            second_started.set()
            assert first_finished.wait(TIMEOUT_SECONDS)
        assert get_blas_thread_counts() == {1}
        return compute_scores(head, features)

    monkeypatch.setattr(HammingHead, "scores", compute_overlapping_scores)
    with ThreadPoolExecutor(1) as pool:
        classifier.predict(images)
        first_finished.set()
        second_calls[0].result()
    assert get_blas_thread_counts() == {2}


def test_blas_limit_of_another_thread_is_not_made_permanent(two_blas_threads):
    with ThreadPoolExecutor(1) as pool:
        limiter = pool.submit(lambda: threadpool_limits(1, "blas").__enter__()).result()
        with serial_blas():
            pool.submit(limiter.__exit__, None, None, None).result()
    assert get_blas_thread_counts() == {2}


def test_blas_limit_is_shared_by_two_threads_that_first_use_it_at_once(monkeypatch):
    barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)
    monkeypatch.setattr(threads, "import_module", lambda name: barrier.wait())
    unused_process_id = -1
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(threads._get_blas_limit, [unused_process_id] * 2)
    assert first is second


@pytest.mark.slow
@pytest.mark.parametrize(("variables", "expected"), [({}, 1), ({"NUMBA_NUM_THREADS": "3"}, 3)])
def test_thread_count_follows_the_cpu_quota_unless_set(variables, expected):
    """joblib treats `LOKY_MAX_CPU_COUNT` as it does a cgroup's quota, which a test cannot set."""
    program = """
import sys, threading
from hamnet.classifier import model_file
from hamnet.kernels.threads import in_chunks
in_chunks(lambda rows: None, 1, 1)
assert "joblib" not in sys.modules, "a single chunk must not pay for importing joblib"
barrier = threading.Barrier(int(sys.argv[1]), timeout=120)
in_chunks(lambda rows: barrier.wait(), 12, 1)
print(threading.active_count())
"""
    environment = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    environment.pop("NUMBA_NUM_THREADS", None)
    command = [sys.executable, "-c", program, str(expected)]
    assert int(subprocess.check_output(command, env=environment | variables)) == expected


@pytest.mark.slow
def test_kernel_runs_when_writing_its_cache_fails(tmp_path):
    """A file size limit fails each write, as a full quota does, for root too."""
    pytest.importorskip("resource")
    program = """
import resource
from hamnet import maxnet
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(maxnet([7, 3, 5], 0.2).n_iter)
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-B", "-c", program]
    assert subprocess.check_output(command, env=environment, text=True) == "4\n"
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


@pytest.mark.slow
def test_with_nowhere_to_cache_and_nothing_heavy_on_import():
    program = """
import sys, hamnet
assert "numpy" not in sys.modules
from numba.core.caching import _CacheLocator
def read_only(self): raise PermissionError
_CacheLocator.ensure_cache_path = read_only
print(hamnet.maxnet([7, 3, 5], 0.2).n_iter)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "4\n"


@pytest.mark.slow
def test_a_damaged_or_stale_cache_is_compiled_again(tmp_path):
    shutil.copytree(
        Path(hamnet.__file__).parent, tmp_path / "hamnet", ignore=shutil.ignore_patterns("__pyc*")
    )
    program = """
import numpy as np
from hamnet.kernels.levels import count_levels
assert count_levels(np.uint8([1, 1]), 2).tolist() == [0, 2]
print(len(count_levels.stats.cache_hits))
"""

    def is_cached():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-c", program]
        return int(subprocess.check_output(command, cwd=tmp_path, env=environment))

    assert not is_cached()
    for pattern in ("*.nbi", "*.nbc"):
        next(tmp_path.rglob(pattern)).write_bytes(b"")
        assert not is_cached()
    assert is_cached()
    with (tmp_path / "hamnet" / "kernels" / "lanes.py").open("a") as lanes:
        lanes.write("# upgraded")
    assert not is_cached()


def test_two_processes_that_compile_at_once_do_not_swap_their_code(tmp_path):
    first, second = (_ForgivingFile(tmp_path, "kernel", SOURCE_STAMP) for _ in range(2))
    first.save("bytes", "code for bytes")
    index = next(tmp_path.glob("*.nbi"))
    late = index.rename(tmp_path / "late")  # the second sees no index, and the first's lands last
    second.save("floats", "code for floats")
    late.replace(index)
    assert second.load("bytes") == "code for bytes"
