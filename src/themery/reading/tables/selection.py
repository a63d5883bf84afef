"""Which of a table's rows become documents, and how many documents each becomes."""

import numpy as np
import polars as pl

from themery.core.errors import InputError
from themery.core.messages import counted, listed
from themery.reading.columns import column_named, distinct_names, find_name
from themery.reading.ledger import ANSWER, LeftOut
from themery.reading.table import Table, as_text, is_blank
from themery.reading.tables.where import rows_matching
from themery.runtime.mmap_strings import map_batches


def unwanted_rows(
    table: Table, texts: pl.Series, metadata: pl.DataFrame, where: str | None, drop_duplicates: bool
) -> pl.Series:
    """A mask of the rows that the user does not want. They are entered in the ledger."""

    def column(wanted: str) -> pl.Series:
        if find_name(wanted, table.frame.columns) is None:
            own = {"row": table.row_numbers(), "text": texts}
            if name := find_name(wanted, own):
                return own[name]
        name = column_named(wanted, table)
        return metadata[name] if name in metadata.columns else table.frame[name]

    unwanted = pl.repeat(False, len(texts), eager=True)
    if where is not None:
        unwanted = ~rows_matching(where, column)
        if unwanted.all():
            raise InputError(f"No row of {table.name} meets the condition {where!r}.")
        table.record(unwanted, f"The condition {where!r} is not met.")
        kept = counted(int((~unwanted).sum()), "document")
        table.notes.append(f"Kept {kept} of {len(texts):,}, where {where}.")
    if drop_duplicates:
        prints = map_batches(_fingerprints, texts).set(unwanted, None)
        repeated = ~prints.is_first_distinct() & ~unwanted & ~is_blank(texts)
        table.record(repeated, "The text repeats an earlier document's.")
        places = f": {table.rows_where(repeated)}" if repeated.any() else ""
        table.notes.append(f"Left out {counted(int(repeated.sum()), 'duplicate')}{places}.")
        unwanted |= repeated
    return unwanted


def _fingerprints(texts: pl.Series) -> pl.Series:
    """Equal for texts that differ only in letter case and white space."""
    return texts.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars().hash()


def split_answers(table: Table, columns: list[str], id_column: str | None) -> None:
    """Give each answer in these columns a row, which says whose it is and to which question."""
    others = table.frame.drop(columns)
    answers = [as_text(table.frame[name]) for name in columns]
    is_given = np.column_stack([~is_blank(column).to_numpy() for column in answers])
    if not is_given.any():
        raise InputError(f"There are no answers in {listed(columns)} of {table.name}.")
    owners, questions = np.nonzero(is_given)
    table.record(pl.Series(is_given.sum(axis=1) == 0), "There is no answer.", is_loss=False)
    ends = np.searchsorted(owners, np.cumsum([file.n_rows for file in table.files]))
    for file, count in zip(table.files, np.diff(ends, prepend=0), strict=True):
        file.n_rows = int(count)
        file.unit = ANSWER
    if n_blank := int((~is_given).sum()):
        part = counted(n_blank, "answer")
        table.files[0].left_out.append(LeftOut(part, "They are blank.", is_loss=False))

    wording = [table.questions.get(name) or name for name in columns]
    if len(set(wording)) < len(wording):
        wording = columns
    added = ["answer", "question"] if id_column else ["answer", "question", "respondent"]
    added = distinct_names([*others.columns, *added])[others.width :]
    texts = pl.concat(answers).gather(questions * table.frame.height + owners)
    values = [texts, pl.Series(wording).gather(questions)]
    if not id_column:
        values.append(pl.Series(owners + 1).cast(pl.String).str.replace("^", "R"))
    new = [column.alias(name) for column, name in zip(values, added, strict=True)]
    table.rows = table.row_numbers().gather(owners)
    table.frame = pl.DataFrame([*new, *(column.gather(owners) for column in others)])
    table.roles = {"text": added[:1], "id": []}
    table.notes.append(
        f"Each of the {counted(len(owners), 'answer')} in {listed(columns)} is a document; the "
        f"columns {added[1]!r} and {id_column or added[2]!r} say which question it answers, and "
        "in which row."
    )
