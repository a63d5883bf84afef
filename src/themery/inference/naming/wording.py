"""Phrases and sentences as their writers spelt them."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from themery.inference.naming.candidates import Candidate, Tokens
from themery.text.languages.grammar import grammar_of
from themery.text.languages.scripts import UNSPACED
from themery.text.tokens.normalize import without_clitics

_IDEAL_TOKENS = 18
_LONGEST_QUOTATION = 240
_CLEAN_SENTENCE = r"^[\p{Lu}\p{Lo}¿¡][^<>|@=_*#\\{}\[\]~^]*[.!?。！？।؟۔]$"


def spelt(phrase: Candidate, tokens: Tokens, texts: pl.Series, language: str) -> str:
    """A phrase in its commonest spelling, with the capitals that it has inside a sentence."""
    forms, size = tokens.forms, len(phrase.words)
    inside = [at for at in phrase.starts if at > forms.offsets[tokens.sentences[at]]]
    # The capital of *Supreme Court* is not the word's own.
    last = len(forms.ids) - 1
    capital = tokens.is_capital
    apart = [at for at in inside if not (capital[at - 1] or capital[min(at + size, last)])]
    starts = apart or inside or phrase.starts
    spellings = [tuple(forms.ids[at : at + size].tolist()) for at in starts]
    commonest = Counter(spellings).most_common(1)[0][0]
    typed = [forms.words[form] for form in commonest]
    sentence = texts[int(tokens.sentences[starts[spellings.index(commonest)]])]
    # Only the sentence knows of the hyphens and spaces between the words.
    found = re.search(r"[\s\-‐‑]*".join(map(re.escape, typed)), sentence)
    text = without_clitics(found.group() if found else " ".join(typed), language)
    return re.sub(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])", "", text)


def joined(phrases: Sequence[str], language: str) -> str:
    """A name from its phrases. It opens with a capital, unless its first word has one, as iOS."""
    grammar = grammar_of(language)
    joiner = grammar.joiner
    if language == "de":  # With no article, "der freien Software" is "freie Software".
        phrases = [re.sub(r"^([a-zäöüß]{3,}e)n(?= [A-ZÄÖÜ])", r"\1", each) for each in phrases]
    if any(joiner in phrase for phrase in phrases):
        phrases, joiner = sorted(phrases, key=lambda phrase: joiner in phrase), grammar.comma
    elif language == "es" and re.match("(?i)h?[ií](?![aeo])", phrases[-1]):
        joiner = " e "
    name = joiner.join(filter(None, [grammar.comma.join(phrases[:-1]), phrases[-1]]))
    if not name.split()[0].islower():
        return name
    initial = "İ" if name[0] == "i" and language in ("tr", "az") else name[0].title()
    return initial + name[1:]


def typical_sentences(tokens: Tokens, sentences: pl.DataFrame) -> dict[int, str]:
    """For each topic's place, the clean and brief sentence that has most of its key words."""
    keys = np.flatnonzero(tokens.worth)
    pairs = tokens.sentences[keys] * len(tokens.words) + tokens.ids[keys]
    firsts = keys[np.unique(pairs, return_index=True)[1]]
    worth = np.bincount(tokens.sentences[firsts], tokens.worth[firsts] ** 1.5, len(sentences))
    lengths = tokens.forms.lengths
    brevity = np.minimum(1, _IDEAL_TOKENS / np.maximum(lengths, 1)) ** 0.6
    texts = sentences["text"]
    is_clean = texts.str.contains(_CLEAN_SENTENCE).to_numpy()
    is_brief = (texts.str.len_chars() <= _LONGEST_QUOTATION).to_numpy()
    scores = worth * brevity * np.where(is_clean, 1, 0.5) * np.where(is_brief, 1, 0.3)
    scores *= (lengths + 1) / (lengths + 3)
    best = (
        sentences.with_columns(score=scores)
        .filter(pl.col("score") > 0)
        .group_by("topic")
        .agg(pl.col("text").get(pl.col("score").arg_max()))
    )
    return {topic: _quoted(text) for topic, text in best.iter_rows()}


def _quoted(sentence: str) -> str:
    sentence = "".join(filter(str.isprintable, sentence))
    if len(sentence) > _LONGEST_QUOTATION:
        head = sentence[:_LONGEST_QUOTATION]
        sentence = f"{head.rpartition(' ')[0] or head}…"
    return f"“{sentence}”"
