"""The labels at one moment, joined to the documents and topics of one revision."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.documents import DocumentId
from themery.core.errors import CorpusError, UnknownError
from themery.labelling.active_selection import by_topic
from themery.labelling.collection import Collection
from themery.labelling.learner import NO_LABEL, Learner, Predictions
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
from themery.labelling.scores import compare
from themery.project.label_log import LabelState

# A longer gap between two answers is a break, and counts as this much work.
_LONGEST_ANSWER_MINUTES = 5
_CURVE_POINTS = 50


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
        )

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
        has_words = self.collection.has_words[self.learner.rows]
        return np.flatnonzero((self._hows == "audit") & has_words)

    def coded(self, rows: Array) -> Array:
        """Rows by label numbers: true for the user's labels, or else for the clear predictions."""
        learner = self.learner
        labels, confidences = learner.predictions_of(rows)
        coded = np.zeros((len(rows), learner.given.shape[1]), bool)
        clear = np.flatnonzero(confidences >= self.state.ledger.unclear_below)
        coded[clear, labels[clear]] = True
        for place in np.flatnonzero(np.isin(rows, learner.rows)):
            coded[place, list(self.answers[rows[place]].labels)] = True
        return coded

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

    def table_of(
        self, documents: Collection, predictions: Predictions, rows: Array | slice = slice(None)
    ) -> pl.DataFrame:
        labels, names = pl.Series(predictions.labels.copy()), self.state.ledger.names
        sources = pl.repeat("predicted", len(labels), eager=True)
        sources = sources.scatter(np.flatnonzero(predictions.labels == NO_LABEL), None)
        unclear = np.flatnonzero(predictions.confidences < self.state.ledger.unclear_below)
        sources, labels = sources.scatter(unclear, "unclear"), labels.scatter(unclear, NO_LABEL)
        if documents is self.collection:
            answered = np.zeros(len(documents), bool)
            answered[self.learner.rows] = True
            sources = sources.scatter(np.flatnonzero(answered[rows]), "user")
        columns = {
            "id": documents.documents.ids[rows],
            "label": labels.replace_strict(names | {NO_LABEL: None}, return_dtype=pl.String),
            "source": sources,
            "confidence": pl.Series(predictions.confidences).round(4).fill_nan(None),
        }
        return pl.DataFrame(columns | documents.documents.row_column(rows))

    @cached_property
    def table(self) -> pl.DataFrame:
        return self.table_of(self.collection, self.learner.predictions)

    def rows_of_table(self, rows: Array) -> pl.DataFrame:
        return self.table_of(self.collection, self.learner.predictions_of(rows), rows)

    def listing(self, rows: Array, with_text: bool = True) -> pl.DataFrame:
        """These rows of the table, with their main topics and texts."""
        topics = pl.Series(self.collection.model.main_topics[rows], dtype=pl.Int64)
        table = self.rows_of_table(rows).with_columns(topic=topics.replace(-1, None))
        return table.with_columns(text=self.collection.texts_of(rows)) if with_text else table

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
        hows, drawn, audited = self._hows, self._drawn, self.audited
        guesses = audited_guesses(learner, audited)
        labels, size = learner.pooled.labels, max(names, default=0) + 1
        by_user = np.bincount(learner.answers, minlength=size)
        left = ~np.isin(collection.pool, learner.rows)
        scale = (len(collection) - len(learner.rows)) / max(int(left.sum()), 1)
        predicted = np.rint(
            scale * np.bincount(labels[left & (labels != NO_LABEL)], minlength=size)
        )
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
            audited=len(audited),
            accuracy=accuracy_of(guesses, learner.answers[audited]),
            # Approving what the classifier already believes changes little, and proves nothing.
            recent_change=recent_change(learner, np.flatnonzero(hows != "approve")),
            lapsed=len(drawn) - len(audited),
            estimated=collection.is_large,
            misses=[] if guesses is None else self._misses(audited, guesses),
        )

    def _misses(self, audited: Array, guesses: Array) -> list[Miss]:
        ids, names = self.collection.documents.ids, self.state.ledger.names
        rows, answers = self.learner.rows[audited], self.learner.answers[audited]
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
