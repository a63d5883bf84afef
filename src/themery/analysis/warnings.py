"""Plain warnings on each topic, from the detectors in `faults`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from themery.analysis import faults
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.structure import why_no_structure

if TYPE_CHECKING:
    from themery.analysis.stability import Stability

# Each has a topic, a code, a reason and the evidence.
_Findings = Iterator[tuple[int, str, str, dict[str, Any]]]

# Each code, and the few words that stand for it in a table or on a badge.
TITLES = {
    "no-structure": "no structure found",
    "unused": "hardly used",
    "one-document": "mostly one document",
    "duplicate": "nearly the same as another topic",
    "mixed": "mixes two themes",
    "background": "background words",
    "unstable": "not found again with another seed",
}


@dataclass(frozen=True)
class TopicWarning:
    """`code` is a key of `TITLES`, `text` a sentence for a reader, and `evidence` JSON values."""

    code: str
    text: str
    evidence: dict[str, Any]

    @property
    def title(self) -> str:
        return TITLES[self.code]


def topic_warnings(
    model: TopicModel, corpus: Corpus, stability: "Stability | None" = None
) -> dict[int, list[TopicWarning]]:
    """Every topic's warnings; a sound topic has an empty list. Nothing is refitted.

    `stability` adds the topics that other seeds did not find. A project keeps one: see
    `themery.project.judging.project_warnings`.
    """
    faults.check_same_documents(model, corpus)
    warnings: dict[int, list[TopicWarning]] = {topic: [] for topic in model.topic_ids}
    # Axes are meant to mix themes and share words.
    found = () if model.signed else _findings(model, corpus)
    for topic, code, reason, evidence in (
        *_chance(model, corpus),
        *found,
        *_unstable(model, stability),
    ):
        title = TITLES[code].capitalize()
        warnings[topic].append(TopicWarning(code, f"{title}: {reason}.", evidence))
    return warnings


def _chance(model: TopicModel, corpus: Corpus) -> _Findings:
    if reason := why_no_structure(corpus):
        for topic in model.topic_ids:
            yield topic, "no-structure", reason, {}


def _few(words: Sequence[str]) -> str:
    return ", ".join(words[:4])


def _findings(model: TopicModel, corpus: Corpus) -> _Findings:
    tokens, unused = model.topic_tokens, faults.unused_topics(model)
    for topic in unused:
        count = round(float(tokens[model.position(topic)]))
        reason = f"it accounts for about {count:,} of {tokens.sum():,.0f} words"
        yield topic, "unused", reason, {"tokens": count}
    narrow = faults.one_document_topics(model, corpus)
    for one in narrow:
        reason = f"{one.share:.0%} of its words are in document {one.document}"
        yield one.topic, "one-document", reason, {"document": one.document, "share": one.share}
    repeated = set()
    for pair in faults.near_duplicates(model):
        for topic, other in (pair.topics, pair.topics[::-1]):
            if topic not in repeated:
                repeated.add(topic)
                evidence = {"other": other, "overlap": pair.overlap, "words": pair.words}
                yield topic, "duplicate", f"topic {other} also has {_few(pair.words)}", evidence
    for chain in faults.chained_topics(model, corpus):
        one_side, other_side = map(_few, chain.groups)
        reason = f"“{one_side}” and “{other_side}” seldom appear together"
        yield chain.topic, "mixed", reason, {**asdict(chain), "groups": list(chain.groups)}
    for thin in faults.background_topics(model):
        reason = "it is a little of many documents, and the subject of few"
        yield thin.topic, "background", reason, {"focus": thin.focus, "words": thin.words}


def _unstable(model: TopicModel, stability: "Stability | None") -> _Findings:
    unused = [] if model.signed else faults.unused_topics(model)
    for lost in stability.lost_topics(model) if stability else ():
        if lost["topic"] not in unused:
            reason = f"{lost['found']} of {lost['runs']} other fits had a topic like it"
            yield lost["topic"], "unstable", reason, lost
