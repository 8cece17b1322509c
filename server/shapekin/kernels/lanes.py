"""Sixteen numbers as one value in numba code, held in vector registers.

numba vectorises plain loops, but can't keep a block of queries in registers across the branches of
a tree search. `Lanes` is LLVM's own vector type, so it is portable: it becomes one AVX-512
register, two of AVX2 or four of NEON. Floats have `-`; floats and integers have `<`, `<=` and `==`,
which give masks. A scalar on the right of an operation fills every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16

_INT32 = ir.IntType(32)
# An operation is given the types of its arguments, and returns its signature and code generator.
_operation: Callable[[Any], Any] = intrinsic


class Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


_MASK = Lanes(types.boolean)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _as_lanes(context: Any, builder: Any, value: Any, kind: types.Type, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    vector = context.get_value_type(lanes)(None)
    scalar = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(vector, scalar, _INT32(0))
    return builder.shuffle_vector(first, vector, ir.VectorType(_INT32, WIDTH)(None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """numba's code generator for `emit(builder, *vectors)`. The first argument sets the type."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds = signature.args
        pairs = zip(values, kinds, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair, kinds[0]) for pair in pairs))

    return lower


def _define(operation: Any, emit: Callable[..., Any], result: Lanes | None = None) -> None:
    type_callable(operation)(
        lambda _: lambda left, right: (result or left) if isinstance(left, Lanes) else None
    )
    lower_builtin(operation, Lanes, types.Any)(_lowering(emit))


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        is_integer = isinstance(left.type.element, ir.IntType)
        return (builder.icmp_signed if is_integer else builder.fcmp_ordered)(symbol, left, right)

    return emit


_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.lt, _comparison("<"), _MASK)
_define(operator.le, _comparison("<="), _MASK)
_define(operator.eq, _comparison("=="), _MASK)


def _lesser(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(_comparison("<")(builder, left, right), left, right)


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(_comparison(">")(builder, left, right), left, right)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        while half := vector.type.count // 2:
            picks = (ir.VectorType(_INT32, half)(list(range(at, at + half))) for at in (0, half))
            vector = combine(builder, *(builder.shuffle_vector(vector, vector, p) for p in picks))
        return builder.extract_element(vector, _INT32(0))

    return _lowering(emit)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Where `array[index]` lies, for the first two arguments. Nothing is checked or wrapped."""
    kind, index_kind = signature.args[:2]
    if isinstance(index_kind, types.BaseTuple):
        index = cgutils.unpack_tuple(builder, values[1]), signature.args[1]
    else:
        index = [values[1]], [index_kind]
    positions = [context.cast(builder, *each, types.intp) for each in zip(*index, strict=True)]
    array = context.make_array(kind)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, positions)
    return builder.bitcast(pointer, context.get_value_type(Lanes(kind.dtype)).as_pointer())


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """The WIDTH values of a C-contiguous array that start at `index`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (Lanes(array.dtype)(array, index), lower) if array.layout == "C" else None


@_operation
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return (types.void(array, index, lanes), lower) if array.layout == "C" else None


@_operation
def spread(_: Any, scalar: Any) -> Any:
    """One number in every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], scalar, signature.return_type)

    return Lanes(scalar)(scalar), lower


@_operation
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(
            values[0], _as_lanes(context, builder, values[1], chosen, other), values[2]
        )

    return other(mask, chosen, other), lower


@_operation
def minimum(_: Any, left: Any, right: Any) -> Any:
    return left(left, right), _lowering(_lesser)


@_operation
def maximum(_: Any, left: Any, right: Any) -> Any:
    return left(left, right), _lowering(_greater)


@_operation
def shorter(_: Any, left: Any, right: Any) -> Any:
    """`minimum` for floats that are not negative. They order like their bits, and an integer
    minimum is quicker and leaves the multipliers free."""

    def emit(builder: Any, *vectors: Any) -> Any:
        bits = ir.VectorType(ir.IntType(left.dtype.bitwidth), WIDTH)
        least = _lesser(builder, *(builder.bitcast(vector, bits) for vector in vectors))
        return builder.bitcast(least, vectors[0].type)

    return left(left, right), _lowering(emit)


def _multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    bits = 32 if isinstance(left.type.element, ir.FloatType) else 64
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(left.type, [left.type] * 3), f"llvm.fmuladd.v{WIDTH}f{bits}"
    )
    return builder.call(function, [left, right, addend])


@_operation
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    return left(left, right, addend), _lowering(_multiply_add)


@_operation
def squared_length(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x² + y² + z², always rounded the same way, so that bounds and distances compare exactly."""

    def emit(builder: Any, first: Any, *others: Any) -> Any:
        squares = builder.fmul(first, first)
        for other in others:
            squares = _multiply_add(builder, other, other, squares)
        return squares

    return x(x, y, z), _lowering(emit)


@_operation
def smallest(_: Any, lanes: Any) -> Any:
    return lanes.dtype(lanes), _reduction(_lesser)


@_operation
def largest(_: Any, lanes: Any) -> Any:
    return lanes.dtype(lanes), _reduction(_greater)


@_operation
def total(_: Any, lanes: Any) -> Any:
    return lanes.dtype(lanes), _reduction(ir.IRBuilder.fadd)


@_operation
def bits_of(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""

    def emit(builder: Any, vector: Any) -> Any:
        return builder.zext(builder.bitcast(vector, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), _lowering(emit)


@_operation
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), lower
