"""Progress bars: on a terminal, for work that takes a while, and never in a log."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

PATIENCE = 1.5  # seconds before a bar appears
_wanted: ContextVar[bool | None] = ContextVar("progress", default=False)


@contextmanager
def showing_progress(wanted: bool | None = None) -> Iterator[None]:
    """Within the block, bars show always (True), never (False), or on a terminal (None)."""
    token = _wanted.set(wanted)
    try:
        yield
    finally:
        _wanted.reset(token)


def bar(task: str, total: int | None, unit: str = "image", always: bool = False) -> tqdm:
    wanted = always or _wanted.get()
    hidden, delay = None if wanted is None else not wanted, 0 if wanted else PATIENCE
    return tqdm(desc=task, total=total, unit=unit, leave=False, disable=hidden, delay=delay)
