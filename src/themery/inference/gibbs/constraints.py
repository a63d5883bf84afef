"""What a user has asked of a sampled model. It is kept with the model, and binds every sweep."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from themery.core.model import TopicModel
from themery.core.parts.common import ConstraintsPart

# How many words a topic is shown with. Seeds are kept among them.
SHOWN = 10


class RankConstraint(NamedTuple):
    """In this topic, the word ranks above the word `above`.

    Or, when that is None, fewer than `within` words that have no constraint rank above it.
    """

    topic: int
    word: int
    above: int | None = None
    within: int = 1


def seed_ranks(topic: int, words: Collection[int]) -> list[RankConstraint]:
    return [RankConstraint(topic, word, within=max(1, SHOWN + 1 - len(words))) for word in words]


@dataclass
class Constraints:
    """Words are ids, documents are rows, and topics are ids.

    Attributes:
        next_topic: The lowest id that has never been used.
        rounds: How many edits have sampled, so that each has its own random numbers.
        word_bans, document_bans: (topic, word) and (topic, row) pairs that hold no token.
        link_bans: Word bans that serve a link, and are lifted with it.
        boosts: The least tokens to add to a (topic, word)'s prior that meet `ranks`.
    """

    next_topic: int
    rounds: int = 0
    merged: bool = True
    must: list[list[int]] = field(default_factory=list)
    cannot: list[list[int]] = field(default_factory=list)
    stop_words: list[int] = field(default_factory=list)
    word_bans: set[tuple[int, int]] = field(default_factory=set)
    link_bans: set[tuple[int, int]] = field(default_factory=set)
    document_bans: set[tuple[int, int]] = field(default_factory=set)
    ranks: list[RankConstraint] = field(default_factory=list)
    boosts: dict[tuple[int, int], float] = field(default_factory=dict)

    @classmethod
    def of(cls, model: TopicModel) -> Self:
        """A copy of the model's own, free to change."""
        part = model.part(ConstraintsPart)
        if part is None:
            return cls(max(model.topic_ids) + 1)
        return cls(
            part["next_topic"],
            part["rounds"],
            part["merged"],
            [list(words) for words in part["must"]],
            [list(words) for words in part["cannot"]],
            list(part["stop_words"]),
            {(topic, word) for topic, word in part["word_bans"]},
            {(topic, word) for topic, word in part["link_bans"]},
            {(topic, row) for topic, row in part["document_bans"]},
            [RankConstraint(*values) for values in part["promises"]],
            {(topic, word): amount for topic, word, amount in part["boosts"]},
        )

    def as_part(self) -> ConstraintsPart:
        part = dict(vars(self))
        for name in ("word_bans", "link_bans", "document_bans"):
            part[name] = sorted(map(list, part[name]))
        # Stored models call the rank constraints promises.
        part["promises"] = [list(rank) for rank in part.pop("ranks")]
        part["boosts"] = sorted([*place, amount] for place, amount in self.boosts.items())
        return ConstraintsPart(**part)

    @property
    def _bans(self) -> tuple[set[tuple[int, int]], ...]:
        return self.word_bans, self.link_bans, self.document_bans

    def allow(self, topic: int, words: Collection[int]) -> None:
        for bans in (self.word_bans, self.link_bans):
            bans.difference_update((topic, word) for word in words)

    def release(self, topic: int, words: Collection[int]) -> None:
        """Drop these words' rank constraints in this topic."""
        self.ranks = [p for p in self.ranks if p.topic != topic or p.word not in words]
        for word in words:
            self.boosts.pop((topic, word), None)

    def unlink(self, words: Collection[int], among: bool) -> bool:
        """Take these words out of every link or, with `among`, those that hold two of them."""
        before = self.must, self.cannot
        least = 2 if among else 1
        self.must = _without(self.must, words, least)
        self.cannot = _without(self.cannot, words, least)
        changed = before != (self.must, self.cannot)
        if changed:
            self.link_bans -= {(topic, word) for topic, word in self.link_bans if word in words}
        return changed

    def inherit(self, child: int, parent: int) -> None:
        for bans in self._bans:
            bans |= {(child, item) for topic, item in bans if topic == parent}

    def merge(self, keep: int, absorb: int) -> None:
        """A ban stays only if both topics had it. The absorbed topic's ranks lapse."""
        for bans in self._bans:
            bans -= {(keep, item) for _, item in bans if (absorb, item) not in bans}
        self.drop(absorb)

    def drop(self, topic: int) -> None:
        for bans in self._bans:
            bans -= {ban for ban in bans if ban[0] == topic}
        self.release(topic, {rank.word for rank in self.ranks})


def _without(links: list[list[int]], words: Collection[int], least: int) -> list[list[int]]:
    """The links that are left when those with at least `least` of the words lose them."""
    kept = []
    for link in links:
        rest = [word for word in link if word not in words]
        kept.append(rest if len(link) - len(rest) >= least else link)
    return [link for link in kept if len(link) > 1]
