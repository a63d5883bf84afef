"""Following a recipe: the steps that learning, new documents and highlighting all share."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from themery.cluster.shards import Shards
from themery.core import mmap
from themery.core.arrays import Array, offsets_of, positions_in_runs
from themery.core.errors import LimitError
from themery.core.memory import release_freed_memory
from themery.core.sizes import SIZES
from themery.core.vocabulary import Vocabulary
from themery.runtime.mmap_strings import release_texts, split_by_bytes, text_bytes
from themery.text.cleaning.boilerplate import without_boilerplate
from themery.text.cleaning.broken_words import mended, unmend_spans
from themery.text.filters import FilterResult, filter_by_spelling, is_punctuation
from themery.text.phrases import join_phrases
from themery.text.recipe import Recipe, Rules
from themery.text.short_texts import join_small_phrases
from themery.text.tokens.custom_tokenizer import is_available, tokenize
from themery.text.tokens.normalize import fold, spell
from themery.text.tokens.token_ids import Split, TokenIds, index_in, strings
from themery.text.tokens.tokenize import cut, located

MAX_TOKENS = 1_000_000_000_000
# Tokens take five bytes each, and up to three copies are alive: at most twice the text's size.
_TOKEN_BYTES_PER_BYTE = 2


def check_size(n_tokens: float) -> None:
    if n_tokens > MAX_TOKENS:
        raise LimitError(
            f"The documents have {n_tokens:,.0f} words, and the limit is {MAX_TOKENS:,}. Use a "
            "sample of them."
        )


class TokenizeJob:
    """The cutting of some texts: who does it, where the tokens go, and how far it has got."""

    def __init__(self, texts: pl.Series, shards: Shards | None = None) -> None:
        self.shards = shards or Shards()
        self._done = 0
        self._total = int(text_bytes(texts).sum())
        self._spills = mmap.spills(_TOKEN_BYTES_PER_BYTE * self._total)

    def spills(self, texts: pl.Series) -> bool:
        """Whether these texts' tokens go to disk. Files for every rare language would run out."""
        return self._spills and not mmap.is_small(_TOKEN_BYTES_PER_BYTE * text_bytes(texts).sum())

    def advance(self, texts: pl.Series) -> None:
        self._done += int(text_bytes(texts).sum())
        self.shards.monitor.advance("Finding the words", self._done, self._total)


def by_language(recipe: Recipe, languages: pl.Series) -> Iterator[tuple[Rules, Array]]:
    """Each language's rules, and the positions of its documents."""
    for rules in recipe.rules:
        rows = (languages == rules.language).arg_true().to_numpy().astype(np.intp)
        if len(rows):
            yield rules, rows


def word_normalizer(recipe: Recipe, rules: Rules, whole: pl.Series | None = None) -> Split:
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
    kept: Array = filter_by_spelling(words, recipe, rules) == FilterResult.KEPT
    return kept if whole is None else kept | words.is_in(whole.implode()).to_numpy()


def tokens_of(
    texts: pl.Series,
    recipe: Recipe,
    rules: Rules,
    *,
    everything: bool = False,
    whole: pl.Series | None = None,
    spans: bool = False,
    job: TokenizeJob | None = None,
) -> TokenIds:
    """The `wanted` tokens of the texts, or `everything`, with the user's phrases joined."""
    if spans:
        return _tokens(texts, recipe, rules, everything, whole, spans=True)
    job = job or TokenizeJob(texts)
    # A user's function is never sent anywhere, since it may hold what cannot travel.
    is_code = recipe.tokenizer is not None and "pattern" not in recipe.tokenizer
    shards = Shards() if is_code else job.shards
    size = SIZES.tokenize_part_bytes if shards.client is None else SIZES.tokenize_part_bytes // 4
    parts = split_by_bytes(texts, size)
    on_disk = job.spills(texts)

    def streams() -> Iterator[TokenIds]:
        cut_up = shards.map(_plain_tokens, parts, recipe, rules, everything, whole)
        for part in parts:
            yield next(cut_up)
            release_texts()
            job.advance(part)

    if len(parts) == 1 and not on_disk:
        (only,) = streams()
        return only
    whole_stream = TokenIds.concat(streams(), on_disk)
    release_freed_memory()
    return whole_stream


def _plain_tokens(texts: pl.Series, *settings: Any) -> TokenIds:
    """`_tokens` of a part, with only what is worth sending to another process."""
    stream = _tokens(texts, *settings)
    follows = np.ones(len(stream.ids), bool) if stream.follows is None else stream.follows
    return TokenIds(stream.words, stream.ids, stream.offsets, follows)


def _tokens(
    texts: pl.Series,
    recipe: Recipe,
    rules: Rules,
    everything: bool,
    whole: pl.Series | None,
    spans: bool = False,
) -> TokenIds:
    spell_forms = word_normalizer(recipe, rules, whole)
    texts = without_boilerplate(texts, recipe.boilerplate or ())
    if recipe.tokenizer is not None:
        stream = TokenIds.of(tokenize(recipe.tokenizer, texts))
        stream = (located(stream, texts, built_in=False) if spans else stream).respelt(spell_forms)
    elif spans:
        whole_words = mended(texts, rules)
        stream = located(cut(whole_words, rules, whole=whole).stream(), whole_words, built_in=True)
        assert stream.spans is not None
        unmend_spans(texts, whole_words, stream.spans, stream.offsets)
        stream = stream.respelt(spell_forms)
    else:
        words = cut(mended(texts, rules), rules, whole=whole).respelt(spell_forms)
        # Most tokens are dropped, and without phrases to find among them need never be held.
        if not everything and not rules.given_phrases and not rules.small_phrases:
            return words.stream(wanted(words.forms.words, recipe, rules, whole))
        stream = words.stream()
    stream = join_small_phrases(join_phrases(stream, rules.given_phrases), rules)
    return stream if everything else stream.keep_words(wanted(stream.words, recipe, rules, whole))


def content_words(
    texts: pl.Series,
    recipe: Recipe,
    rules: Rules,
    known: pl.Series,
    *,
    spans: bool = False,
    job: TokenizeJob | None = None,
) -> TokenIds:
    """New texts as words and phrases, not all of which will be in the vocabulary, `known`."""
    whole = known if recipe.verbatim else None
    stream = tokens_of(texts, recipe, rules, whole=whole, spans=spans, job=job)
    return join_phrases(stream, rules.found_phrases)


def entry_parts(
    entries: Sequence[str], recipe: Recipe, rules: Rules, *, segmented: bool
) -> pl.Series:
    """The normalised words in each entry of a word list, without punctuation at either end."""
    texts = strings(entries)
    spell_forms = word_normalizer(recipe, rules)
    if recipe.tokenizer is not None:
        at_hand = is_available(recipe.tokenizer)
        tokens = tokenize(recipe.tokenizer, texts) if at_hand else texts.str.extract_all(r"\S+")
        return TokenIds.of(tokens).respelt(spell_forms).lists()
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


def merge(n_rows: int, parts: Sequence[tuple[Array, TokenIds, Array]]) -> tuple[Array, Array]:
    """The word ids and offsets of a corpus, from each language's rows, stream and id map."""
    lengths = np.zeros(n_rows, np.int64)
    streams = [stream.renumbered(new_ids) for _, stream, new_ids in parts]
    for (rows, _, _), known in zip(parts, streams, strict=True):
        lengths[rows] = known.lengths
    check_size(lengths.sum())
    offsets = offsets_of(lengths)
    if len(parts) == 1:
        return streams[0].ids, offsets
    words = mmap.zeros(offsets[-1], np.int32, any(known.on_disk for known in streams))
    for (rows, _, _), known in zip(parts, streams, strict=True):
        for own, batch in known.batches():
            words[positions_in_runs(offsets, rows[own])] = batch.ids[
                batch.offsets[0] : batch.offsets[-1]
            ]
            mmap.release(words)
    return words, offsets


def ranked_words(tables: Sequence[pl.DataFrame], several_languages: bool) -> Vocabulary:
    """The vocabulary of these `word`, `language` and `tokens` rows, commonest first."""
    table = pl.concat(tables).sort("tokens", "word", "language", descending=[True, False, False])
    return Vocabulary(
        table["word"].to_list(), table["language"].to_list() if several_languages else None
    )


def word_table(stream: TokenIds, language: str, fates: Array) -> pl.DataFrame:
    """A row for each word that occurs: `word`, `language`, `tokens` and `fate`."""
    table = pl.DataFrame({"word": stream.words, "tokens": stream.token_counts, "fate": fates})
    return table.filter(pl.col("tokens") > 0).with_columns(language=pl.lit(language))
