"""A small fit of made-up texts, which compiles the default model's kernels before they are needed.

As a program, it compiles the sampler's while another process reads the documents.
"""

import sys

import numpy as np

from themery.core.corpus import Corpus
from themery.inference.gibbs.chain import SPARSE_FROM
from themery.inference.gibbs.fit import GibbsFit
from themery.inference.gibbs.schedule import Schedule
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

_THEMES = (
    "river harbour sailor anchor island voyage",
    "garden orchard flower meadow harvest blossom",
    "market banker profit budget salary invoice",
)


def _texts() -> list[str]:
    rng = np.random.default_rng(0)
    themes = [theme.split() for theme in _THEMES] * 40
    return [f"The {' '.join(rng.choice(words, 24))} of it. Read on." for words in themes]


def rehearse_sampler(n_topics: int) -> None:
    """Compile the Gibbs sampler, dense or sparse as so many topics need, and the fold-in."""
    corpus = Corpus.from_tokens(text.split() for text in _texts())
    schedule = Schedule(20, burn_in=0, tol=0, n_samples=1, lag=1)
    with Workers(1) as workers:
        alpha = np.full(min(n_topics, SPARSE_FROM), 0.1)
        GibbsFit(corpus, alpha, 0.01, schedule, 0).run(workers, Monitor())


def rehearse_fit() -> None:
    """Load or compile what the default model needs, from reading to the documents' topics."""
    from themery.models.neighbour.estimator import NeighbourLDA

    corpus = Corpus.from_texts(_texts(), language="en", max_share=1.0)
    NeighbourLDA(len(_THEMES), prior_strength=1, n_jobs=1).fit(corpus, monitor=Monitor())


if __name__ == "__main__":
    rehearse_sampler(int(sys.argv[1]) if sys.argv[1:] else len(_THEMES))
