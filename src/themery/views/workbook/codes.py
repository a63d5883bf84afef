"""The codes that a workbook shows: the user's labels or, until there are some, the topics."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix, vstack

from themery.analysis.documents import best_documents
from themery.analysis.hierarchy import group_names, shown_topics
from themery.core.arrays import Array
from themery.core.messages import one_line
from themery.core.sizes import SIZES
from themery.labelling.ledger import UNCLEAR_BELOW, Code
from themery.project import Project
from themery.project.label_view import LabelView

N_EXAMPLES = 3
_LONGEST_EXAMPLE = 300
_SOURCES = {"user": "by hand", "predicted": "predicted", "unclear": "unclear"}
UNREADABLE = "no known word"


@dataclass(frozen=True)
class Codes:
    """The codebook, and the codes of each input document.

    Attributes:
        entries: By name, in the order of the columns of `given`.
        given: Documents by codes, with a 1 for each code that a document has.
        sources, confidences: For each document; null where it is blank.
        view: The labels that these are, or None if they are topics.
    """

    entries: dict[str, Code]
    given: csr_matrix
    sources: pl.Series
    confidences: pl.Series
    view: LabelView | None

    @property
    def is_answer(self) -> Array:
        return self.sources.is_not_null().to_numpy()

    @property
    def names(self) -> pl.Series:
        """Each document's codes, in one cell."""
        names = list(self.entries)
        own = np.split(self.given.indices, self.given.indptr[1:-1])
        return pl.Series(
            ["; ".join(names[k] for k in codes) or None for codes in own], dtype=pl.String
        )


def _examples(view: LabelView, given: csr_matrix, table: pl.DataFrame) -> list[list[str]]:
    """For each label, the first answers that a person gave it, and then its surest predictions."""
    by_hand = (table["source"] == "user").fill_null(False).to_numpy()
    sureness = table["confidence"].fill_null(0).to_numpy() + by_hand
    columns, found = given.tocsc(), []
    for rows in np.split(columns.indices, columns.indptr[1:-1]):
        best = rows[np.argsort(-sureness[rows], kind="stable")[: 5 * N_EXAMPLES]]
        found.append([one_line(text, _LONGEST_EXAMPLE) for text in view.collection.texts_of(best)])
    return found


def _of_labels(view: LabelView) -> Codes:
    ledger, table, step = view.state.ledger, view.table, SIZES.label_batch_rows
    rows = np.arange(table.height)
    batches = (view.coded(rows[start : start + step]) for start in range(0, len(rows), step))
    given = vstack([csr_matrix(batch[:, list(ledger.names)]) for batch in batches], "csr")
    entries = {}
    for (label, name), texts in zip(
        ledger.names.items(), _examples(view, given, table), strict=True
    ):
        code = ledger.codes.get(label, Code())
        examples = tuple(dict.fromkeys([*code.examples, *texts]))[:N_EXAMPLES]
        entries[name] = code._replace(examples=examples)
    sources = table["source"].replace(_SOURCES).fill_null(UNREADABLE)
    approved = [row for row, answer in view.answers.items() if answer.how == "approve"]
    sources = sources.scatter(approved, "approved")
    blank = np.flatnonzero(view.collection.is_blank & (sources == UNREADABLE).to_numpy())
    confidences = table["confidence"].clone().scatter(view.learner.rows, None)
    return Codes(entries, given.astype(np.float64), sources.scatter(blank, None), confidences, view)


def _of_topics(project: Project, view: LabelView) -> Codes:
    collection, model = view.collection, project.model
    topics, groups = shown_topics(model), group_names(model)
    quoted = best_documents(model, project.corpus, topics, N_EXAMPLES)
    entries: dict[str, Code] = {}
    for topic in topics:
        name = model.name(topic)
        words = f"Its main words are: {', '.join(model.top_words(topic, 10))}."
        examples = (one_line(q.passage, _LONGEST_EXAMPLE) for q in quoted if q.topic == topic)
        entries[f"{name} ({topic})" if name in entries else name] = Code(
            model.description(topic) or words, tuple(examples), groups.get(topic, "")
        )
    main, strengths = collection.model.main_topics, collection.strengths
    is_clear = strengths >= UNCLEAR_BELOW
    given = csr_matrix((main[:, None] == topics) & is_clear[:, None], dtype=np.float64)
    sources = np.select(
        [~collection.has_words, ~is_clear, ~np.isin(main, topics)],
        [UNREADABLE, "unclear", "set aside"],
        "main topic",
    )
    blank = np.flatnonzero(collection.is_blank)
    confidences = pl.Series(strengths).round(4).scatter(np.flatnonzero(~collection.has_words), None)
    return Codes(entries, given, pl.Series(sources).scatter(blank, None), confidences, None)


def codes_of(project: Project) -> Codes:
    view = project.labels.view()
    return _of_topics(project, view) if view.learner.classifier is None else _of_labels(view)
