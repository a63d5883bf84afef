"""Two or more coders: what each is asked next, how far they agree, and what is left to settle."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from themery.core.documents import DocumentId
from themery.core.errors import SettingError, UnknownError
from themery.core.messages import counted
from themery.labelling.agreement import alpha_interval, krippendorff_alpha
from themery.labelling.ledger import Answer, label_key
from themery.project.label_view import LabelView, Suggestion

UNNAMED = "(no name)"
# Krippendorff's own thresholds for relying on a coding, and for drawing tentative conclusions.
RELIABLE, TENTATIVE = 0.8, 0.667
LEAST_COMPARED = 20

# Answers that a person gave unprompted. An approved prediction is no opinion of theirs.
_OWN = ("assign", "audit", "second", "import")


@dataclass(frozen=True)
class Disagreement:
    """A document that coders labelled differently. `labels` are those in force."""

    document: DocumentId
    opinions: dict[str, list[str]]
    labels: list[str]


@dataclass(frozen=True)
class Agreement:
    """How far coders agreed, before any disagreement was settled.

    Attributes:
        documents, agreed: Those that two or more coded, and those given the very same labels.
        alpha: Krippendorff's, where 1 is full agreement and 0 is chance. None if it is undefined.
        low, high: Its 95% interval, from 20 documents on.
        labels: Each label's `alpha` for giving it or not, and the `documents` that anyone gave it.
        unsettled: The disagreements that nobody has settled yet.
    """

    coders: list[str]
    documents: int
    agreed: int
    alpha: float | None
    low: float | None
    high: float | None
    labels: pl.DataFrame
    unsettled: list[Disagreement]

    @property
    def summary(self) -> str:
        """The agreement in a few sentences, which name no coder."""
        if not self.documents:
            return "No document has been coded by two people yet."
        text = (
            f"Of {counted(self.documents, 'document')} coded by more than one person, "
            f"{self.agreed:,} got the same labels."
        )
        if self.alpha is None:
            return text
        text += (
            " On a scale where 0 is chance and 1 is full agreement, Krippendorff's alpha is "
            f"{self.alpha:.2f}"
        )
        if self.low is None:
            return f"{text}, but it takes {LEAST_COMPARED} documents or more to judge by."
        verdict = "too low to rely on"
        if self.alpha >= TENTATIVE:
            verdict = "good" if self.alpha >= RELIABLE else "enough for tentative conclusions"
        return f"{text} (95% interval {self.low:.2f} to {self.high:.2f}), which is {verdict}."


def opinions_by_row(view: LabelView) -> dict[int, dict[str, Answer]]:
    """Each coder's answer, for the documents that have one in force. Names match in any case."""
    found: dict[int, dict[str, Answer]] = defaultdict(dict)
    for (document, coder), answer in view.state.ledger.opinions.items():
        try:
            row = view.collection.documents.row(document)
        except UnknownError:  # Its addition was undone.
            continue
        is_current = row in view.answers and answer.checksum == view.answers[row].checksum
        if is_current and answer.how in _OWN:
            found[row][label_key(coder)] = answer
    return dict(found)


def row_apart(view: LabelView, method: str, coder: str, asked: dict[str, int]) -> int | None:
    """The row to suggest, so that coders who work at once are not given the same one.

    Args:
        asked: The row that each coder was last given, which is brought up to date.
    """
    learner, key = view.learner, label_key(coder)
    waiting = {name: row for name, row in asked.items() if row < len(learner.unseen)}
    waiting = {name: row for name, row in waiting.items() if learner.unseen[row]}
    own = waiting.pop(key, None)
    if own is not None and len(asked) > 1:  # Another's answer must not change what is on screen.
        return own
    row = learner.choose(method)
    if row in waiting.values():
        skipped = np.union1d(learner.skipped, list(waiting.values()))
        other = replace(learner, skipped=skipped).choose(method)
        row = row if other is None else other
    if row is not None:
        asked[key] = row
    return row


def second_opinion(view: LabelView, coder: str) -> Suggestion | None:
    """A random one of the documents that somebody else has coded, and this coder has not."""
    if not (key := label_key(coder)):
        raise SettingError("A second coder needs a name, to be told apart from the first.")
    opinions, ids = opinions_by_row(view), view.collection.documents.ids
    rows = [
        row
        for row, answer in view.answers.items()
        if answer.how in _OWN
        and label_key(answer.coder) != key
        and key not in opinions.get(row, {})
    ]
    if not rows:
        return None
    # The order depends on the ids alone, so that every coder is given the same sample.
    draws = [hashlib.sha256(str(name).encode()).digest() for name in ids.gather(rows)]
    _, row = min(zip(draws, rows, strict=True))
    return replace(view.suggestion(row, with_guesses=False), topic=None, label=None, labels=[])


def agreement_of(view: LabelView) -> Agreement:
    names, ids = view.state.ledger.names, view.collection.documents.ids
    # One coder's correction of another was made in sight of it, so it is no test of agreement.
    compared = {
        row: own
        for row, own in opinions_by_row(view).items()
        if len(own) > 1 and any(answer.how == "second" for answer in own.values())
    }
    units = [[frozenset(answer.labels) for answer in own.values()] for own in compared.values()]
    alpha = krippendorff_alpha(units)
    has_interval = alpha is not None and len(units) >= LEAST_COMPARED
    low, high = alpha_interval(units) if has_interval else (None, None)

    by_label = []
    for label, name in names.items():
        given = [[label in labels for labels in unit] for unit in units]
        if count := sum(map(any, given)):
            by_label.append((name, count, krippendorff_alpha(given)))

    def named(answer: Answer) -> list[str]:
        return [names[label] for label in answer.labels]

    unsettled = [
        Disagreement(
            ids[row],
            {answer.coder or UNNAMED: named(answer) for answer in own.values()},
            named(view.answers[row]),
        )
        for (row, own), unit in zip(compared.items(), units, strict=True)
        if len(set(unit)) > 1 and not _is_settled(view.answers[row], own)
    ]
    coders = {key: answer.coder for own in compared.values() for key, answer in own.items()}
    schema = {"label": pl.String, "documents": pl.Int64, "alpha": pl.Float64}
    return Agreement(
        sorted(coder or UNNAMED for coder in coders.values()),
        len(units),
        sum(len(set(unit)) == 1 for unit in units),
        alpha,
        low,
        high,
        pl.DataFrame(by_label, schema, orient="row"),
        unsettled,
    )


def _is_settled(in_force: Answer, opinions: dict[str, Answer]) -> bool:
    """Whether the answer in force came after every opinion, and is none of them."""
    if in_force.coder:
        return False
    return all(in_force.time >= each.time and in_force != each for each in opinions.values())
