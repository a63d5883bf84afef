"""One filter over a project's documents: a search, a topic, a period and a group."""

from dataclasses import dataclass

import numpy as np

from themery.analysis.search import is_about
from themery.analysis.statistics.groups import groups
from themery.analysis.statistics.shares import Breakdown
from themery.analysis.statistics.trends import period_of, trends
from themery.core.arrays import Array
from themery.core.columns import input_documents, parent_rows
from themery.project.project import Project
from themery.project.search import search_scores


@dataclass(frozen=True)
class DocumentFilter:
    """What documents must fit, all at once. Whatever is left out asks nothing of them.

    Attributes:
        query: A search.
        meaning: Whether the search is by meaning.
        topic: Their main topic; with a search, one that makes up a tenth of them will do.
        period: Such as "2024" or "2024-03".
        by, group: A column, and their value in it. None stands for a blank.

    Example:
        `project.model.take(DocumentFilter("tax", period="1990s").rows(project)).shares`
    """

    query: str = ""
    meaning: bool = False
    topic: int | None = None
    period: str | None = None
    by: str | None = None
    group: str | None = None

    def __bool__(self) -> bool:
        return bool(self.query or self.period or self.by) or self.topic is not None

    def rows(self, project: Project) -> Array:
        """True for each document or passage of the project that fits."""
        model, corpus = project.model, project.corpus
        fits = np.ones(len(corpus), bool)
        if self.period:
            trend = trends(model, corpus, period=period_of(self.period), unit="none")
            fits &= _rows_in(project, trend, self.period)
        if self.by:
            fits &= _rows_in(project, groups(model, corpus, self.by, unit="none"), self.group)
        if self.query:
            fits &= search_scores(project, self.query, self.meaning) > 0
        if self.topic is not None:
            model.position(self.topic)
            fits &= is_about(model, self.topic) if self.query else model.main_topics == self.topic
        return fits


def _rows_in(project: Project, breakdown: Breakdown, key: str | None) -> Array:
    ids = breakdown.documents(project.model.topic_ids[0], key)["id"]
    inside = input_documents(project.corpus).ids.is_in(ids.implode()).to_numpy()
    return np.asarray(inside[parent_rows(project.corpus)])
