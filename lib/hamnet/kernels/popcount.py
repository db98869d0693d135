"""Hamming distances between rows of bits, 64 bits to a word and many exemplars at a time."""

import numpy as np

from hamnet.kernels import inline, kernel
from hamnet.kernels.lanes import (
    BYTES,
    add_differing_bits,
    fill,
    load,
    store,
    where_less,
)

LANES, UNIT = BYTES // 8, np.uint64  # exemplars in a panel, and what a lane holds of each
u64 = np.uint64


@kernel
def pack(octets: np.ndarray) -> tuple[np.ndarray, bool]:
    """Pack rows of 0/1 bytes, viewed as uint64, into words; and tell whether all were 0 or 1.

    Eight views shifted by 0 to 7 places fill a word. That shuffles the bits, but all rows alike.
    Model files hold rows in this order.
    """
    count, width = octets.shape
    words, full, seen = np.zeros((count, (width + 7) // 8), u64), width // 8, u64(0)
    for n in range(count):
        for w in range(full):
            word = u64(0)
            for shift in range(8):
                octet = octets[n, u64(shift * full + w)]
                word |= octet << u64(shift)
                seen |= octet
            words[n, w] = word
        for shift in range(width % 8):
            octet = octets[n, u64(8 * full + shift)]
            words[n, full] |= octet << u64(shift)
            seen |= octet
    return words, seen & u64(0xFEFEFEFEFEFEFEFE) == 0


def words_for(bits: int) -> int:
    return (bits + 63) // 64


@inline
def _four_rows(rows: np.ndarray, first: int, panels: np.ndarray, p: int) -> tuple:
    """Distances from four rows to a panel's exemplars, whose words are thus read once for four."""
    width, last = rows.shape[1], len(rows) - 1
    a = b = c = d = fill(panels, 0)
    for w in range(width):
        words = load(panels, (p * width + w) * LANES)
        a = add_differing_bits(a, words, fill(panels, rows[u64(first), w]))
        if first == last:  # a lone row must not cost as much as four
            continue
        b = add_differing_bits(b, words, fill(panels, rows[u64(first + 1), w]))
        c = add_differing_bits(c, words, fill(panels, rows[u64(min(first + 2, last)), w]))
        d = add_differing_bits(d, words, fill(panels, rows[u64(min(first + 3, last)), w]))
    return a, b, c, d


@kernel
def distances(queries: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """From each query to each lane of each panel, `(queries, panels × LANES)`."""
    out = np.empty((len(queries) + 3, len(panels) * LANES), u64)
    for p in range(len(panels)):
        for first in range(0, len(queries), 4):
            four = _four_rows(queries, first, panels, p)
            for row in range(4):
                store(out, (first + row) * out.shape[1] + p * LANES, four[row])
    return out[: len(queries)].view(np.int64)


@kernel
def nearest(queries: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """Each query's nearest exemplar; the lowest index wins a tie."""
    winners = np.empty(len(queries), np.int64)
    for start in range(0, len(queries), 64):
        rows = queries[start : start + 64]
        least, where = np.full((64, LANES), u64(1 << 31)), np.zeros((64, LANES), u64)
        for p in range(len(panels)):
            for first in range(0, len(rows), 4):
                four = _four_rows(rows, first, panels, p)
                for row in range(4):
                    at, new = (first + row) * LANES, four[row]
                    old = load(least, at)
                    store(where, at, where_less(new, old, fill(where, p), load(where, at)))
                    store(least, at, where_less(new, old, new, old))
        for n in range(len(rows)):
            key = u64(1 << 63)  # a distance above an index, so that one minimum finds both
            for lane in range(LANES):
                key = min(
                    key, least[n, lane] << u64(32) | u64(where[n, lane] * u64(LANES) + u64(lane))
                )
            winners[start + n] = key & u64(0xFFFFFFFF)
    return winners
