"""Documents become a corpus, and what was decided on the way becomes its recipe."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from themery.cluster.shards import Shards
from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.columns import column_of
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import CorpusError, SettingError
from themery.core.ledger import with_boilerplate
from themery.runtime.mmap_strings import map_batches, take_rows
from themery.text import notes
from themery.text.apply_recipe import (
    Lexicon,
    TokenizeJob,
    by_language,
    entry_parts,
    merge,
    ranked_words,
    tokens_of,
    word_table,
)
from themery.text.cleaning import boilerplate
from themery.text.cleaning.broken_words import is_hyphenated, is_letter_spaced
from themery.text.filters import (
    FilterResult,
    among,
    filter_by_frequency,
    filter_by_spelling,
    usual_min_docs,
)
from themery.text.languages.codes import UNKNOWN, language_name
from themery.text.languages.detection import assign, discover, sample, usual_script
from themery.text.languages.scripts import LATIN
from themery.text.languages.segmentation import is_spaced
from themery.text.one_source import peculiar_to_one
from themery.text.options import AUTO, WordOptions
from themery.text.passages import split_documents, suitable_split
from themery.text.phrases import find_phrases, join_phrases
from themery.text.recipe import Recipe, Rules
from themery.text.short_texts import (
    find_small_phrases,
    has_handles,
    has_small_words,
    sample_if_short,
)
from themery.text.stop_words import derive, function_words
from themery.text.tokens.custom_tokenizer import describe
from themery.text.tokens.normalize import has_lemmas, phrase_names
from themery.text.tokens.token_ids import TokenIds

MAX_LANGUAGES = 200
# A shorter stop list leaves many of a language's function words in.
_FULL_STOP_LIST = 100
_STRAY_ENGLISH = {"the", "of", "and"}
_UNMISTAKABLE = ("en", "zh", "ja", "ko", "th")


@dataclass(frozen=True)
class LearnedCorpus:
    """A corpus, which may have no words, and an account of it.

    Attributes:
        words: `word`, `language`, `tokens` and `fate`. Words that were dropped for their spelling
            may be missing unless they were asked for.
        n_copies: The rows whose text repeats an earlier row's.
    """

    corpus: Corpus
    words: pl.DataFrame
    n_copies: int

    def checked(self) -> Corpus:
        """The corpus, or an error that says why it has no words."""
        if self.corpus.n_tokens:
            return self.corpus
        texts = self.corpus.documents.texts
        fates = set(self.words["fate"])
        if texts is not None and not _are_written(texts).any():
            columns = self.corpus.documents.columns.get("text")
            where = f" in the column {notes.some(columns)}" if columns else ""
            raise CorpusError(
                f"Every document is empty{where}.",
                Advice("Name the text column with {}.", Setting("text")),
            )
        causes, advice = [], []
        if FilterResult.TOO_RARE in fates:
            causes.append("in too few documents")
            advice.append(Advice("Lower {}.", Setting("min_docs", python="min_docs")))
        if FilterResult.TOO_COMMON in fates:
            causes.append("in too many documents")
            advice.append(Advice("Raise {}.", Setting("max_share", python="max_share")))
        if causes:
            raise CorpusError(f"No word is left: every word is {' or '.join(causes)}.", *advice)
        raise CorpusError(
            'No word is left: the documents have only stop words (such as "the"), numbers, single '
            "letters and punctuation. Check the text column.",
            Advice("To keep some of them, use {}.", Setting("keep_words")),
            Advice("Or use {} or {}.", Setting("stop_words", False), Setting("tokenizer")),
        )


def _are_written(texts: pl.Series) -> pl.Series:
    return map_batches(lambda batch: batch.str.contains(r"\S"), texts)


def check_languages(languages: pl.Series) -> list[str]:
    """The codes in use, commonest first."""
    codes = list(notes.language_counts(languages))
    if len(codes) > MAX_LANGUAGES:
        raise SettingError(
            f"There are {len(codes):,} different languages ({notes.some(codes, 3):.80}), and the "
            f"limit is {MAX_LANGUAGES}. Is that the right column?"
        )
    return codes


def _languages(
    texts: pl.Series, given: pl.Series | None, shards: Shards
) -> tuple[pl.Series, dict[str, str]]:
    """Each document's language, and each language's script."""
    if given is None:
        scripts = discover(texts)
    else:
        codes = check_languages(given)
        scripts = {code: usual_script(sample(texts, given == code)) for code in codes}
    languages = assign(texts, scripts, given, shards)
    present = set(languages.unique())
    return languages, {code: script for code, script in scripts.items() if code in present}


def _set_word_lists(rules: Rules, recipe: Recipe, options: WordOptions) -> None:
    stop_words: set[str] = set()
    if options.built_in_stop_words:
        stop_words |= function_words(rules.language) | _STRAY_ENGLISH
        if rules.handles:
            stop_words.add("rt")
        if rules.script != LATIN or rules.language == UNKNOWN:
            stop_words |= function_words("en")
    rules.stop_words = sorted(stop_words)

    def names(entries: list[str]) -> set[str]:
        if not entries:
            return set()
        parts = entry_parts(entries, recipe, rules, segmented=True)
        rules.given_phrases += parts.filter(parts.list.len() > 1).to_list()
        return set(phrase_names(parts)) - {""}

    stopped, kept, phrases = map(names, (options.stop_words, options.keep_words, options.phrases))
    rules.keep_words = sorted(kept | (phrases - stopped))
    rules.stop_words = sorted((stop_words | stopped).difference(rules.keep_words))


def _content_words(
    texts: pl.Series,
    recipe: Recipe,
    rules: Rules,
    derives: bool,
    detected: bool,
    tally: bool,
    job: TokenizeJob,
) -> tuple[TokenIds, list[pl.DataFrame]]:
    """The tokens that pass on their spelling and, with `tally`, a table of the others."""
    lacks_list = derives and len(function_words(rules.language)) < _FULL_STOP_LIST
    # The identifier names the nearest language that it knows, whose list may not fit at all.
    in_doubt = derives and detected and rules.language not in _UNMISTAKABLE
    if not (lacks_list or in_doubt or tally):
        return tokens_of(texts, recipe, rules, job=job), []
    stream = tokens_of(texts, recipe, rules, everything=True, job=job)
    fates = filter_by_spelling(stream.words, recipe, rules)
    tokens = np.bincount(fates, stream.token_counts, len(FilterResult))
    if lacks_list or (
        in_doubt and tokens[FilterResult.STOP_WORD] < 0.08 * tokens[FilterResult.KEPT]
    ):
        candidates = (fates == FilterResult.KEPT) & ~among(stream.words, rules.keep_words)
        rules.derived_stop_words = derive(stream, candidates)
        fates[among(stream.words, rules.derived_stop_words)] = FilterResult.STOP_WORD
    dropped = word_table(stream, rules.language, fates).filter(pl.col("fate") != FilterResult.KEPT)
    return stream.keep_words(fates == FilterResult.KEPT), [dropped]


def _small_phrases(texts: pl.Series, recipe: Recipe, rules: Rules) -> list[str]:
    if not has_small_words(rules.language):
        return []
    stream = tokens_of(texts, recipe, rules, everything=True)
    is_content = filter_by_spelling(stream.words, recipe, rules) == FilterResult.KEPT
    least = recipe.min_docs or usual_min_docs(len(texts))
    return find_small_phrases(stream, is_content, rules, least)


def _commonest_first(stream: TokenIds, chosen: Array) -> list[str]:
    table = pl.DataFrame({"word": stream.words, "tokens": stream.token_counts}).filter(chosen)
    return table.sort("tokens", "word", descending=[True, False])["word"].to_list()


def learn(
    documents: Documents, options: WordOptions, *, tally: bool = False, shards: Shards | None = None
) -> LearnedCorpus:
    """Cut and filter documents that have texts."""
    texts = documents.texts
    if texts is None or not len(texts):
        raise CorpusError("There are no documents. Check that the input has rows of text.")
    detected, shards = documents.languages is None, shards or Shards()
    languages, scripts = _languages(texts, documents.languages, shards)
    remarks = list(notes.language_notes(languages, detected))
    if options.lemmas and (lacking := [language_name(c) for c in scripts if not has_lemmas(c)]):
        remarks.append(
            f"There are no dictionary forms (lemmas) for {notes.some(lacking)}; its words stay as "
            "typed."
        )
    documents = replace(documents, languages=languages)
    parents = None
    some_texts = boilerplate.sample_of(texts)
    repeated = None
    if not options.keep_boilerplate:
        found = boilerplate.find_boilerplate(texts, some_texts)
        repeated = found["hash"].to_list()
        documents = replace(documents, ledger=with_boilerplate(documents.ledger, found["text"]))
        remarks += notes.boilerplate_notes(found["text"])
    hyphenated = is_hyphenated(some_texts)
    split = options.split
    if split == AUTO:
        # A vector stands for a whole document, and would make all of its passages alike.
        split = None if documents.vectors is not None else suitable_split(texts)
        remarks += notes.split_notes(split)
    if split:
        documents, parents = split_documents(documents, split, shards)
        assert documents.texts is not None and documents.languages is not None
        texts, languages = documents.texts, documents.languages
    recipe = Recipe(
        verbatim=False,
        rules=[Rules(code, script, hyphenated=hyphenated) for code, script in scripts.items()],
        lemmas=options.lemmas,
        tokenizer=describe(options.tokenizer, texts),
        split=split,
        min_docs=options.min_docs,
        max_share=options.max_share,
        max_words=options.max_words,
        columns=documents.columns,
        boilerplate=repeated,
        across=options.across,
    )

    sources = None if options.across is None else column_of(documents, options.across)
    streams = []
    tables = []
    n_copies = 0
    job = TokenizeJob(texts, shards)
    for rules, rows in by_language(recipe, languages):
        own = take_rows(texts, rows)
        originals = map_batches(pl.Series.hash, own).is_first_distinct().to_numpy()
        n_copies += int(_are_written(own).filter(~originals).sum())
        if is_spaced(openings := sample(own)):
            rules.letter_spaced = is_letter_spaced(openings)
            rules.spaced = not rules.letter_spaced
        short = None if split or options.tokenizer else sample_if_short(own)
        rules.handles = short is not None and has_handles(short)
        _set_word_lists(rules, recipe, options)
        if short is not None and options.find_phrases and options.built_in_stop_words:
            rules.small_phrases = _small_phrases(short, recipe, rules)
        stream, dropped = _content_words(
            own, recipe, rules, options.built_in_stop_words, detected, tally, job
        )
        if options.find_phrases and not rules.spaced:
            rules.found_phrases = find_phrases(stream, originals, rules, options.min_docs or 1)
            stream = join_phrases(stream, rules.found_phrases)
        fates, rules.min_docs = filter_by_frequency(stream, originals, recipe, rules)
        if sources is not None:
            peculiar = peculiar_to_one(stream, sources.gather(rows))
            peculiar &= (fates == FilterResult.KEPT) & ~among(stream.words, rules.keep_words)
            fates[peculiar] = FilterResult.ONE_SOURCE
            rules.of_one_source = _commonest_first(stream, peculiar)
        rules.too_common = sorted(stream.words.filter(fates == FilterResult.TOO_COMMON))
        rules.capped = bool(np.any(fates == FilterResult.PAST_MAX_WORDS))
        streams.append((rules, rows, stream))
        tables += [*dropped, word_table(stream, rules.language, fates)]

    table = pl.concat(tables)
    vocabulary = ranked_words([table.filter(pl.col("fate") == FilterResult.KEPT)], len(scripts) > 1)
    parts = [
        (rows, stream, Lexicon(vocabulary, rules.language).ids_of(stream.words))
        for rules, rows, stream in streams
    ]
    corpus = Corpus(vocabulary, *merge(len(texts), parts), documents, parents, recipe.to_json())
    remarks += [*notes.size_notes(corpus, n_copies), *notes.empty_notes(corpus)]
    return LearnedCorpus(
        replace(corpus, notes=(*remarks, *notes.word_notes(recipe))), table, n_copies
    )
