"""One set of topics over documents in several languages, by Gibbs sampling."""

from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.core.parts.common import LanguagesPart
from themery.inference.gibbs.fit import GibbsFit
from themery.inference.gibbs.schedule import DEFAULT_MAX_SWEEPS, STARTING_ALPHA_SUM
from themery.models.gibbs_base import SampledEstimator
from themery.models.multilingual.matched_start import matched_topics
from themery.models.multilingual.routes import METHODS, routes_for
from themery.models.validation import one_of, whole_number
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.text.languages.dictionaries import (
    Links,
    language_numbers,
    link_words,
    low_coverage_note,
)
from themery.text.languages.linked_documents import has_cross_language_link, linked_groups

# docs/reference/models/multilingual.md compares the methods.
DICTIONARY_METHOD = "tree"
# Learnt priors come out small, and topics then narrow to what only one language writes about.
_DICTIONARY_BETA = 0.1
# The matched start has found the topics already.
_DICTIONARY_BURN_IN = 100


@dataclass(eq=False, repr=False)
class MultilingualLDA(SampledEstimator):
    """Topics that are shared by two languages or more, each with its words in every language.

    Args:
        dictionary: A path, pairs of words, or a list of both. Words that are spelt alike in two
            languages are linked without it.
        link: A metadata column, whose value a document shares with its translations.
        method: "polylingual" (Mimno et al. 2009) needs `link`. "joint" (Jagarlamudi and Daumé
            2010), "tree" (Hu et al. 2014) and "mcta" (Shi et al. 2016) use the dictionary, and
            `link` too if it is given. "auto" chooses by what was given.
        remove_pairs: Pairs of words that are not to be linked.
        doc_topic_prior, topic_word_prior: As in `LDA`, where None learns them. "auto" learns them
            for the polylingual method; for the others it fixes α at 5 in all, and β at 0.1.

    The other arguments are `LDA`'s. After a fit, `method_` is the method that was used, and
    `links_` has the pairs of words, their coverage and notes.

    Example:
        >>> from themery import Corpus
        >>> tokens = [["cat", "dog"], ["tax", "law"], ["Katze", "Hund"], ["Steuer", "Recht"]]
        >>> corpus = Corpus.from_tokens(tokens, language=["en", "en", "de", "de"])
        >>> pairs = [("cat", "Katze"), ("tax", "Steuer")]
        >>> MultilingualLDA(2, dictionary=pairs).fit(corpus).links_.coverage
        {'de': 0.5, 'en': 0.5}
    """

    kind = "multilingual"

    n_components: int = 20
    _: KW_ONLY
    dictionary: Any = None
    link: str | None = None
    method: str = "auto"
    remove_pairs: Any = None
    doc_topic_prior: Any = "auto"
    topic_word_prior: Any = "auto"
    max_sweeps: int | None = None
    tol: float | None = None
    burn_in: int | None = None
    n_samples: int = 5
    lag: int = 10
    n_chains: int = 1
    prior_learning: str = "fixed-point"
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    @property
    def method_(self) -> str:
        return str(LanguagesPart.of(self._fitted()).method)

    def _method(self) -> str:
        method = one_of("method", self.method, ("auto", *METHODS))
        if method == "polylingual" and self.link is None:
            raise SettingError(
                Advice(
                    "The polylingual method needs {}: the column whose value a document shares "
                    "with its translations.",
                    Setting("link"),
                ),
                Advice("With only a dictionary, leave out {}.", Setting("method")),
            )
        if method != "auto":
            return method
        has_only_links = self.link is not None and self.dictionary is None
        return "polylingual" if has_only_links else DICTIONARY_METHOD

    def _suited_to(self, method: str) -> Self:
        """A copy in which what was left open has this method's value."""
        suited, uses_dictionary = copy(self), method != "polylingual"
        suited.cluster = self.cluster  # A copy has only its address.
        alpha = STARTING_ALPHA_SUM / self.n_components
        for name, fixed in (("doc_topic_prior", alpha), ("topic_word_prior", _DICTIONARY_BETA)):
            if isinstance(given := getattr(self, name), str) and given == "auto":
                setattr(suited, name, fixed if uses_dictionary else None)
        if self.burn_in is None and uses_dictionary:
            most = DEFAULT_MAX_SWEEPS if self.max_sweeps is None else self.max_sweeps
            suited.burn_in = min(_DICTIONARY_BURN_IN, 2 * whole_number("max_sweeps", most) // 3)
        return suited

    def fit(self, X: Any, y: Any = None, monitor: Monitor | None = None) -> Self:
        """As in `LDA`."""
        super().fit(X, y, monitor)
        # Edits go on learning α when the model's settings have None for it.
        if self._suited_to(self.method_).doc_topic_prior is None:
            self.model_.settings["doc_topic_prior"] = None
        return self

    def tied_fit(self, corpus: Corpus, seed: int, languages: LanguagesPart) -> GibbsFit:
        """A fit with these arguments and the pairs of a `languages` part, ready for a start."""
        method, numbers = self._method(), language_numbers(corpus.vocabulary)
        fit = self._suited_to(method).gibbs_fit(corpus, seed)
        fit.groups = None if self.link is None else linked_groups(corpus, self.link)
        fit.routes = routes_for(method, numbers, languages["pairs"], corpus.word_counts)
        fit.parts = {"languages": languages | {"method": method}, "routes": fit.routes.as_part()}
        return fit

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        method, links = self._method(), link_words(self.dictionary, corpus, self.remove_pairs)
        fit = self.tied_fit(corpus, seed, links.as_part())
        self.links_ = links = self._with_ties_checked(links, corpus, fit.groups, method)
        for message in links.notes:
            monitor.note(message)

        languages = language_numbers(corpus.vocabulary)
        fit.start = partial(matched_topics, fit, languages, links.pairs, workers, monitor)
        groups = np.zeros(0) if fit.groups is None else fit.groups
        identity = np.concatenate([[METHODS.index(method)], links.pairs.ravel(), groups])
        return fit.run(workers, monitor, identity)

    def _with_ties_checked(
        self, links: Links, corpus: Corpus, groups: Array | None, method: str
    ) -> Links:
        """Refuse a fit in which nothing ties the languages, and note where little does."""
        ties = dict.fromkeys(links.coverage, 0.0) if method == "polylingual" else {**links.coverage}
        notes = list(links.notes) if method != "polylingual" or self.dictionary is not None else []
        if groups is not None:
            languages = language_numbers(corpus.vocabulary)
            crossing = has_cross_language_link(corpus, groups, languages)
            if not crossing.any():
                raise CorpusError(
                    f"No value of {self.link!r} is shared by documents in two languages. Link by "
                    "a column in which a document and its translations have the same value."
                )
            linked = np.zeros(len(languages))
            for rows, words in corpus.token_batches():
                linked += np.bincount(
                    words, np.repeat(crossing[rows], corpus.lengths[rows]), len(linked)
                )
            for code, ids in corpus.vocabulary.by_language.items():
                share = linked[ids].sum() / max(1, corpus.word_counts[ids].sum())
                ties[code] = max(ties[code], share)
            notes.append(
                f"{self.link!r} links {counted(int(crossing.sum()), 'document')} of "
                f"{len(corpus):,} to one in another language."
            )
        if not any(ties.values()):
            raise CorpusError(
                "Nothing ties these languages together: no word is spelt alike in two of them.",
                Advice("Tie them with {} or {}.", Setting("dictionary"), Setting("link")),
            )
        return replace(links, notes=(*notes, *low_coverage_note(ties), f"The method is {method}."))
