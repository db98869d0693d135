"""The limit on a model file's decompressed size, which is checked before its arrays are read.

A compression ratio would be no test: the exemplars of nearly blank images compress several hundred
times. So the limit follows from the dimensions of the head that the file declares.
"""

from collections.abc import Mapping
from itertools import pairwise
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from hamnet.classifier.encoders import Entries
from hamnet.kernels.popcount import words_for

#: The entries that hold a head's weights, and whose size follows from the header.
HEAD_ENTRIES = {"exemplars.npy", "parameters.npy"}
#: 100,000 exemplars of 96 × 96 pixels at k = 16 take 1.7 GB.
MAX_HEAD_BYTES = 2_000_000_000
#: For all other entries. The largest, `hidden_weights`, takes about 26 MB with 1,000 classes.
ALLOWANCE_BYTES = 64_000_000
NPY_HEADER_BYTES = 128  # before the data of each entry


class OversizedArchiveError(ValueError):
    """The archive may decompress to more bytes than its model needs."""


def check_other_entries(archive: ZipFile) -> None:
    """Raise if the entries outside the head, which include the header, exceed the allowance."""
    _check_entries(archive, set(archive.namelist()) - HEAD_ENTRIES, ALLOWANCE_BYTES)


def check_head_entries(archive: ZipFile, header: Entries, arrays: Mapping[str, np.ndarray]) -> None:
    """Raise if the head's entries exceed the size that `header` implies."""
    _check_entries(archive, HEAD_ENTRIES, _compute_head_limit(header, arrays))


def is_within_limits(header: Entries, arrays: Entries) -> bool:
    """Return whether a compressed archive of `arrays` would pass both checks."""
    sizes = {
        f"{name}.npy": np.asarray(array).nbytes + NPY_HEADER_BYTES for name, array in arrays.items()
    }
    head_bytes = sum(size for name, size in sizes.items() if name in HEAD_ENTRIES)
    other_bytes = sum(sizes.values()) - head_bytes
    return head_bytes <= _compute_head_limit(header, arrays) and other_bytes <= ALLOWANCE_BYTES


def _compute_head_limit(header: Entries, arrays: Mapping[str, np.ndarray]) -> int:
    layers = pairwise(map(int, header.get("sizes", [])))
    head_bytes = 4 * sum((inputs + 1) * units for inputs, units in layers)  # float32
    if "bits" in header:
        head_bytes += 8 * words_for(int(header["bits"])) * len(arrays["exemplar_classes"])
    return min(head_bytes, MAX_HEAD_BYTES) + ALLOWANCE_BYTES


def _check_entries(archive: ZipFile, names: set[str], limit_bytes: int) -> None:
    entries = [entry for entry in archive.infolist() if entry.filename in names]
    # With any other method, `zipfile` decompresses a whole block before it applies `file_size`.
    if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
        raise OversizedArchiveError("it uses a compression method other than deflate")
    total_bytes = sum(entry.file_size for entry in entries if entry.compress_type == ZIP_DEFLATED)
    if total_bytes > limit_bytes:
        raise OversizedArchiveError(
            f"its arrays would decompress to {total_bytes / 1e6:,.0f} MB, "
            f"over the limit of {limit_bytes / 1e6:,.0f} MB"
        )
