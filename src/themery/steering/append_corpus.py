"""New documents joined to the end of a corpus. Old rows and old words keep their numbers."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array, offsets_of
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.documents import Documents, Parents
from themery.core.errors import InputError
from themery.core.lazy_arrays import Deferred, Joined, held, inserted, pieces_of, replaced
from themery.reading.columns import distinct_names
from themery.reading.ledger import File, ledger_of
from themery.reading.tables.joining import matched_names, with_shared_types
from themery.text import read_like
from themery.text.apply_recipe import check_size
from themery.text.notes import some
from themery.text.recipe import Recipe

# Shorter texts, such as answers to a survey, often repeat by chance.
_TELLING_BYTES = 50
_ENTITY = "&#?[A-Za-z0-9]+;"
_WITH_DOTLESS_I = ("tr", "az")

# From some words, the old rows whose texts may have any of them, in order; None for all.
RowFinder = Callable[[list[str]], Array | None]


def _refuse_repeats(old: Documents, new: Documents, suspects: Array | None) -> None:
    """With no ids, only its texts can show that a file, or most of it, was added before."""
    if held(old, "pictures") is not None and new.pictures is not None:
        kind = "pictures"
        given = new.pictures.unique()
    elif old.has_texts and new.texts is not None:
        kind = "texts"
        given = new.texts.filter(new.texts.str.len_bytes() >= _TELLING_BYTES).unique()
    else:
        return
    prints = given.hash().to_numpy()
    compared = held(old, kind) if suspects is None else held(old, kind)[suspects]
    known = [piece.hash() for piece in pieces_of(compared)]
    if (repeats := int(np.isin(prints, pl.concat(known).to_numpy()).sum())) > max(
        1, len(given) / 2
    ):
        raise InputError(
            f"The project already has {repeats:,} of these {kind}. Nothing was "
            "added. Give only the new documents."
        )


def _numbered_on(old: Documents, new: Documents, suspects: Array | None) -> Documents:
    """The new documents, with ids that go with the old ones."""
    if old.ids.dtype != pl.String:
        _refuse_repeats(old, new, suspects)
        metadata = new.metadata
        if new.ids.dtype == pl.String:  # Their own ids are worth keeping.
            name = distinct_names([*metadata.columns, "given_id"])[-1]
            metadata = pl.DataFrame([*metadata.get_columns(), new.ids.alias(name)])
        first = int(old.ids.to_numpy().max(initial=-1)) + 1
        ids = pl.int_range(first, first + len(new), eager=True).alias(old.ids.name)
        return replace(new, ids=ids, metadata=metadata)
    if new.ids.dtype != pl.String:
        raise InputError(
            f"The project's documents have ids, such as {old.ids[0]!r}, but the new ones have "
            "none.",
            Advice("Name their id column with {}.", Setting("id")),
            "" if new.pictures is None else "Or give the pictures in a dict, by name.",
        )
    if len(repeated := old.ids.filter(old.ids.is_in(new.ids.implode()))):
        raise InputError(
            f"The project already has the documents {some(repeated.to_list())}. Nothing was "
            "added. Give only new documents, each with an id of its own."
        )
    return new


def _joined_metadata(old: Documents, new: Documents) -> pl.DataFrame:
    """Columns are matched as those of several inputs are. One that a side lacks is blank there."""
    names = matched_names(new.metadata.columns, old.metadata.columns)
    date, new_date = (next(iter(side.columns.get("date", ())), "") for side in (old, new))
    if date and new_date in names and date not in names.values():
        names[new_date] = date
    frames = [old.metadata, new.metadata.rename(names)]
    schema = {**frames[1].schema, **frames[0].schema}
    if not schema:
        return pl.DataFrame()
    frames = [
        frame if frame.width else pl.DataFrame(schema=schema).clear(len(side))
        for frame, side in zip(frames, (old, new), strict=True)
    ]
    joined = pl.concat(with_shared_types(frames), how="diagonal_relaxed", rechunk=True)
    if date in old.metadata and old.metadata[date].dtype != joined[date].dtype == pl.String:
        given = frames[1][date].drop_nulls().unique(maintain_order=True)
        raise InputError(
            f"The project's dates are in {date!r}, but the new ones are not dates like them: "
            f"{some(given.head(3).to_list())}. Nothing was added. Correct them.",
            Advice("Or describe them with {}.", Setting("date_format")),
        )
    return joined


def _check_vectors(old: Documents, new: Documents) -> None:
    if (known := held(old, "vectors")) is None:
        return
    if new.vectors is None or new.vectors.dtype != known[0:0].dtype:
        raise InputError(
            f"The project's documents have vectors of {known[0:0].dtype.size:,} numbers, so the "
            "new ones need such vectors too. Nothing was added.",
            Advice("Give them with {}.", Setting("vectors")),
        )


def _joined(old: Documents, new: Documents) -> Documents:
    _check_vectors(old, new)

    def column(name: str, blank: str | None) -> Any:
        if (first := held(old, name)) is None:
            return None
        more = getattr(new, name)
        if more is None:
            more = pl.repeat(blank, len(new), dtype=first[0:0].dtype, eager=True)
        if isinstance(first, Deferred):  # What is stored stays where it is.
            return Joined([first, more.alias(first[0:0].name)])
        return pl.concat([first, more], rechunk=True)

    return replaced(
        old,
        ids=pl.concat([old.ids, new.ids], rechunk=True),
        texts=column("texts", ""),
        languages=column("languages", None),
        metadata=_joined_metadata(old, new),
        pictures=column("pictures", None),
        vectors=column("vectors", None),
        origins=_joined_origins(old, new),
        ledger=None if old.ledger is None else pl.concat([old.ledger, _ledger_of(new)]),
    )


def _ledger_of(documents: Documents) -> pl.DataFrame:
    if documents.ledger is not None:
        return documents.ledger
    return ledger_of([File("the added documents", len(documents))])


def _joined_origins(old: Documents, new: Documents) -> pl.DataFrame | None:
    if old.origins is None:
        return None
    parts = []
    for side in (old, new):
        rows = pl.int_range(1, len(side) + 1, eager=True).alias("row")
        origins = rows.to_frame() if side.origins is None else side.origins
        if "file" not in origins.columns:
            ledger = _ledger_of(side)
            file = ledger["file"][ledger["documents"].arg_max() or 0]
            origins = origins.select(pl.lit(file).alias("file"), "row")
        parts.append(origins)
    return pl.concat(parts, rechunk=True)


def _with_passages(
    old: Corpus, parents: Parents, new: Corpus, suspects: Array | None
) -> tuple[Documents, Parents]:
    rows = np.arange(len(new))
    cut = new.parents or Parents(new.documents, rows, np.zeros(len(new), np.int64))
    used, owners = np.unique(cut.rows, return_inverse=True)
    suspects = None if suspects is None else np.unique(parents.rows[suspects])
    whole = _numbered_on(parents.documents, cut.documents.take(used), suspects)
    numbers = pl.Series(rows - np.searchsorted(owners, owners) + 1).cast(pl.String)
    inherited = whole.take(owners)
    passages = replace(
        new.documents,
        ids=inherited.ids.cast(pl.String) + "#" + numbers,
        metadata=inherited.metadata,
    )
    return _joined(old.documents, passages), Parents(
        _joined(parents.documents, whole),
        np.concatenate([parents.rows, len(parents.documents) + owners]),
        np.concatenate([parents.starts, cut.starts]),
    )


def _rows_that_may_spell(old: Corpus, words: list[str]) -> Array | None:
    """A `RowFinder` with no index. A text in plain ASCII has a word only if it has its letters."""
    recipe = Recipe.from_json(old.recipe)
    is_respelt = any(
        rules.hyphenated or rules.language in _WITH_DOTLESS_I for rules in recipe.rules
    )
    if is_respelt or recipe.lemmas or recipe.tokenizer or recipe.verbatim:
        return None
    runs = [max(re.findall("[a-z0-9]+", word), key=len, default="") for word in words]
    sought = sorted(set(runs) - {""})
    found = []
    for texts in pieces_of(held(old.documents, "texts")):
        may = (texts.str.len_bytes() > texts.str.len_chars()) | texts.str.contains(_ENTITY)
        if sought:
            may |= texts.str.contains_any(sought, ascii_case_insensitive=True)
        found.append(may.fill_null(False).to_numpy())
    rows = np.flatnonzero(np.concatenate(found))
    return rows if len(rows) <= len(old) / 2 else None


class Tokens(NamedTuple):
    """Tokens to insert: for each, the old token that it goes before, its row, and its word."""

    places: Array
    rows: Array
    words: Array


def _have_same_tokens(one: Corpus, other: Corpus) -> Array:
    """True for each row that is the same in both. One that came as tokens may not be."""
    is_same = np.asarray(one.lengths == other.lengths)
    rows = np.flatnonzero(is_same)
    ours, theirs = bare_documents(one, rows), bare_documents(other, rows)
    is_same[rows[ours.token_rows()[ours.words != theirs.words]]] = False
    return is_same


def _old_uses(old: Corpus, new: Corpus, finder: RowFinder | None) -> Tokens:
    """The old documents' uses of the new words, which had been too rare."""
    n_known = len(old.vocabulary)
    none = Tokens(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int32))
    if len(new.vocabulary) == n_known or not old.documents.has_texts:
        return none
    words = list(new.vocabulary.words[n_known:])
    rows = finder(words) if finder else None
    if rows is None:
        rows = _rows_that_may_spell(old, words)
    if rows is not None and not len(rows):
        return none
    some = old if rows is None else old.take(rows)
    again = read_like(some, old.recipe, new.vocabulary)
    if len(again) != len(some):
        return none
    is_known = again.words < n_known
    tokens = np.flatnonzero(~is_known)
    owners = np.searchsorted(again.offsets, tokens, "right") - 1
    # Each new token goes after the old tokens of its row that came before it.
    within = tokens - again.offsets[owners]
    within -= np.arange(len(tokens)) - np.searchsorted(owners, owners)
    is_placed = _have_same_tokens(some, again.keep_tokens(is_known))[owners]
    tokens, owners, within = tokens[is_placed], owners[is_placed], within[is_placed]
    owners = owners if rows is None else rows[owners]
    return Tokens(old.offsets[owners] + within, owners, again.words[tokens])


def appended(
    old: Corpus, new: Corpus, finder: RowFinder | None = None, suspects: Array | None = None
) -> tuple[Corpus, Tokens]:
    """The joined corpus, and the tokens that it has gained. `new`'s vocabulary begins with `old`'s.

    The old tokens stay in order, and those that are on disk stay there. `suspects` are the only
    old rows that may be repeated, if those are known.
    """
    check_size(old.n_tokens + new.n_tokens)
    if old.parents is not None:
        documents, parents = _with_passages(old, old.parents, new, suspects)
    else:
        documents = _joined(old.documents, _numbered_on(old.documents, new.documents, suspects))
        parents = None
    uses = _old_uses(old, new, finder)
    gained = Tokens(
        np.concatenate([uses.places, np.full(new.n_tokens, old.n_tokens)]),
        np.concatenate([uses.rows, len(old) + new.token_rows()]),
        np.concatenate([uses.words, new.words]),
    )
    lengths = np.bincount(gained.rows, minlength=len(documents))
    lengths[: len(old)] += old.lengths
    whole = replaced(
        old,
        vocabulary=new.vocabulary,
        words=inserted(held(old, "words"), gained.places, gained.words),
        offsets=offsets_of(lengths),
        documents=documents,
        parents=parents,
    )
    return whole, gained
