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
from themery.text.stream import Split, Stream, index_in, stretches, strings
from themery.text.tokenizers import is_at_hand, tokenize

MAX_TOKENS = 2_000_000_000
# Cutting takes several times a text's size in memory, so a large corpus is cut in parts.
BYTES_CUT_AT_ONCE = 40_000_000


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


def speller(recipe: Recipe, rules: Rules, whole: pl.Series | None = None) -> Split:
    """What turns forms into words. A form that is in `whole` is a word already."""

    def spell_forms(forms: pl.Series) -> pl.Series:
        if recipe.tokenizer is not None and not recipe.lemmas:
            words = fold(forms, rules.language)
        else:
            words = spell(forms, rules.language, rules.stop_words, recipe.lemmas)
        return words if whole is None else forms.zip_with(forms.is_in(whole.implode()), words)

    return spell_forms


def wanted(words: pl.Series, recipe: Recipe, rules: Rules, whole: pl.Series | None) -> Array:
    """A mask of the words that only their frequency could still drop."""
    kept: Array = fates_by_spelling(words, recipe, rules) == Fate.KEPT
    return kept if whole is None else kept | words.is_in(whole.implode()).to_numpy()


def tokens_of(
    texts: pl.Series,
    recipe: Recipe,
    rules: Rules,
    *,
    everything: bool = False,
    whole: pl.Series | None = None,
    spans: bool = False,
) -> Stream:
    """The `wanted` tokens of the texts, or `everything`, with the user's phrases joined."""
    spell_forms = speller(recipe, rules, whole)
    if recipe.tokenizer is not None:
        stream = Stream.of(tokenize(recipe.tokenizer, texts))
        stream = (located(stream, texts, built_in=False) if spans else stream).respelt(spell_forms)
    elif spans:
        forms = cut(texts, rules, whole=whole)
        stream = located(forms.stream(), texts, built_in=True).respelt(spell_forms)
    else:
        # Most tokens are dropped, and without phrases to find among them need never be held.
        drops = not everything and not rules.given_phrases

        def tokens(part: pl.Series) -> Stream:
            words = cut(part, rules, whole=whole).respelt(spell_forms)
            return words.stream(wanted(words.forms.words, recipe, rules, whole) if drops else None)

        stream = Stream.concat([tokens(part) for part in stretches(texts, BYTES_CUT_AT_ONCE)])
        if drops:
            return stream
    stream = join_phrases(stream, rules.given_phrases)
    return stream if everything else stream.keep_words(wanted(stream.words, recipe, rules, whole))


def content_words(
    texts: pl.Series, recipe: Recipe, rules: Rules, known: pl.Series, *, spans: bool = False
) -> Stream:
    """New texts as words and phrases, not all of which will be in the vocabulary, `known`."""
    stream = tokens_of(texts, recipe, rules, whole=known if recipe.verbatim else None, spans=spans)
    return join_phrases(stream, rules.found_phrases)


def entry_parts(
    entries: Sequence[str], recipe: Recipe, rules: Rules, *, segmented: bool
) -> pl.Series:
    """The normalised words in each entry of a word list, without punctuation at either end."""
    texts, spell_forms = strings(entries), speller(recipe, rules)
    if recipe.tokenizer is not None:
        at_hand = is_at_hand(recipe.tokenizer)
        tokens = tokenize(recipe.tokenizer, texts) if at_hand else texts.str.extract_all(r"\S+")
        return Stream.of(tokens).respelt(spell_forms).lists()
    forms = cut(texts, rules, segmented=segmented)
    stream = forms.respelt(spell_forms).stream()
    before = offsets_of(~is_punctuation(stream.words)[stream.ids])
    after_first = before[1:] > np.repeat(before[stream.offsets[:-1]], stream.lengths)
    before_last = before[:-1] < np.repeat(before[stream.offsets[1:]], stream.lengths)
    return stream.keep_tokens(after_first & before_last).lists()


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
        known = stream.renumbered(new_ids)
        lengths[rows] = known.lengths
        tokens.append(known.ids)
    check_size(lengths.sum())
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
    table = pl.DataFrame({"word": stream.words, "tokens": stream.token_counts, "fate": fates})
    return table.filter(pl.col("tokens") > 0).with_columns(language=pl.lit(language))
