"""Following a recipe: the steps that learning, new documents and highlighting all share."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of, positions_in_runs
from themery.core.errors import LimitError
from themery.core.vocabulary import Vocabulary
from themery.text.cutting import cut, located
from themery.text.filters import Fate, fates_by_spelling, is_punctuation
from themery.text.phrases import join_phrases
from themery.text.recipe import Recipe, Rules
from themery.text.spelling import fold, spell
from themery.text.stream import Stream, index_in, strings
from themery.text.tokenizers import tokenize

MAX_TOKENS = 2_000_000_000


def check_size(n_tokens: float) -> None:
    if n_tokens > MAX_TOKENS:
        raise LimitError(
            f"The documents have {n_tokens:,.0f} tokens, and the limit is {MAX_TOKENS:,}. "
            "Use a sample of them."
        )


def by_language(recipe: Recipe, languages: pl.Series) -> Iterator[tuple[Rules, Array]]:
    """Each language's rules, and the positions of its documents."""
    for rules in recipe.rules:
        rows = (languages == rules.language).arg_true().to_numpy().astype(np.intp)
        if len(rows):
            yield rules, rows


def spellings(
    forms: pl.Series, recipe: Recipe, rules: Rules, whole: pl.Series | None = None
) -> pl.Series:
    """The word for each form. A form that is in `whole` is a word already."""
    if recipe.tokenizer is not None and not recipe.lemmas:
        words = fold(forms, rules.language)
    else:
        words = spell(forms, rules.language, rules.stop_words, recipe.lemmas)
    return words if whole is None else forms.zip_with(forms.is_in(whole.implode()), words)


def all_words(
    texts: pl.Series,
    recipe: Recipe,
    rules: Rules,
    *,
    whole: pl.Series | None = None,
    spans: bool = False,
) -> Stream:
    """Every token of the texts, normalised, with the user's phrases joined."""
    if recipe.tokenizer is None:
        stream = cut(
            texts,
            rules.language,
            spaced=rules.spaced,
            whole=whole,
            # Respelling the distinct forms spares a pass over the tokens.
            spell=None if spans else lambda forms: spellings(forms, recipe, rules, whole),
        )
    else:
        stream = Stream.of(tokenize(recipe.tokenizer, texts))
    if spans:
        stream = located(stream, texts, built_in=recipe.tokenizer is None)
    if spans or recipe.tokenizer is not None:
        stream = stream.respelt(spellings(stream.words, recipe, rules, whole))
    check_size(len(stream.ids))
    return join_phrases(stream, rules.given_phrases)


def content_words(
    texts: pl.Series, recipe: Recipe, rules: Rules, known: pl.Series, *, spans: bool = False
) -> Stream:
    """The tokens that only their frequency could still drop. `known` is the vocabulary."""
    stream = all_words(texts, recipe, rules, whole=known if recipe.verbatim else None, spans=spans)
    return join_phrases(without_dropped(stream, recipe, rules, known), rules.found_phrases)


def without_dropped(stream: Stream, recipe: Recipe, rules: Rules, known: pl.Series) -> Stream:
    kept = fates_by_spelling(stream.words, recipe, rules) == Fate.KEPT
    if recipe.verbatim:
        kept |= stream.words.is_in(known.implode()).to_numpy()
    return stream.keep(kept[stream.ids])


def entry_parts(
    entries: Sequence[str], recipe: Recipe, rules: Rules, *, segmented: bool
) -> pl.Series:
    """The normalised words in each entry of a word list, without punctuation at either end."""
    texts = strings(entries).str.strip_chars()
    if recipe.tokenizer is not None:
        forms = Stream.of(texts.str.extract_all(r"\S+"))
        return forms.respelt(spellings(forms.words, recipe, rules)).lists()
    stream = cut(
        texts,
        rules.language,
        spaced=rules.spaced,
        segmented=segmented,
        spell=lambda forms: spellings(forms, recipe, rules),
    )
    is_word = ~is_punctuation(stream.words)[stream.ids]
    before, lengths = offsets_of(is_word), np.diff(stream.offsets)
    after_first = before[1:] > np.repeat(before[stream.offsets[:-1]], lengths)
    before_last = before[:-1] < np.repeat(before[stream.offsets[1:]], lengths)
    return stream.keep(after_first & before_last).lists()


class Lexicon:
    """The words of one language in a vocabulary."""

    def __init__(self, vocabulary: Vocabulary, language: str) -> None:
        self.words = strings(vocabulary.words)
        self._ids = np.arange(len(vocabulary))
        if vocabulary.languages is not None:
            self._ids = vocabulary.by_language.get(language, self._ids[:0])
            self.words = self.words.gather(self._ids)

    def ids_of(self, words: pl.Series) -> Array:
        """Each word's id in the whole vocabulary, or -1."""
        return np.append(self._ids, -1).astype(np.int32)[index_in(words, self.words)]


def merge(n_rows: int, parts: Sequence[tuple[Array, Stream, Array]]) -> tuple[Array, Array]:
    """The word ids and offsets of a corpus, from each language's rows, stream and id map."""
    lengths = np.zeros(n_rows, np.int64)
    tokens = []
    for rows, stream, new_ids in parts:
        known = stream.keep((new_ids >= 0)[stream.ids])
        lengths[rows] = np.diff(known.offsets)
        tokens.append(new_ids[known.ids])
    offsets = offsets_of(lengths)
    if len(parts) == 1:
        return tokens[0], offsets
    words = np.empty(offsets[-1], np.int32)
    for (rows, _, _), ids in zip(parts, tokens, strict=True):
        words[positions_in_runs(offsets, rows)] = ids
    return words, offsets


def ranked_words(tables: Sequence[pl.DataFrame], several_languages: bool) -> Vocabulary:
    """The vocabulary of these `word`, `language` and `tokens` rows, commonest first."""
    table = pl.concat(tables).sort("tokens", "word", "language", descending=[True, False, False])
    return Vocabulary(
        table["word"].to_list(), table["language"].to_list() if several_languages else None
    )


def word_table(stream: Stream, language: str, fates: Array) -> pl.DataFrame:
    """A row for each word that occurs: `word`, `language`, `tokens` and `fate`."""
    table = pl.DataFrame({"word": stream.words, "tokens": stream.token_counts(), "fate": fates})
    return table.filter(pl.col("tokens") > 0).with_columns(language=pl.lit(language))
