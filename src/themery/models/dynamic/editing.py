"""A dynamic model's paths, after an edit of its topics."""

import numpy as np

from themery.core.arrays import Array
from themery.core.model import TopicModel
from themery.core.parts.regrouping import Regrouping
from themery.inference.transform import infer
from themery.models.dynamic.drift import Drift
from themery.models.dynamic.part import TimePart
from themery.models.dynamic.timeline import UNDATED
from themery.models.dynamic.word_trends import with_word_trends

# A topic that a period lacks still has words there.
_FEWEST_TOKENS = 1e-3


def _merged_paths(drift: Drift, tokens: Array, members: Array, weights: Array) -> list[Array]:
    """The words and shifts of topics that are merged: in each period, their mixture by size.

    `weights` is words by the old topics, with those of the stop words too.
    """
    words = np.unique(np.concatenate([drift.own_words(old) for old in members]))
    others = np.ones(len(weights), bool)
    others[words] = False
    in_periods = np.zeros((len(drift.filled), len(words) + 1))
    overall = np.zeros(len(words) + 1)
    for old in members:
        paths, own = drift.paths.of_words[:, old], weights[:, old].astype(np.float64)
        rest = drift.paths.offsets[old + 1] - 1
        masses = np.append(own[words], own[others].sum()).clip(1e-30)
        factors = np.exp(drift.shifts[:, np.append(paths[words], rest)].astype(np.float64))
        chances = masses * factors
        chances /= chances.sum(axis=1, keepdims=True)
        in_periods += chances * tokens[drift.filled, old, None].clip(_FEWEST_TOKENS)
        overall += masses
    in_periods /= in_periods.sum(axis=1, keepdims=True)
    return [words, np.log(in_periods * overall.sum() / overall)]


def with_paths_regrouped(model: TopicModel, change: Regrouping) -> TopicModel:
    """The edited model with paths for its own topics, and their trends tested again."""
    part, drift = TimePart.of(change.before), TimePart.drift(change.before)
    weights, rules = drift.word_topic.copy(), change.before.constraints
    if rules.stopped_weights is not None:
        weights[list(rules.stop_words)] = rules.stopped_weights
    words, shifts = [], []
    for place in range(model.n_topics):
        members = np.flatnonzero(change.places == place)
        if len(members) > 1:
            own, moves = _merged_paths(drift, part.tokens, members, weights)
        else:
            first, stop = drift.paths.offsets[members[0] : members[0] + 2]
            own, moves = drift.own_words(members[0]), drift.shifts[:, first:stop]
        words.append(own)
        shifts.append(moves)
    part |= {
        "words": np.concatenate(words).astype(np.int32),
        "word_counts": np.array([len(own) for own in words]),
        "shifts": np.hstack(shifts).astype(np.float16),
        "tokens": change.summed(part.tokens),
    }
    model = model.with_parts(part)
    found = infer(model, change.corpus, change.workers.count, change.monitor).doc_weights
    periods = drift.timeline.periods_of(change.corpus)
    tokens = np.zeros_like(part.tokens)
    np.add.at(tokens, periods[periods != UNDATED], found[periods != UNDATED])
    model = model.with_parts(part | {"tokens": tokens})
    return with_word_trends(model, change.corpus, change.workers)
