"""Spread work over the cores with plain threads.

Numba's own `parallel=True` aborts the process after a fork or when two threads call it.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module

import numpy as np
from numba import config
from threadpoolctl import LibController, ThreadpoolController

from hamnet.output.progress import bar


@cache
def get_thread_count() -> int:
    """Return `NUMBA_NUM_THREADS` if it is set, or else the cores within the CPU quota."""
    if "NUMBA_NUM_THREADS" in os.environ:
        return config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    from joblib import cpu_count  # slow to import, and work of one chunk does not need it

    return cpu_count()


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool per process: threads do not survive a fork."""
    return ThreadPoolExecutor(get_thread_count(), "hamnet")


def in_chunks[Result](work: Callable[[slice], Result], n: int, size: int) -> list[Result]:
    """Call `work` on consecutive slices of `range(n)`, on all cores; results come in order.

    The slices do not depend on the number of cores, so neither do the results.
    """
    if n <= size:
        return [work(slice(0, n))]
    starts = range(0, n, size)
    waiting = iter(starts)
    results = {}

    def take_chunks() -> None:
        try:
            for start in waiting:
                results[start] = work(slice(start, min(start + size, n)))
        finally:
            list(waiting)  # after an error or Ctrl-C, leave the other threads nothing to take

    helpers = [_pool(os.getpid()).submit(take_chunks) for _ in starts[1 : get_thread_count()]]
    try:
        take_chunks()
    finally:
        for helper in helpers:
            if not helper.cancel():  # never wait for a busy pool, which nested calls would block
                helper.result()
    return [results[start] for start in starts]


def in_chunks_with_bar[Result](
    task: str, work: Callable[[slice], Result], n: int, size: int
) -> list[Result]:
    """`in_chunks`, for images that a user may be waiting for."""
    if n <= size:
        return in_chunks(work, n, size)
    with bar(task, n) as progress:

        def counted(rows: slice) -> Result:
            result = work(rows)
            progress.update(rows.stop - rows.start)
            return result

        return in_chunks(counted, n, size)


def sum_of_chunks(work: Callable[[slice], np.ndarray], n: int, size: int) -> np.ndarray:
    """Add up what `in_chunks` gives, in order, so that floats round alike on every run."""
    first, *rest = in_chunks(work, n, size)
    return sum(rest, first)


class _BlasLimit:
    """Holds BLAS to one thread for as long as any caller needs it."""

    def __init__(self) -> None:
        import_module("scipy.linalg")  # loads the BLAS that Numba calls, so that it is found
        controller = ThreadpoolController()
        self._libraries = controller.select(user_api="blas").lib_controllers
        self._empty_controller = controller.select(user_api=[])  # its `limit` queries no library
        self._lock = threading.Lock()
        self._caller_count = 0
        self._original_counts: dict[LibController, int] = {}

    def acquire(self) -> None:
        with self._lock:
            if self._caller_count == 0:
                self._original_counts = self._set_thread_counts(dict.fromkeys(self._libraries, 1))
            self._caller_count += 1

    def release(self) -> None:
        with self._lock:
            self._caller_count -= 1
            if self._caller_count == 0:
                self._set_thread_counts(self._original_counts)

    def _set_thread_counts(self, counts: dict[LibController, int]) -> dict[LibController, int]:
        """Set each library's thread count, and return the previous counts that changed.

        threadpoolctl lets only one thread set OpenBLAS's count, until that thread leaves a `limit`
        block. The last caller need not be the first, so an empty block gives up that ownership.
        """
        previous_counts = {}
        for library, count in counts.items():
            previous_count = library.num_threads
            library.set_num_threads(count)
            if library.num_threads != previous_count:
                previous_counts[library] = previous_count
        with self._empty_controller.limit():
            pass
        return previous_counts


_BLAS_LIMITS: dict[int, _BlasLimit] = {}


def _get_blas_limit(process_id: int) -> _BlasLimit:
    """Return the one limit of a process. `functools.cache` could give two threads one each."""
    return _BLAS_LIMITS.get(process_id) or _BLAS_LIMITS.setdefault(process_id, _BlasLimit())


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS's threads from fighting ours while chunks multiply matrices."""
    limit = _get_blas_limit(os.getpid())
    limit.acquire()
    try:
        yield
    finally:
        limit.release()
