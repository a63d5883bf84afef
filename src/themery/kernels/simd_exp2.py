"""Powers of two in half the steps of `exp`, for weights that only a random draw will see."""

from typing import Any

import numpy as np

from themery.kernels.jit import inline
from themery.kernels.simd import _FLOATS, _INTS, _Call, _lanes, _primitive, fill, maximum
from themery.kernels.simd_math import _FRACTION_BITS, _ROUNDER, _each

LOG2_E = 1 / np.log(2)


@_primitive(_lanes)
def _minimum(call: _Call) -> Any:
    left, right = call.values
    return call.builder.select(call.builder.fcmp_ordered("<", left, right), left, right)


@_primitive(_lanes)
def _times_two_to_the(call: _Call) -> Any:
    """Values times 2ⁿ, given `_ROUNDER` + n, whose last bits are those of n."""
    builder = call.builder
    values, rounded = (builder.bitcast(each, _INTS) for each in call.values)
    exponents = builder.shl(rounded, _each(_FRACTION_BITS))
    return builder.bitcast(builder.add(values, exponents), _FLOATS)


@inline
def rough_exp2(values: Any, most: int) -> Any:
    """2ˣ to about one part in 10,000, and exactly at 0. x is kept within ±`most`, up to 125."""
    values = _minimum(maximum(values, fill(-most)), fill(most))
    rounded = values + fill(_ROUNDER)
    rest = values - (rounded - fill(_ROUNDER))
    linear = fill(1) + rest * fill(0.6932829)
    bend = fill(0.2422110) + rest * fill(0.0550089)
    return _times_two_to_the(linear + rest * rest * bend, rounded)
