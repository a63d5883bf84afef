"""A sampled model while it is being edited, and the model that comes of it."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from weakref import finalize

import numpy as np

from themery.core.arrays import Array
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.errors import EditError, LimitError
from themery.core.model import MAX_TOPICS, TopicModel
from themery.core.parts.common import AssignmentsPart
from themery.inference.gibbs.assignments import Assignments
from themery.inference.gibbs.chain import UNASSIGNED, Chain
from themery.inference.gibbs.constraints import Constraints, RankConstraint
from themery.inference.gibbs.counts import length_terms
from themery.inference.gibbs.driver import Sampler, run_chain
from themery.inference.gibbs.priors import Terms, learn_by_fixed_point
from themery.inference.gibbs.rank_constraints import enforce_ranks
from themery.inference.gibbs.schedule import ROUND, Schedule
from themery.inference.gibbs.token_scans import looked_up, tokens_where
from themery.inference.refresh import NEGLIGIBLE, may_move, refreshed
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

_MOST_RESAMPLINGS = 12
_SAMPLES = 5
# A weight that changes by less than this share has only been rounded differently.
_ROUNDING = 1e-5

# The counts that an edit ended with, for the next edit to start from. They go by the `id` of its
# assignments, which outlast a model that is then given new names.
_last_counts: dict[int, Array] = {}


@dataclass
class _RefiningSampler(Sampler):
    """Sweeps at the model's own priors. It never cools, scores or saves the state."""

    chain: Chain
    learns_alpha: bool
    lengths: Terms  # Of the documents without their stop words.

    def advance(self, stop: int, report: Callable[[int], None]) -> None:
        while self.chain.sweeps < stop:
            self.chain.sweep(partial(report, self.chain.sweeps))

    def end_round(self) -> float:
        chain = self.chain
        if self.learns_alpha and chain.sweeps % ROUND == 0:
            evidence = replace(chain.group_counts.evidence(), lengths=self.lengths)
            chain.set_priors(*learn_by_fixed_point(chain.alpha, chain.beta, evidence, None))
        return np.nan

    def counts(self) -> list[Array]:
        return [self.chain.edge_counts()]

    def checkpoint(self, trace: Array) -> None:
        """An edit that is stopped starts again."""


def _steered_words(rules: Constraints) -> set[tuple[int, int]]:
    """Each topic with a word that was put in it or taken out."""
    return {(rank.topic, rank.word) for rank in rules.ranks} | rules.word_bans | rules.link_bans


class Draft(Assignments):
    """A model's weights are averaged over several states, of which it keeps only the last.

    So an edit's effect on that state is added to the weights, and the rest keep their bits.

    Attributes:
        weights: Topics by words: the averaged weights, less the boosts.
        stale: True for each document whose topics must be found again.
    """

    def __init__(
        self, model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
    ) -> None:
        super().__init__(model, corpus, workers, monitor)
        self.names = dict(model.names)
        self.doc_weights = model.doc_weights
        self.learns_alpha = model.settings.get("doc_topic_prior") is None and not self.prior
        self.stale = np.zeros(len(corpus), bool)
        self._removals: list[tuple[int, Collection[int]]] = []
        topics = AssignmentsPart.of(model).topics
        self._old_places = topics if self._has_ids_in_order else self.places.copy()
        self._old_ranks = set(self.rules.ranks)
        counts = _last_counts.get(id(topics)) if self._is_plain else None
        counts = super().edge_counts() if counts is None else counts
        self._old_counts = counts if self._is_plain else None
        self._reference = self._weights_of(counts)
        self.weights = model.word_weights.copy()
        for topic in sorted({topic for topic, _ in self.rules.boosts}):
            boosts = {w: amount for (k, w), amount in self.rules.boosts.items() if k == topic}
            row = self.weights[self.place(topic)]
            row -= self._gain(counts, self.place(topic), boosts)
            np.maximum(row, np.minimum(self._reference[self.place(topic)], self.beta), out=row)

    @property
    def _is_plain(self) -> bool:
        return not (self.has_own_routes or self.rules.must or self.rules.cannot)

    @property
    def _has_ids_in_order(self) -> bool:
        """Whether each topic's place is its id, as it is until a topic is removed."""
        return self.ids == list(range(len(self.ids)))

    def _moved_tokens(self) -> Array:
        return tokens_where(np.not_equal, self.places, self._old_places)

    def edge_counts(self) -> Array:
        """Where each word is just one edge, only the tokens that have moved are counted."""
        if self._old_counts is None or not self._is_plain:
            return super().edge_counts()
        tokens = self._moved_tokens()
        if len(tokens) > len(self.places) / 8:
            return super().edge_counts()
        words = self.corpus.words[tokens]
        choices = np.zeros(len(tokens), np.uint16)
        now = self._counts_of(words, self.places[tokens], choices)
        then = self._counts_of(words, self._old_places[tokens], choices)
        return np.asarray(self._old_counts + now - then)

    def _weights_of(self, counts: Array) -> Array:
        weights = self.structure.word_weights(counts, self.beta)
        weights[:, self.rules.stop_words] = 0
        for word, place in self.word_bans():
            weights[place, word] = 0
        return weights

    def _gain(self, counts: Array, place: int, boosts: dict[int, float]) -> Array:
        routes = self.structure
        words = list(boosts)
        gain = np.zeros(routes.n_words, np.float32)
        if routes.plain_words[words].all():
            gain[words] = routes.route_weights[routes.first_route[words]] * list(boosts.values())
            return gain
        both = np.repeat(counts[:, [place]], 2, axis=1).astype(np.float32)
        for word, amount in sorted(boosts.items()):
            both[self.boosted_edges(word, place), 1] += amount
        bare, boosted = routes.word_weights(both, self.beta)
        np.subtract(boosted, bare, out=gain, where=np.abs(boosted - bare) > _ROUNDING * bare)
        gain[self.rules.stop_words + [w for w, k in self.word_bans() if k == place]] = 0
        return gain

    def touch_words(self, words: Collection[int]) -> None:
        self.stale[self.rows_of(self._all_tokens_of(words))] = True

    def touch_removed_words(self, topic: int, words: Collection[int]) -> None:
        """`touch_words`, for words that leave one topic. Many of their documents hardly notice."""
        self._removals.append((topic, words))

    def _touch_removals(self, model: TopicModel) -> None:
        for topic, words in self._removals:
            for word in words:
                tokens = self._all_tokens_of([word])
                rows, uses = np.unique(self.rows_of(tokens), return_counts=True)
                self.stale[rows[may_move(self.model, model, topic, word, rows, uses)]] = True

    def touch_topic(self, topic: int) -> None:
        weights = self.doc_weights[:, self.place(topic)]
        self.stale |= weights > NEGLIGIBLE * self.model.doc_lengths

    def add_topic(self, alpha: float) -> int:
        """Add an empty topic, and return its id."""
        topic = self.rules.next_topic
        if len(self.ids) >= MAX_TOPICS or topic >= UNASSIGNED:
            raise LimitError(
                f"A model can have {MAX_TOPICS:,} topics, and {UNASSIGNED:,} over all its edits."
            )
        self.rules.next_topic += 1
        self.ids.append(topic)
        self.alpha = np.append(self.alpha, alpha)
        if self._old_counts is not None:
            self._old_counts = np.pad(self._old_counts, ((0, 0), (0, 1)))
        self.weights = np.pad(self.weights, ((0, 1), (0, 0)))
        self._reference = np.pad(self._reference, ((0, 1), (0, 0)))
        self.doc_weights = np.pad(self.doc_weights, ((0, 0), (0, 1)))
        return topic

    def move_prior(self, source: int | None, target: int, rows: Array, shares: Array) -> None:
        """Teach the documents' prior, if there is one, that these shares of these rows move.

        `source` is the topic that they leave, or None for any. Similar documents then follow, both
        now and when they come later, so give rows that stay as well.
        """
        if self.prior:
            examples = bare_documents(self.corpus, rows)
            self.prior = self.prior.with_move(source, target, examples, shares, self.workers)
            if source is None:
                self.stale |= self.prior.rows_moved(self.corpus, self.workers)
            else:
                self.touch_topic(source)

    def merge_topics(self, keep: int, absorb: int) -> None:
        into, source = self.place(keep), self.place(absorb)
        for table in (self.weights, self._reference):
            pair = table[[into, source]]
            table[into] = np.maximum(pair.sum(axis=0) - np.float32(self.beta), pair.max(axis=0))
        self.alpha = self.alpha.copy()
        if self.learns_alpha:
            self.alpha[into] += self.alpha[source]
        if absorb in self.names:
            self.names.setdefault(keep, self.names[absorb])
        self.rules.merge(keep, absorb)
        self._remove(absorb, into)

    def delete_topic(self, topic: int) -> None:
        self.touch_topic(topic)
        self.rules.drop(topic)
        self._remove(topic, UNASSIGNED)

    def _remove(self, topic: int, heir: int) -> None:
        place = self.place(topic)
        if self.prior:
            self.prior = self.prior.without(topic, None if heir == UNASSIGNED else self.ids[heir])
        renumbered = np.arange(UNASSIGNED + 1, dtype=np.uint16)
        renumbered[place + 1 : UNASSIGNED] -= 1
        renumbered[place] = renumbered[heir]
        looked_up(renumbered, self.places, out=self.places)
        self._old_places = looked_up(renumbered, self._old_places)

        def without_column(table: Array) -> Array:
            left = np.delete(table, place, axis=1)
            if heir != UNASSIGNED:
                left[:, renumbered[heir]] += table[:, place]
            return left

        self.doc_weights = without_column(self.doc_weights)
        if self._old_counts is not None:
            self._old_counts = without_column(self._old_counts)
        self.ids.remove(topic)
        self.names.pop(topic, None)
        self.alpha = np.delete(self.alpha, place)
        self.weights = np.delete(self.weights, place, axis=0)
        self._reference = np.delete(self._reference, place, axis=0)

    def sweep_all(self, sweeps: int) -> None:
        """Go on with the fit under the edits, and average the weights afresh."""
        self.resample()
        free = self.places != UNASSIGNED
        chain = self.chain(np.arange(len(self.corpus)), free)
        lengths = length_terms(chain.group_counts.dense().sum(axis=1))
        sampler = _RefiningSampler(chain, self.learns_alpha, lengths)
        lag = min(ROUND, math.ceil(sweeps / _SAMPLES))
        schedule = Schedule(sweeps, burn_in=0, tol=0, n_samples=_SAMPLES, lag=lag)
        progress = partial(self.monitor.advance, "Refining topics")
        samples = run_chain(sampler, schedule, len(self.places), progress)
        self.alpha = chain.alpha
        self.take_from(chain, slice(None))
        self.weights = self._weights_of(samples.means())
        self._reference = self._weights_of(chain.edge_counts())
        self.stale[:] = True

    def finish(self) -> TopicModel:
        """Give every token a topic that the rules allow, and end with the edited model."""
        if all(self.resample() for _ in range(_MOST_RESAMPLINGS)):
            raise EditError(
                "The links and removals cannot all be met with these topics. The model needs "
                "more topics, or fewer links."
            )
        counts = self.edge_counts()
        weights = self._moved_weights(self._weights_of(counts))
        self._enforce_ranks(weights, counts)
        self.stale[self.rows_of(self._moved_tokens())] = True
        self.stale[self.copies[:, 0]] |= self.stale[self.copies[:, 1]]

        self.rules.rounds += 1
        topics = self._taken_topics()
        part = {**self.model.parts["assignments"], "topics": topics}
        part.pop("routes", None)
        if self.choices.any():
            part["routes"] = self.choices
        model = replace(
            self.model,
            topic_ids=self.ids,
            word_weights=weights,
            doc_weights=self.doc_weights,
            doc_prior=self.alpha,
            names=self.names,
            parts={**self.model.parts, "assignments": part, "constraints": self.rules.as_part()},
        )
        if self.prior:
            model = model.with_parts(self.prior)
            changed = _steered_words(Constraints.of(self.model)) ^ _steered_words(self.rules)
            changed -= {(topic, word) for topic, words in self._removals for word in words}
            self.touch_words({word for topic, word in changed if topic in self.ids})
        self._touch_removals(model)
        rows, is_copy = np.flatnonzero(self.stale), self.doc_weights is not self.model.doc_weights
        model = refreshed(model, self.corpus, rows, self.workers.count, in_place=is_copy)
        if self._is_plain:
            _last_counts[id(topics)] = counts
            finalize(topics, _last_counts.pop, id(topics))
        return model

    def _taken_topics(self) -> Array:
        """Each token's topic id. `places` is used up, which spares a copy."""
        topics = self.places
        if not self._has_ids_in_order:
            ids = np.full(UNASSIGNED + 1, UNASSIGNED, np.uint16)
            ids[: len(self.ids)] = self.ids
            looked_up(ids, topics, out=topics)
        del self.places, self._old_places
        return topics

    def _moved_weights(self, current: Array) -> Array:
        """The averaged weights, moved as the state's have. What averaging added to a cell goes
        with its tokens, so that a word that has left a topic leaves nothing behind."""
        cells = np.flatnonzero(current != self._reference)
        now, then = current.ravel()[cells], self._reference.ravel()[cells]
        real = np.abs(now - then) > _ROUNDING * then
        cells, now, then = cells[real], now[real], then[real]
        left = np.clip((now - self.beta) / np.maximum(then - self.beta, 1e-6), 0, 1)
        averaged = (self.weights.ravel()[cells] - then) * np.where(now > then, 1, left)
        self.weights.flat[cells] = np.maximum(now + averaged, np.minimum(now, self.beta))
        return self.weights

    def _enforce_ranks(self, weights: Array, counts: Array) -> None:
        rules, model = self.rules, self.model
        rules.boosts = {}
        for topic in sorted({rank.topic for rank in rules.ranks}):
            place = self.place(topic)
            row, boosts, unmet = enforce_ranks(
                weights[place],
                [rank for rank in rules.ranks if rank.topic == topic],
                partial(self._gain, counts, place),
                self.structure.plain_words,
                model.vocabulary,
            )
            if topic in model.topic_ids:
                old = model.word_weights[model.position(topic)]
                row = np.where(np.abs(row - old) > _ROUNDING * old, row, old)
            weights[place] = row
            rules.boosts |= {(topic, word): amount for word, amount in boosts.items()}
            for rank in unmet:
                self._drop_rank(rank)

    def _drop_rank(self, rank: RankConstraint) -> None:
        message = (
            f"{self.model.vocabulary[rank.word]!r} cannot rank so high in topic "
            f"{rank.topic}: the words that it is tied to rise with it."
        )
        if rank not in self._old_ranks:
            raise EditError(message)
        self.rules.ranks.remove(rank)
        self.notes.append(message)
