"""Topics from anchor words (Arora et al. 2013), with no sampling."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, LimitError, SettingError
from themery.core.memory import require_memory
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.core.parts.common import LanguagesPart
from themery.inference.transform import with_proportions
from themery.models.anchors.anchoring import MAX_TOPICS, Anchoring, recover_topics
from themery.models.anchors.fit import fit_anchors
from themery.models.anchors.recovery import COMBINERS, METHODS
from themery.models.anchors.rectification import ROUNDS
from themery.models.anchors.words import (
    anchor_words,
    flaw_in,
    weak_anchors,
    with_translations,
)
from themery.models.base import TopicEstimator
from themery.models.validation import non_negative, one_of, prior, whole_number
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.text.languages.word_lookup import find_words


def _listed(given: Any, example: str) -> list[Any]:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise SettingError(f"anchors needs a list here, such as {example}, not {given!r}.")
    return sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)


@dataclass(eq=False, repr=False)
class AnchorWords(TopicEstimator):
    """Each topic is defined by an anchor: a word, or a few words in tandem, that belongs to it.

    Args:
        n_components: The number of topics.
        anchors: A list of words for each of the first topics. The rest are chosen automatically.
        recovery: "l2" is quick. "kl" fits the co-occurrences more closely, and is far slower.
        combiner: How a tandem anchor's words combine. "harmonic" and "min" keep what they have in
            common; "mean" and "or" keep what any of them has.
        rectify: Whether to clear the co-occurrences of sampling noise before anchors are chosen,
            or a number of rounds in which to do it.
        min_anchor_share: The share of documents that an automatic anchor should be in. It is
            lowered when too few words reach it.
        doc_topic_prior: α for each topic, which smooths the documents' proportions.
        random_state: The seed. One seed gives one result, on any number of threads.
        n_jobs: Threads; all the cores by default.
        cluster: A Dask client or address, for `transform`.

    Example:
        >>> tokens = [["cat", "dog"], ["tax", "law"], ["dog", "cat", "cat"], ["law", "tax", "tax"]]
        >>> AnchorWords(2, anchors=[["cat"], ["tax"]]).fit(tokens).model_.top_words(1, 2)
        ['tax', 'law']
    """

    kind = "anchors"
    _usual_alpha = 0.1

    n_components: int = 20
    _: KW_ONLY
    anchors: Any = None
    recovery: str = "l2"
    combiner: str = "harmonic"
    rectify: bool | int = True
    min_anchor_share: float = 0.01
    doc_topic_prior: Any = None
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    @property
    def anchors_(self) -> list[list[str]]:
        """Each topic's anchor words."""
        model = self._fitted()
        return [anchor_words(model, topic) for topic in model.topic_ids]

    @property
    def n_iter_(self) -> int:
        """Recovery makes no passes to count."""
        self._fitted()
        return 1

    def _languages(self, corpus: Corpus, monitor: Monitor) -> LanguagesPart | None:
        """The model's `languages` part, if each language is to have its own words."""
        return None

    def _given(self, corpus: Corpus) -> list[list[int]]:
        """The word ids of each topic in `anchors`."""
        example = '[["space", "orbit"], ["hockey"]]'
        topics: list[list[int]] = []
        for entry in _listed(() if self.anchors is None else self.anchors, example):
            lists = entry.items() if isinstance(entry, Mapping) else [(None, entry)]
            found = [
                word
                for language, words in lists
                for word in find_words(_listed(words, example), corpus, language)
            ]
            if not found:
                raise SettingError(f"Topic {len(topics)} has no word in anchors. Give it one.")
            topics.append(list(dict.fromkeys(found)))
        if len(topics) > self.n_components:
            raise SettingError(
                Advice(
                    "There are anchor words for {:,} topics, but {} is {:,}.",
                    len(topics),
                    Setting("n_components", python="n_components"),
                    self.n_components,
                )
            )
        return topics

    def _start(self, corpus: Corpus, languages: LanguagesPart | None, pairs: Array) -> Anchoring:
        state = Anchoring(
            one_of("recovery", self.recovery, METHODS),
            one_of("combiner", self.combiner, list(COMBINERS)),
            by_language=languages is not None,
            factor=np.zeros((len(corpus.vocabulary), 0), np.float32),
        )
        sides = state.sides(corpus)
        for side in (side for side in sides if not side.counted.documents):
            where = f" in {side.code!r}" if side.code else ""
            raise CorpusError(
                f"No document{where} has two words, and anchors are found from the words that "
                "share documents. Give longer documents, or use LDA."
            )
        for topic, words in enumerate(self._given(corpus)):
            for own in with_translations(words, sides, pairs, corpus):
                state.add(topic, own)
        if flaw := flaw_in(state, corpus):
            raise SettingError(flaw)
        return state

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        n_topics, given = int(self.n_components), self.doc_topic_prior
        if n_topics > MAX_TOPICS:
            raise LimitError(
                f"An anchor model can have at most {MAX_TOPICS:,} topics, not {n_topics:,}."
            )
        alpha = prior("doc_topic_prior", self._usual_alpha if given is None else given, n_topics)
        share = non_negative("min_anchor_share", self.min_anchor_share)
        is_switch = isinstance(self.rectify, bool | np.bool_)
        rounds = (
            ROUNDS * int(self.rectify) if is_switch else whole_number("rectify", self.rectify, 0)
        )
        cells = n_topics * (50 * len(corpus.vocabulary) + 12 * len(corpus))
        require_memory(cells + 24 * len(corpus.words), "This fit", "Ask for fewer topics or words.")

        languages = self._languages(corpus, monitor)
        pairs = languages["pairs"] if languages else np.zeros((0, 2), np.int64)
        state = self._start(corpus, languages, pairs)
        state = fit_anchors(corpus, state, n_topics, pairs, rounds, share, seed, workers, monitor)
        topic_ids = list(range(n_topics))
        model = TopicModel(
            corpus.vocabulary,
            topic_ids,
            recover_topics(corpus, state, topic_ids, workers, monitor, pairs=pairs),
            np.zeros((len(corpus), n_topics), np.float32),
            alpha,
            corpus.lengths,
            corpus.word_counts,
            self.kind,
            parts={"anchors": state.as_part()} | ({"languages": languages} if languages else {}),
        )
        for message in weak_anchors(state, corpus, workers):
            monitor.note(message)
        if state.unaligned:
            monitor.note(
                f"The dictionary gave no anchors for {counted(len(state.unaligned), 'topic')} "
                f"({', '.join(map(str, state.unaligned))}), which may mean something different in "
                "each language. Give a fuller dictionary, or set their anchors."
            )
        return with_proportions(model, corpus, workers, monitor)
