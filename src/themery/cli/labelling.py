"""The dialogue of `themery label`."""

import sys
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from themery.cli.terminal import error, note, show, show_table
from themery.core.errors import LimitError, SettingError, UnknownError
from themery.core.messages import counted, one_line

if TYPE_CHECKING:
    from themery.core.documents import DocumentId
    from themery.core.model import TopicModel
    from themery.labelling.progress import Progress
    from themery.project.label_view import Suggestion
    from themery.project.labels import LabelChange, Labels

_QUOTED = 700
_PROGRESS_EVERY = 10
_COMMANDS = ("skip", "more", "undo", "progress", "quit", "help")
# Typed without a slash, these are far likelier to be meant as commands than as new labels.
_SLIPS = {*_COMMANDS, "q", "exit", "?"}

HELP = """Type a label's number, or a name; a new name makes a new label. Answers are saved at once.
  Enter      take the first guess        /skip   pass over this document
  /more      show the whole text         /undo   take back the last change
  /progress  show where you stand        /quit   stop
  A + B      give several labels, after `{command} several`
  =NAME      a name that is a number or a command, or starts with /"""


def show_progress(progress: "Progress", command: str) -> None:
    """`command` is what the user types before an action, such as `themery label posts.themery`."""
    skipped = f", {progress.skipped:,} skipped" if progress.skipped else ""
    show(
        f"{progress.labelled:,} of {counted(progress.documents, 'document')} labelled{skipped}; "
        f"{progress.covered} of {counted(progress.themes, 'theme')} covered."
    )
    if progress.labels:
        rows = [(label.name, label.user, label.predicted) for label in progress.labels]
        predicted = "Estimated" if progress.estimated else "Predicted"
        show_table(["Label", "Yours", predicted], rows, right=["Yours", predicted])
    if progress.unclear:
        show(
            f"{counted(progress.unclear, 'prediction')} too weak to keep. Answer them with: "
            f"{command} unclear"
        )
    if progress.unreadable and progress.can_predict:
        show(
            f"{counted(progress.unreadable, 'document')} with no known word, so no prediction. "
            f"Answer them with: {command} unclear"
        )
    if found := progress.accuracy:
        show(
            f"About {found.estimate:.0%} of the predictions are right (95% interval "
            f"{found.low:.0%} to {found.high:.0%}, from {found.audited:,} random documents)."
        )
    elif any(label.predicted for label in progress.labels):
        show(
            (
                "The documents left to predict have changed since your random check. Check some "
                "more with --audit."
            )
            if progress.audit_has_lapsed
            else "Accuracy is not known yet: label ten or more random documents with --audit."
        )
    show(progress.advice)


def show_gaps(labels: "Labels", command: str, or_else: str = "") -> None:
    if gaps := labels.gaps():
        show(
            "No label covers these sets of similar documents. To label one, type: "
            f"{command} alike DOC"
        )
        rows = [(gap.size, str(gap.documents[0]), ", ".join(gap.words)) for gap in gaps]
        show_table(["Documents", "Typical one", "Words"], rows, right=["Documents"])
    elif or_else:
        show(or_else)


def show_labelled(labels: "Labels", document: "DocumentId") -> None:
    """A document's text, and each of its labels with the sentence that earned it."""
    shown = labels.show(document)
    show(one_line(shown.text, _QUOTED))
    show("Your labels:" if shown.labels else "Predicted:")
    _show_evidence(labels, shown)


def _show_evidence(labels: "Labels", shown: "Suggestion") -> None:
    sentences = {found.label: found.sentence for found in labels.evidence(shown.document)}
    names = labels.of(shown.document)
    for name in names:
        sentence = sentences.get(name, shown.text).strip()
        quoted = f": “{one_line(sentence, 200)}”" if sentence != shown.text.strip() else ""
        show(f"  {one_line(name)}{quoted}")
    if not names:
        show("  nothing clear")


def _are_codes(names: list[str]) -> bool:
    """Labels that are all numbers get no number keys, which could only be mistaken for them."""
    return bool(names) and all(map(str.isdecimal, names))


def _name_typed(line: str, names: list[str]) -> str:
    if line.lower() in _SLIPS - set(map(str.lower, names)):
        raise SettingError(f"Commands start with /, as in /quit. For that name, type ={line}.")
    if not line.isdecimal() or len(line) > 9 or _are_codes(names):
        return line.removeprefix("=")
    if not 1 <= int(line) <= len(names):
        if line in names:
            return line
        raise UnknownError(f"No label has the number {line}. For that name, type ={line}.")
    name = names[int(line) - 1]
    if line in names and name != line:
        raise SettingError(f"{line} could mean two labels. Type ={line} or ={name}.")
    return name


class Dialogue:
    """Asks about one document after another, until the user stops or none is left."""

    def __init__(
        self,
        labels: "Labels",
        model: "TopicModel",
        command: str,
        coder: str = "",
        second: bool = False,
    ) -> None:
        self._typed, self._help = command, HELP.format(command=command)
        self._labels, self._model = labels, model
        self._coder, self._second = coder.strip(), second
        # What /undo may take back: not what someone else does while this dialogue runs.
        self._undoable = set(self._in_force())

    def _in_force(self) -> list["LabelChange"]:
        return [change for change in self._labels.history() if not change.undone]

    def _claim(self) -> None:
        self._undoable.update(self._in_force()[-1:])

    def label_alike(self, document: str) -> None:
        """Show a screenful of like documents, and give one label to those that the user keeps."""
        table = self._labels.alike(document)
        rows = [(key, one_line(text, 100)) for key, text in enumerate(table["text"], 1)]
        show_table(["Number", "Text"], rows, right=["Number"])
        try:
            name = input("Their label, or Enter for none> ").strip()
            left_out = input("Numbers to leave out, or Enter> ") if name else ""
        except EOFError:
            name = ""
        if not name:
            note("Nothing was labelled.")
            return
        kept = {str(key): id for key, id in enumerate(table["id"], 1)}
        for key in set(left_out.replace(",", " ").split()):
            if kept.pop(key, None) is None:
                raise SettingError(f"No document above has the number {key}. Nothing was labelled.")
        self._labels.approve(kept.values(), name, coder=self._coder)
        note(f"Labelled {counted(len(kept), 'document')} as {one_line(name)}.")

    def run(self, method: str, audit: bool, review: str | None, unclear: bool = False) -> None:
        if sys.stdin.isatty():  # Without line editing, an arrow key would become part of a name.
            with suppress(ImportError):  # Windows has none, and its console needs none.
                import_module("readline")
        note(self._help)
        answered = 0
        while (asked := self._next(method, audit, review, unclear)) is not None:
            outcome = self._ask(asked, reviewing=review is not None)
            if outcome == "quit":
                break
            answered += outcome == "saved"
            if outcome == "saved" and answered % _PROGRESS_EVERY == 0:
                show()
                show_progress(self._labels.progress(), self._typed)
        show()
        show_progress(self._labels.progress(), self._typed)

    def _next(
        self, method: str, audit: bool, review: str | None, unclear: bool
    ) -> "Suggestion | None":
        if self._second:
            return self._labels.second_opinion(self._coder)
        if unclear:
            weak = self._labels.unclear(1)["id"]
            return self._labels.show(weak[0]) if len(weak) else None
        if review is None:
            return self._labels.audit() if audit else self._labels.suggestion(method)
        surest = self._labels.review(review, 1)["id"]
        if surest.is_empty():
            note("There is no prediction of that label to review. They start after ten answers.")
            return None
        return self._labels.show(surest[0])

    def _present(self, asked: "Suggestion", names: list[str]) -> None:
        topic = asked.topic
        about = "" if topic is None else f" (topic {topic}: {self._model.name(topic)})"
        show(f"\nDocument {one_line(str(asked.document) + about)}")
        show(f"  {one_line(asked.text, _QUOTED)}")
        if _are_codes(names):
            show("Labels: " + "  ".join(names))
        elif names:
            show("Labels: " + "  ".join(f"[{key}] {name}" for key, name in enumerate(names, 1)))
        if asked.guesses:
            guesses = (f"{guess.label} {guess.probability:.0%}" for guess in asked.guesses)
            show("Guesses: " + ", ".join(guesses))
        if asked.guesses and self._labels.several:
            show("Enter gives:")
            _show_evidence(self._labels, asked)

    def _ask(self, asked: "Suggestion", reviewing: bool) -> str:
        names = self._labels.names
        self._present(asked, names)
        while True:
            try:
                line = input("Label> ").strip()
            except EOFError:
                return "quit"
            except UnicodeDecodeError:
                raise SettingError(f"The answer is not valid {sys.stdin.encoding} text.") from None
            try:
                if line.startswith("/"):
                    outcome = self._command(line[1:].lower(), asked)
                else:
                    outcome = self._answer(line, asked, names, reviewing)
            except (LimitError, SettingError, UnknownError) as problem:
                if not sys.stdin.isatty():  # The next line was meant for the next document.
                    raise
                error(problem.message)
            else:
                if outcome:
                    return outcome

    def _command(self, word: str, asked: "Suggestion") -> str | None:
        match [command for command in _COMMANDS if command.startswith(word)]:
            case ["skip"] if self._second:
                raise SettingError(
                    "Skipping the hard ones would flatter the agreement. Give a label."
                )
            case ["skip"]:
                self._labels.skip(asked.document)
                self._claim()
                return "changed"
            case ["undo"]:
                if not (changes := self._in_force()):
                    raise SettingError("There is nothing to undo.")
                if changes[-1] not in self._undoable:
                    raise SettingError(
                        f"The last change ({changes[-1].description}) was made elsewhere. Correct "
                        f"your own with `{self._typed} assign DOC LABEL`."
                    )
                show(f"Undid: {self._labels.undo()}.")
                return "changed"
            case ["quit"]:
                return "quit"
            case ["help"]:
                note(self._help)
            case ["more"]:
                show(asked.text.replace("\r\n", "\n"))
            case ["progress"]:
                show_progress(self._labels.progress(), self._typed)
            case _:
                raise SettingError(f"There is no command /{word}.\n{self._help}")
        return None

    def _answer(self, line: str, asked: "Suggestion", names: list[str], reviewing: bool) -> str:
        if not line and not asked.guesses:
            raise SettingError("There is no guess to take. Type a label, /skip or /quit.")
        several = self._labels.several
        if not line:
            given = self._labels.of(asked.document) if several else [asked.guesses[0].label]
        elif several and line.lower() not in map(str.lower, names) and line[0] != "=":
            given = [_name_typed(part.strip(), names) for part in line.split(" + ")]
        else:
            given = [_name_typed(line, names)]
        theirs = self._labels.show(asked.document).label  # Two people are asked the same thing.
        second = bool(self._coder) and self._labels.is_by_another(asked.document, self._coder)
        if reviewing and not theirs and given and given == self._labels.of(asked.document):
            self._labels.approve(asked.document, given[0], coder=self._coder)
        else:
            self._labels.assign(asked.document, given, coder=self._coder, second=second)
        self._claim()
        new = " (a new label)" if len(self._labels.names) > len(names) else ""
        show(f"Saved: {one_line(' + '.join(given))}{new}.")
        if theirs and theirs != self._labels.show(asked.document).label:
            show(f"That replaces {theirs}, which was just given elsewhere. /undo brings it back.")
        return "saved"
