"""What follows from the labels: their tables, shares and effects. Nothing here changes one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from themery.core.errors import CorpusError, SettingError
from themery.core.sizes import SIZES
from themery.labelling.collection import Collection
from themery.labelling.progress import Progress
from themery.project.coding.coders import Agreement, agreement_of
from themery.project.coding.columns import label_column
from themery.project.label_view import LabelView
from themery.project.project import Inferred, Project

if TYPE_CHECKING:
    from themery.analysis.statistics.formula_effects import FormulaEffects


class LabelResults(ABC):
    """The results that `Labels` gives."""

    _project: Project
    _passages: bool

    @abstractmethod
    def view(self) -> LabelView:
        """The labels as they are now."""

    def table(self, *, with_text: bool = False) -> pl.DataFrame:
        """`id`, `label`, `source` (user, predicted or unclear) and `confidence`, in input order.

        The last three are null where there is nothing to go on, and `label` where it is unclear.
        With `several`, `labels` has them all, parted by semicolons.
        """
        view = self.view()
        if not with_text:
            return view.table[:]
        return view.table.with_columns(text=view.collection.texts_of(slice(0, view.table.height)))

    def table_in_batches(self, *, with_text: bool = False) -> Iterator[pl.DataFrame]:
        """`table`, a batch of rows at a time."""
        view = self.view()
        for start in range(0, len(view.collection), SIZES.label_export_rows):
            rows = np.arange(start, min(start + SIZES.label_export_rows, len(view.collection)))
            table = view.rows_of_table(rows)
            yield table.with_columns(text=view.collection.texts_of(rows)) if with_text else table

    def predict(self, source: Any, **options: Any) -> pl.DataFrame:
        """`table` for new documents: what `Project.infer` takes, or what it returned."""
        view = self.view()
        if view.learner.classifier is None:
            raise CorpusError("Nothing can be predicted until two different labels are in use.")
        new = source if isinstance(source, Inferred) else self._project.infer(source, **options)
        model = view.collection.fitted
        if (new.model.topic_ids, new.model.vocabulary) != (model.topic_ids, model.vocabulary):
            raise SettingError("The topics or words have changed. Infer these documents again.")
        documents = Collection(new.model, new.corpus, self._passages, like=view.collection)
        return view.table_of(documents, np.arange(len(documents)))

    def progress(self) -> Progress:
        """Themes covered, documents for each label, accuracy, and whether to go on."""
        return self.view().progress

    def shares(
        self,
        by: str | None = None,
        *,
        period: str | None = None,
        weights: str | None = "auto",
        level: float = 0.95,
    ) -> pl.DataFrame:
        """Each label's share of the documents, corrected by the random check, with an interval.

        Args:
            by: A column of groups, or of dates.
            period: What dates are counted by, such as "month". Left out, one is chosen.
            weights: The column of survey weights; "auto" to look for one, or "none".

        Returns:
            `label`, any `group`, `documents`, `share`, `low` and `high`; then the size of the
            group, `out_of`, and its random answers, `checked`. Under five give no interval.

        Example:
            `project.labels.shares(by="region")`
        """
        from themery.project.coding.shares import label_shares

        found = label_shares(self.view(), by, period, weights, level)
        return found.table(with_groups=by is not None or period is not None)

    def answers_needed(self, margin: float = 0.05, by: str | None = None, **options: Any) -> int:
        """About how many more random answers would bring all of `shares` within the margin."""
        from themery.project.coding.shares import label_shares

        return label_shares(self.view(), by, **options).answers_needed(margin)

    def agreement(self) -> Agreement:
        """Krippendorff's alpha between the coders, and the disagreements that are left."""
        return agreement_of(self.view())

    def curve(self, gold: str) -> pl.DataFrame:
        """Purity, Rand and NMI against a metadata column, by answers given and minutes of work."""
        view = self.view()
        return view.curve(label_column(view, gold))

    def effects(
        self,
        formula: str,
        unit: str | None = "auto",
        *,
        weights: str | None = None,
        level: float = 0.95,
    ) -> "FormulaEffects":
        """`analysis.estimate_effects` for each label's share of the documents.

        Predicted labels are corrected by the random check, which needs 30 documents or more.
        """
        from themery.project.coding.effects import label_effects

        return label_effects(self.view(), formula, unit, weights, level)
