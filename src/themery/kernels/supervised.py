"""The factor for the response, which makes the dense Gibbs kernel that of supervised LDA."""

from typing import NamedTuple

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline
from themery.kernels.simd import fill, load
from themery.kernels.simd_exp2 import rough_exp2

# The most that the response may favour one topic over a token's own, as a power of 2.
_MOST_LOG_RATIO = 50


class Regression(NamedTuple):
    """How well the topics predict. Responses and slants are in units of √(2ρ ln 2)."""

    slants: Array  # A padded row for each column of the response.
    starts: Array  # For each row of the corpus, where its document's entry starts in `residuals`.
    residuals: Array  # Entries of 1/N (0 if unlabelled), then each response less its prediction.


@inline
def _gain(fit: Regression, share: Array, entry: int, row: int, old: int, column: int) -> Array:
    """The base 2 logarithm of the likelihood ratio, for one column of the response."""
    change = (load(fit.slants, row + column) - fill(fit.slants[at(row + old)])) * share
    residual = fill(fit.residuals[at(entry)])
    return change * (residual + residual - change)  # type: ignore[no-any-return]


@inline
def likelihood_ratio(fit: Regression, entry: int, old: int, width: int, column: int) -> Array:
    """The response's likelihood if the token moved to each of 16 topics, over that if it stays."""
    share = fill(fit.residuals[at(entry)])
    # Most responses have one column, and for them a loop would cost as much as the sum.
    gain = _gain(fit, share, entry + 1, 0, old, column)
    row = width
    while row < len(fit.slants):
        entry += 1
        gain += _gain(fit, share, entry + 1, row, old, column)
        row += width
    return rough_exp2(gain, _MOST_LOG_RATIO)  # type: ignore[no-any-return]


@inline
def _allow_for_move(fit: Regression, share: float, entry: int, old: int, new: int) -> None:
    fit.residuals[at(entry)] -= (fit.slants[at(new)] - fit.slants[at(old)]) * share


@inline
def update_residuals(fit: Regression, entry: int, old: int, new: int, width: int) -> None:
    """Allow for a token that has moved from the topic `old` to `new`."""
    share = fit.residuals[at(entry)]
    _allow_for_move(fit, share, entry + 1, old, new)
    row = width
    while row < len(fit.slants):
        entry += 1
        _allow_for_move(fit, share, entry + 1, row + old, row + new)
        row += width
