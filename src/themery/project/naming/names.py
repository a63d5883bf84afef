"""`project.names`. Each change that it makes is one step in the history."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from themery.core.errors import SettingError
from themery.core.messages import counted, listed
from themery.core.model import TopicModel
from themery.core.naming import WrittenPart
from themery.project.inputs import describe_inputs
from themery.project.naming.language_model import LanguageModel, LanguageModelError
from themery.project.revision_text import paths_in
from themery.runtime.monitor import Monitor

if TYPE_CHECKING:
    from themery.project.project import Project


@dataclass(frozen=True)
class Named:
    """The model with its new names, what was done, and what else the user should know."""

    model: TopicModel
    text: str
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.text


class Names:
    """The names and descriptions of a project's topics. The user's own always win.

    Each method returns a `Named`. With `dry_run`, it is not saved.
    """

    def __init__(self, project: "Project") -> None:
        self._project = project

    def draw(self, *, dry_run: bool = False) -> Named:
        """Name every topic afresh from its documents, in place of any language model's names.

        Example:
            `project.names.draw().model.name(3)`
        """
        from themery.inference.naming.names import can_be_named, with_names

        model, corpus = self._project.model, self._project.corpus
        if not can_be_named(model, corpus):
            raise SettingError(
                "Names are drawn from the texts of a topic's documents. This project has no "
                "texts, or its topics are axes or pictures, so they go by their words."
            )
        named = with_names(model.without_part(WrittenPart), corpus)
        return self._saved(Named(named, "Name the topics from their documents"), {}, dry_run)

    def import_table(self, source: Any, *, dry_run: bool = False) -> Named:
        """Take the user's own names and descriptions from a table, such as an edited export.

        Args:
            source: A file or a data frame with a column `topic` or `id`, and `name`,
                `description` or both. A cell that is blank or unchanged is passed over.

        Example:
            `project.names.import_table("names.xlsx")`
        """
        from themery.project.naming.tables import read_names

        model = self._project.model
        names, descriptions = read_names(source, model)
        return self.update(
            {t: name for t, name in names.items() if name != model.name(t)},
            {t: text for t, text in descriptions.items() if text != model.description(t)},
            inputs=describe_inputs(paths_in(source)),
            dry_run=dry_run,
        )

    def update(
        self,
        names: Mapping[int, str],
        descriptions: Mapping[int, str] | None = None,
        *,
        inputs: Any = (),
        dry_run: bool = False,
    ) -> Named:
        """Give several topics the user's own names and descriptions.

        Args:
            names, descriptions: By topic. An empty one brings back the automatic one.
            inputs: The files that they came from, for the history.

        Example:
            `project.names.update({3: "Farming", 7: "Railways"})`
        """
        from themery.steering.applying import apply_edit
        from themery.steering.edits import DescribeTopic, Edit, RenameTopic

        descriptions = descriptions or {}
        edits: list[Edit] = [RenameTopic(topic, name) for topic, name in names.items()]
        edits += [DescribeTopic(topic, text) for topic, text in descriptions.items()]
        model = self._project.model
        for edit in edits:
            model = apply_edit(model, self._project.corpus, edit, n_jobs=1).model
        text = f"Give {counted(len(names), 'name')} and {counted(len(descriptions), 'description')}"
        details = {
            "names": [[int(topic), name] for topic, name in names.items()],
            "descriptions": [[int(topic), text] for topic, text in descriptions.items()],
            "inputs": list(inputs),
        }
        return self._saved(Named(model, text), details, dry_run)

    def preview(self, llm: LanguageModel) -> str:
        """Exactly what `write` would send, and where. Nothing is sent.

        Example:
            `print(project.names.preview(LanguageModel("http://localhost:11434/v1", "llama3.2")))`
        """
        from themery.project.naming.prompts import as_shown

        requests = [request for _, request in self._requests(llm)]
        return "\n\n".join(
            f"Request {number} of {len(requests)}, to {llm.address}\n\n{as_shown(request)}"
            for number, request in enumerate(requests, 1)
        )

    def _requests(self, llm: LanguageModel) -> list[tuple[list[int], dict[str, Any]]]:
        from themery.project.naming.prompts import batches, request_for

        model, corpus = self._project.model, self._project.corpus
        return [(own, request_for(model, corpus, own, llm.model)) for own in batches(model)]

    def write(self, llm: LanguageModel, *, monitor: Monitor | None = None) -> Named:
        """Have a language model name and describe the topics, from what `preview` shows.

        If it fails, or its answer is of no use, `LanguageModelError` is raised and nothing changes.

        Example:
            `project.names.write(LanguageModel("http://localhost:11434/v1", "llama3.2"))`
        """
        from themery.project.naming.prompts import read_answer

        monitor, model = monitor or Monitor(), self._project.model
        requests = self._requests(llm)
        answers: dict[int, tuple[str, str]] = {}
        for done, (topics, request) in enumerate(requests):
            monitor.advance("Waiting for the language model", done, len(requests))
            answers |= read_answer(llm.ask(request), topics)
        monitor.advance("Waiting for the language model", len(requests), len(requests))
        written = _distinct(model, answers)
        if 2 * len(written) < model.n_topics:
            raise LanguageModelError(
                f"The language model gave usable and different names to only {len(written)} of "
                f"{counted(model.n_topics, 'topic')}. A larger one may do better."
            )
        return self.take_written(llm.model, written)

    def take_written(self, writer: str, written: Mapping[int, tuple[str, str]]) -> Named:
        """Save what the language model `writer` wrote: a name and a description, by topic."""
        model = self._project.model
        entries = {
            topic: {"name": name, "description": description, "writer": writer}
            for topic, (name, description) in written.items()
        }
        named = model.with_parts((model.part(WrittenPart) or WrittenPart()).updated(entries))
        notes = []
        if missed := [topic for topic in model.topic_ids if topic not in written]:
            notes.append(f"These topics got no usable name, and keep theirs: {listed(missed)}.")
        if own := [topic for topic in written if topic in model.names]:
            notes.append(f"These topics keep the names that you gave them: {listed(own)}.")
        text = f"Name {counted(len(written), 'topic')}, as written by the language model {writer}"
        details = {"writer": writer, "written": [[t, list(pair)] for t, pair in written.items()]}
        return self._saved(Named(named, text, tuple(notes)), details, dry_run=False)

    def _saved(self, named: Named, details: dict[str, Any], dry_run: bool) -> Named:
        if _wording(named.model) == _wording(self._project.model):
            return Named(self._project.model, "No name or description has changed", named.notes)
        if not dry_run:
            self._project.commit(named.model, {"action": "name", "text": named.text, **details})
        return named


def _wording(model: TopicModel) -> list[Any]:
    shown = [(model.name(t), model.description(t), model.writer(t)) for t in model.topic_ids]
    return [model.names, shown]


def _distinct(model: TopicModel, answers: dict[int, tuple[str, str]]) -> dict[int, tuple[str, str]]:
    """The answers whose names no other topic has, or was given before them."""
    owners = {model.name(topic).casefold(): topic for topic in model.topic_ids}
    return {
        topic: (name, description)
        for topic, (name, description) in answers.items()
        if owners.setdefault(name.casefold(), topic) == topic
    }
