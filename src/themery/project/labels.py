"""`project.labels`: label a whole collection from a few answers."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.documents import DocumentId
from themery.core.errors import CorpusError, SettingError, UnknownError
from themery.labelling.active_selection import DEFAULT
from themery.labelling.collection import Collection
from themery.labelling.evidence import Evidence, evidence_for
from themery.labelling.ledger import Code, Event, describe, label_key, tidy_name, tidy_names
from themery.labelling.reviewing import alike
from themery.project.coding.coders import row_apart, second_opinion
from themery.project.coding.columns import label_column
from themery.project.label_log import LabelLog
from themery.project.label_results import LabelResults
from themery.project.label_view import Gap, Guess, LabelView, Suggestion
from themery.project.project import Project

_NO_REVISION = -1


@dataclass(frozen=True)
class LabelChange:
    """An entry of the labels' history. `time` is in UTC."""

    action: str
    description: str
    time: datetime
    undone: bool


class Labels(LabelResults):
    """The user's labels, and the predictions that follow from them.

    Every change is on disk before its call returns, and any thread may call. Labels have a
    history of their own: `undo` here leaves the topics alone, and `Project.undo` the labels.
    A label's name is matched in any letter case.
    """

    def __init__(self, project: Project, passages: bool = False) -> None:
        self._project, self._passages = project, passages
        self._log = LabelLog(project.store, "passage_labels" if passages else "labels")
        self._lock = threading.Lock()
        self._shown: tuple[int, LabelView] | None = None
        self._asked: dict[str, int] = {}
        self._of_passages: Labels | None = None

    def __repr__(self) -> str:
        ledger = self._log.read().ledger
        return f"<Labels: {len(ledger.answers):,} answers, {len(ledger.names)} labels>"

    @property
    def passages(self) -> "Labels":
        """A separate set of labels, for the passages of a corpus that was split."""
        if self._project.corpus.parents is None:
            raise CorpusError(
                "These documents were not cut into passages.",
                Advice("Use {} when you fit.", Setting("split")),
            )
        self._of_passages = self._of_passages or Labels(self._project, passages=True)
        return self._of_passages

    def view(self) -> LabelView:
        """The labels as they are now. It never changes, so all that is read from it agrees."""
        with self._lock:
            state, snapshot = self._log.read(), self._project.store.snapshot
            if self._shown is None:
                view = LabelView(Collection(snapshot.model, snapshot.corpus, self._passages), state)
            elif self._shown[0] != snapshot.number:
                edited = self._shown[1].collection.with_model(snapshot.model, snapshot.corpus)
                view = LabelView(edited, state)
            elif (view := self._shown[1]).state.version != state.version:
                view = LabelView(view.collection, state)
            self._shown = snapshot.number, view
            return view

    # What to label

    def suggest(self, method: str = DEFAULT) -> DocumentId | None:
        """The id of the document to label next, or None when none is left. See `METHODS`."""
        view = self.view()
        row = view.learner.choose(method)
        return None if row is None else view.collection.documents.ids[row]

    def suggestion(self, method: str = DEFAULT, *, coder: str = "") -> Suggestion | None:
        """The same document, with its text, its main topic and its three likeliest labels.

        Each `coder` is given a document of their own, and keeps it until it is answered.
        """
        view = self.view()
        with self._lock:
            row = (
                row_apart(view, method, coder, self._asked)
                if coder
                else view.learner.choose(method)
            )
        return None if row is None else view.suggestion(row)

    def audit(self) -> Suggestion | None:
        """A random document. Once assigned, it counts towards the estimate of accuracy.

        It comes without guesses, which would sway the answer.
        """
        view = self.view()
        row = view.learner.next_audit
        return None if row is None else view.suggestion(row, with_guesses=False)

    def show(self, document: DocumentId) -> Suggestion:
        """Any document, as `suggestion` would give it."""
        view = self.view()
        return view.suggestion(view.collection.documents.row(document))

    def of(self, document: DocumentId) -> list[str]:
        """A document's labels: yours, or else its clear predictions, the likeliest first."""
        view = self.view()
        return list(view.labels_of(view.collection.documents.row(document)).values())

    def guesses(self, document: DocumentId) -> list[Guess]:
        """A document's three likeliest labels; none until two labels are in use."""
        return self.show(document).guesses

    def overview(
        self, n: int = 20, method: str = DEFAULT, *, with_text: bool = True
    ) -> pl.DataFrame:
        """`table`'s columns, `guess`, `topic` and `text` for `n` documents of each topic.

        Labelled documents come first, then those most worth labelling, with the suggested one
        among them. The `list-` methods give as many documents, not grouped by topic.
        """
        if n < 1:
            raise SettingError(f"Ask for at least one document of each topic, not {n}.")
        view = self.view()
        return view.listing(view.overview(n, method), with_text)

    def texts(self, documents: pl.Series) -> pl.Series:
        """What a person reads of each of these documents, whose ids are from one of the tables."""
        collection = self.view().collection
        rows = np.flatnonzero((ids := collection.documents.ids).is_in(documents.implode()))
        return documents.replace_strict(ids[rows], collection.texts_of(rows)).alias("text")

    def review(self, label: str | int, n: int = 100) -> pl.DataFrame:
        """A label's surest predictions; none until there are ten answers or a codebook."""
        view = self.view()
        return view.listing(view.surest(view.state.ledger.number(tidy_name(label)), n))

    def unclear(self, n: int = 100) -> pl.DataFrame:
        """Documents that are left with no label, the most useful first, each with any `guess`."""
        view = self.view()
        return view.listing(view.unclear(n))

    def alike(self, document: DocumentId, n: int = 20) -> pl.DataFrame:
        """The unlabelled documents most like this one, itself first, to `approve` together."""
        view = self.view()
        return view.listing(alike(view.learner, view.collection.documents.row(document), n))

    def mistakes(self) -> pl.DataFrame:
        """Your answers that your other answers speak against, the most doubtful first.

        `guess` is the label that each would be given instead, and `confidence` is in that.
        """
        return self.view().mistakes[:]

    def gaps(self) -> list[Gap]:
        """Clusters of like documents that no label covers, the largest first."""
        return self.view().gaps

    def evidence(self, document: DocumentId) -> list[Evidence]:
        """The sentence that earned each of a document's labels, whether yours or predicted."""
        view = self.view()
        row = view.collection.documents.row(document)
        text = view.collection.texts_of(np.array([row]))[0]
        return evidence_for(view.learner, text, view.labels_of(row))

    # Answers

    def _answer(
        self, view: LabelView, action: str, names: dict[int, Any], keep: bool, coder: str = ""
    ) -> None:
        """With `keep`, an answer that another process has just given is not replaced."""
        ids, collection = view.collection.documents.ids, view.collection
        answers = [[str(ids[row]), name, collection.checksum(row)] for row, name in names.items()]
        if answers:
            by = {"coder": " ".join(coder.split())} if coder.strip() else {}
            self._log.append({"action": action, "answers": answers, "keep": keep} | by)

    def assign(
        self,
        document: DocumentId,
        label: str | int | Iterable[str | int],
        *,
        coder: str = "",
        second: bool = False,
    ) -> None:
        """Label a document, or correct its label. A new name makes a new label.

        Args:
            label: One label, or a list. Once a document has several, so may the predictions.
            coder: The name of the person who gives the answer.
            second: Keep it as a second opinion, beside the answer that the document has.
        """
        view = self.view()
        row = view.collection.documents.row(document)
        action = "audit" if row == view.learner.next_audit else "assign"
        names = tidy_names(label)
        answer = {row: names if names[1:] else names[0]}
        self._answer(view, "second" if second else action, answer, keep=False, coder=coder)

    def approve(
        self,
        documents: DocumentId | Iterable[DocumentId],
        label: str | int | None = None,
        *,
        coder: str = "",
    ) -> None:
        """Make one or more predictions the user's own. The user's earlier answers stay.

        A screen should give the `label` that it showed, as the prediction may have moved since.
        Where documents have `several` labels, each keeps its other predictions beside that one.
        `coder` is the name of the person who approves.
        """
        view, names = self.view(), {}
        several = isinstance(documents, Iterable) and not isinstance(documents, str)
        chosen: Any = documents if several else [documents]
        for document in chosen:
            if (row := view.collection.documents.row(document)) not in view.answers:
                own = [] if label is None else [tidy_name(label)]
                if label is None or view.learner.several:
                    own += [name for name in view.labels_of(row).values() if name not in own]
                if not own:
                    raise UnknownError(f"Document {document!r} has no clear prediction to approve.")
                names[row] = own if own[1:] else own[0]
        self._answer(view, "approve", names, keep=True, coder=coder)

    def _name_of(self, document: DocumentId) -> str:
        documents = self.view().collection.documents
        return str(documents.ids[documents.row(document)])

    def skip(self, document: DocumentId) -> None:
        """Stop offering a document. It still gets a prediction."""
        self._log.append({"action": "skip", "document": self._name_of(document)})

    def unskip(self) -> None:
        """Offer the skipped documents again."""
        self._log.append({"action": "unskip"})

    def clear(self, document: DocumentId) -> None:
        """Take the user's label off a document."""
        self._log.append({"action": "clear", "document": self._name_of(document)})

    def import_column(self, column: str, *, replace: bool = False) -> int:
        """Take the labels in a metadata column as answers, and return how many.

        Blank cells are left to be predicted. NA, None and the like are labels in a column of names,
        and blanks in one of numbers. An answer already given stays, unless `replace`.
        """
        view = self.view()
        values = label_column(view, column)
        named = {value: tidy_name(value) for value in values.drop_nulls().unique()}
        names = {
            row: named[value]
            for row, value in enumerate(values)
            if value is not None and (replace or row not in view.answers)
        }
        self._answer(view, "import", names, keep=not replace)
        return len(names)

    # The set of labels

    @property
    def names(self) -> list[str]:
        """The labels, oldest first, so that each can keep its number key."""
        return list(self._log.read().ledger.names.values())

    @property
    def ids(self) -> dict[str, str]:
        """Each label's id, by name. It outlasts renaming, and no other label is ever given it."""
        ledger = self._log.read().ledger
        return {name: ledger.ids[number] for number, name in ledger.names.items()}

    @property
    def codebook(self) -> dict[str, Code]:
        """Each label's description, examples and group, by name."""
        ledger = self._log.read().ledger
        return {name: ledger.codes.get(number, Code()) for number, name in ledger.names.items()}

    def _enter(self, entries: list[Event]) -> int:
        """The codebook is read before it is saved, so that one that cannot be read is refused."""
        view, event = self.view(), {"action": "codebook", "codes": entries}
        LabelView(view.collection, view.state.after([event | {"time": ""}])).learner  # noqa: B018
        self._log.append(event)
        return len(entries)

    def import_codebook(self, source: Any) -> int:
        """Take labels from a codebook, which then predicts with no answers. Returns how many.

        Args:
            source: A file or data frame with the column `name`, and any of `description`,
                `examples` and `group`; or a list of names. Labels that exist keep their answers.

        Example:
            `project.labels.import_codebook("codes.xlsx")`
        """
        from themery.labelling.importing import read_codebook

        return self._enter(read_codebook(source))

    def from_topics(self, *, groups: bool = False) -> int:
        """Make a label of each topic that is not set aside, or of each group. Returns how many."""
        from themery.labelling.importing import topic_entries

        return self._enter(topic_entries(self.view().collection.fitted, groups))

    def describe(
        self,
        label: str | int,
        description: str | None = None,
        *,
        examples: str | list[str] | None = None,
        group: str | None = None,
    ) -> None:
        """Change what the codebook says of a label. What is left out stays."""
        from themery.labelling.importing import entry_of

        self._log.read().ledger.number(tidy_name(label))
        self._enter([entry_of(label, description, examples, group)])

    @property
    def can_predict(self) -> bool:
        """Whether two different labels have answers, or words in the codebook."""
        return bool(self._log.read().ledger.names) and self.view().learner.can_predict

    @property
    def several(self) -> bool:
        """Whether a document may be predicted to have several labels."""
        return self._log.read().ledger.several

    def allow_several(self, allowed: bool = True) -> None:
        """Predict any number of labels for a document, or one. Your answers stay as they are."""
        self._log.append({"action": "set", "several": bool(allowed)})

    @property
    def unclear_below(self) -> float:
        """The least probability at which a prediction is kept."""
        return self._log.read().ledger.unclear_below

    def set_unclear_below(self, probability: float) -> None:
        """Leave weaker predictions unlabelled. At 0, every document gets its likeliest label."""
        if not 0 <= probability < 1:
            raise SettingError(f"Give a probability from 0 to below 1, not {probability}.")
        self._log.append({"action": "set", "unclear_below": float(probability)})

    def add(self, label: str | int) -> None:
        """Make a label that no document has yet."""
        self._log.append({"action": "add", "label": tidy_name(label)})

    def rename(self, label: str | int, to: str | int) -> None:
        self._log.append({"action": "rename", "label": tidy_name(label), "to": tidy_name(to)})

    def merge(self, keep: str | int, absorb: str | int) -> None:
        """Give the documents of `absorb` to `keep`."""
        self._log.append({"action": "merge", "label": tidy_name(absorb), "to": tidy_name(keep)})

    def delete(self, label: str | int) -> None:
        """Remove a label. Its documents are unlabelled again."""
        self._log.append({"action": "delete", "label": tidy_name(label)})

    def undo(self) -> str:
        """Take back the last change to the labels, and say what it was."""
        return describe(self._log.append({"action": "undo"}).undone[-1])

    def redo(self) -> str:
        return describe(self._log.append({"action": "redo"}).done[-1])

    def history(self) -> list[LabelChange]:
        """Every change, oldest first, with those that can be redone."""
        state = self._log.read()
        return [
            LabelChange(
                event["action"],
                describe(event),
                datetime.fromisoformat(event["time"]),
                place >= len(state.done),
            )
            for place, event in enumerate((*state.done, *reversed(state.undone)))
        ]

    # Several coders

    def second_opinion(self, coder: str) -> Suggestion | None:
        """A random document that only others have coded, without their labels or any guess.

        Answer with `assign(document, label, coder=coder, second=True)`.
        """
        return second_opinion(self.view(), coder)

    def is_by_another(self, document: DocumentId, coder: str) -> bool:
        """Whether the document's labels were given by somebody other than this coder."""
        view = self.view()
        answer = view.answers.get(view.collection.documents.row(document))
        return answer is not None and label_key(answer.coder) != label_key(coder)

    def settle(self, document: DocumentId, label: str | int | Iterable[str | int]) -> None:
        """End a disagreement. The coders' own answers still count towards their agreement."""
        view = self.view()
        row = view.collection.documents.row(document)
        self._answer(view, "settle", {row: tidy_names(label)}, keep=False)

    # The topics

    def feed_back(self, strength: float = 5.0, *, n_jobs: int | None = None) -> int:
        """Draw the topics towards the user's labels, as a revision that `Project.undo` takes back.

        Each labelled document gains `strength` tokens' worth of its label's mean topics as a prior.
        """
        from themery.labelling.feedback import fed_back

        base, view = self._project.revision, self.view()
        model = fed_back(view.learner, strength, n_jobs)
        text = f"Feed {len(view.answers):,} labels back to the topics, at strength {strength:g}"
        action = {"action": "feedback", "strength": float(strength), "text": text}
        if self._passages:
            action["passages"] = True
        return self._project.commit(model, action, base=base)


def let_go_of_former_revision(labels: Labels) -> None:
    """Keep no earlier revision in memory until the labels are next looked at."""
    with labels._lock:
        snapshot = labels._project.store.snapshot
        if labels._shown is None or labels._shown[0] == snapshot.number:
            return
        view, labels._shown = labels._shown[1], None
        if view.collection.corpus is vars(snapshot).get("corpus"):
            labels._shown = _NO_REVISION, LabelView(view.collection.emptied(), view.state)
