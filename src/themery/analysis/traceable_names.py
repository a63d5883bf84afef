"""Names and descriptions for a report without text, which must not lead back to a document."""

from collections.abc import Collection

import polars as pl

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.lazy_arrays import held
from themery.core.model import TopicModel
from themery.core.naming import DescriptionsPart, PhrasesPart, QuotationsPart, WrittenPart
from themery.core.parts.common import HierarchyPart
from themery.text.spans import search_lines

_ROWS_AT_ONCE = 5_000
_WRITTEN_RUNS = (1, 2, 3)
# A user shares two or three words with a document by chance, but five were copied from it.
_OWN_RUNS = (1, 5)


def without_traceable_names(
    model: TopicModel, corpus: Corpus, sources: Array, least: int
) -> TopicModel:
    """The model with no quotation, and no wording in a name that fewer than `least` sources have.

    A language model's descriptions go too, since they may retell a passage.
    """
    drawn = model.part(PhrasesPart) or PhrasesPart()
    written = model.part(WrittenPart) or WrittenPart()
    phrases = {
        int(topic): {" ".join(words) for words in _words(entry["phrases"], corpus)}
        for topic, entry in drawn.entries.items()
    }
    runs = {
        int(topic): _runs(entry["name"], corpus, _WRITTEN_RUNS)
        for topic, entry in written.entries.items()
    }
    counts = _sources_of(set().union(*phrases.values(), *runs.values()), corpus, sources, least)
    rare = {topic: None for topic, own in phrases.items() if any(counts[p] < least for p in own)}
    # Wording that no document has is the language model's own.
    kept = {
        topic: None
        if any(0 < counts[run] < least for run in own)
        else written.entry(topic) | {"description": ""}
        for topic, own in runs.items()
    }
    withheld = [phrase for topic in rare for phrase in phrases[topic] if counts[phrase] < least]
    model = _without_copied_wording(model, corpus, sources, least, withheld)
    return model.without_part(QuotationsPart).with_parts(drawn.updated(rare), written.updated(kept))


def _without_copied_wording(
    model: TopicModel, corpus: Corpus, sources: Array, least: int, rare_phrases: list[str]
) -> TopicModel:
    """The user's names and descriptions may quote, or have a word too rare for the vocabulary.

    So may a group's name, which may also have one of the `rare_phrases` from its topics' names.
    """
    described = model.part(DescriptionsPart) or DescriptionsPart()
    hierarchy = model.part(HierarchyPart) or HierarchyPart()
    texts = [*model.names.values(), *described.entries.values(), *hierarchy.groups]
    runs = {text: _runs(text, corpus, _OWN_RUNS) for text in texts}
    counts = _sources_of(set().union(*runs.values()), corpus, sources, least)
    copied = {text for text, own in runs.items() if any(0 < counts[run] < least for run in own)}
    names = {topic: name for topic, name in model.names.items() if name not in copied}
    withheld = {int(topic): None for topic, text in described.entries.items() if text in copied}
    groups = {}
    for (name, topics), words in zip(
        hierarchy.groups.items(), _words(list(hierarchy.groups), corpus), strict=True
    ):
        line = f" {' '.join(words)} "
        is_traceable = name in copied or any(f" {phrase} " in line for phrase in rare_phrases)
        groups[f"Group of topic {min(topics)}" if is_traceable else name] = topics
    if groups:
        model = model.with_parts(hierarchy | {"groups": groups})
    return model.with_parts(described.updated(withheld)).renamed(names)


def _words(texts: list[str], corpus: Corpus) -> list[list[str]]:
    return [line.split() for line in search_lines(texts, corpus.recipe)] if texts else []


def _runs(text: str, corpus: Corpus, lengths: tuple[int, ...]) -> set[str]:
    """Each run of so many words in the text."""
    (words,) = _words([text], corpus)
    spans = [(at, at + n) for n in lengths for at in range(len(words) - n + 1)]
    return {" ".join(words[start:stop]) for start, stop in spans}


def _sources_of(
    phrases: Collection[str], corpus: Corpus, sources: Array, enough: int
) -> dict[str, int]:
    """How many sources have each phrase. The search for one ends once it has `enough`."""
    found: dict[str, set[int]] = {phrase: set() for phrase in phrases}
    texts, languages = held(corpus.documents, "texts"), corpus.documents.languages
    for start in range(0, 0 if texts is None else len(corpus), _ROWS_AT_ONCE):
        sought = [f" {phrase} " for phrase, own in found.items() if phrase and len(own) < enough]
        if not sought:
            break
        rows = slice(start, min(start + _ROWS_AT_ONCE, len(corpus)))
        codes = None if languages is None else languages[rows]
        lines = " " + search_lines(texts[rows], corpus.recipe, codes) + " "
        hits = pl.DataFrame(
            {"phrase": lines.str.extract_many(sought, overlapping=True), "source": sources[rows]}
        )
        for phrase, source in hits.explode("phrase", empty_as_null=False).unique().iter_rows():
            found[phrase.strip()].add(source)
    return {phrase: len(own) for phrase, own in found.items()}
