"""Sums, square roots, logarithms and exponentials of lanes, with the same bits on any machine."""

from typing import Any

import numpy as np
from llvmlite import ir

from themery.kernels.jit import inline
from themery.kernels.simd import (
    _FLOATS,
    _INTS,
    LANES,
    _Call,
    _lanes,
    _primitive,
    fill,
    last,
    maximum,
    running_sum,
)

_FRACTION_BITS, _BIAS = 23, 127
_BITS_OF_ROOT_HALF = 0x3F3504F3
# ln 2 in two pieces. The first has so few bits that its small multiples are exact.
_LN2_HIGH, _LN2_LOW = 355 / 512, np.log(2) - 355 / 512
# Adding this and taking it away again rounds a float32 to a whole number.
_ROUNDER = 1.5 * 2**23


def _each(value: int) -> Any:
    return ir.Constant(_INTS, [value] * LANES)


@_primitive(_lanes)
def sqrt(call: _Call) -> Any:
    """sqrt(lanes)"""
    return call.llvm(f"llvm.sqrt.v{LANES}f32", _FLOATS, call.values[0])


@_primitive(_lanes)
def _nearest_octave(call: _Call) -> Any:
    """The whole n for which the value lies within a factor of √2 of 2ⁿ."""
    builder = call.builder
    bits = builder.sub(builder.bitcast(call.values[0], _INTS), _each(_BITS_OF_ROOT_HALF))
    return builder.sitofp(builder.ashr(bits, _each(_FRACTION_BITS)), _FLOATS)


@_primitive(_lanes)
def _two_to_the(call: _Call) -> Any:
    """2ⁿ, for whole n from -126 to 127."""
    builder = call.builder
    biased = builder.add(builder.fptosi(call.values[0], _INTS), _each(_BIAS))
    return builder.bitcast(builder.shl(biased, _each(_FRACTION_BITS)), _FLOATS)


@inline
def total(values: Any) -> Any:
    """The sum of the lanes, a float32."""
    return last(running_sum(values))


@inline
def log(values: Any) -> Any:
    """The natural logarithm of values from 1e-37 to 1e37, by the series for artanh."""
    octave = _nearest_octave(values)
    near_one = values * _two_to_the(fill(0) - octave)
    ratio = (near_one - fill(1)) / (near_one + fill(1))
    square = ratio * ratio
    series = fill(2) + square * (fill(2 / 3) + square * (fill(2 / 5) + square * fill(2 / 7)))
    return octave * fill(_LN2_HIGH) + (ratio * series + octave * fill(_LN2_LOW))


@inline
def exp(values: Any) -> Any:
    """The exponential of values up to 88. Those below -87 count as -87."""
    values = maximum(values, fill(-87))
    octave = (values * fill(1 / np.log(2)) + fill(_ROUNDER)) - fill(_ROUNDER)
    rest = (values - octave * fill(_LN2_HIGH)) - octave * fill(_LN2_LOW)
    series = fill(1 / 24) + rest * (fill(1 / 120) + rest * fill(1 / 720))
    series = fill(1) + rest * (
        fill(1) + rest * (fill(1 / 2) + rest * (fill(1 / 6) + rest * series))
    )
    return series * _two_to_the(octave)
