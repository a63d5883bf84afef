"""What a project can export, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from themery.analysis.hierarchy import at_level
from themery.analysis.statistics.effects import covariate_effects
from themery.analysis.statistics.groups import groups
from themery.analysis.statistics.trends import trends
from themery.analysis.warnings import stopped_words
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.model import TopicModel
from themery.project import Project
from themery.project.label_log import LabelLog
from themery.reading.columns import distinct_names
from themery.views.panels import tables_of
from themery.views.tables import (
    Batches,
    Table,
    documents_in_batches,
    topics_table,
    with_names,
    words_table,
)


@dataclass(frozen=True)
class ExportOptions:
    """Each export uses the options that apply to it."""

    n_words: int | None = None
    with_text: bool = False
    rank: str = "probability"
    by: str | None = None
    date: str | None = None
    period: str | None = None
    level: float = 0.95
    unit: str = "auto"
    roll_up: bool = False

    def model_of(self, project: Project) -> TopicModel:
        """The project's model, rolled up to its groups of topics if that was asked for."""
        return at_level(project.model, self.roll_up)


Export = Callable[[Project, ExportOptions], Table]


def edited_corpus(project: Project) -> Corpus:
    """The corpus less the words that edits stopped, as MALLET's state file has it too."""
    kept = np.flatnonzero(~stopped_words(project.model)).tolist()
    return project.corpus.with_vocabulary(project.model.vocabulary.take(kept))


def _documents(project: Project, options: ExportOptions, passages: bool = False) -> Table:
    model, corpus = options.model_of(project), project.corpus
    return documents_in_batches(model, corpus, passages=passages, with_text=options.with_text)


def _topics(project: Project, options: ExportOptions) -> pl.DataFrame:
    return topics_table(options.model_of(project), options.n_words or 10)


def _words(project: Project, options: ExportOptions) -> pl.DataFrame:
    return words_table(options.model_of(project), options.n_words or 100, options.rank)


def _trends(project: Project, options: ExportOptions) -> pl.DataFrame:
    model, corpus = options.model_of(project), project.corpus
    trend = trends(model, corpus, options.date, options.period, options.level, options.unit)
    return trend.for_export()


def _groups(project: Project, options: ExportOptions) -> pl.DataFrame:
    model, corpus = options.model_of(project), project.corpus
    return groups(model, corpus, options.by, options.level, options.unit).for_export()


def _effects(project: Project, options: ExportOptions) -> pl.DataFrame:
    model, corpus = project.model, project.corpus
    return covariate_effects(model, level=options.level, corpus=corpus, unit=options.unit)


def _labels(project: Project, options: ExportOptions) -> Table:
    return Batches(project.labels.table_in_batches(with_text=options.with_text))


def _given_labels(project: Project, options: ExportOptions) -> pl.DataFrame:
    """It reads neither the model nor the documents, so it outlives damage to them."""
    rows = []
    for table in ("labels", "passage_labels"):
        ledger = LabelLog(project.store, table).read().ledger
        for id, answer in ledger.answers.items():
            rows += [(id, ledger.names[label]) for label in answer.labels]
    return pl.DataFrame(rows, {"id": pl.String, "label": pl.String}, orient="row")


def _of_those_held(export: Export) -> Export:
    """The export, with a `coverage` column if a stream's project lacks some of its documents."""

    def covered(project: Project, options: ExportOptions) -> Table:
        table = export(project, options)
        if project.coverage is None:
            return table
        sentence = pl.lit(project.coverage.partition(". ")[0] + ".")

        def marked(frame: pl.DataFrame) -> pl.DataFrame:
            name = distinct_names([*frame.columns, "coverage"])[-1]
            return frame.with_columns(sentence.alias(name))

        if isinstance(table, Batches):
            return Batches(map(marked, table.frames), table.height)
        return marked(table)

    return covered


# A line here gives `themery export` a new table, in every format.
EXPORTS: dict[str, Export] = {
    "documents": _of_those_held(_documents),
    "passages": _of_those_held(partial(_documents, passages=True)),
    "topics": _topics,
    "words": _words,
    "trends": _trends,
    "groups": _of_those_held(_groups),
    "labels": _of_those_held(_labels),
    "given-labels": _given_labels,
    "sources": lambda project, _: project.corpus.sources,
}


def export_named(project: Project, name: str) -> Export:
    """One of `EXPORTS`, or a table that only this project's kind of model has."""
    if name in EXPORTS:
        return EXPORTS[name]
    own = tables_of(project.model)
    if name not in own:
        names = ", ".join([*EXPORTS, *own])
        raise SettingError(
            f"There is no export {name!r}. This model has {names}, workbook and corpus."
        )
    if name == "effects":
        return _effects
    return lambda project, _: with_names(project.model, own[name](project.model, project.corpus))
