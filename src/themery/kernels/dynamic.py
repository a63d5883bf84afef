"""One topic's likeliest path through time, when its log weights take a Gaussian random walk.

Arrays are periods by words. The topic in period t is softmax(base + paths[t]), and `links[t]` is
the precision of the step into period t, the first being from zero.
"""

import math

from themery.core.arrays import Array
from themery.kernels.jit import inline, kernel

_HALVINGS = 20


@inline
def _evaluate(counts: Array, base: Array, links: Array, paths: Array, chances: Array) -> float:
    """Centre each period, which only helps the prior; fill `chances`; give the log posterior."""
    n_periods, n_words = paths.shape
    score = 0.0
    for period in range(n_periods):
        mean, highest = 0.0, -math.inf
        for word in range(n_words):
            mean += paths[period, word] / n_words
            highest = max(highest, base[word] + paths[period, word])
        whole, tokens, fit, strain = 0.0, 0.0, 0.0, 0.0
        for word in range(n_words):
            logit = base[word] + paths[period, word] - highest
            chances[period, word] = math.exp(logit)
            whole += chances[period, word]
            tokens += counts[period, word]
            fit += counts[period, word] * logit
            paths[period, word] -= mean
            strain += (paths[period, word] - (paths[period - 1, word] if period else 0)) ** 2
        for word in range(n_words):
            chances[period, word] *= 1 / whole
        score += fit - tokens * math.log(whole) - links[period] * strain / 2
    return score


@kernel
def improve_paths(
    counts: Array,
    base: Array,
    links: Array,
    n_steps: int,
    paths: Array,
    chances: Array,
    inverses: Array,
    steps: Array,
    variances: Array,
) -> tuple[float, float]:
    """Take Newton steps, each a tridiagonal solve for every word, and never lower the posterior.

    Gives the log posterior, and how many of the steps between periods the counts determine
    (MacKay 1992). `inverses` and `steps` are scratch like `paths`, and `variances` two of its rows.
    """
    n_periods, n_words = paths.shape
    score = _evaluate(counts, base, links, paths, chances)
    for _ in range(n_steps):
        for period in range(n_periods):
            before, after = max(period - 1, 0), min(period + 1, n_periods - 1)
            link, onward = links[period], links[after] * (after > period)
            joined = 1.0 * (period > 0)
            tokens = 0.0
            for word in range(n_words):
                tokens += counts[period, word]
            for word in range(n_words):
                here, expected = paths[period, word], tokens * chances[period, word]
                slope = counts[period, word] - expected + onward * (paths[after, word] - here)
                slope -= link * (here - joined * paths[before, word])
                carried = link * inverses[before, word] if period else 0.0
                steps[period, word] = slope + (carried * steps[before, word] if period else 0.0)
                inverses[period, word] = 1 / (expected + onward + link * (1 - carried))
        for period in range(n_periods - 1, -1, -1):
            after = min(period + 1, n_periods - 1)
            onward = links[after] * (after > period)
            for word in range(n_words):
                pulled = steps[period, word] + onward * steps[after, word]
                steps[period, word] = pulled * inverses[period, word]
        size = 1.0
        for halving in range(_HALVINGS):
            for period in range(n_periods):
                for word in range(n_words):
                    paths[period, word] += (-size if halving else size) * steps[period, word]
            trial = _evaluate(counts, base, links, paths, chances)
            if trial >= score - 1e-12 * abs(score):
                break
            size /= 2
        score = trial

    later, determined = variances[0], variances[1]
    for word in range(n_words):
        later[word] = inverses[n_periods - 1, word]
        determined[word] = 0
    for period in range(n_periods - 2, -1, -1):
        link = links[period + 1]
        for word in range(n_words):
            own = inverses[period, word]
            determined[word] += 1 - link * (own + (1 - link * own) ** 2 * later[word])
            later[word] = own + (link * own) ** 2 * later[word]
    freedom = 0.0
    for word in range(n_words):
        freedom += determined[word]
    return score, freedom
