"""Numba's cache of compiled kernels, made safe against upgrades and damaged files."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

# Numba watches only a kernel's own file, and would miss a change to a helper such as `lanes.py`.
_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
SOURCE_STAMP = sha256(b"".join(path.read_bytes() for path in _SOURCES)).digest()


class _ForgivingFile(IndexDataCacheFile):
    """A file that a crash or a full disk left unreadable counts as absent, and is written anew."""

    def _load_index(self) -> dict:
        with suppress(Exception):  # unpickling raises many types
            return super()._load_index()
        return {}

    def save(self, key: Any, data: Any) -> None:
        """Numba takes the next free number, which two processes may give to different code."""
        name = self._data_name(int(sha256(repr(key).encode()).hexdigest()[:12], 16))
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})

    def _load_data(self, name: str) -> Any:
        with suppress(Exception):
            return super()._load_data(name)
        return None


class _Cache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _ForgivingFile(self.cache_path, self._impl.filename_base, SOURCE_STAMP)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import its whole compiler, though a kernel needs only the runtime."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, data: Any) -> None:
        """Ignore a failed write, as on a full disk: the kernel is already compiled in memory."""
        with suppress(OSError):
            super().save_overload(signature, data)


def keep_on_disk(compiled: Any) -> None:
    """Cache a compiled function, unless no cache folder is writable, as in a read-only install."""
    with suppress(RuntimeError):
        compiled._cache = _Cache(compiled.py_func)
