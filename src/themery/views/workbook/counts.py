"""The codes counted: for each open question, overall and by each chosen column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from themery.analysis.statistics.groups import group_columns
from themery.core.arrays import Array
from themery.core.columns import column_of, input_documents
from themery.core.corpus import Corpus
from themery.core.periods import date_column
from themery.labelling.shares import LEAST_CHECKED
from themery.project.coding.sets import Sets, sets_by, survey_weights
from themery.project.coding.shares import Shares, shares_of_sets
from themery.views.workbook.codes import Codes
from themery.views.workbook.own_table import question_column

NO_CODE = "(no code)"
_COLUMNS_CHOSEN = 2


@dataclass(frozen=True)
class Tally:
    """One question's codes, by one column or, if `by` is None, overall.

    Attributes:
        names: The codes, the commonest overall first, and then `NO_CODE`.
        counts, percentages: Codes by groups. The percentages are weighted, and run from 0 to 1.
        shares: Those corrected by the random check, if there has been one.
    """

    question: str | None
    by: str | None
    names: list[str]
    groups: list[str]
    sizes: Array
    counts: Array
    percentages: Array
    shares: Shares | None = None

    def corrected(self) -> Array | None:
        """The share, low and high, each as codes by groups, and NaN where there is no interval."""
        if self.shares is None:
            return None
        found, labels, groups = self.shares.found, self.shares.labels, self.shares.groups
        ends = np.where(np.isnan(found.low), np.nan, [found.share, found.low, found.high])
        ends = ends[:, :, [labels.index(name) for name in self.names[:-1]]]
        values = np.full((3, len(self.names) - 1, len(self.groups)), np.nan)
        values[:, :, [self.groups.index(group) for group in groups]] = ends.transpose(0, 2, 1)
        return values


def questions_of(corpus: Corpus) -> dict[str | None, Array]:
    """For each open question, whether each document answers it. The only one is None."""
    documents = input_documents(corpus)
    if (column := question_column(documents)) is None:
        return {None: np.ones(len(documents), bool)}
    asked = documents.metadata[column].cast(str).fill_null("")
    return {name: (asked == name).to_numpy() for name in asked.unique(maintain_order=True)}


def usual_columns(corpus: Corpus) -> list[str]:
    """The first few columns that make groups, and the date."""
    documents = input_documents(corpus)
    grouping = set(group_columns(corpus)) - {question_column(documents)}
    columns = [name for name in documents.metadata.columns if name in grouping]
    date = date_column(corpus)
    return columns[:_COLUMNS_CHOSEN] + ([] if date is None else [date])


def tallies_of(
    corpus: Corpus, codes: Codes, by: Sequence[str], period: str | None, weights: str | None
) -> list[Tally]:
    """Those overall come first, and then those by each column."""
    documents = input_documents(corpus)
    factors = survey_weights(documents, weights)[1]
    groupings: dict[str | None, Sets] = {None: Sets.everything(len(documents))}
    for name in (column_of(documents, name).name for name in by):
        groupings[name] = sets_by(documents, name, period if name == date_column(corpus) else None)
    has_none = (np.diff(codes.given.indptr) == 0).astype(np.float64)
    names = np.array([*codes.entries, NO_CODE], object)

    def sums(sets: Sets) -> Array:
        return np.vstack([(sets.members @ codes.given).toarray().T, sets.members @ has_none])

    tallies, counted_sets = [], []
    for column, grouping in groupings.items():
        for question, is_asked in questions_of(corpus).items():
            is_counted = is_asked & codes.is_answer
            commonest = np.argsort(-(is_counted @ codes.given), kind="stable")
            order = np.append(commonest, len(codes.entries))
            sets = grouping.times(is_counted).without_empty()
            weighted = sets.times(factors)
            wholes = np.maximum(np.asarray(weighted.members.sum(axis=1)).ravel(), 1e-12)
            counts, percentages = sums(sets)[order], sums(weighted)[order] / wholes
            tallies.append(
                Tally(
                    question,
                    column,
                    list(names[order]),
                    sets.names,
                    sets.sizes,
                    counts,
                    percentages,
                )
            )
            counted_sets.append(sets)
    if codes.view is None or len(codes.view.audited) < LEAST_CHECKED:
        return tallies
    shares = shares_of_sets(codes.view, counted_sets, weights)
    return [replace(tally, shares=own) for tally, own in zip(tallies, shares, strict=True)]
