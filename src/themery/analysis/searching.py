"""Full-text search over the same normalised words that the models see, rare ones included."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from themery.analysis.colouring import Located, quote, text_of
from themery.analysis.evidence import Quoted, check_how_many, quoted_on, topic_scores
from themery.analysis.faults import check_same_documents
from themery.analysis.indexing import HAS_UNSPACED, SearchIndex, Term
from themery.core.arrays import Array, largest, offsets_of
from themery.core.corpus import Corpus
from themery.core.errors import LimitError, SettingError
from themery.core.model import TopicModel
from themery.text import search_lines, search_words
from themery.text.recipe import Recipe
from themery.text.scripts import UNSPACED

MAX_TERMS = 100
_TERM = re.compile(r'(-?)(?:["“”„«]([^"“”»]+)["“”»]|(\S+))')
_CHUNK = re.compile(rf"[{UNSPACED}]+|[^\s{UNSPACED}]+")
_STRETCH = re.compile(r".{1,200}\S*", re.DOTALL)
# Nearly every document has a trace of every topic, so a search within one asks for this much.
ON_TOPIC = 0.1


def parse_query(query: str, recipe: dict[str, Any]) -> list[Term]:
    """Words must all occur. Quotes make a phrase, `word*` is a prefix and `-word` excludes."""
    found = _TERM.findall(query)
    if len(found) > MAX_TERMS:
        raise LimitError(f"A search may have {MAX_TERMS} words; this one has {len(found):,}.")
    codes = list(Recipe.from_json(recipe).scripts)
    terms = []
    for minus, phrase, word in found:
        cut = search_words([phrase or word] * len(codes), recipe, codes if codes[1:] else None)
        spellings = frozenset(tuple(words) for words in cut if words)
        if HAS_UNSPACED.search(word) and len(spellings) == 1 and not minus:
            # Where words are typed without spaces, a run of them is not meant as a phrase.
            terms += [Term(frozenset({(part,)}), False, False) for part in min(spellings)]
        elif spellings:
            terms.append(Term(spellings, word.endswith("*"), bool(minus)))
    if all(term.excluded for term in terms):
        raise SettingError(f"The search {query!r} has no word to look for.")
    return terms


def _pattern(word: str, prefix: bool) -> str:
    """What to look for in words that have a space on each side."""
    return word if HAS_UNSPACED.search(word) else f" {word}{'' if prefix else ' '}"


@dataclass(frozen=True)
class Found:
    """One page of the documents that fit a search, and how many fit in all."""

    total: int
    documents: list[Quoted]


def _chunks_near(text: str, sought: list[str]) -> Iterator[re.Match[str]]:
    """The chunks of just those stretches that hold one of `sought`: a book has too many others."""
    stretches = pl.Series(_STRETCH.findall(text), dtype=pl.String)
    starts = offsets_of(stretches.str.len_chars().to_numpy()).tolist()
    for place in stretches.str.contains_any(sought).arg_true() if sought else ():
        yield from _CHUNK.finditer(text, starts[place], starts[place + 1])


def _with_hits(text: str, terms: list[Term], corpus: Corpus, row: int) -> Located:
    """The text, with the stretches that hold a word of the query as its tokens."""
    distinct = list(set(_CHUNK.findall(" ".join(set(text.split())))))
    languages = corpus.documents.languages
    lines = search_lines(distinct, corpus.recipe, None if languages is None else languages[row])
    sought = sorted(
        {(word, term.prefix) for term in terms for words in term.spellings for word in words}
    )
    hits: dict[str, list[int]] = {}
    for number, (word, prefix) in enumerate(sought):
        pattern = _pattern(word, prefix)
        for place in (" " + lines + " ").str.contains(pattern, literal=True).arg_true():
            hits.setdefault(distinct[place], []).append(number)
    spans = []
    for chunk in _chunks_near(text, list(hits)):
        for number in hits.get(chunk[0], ()):
            exact = re.finditer(re.escape(sought[number][0]), chunk[0], re.IGNORECASE)
            parts = [match.span() for match in exact] or [(0, len(chunk[0]))]
            spans += [(chunk.start() + start, chunk.start() + end, number) for start, end in parts]
    return Located(text, *np.array(sorted(spans), np.int64).reshape(-1, 3).T)


def _is_about(model: TopicModel, topic: int) -> Array:
    if model.signed:
        enough = model.proportions_of(topic) >= ON_TOPIC
    else:
        enough = model.doc_weights[:, model.position(topic)] >= ON_TOPIC * model.doc_lengths
    return np.asarray(enough | (model.main_topics == topic))


def search_documents(
    model: TopicModel,
    corpus: Corpus,
    query: str,
    topic: int | None = None,
    n: int = 10,
    skip: int = 0,
    index: SearchIndex | None = None,
) -> Found:
    """The documents with every word of the query, best first, quoted where the words are.

    With a `topic`, only those that it leads or makes up a tenth of; more of it ranks higher. To
    search more than once, pass `SearchIndex.build(corpus)`, or use `themery.project.search`.
    """
    check_same_documents(model, corpus)
    check_how_many(n)
    terms = parse_query(query, corpus.recipe)
    on_topic = 1 if topic is None else topic_scores(model, topic) * _is_about(model, topic)
    scores = (index or SearchIndex.build(corpus)).scores(terms) * on_topic
    total = int(np.count_nonzero(scores))
    wanted = [term for term in terms if not term.excluded]
    documents = []
    for row in largest(scores, min(skip + n, total))[skip:].tolist():
        located = _with_hits(text_of(corpus, row), wanted, corpus, row)
        shown = int(model.main_topics[row]) if topic is None else topic
        hits = np.arange(len(located.words))
        pieces = quote(located, hits, np.ones(len(hits)), shown)
        documents.append(quoted_on(model, corpus, row, shown, pieces))
    return Found(total, documents)


def search_topics(model: TopicModel, query: str, n: int = 5) -> pl.DataFrame:
    """The topics that use the query's words or have them in their name, best first.

    `score` is the topic's part of all the uses of those words, plus 1 for a fitting name.
    """
    terms = [term for term in parse_query(query, model.recipe) if not term.excluded]
    words = pl.Series(model.vocabulary.words, dtype=pl.String).str.to_lowercase()
    words = " " + words.str.replace_all("_", " ", literal=True) + " "
    scores = np.zeros(model.n_topics)
    for term in terms:
        # A word is also sought within phrases: revenue leads to internal_revenue_code.
        patterns = [
            _pattern(" ".join(each).replace("_", " "), term.prefix) for each in term.spellings
        ]
        ids = words.str.contains_any(patterns).arg_true().to_numpy()
        uses = model.word_shares[:, ids].sum(axis=1) * model.shares
        scores += uses / max(uses.sum(), 1e-300) / len(terms)
    for topic, name in model.names.items():
        if topic in model.topic_ids and query.strip('"* ').casefold() in name.casefold():
            scores[model.position(topic)] += 1
    best = largest(scores, n)
    best = best[scores[best] >= 0.01]
    topics = [model.topic_ids[place] for place in best]
    names = [model.name(topic) for topic in topics]
    schema = {"topic": pl.Int64, "name": pl.String, "score": pl.Float64}
    return pl.DataFrame({"topic": topics, "name": names, "score": scores[best]}, schema)
