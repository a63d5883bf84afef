"""A vector of 16 float32 lanes for kernels.

It is portable LLVM IR with no fast-math and no fused multiply-add, so every instruction set
gives the same bits. Arrays are addressed by flat position, whatever their shape.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

from themery.core.arrays import Array

LANES = 16
_CACHE_LINE = 64

_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


def padded(count: int) -> int:
    """The width of a row that holds `count` values in whole vectors."""
    return -(-count // LANES) * LANES


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    spare = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE
    return spare[start : start + size].view(dtype).reshape(shape)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


class _Call:
    """One call of a primitive, as it is being compiled."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.values = signature.args, arguments

    def cast(self, argument: int, numba_type: Any) -> Any:
        value, given = self.values[argument], self.types[argument]
        return self.context.cast(self.builder, value, given, numba_type)

    def address(self, first: int = 0, span: int = LANES) -> Any:
        """A pointer to `span` elements of the array argument `first`, from the next argument on."""
        array = self.context.make_array(self.types[first])
        array = array(self.context, self.builder, self.values[first])
        start = self.cast(first + 1, types.intp)
        if config.BOUNDSCHECK and span:
            for position in (start, self.builder.add(start, start.type(span - 1))):
                cgutils.do_boundscheck(self.context, self.builder, position, array.nitems)
        return self.builder.gep(array.data, [start])

    def vector_at(self, first: int = 0) -> Any:
        element = self.context.get_data_type(self.types[first].dtype)
        vector = ir.VectorType(element, LANES)
        pointer = self.builder.bitcast(self.address(first), vector.as_pointer())
        return self.builder.load(pointer, align=1)

    def spread(self, scalar: Any) -> Any:
        empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
        first = self.builder.insert_element(empty, scalar, _INT(0))
        return self.builder.shuffle_vector(first, first, ir.Constant(_INTS, [0] * LANES))

    def llvm(self, name: str, result: Any, *arguments: Any) -> Any:
        shape = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, shape, name)
        return self.builder.call(function, arguments)


def _primitive(result: Any) -> Callable[[Callable[[_Call], Any]], Any]:
    """Turn a function that emits IR into one that kernels can call."""

    def define(emit: Callable[[_Call], Any]) -> Any:
        def typer(_: Any, *arguments: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                unpacked = cgutils.unpack_tuple(builder, values[0])
                value = emit(_Call(context, builder, result(*signature.args[0]), unpacked))
                return context.get_dummy_value() if result is types.void else value

            return result(types.StarArgTuple.from_types(arguments)), generate

        typer.__name__ = emit.__name__
        return intrinsic(typer)

    return define


@_primitive(_lanes)
def load(call: _Call) -> Any:
    """load(array, start): float32 values, or counts below 2**31 as floats."""
    values, dtype = call.vector_at(), call.types[0].dtype
    if dtype == types.float32:
        return values
    return call.builder.sitofp(call.builder.zext(values, _INTS), _FLOATS)


@_primitive(_lanes)
def gather(call: _Call) -> Any:
    """gather(float32 table, base, uint16 keys, start): table[base + key] for each of 16 keys."""
    builder = call.builder
    table = call.address(span=1)
    keys = call.address(2)
    values = ir.Constant(_FLOATS, ir.Undefined)
    # Plain loads are portable, and no slower than the gather instructions.
    for lane in map(_INT, range(LANES)):
        key = builder.zext(builder.load(builder.gep(keys, [lane])), ir.IntType(64))
        values = builder.insert_element(values, builder.load(builder.gep(table, [key])), lane)
    return values


@_primitive(types.intp)
def find(call: _Call) -> Any:
    """find(uint16 keys, start, key): the first of 16 lanes that holds the key; 16 if none does."""
    builder = call.builder
    equal = builder.icmp_unsigned("==", call.vector_at(), call.spread(call.cast(2, types.uint16)))
    lane = builder.cttz(builder.bitcast(equal, ir.IntType(LANES)), cgutils.false_bit)
    return builder.zext(lane, call.context.get_value_type(types.intp))


@_primitive(_lanes)
def without_key(call: _Call) -> Any:
    """without_key(uint16 keys, start, key, lanes): the lanes, with 0 where 16 keys hold the key."""
    builder = call.builder
    equal = builder.icmp_unsigned("==", call.vector_at(), call.spread(call.cast(2, types.uint16)))
    return builder.select(equal, ir.Constant(_FLOATS, [0.0] * LANES), call.values[3])


@_primitive(types.intp)
def lowest_bit(call: _Call) -> Any:
    """lowest_bit(uint64 bits): the place of the lowest bit that is set."""
    return call.builder.cttz(call.cast(0, types.uint64), cgutils.false_bit)


@_primitive(types.void)
def store(call: _Call) -> None:
    """store(float32 array, start, lanes)"""
    pointer = call.builder.bitcast(call.address(), _FLOATS.as_pointer())
    call.builder.store(call.values[2], pointer, align=4)


@_primitive(types.void)
def prefetch(call: _Call) -> None:
    """prefetch(array, position): a hint, harmless past the end."""
    pointer = call.builder.bitcast(call.address(span=0), ir.IntType(8).as_pointer())
    call.llvm("llvm.prefetch.p0", ir.VoidType(), pointer, _INT(0), _INT(3), _INT(1))


@_primitive(_lanes)
def fill(call: _Call) -> Any:
    """fill(number)"""
    return call.spread(call.cast(0, types.float32))


@_primitive(types.float32)
def last(call: _Call) -> Any:
    """last(lanes)"""
    return call.builder.extract_element(call.values[0], _INT(LANES - 1))


def _shifted(builder: Any, values: Any, places: int) -> Any:
    order = ir.Constant(_INTS, [LANES - places + lane for lane in range(LANES)])
    # Shifting in +0 compiles to an instruction that waits on its own last result on AMD's Zen.
    return builder.shuffle_vector(ir.Constant(_FLOATS, [-0.0] * LANES), values, order)


@_primitive(_lanes)
def running_sum(call: _Call) -> Any:
    """running_sum(lanes): each lane plus all those before it."""
    sums = call.values[0]
    for places in (1, 2, 4, 8):
        sums = call.builder.fadd(sums, _shifted(call.builder, sums, places))
    return sums


@_primitive(_lanes)
def previous(call: _Call) -> Any:
    """previous(lanes): each lane takes the value of the one before it; the first takes 0."""
    return _shifted(call.builder, call.values[0], 1)


@_primitive(_lanes)
def maximum(call: _Call) -> Any:
    """maximum(lanes, lanes)"""
    left, right = call.values
    return call.builder.select(call.builder.fcmp_ordered(">", left, right), left, right)


@_primitive(types.intp)
def count_below(call: _Call) -> Any:
    """count_below(lanes, limits): in how many lanes the value is less than the limit."""
    below = call.builder.fcmp_ordered("<", *call.values)
    count = call.builder.ctpop(call.builder.bitcast(below, ir.IntType(LANES)))
    return call.builder.zext(count, call.context.get_value_type(types.intp))


def _define_operator(python_operator: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return _lanes if left == right == _lanes else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values)

    type_callable(python_operator)(lambda context: typer)
    lower_builtin(python_operator, _lanes, _lanes)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)
