"""When a Gibbs fit cools, learns its priors, takes its samples and stops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from themery.core.arrays import Array

# Sweeps between looks at the state: to score it, learn from it, and keep it for a checkpoint.
ROUND = 10

DEFAULT_MAX_SWEEPS = 2000
DEFAULT_TOLERANCE = 5e-4
STARTING_ALPHA_SUM, STARTING_BETA = 5.0, 0.01

_FULL_BURN_IN = 250
_HOT_BETA = 0.1
_FIXED_ALPHA_TILT, _LEAST_SIZE = 2.2, 0.05

# α and β for a sweep, from its number and the topics' sizes. It may be sent to other machines.
Priors = Callable[[int, Array], tuple[Array, float]]


@dataclass(frozen=True)
class Schedule:
    """The course of one chain.

    Attributes:
        burn_in: Sweeps over which the priors cool from large values, at which topics form and
            trade words easily, to their own. Nothing is averaged before its end.
        tol: Converged means that the log joint moved by less than this share in `window` rounds.
        n_samples, lag: The last states, this many sweeps apart, that are averaged.
        learning: "fixed-point" or "slice", for whichever of the priors is learnt.
    """

    max_sweeps: int
    burn_in: int
    tol: float
    n_samples: int
    lag: int
    learn_alpha: bool = False
    learn_beta: bool = False
    learning: str = "fixed-point"
    window: int = 3

    def cooled(
        self, sweep: int, alpha: Array, beta: float, mean_length: float, topic_sizes: Array
    ) -> tuple[Array, float]:
        """The priors for this sweep. Σα starts at a document's length, where topics first form.

        Large equal α would hold the topics at equal sizes, which they then take a thousand sweeps
        to leave. So each α follows its topic's size, as a learnt one will. A fixed α needs a harder
        push, which waits for the topics to form, or large ones would swallow small ones. A β that
        will be learnt is not heated, as that costs the small topics of rare words.
        """
        if sweep >= self.burn_in:
            return alpha, beta
        heat = 1 - sweep / self.burn_in
        depth = min(1.0, self.burn_in / _FULL_BURN_IN)  # A short burn-in cannot cool so far.
        power = 1.0 if self.learn_alpha else _FIXED_ALPHA_TILT * (1 - heat)
        tilt = (topic_sizes / topic_sizes.mean() + _LEAST_SIZE) ** (power * depth)
        alpha_heat = max(1.0, mean_length / alpha.sum()) ** (heat * depth)
        beta_heat = 1.0 if self.learn_beta else max(1.0, _HOT_BETA / beta) ** heat
        return alpha * alpha_heat * tilt / tilt.mean(), beta * beta_heat

    def priors(self, alpha: Array, beta: float, mean_length: float, tilted: bool = True) -> Priors:
        """`cooled`, for any sweep to come. Unless `tilted`, it takes no notice of topics' sizes."""
        return partial(self._priors, alpha, beta, mean_length, tilted)

    def _priors(
        self, alpha: Array, beta: float, mean_length: float, tilted: bool, sweep: int, sizes: Array
    ) -> tuple[Array, float]:
        return self.cooled(sweep, alpha, beta, mean_length, sizes + 1 if tilted else alpha)

    def next_pause(self, done: int, stop: int) -> int:
        """The sweeps that will be done when the state is next looked at, or averaged."""
        return next(
            n for n in range(done + 1, stop + 1) if not n % ROUND or self.is_sample(n, stop)
        )

    def has_converged(self, trace: Sequence[float]) -> bool:
        """`trace` has the log joint after each round."""
        after_burn_in = trace[self.burn_in // ROUND :]
        if self.tol == 0 or len(after_burn_in) < 2 * self.window:
            return False
        before, now = (
            np.mean(after_burn_in[-2 * self.window : -self.window]),
            np.mean(after_burn_in[-self.window :]),
        )
        return bool(abs(now - before) <= self.tol * abs(now))

    @property
    def sampling_sweeps(self) -> int:
        return (self.n_samples - 1) * self.lag

    def is_sample(self, done: int, stop: int) -> bool:
        """Whether the state after `done` sweeps is averaged, in a chain that will end at `stop`."""
        due = stop - done <= self.sampling_sweeps and (stop - done) % self.lag == 0
        return done == stop or (due and done > self.burn_in)

    def expected_sweeps(self, done: int) -> int:
        """A guess at the chain's length, for a time estimate."""
        if self.tol == 0:
            return self.max_sweeps
        least = max(self.burn_in + 3 * self.window * ROUND, done + ROUND)
        return min(self.max_sweeps, least + self.sampling_sweeps)


def default_burn_in(n_tokens: int, max_sweeps: int) -> int:
    """Slower cooling finds better topics, and a small corpus can afford it."""
    affordable = int(np.clip(4e8 / max(n_tokens, 1), _FULL_BURN_IN, 500)) // ROUND * ROUND
    return min(affordable, 2 * max_sweeps // 3)
