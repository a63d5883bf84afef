"""What is kept of a Gibbs chain, running or ended, and how ended chains compare."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.core.parts.common import ChainsPart
from themery.core.topic_matching import match_topics, without_smoothing
from themery.inference.checkpoints import State
from themery.inference.gibbs.schedule import ROUND


class ChainState(NamedTuple):
    """How far a chain has come. Every field is an array, so that a checkpoint can hold it."""

    topics: Array
    choices: Array
    alpha: Array
    beta: Array
    sweeps: Array
    trace: Array  # The log joint for each token, after each round.
    converged: Array
    word_weights: Array  # Averaged over the samples; empty until the chain has ended.

    @classmethod
    def of(cls, alpha: Array, beta: float, sweeps: int, trace: Array) -> "ChainState":
        """A running chain's state, as yet without its assignments."""
        empty = np.zeros(0)
        converged = np.array([0])
        return cls(
            empty, empty, alpha, np.array([beta]), np.array([sweeps]), trace, converged, empty
        )

    def with_assignments(self, topics: Array, choices: Array) -> "ChainState":
        return self._replace(topics=topics, choices=choices)


def compare_chains(best: ChainState, chains: list[ChainState], burn_in: int) -> ChainsPart:
    """Split R̂ of the log joint, and how far each topic is from its match in each other chain."""
    others = [chain for chain in chains if chain is not best]
    ours = without_smoothing(best.word_weights)
    distances = [match_topics(ours, without_smoothing(o.word_weights))[2] for o in others]
    n_rounds = min(len(chain.trace) for chain in chains) - burn_in // ROUND
    traces = np.array([chain.trace[len(chain.trace) - n_rounds :] for chain in chains])
    return ChainsPart(
        log_likelihoods=np.array([chain.trace[-1] for chain in chains]),
        r_hat=split_r_hat(traces),
        distances=np.array(distances),
    )


def split_r_hat(traces: Array) -> float | None:
    """Gelman and Rubin's statistic on each trace's two halves; None when it is undefined."""
    half = traces.shape[1] // 2
    if half < 2:
        return None
    halves = np.concatenate([traces[:, -2 * half : -half], traces[:, -half:]])
    within = halves.var(axis=1, ddof=1).mean()
    between = halves.mean(axis=1).var(ddof=1)
    return float(np.sqrt((half - 1) / half + between / within)) if within > 0 else None


def packed(ended: list[ChainState], running: Callable[[], ChainState] | None = None) -> State:
    chains = [*ended, running()] if running else ended
    return {
        f"{number}.{name}": array
        for number, chain in enumerate(chains)
        for name, array in chain._asdict().items()
    }


def unpacked(state: State) -> list[ChainState]:
    numbers = range(len(state) // len(ChainState._fields))
    return [ChainState._make(state[f"{n}.{name}"] for name in ChainState._fields) for n in numbers]
