"""The scikit-learn contract, written once for every kind of model."""

import re
import warnings
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import issparse
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_non_negative, validate_data

from themery import text
from themery.cluster.connection import address_of
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, InputError, SettingError, ThemeryError
from themery.core.lazy_arrays import replaced
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.core.vocabulary import Vocabulary
from themery.encoders import encoded_like
from themery.inference.held_out import completion
from themery.inference.naming.names import with_names
from themery.inference.new_documents import matched_to, read_for
from themery.inference.structure import why_no_structure
from themery.inference.transform import infer
from themery.kernels.jit import announcing_compilation
from themery.models.registry import STARTING_KINDS
from themery.models.validation import as_json, seed_from, topic_count
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.text.languages.linked_documents import mixed_language_note

# Where a fit runs never changes its result.
_WHERE = ("n_jobs", "cluster")
_ROWS_NAMED = 5
_ON_ONE_MACHINE = (
    "This kind of fit runs on one machine, so it runs here. The cluster takes the fits that use "
    "the shared Gibbs sampler, and new documents for every model."
)
# With fewer tokens, a step of a sweep is not much longer than the workers' wait after it.
_FEWEST_TOKENS_ON_CLUSTER = 20_000_000
_TOO_SMALL_FOR_CLUSTER = (
    f"With fewer than {_FEWEST_TOKENS_ON_CLUSTER // 10**6} million words, this collection is too "
    "small to gain much from a cluster. It may well be quicker without one, and gives the same "
    "topics."
)


class NotFittedError(ThemeryError, exceptions.NotFittedError):  # type: ignore[misc]
    """An estimator was used before `fit`."""


class TopicEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass names its `kind`, remembers its arguments, and writes `_fit`.

    Wherever a method takes `X`, it is a `Corpus`, a list of strings, a list of token lists, or a
    documents-by-words matrix of counts.
    """

    kind: ClassVar[str]
    n_components: int
    random_state: Any
    n_jobs: int | None
    cluster: Any = None
    # The model whose topics `fit_from` begins with, while it runs.
    _first_topics: TopicModel | None = None

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        raise NotImplementedError

    @property
    def _fits_on_cluster(self) -> bool:
        return False

    def prepared(self, corpus: Corpus, monitor: Monitor | None = None) -> Corpus:
        """The corpus with all that a fit would add to it, so that several fits add it only once."""
        return corpus

    def fit(self, X: Any, y: Any = None, monitor: Monitor | None = None) -> Self:
        """Find the topics, which are then in `model_`. `monitor` receives the progress."""
        unattended = monitor is None  # An interface gives its own notes.
        monitor, seed = monitor or Monitor(), seed_from(self.random_state)
        topic_count(self.n_components)
        with announcing_compilation(monitor.note), Workers(self.n_jobs) as workers:
            corpus = self._corpus(X)
            if not len(corpus.words):
                raise CorpusError("The documents have no words, so there are no topics to find.")
            corpus = self.prepared(corpus, monitor)
            mixed = None if hasattr(self, "dictionary") else mixed_language_note(corpus)
            if mixed and unattended:
                warnings.warn(mixed, stacklevel=2)
            if self.cluster is not None and not self._fits_on_cluster:
                (warnings.warn if unattended else monitor.note)(_ON_ONE_MACHINE)
            elif self.cluster is not None and corpus.n_tokens < _FEWEST_TOKENS_ON_CLUSTER:
                (warnings.warn if unattended else monitor.note)(_TOO_SMALL_FOR_CLUSTER)
            model = self._fit(corpus, seed, workers, monitor)
            if reason := why_no_structure(corpus):
                (warnings.warn if unattended else monitor.note)(f"No structure found: {reason}.")
                model = model.with_parts(model.fit | {"lacks_structure": True})
            model = with_names(replace(model, recipe=corpus.recipe), corpus)
        self._keep(model, corpus, seed)
        return self

    def fit_from(self, start: TopicModel, corpus: Corpus, monitor: Monitor | None = None) -> Self:
        """`fit`, from the topics of a model of the same documents, in the same order.

        Only the kinds in `STARTING_KINDS` can. `Project.switch` also keeps the ids and names.
        """
        if self.kind not in STARTING_KINDS:
            raise SettingError(
                f"The {self.kind} model finds its own topics. Those that can start from yours "
                f"are {', '.join(STARTING_KINDS)}."
            )
        if corpus.vocabulary != start.vocabulary or len(corpus) != len(start.doc_lengths):
            raise CorpusError("This needs the corpus that the first model was fitted to.")
        self.n_components, self._first_topics = start.n_topics, start
        try:
            return self.fit(corpus, None, monitor)
        finally:
            del self._first_topics

    def _keep(self, model: TopicModel, corpus: Corpus, seed: int) -> None:
        """Make this the fitted model, with a record of how it was made."""
        arguments = {**self.get_params(deep=False), "random_state": seed}
        settings = as_json({name: arguments[name] for name in arguments if name not in _WHERE})
        self.model_ = replace(model, kind=self.kind, settings=settings, recipe=corpus.recipe)

    def transform(self, X: Any) -> Array:
        """Documents by topics: each one's proportions. Unknown words are skipped.

        A document with no known word has no topics: its row is all zeros, and a warning counts
        such rows.
        """
        model = self._fitted()
        corpus = encoded_like(model, self._corpus(X, model), self.n_jobs, cluster=self.cluster)
        inferred = infer(model, corpus, self.n_jobs, cluster=self.cluster)
        if not isinstance(X, Corpus):  # Texts that were cut into passages still get a row each.
            inferred = inferred.rolled_up(corpus.parents)
        return transformed(inferred)

    def fit_transform(self, X: Any, y: Any = None, monitor: Monitor | None = None) -> Array:
        """`fit`, then the proportions of the same documents."""
        return transformed(self.fit(X, y, monitor).model_)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A name for each column of `transform`, such as `lda0`.

        `input_features` is checked only if the fit was on a matrix. Texts come in one column,
        however many words they have.
        """
        vocabulary = self._fitted().vocabulary
        is_of_matrix = hasattr(self, "feature_names_in_") or vocabulary == _numbered(
            len(vocabulary)
        )
        names: Array = super().get_feature_names_out(input_features if is_of_matrix else None)
        return names

    def score(self, X: Any, y: Any = None) -> float:
        """The log likelihood of half of each document, given the other half. Higher is better."""
        held_out = completion(self._fitted(), self._corpus(X, self.model_), n_jobs=self.n_jobs)
        return held_out.log_likelihood

    def perplexity(self, X: Any) -> float:
        """`score` as a number of equally likely words. Lower is better."""
        held_out = completion(self._fitted(), self._corpus(X, self.model_), n_jobs=self.n_jobs)
        return held_out.perplexity

    @property
    def components_(self) -> Array:
        """Topics by words: expected counts plus the prior, as in scikit-learn."""
        return self._fitted().word_weights.astype(np.float64)

    @property
    def n_iter_(self) -> int:
        """The sweeps or passes that the fit made."""
        return int(self._fitted().fit.sweeps)

    @property
    def _n_features_out(self) -> int:
        return self._fitted().n_topics

    def _fitted(self) -> TopicModel:
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _corpus(self, X: Any, model: TopicModel | None = None) -> Corpus:
        """`X` as a corpus: a new one, or one that is read as the model's own was."""
        X = list(X) if isinstance(X, Iterator) else X
        if not isinstance(X, Corpus) and is_matrix(X):
            return self._from_counts(X, None if model is None else model.vocabulary)
        if isinstance(X, str | bytes):
            raise InputError(
                "Give a list of documents, not one string. Read a file with themery.read."
            )
        if model is not None:
            known = X if isinstance(X, Corpus) else None
            if model.vocabulary == _numbered(len(model.vocabulary)) and (
                known is None or known.vocabulary != model.vocabulary
            ):
                raise InputError(
                    "This model was fitted on counts with no words, so it takes only such counts. "
                    "To give it text, fit it on Corpus.from_counts(matrix, vocabulary)."
                )
            if known is not None:
                return matched_to(model, known)
            return read_for(model, X, paths=False)
        if not isinstance(X, Corpus):
            has_tokens = isinstance(first_entry(X), list | tuple | np.ndarray)
            X = text.from_tokens(X) if has_tokens else text.from_texts(X)
        self.__dict__.pop("feature_names_in_", None)
        self.n_features_in_ = len(X.vocabulary)
        corpus: Corpus = X
        return corpus

    def _from_counts(self, X: Any, vocabulary: Vocabulary | None) -> Corpus:
        try:
            counts = validate_data(self, X, reset=vocabulary is None, accept_sparse="csr")
            check_non_negative(counts, type(self).__name__)
        except ValueError as error:
            hint = " To read a table of texts, use themery.read." if hasattr(X, "columns") else ""
            cause = re.sub(r"(to float: .{40}).+", r"\1...", str(error))  # It quotes a whole text.
            raise InputError(f"These are not counts: {cause}{hint}") from error
        if vocabulary is not None:
            return self._of_counts(counts, vocabulary)
        words = getattr(self, "feature_names_in_", _numbered(counts.shape[1]))
        return self._of_counts(counts, words)

    def _of_counts(self, counts: Any, words: Any) -> Corpus:
        return text.from_counts(counts, words)

    def __getstate__(self) -> dict[str, Any]:
        """A Dask client cannot be copied or pickled, so it travels as its scheduler's address."""
        return {**super().__getstate__(), "cluster": address_of(self.cluster)}

    def __sklearn_clone__(self) -> Self:
        twin: Self = BaseEstimator.__sklearn_clone__(copy(self))
        twin.cluster = self.cluster
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


def transformed(model: TopicModel, normalize: bool = True) -> Array:
    """The model's documents by topics, with zeros for a document that has no known word.

    The prior would pass for a finding, and NaN would stop the next step of a pipeline.
    """
    # A twin makes the table, so that the model does not keep a second copy.
    table = replaced(model).doc_topic if normalize else model.doc_mix()
    empty = np.flatnonzero(model.doc_lengths == 0)
    if not len(empty):
        return table
    rows = ", ".join(map(str, empty[:_ROWS_NAMED]))
    if len(empty) > _ROWS_NAMED:
        rows += ", ..."
    warnings.warn(
        f"The model knows no word of {counted(len(empty), 'document')} of {len(table):,} "
        f"(row {rows}). Such a document has no topics, so its row is all zeros.",
        stacklevel=4,  # Past the method, and scikit-learn's wrapper for `set_output`.
    )
    table[empty] = 0
    return table


def _numbered(n_words: int) -> list[str]:
    """Stand-ins for the words of a bare matrix."""
    return [f"x{column}" for column in range(n_words)]


def first_entry(X: Iterable[Any]) -> Any:
    """The first document that is not blank."""
    for entry in X:
        if isinstance(entry, str) or (hasattr(entry, "__len__") and len(entry)):
            return entry
    return None


def is_matrix(X: Any) -> bool:
    """Whether `X` is meant as counts, rather than as strings or token lists."""
    if issparse(X) or len(getattr(X, "shape", ())) == 2 or not isinstance(X, Iterable):
        return True
    if getattr(getattr(X, "dtype", None), "kind", "O") in "biufc":
        return True
    entry = first_entry(X)
    return isinstance(entry, list | tuple | np.ndarray) and not isinstance(entry[0], str)
