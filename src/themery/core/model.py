"""A fitted model: what every kind of estimator returns, and every view reads."""

from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import polars as pl

from themery.core.arrays import Array, chosen_rows, largest, normalise_rows
from themery.core.documents import Parents
from themery.core.errors import SettingError, UnknownError
from themery.core.lazy_arrays import deferrable, held, replaced
from themery.core.mmap import release
from themery.core.naming import (
    ByTopicPart,
    DescriptionsPart,
    PhrasesPart,
    QuotationsPart,
    WrittenPart,
)
from themery.core.parts import Part, as_part
from themery.core.parts.common import AssignmentsPart, ConstraintsPart, FitPart, LanguagesPart
from themery.core.parts.interpretation import Interpretation
from themery.core.sizes import SIZES
from themery.core.vocabulary import Vocabulary
from themery.core.word_forms import FORMS_A_WORD, first_forms

if TYPE_CHECKING:
    from themery.core.corpus import Corpus

Wanted = TypeVar("Wanted")

NO_TOPIC = -1
MAX_TOPICS = 10_000
# A topic's own word is so many times as common there as in the rest, and has so many tokens there.
_OWN_WORD_RATIO, _OWN_WORD_TOKENS, _CANDIDATES_A_WORD = 4, 5, 5


@deferrable("doc_weights")
@dataclass(frozen=True, eq=False, repr=False)
class TopicModel:
    """Topics, and the documents' shares of them. It never changes: an edit makes a new one.

    Weights are held unnormalised, so that an edit which touches few tokens changes few numbers.
    Those of a `signed` model are loadings, and scores times `doc_lengths`. What needs shares reads
    `word_shares`, `proportions` or `doc_mix`, which are never negative.

    A large project's `doc_weights` and large parts stay on disk until they are first used.
    `weights_of`, `proportions` and `batches` read only the rows that they need.

    Attributes:
        vocabulary: The words, in the order of `topic_word`'s columns.
        topic_ids: The topics, in the order of every topic axis. Edits never renumber them.
        word_weights: Topics by words, float32, prior included.
        doc_weights: Documents by topics, float32: the expected tokens of each topic, no prior.
        doc_prior: α for each topic.
        doc_lengths: The tokens of each document that the model knows.
        word_counts: The tokens of each word in the corpus that was fitted.
        kind: The name of the estimator in the registry.
        settings: The estimator's arguments, as JSON values.
        recipe: The corpus's recipe, for reading new text.
        names: The names that the user gave to topics.
        parts: What only some models have, such as `assignments` or `fit`. Each is a `Part`, or is
            made one.
    """

    vocabulary: Vocabulary
    topic_ids: list[int]
    word_weights: Array
    doc_weights: Array
    doc_prior: Array
    doc_lengths: Array
    word_counts: Array
    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    recipe: dict[str, Any] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    parts: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Kernels check no bounds, so nothing misshapen may get past this point.
        topics, words, docs = len(self.topic_ids), len(self.vocabulary), len(self.doc_lengths)
        arrays = (self.word_weights, held(self, "doc_weights"), self.doc_prior, self.word_counts)
        expected = [(topics, words), (docs, topics), (topics,), (words,)]
        if [array.shape for array in arrays] != expected or len(set(self.topic_ids)) < topics:
            raise SettingError("The model's weights do not match its topics, words and documents.")
        vars(self)["parts"] = {key: as_part(key, part) for key, part in self.parts.items()}

    @classmethod
    def without_proportions(
        cls, corpus: "Corpus", word_weights: Array, doc_prior: Array, parts: dict[str, Any]
    ) -> "TopicModel":
        """The topics of a new fit, before its documents' shares of them are found."""
        topic_ids = list(range(len(word_weights)))
        nothing = np.broadcast_to(np.float32(0), (len(corpus), len(topic_ids)))
        arrays = word_weights, nothing, doc_prior, corpus.lengths, corpus.word_counts
        return cls(corpus.vocabulary, topic_ids, *arrays, kind="", parts=parts)

    def __repr__(self) -> str:
        return (
            f"<TopicModel ({self.kind}) of {self.n_topics} topics, {len(self.vocabulary):,} words, "
            f"{len(self.doc_lengths):,} documents>"
        )

    def _repr_html_(self) -> str:
        from themery.views.notebook import model_html

        return model_html(self)

    @property
    def n_topics(self) -> int:
        return len(self.topic_ids)

    def position(self, topic: int) -> int:
        """Where a topic id stands on the topic axes."""
        if topic not in self.topic_ids:
            known = ", ".join(map(str, self.topic_ids[:60]))
            if self.n_topics > 60:
                known += ", ..."
            raise UnknownError(f"There is no topic {topic!r}. The topics are {known}.")
        return self.topic_ids.index(topic)

    def part(self, kind: type[Wanted]) -> Wanted | None:
        """The model's part of this class, if it has one."""
        return next((part for part in self.parts.values() if isinstance(part, kind)), None)

    def with_parts(self, *parts: Part) -> "TopicModel":
        """The same model with these parts too, each in place of any with its key."""
        return replaced(self, parts=self.parts | {part.key: part for part in parts})

    def without_part(self, kind: type[Part]) -> "TopicModel":
        kept = {key: part for key, part in self.parts.items() if not isinstance(part, kind)}
        return replaced(self, parts=kept)

    @property
    def interpretation(self) -> Interpretation:
        """How the weights are read."""
        return self.part(Interpretation) or Interpretation()

    @property
    def fit(self) -> FitPart:
        """How the fit went. It is empty if that is not known."""
        return self.part(FitPart) or FitPart(**{})

    @property
    def assignments(self) -> AssignmentsPart | None:
        """Each token's topic, if the model was sampled and its documents are those of the fit."""
        return self.part(AssignmentsPart)

    @property
    def constraints(self) -> ConstraintsPart:
        """What edits have asked of a sampled model."""
        return self.part(ConstraintsPart) or ConstraintsPart()

    @property
    def languages(self) -> LanguagesPart | None:
        """What ties the languages together, if each topic has words in several."""
        return self.part(LanguagesPart)

    @property
    def translations(self) -> Array:
        """The word ids of each pair of translations that the model ties together."""
        pairs = self.languages.pairs if self.languages else ()
        return np.asarray(pairs, np.int64).reshape(-1, 2)

    @property
    def has_pictures(self) -> bool:
        """Whether the words are patches of pictures."""
        return self.interpretation.of_pictures

    @property
    def signed(self) -> bool:
        """Whether the topics are axes, with loadings and scores in place of probabilities."""
        return self.interpretation.signed

    def require_probabilities(self, needed_by: str) -> None:
        if self.signed:
            raise SettingError(
                f"This {self.kind} model's topics are axes, with signed loadings and no "
                f"probabilities, so it has no {needed_by}."
            )

    @cached_property
    def topic_word(self) -> Array:
        """Topics by words: p(word | topic), within each language. If `signed`, the loadings."""
        return self.interpretation.topic_word(self)

    @cached_property
    def topic_word_totals(self) -> Array:
        """Each word's `topic_word`, summed over the topics."""
        return np.asarray(self.topic_word.sum(axis=0))

    @cached_property
    def word_shares(self) -> Array:
        """`topic_word`; or, if `signed`, its squares, which sum to 1 as well."""
        return self.interpretation.word_shares(self)

    @cached_property
    def doc_topic(self) -> Array:
        """Documents by topics: p(topic | document). An empty document has the prior's mean.

        If `signed`, the scores.
        """
        table = np.empty((len(self.doc_lengths), self.n_topics))
        for rows, batch in self.batches():
            table[rows] = self.interpretation.doc_topic(batch)
        return table

    def weights_of(self, rows: Array | slice) -> Array:
        """These rows of `doc_weights`."""
        return np.asarray(held(self, "doc_weights")[chosen_rows(rows, len(self.doc_lengths))])

    def take(self, rows: Array | slice) -> "TopicModel":
        """The same topics over just these documents."""
        bans = [(topic, at) for topic, places in self._bans_in(rows).items() for at in places]
        return self.with_documents(self.weights_of(rows), self.doc_lengths[rows], bans)

    def batches(self) -> Iterator[tuple[slice, "TopicModel"]]:
        """Ranges of rows, each with `take` of it: a pass over any number of documents."""
        step = max(1, SIZES.model_batch_cells // max(1, self.n_topics))
        for start in range(0, len(self.doc_lengths), step):
            rows = slice(start, min(start + step, len(self.doc_lengths)))
            yield rows, (batch := self.take(rows))
            release(batch.doc_weights)

    def proportions(self, rows: Array | slice = slice(None)) -> Array:
        """These rows of `doc_topic`; or, if `signed`, each topic's part of the squared scores."""
        return normalise_rows(self.doc_mix(rows))

    def proportions_of(self, topic: int) -> Array:
        """One topic's column of `proportions`."""
        place = self.position(topic)
        mix = self.interpretation.doc_mix(self.doc_weights[:, place], self.doc_prior[place])
        mix[self._bans_in(slice(None)).get(topic, [])] = 0
        return np.divide(mix, self._totals, out=np.zeros(len(mix)), where=self._totals > 0)

    @cached_property
    def _totals(self) -> Array:
        totals = np.empty(len(self.doc_lengths))
        for rows, batch in self.batches():
            totals[rows] = np.ascontiguousarray(batch.doc_mix(), float).sum(axis=1)
        return totals

    @property
    def document_bans(self) -> list[tuple[int, int]]:
        """The topic and the row of each document that the user has removed from a topic."""
        return [(topic, row) for topic, row in self.constraints.document_bans]

    def _bans_in(self, rows: Array | slice) -> dict[int, list[int]]:
        """For each topic that has bans, their places among these rows."""
        if not (bans := self.document_bans):
            return {}
        if isinstance(chosen := chosen_rows(rows, len(self.doc_lengths)), slice):
            chosen = np.arange(*chosen.indices(len(self.doc_lengths)))
        return {
            topic: np.flatnonzero(np.isin(chosen, [row for k, row in bans if k == topic])).tolist()
            for topic in {topic for topic, _ in bans}
        }

    def doc_mix(self, rows: Array | slice = slice(None)) -> Array:
        """`proportions`, unnormalised. Not even α is left where there is a ban."""
        mix = self.interpretation.doc_mix(self.weights_of(rows), self.doc_prior)
        for topic, places in self._bans_in(rows).items():
            mix[places, self.position(topic)] = 0
        return mix

    @cached_property
    def main_topics(self) -> Array:
        """The id of each document's largest topic; `NO_TOPIC` when it has no known word."""
        best = np.empty(len(self.doc_lengths), np.intp)
        for rows, batch in self.batches():
            best[rows] = self.interpretation.main_positions(batch)
        return np.where(self.doc_lengths > 0, np.array(self.topic_ids)[best], NO_TOPIC)

    @cached_property
    def shares(self) -> Array:
        """Each topic's mean proportion over the documents that have a known word."""
        sums = np.zeros(self.n_topics)
        for _, batch in self.batches():
            shares = batch.proportions()
            shares[batch.doc_lengths == 0] = 0
            shares[0] += sums  # Rows are added in order, so the batches' size changes no bit.
            sums = shares.sum(axis=0)
        return sums / max(1, int(np.count_nonzero(self.doc_lengths)))

    @cached_property
    def topic_tokens(self) -> Array:
        """The expected tokens of each topic."""
        sums = np.zeros(self.n_topics)
        for _, batch in self.batches():
            sums += batch.doc_weights.sum(axis=0, dtype=np.float64)
        return sums

    def top_word_ids(self, topic: int, n: int = 10, language: str | None = None) -> Array:
        """The ids of `top_words`."""
        if not any(part.prefers_own_words for part in self.parts.values()):
            return self.likeliest_word_ids(topic, n, language)
        ids = self.likeliest_word_ids(topic, _CANDIDATES_A_WORD * n, language)
        is_own = self._is_own(topic, ids, language) | np.isin(ids, self._placed_words(topic))
        is_own[:1] = True
        return np.asarray(ids[np.sort(np.argsort(~is_own, kind="stable")[:n])])

    def _is_own(self, topic: int, ids: Array, language: str | None) -> Array:
        here, everywhere = self.word_weights[self.position(topic)], self._word_totals
        words = self.vocabulary.of_language(language)
        size = float(here[words].sum())
        elsewhere = (everywhere[ids] - here[ids]) / max(float(everywhere[words].sum()) - size, 1)
        return np.asarray(
            here[ids] >= np.maximum(_OWN_WORD_RATIO * size * elsewhere, _OWN_WORD_TOKENS)
        )

    @cached_property
    def _word_totals(self) -> Array:
        return np.asarray(self.word_weights.sum(axis=0))

    def _placed_words(self, topic: int) -> list[int]:
        """Those that the user put in the topic, and those that they put them above."""
        ranks = (rank for rank in self.constraints.get("promises", ()) if rank[0] == topic)
        return [word for rank in ranks for word in rank[1:3] if word is not None]

    def likeliest_word_ids(self, topic: int, n: int = 10, language: str | None = None) -> Array:
        """The ids of a topic's likeliest words, best first, with one form of each word."""
        ids = self.vocabulary.of_language(language)
        weights = self.word_weights[self.position(topic), ids]
        best = largest(weights, FORMS_A_WORD * n)
        return self.distinct_words(topic, ids[best[weights[best] > 0]])[:n]

    def distinct_words(self, topic: int, ids: Array) -> Array:
        """A topic's ranked words without later forms of the same word: *year*, but not *years*.

        Tokens and counts that were given are taken as they are. So is a word that the user placed.
        """
        if self.recipe.get("verbatim", True) or self.recipe.get("tokenizer"):
            return ids
        codes, only = self.vocabulary.languages, self.recipe["rules"][0]["language"]
        words = ((self.vocabulary[word], codes[word] if codes else only) for word in ids.tolist())
        placed = [word for k, word, *_ in self.constraints.get("promises", ()) if k == topic]
        return np.asarray(ids[np.array(first_forms(words), bool) | np.isin(ids, placed)])

    def top_words(self, topic: int, n: int = 10, language: str | None = None) -> list[str]:
        """A topic's leading words, the likeliest first.

        The standard model passes over a word that is not far commoner here than in the other
        topics, unless it is the likeliest or the user placed it. `ranked_words` has other orders.
        """
        return [self.vocabulary[word] for word in self.top_word_ids(topic, n, language).tolist()]

    def opposite_words(self, topic: int, n: int = 10) -> list[str]:
        """The words at the negative end of a `signed` model's topic, the furthest first."""
        weights = -self.word_weights[self.position(topic)]
        # Rounding leaves specks below zero even where no word truly is.
        least = 1e-3 * np.abs(weights).max()
        return [self.vocabulary[word] for word in largest(weights, n) if weights[word] > least]

    def name(self, topic: int) -> str:
        """A topic's name: the user's, or a language model's, or one drawn from its documents.

        A model that has none of these goes by three words that set the topic apart.

        Example:
            `model.name(3)` gives "Lost or stolen card".
        """
        return self._given_name(topic) or self.interpretation.topic_name(self, topic)

    def has_name(self, topic: int) -> bool:
        """Whether the topic's `name` is more than a list of its words."""
        return bool(self._given_name(topic))

    def _given_name(self, topic: int) -> str | None:
        self.position(topic)
        written, drawn = (self._entry(kind, topic) or {} for kind in (WrittenPart, PhrasesPart))
        return self.names.get(topic) or written.get("name") or drawn.get("name")

    def description(self, topic: int) -> str:
        """A sentence on a topic: the user's, or a language model's, or a typical quotation.

        A quotation comes in quotation marks. The sentence is empty if there is none.

        Example:
            `model.description(3)` gives "“I think my card was stolen.”"
        """
        self.position(topic)
        written = (self._entry(WrittenPart, topic) or {}).get("description")
        own, quotation = self._entry(DescriptionsPart, topic), self._entry(QuotationsPart, topic)
        return str(own or written or quotation or "")

    def writer(self, topic: int) -> str | None:
        """The language model that wrote the topic's `name` or `description`, if one did."""
        written = self._entry(WrittenPart, topic) or {}
        shows_name = written.get("name") and topic not in self.names
        shows_description = written.get("description") and not self._entry(DescriptionsPart, topic)
        return str(written["writer"]) if shows_name or shows_description else None

    def _entry(self, kind: type[ByTopicPart], topic: int) -> Any:
        part = self.part(kind)
        return None if part is None else part.entry(topic)

    def own_columns(self, corpus: "Corpus", passages: bool = False) -> dict[str, pl.Series]:
        """What the parts add to a table of the documents, such as a prediction for each."""
        columns: dict[str, pl.Series] = {}
        for part in self.parts.values():
            columns |= part.document_columns(self, corpus, passages)
        return columns

    def renamed(self, names: dict[int, str]) -> "TopicModel":
        """The same model with other names. Nothing is read or worked out again."""
        model = copy(self)
        vars(model).update(names=names, _rolled=None)
        return model

    def with_documents(
        self, doc_weights: Array, doc_lengths: Array, bans: Iterable[tuple[int, int]] = ()
    ) -> "TopicModel":
        """The same topics over other documents, whose `document_bans` are `bans`."""
        carried = {key: part.over_documents(bans) for key, part in self.parts.items()}
        parts = {key: part for key, part in carried.items() if part is not None}
        return replaced(self, doc_weights=doc_weights, doc_lengths=doc_lengths, parts=parts)

    def rolled_up(self, parents: Parents | None) -> "TopicModel":
        """The same topics over the input documents, when the rows are passages cut from them."""
        if parents is None:
            return self
        if (kept := vars(self).get("_rolled")) is None or kept[0] is not parents:
            kept = vars(self)["_rolled"] = parents, self._summed(parents)
        return kept[1]

    def _summed(self, parents: Parents) -> "TopicModel":
        weights = np.zeros((len(parents.documents), self.n_topics), np.float32)
        for rows, batch in self.batches():
            cells = parents.rows[rows, None] * np.int64(self.n_topics) + np.arange(self.n_topics)
            np.add.at(weights.ravel(), cells.ravel(), batch.doc_weights.ravel())
        lengths = np.bincount(parents.rows, self.doc_lengths, len(weights)).astype(np.int64)
        # A document is out of a topic when all of its passages that have words are.
        filled = self.doc_lengths > 0
        passages = np.bincount(parents.rows[filled], minlength=len(weights))
        out = Counter((k, int(parents.rows[row])) for k, row in self.document_bans if filled[row])
        bans = [ban for ban, count in out.items() if count == passages[ban[1]]]
        return self.with_documents(weights, lengths, bans)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model to one file, which `themery.load` reads.

        Without `overwrite`, only a saved model is replaced.
        """
        from themery.store import save

        save(self, path, overwrite=overwrite)
