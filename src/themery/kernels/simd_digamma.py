"""The exponential of the digamma function on 16 lanes, and the largest of 16."""

from typing import Any

from llvmlite import ir
from numba import types

from themery.kernels.jit import inline
from themery.kernels.simd import _INT, _Call, _primitive, fill, maximum
from themery.kernels.simd_math import exp

# The product of two such weights is still a normal float32, which keeps processors at full speed.
LEAST_WEIGHT = 1e-18
_LEAST_EXPONENT = -41.5


@_primitive(types.float32)
def peak(call: _Call) -> Any:
    """peak(lanes)"""
    builder, values = call.builder, call.values[0]
    for size in (8, 4, 2, 1):
        kind = ir.VectorType(_INT, size)
        orders = [ir.Constant(kind, list(range(start, start + size))) for start in (0, size)]
        low, high = (builder.shuffle_vector(values, values, order) for order in orders)
        values = builder.select(builder.fcmp_ordered(">", low, high), low, high)
    return builder.extract_element(values, _INT(0))


@inline
def exp_digamma_after(x: Any, exponent: Any) -> Any:
    """exp(ψ(x + 1) + exponent), or `LEAST_WEIGHT` at the least.

    Since ψ(x) = ψ(x + 1) - 1/x, the caller can scale the pole so that nothing underflows.
    """
    one, two = x + fill(1), x + fill(2)
    steps = (one + two) / (one * two) + fill(1) / (x + fill(3))
    # The asymptotic series of exp ψ(z + ½).
    z = x + fill(3.5)
    inverse = fill(1) / z
    square = inverse * inverse
    tail = fill(1 / 24) + square * (fill(-37 / 5760) + square * fill(10313 / 2903040))
    return exp(maximum(exponent - steps, fill(_LEAST_EXPONENT))) * (z + inverse * tail)
