"""The hot loops, compiled by Numba. The modules that call them explain the algorithms."""

import sys
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core import event

from hamnet.kernels.cache import keep_on_disk

OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"nsz", "reassoc"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop that releases the GIL, so that `threads` can spread it over cores."""
    compiled = njit(**OPTIONS)(function)
    keep_on_disk(compiled)
    return compiled


#: For a helper that becomes part of the kernel that calls it.
inline: Callable[..., Any] = njit(forceinline=True, **OPTIONS)


class _FirstCompilation(event.Listener):
    """Says on a terminal, once, why the first run after installing stands still."""

    said = False

    def on_start(self, what: Any) -> None:
        is_ours = str(what.data["dispatcher"].py_func.__module__).startswith(__name__)
        if is_ours and not self.said and sys.stderr and sys.stderr.isatty():
            self.said = True
            print(
                "hamnet: compiling its loops for this processor, just this once…", file=sys.stderr
            )

    def on_end(self, what: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
