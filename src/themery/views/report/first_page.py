"""The report's first page: the main themes and the tested findings, in sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from themery.analysis.hierarchy import topic_groups
from themery.analysis.statistics.findings import ColumnFindings, Finding
from themery.analysis.warnings import TITLES
from themery.core.corpus import Corpus
from themery.core.messages import counted, one_line, row_noun
from themery.core.model import TopicModel
from themery.text.copies import find_copies
from themery.views.summaries import TopicSummary
from themery.views.templating import percent

_THEMES = 5
_CHANGES, _DIFFERENCES = 6, 6
_LONGEST_NAME, _LONGEST_DESCRIPTION = 60, 110
# A theme's share without copies is given too, if they change it by this part.
_TELLING_COPIES = 0.1
_NO_STRUCTURE = "no structure found"
# The mark keeps what follows a name in its place, if that name runs from right to left.
_LEFT_TO_RIGHT = "\u200e"


@dataclass(frozen=True)
class Sentence:
    """A `subject` and what is `said` of it.

    Attributes:
        topic: The one whose section has the quotations.
        chart: The anchor of the chart that shows it.
        aside: What follows in a lighter type.
        warnings: The titles of the topic's warnings.
    """

    subject: str
    said: str
    topic: int
    chart: str
    aside: str = ""
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Part:
    """A heading, its sentences, and a `note` on what they leave unsaid."""

    heading: str
    sentences: list[Sentence]
    note: str = ""


@dataclass(frozen=True)
class FirstPage:
    """If the topics are no better than chance, there is a `refusal` and no part."""

    parts: list[Part]
    refusal: str = ""

    @property
    def topics(self) -> set[int]:
        return {sentence.topic for part in self.parts for sentence in part.sentences}


def _name(text: str) -> str:
    return one_line(text, _LONGEST_NAME)


def _sentence(topic: TopicSummary, said: str, chart: str, aside: str = "") -> Sentence:
    warnings = [caution.title for caution in topic.cautions]
    return Sentence(_name(topic.name), said, topic.id, chart, aside, warnings)


def _is_general(model: TopicModel, topic: TopicSummary) -> bool:
    """Whether it holds words that suit any theme, and the user has not made it one by naming it."""
    is_flagged = any(caution.title == TITLES["background"] for caution in topic.cautions)
    return is_flagged and topic.id not in model.names


@dataclass(frozen=True)
class _Theme:
    """A topic or a group of them. `share` counts every document, and `alone` no copy."""

    share: float
    alone: float
    sentence: Sentence

    def stated(self, whole: str) -> Sentence:
        said = f"makes up {percent(self.share)} of {whole}"
        if abs(self.share - self.alone) > _TELLING_COPIES * self.share:
            said += f", or {percent(self.alone)} without copies"
        return replace(self.sentence, said=f"{said}.")


def _description(model: TopicModel, topic: int) -> str:
    description = one_line(model.description(topic), _LONGEST_DESCRIPTION)
    is_cut_quotation = description.startswith("“") and description.endswith("…")
    return f"{description}”" if is_cut_quotation else description


def _themes(model: TopicModel, corpus: Corpus, topics: list[TopicSummary], with_text: bool) -> Part:
    """The themes that are largest without copies, with each of the user's groups as one."""
    copies = find_copies(corpus)[:, 0]
    originals = model.take(np.delete(np.arange(len(corpus)), copies)) if len(copies) else model
    alone = dict(zip(model.topic_ids, originals.shares.tolist(), strict=True))
    # Nothing checks a group's name for rare words.
    groups = topic_groups(model) if with_text else []
    grouped = {topic for group in groups for topic in group.topics}
    themes, general = [], []
    for group in groups:
        names = one_line("; ".join(map(model.name, group.topics)), _LONGEST_DESCRIPTION)
        sentence = Sentence(_name(group.name), "", group.topics[0], "overview", names)
        themes.append(_Theme(group.share, sum(alone[topic] for topic in group.topics), sentence))
    for topic in (each for each in topics if each.id not in grouped):
        if _is_general(model, topic):
            general.append(topic)
        else:
            sentence = _sentence(topic, "", "overview", _description(model, topic.id))
            themes.append(_Theme(topic.share, alone[topic.id], sentence))
    leading = sorted(themes, key=lambda theme: -theme.alone)[:_THEMES]

    notes = []
    if len(themes) > _THEMES:
        notes.append(f"Together these make up {percent(sum(each.share for each in leading))}.")
    if general:
        share = sum(topic.share for topic in general)
        notes.append(f"General words, which suit any theme, make up {percent(share)}.")
    if len(copies):
        repeated = counted(len(copies), f"repeated {row_noun(corpus)}")
        notes.append(
            f"The shares include {repeated} (close copies, apart from very short ones), but the "
            "order does not."
        )
    whole = "the squared scores" if model.signed else "the collection"
    return Part("The main themes", [each.stated(whole) for each in leading], " ".join(notes))


def _themes_first(tested: ColumnFindings, general: set[int]) -> ColumnFindings:
    return replace(tested, found=sorted(tested.found, key=lambda each: each.topic in general))


def _shares(finding: Finding) -> list[str]:
    """The shares, with another digit if two of them would look alike."""
    written = [percent(share) for _, share in finding.shares]
    if len(set(written)) == len(written):
        return written
    return [f"{share:.2%}" for _, share in finding.shares]


def _change(finding: Finding) -> str:
    names = [name for name, _ in finding.shares]
    points = [f"{share} ({name})" for share, name in zip(_shares(finding), names, strict=True)]
    if finding.kind in ("rose", "fell"):
        return f"{finding.kind} from {points[0]} to {points[1]}."
    first, then = ("rose", "fell") if finding.kind == "peaked" else ("fell", "rose")
    return f"{first} from {points[0]} to {points[1]}, then {then} to {points[2]}."


def _difference(finding: Finding) -> str:
    (group, _), (other, _) = finding.shares
    own, rest = _shares(finding)
    against = "the rest" if other is None else f"“{_name(other)}”{_LEFT_TO_RIGHT}"
    only = "only " if finding.kind == "lower" else ""
    return f"is {only}{own} of “{_name(str(group))}”{_LEFT_TO_RIGHT}, against {rest} of {against}."


def _in_turns(found: Sequence[Finding], keys: Sequence[object], n: int) -> list[Finding]:
    """The `n` greatest, but each key's first before any key's second; then gathered by key."""
    turns = [keys[:place].count(key) for place, key in enumerate(keys)]
    places = sorted(range(len(found)), key=lambda place: turns[place])[:n]
    places.sort(key=lambda place: (keys.index(keys[place]), place))
    return [found[place] for place in places]


def _note(tested: ColumnFindings, n_shown: int, nothing: str, verb: str) -> str:
    if tested.untested:
        return f"Nothing was tested. {tested.untested}"
    if not tested.found and tested.clustered_by:
        return f"{nothing} Documents with the same {tested.clustered_by} are not independent."
    if not tested.found:
        return nothing
    n_more = len(tested.found) - n_shown
    return f"{counted(n_more, 'other topic')} {verb} too." if n_more else ""


def _changes(tested: ColumnFindings, topics: dict[int, TopicSummary]) -> Part:
    kinds = [finding.kind.replace("dipped", "peaked") for finding in tested.found]
    chosen = _in_turns(tested.found, kinds, _CHANGES)
    sentences = [_sentence(topics[f.topic], _change(f), f"trend-{f.topic}") for f in chosen]
    nothing = "No rise or fall was found that chance could not explain."
    return Part("What rose and fell", sentences, _note(tested, len(chosen), nothing, "changed"))


def _differences(
    tested: ColumnFindings, number: int, topics: dict[int, TopicSummary], n: int
) -> Part:
    chosen = _in_turns(tested.found, [finding.shares[0][0] for finding in tested.found], n)
    sentences = [
        _sentence(topics[f.topic], _difference(f), f"groups-{number}-{f.topic}") for f in chosen
    ]
    nothing = "No difference was found that chance could not explain."
    note = _note(tested, len(chosen), nothing, "differed")
    return Part(f"Where groups differ, by {_name(tested.column)}", sentences, note)


def first_page(
    model: TopicModel,
    corpus: Corpus,
    topics: list[TopicSummary],
    over_time: ColumnFindings | None,
    by_groups: Sequence[ColumnFindings],
    with_text: bool,
) -> FirstPage:
    """As many of the greatest findings as fit on a page. `topics` come largest first."""
    for caution in topics[0].cautions:
        if caution.title == _NO_STRUCTURE:
            return FirstPage([], caution.text)
    by_id = {topic.id: topic for topic in topics}
    general = {topic.id for topic in topics if _is_general(model, topic)}
    parts = [_themes(model, corpus, topics, with_text)]
    room = _DIFFERENCES
    if over_time is None:
        room += _CHANGES
    else:
        parts.append(_changes(_themes_first(over_time, general), by_id))
    for number, tested in enumerate(by_groups):
        n_shown = max(room // len(by_groups), 1)
        parts.append(_differences(_themes_first(tested, general), number, by_id, n_shown))
    return FirstPage(parts)
