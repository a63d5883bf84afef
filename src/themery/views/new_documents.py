"""The table of documents that a project has scored but not taken in."""

import polars as pl

from themery.project.project import Inferred, Project
from themery.views.tables import documents_table, rows_of, with_metadata


def new_documents_table(
    project: Project, new: Inferred, passages: bool = False, with_text: bool = False
) -> pl.DataFrame:
    """Their topics and, once the project's labels can be predicted, a label for each."""
    table = documents_table(new.model, new.corpus, passages=passages, with_text=with_text)
    labels = project.labels.passages if passages and new.corpus.parents else project.labels
    if not labels.can_predict:
        return table
    metadata = rows_of(new.model, new.corpus, passages)[1].metadata
    predicted = labels.predict(new)
    ours = table[:, : table.width - metadata.width].with_columns(
        predicted_label=predicted["label"], label_confidence=predicted["confidence"]
    )
    return with_metadata(ours, metadata)
