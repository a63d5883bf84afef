"""Fits that take each path through the shared Gibbs sampler, and ways to stop and compare them."""

from functools import partial

import polars as pl
from numpy.testing import assert_array_equal

from tests.planted import disjoint_topics, drawn_from
from themery import LDA, Corpus, MultilingualLDA, NeighbourLDA
from themery.core.errors import Cancelled
from themery.runtime.monitor import Monitor

# A grid of four by four cells.
CORPUS = drawn_from(disjoint_topics(6, 50), 2600, 100, 0.2)[0]
_WORDS = list(CORPUS.vocabulary)

# Two by two, and a document's translation is far from it.
_BILINGUAL = Corpus.from_tokens(
    [[word + "ed"[row % 2] for word in CORPUS.tokens(row)] for row in range(700)],
    pl.DataFrame({"pair": [row // 2 * (1, 3)[row % 2] % 350 for row in range(700)]}),
    ["en", "de"] * 350,
)
_PAIRS = [(f"{word}e", f"{word}d") for word in _WORDS[::2]] + [(f"{_WORDS[0]}e", f"{_WORDS[1]}d")]
_LINKS = {
    "must_link": [_WORDS[:3]],
    "cannot_link": [[_WORDS[5], _WORDS[70]], [_WORDS[70], _WORDS[140]]],
    "seed_words": [[_WORDS[200]]],
}
_TIED = partial(MultilingualLDA, 6, link="pair", max_sweeps=12)

# By name: what makes an estimator, given further arguments, and its corpus.
FITS = {
    "plain": (partial(LDA, 6, max_sweeps=23, burn_in=5, lag=4, n_samples=3), CORPUS),
    "chains": (partial(LDA, 6, max_sweeps=11, n_chains=2, prior_learning="slice"), CORPUS[:700]),
    "many topics": (partial(LDA, 300, max_sweeps=12), CORPUS[:700]),
    "links": (partial(LDA, 8, max_sweeps=12, **_LINKS), CORPUS),
    "neighbours": (partial(NeighbourLDA, 6, prior_strength=1, max_sweeps=12), CORPUS[:700]),
    "polylingual": (partial(_TIED, method="polylingual"), _BILINGUAL),
    **{
        method: (partial(_TIED, method=method, dictionary=_PAIRS), _BILINGUAL)
        for method in ("tree", "joint", "mcta")
    },
}


class Interrupter(Monitor):
    """Raises `error`, or calls `action`, once `at` sweeps are done. It keeps checkpoints."""

    def __init__(self, at=None, state=None, error=Cancelled, action=None, stage="Finding topics"):
        self.at, self.state, self.error, self.action, self.stage = at, state, error, action, stage
        self.seen, self.notes = [], []

    def note(self, message):
        self.notes.append(message)

    def advance(self, stage, done, total):
        if stage == self.stage:
            self.seen.append(done)
            if self.at is not None and done >= self.at:
                self.at = None
                if self.action is None:
                    raise self.error
                self.action()

    def save_checkpoint(self, state):
        self.state = {name: array.copy() for name, array in state.items()}

    def load_checkpoint(self):
        return self.state


def assert_same_model(left, right):
    for name in ("word_weights", "doc_weights", "doc_lengths", "doc_prior"):
        assert_array_equal(getattr(left, name), getattr(right, name))
    assert left.parts["assignments"].keys() == right.parts["assignments"].keys()
    for name, value in left.parts["assignments"].items():
        assert_array_equal(value, right.parts["assignments"][name])
    assert_array_equal(left.parts["fit"]["trace"], right.parts["fit"]["trace"])
    assert left.settings == right.settings
