"""Each label's share of the documents, with an interval: overall, by group and over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import vstack

from themery.core.arrays import Array
from themery.core.errors import CorpusError, SettingError
from themery.core.messages import counted
from themery.labelling.shares import (
    LEAST_CHECKED,
    Estimates,
    answers_needed,
    countable,
    estimate,
    gather,
)
from themery.project.coding.sets import Sets, sets_by, survey_weights
from themery.project.label_view import LabelView

DEFAULT_MARGIN = 0.05


@dataclass(frozen=True)
class Shares:
    """The labels' shares of some sets of documents.

    Attributes:
        labels, groups: The names of the columns and the rows of `found`.
        sizes: Each group's documents, less those that are blank.
        weights: The column of survey weights, if one was used.
        n_checked, n_unlabelled: The random answers, and the documents that no person has read.
    """

    labels: list[str]
    groups: list[str]
    sizes: Array
    found: Estimates
    weights: str | None
    level: float
    n_checked: int
    n_unlabelled: int

    def table(self, with_groups: bool = True) -> pl.DataFrame:
        """A row for each label in each group. `documents` is the group's size times the share."""
        n_labels = len(self.labels)

        def flat(values: Array) -> pl.Series:
            return pl.Series(values.T.ravel()).fill_nan(None)

        columns = {
            "label": np.repeat(self.labels, len(self.groups)),
            "group": self.groups * n_labels,
            "documents": flat(self.found.share * self.sizes[:, None]).round().cast(pl.Int64),
            "share": flat(self.found.share),
            "low": flat(self.found.low),
            "high": flat(self.found.high),
            "out_of": np.tile(self.sizes, n_labels).astype(np.int64),
            "checked": np.tile(self.found.checked, n_labels).astype(np.int64),
        }
        table = pl.DataFrame(columns)
        return table if with_groups else table.drop("group")

    def answers_needed(self, margin: float = DEFAULT_MARGIN) -> int:
        """About how many more random answers would bring every share within the margin."""
        if not 0 < margin < 1:
            raise SettingError(f"A margin is between 0 and 1, such as 0.05; not {margin:g}.")
        own = answers_needed(self.found, self.sizes, margin, self.level)
        # The check draws from all the documents, so a small group gets few of its answers.
        drawn = own * self.n_unlabelled / np.maximum(self.found.unlabelled, 1)
        return min(math.ceil(drawn.max(initial=0)), self.n_unlabelled)

    @property
    def note(self) -> str:
        """What the shares rest on, in a few sentences."""
        weighted = f" They are weighted by {self.weights}." if self.weights else ""
        if not self.n_unlabelled:
            return f"A person labelled every document, so the shares are exact.{weighted}"
        if self.n_checked < LEAST_CHECKED:
            return (
                "These shares come from predictions that have not been checked against a random "
                f"sample, so they may be far out and should not be quoted.{weighted}"
            )
        note = (
            f"The predictions were corrected by a random check of {self.n_checked:,} documents. "
            f"Each {self.level:.0%} interval is for the share that labelling them all by hand "
            f"would give; it leaves out a survey's own margin of error.{weighted}"
        )
        if np.isnan(self.found.low).any():
            note += (
                f" A group with fewer than {LEAST_CHECKED} checked documents has no correction "
                "and no interval."
            )
        return note

    def advice(self, margin: float = DEFAULT_MARGIN) -> str:
        """How far the shares are from a wanted margin, in a sentence."""
        more, within = self.answers_needed(margin), f"within {100 * margin:g} percentage points"
        if not more:
            return f"Every share is known to {within}."
        return f"About {counted(more, 'more random answer')} would bring every share {within}."


def shares_of_sets(
    view: LabelView, groupings: Sequence[Sets], weights: str | None = "auto", level: float = 0.95
) -> list[Shares]:
    """The shares in each of several groupings, from one pass over the documents."""
    names, learner = view.state.ledger.names, view.learner
    if not 0 < level < 1:
        raise SettingError(f"A confidence level is between 0 and 1, such as 0.95; not {level:g}.")
    if not names or (learner.classifier is None and learner.unseen.any()):
        raise CorpusError("There are no shares until two different labels are in use.")
    column, factors = survey_weights(view.collection.documents, weights)
    counted_rows = countable(learner)
    kept = [sets.times(counted_rows * factors).without_empty() for sets in groupings]
    members = vstack([sets.members for sets in kept], "csr")
    found = estimate(gather(learner, view.audited, members), level)
    prints = view.collection.prints
    n_unlabelled = int(np.sum(counted_rows & ~np.isin(prints, prints[learner.rows])))
    results, start = [], 0
    for sets in kept:
        rows = slice(start, start := start + len(sets.names))
        own = (part[rows, list(names)] if part.ndim > 1 else part[rows] for part in found)
        results.append(
            Shares(
                list(names.values()),
                sets.names,
                sets.sizes,
                Estimates(*own),
                column,
                level,
                len(view.audited),
                n_unlabelled,
            )
        )
    return results


def label_shares(
    view: LabelView,
    by: str | None = None,
    period: str | None = None,
    weights: str | None = "auto",
    level: float = 0.95,
) -> Shares:
    """The shares overall or by a column. A period alone takes the documents' dates."""
    from themery.core.periods import date_column

    documents = view.collection.documents
    if period is not None and by is None and (by := date_column(view.collection.corpus)) is None:
        raise CorpusError("These documents have no dates, so they cannot be counted by period.")
    sets = Sets.everything(len(documents)) if by is None else sets_by(documents, by, period)
    return shares_of_sets(view, [sets], weights, level)[0]
