"""What `popcount` does, for AVX2, which cannot count bits but can look 32 nibbles up at once.

A byte of the query selects a table of its distances to all 16 nibbles. The exemplars' nibbles
index that table, so one look-up both compares and counts.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hamnet.kernels import inline, kernel
from hamnet.kernels.lanes import BYTES, TARGET_FEATURES, aligned_zeros, fill, load

AVAILABLE = "+avx2" in TARGET_FEATURES and BYTES == 64
LANES, UNIT = 64, np.uint8  # exemplars in a panel, and what a lane holds of each
REGISTER = 32  # bytes
STRETCH = 31  # bytes whose counts still fit a byte
u64 = np.uint64
#: For each byte: a register of distances from its low nibble, and one from its high nibble.
_NIBBLES = np.column_stack([np.arange(256) & 15, np.arange(256) >> 4])
TABLES = np.bitwise_count(_NIBBLES[..., None] ^ (np.arange(REGISTER) & 15)).reshape(256, LANES)


def _looked_up(typing: Any, total: Any, tables: Any, octets: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def part(vector: Any, other: Any, start: int, count: int) -> Any:
            places = ir.VectorType(cgutils.int32_t, count)(list(range(start, start + count)))
            return builder.shuffle_vector(vector, other, places)

        total, tables, octets = args
        half = ir.VectorType(cgutils.int8_t, REGISTER)
        kind = ir.FunctionType(half, [half, half])
        look_up = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pshuf.b")
        low = builder.and_(octets, octets.type([15] * LANES))
        for start, nibbles in [
            (0, low),
            (REGISTER, builder.lshr(octets, octets.type([4] * LANES))),
        ]:
            table = part(tables, tables, start, REGISTER)
            first, second = (
                builder.call(look_up, [table, part(nibbles, nibbles, at, REGISTER)])
                for at in (0, REGISTER)
            )
            total = builder.add(total, part(first, second, 0, LANES))
        return total

    return total(total, tables, octets), generate


def _widened(typing: Any, totals: Any, row: Any, counts: Any, adding: Any) -> Any:
    """Write byte `counts` into a row of the uint32 `totals`, or add them. Returns its least."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide, data = (
            ir.VectorType(cgutils.int32_t, LANES),
            context.make_array(totals)(context, builder, args[0]).data,
        )
        place = builder.gep(builder.bitcast(data, wide.as_pointer()), [args[1]])
        before = builder.select(args[3], builder.load(place, align=4), wide(None))
        after = builder.add(before, builder.zext(args[2], wide))
        builder.store(after, place, align=4)
        kind, name = ir.FunctionType(wide.element, [wide]), f"llvm.vector.reduce.umin.v{LANES}i32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [after])

    return types.uint32(totals, types.intp, counts, types.boolean), generate


_add_looked_up: Any = intrinsic(_looked_up)
_total_up: Any = intrinsic(_widened)


@inline
def _four_rows(
    rows: np.ndarray,
    first: int,
    panels: np.ndarray,
    p: int,
    tables: np.ndarray,
    out: np.ndarray,
) -> tuple:
    """Fill `out` with the distances from four rows to a panel's exemplars; return each least."""
    width, last = rows.shape[1], len(rows) - 1
    q, r, s, t = (
        u64(first),
        u64(min(first + 1, last)),
        u64(min(first + 2, last)),
        u64(min(first + 3, last)),
    )
    for start in range(0, width, STRETCH):
        a = b = c = d = fill(panels, 0)
        for place in range(start, min(start + STRETCH, width)):
            octets, at = load(panels, (p * width + place) * LANES), u64(place)
            a = _add_looked_up(a, load(tables, rows[q, at] * LANES), octets)
            if first == last:
                continue
            b = _add_looked_up(b, load(tables, rows[r, at] * LANES), octets)
            c = _add_looked_up(c, load(tables, rows[s, at] * LANES), octets)
            d = _add_looked_up(d, load(tables, rows[t, at] * LANES), octets)
        more = start > 0
        least = (
            _total_up(out, 0, a, more),
            _total_up(out, 1, b, more),
            _total_up(out, 2, c, more),
            _total_up(out, 3, d, more),
        )
    return least


@kernel
def _workspace(panels: np.ndarray) -> tuple:
    tables = aligned_zeros(TABLES.size, panels)
    for i, count in enumerate(TABLES.ravel()):
        tables[i] = count
    return tables, np.zeros((4, LANES), np.uint32)


@kernel
def distances(queries: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """From each query to each lane of each panel, `(queries, panels × LANES)`."""
    rows, (tables, four) = queries.view(np.uint8), _workspace(panels)
    out = np.empty((len(rows), len(panels), LANES), np.int64)
    for p in range(len(panels)):
        for first in range(0, len(rows), 4):
            _four_rows(rows, first, panels, p, tables, four)
            for row in range(min(4, len(rows) - first)):
                for lane in range(LANES):
                    out[u64(first + row), p, lane] = four[u64(row), u64(lane)]
    return out.reshape(len(rows), -1)


@kernel
def nearest(queries: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """Each query's nearest exemplar; the lowest index wins a tie."""
    rows, (tables, four) = queries.view(np.uint8), _workspace(panels)
    least, winners = np.full(len(rows), 2**32 - 1, np.uint32), np.zeros(len(rows), np.int64)
    for p in range(len(panels)):
        for first in range(0, len(rows), 4):
            bests = _four_rows(rows, first, panels, p, tables, four)
            for row in range(min(4, len(rows) - first)):
                best = bests[row]
                if best < least[u64(first + row)]:
                    lane = 0
                    while four[u64(row), u64(lane)] != best:
                        lane += 1
                    least[u64(first + row)], winners[u64(first + row)] = best, p * LANES + lane
    return winners
