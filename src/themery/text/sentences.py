"""The sentences of a corpus's documents, as runs of its tokens."""

from typing import NamedTuple

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of, positions_in_runs
from themery.core.corpus import Corpus
from themery.text.apply_recipe import Lexicon, by_language, content_words
from themery.text.languages.detection import assign
from themery.text.recipe import Recipe
from themery.text.tokens.custom_tokenizer import is_available

# A full stop after a title or an initial ends nothing. Of two matches the earlier wins.
_TITLE = r"(?-u:\b)(?:[A-Z]|(?:[a-z]\.)+[a-z]|(?i-u:mrs?|ms|dr|prof|jr|sra?|vs|sen|rep|gov|mme))\."
_END = r"[.!?…]+[\"'”’»)\]]*\s|[。！？।॥؟۔።]|\n\s*\n"
_MARK = "\x1e"

# With no punctuation to go by, runs of this many tokens stand in: a sentence's worth.
_LONGEST, _USUAL = 48, 12


def sentence_texts(texts: pl.Series) -> pl.Series:
    """A list of each text's sentences, with single spaces."""
    marked = texts.str.replace_all(f"({_TITLE})|({_END})", f"${{1}}{_MARK}${{2}}{_MARK}")
    # An abbreviation leaves two marks together, and the end of a sentence one on each side of it.
    marked = marked.str.replace_all(_MARK * 2, "", literal=True)
    marked = marked.str.replace_all(f"{_MARK}([^{_MARK}]*){_MARK}", f"${{1}}{_MARK}")
    sentences = marked.str.replace_all(r"\s{2,}|[^\S ]", " ").str.split(_MARK)
    return sentences.list.eval(pl.element().str.strip_chars())


class Sentences(NamedTuple):
    """No sentence is empty.

    Attributes:
        words: The corpus's tokens, reordered only within a document that has no word order.
        first_token: Where each sentence starts in `words`, and where the last ends.
        first_sentence: Each document's first sentence, and where the last document's end.
    """

    words: Array
    first_token: Array
    first_sentence: Array


def _split(texts: pl.Series) -> pl.Series:
    marked = texts.str.replace_all(f"({_TITLE})|({_END})", f"${{1}}{_MARK}${{2}}{_MARK}")
    return marked.str.replace_all(_MARK * 2, "", literal=True).str.split(_MARK)


def _written_ends(corpus: Corpus) -> Array:
    """The token positions at which the texts' sentences end.

    Each sentence is read as its document was. Where the corpus holds fewer of a document's tokens
    than its text gives, as when half are held out, the ends move in proportion.
    """
    texts, ends = corpus.documents.texts, [np.zeros(0, np.int64)]
    if texts is None or not corpus.recipe:
        return ends[0]
    recipe = Recipe.from_json(corpus.recipe)
    if not is_available(recipe.tokenizer):
        return ends[0]
    languages = assign(texts, recipe.scripts, corpus.documents.languages)
    for rules, rows in by_language(recipe, languages):
        lexicon = Lexicon(corpus.vocabulary, rules.language)
        pieces = _split(texts.gather(rows))
        # A text of one sentence need not be read again. Its last stop leaves an empty piece.
        several = (pieces.list.len() - (pieces.list.last() == "") > 1).to_numpy()
        if not several.any():
            continue
        rows, pieces = rows[several], pieces.filter(several)
        stream = content_words(pieces.explode(empty_as_null=False), recipe, rules, lexicon.words)
        read = stream.renumbered(lexicon.ids_of(stream.words)).offsets
        counts = pieces.list.len().to_numpy().astype(np.int64)
        bounds = read[offsets_of(counts)]
        before, size, row = (np.repeat(a, counts) for a in (bounds[:-1], np.diff(bounds), rows))
        ends.append(
            corpus.offsets[row] + (read[1:] - before) * corpus.lengths[row] // np.maximum(size, 1)
        )
    return np.concatenate(ends)


def _ends_sentence(corpus: Corpus) -> Array:
    """A mask of the tokens that end a written sentence. The corpus keeps it, as it is slow."""
    if "_sentence_ends" not in vars(corpus):
        marks = np.zeros(1 + len(corpus.words), bool)
        marks[_written_ends(corpus)] = True
        vars(corpus)["_sentence_ends"] = marks[1:]
    return np.asarray(vars(corpus)["_sentence_ends"])


def take_with_sentences(corpus: Corpus, rows: Array) -> Corpus:
    """`corpus.take(rows)`, whose sentences need not be found again if the corpus's have been."""
    taken = corpus.take(rows)
    if "_sentence_ends" in vars(corpus):
        tokens = positions_in_runs(corpus.offsets, rows)
        vars(taken)["_sentence_ends"] = _ends_sentence(corpus)[tokens]
    return taken


def _unordered(corpus: Corpus) -> Array:
    """The documents that were counts: they repeat words, and each word's copies stand together."""
    rows = corpus.token_rows()
    repeats = (corpus.words[1:] == corpus.words[:-1]) & (rows[1:] == rows[:-1])
    n_repeats = np.bincount(rows[1:][repeats], minlength=len(corpus))
    found: Array = (n_repeats > 0) & (corpus.lengths - n_repeats == np.diff(corpus.counts.indptr))
    return found


def sentences_of(corpus: Corpus) -> Sentences:
    """A document's sentences depend on it alone.

    Token lists, and text that runs on without punctuation, are cut into even runs. Counts have no
    order, so their tokens are dealt among the runs like cards.
    """
    bounds = np.append(False, _ends_sentence(corpus))
    bounds[corpus.offsets] = True
    bounds = np.flatnonzero(bounds)
    starts = bounds[:-1]
    lengths = np.diff(bounds)
    longest = _USUAL if corpus.documents.texts is None else _LONGEST
    parts = np.where(lengths > longest, -(-lengths // _USUAL), 1)
    number = np.arange(parts.sum()) - np.repeat(offsets_of(parts)[:-1], parts)
    start, length, among = (np.repeat(values, parts) for values in (starts, lengths, parts))
    first_token = np.append(
        start + number * (length // among) + np.minimum(number, length % among), len(corpus.words)
    )

    words = corpus.words
    if (among > 1).any():
        rows = np.searchsorted(corpus.offsets, start, side="right") - 1
        dealt = _unordered(corpus)[rows]
        sizes = np.diff(first_token)
        if dealt.any():
            first = np.where(dealt, start + number, first_token[:-1])
            place = np.arange(len(words)) - np.repeat(first_token[:-1], sizes)
            steps = np.repeat(np.where(dealt, among, 1), sizes)
            words = words[np.repeat(first, sizes) + place * steps]
    return Sentences(words, first_token, np.searchsorted(first_token, corpus.offsets))
