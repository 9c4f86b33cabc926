"""Short vectors for Numba, so that one instruction serves eight features or 64 cases.

Numba's own vectoriser leaves loops this short alone. A `Lanes` value is an LLVM vector, which LLVM maps to
whatever the CPU has (AVX-512, AVX2, NEON), with the same results. Arithmetic, comparisons, `min` and `max`
work lane by lane, and a plain number on the right stands for itself in every lane.
Positions count an array's items in C order and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

LANES = 8  # the numbers in a vector
WORD = 64  # the bits in a uint64, which stand for as many trees or cases
CACHE_LINE = 64  # bytes


@register_jitable
def aligned_zeros(rows: int, columns: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line. Numba's own arrays may not, and then every vector straddles two."""
    room = np.zeros(rows * columns + CACHE_LINE, dtype)
    start = -np.int64(room.ctypes.data) % CACHE_LINE // room.itemsize
    return room[start : start + rows * columns].reshape(rows, columns)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        item = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(item, lanes.count))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    blank = context.get_value_type(lanes)(ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, given, lanes.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), lanes.count)(None))


def _define(function: Any, emit: Callable[[Any, Any, Any], Any], gives_mask: bool = False) -> None:
    """Make `function(lanes, lanes or number)` compile to `emit(builder, left, right)`."""

    @type_callable(function)
    def result_type(_context: Any) -> Any:
        def typer(left: Any, right: Any) -> Lanes | None:
            if isinstance(left, Lanes) and (right == left or isinstance(right, types.Number)):
                return Lanes(types.boolean, left.count) if gives_mask else left
            return None

        return typer

    @lower_builtin(function, Lanes, Lanes)
    @lower_builtin(function, Lanes, types.Number)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = signature.args
        return emit(builder, args[0], _as_lanes(context, builder, args[1], right, left))


def _comparison(symbol: str) -> Callable[[Any, Any, Any], Any]:
    """Whole numbers in lanes are unsigned."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        whole = isinstance(left.type.element, ir.IntType)
        return (builder.icmp_unsigned if whole else builder.fcmp_ordered)(symbol, left, right)

    return emit


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.eq, _comparison("=="), gives_mask=True)
_define(operator.gt, _comparison(">"), gives_mask=True)
_define(operator.lt, _comparison("<"), gives_mask=True)
_define(min, lambda builder, a, b: builder.select(_comparison("<")(builder, a, b), a, b))
_define(max, lambda builder, a, b: builder.select(_comparison(">")(builder, a, b), a, b))


def _address(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [position])


def _loader(count: int) -> Any:
    @intrinsic
    def load(_typing: Any, array: Any, position: Any) -> Any:
        lanes = Lanes(array.dtype, count)

        def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            pointer = context.get_value_type(lanes).as_pointer()
            return builder.load(builder.bitcast(_address(context, builder, array, *args), pointer), align=1)

        return lanes(array, types.intp), emit

    return load


load = _loader(LANES)
load_two = _loader(2 * LANES)
load_word = _loader(WORD)


@intrinsic
def store(_typing: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = _address(context, builder, array, *args[:2])
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return types.none(array, types.intp, lanes), emit


@intrinsic
def gather(_typing: Any, array: Any, position: Any, offsets: Any) -> Any:
    """The unsigned items at `position + offsets`, as uint32."""
    lanes = Lanes(types.uint32, offsets.count)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        base = _address(context, builder, array, *args[:2])
        items = context.get_value_type(Lanes(array.dtype, offsets.count))(ir.Undefined)
        for lane in map(ir.IntType(32), range(lanes.count)):
            item = builder.load(builder.gep(base, [builder.extract_element(args[2], lane)]))
            items = builder.insert_element(items, item, lane)
        return builder.zext(items, context.get_value_type(lanes))

    return lanes(array, types.intp, offsets), emit


@intrinsic
def full(_typing: Any, value: Any) -> Any:
    lanes = Lanes(value, LANES)
    return lanes(value), lambda context, builder, _, args: _as_lanes(context, builder, args[0], value, lanes)


@intrinsic
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return chosen(mask, chosen, chosen), lambda _context, builder, _, args: builder.select(*args)


@intrinsic
def to_float(_typing: Any, whole: Any) -> Any:
    """Numbers below 2**31 as float64."""
    lanes = Lanes(types.float64, whole.count)
    return lanes(whole), lambda context, builder, _, args: builder.sitofp(*args, context.get_value_type(lanes))


@intrinsic
def to_bits(_typing: Any, mask: Any) -> Any:
    """A mask of 64 lanes as one word, the first lane in the lowest bit."""
    return types.uint64(mask), lambda _context, builder, _, args: builder.bitcast(*args, ir.IntType(WORD))


@intrinsic
def count_bits(_typing: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _context, builder, _, args: builder.ctpop(*args)
