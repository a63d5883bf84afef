"""Which documents translate each other, or tell the same story in several languages."""

import numpy as np
import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError, UnknownError
from themery.reading.columns import find_name
from themery.text.languages.codes import language_name
from themery.text.notes import some


def linked_groups(corpus: Corpus, link: str) -> Array:
    """A number for each document, shared by those with the same value in the column `link`.

    A document whose value is blank is a group of its own.
    """
    if not isinstance(link, str):
        raise SettingError(f"link must be the name of a metadata column, not {link!r}.")
    if (name := find_name(link, corpus.metadata.columns)) is None:
        columns = some(corpus.metadata.columns, 30) or "none"
        raise UnknownError(f"There is no column {link!r} to link by. The columns are: {columns}.")
    values = corpus.metadata[name]
    if values.dtype.is_nested():
        raise CorpusError(f"The column {name!r} holds lists. A link must be one value.")
    values = values.fill_nan(None) if values.dtype.is_float() else values
    labels = values.cast(pl.String).str.strip_chars().replace("", None)
    ranks = labels.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    keys = np.where(ranks > 0, ranks, -1 - np.arange(len(ranks)))
    # Numbered as they first appear, so that renaming the values changes nothing.
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[numbers].astype(np.int32)


def has_cross_language_link(corpus: Corpus, groups: Array, word_languages: Array) -> Array:
    """True for each document with words that is linked to one in another language."""
    rows = np.flatnonzero(corpus.lengths)
    languages = word_languages[corpus.words[corpus.offsets[rows]]]
    present = np.unique(np.stack([groups[rows], languages], axis=1), axis=0)
    n_languages = np.bincount(present[:, 0], minlength=int(groups.max()) + 1)
    return np.asarray((n_languages[groups] > 1) & (corpus.lengths > 0))


def mixed_language_note(corpus: Corpus) -> str | None:
    """What to say when a model that knows nothing of languages is given several."""
    names = [language_name(code) for code in corpus.vocabulary.by_language]
    if len(names) < 2 or corpus.documents.encoder:
        return None
    return Message(
        f"This model keeps the languages apart ({some(names)}): topics will not line up "
        "across them.",
        Advice(
            "For shared ones, use {}. Or fit with {}, and use {} or {}.",
            Setting("encoder", "auto"),
            Setting("model", "multilingual", "MultilingualLDA"),
            Setting("dictionary"),
            Setting("link"),
        ),
    )
