"""The factor for the response, which makes the dense Gibbs kernel that of supervised LDA."""

from typing import NamedTuple

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline
from themery.kernels.simd import fill, load, maximum
from themery.kernels.simd_math import exp

# The most that the response may favour one topic over a token's own, as a logarithm.
_MOST_LOG_RATIO = 35


class Regression(NamedTuple):
    """How well the topics predict. Responses and slants are in units of √ρ."""

    slants: Array  # A padded row for each column of the response.
    starts: Array  # For each row of the corpus, where its document's entry starts in `residuals`.
    residuals: Array  # Entries of 1/N (0 if unlabelled), then each response less its prediction.


@inline
def likelihood_ratio(fit: Regression, entry: int, old: int, width: int, column: int) -> Array:
    """The response's likelihood if the token moved to each of 16 topics, over that if it stays."""
    share = fill(fit.residuals[at(entry)])
    loss = fill(0)
    for row in range(0, len(fit.slants), width):
        entry += 1
        change = (load(fit.slants, row + column) - fill(fit.slants[at(row + old)])) * share
        loss += change * (change * fill(0.5) - fill(fit.residuals[at(entry)]))
    least = fill(-_MOST_LOG_RATIO)
    return exp(maximum(fill(0) - maximum(loss, least), least))  # type: ignore[no-any-return]


@inline
def update_residuals(fit: Regression, entry: int, old: int, new: int, width: int) -> None:
    """Allow for a token that has moved from the topic `old` to `new`."""
    share = fit.residuals[at(entry)]
    for row in range(0, len(fit.slants), width):
        entry += 1
        fit.residuals[at(entry)] -= (fit.slants[at(row + new)] - fit.slants[at(row + old)]) * share
