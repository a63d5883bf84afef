"""The labels at one moment, joined to the documents and topics of one revision."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl

from themery.core.arrays import Array, largest
from themery.core.documents import DocumentId
from themery.core.errors import CorpusError, UnknownError
from themery.labelling.active_selection import by_topic
from themery.labelling.codebook import Seeds, seeds_of
from themery.labelling.collection import Collection
from themery.labelling.learner import NO_LABEL, Learner, remembered
from themery.labelling.ledger import Answer, Ledger, label_key
from themery.labelling.progress import (
    LabelCount,
    Miss,
    Progress,
    accuracy_of,
    audited_guesses,
    fair_sample,
    recent_change,
)
from themery.labelling.reviewing import gaps, likely_mistakes, telling_words
from themery.labelling.scores import compare
from themery.project.label_log import LabelState

# A longer gap between two answers is a break, and counts as this much work.
_LONGEST_ANSWER_MINUTES = 5
_CURVE_POINTS = 50
# With fewer answers than this and no codebook, predictions are too poor to be worth a review.
REVIEW_FROM = 10


@dataclass(frozen=True)
class Guess:
    label: str
    probability: float


@dataclass(frozen=True)
class Suggestion:
    """A document to label. `guesses` are its likeliest labels.

    `labels` are the user's own, and `label` is the first of them.
    """

    document: DocumentId
    text: str
    topic: int | None
    label: str | None
    guesses: list[Guess]
    labels: list[str]


@dataclass(frozen=True)
class Gap:
    """Like documents that no label covers.

    Attributes:
        size: About how many there are in the whole collection.
        documents: Their ids, the most typical first. In a large collection, these are a sample.
    """

    size: int
    words: list[str]
    documents: list[DocumentId]


@dataclass(frozen=True, eq=False)
class LabelView:
    collection: Collection
    state: LabelState

    def _row(self, document: str) -> int | None:
        try:
            return self.collection.documents.row(document)
        except UnknownError:  # Its addition was undone. The answer is kept for a redo.
            return None

    @cached_property
    def answers(self) -> dict[int, Answer]:
        """By row, oldest first."""
        found = ((self._row(name), answer) for name, answer in self.state.ledger.answers.items())
        return {
            row: answer
            for row, answer in found
            if row is not None and answer.checksum == self.collection.checksum(row)
        }

    @cached_property
    def learner(self) -> Learner:
        rows = map(self._row, self.state.ledger.skipped)
        skipped = sorted(row for row in rows if row is not None and row not in self.answers)
        return Learner(
            self.collection,
            np.array(list(self.answers), np.int64),
            np.array([answer.label for answer in self.answers.values()], np.int64),
            np.array(skipped, np.int64),
            others={row: answer.others for row, answer in self.answers.items() if answer.others},
            several=self.state.ledger.several,
            n_labels=max(self.state.ledger.names, default=-1) + 1,
            seeds=self._seeds(),
        )

    def _seeds(self) -> Seeds | None:
        names, codes = self.state.ledger.names, self.state.ledger.codes
        key = tuple((label, names[label], code) for label, code in codes.items())
        collection = self.collection
        return remembered(collection.seeds, key, lambda: seeds_of(collection, names, codes))

    @cached_property
    def audited(self) -> Array:
        """The places, among the learner's answers, of those that make a fair random sample."""
        taken = np.isin(self._hows, ("approve", "import"))
        return fair_sample(self.learner, self._drawn, taken)

    @cached_property
    def _hows(self) -> Array:
        return np.array([answer.how for answer in self.answers.values()], str)

    @property
    def _drawn(self) -> Array:
        return np.flatnonzero(self._hows == "audit")

    @property
    def audited_predictions(self) -> Array:
        """Those of `audited` that the classifier can read, and so can be right or wrong about."""
        is_readable = self.collection.is_readable[self.learner.rows[self.audited]]
        return np.asarray(self.audited[is_readable])

    def coded(self, rows: Array) -> Array:
        """Rows by label numbers: true for the user's labels, or else for the clear predictions."""
        return self.learner.coded(rows, self.state.ledger.unclear_below) > 0

    def labels_of(self, row: int) -> dict[int, str]:
        """The user's labels for a row, or else its clear predictions, the likeliest first."""
        labels = self._in_order(self.collection, np.array([row]))[0]
        return {label: self.state.ledger.names[label] for label in labels}

    def _in_order(self, documents: Collection, rows: Array) -> list[list[int]]:
        coded = self.learner.coded(rows, self.state.ledger.unclear_below, documents)
        order, counts = np.argsort(-coded, kind="stable"), np.count_nonzero(coded, axis=1)
        answers = self.answers if documents is self.collection else {}
        return [
            list(answers[row].labels) if row in answers else ranked[:count].tolist()
            for row, ranked, count in zip(rows.tolist(), order, counts, strict=True)
        ]

    def _named(self, labels: Array) -> pl.Series:
        names = self.state.ledger.names | {NO_LABEL: None}
        return pl.Series(labels).replace_strict(names, return_dtype=pl.String).cast(pl.String)

    def suggestion(self, row: int, with_guesses: bool = True) -> Suggestion:
        collection, names = self.collection, self.state.ledger.names
        guesses = self.learner.guesses(row) if with_guesses else []
        return Suggestion(
            collection.documents.ids[row],
            collection.texts_of(np.array([row]))[0],
            int(collection.model.main_topics[row]) if collection.has_words[row] else None,
            names[self.answers[row].label] if row in self.answers else None,
            [Guess(names[label], probability) for label, probability in guesses],
            [names[label] for label in self.answers[row].labels] if row in self.answers else [],
        )

    def table_of(self, documents: Collection, rows: Array) -> pl.DataFrame:
        """Some rows of this collection, or of new documents."""
        learner, ledger = self.learner, self.state.ledger
        is_own = documents is self.collection
        found = learner.predictions_of(rows) if is_own else learner.predict(documents, rows)
        unclear = found.confidences < ledger.unclear_below
        sources = pl.repeat("predicted", len(rows), eager=True)
        sources = sources.scatter(np.flatnonzero(found.labels == NO_LABEL), None)
        sources = sources.scatter(np.flatnonzero(unclear), "unclear")
        if is_own:
            sources = sources.scatter(np.flatnonzero(np.isin(rows, learner.rows)), "user")
        columns = {
            "id": documents.documents.ids[rows],
            "label": self._named(np.where(unclear, NO_LABEL, found.labels)),
            "source": sources,
            "confidence": pl.Series(found.confidences).round(4).fill_nan(None),
        }
        if ledger.several or learner.others:
            lists = self._in_order(documents, rows)
            joined = ["; ".join(ledger.names[label] for label in own) or None for own in lists]
            columns["labels"] = pl.Series(joined, dtype=pl.String)
        return pl.DataFrame(columns | documents.documents.row_column(rows))

    @cached_property
    def table(self) -> pl.DataFrame:
        return self.rows_of_table(np.arange(len(self.collection)))

    def rows_of_table(self, rows: Array) -> pl.DataFrame:
        return self.table_of(self.collection, rows)

    def listing(self, rows: Array, with_text: bool = True) -> pl.DataFrame:
        """These rows of the table, with their likeliest labels, main topics and texts."""
        guesses = self._named(self.learner.predictions_of(rows).labels)
        topics = pl.Series(self.collection.model.main_topics[rows], dtype=pl.Int64)
        table = self.rows_of_table(rows).with_columns(guess=guesses, topic=topics.replace(-1, None))
        return table.with_columns(text=self.collection.texts_of(rows)) if with_text else table

    @property
    def can_review(self) -> bool:
        return len(self.answers) >= REVIEW_FROM or self.learner.seeds is not None

    @cached_property
    def _open(self) -> Array:
        """The rows of the pool that are predicted, and that the user has not seen."""
        pool = self.collection.pool
        return np.asarray(
            pool[self.learner.unseen[pool] & (self.learner.pooled.labels != NO_LABEL)]
        )

    def surest(self, label: int, n: int) -> Array:
        least = self.state.ledger.unclear_below
        confidences = self.learner.coded(self._open, least)[:, label]
        count = min(n, int(np.count_nonzero(confidences))) if self.can_review else 0
        return np.asarray(self._open[largest(confidences, count)])

    def unclear(self, n: int) -> Array:
        """The documents that are left with no label, in the order that saves most work.

        Repeated texts with no known word come first, since one answer labels all their copies.
        Then come the weak predictions that would teach the most, and the other unreadable texts.
        """
        confidences = self.learner.predictions_of(self._open).confidences
        rows = self._open[confidences < self.state.ledger.unclear_below]
        weak = rows[largest(self.learner.urgencies()[rows], n)]
        unreadable = self.learner.unreadable
        prints = self.collection.prints[unreadable]
        _, firsts, copies = np.unique(prints, return_index=True, return_counts=True)
        commonest = unreadable[firsts[np.lexsort((firsts, -copies))]]
        n_repeated = np.count_nonzero(copies > 1)
        return np.concatenate([commonest[:n_repeated], weak, commonest[n_repeated:]])[:n]

    @cached_property
    def mistakes(self) -> pl.DataFrame:
        rows, labels, probabilities = likely_mistakes(self.learner)
        table = self.listing(rows).with_columns(
            guess=self._named(labels), confidence=pl.Series(probabilities).round(4)
        )
        return table.drop("source")

    @cached_property
    def gaps(self) -> list[Gap]:
        learner, collection = self.learner, self.collection
        if learner.classifier is None:
            return []
        scale = len(learner.candidates) / max(len(learner.sample), 1)
        ids = collection.documents.ids
        return [
            Gap(round(scale * len(rows)), telling_words(collection, rows), ids[rows].to_list())
            for rows in gaps(learner)
        ]

    def overview(self, n: int, method: str) -> Array:
        """For each topic, or for the one list, the labelled rows and then the most urgent."""
        learner, collection = self.learner, self.collection
        urgencies, chosen = learner.urgencies(method), learner.choose(method)
        if method.startswith("list") and learner.classifier is None:
            urgencies = np.random.default_rng(learner.seed).random(len(collection))
        ranks = np.zeros(len(collection))
        ranks[learner.rows] = 2 + np.arange(len(learner.rows))  # The latest comes first.
        rows = np.concatenate([learner.rows, learner.offered])
        if chosen is not None:
            ranks[chosen], rows = 1, np.union1d(rows, [chosen])
        rows = rows[np.lexsort((-collection.strengths[rows], -urgencies[rows], -ranks[rows]))]
        if method.startswith("list"):
            groups, n = [rows], n * collection.model.n_topics
        else:
            groups = by_topic(collection.topics, rows)
        shown = [rows[:0]]
        for group in groups:  # However many are labelled, half of the places are for new ones.
            done, fresh = group[ranks[group] > 1], group[ranks[group] <= 1]
            done = done[: max(n // 2, n - len(fresh))]
            shown += [done, fresh[: n - len(done)]]
        return np.concatenate(shown)

    @cached_property
    def progress(self) -> Progress:
        learner = self.learner
        collection = self.collection
        names = self.state.ledger.names
        hows, drawn, audited = self._hows, self._drawn, self.audited_predictions
        guesses = audited_guesses(learner, audited)
        answers = learner.answers[audited]
        if guesses is not None:  # A guess is right if it is any of the answer's labels.
            is_right = learner.given[audited, guesses] & (guesses != NO_LABEL)
            answers = np.where(is_right, guesses, answers)
        # An approval, or an answer that the classifier cannot read, changes little in any case.
        is_telling = (hows != "approve") & collection.is_readable[learner.rows]
        by_user = learner.given.sum(axis=0)
        left = ~np.isin(collection.pool, learner.rows)
        scale = (len(collection) - len(learner.rows)) / max(int(left.sum()), 1)
        predicted = np.rint(scale * self.coded(collection.pool)[left].sum(axis=0))
        unclear = learner.pooled.confidences < self.state.ledger.unclear_below
        topics = collection.model.main_topics
        themes = np.flatnonzero(np.bincount(topics[collection.has_words]))
        return Progress(
            documents=len(collection),
            labelled=len(learner.rows),
            skipped=len(learner.skipped),
            left=int(learner.unseen.sum()),
            themes=len(themes),
            uncovered=np.setdiff1d(themes, topics[learner.rows]).tolist(),
            labels=[LabelCount(names[k], int(by_user[k]), int(predicted[k])) for k in names],
            audited=len(self.audited),
            accuracy=accuracy_of(guesses, answers),
            recent_change=recent_change(learner, np.flatnonzero(is_telling)),
            lapsed=len(drawn) - len(self.audited),
            estimated=collection.is_large,
            misses=[] if guesses is None else self._misses(audited, answers, guesses),
            unclear=round(scale * int(unclear.sum())),
            can_predict=learner.can_predict,
            unreadable=len(learner.unreadable),
        )

    def _misses(self, audited: Array, answers: Array, guesses: Array) -> list[Miss]:
        ids, names = self.collection.documents.ids, self.state.ledger.names
        rows = self.learner.rows[audited]
        return [
            Miss(ids[int(row)], names[answer], names.get(guess))
            for row, answer, guess in zip(rows, answers, guesses, strict=True)
            if answer != guess
        ]

    def curve(self, gold: pl.Series) -> pl.DataFrame:
        """The scores against `gold` as they stood after each of many changes."""
        events, known = self.state.done, gold.is_not_null().to_numpy()
        classes = np.unique(list(map(label_key, gold.drop_nulls())), return_inverse=True)[1]
        times = [datetime.fromisoformat(event["time"]).timestamp() / 60 for event in events]
        gaps = np.clip(np.diff(times, prepend=times[:1]), 0, _LONGEST_ANSWER_MINUTES)
        ends = np.linspace(len(events), 1, min(len(events), _CURVE_POINTS)).round().astype(int)
        ledger = Ledger()
        start = 0
        points = []
        for end in np.unique(ends).tolist():
            ledger, start = ledger.after(events[start:end]), end
            then = LabelView(self.collection, replace(self.state, ledger=ledger)).learner
            if then.classifier is not None:
                scores = compare(then.predictions.labels[known], classes)
                scores = replace(scores, n_labels=len(then.classifier.labels))
                points.append(
                    {"labelled": len(then.rows), "minutes": gaps[:end].sum()} | vars(scores)
                )
        if not points:
            raise CorpusError("There is nothing to score until two different labels are in use.")
        return pl.DataFrame(points)
