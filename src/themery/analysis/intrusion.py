"""Word and topic intrusion (Chang et al. 2009): can a person spot what does not belong?"""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from themery.analysis.coherence import NO_WORD, languages_of, top_word_lists
from themery.analysis.token_topics import text_of
from themery.analysis.warnings import check_same_documents, in_use
from themery.core.corpus import Corpus
from themery.core.documents import DocumentId
from themery.core.errors import InputError, SettingError
from themery.core.model import TopicModel

WORD, TOPIC = "word", "topic"
LETTERS = "ABCDEF"
QUESTIONS = {
    WORD: "Which word does not belong with the others?",
    TOPIC: "Which group of words does not belong with this text?",
}

_WORDS_SHOWN = 5
_TOPICS_SHOWN = 3
_WORDS_OF_A_TOPIC = 8
_OPENING = 600
_ENOUGH_TOKENS = 10
_PASSES = {"", "skip", "skipped", "pass", "none", "n/a", "na", "unsure", "not sure", "don't know"}


@dataclass(frozen=True)
class Question:
    """All that a judge may see. `text` is the document's opening, in a topic task."""

    id: str
    kind: str
    text: str
    options: list[str]

    @property
    def prompt(self) -> str:
        return QUESTIONS[self.kind]

    def choice(self, answer: str) -> int | None:
        """The place of the option meant by a letter, a number or its words; None for a pass."""
        typed = _plain(answer)
        options = list(map(_plain, self.options))
        named = {place for place, option in enumerate(options) if typed and option == typed}
        if not named and typed in _PASSES:
            return None
        labels = {str(place + 1): place for place in range(len(options))}
        labels |= {letter: place for place, letter in enumerate(LETTERS[: len(options)].lower())}
        label, rest = [*re.split(r"\W+", re.sub(r"^option |[.,]0$", "", typed), maxsplit=1), ""][:2]
        if label in labels and rest in ("", options[labels[label]]):
            named.add(labels[label])
        if len(named) == 1:
            return named.pop()
        last = LETTERS[len(options) - 1]
        problem = "could mean more than one option" if named else "is not one of the options"
        raise InputError(
            f"The answer {answer!r} to {self.id} {problem}. Give one letter from A to {last}, or "
            "its number."
        )


def _plain(text: str) -> str:
    """Without the case, spacing, brackets and quotes that people and spreadsheets add."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("_", " ")
    return " ".join(folded.split()).strip(" .,:;!?*-–—'\"“”‘()[]")


@dataclass(frozen=True)
class Item:
    """A question with its answer. Never show one to a judge: show its `question`.

    Attributes:
        subject: The topic's id in a word task; the document's in a topic task.
        intruder: The place of the right answer.
        log_shares: In a topic task, ln θ of each option in the document.
    """

    question: Question
    subject: DocumentId
    intruder: int
    log_shares: list[float] | None = None

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Item":
        return cls(**{**values, "question": Question(**values["question"])})


def _question(kind: str, text: str, options: list[str], salt: str) -> Question:
    # The id depends on nothing that could give the answer away, and no spreadsheet reads it as a
    # number or a date.
    digest = hashlib.sha256(json.dumps([salt, text, options]).encode()).hexdigest()
    return Question(f"{kind[0]}x{digest[:10]}", kind, text, options)


def model_key(model: TopicModel) -> str:
    """A name for the topics as they stand. Renaming keeps it; any other edit changes it."""
    digest = hashlib.sha256(np.ascontiguousarray(model.word_weights).data)
    digest.update(np.array(model.topic_ids, np.int64).tobytes())
    return digest.hexdigest()[:16]


def _require_text(model: TopicModel) -> None:
    if model.has_pictures:
        raise SettingError(
            "Intrusion tests ask people to read words and documents, so they do not apply to "
            "pictures. Look at the topics' pictures in the report or the workbench."
        )


def word_items(model: TopicModel, seed: int = 0, language: str | None = None) -> list[Item]:
    """For each topic, its top five words and one that leads another topic but is rare in this.

    A topic for which no such word exists is left out. Several languages take turns.
    """
    _require_text(model)
    rng = np.random.default_rng([seed, 0])
    items = []
    key = model_key(model)
    languages = languages_of(model, language)
    used = in_use(model)
    ranked = {code: top_word_lists(model, 50, code) for code in languages}
    for k, topic in enumerate(model.topic_ids):
        code = languages[(k + seed) % len(languages)]
        lists, weights = ranked[code], model.word_weights[k]
        shown = lists[k, :_WORDS_SHOWN]
        if np.count_nonzero(shown != NO_WORD) < _WORDS_SHOWN:
            continue
        leaders = np.setdiff1d(lists[used, :10], [NO_WORD, *lists[k, :10]])
        median = np.median(weights[model.vocabulary.of_language(code)])
        rare = leaders[weights[leaders] <= median]
        candidates = rare if len(rare) else np.setdiff1d(leaders, lists[k])
        if len(candidates):
            words = np.append(shown, rng.choice(candidates))
            order = rng.permutation(len(LETTERS))
            options = model.vocabulary.spelt(words[order])
            items.append(Item(_question(WORD, "", options, key), topic, int(order.argmax())))
    return [items[place] for place in rng.permutation(len(items))]


def topic_items(
    model: TopicModel, corpus: Corpus, n: int, seed: int = 0, language: str | None = None
) -> list[Item]:
    """For `n` random documents, their top three topics and one from the lower half."""
    _require_text(model)
    model.require_probabilities("test of topic intrusion")
    check_same_documents(model, corpus)
    if model.n_topics <= _TOPICS_SHOWN:
        raise SettingError(
            f"Spotting the odd topic out needs 4 topics, and this model has {model.n_topics}."
        )
    rng = np.random.default_rng([seed, 1])
    items = []
    key = model_key(model)
    codes = corpus.documents.languages
    lengths = model.doc_lengths
    used = in_use(model)
    if language is not None and codes is not None:
        lengths = lengths * codes.eq_missing(language).to_numpy()
    rows = np.flatnonzero(lengths >= np.clip(lengths.max(), 1, _ENOUGH_TOKENS))
    for row in rng.permutation(rows)[:n].tolist():
        shares = model.proportions(np.array([row]))[0]
        ranked = np.argsort(-shares, kind="stable")
        lower = ranked[max(_TOPICS_SHOWN, len(ranked) // 2) :]
        lower = lower[used[lower]] if used[lower].any() else lower
        order = rng.permutation(_TOPICS_SHOWN + 1)
        shown = np.append(ranked[:_TOPICS_SHOWN], rng.choice(lower))[order]
        code = codes[row] if codes is not None and model.languages else None
        lists = [model.top_words(model.topic_ids[k], _WORDS_OF_A_TOPIC, code) for k in shown]
        question = _question(TOPIC, _opening(corpus, row), [", ".join(w) for w in lists], key)
        log_shares = np.log(np.maximum(shares[shown], 1e-12)).tolist()
        items.append(Item(question, corpus.ids[row], int(order.argmax()), log_shares))
    return items


def _opening(corpus: Corpus, row: int) -> str:
    text = " ".join(text_of(corpus, row).split())
    titles = [name for name in corpus.metadata.columns if name.strip().lower() == "title"]
    if titles and (title := corpus.metadata[titles[0]][row]):
        text = f"{title}: {text}"
    return text if len(text) <= _OPENING else text[:_OPENING].rstrip() + "…"


@dataclass(frozen=True, eq=False)
class IntrusionScores:
    """How well judges found the intruders. A figure is None until its task has an answer.

    Attributes:
        precision: Model precision: the mean over topics of the share of right answers; 1/6 by luck.
        log_odds: Topic log odds, the mean over documents: 0 when all are right, and else negative.
        topics: `topic`, `answers`, `precision`.
        documents: `document`, `answers`, `log_odds`.
    """

    precision: float | None
    log_odds: float | None
    judges: int
    topics: pl.DataFrame
    documents: pl.DataFrame


def score_answers(answers: Iterable[tuple[Item, str, int]]) -> IntrusionScores:
    """Score (item, judge, the place of the option picked)."""
    words = []
    documents = []
    judges = set()
    for item, judge, picked in answers:
        judges.add(judge)
        if shares := item.log_shares:
            documents.append((item.subject, shares[item.intruder] - shares[picked]))
        else:
            words.append((item.subject, float(picked == item.intruder)))

    def means(rows: list[Any], subject: str, name: str) -> tuple[Any, pl.DataFrame]:
        table = pl.DataFrame(rows, [subject, (name, pl.Float64)], orient="row")
        table = table.group_by(subject).agg(pl.len().alias("answers"), pl.mean(name)).sort(subject)
        return table[name].mean(), table

    precision, by_topic = means(words, "topic", "precision")
    log_odds, by_document = means(documents, "document", "log_odds")
    return IntrusionScores(precision, log_odds, len(judges), by_topic, by_document)
