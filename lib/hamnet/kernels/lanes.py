"""Short vectors for Numba: a `Lanes` value holds several numbers in the processor's registers.

Left to itself, the compiler keeps a loop's running sums in memory, which costs two to four times
the speed. Nothing here is about the papers; read each operation as "in every lane".
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

from hamnet.kernels import kernel

# Those that Numba compiles for, and files its cache under, which need not be this processor's.
_CHOSEN: str | None = config.CPU_FEATURES  # type: ignore[attr-defined]
TARGET_FEATURES = get_host_cpu_features() if _CHOSEN is None else _CHOSEN
#: Two registers' worth, so that four running sums and their inputs all stay in registers.
BYTES = 128 if "+avx512f" in TARGET_FEATURES else 64
STRIP = 8  # rows that are transposed together


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        number = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number, lanes.count))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    vector = context.get_value_type(Lanes(signature.args[0].dtype))
    return builder.bitcast(builder.gep(array.data, [args[1]]), vector.as_pointer())


def _load(typing: Any, array: Any, start: Any) -> Any:
    """The lanes that begin at a flat position of a contiguous array."""
    return Lanes(array.dtype)(array, types.intp), lambda c, b, *call: b.load(
        _address(c, b, *call), align=1
    )


def _store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.void(array, types.intp, lanes), generate


def _fill(typing: Any, array: Any, number: Any) -> Any:
    """`number` in every lane, in the type of `array`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        first = builder.insert_element(vector(None), args[1], cgutils.int32_t(0))
        return builder.shuffle_vector(
            first, first, ir.VectorType(cgutils.int32_t, vector.count)(None)
        )

    return Lanes(array.dtype)(array, array.dtype), generate


def _of_three(formula: Callable[..., Any]) -> Any:
    def typed(typing: Any, a: Any, b: Any, c: Any) -> Any:
        return a(a, b, c), lambda context, builder, signature, args: formula(builder, *args)

    return intrinsic(typed)


def _add_differing_bits(builder: Any, total: Any, a: Any, b: Any) -> Any:
    kind = ir.FunctionType(a.type, [a.type])
    count = cgutils.get_or_insert_function(builder.module, kind, f"llvm.ctpop.v{a.type.count}i64")
    return builder.add(total, builder.call(count, [builder.xor(a, b)]))


def _add_squared_gap(builder: Any, total: Any, a: Any, b: Any) -> Any:
    gap = builder.fsub(a, b)
    return _add_product(builder, total, gap, gap)


def _add_product(builder: Any, total: Any, a: Any, b: Any) -> Any:
    return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _add_excess(builder: Any, total: Any, a: Any, threshold: Any) -> Any:
    return builder.fadd(total, _greater(builder, builder.fsub(a, threshold), a.type(None)))


def _greater_product(builder: Any, best: Any, a: Any, b: Any) -> Any:
    return _greater(builder, builder.fmul(a, b), best)


def _negated(typing: Any, a: Any) -> Any:
    return a(a), lambda context, builder, signature, args: builder.fneg(args[0])


def _least(typing: Any, a: Any) -> Any:
    """The least of the lanes, which are floats or unsigned."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type.element, [args[0].type])
        is_float = isinstance(a.dtype, types.Float)
        operation, number = ("fmin", "f") if is_float else ("umin", "i")
        name = f"llvm.vector.reduce.{operation}.v{a.count}{number}{a.dtype.bitwidth}"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, args, fastmath=["nnan"] * is_float)

    return a.dtype(a), generate


def _where_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_float = isinstance(a.dtype, types.Float)
        compare = builder.fcmp_ordered if is_float else builder.icmp_unsigned
        return builder.select(compare("<", args[0], args[1]), args[2], args[3])

    return then(a, b, then, otherwise), generate


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
fill: Any = intrinsic(_fill)
where_less: Any = intrinsic(_where_less)
least: Any = intrinsic(_least)
negated: Any = intrinsic(_negated)
add_both = _of_three(lambda builder, a, b, c: builder.fadd(a, builder.fadd(b, c)))
add_product = _of_three(_add_product)
add_excess = _of_three(_add_excess)
greater_product = _of_three(_greater_product)
add_differing_bits = _of_three(_add_differing_bits)
add_squared_gap = _of_three(_add_squared_gap)


@kernel
def aligned_zeros(size: int, like: np.ndarray) -> np.ndarray:
    """A flat array that starts on a cache line, so that no load of lanes straddles an extra one."""
    space = np.zeros(size + 64, like.dtype)
    start = (64 - np.int64(space.ctypes.data) % 64) // like.itemsize
    return space[start : start + size]


@kernel
def transposed(tables: np.ndarray) -> np.ndarray:
    """Each of a stack. NumPy takes several times as long for bytes."""
    count, height, width = tables.shape
    out, rest = np.empty((count, width, height), tables.dtype), height - height % STRIP
    for n in range(count):
        for top in range(0, rest, STRIP):
            for x in range(width):
                for step in range(STRIP):
                    out[n, x, np.uint64(top + step)] = tables[n, np.uint64(top + step), x]
        for y in range(rest, height):
            for x in range(width):
                out[n, x, np.uint64(y)] = tables[n, np.uint64(y), x]
    return out


def to_panels(rows: np.ndarray, lanes: int) -> np.ndarray:
    """`(panels, columns, lanes)`: a row in each lane. Copies of the last fill the spare lanes."""
    padded = np.pad(rows, [(0, -len(rows) % lanes), (0, 0)], mode="edge")
    panels = aligned_zeros(padded.size, padded).reshape(-1, rows.shape[1], lanes)
    panels[:] = transposed(padded.reshape(-1, lanes, rows.shape[1]))
    return panels
