"""A sampled model while it is being edited, and the model that comes of it."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from themery.core.arrays import Array
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.errors import EditError, LimitError
from themery.core.lazy_arrays import replaced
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
from themery.inference.refreshed_weights import Reach, RefreshedWeights
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

_MOST_RESAMPLINGS = 12
_SAMPLES = 5
# A weight that changes by less than this share has only been rounded differently.
_ROUNDING = 1e-5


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
        stale: True for each document whose topics must be found again. The `touch_` methods
            name others, which are looked for only when their weights are read.
    """

    def __init__(
        self,
        model: TopicModel,
        corpus: Corpus,
        workers: Workers,
        monitor: Monitor,
        elsewhere: Array | None = None,
    ) -> None:
        super().__init__(model, corpus, workers, monitor, elsewhere)
        self.names = dict(model.names)
        self.learns_alpha = model.settings.get("doc_topic_prior") is None and not self.prior
        self.stale = np.zeros(len(corpus), bool)
        self._touched_topics: set[int] = set()
        self._touched_words: set[int] = set()
        self._removals: list[list[int]] = []
        self._merges: list[list[int]] = []
        self._has_moved_prior = False
        self._old_ranks = set(self.rules.ranks)
        counts = self.edge_counts()
        self._reference = self._weights_of(counts)
        self.weights = model.word_weights.copy()
        for topic in sorted({topic for topic, _ in self.rules.boosts}):
            boosts = {w: amount for (k, w), amount in self.rules.boosts.items() if k == topic}
            row = self.weights[self.place(topic)]
            row -= self._gain(counts, self.place(topic), boosts)
            np.maximum(row, np.minimum(self._reference[self.place(topic)], self.beta), out=row)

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
        self._touched_words.update(map(int, words))

    def touch_removed_words(self, topic: int, words: Collection[int]) -> None:
        """`touch_words`, for words that leave one topic. Many of their documents hardly notice."""
        self._removals += [[topic, word] for word in words]

    def touch_topic(self, topic: int) -> None:
        self._touched_topics.add(topic)

    def add_topic(self, alpha: float) -> int:
        """Add an empty topic, and return its id."""
        topic = self.rules.next_topic
        if len(self.ids) >= MAX_TOPICS or topic >= UNASSIGNED:
            raise LimitError(
                f"A model can have {MAX_TOPICS:,} topics, and {UNASSIGNED:,} over all its edits."
            )
        self.rules.next_topic += 1
        self.places.add_topic(topic)
        self.alpha = np.append(self.alpha, alpha)
        self.weights = np.pad(self.weights, ((0, 1), (0, 0)))
        self._reference = np.pad(self._reference, ((0, 1), (0, 0)))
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
                self._has_moved_prior = True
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
        self._merges.append([keep, absorb])
        self._remove(absorb, into)

    def delete_topic(self, topic: int) -> None:
        self.touch_topic(topic)
        self.rules.drop(topic)
        self._remove(topic, UNASSIGNED)

    def _remove(self, topic: int, heir: int) -> None:
        place = self.place(topic)
        if self.prior:
            self.prior = self.prior.without(topic, None if heir == UNASSIGNED else self.ids[heir])
        self.places.remove_topic(place, heir)
        self.names.pop(topic, None)
        self.alpha = np.delete(self.alpha, place)
        self.weights = np.delete(self.weights, place, axis=0)
        self._reference = np.delete(self._reference, place, axis=0)

    def sweep_all(self, sweeps: int) -> None:
        """Go on with the fit under the edits, and average the weights afresh."""
        self.resample()
        free = self.places.topics != UNASSIGNED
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

    def finish(self, wait: bool = True) -> TopicModel:
        """Give every token a topic that the rules allow, and end with the edited model.

        Without `wait`, its documents' weights are found when they are first read.
        """
        if all(self.resample() for _ in range(_MOST_RESAMPLINGS)):
            raise EditError(
                "The links and removals cannot all be met with these topics. The model needs "
                "more topics, or fewer links."
            )
        counts = self.edge_counts()
        weights = self._moved_weights(self._weights_of(counts))
        self._enforce_ranks(weights, counts)
        self.stale |= self.places.changed_rows()
        self.stale[self.copies[:, 0]] |= self.stale[self.copies[:, 1]]

        self.rules.rounds += 1
        part = AssignmentsPart.of(self.model).stored | {"topics": self.places.finish()}
        part.pop("routes", None)
        if self.choices is not None and self.choices.any():
            part["routes"] = self.choices
        model = replaced(
            self.model,
            topic_ids=self.ids,
            word_weights=weights,
            doc_weights=np.broadcast_to(np.float32(0), (len(self.corpus), len(self.ids))),
            doc_prior=self.alpha,
            doc_lengths=self._known_lengths(weights),
            names=self.names,
            parts={**self.model.parts, "assignments": part, "constraints": self.rules.as_part()},
        )
        if self.prior:
            model = model.with_parts(self.prior)
            changed = _steered_words(Constraints.of(self.model)) ^ _steered_words(self.rules)
            changed -= {(topic, word) for topic, word in self._removals}
            self.touch_words({word for topic, word in changed if topic in self.ids})
        found = RefreshedWeights(self.model, model, self.corpus, self._reach(), self.workers.count)
        return replaced(model, doc_weights=found.find_all() if wait else found)

    def _reach(self) -> Reach:
        return Reach(
            rows=np.packbits(self.stale),
            topics=sorted(self._touched_topics & set(self.model.topic_ids)),
            words=sorted(self._touched_words),
            removals=self._removals,
            by_prior=self._has_moved_prior,
            merges=self._merges,
        )

    def _known_lengths(self, weights: Array) -> Array:
        """Each document's tokens of the words that some topic has."""
        model, corpus = self.model, self.corpus
        is_known = weights.any(axis=0)
        is_whole = model.doc_lengths.sum() == self.places.counts.sum(axis=1)[is_known].sum()
        if is_whole and np.array_equal(is_known, model.word_weights.any(axis=0)):
            return model.doc_lengths
        unknown = self.places.of_words(np.flatnonzero(~is_known))
        return corpus.lengths - np.bincount(self.rows_of(unknown), minlength=len(corpus))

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
