"""A proposed tree over any model's topics, from the words that they share."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from themery.analysis.hierarchy import shown_topics
from themery.analysis.warnings import own_word_shares
from themery.core.arrays import Array, largest
from themery.core.errors import SettingError
from themery.core.model import TopicModel
from themery.core.naming import PhrasesPart

_WORDS_IN_A_NAME, _WORDS_CONSIDERED = 3, 30
_STEM_LETTERS = 4


class _Words:
    """The topics' own words, from which a branch is named."""

    def __init__(self, model: TopicModel) -> None:
        self.model = model
        self.shares = own_word_shares(model).astype(np.float32)
        self._totals = self.shares.sum(axis=0) + np.float32(1e-12)

    def name_of(self, topics: tuple[int, ...]) -> str:
        """Phrases from these topics' names; or, if they have none, a few of their words.

        Those are preferred that many of these topics use, and that the others use little.
        """
        model = self.model
        if len(topics) == 1:
            return model.name(topics[0])
        places = [model.position(topic) for topic in topics]
        ids = model.vocabulary.of_language(model.interpretation.naming_language())
        own = self.shares[places][:, ids]
        # Roots favour a word that is in several topics over one that leads just one.
        common = np.sqrt(model.shares[places]).astype(np.float32) @ np.sqrt(own)
        scores = common * np.sqrt(own.sum(axis=0) / self._totals[ids])
        if model.part(PhrasesPart):
            from themery.inference.naming.groups import group_name

            by_id = np.zeros(len(model.vocabulary))
            by_id[ids] = scores
            if name := group_name(model, topics, by_id):
                return name
        by_stem: dict[str, str] = {}
        for place in largest(scores, _WORDS_CONSIDERED).tolist():
            word = model.vocabulary[int(ids[place])].replace("_", " ")
            if scores[place] > 0 and not any(part in word for part in by_stem.values()):
                by_stem.setdefault(word[:_STEM_LETTERS], word)
        if model.has_pictures or not by_stem:
            return f"{model.name(topics[0])}, and the like"
        name = ", ".join(list(by_stem.values())[:_WORDS_IN_A_NAME])
        return name[0].upper() + name[1:]


@dataclass(frozen=True, eq=False)
class Branch:
    """A topic, or two branches joined. `topic_tree` gives the root.

    Attributes:
        topics: The ids of all its topics, the largest first.
        share: The sum of their shares.
        step: How many joins had been made once it was; 0 for a topic. Earlier ones are more alike.
        children: The two that it joins, the larger first; none for a topic.
    """

    topics: tuple[int, ...]
    share: float
    step: int
    children: tuple["Branch", ...] = field(repr=False)
    _words: _Words = field(repr=False)

    @cached_property
    def name(self) -> str:
        """A topic's name, or a few phrases that cover a branch's topics."""
        return self._words.name_of(self.topics)

    def cut(self, n: int) -> list["Branch"]:
        """The `n` branches that are left when the last joins are undone, the largest first."""
        if not 1 <= n <= len(self.topics):
            raise SettingError(f"{len(self.topics):,} topics cannot be made into {n:,}.")
        branches = [self]
        while len(branches) < n:
            last = max(branches, key=lambda branch: branch.step)
            branches.remove(last)
            branches += last.children
        return sorted(branches, key=lambda branch: -branch.share)

    def parts(self) -> list["Branch"]:
        """What a reader is shown inside it: a handful of branches, or all of a few topics."""
        count = len(self.topics)
        if count == 1:
            return []
        return self.cut(count if count <= 5 else min(round(count**0.5 + 0.5), 12))

    def outline(self, depth: int = 0) -> Iterator[tuple[int, "Branch"]]:
        """Its `parts`, and theirs in turn, in reading order and each with its depth."""
        for part in self.parts():
            yield depth, part
            yield from part.outline(depth + 1)

    def to_json(self) -> dict[str, Any]:
        """Its name, share and topics, with its `parts` in the same form."""
        parts = [part.to_json() for part in self.parts()]
        return {"name": self.name, "share": self.share, "topics": list(self.topics), "parts": parts}


def topic_tree(model: TopicModel) -> Branch:
    """Join the topics two at a time, the most alike first, until one branch holds them all.

    Two topics are alike when their words make them like the same other topics; the joins are
    Ward's. Topics that were set aside are left out, and the user's groups play no part.

    Args:
        model: Any model.

    Returns:
        The root.

    Example:
        `[(branch.name, branch.topics) for branch in topic_tree(model).cut(5)]`
    """
    from scipy.cluster.hierarchy import linkage

    words, topics = _Words(model), shown_topics(model)
    shares = dict(zip(model.topic_ids, model.shares.tolist(), strict=True))
    branches = [Branch((topic,), shares[topic], 0, (), words) for topic in topics]
    if len(topics) == 1:
        return branches[0]
    profiles = _profiles(words.shares[[model.position(topic) for topic in topics]])
    for step, (first, second, *_) in enumerate(linkage(_distances(profiles), "ward"), 1):
        pair = sorted((branches[int(first)], branches[int(second)]), key=lambda each: -each.share)
        members = sorted(pair[0].topics + pair[1].topics, key=lambda topic: -shares[topic])
        share = pair[0].share + pair[1].share
        branches.append(Branch(tuple(members), share, step, tuple(pair), words))
    return branches[-1]


def tree_distances(model: TopicModel) -> Array:
    """Topics by topics, from 0 to 1: how unlike each two are, and how late a tree joins them."""
    from scipy.cluster.hierarchy import cophenet, linkage
    from scipy.spatial.distance import squareform

    distances = _distances(_profiles(_Words(model).shares))
    heights = cophenet(linkage(distances, "ward"))
    both = distances / max(distances.max(), 1e-9) + heights / max(heights.max(), 1e-9)
    return np.asarray(squareform(both / 2))


def _profiles(shares: Array) -> Array:
    """Topics by topics: how alike their words are. A word that all topics use counts for none."""
    from scipy.special import entr

    spread = entr(shares / (shares.sum(axis=0) + np.float32(1e-12))).sum(axis=0)
    telling = np.maximum(1 - spread / np.log(len(shares)), 0).astype(np.float32)
    rows = _directions(np.sqrt(shares) * telling)
    cosines = (rows @ rows.T).astype(np.float64)
    if len(shares) < 6:  # Too few others to judge a pair by.
        return rows
    # A topic's likeness to itself would swamp the rest, so its nearest other's stands in.
    np.fill_diagonal(cosines, -1)
    np.fill_diagonal(cosines, cosines.max(axis=1))
    return _directions(cosines)


def _directions(rows: Array) -> Array:
    """Each row's direction from the mean direction."""

    def unit(rows: Array) -> Array:
        return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))

    rows = unit(rows)
    return unit(rows - rows.mean(axis=0))


def _distances(rows: Array) -> Array:
    """Between each pair of unit rows, as SciPy lists them. Rounding keeps ties as ties."""
    squares = 2 - 2 * (rows @ rows.T)[np.triu_indices(len(rows), 1)]
    return np.asarray(np.sqrt(np.maximum(squares, 0), dtype=np.float64).round(5))
