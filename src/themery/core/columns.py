"""The input documents behind a corpus's rows, and their metadata columns by name."""

from difflib import get_close_matches

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import UnknownError
from themery.core.ledger import LEFT_OUT
from themery.core.spellings import with_commonest_spellings

# The name of the group whose cells are empty.
BLANK = "(blank)"


def input_documents(corpus: Corpus) -> Documents:
    """The documents as they were given, before any was cut into passages."""
    return corpus.documents if corpus.parents is None else corpus.parents.documents


def parent_rows(corpus: Corpus) -> Array:
    """For each row, the position of its input document."""
    return np.arange(len(corpus)) if corpus.parents is None else corpus.parents.rows


def from_files(documents: Documents, is_wanted: pl.Expr) -> Array:
    """True for the documents of the files whose entries in the ledger meet a condition."""
    ledger, origins = documents.ledger, documents.origins
    if ledger is None or origins is None:
        return np.zeros(len(documents), bool)
    wanted = ledger.filter(pl.col("part").is_null(), is_wanted)
    if wanted.is_empty() or "file" not in origins.columns:  # With no such column, one file has all.
        return np.full(len(documents), wanted["documents"].sum() > 0)
    return np.asarray(origins["file"].is_in(wanted["file"].implode()).to_numpy())


def unread_rows(corpus: Corpus) -> Array:
    """True for the blank rows that stand for files that could not be read, and are no documents."""
    is_unread = from_files(input_documents(corpus), pl.col("status") == LEFT_OUT)
    # A file of the same name may have been read and added since.
    return np.asarray(is_unread[parent_rows(corpus)] & (corpus.lengths == 0))


def metadata_column(corpus: Corpus, name: str) -> pl.Series:
    """A column of the input documents, as `column_of` gives it."""
    return column_of(input_documents(corpus), name)


def column_of(documents: Documents, name: str) -> pl.Series:
    """A column to group or compare by, in which "male" and "Male" are one name."""
    return with_commonest_spellings(column_as_written(documents, name))


def column_as_written(documents: Documents, name: str) -> pl.Series:
    """A column of these documents, whatever the letter case of its name."""
    columns = {column.name: column for column in documents.metadata}
    if documents.languages is not None:
        columns.setdefault("language", documents.languages.alias("language"))
    alike = [known for known in columns if known.strip().casefold() == name.strip().casefold()]
    if name in columns or len(alike) == 1:
        return columns[name if name in columns else alike[0]]
    # A survey's columns are named by whole questions, of which people type a word or two.
    containing = [known for known in columns if name.strip().casefold() in known.casefold()]
    likely = containing[:5] or get_close_matches(name, columns)
    known = ", ".join(map(repr, likely or list(columns)[:30]))
    advice = f"Try {known}." if known else "These documents have no columns besides their text."
    raise UnknownError(f"There is no column {name!r}. {advice}")
