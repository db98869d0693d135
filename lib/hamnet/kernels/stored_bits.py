"""Exemplars packed 64 bits to a word, and their scores. `HammingMaxnet` is built on this."""

import numpy as np

from hamnet.kernels import nibbles, popcount
from hamnet.kernels.lanes import to_panels
from hamnet.kernels.threads import in_chunks

BLOCK = 64  # rows that are scored together, so that their table of scores stays small


class StoredBits:
    def __init__(self, words: np.ndarray, labels: np.ndarray, bits: int) -> None:
        self.words = words.reshape(len(labels), popcount.words_for(bits))
        self.labels, self.bits = labels, bits
        fills_a_panel = nibbles.AVAILABLE and len(labels) >= nibbles.LANES // 2
        self._kernels = nibbles if fills_a_panel else popcount
        self._panels = to_panels(
            np.ascontiguousarray(self.words).view(self._kernels.UNIT), self._kernels.LANES
        )
        self._by_class = np.argsort(labels, kind="stable")
        self.classes, self._firsts = np.unique(labels[self._by_class], return_index=True)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """`(n, exemplars)`: the bits that match."""
        distances = self._kernels.distances(pack_bits(rows), self._panels)
        return self.bits - distances[:, : len(self.words)]

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """The label of each row's best exemplar; of equals, the first."""
        return self.labels[self._kernels.nearest(pack_bits(rows), self._panels)]

    def best_by_class(self, scores: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(scores[:, self._by_class], self._firsts, axis=1)

    def class_scores(self, rows: np.ndarray) -> np.ndarray:
        parts = in_chunks(lambda s: self.best_by_class(self.scores(rows[s])), len(rows), BLOCK)
        return np.concatenate(parts)


def pack_bits(rows: np.ndarray) -> np.ndarray:
    """Rows of bits as rows of 64-bit words."""
    are_bits = True
    if rows.dtype not in (bool, np.uint8):
        are_bits = bool(((rows == 0) | (np.abs(rows) == 1)).all())
        rows = rows > 0
    if rows.shape[1] % 8 or not rows.flags.c_contiguous:
        padded = np.zeros((len(rows), (rows.shape[1] + 7) // 8 * 8), rows.dtype)
        padded[:, : rows.shape[1]] = rows
        rows = padded
    words, are_zero_or_one = popcount.pack(rows.view(np.uint64))
    if are_bits and are_zero_or_one:
        return words
    if rows.dtype == bool and are_bits:  # Pillow's 1-bit images store True as 255
        return pack_bits(rows.view(np.uint8) > 0)
    raise ValueError("rows must hold bits (0 and 1, or -1 and 1); or set `threshold`")
