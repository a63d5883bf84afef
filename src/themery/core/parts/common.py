"""The parts that several kinds of model share."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Self

import numpy as np

from themery.core.arrays import Array, normalise_rows
from themery.core.parts import Part
from themery.core.parts.interpretation import Interpretation

if TYPE_CHECKING:
    from themery.core.model import TopicModel


class FitPart(Part, key="fit"):
    """How the fit went.

    Attributes:
        trace: The objective as it rose, for each token. A correlated fit calls it `evidence`.
        topic_word_prior: β, in a fit that has one. A correlated fit calls it `word_prior`.
        lacks_structure: Whether the documents' words go together no more than by chance.
        plain_because: Why a neighbour model is plain LDA, as a clause, if it had to be.
    """

    sweeps: int
    converged: bool
    log_likelihood: float | None = None
    trace: Array | None = None
    burn_in: int | None = None
    topic_word_prior: float | None = None
    word_prior: float | None = None
    evidence: Array | None = None
    lacks_structure: bool = False
    plain_because: str | None = None


class ChainsPart(Part, key="chains"):
    """How several Gibbs chains agree.

    Attributes:
        r_hat: Gelman and Rubin's statistic on the split traces; None when it is undefined.
        distances: The other chains by topics: the Hellinger distance to the topic's match.
    """

    log_likelihoods: Array
    r_hat: float | None
    distances: Array


class AssignmentsPart(Part, key="assignments"):
    """The Gibbs sampler's last state, which edits go on from.

    Attributes:
        topics: Each token's topic id.
        routes: Each token's path through the tree prior, unless all take their first.
        groups: For each document, the set of documents whose proportions it shares.
        copies: In a model that counts each text once: each row that repeats another, beside that
            other. A copy's tokens have no topic, like a stop word's.
    """

    missing = "This needs a model that was fitted by Gibbs sampling, such as the standard one."
    editor = "gibbs"

    topics: Array
    beta: float
    routes: Array | None = None
    groups: Array | None = None
    copies: Array | None = None

    def over_documents(self, bans: Iterable[tuple[int, int]]) -> None:
        return None


class RoutesPart(Part, key="routes"):
    """A model's own tree prior, such as a dictionary's. It holds the arguments of `Routes`."""


class ConstraintsPart(Part, key="constraints"):
    """What the user has asked of a model. `Constraints` is the form for the sampler's edits.

    Attributes:
        stopped_weights: Stop words by topics: what they weighed, in a model with no assignments.
    """

    must: Sequence[Sequence[int]] = ()
    cannot: Sequence[Sequence[int]] = ()
    stop_words: Sequence[int] = ()
    stopped_weights: Array | None = None
    document_bans: Sequence[Sequence[int]] = ()

    def stopped_words(self) -> Sequence[int]:
        return self.stop_words

    def over_documents(self, bans: Iterable[tuple[int, int]]) -> Self:
        return self | {"document_bans": sorted(map(list, bans))}


class LanguagesPart(Part, Interpretation, key="languages"):
    """Topics that have words in each language.

    Attributes:
        pairs: The word ids of each pair of translations.
        method: How the sampler ties the languages together.
    """

    codes: list[str]
    pairs: Array
    method: str | None = None

    def word_shares(self, model: "TopicModel") -> Array:
        shares = np.zeros(model.word_weights.shape)
        for ids in model.vocabulary.by_language.values():
            shares[:, ids] = normalise_rows(model.word_weights[:, ids])
        return shares

    def fold_in_weights(self, model: "TopicModel") -> Array:
        return model.topic_word

    def naming_language(self) -> str:
        """A shared topic is named in one language: that of the interface, if it has it."""
        return "en" if "en" in self.codes else self.codes[0]


# A stream's trends are checked against a reading of its common words alone: the heaviest, if they
# have been seen often enough for no one document to have placed them.
COMMON_WORDS, COMMON_TOKENS = 2000, 10


class DaysPart(Part, key="days"):
    """Each day's sums of topic shares, over all the documents that a stream has taken in.

    Attributes:
        column: The column that dates the documents.
        sums, squares, mains: Days by topics: the shares, their squares, and the documents led.
        common_sums: The same as `sums`, for documents read by their common words alone.
    """

    column: str | None
    rows: int
    summed: int
    days: Array
    sizes: Array
    sums: Array
    squares: Array
    mains: Array
    common_sums: Array

    def over_documents(self, bans: Iterable[tuple[int, int]]) -> None:
        return None


class HierarchyPart(Part, key="hierarchy"):
    """How the user has arranged the topics. `analysis.hierarchy` reads it.

    Attributes:
        groups: Each group's name, with the ids of its topics. A topic is in one group at most.
        set_aside: The ids of the topics that overviews, findings and charts leave out.
        rolled_up: Whether each group's one topic stands for all that it had.
    """

    groups: Mapping[str, Sequence[int]] = MappingProxyType({})
    set_aside: Sequence[int] = ()
    rolled_up: bool = False
