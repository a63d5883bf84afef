"""A project's history as a Python script that rebuilds its model."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from pprint import pformat
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from themery.core.errors import ProjectError
from themery.core.model import TopicModel
from themery.models.neighbour.part import NeighbourPrior
from themery.models.registry import KINDS
from themery.project.inputs import describe_inputs
from themery.project.revision_text import described
from themery.runtime.files import marked_with, refuse_other_file
from themery.steering.edits import kind_of
from themery.store import Revision, replacing
from themery.text.languages.codes import UNKNOWN
from themery.text.recipe import Recipe, Rules
from themery.text.stop_words import function_words
from themery.text.tokens.normalize import phrase_names

if TYPE_CHECKING:
    from themery.project.project import Project

_HEAD = '''"""Rebuild a Themery project, edit by edit: python THIS_SCRIPT NEW_PROJECT"""

import sys

import themery
from themery import edits
from themery.project.scripts import digest

path = sys.argv[1] if len(sys.argv) > 1 else "rebuilt.themery"'''

_TAIL = """
if digest(project.model) != {!r}:
    sys.exit("The rebuilt model differs. Have the inputs, Themery or the kind of machine changed?")
print(f"Rebuilt the same model in {{path}}.")
"""


def digest(model: TopicModel) -> str:
    """A short hash of a model's topics, names, words and documents."""
    labels = model.topic_ids, sorted(model.names.items()), model.vocabulary.words
    hashed = hashlib.sha256(ascii(labels).encode())
    for array in (model.word_weights, model.doc_weights):
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()[:16]


class _Name(str):
    """A variable of the script, to be written with no quotes."""

    __repr__ = str.__str__


def _call(name: str, /, *values: Any, **named: Any) -> str:
    """A user's text only ever appears as a literal, so it cannot become code."""
    if not all(key.isidentifier() for key in named):
        raise ProjectError(f"The history has a setting that {name} cannot take.")
    arguments = [pformat(value, compact=True, sort_dicts=False) for value in values]
    arguments += [f"{k}={pformat(v, compact=True, sort_dicts=False)}" for k, v in named.items()]
    if len(line := f"{name}({', '.join(arguments)})") <= 84:
        return line
    return f"{name}(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"


def _built_in(rules: Rules) -> set[str]:
    english = set(function_words("en"))
    return set(function_words(rules.language)) | (
        english if english <= {*rules.stop_words} else set()
    )


def reading_arguments(recipe: Recipe, given: Mapping[str, Any] | None) -> dict[str, Any]:
    """Arguments with which `themery.read` arrives at this recipe."""
    languages, first = recipe.rules, recipe.rules[0]
    built_in = set.intersection(*map(_built_in, languages))
    stop_words = set.intersection(*({*rules.stop_words} for rules in languages)) - built_in
    keep_words = {word for rules in languages for word in rules.keep_words}
    joined = [parts for rules in languages for parts in rules.given_phrases]
    phrases = set(phrase_names(pl.Series(joined, dtype=pl.List(pl.String))))

    def as_typed(words: set[str]) -> list[str] | None:
        """With its underscores, a phrase would be read as one word that no text has."""
        return [w.replace("_", " ") if w in phrases else w for w in sorted(words)] or None

    arguments: dict[str, Any] = {
        "stop_words": as_typed(stop_words),
        "keep_words": as_typed(keep_words),
        "lemmas": recipe.lemmas or None,
        "tokenizer": (recipe.tokenizer or {}).get("pattern"),
    }
    for name in ("split", "min_docs", "max_share", "max_words", "date_format", "across"):
        arguments[name] = getattr(recipe, name)
    if not recipe.verbatim:
        arguments["split"] = recipe.split or False
        arguments["keep_boilerplate"] = recipe.boilerplate is None or None
        if not any(rules.stop_words for rules in languages):
            arguments["stop_words"] = False
        found = any(rules.found_phrases or rules.small_phrases for rules in languages)
        if found == bool(recipe.tokenizer):
            arguments["phrases"] = found
    if given is None:  # The project was made in Python, so only the outcome is known.
        columns = recipe.columns
        arguments["text"] = columns.get("text") or None
        for name, role in (("id", "id"), ("date", "date"), ("language_column", "language")):
            arguments[name] = next(iter(columns.get(role, ())), None)
        if len(languages) == 1 and not (arguments["language_column"] or first.derived_stop_words):
            arguments["language"] = None if first.language == UNKNOWN else first.language
        arguments |= recipe.rows or {}
        if arguments.get("questions"):
            arguments["text"] = None
    return {**(given or {}), **{name: v for name, v in arguments.items() if v is not None}}


def _sources(action: Mapping[str, Any], model: TopicModel) -> list[str]:
    """The files that a step's documents came from; none if they cannot give them again."""
    if "pictures" in model.recipe:  # Not every setting of their reading is on record.
        return []
    prior = model.part(NeighbourPrior)
    if prior and prior.vector_mean is not None:  # Only the project is sure to have the vectors.
        return []
    tokenizer = Recipe.from_json(model.recipe).tokenizer
    dictionary = model.settings.get("dictionary")
    listed = dictionary if isinstance(dictionary, list) else [dictionary]
    dictionaries = {Path(each).resolve() for each in listed if isinstance(each, str)}
    inputs = [each for each in action.get("inputs", ()) if Path(each["path"]) not in dictionaries]
    paths = [each["path"] for each in inputs]
    unchanged = describe_inputs(map(Path, paths)) == inputs
    return paths if unchanged and (not tokenizer or "pattern" in tokenizer) else []


def _stored(project: "Project", revision: Revision) -> str:
    opened = _call("themery.Project.open", str(project.path))
    return f"{opened}.documents_of({revision.number})"


def _settings(model: TopicModel, *left_out: str) -> dict[str, Any]:
    return {k: v for k, v in model.settings.items() if v is not None and k not in left_out}


def _fit(project: "Project", revision: Revision, model: TopicModel) -> Iterator[str]:
    corpus = _stored(project, revision)
    if paths := _sources(revision.action, model):
        reading = reading_arguments(Recipe.from_json(model.recipe), revision.action.get("reading"))
        corpus = _call("themery.read", paths, **reading)
    yield f"corpus = {corpus}"
    yield f"estimator = {_call(f'themery.{KINDS[model.kind][1]}', **_settings(model))}"
    variables = map(_Name, ("path", "corpus", "estimator"))
    yield f"project = {_call('themery.Project.create', *variables, inputs=paths)}\n"


def _pair_changes(before: TopicModel, after: TopicModel) -> dict[str, list[list[str]]]:
    words, codes = after.vocabulary, after.vocabulary.languages or ()
    old, new = ({*map(tuple, m.translations.tolist())} for m in (before, after))
    return {
        name: [[f"{codes[word]}:{words[word]}" for word in pair] for pair in sorted(pairs)]
        for name, pairs in (("add", new - old), ("remove", old - new))
    }


def _feedback(project: "Project", revision: Revision) -> Iterator[str]:
    """Give the labels that the documents had at the time, and feed them back."""
    from themery.labelling.collection import Collection
    from themery.project.label_log import LabelLog
    from themery.project.label_view import LabelView

    action, snapshot = revision.action, project.store.snapshot.at(revision.number)
    passages = bool(action.get("passages"))
    log = LabelLog(project.store, "passage_labels" if passages else "labels")
    state = log.read_as_of(revision.time)
    view = LabelView(Collection(snapshot.model, snapshot.corpus, passages), state)
    if not action["text"].startswith(f"Feed {len(view.answers):,} labels"):
        raise ProjectError(
            f"No script can repeat revision {revision.number} ({described(revision)}), since some "
            "of those labels have been undone and erased."
        )
    yield f"labels = project.labels{'.passages' if passages else ''}"
    yield "for name in labels.names:\n    labels.delete(name)"
    for number, name in sorted(state.ledger.names.items()):
        rows = [row for row, answer in view.answers.items() if answer.label == number]
        if rows:
            yield _call("labels.approve", view.collection.documents.ids[rows].to_list(), name)
    yield _call("labels.feed_back", action["strength"])


def _steps(project: "Project", history: list[Revision], with_text: bool) -> Iterator[str]:
    def model_at(place: int) -> TopicModel:
        return project.store.snapshot.at(history[place].number).model

    fitted = model_at(0)
    for place, revision in enumerate(history):
        match action := revision.action:
            case {"imported": "MALLET", "inputs": [{"path": state}]}:
                yield "from themery.project.mallet import import_state"
                yield f"project = {_call('import_state', state, _Name('path'))}\n"
            case {"action": "fit"} if fitted.kind in KINDS:
                yield from _fit(project, revision, fitted)
            case {"action": "edit", "edit": {"edit": "describe"}} if not with_text:
                continue
            case {"action": "edit"}:
                values = dict(action["edit"])
                name = kind_of(values.pop("edit")).__name__
                id = f", next_topic={action['next_topic']:d}" if "next_topic" in action else ""
                yield f"project.edit({_call(f'edits.{name}', **values)}{id})"
            case {"action": "add", "reading": reading} if paths := _sources(action, fitted):
                yield _call("project.add", paths, **reading)
            case {"action": "add"}:
                yield f"project.add({_stored(project, revision)})"
            case {"action": "name", "written": written, "writer": writer}:
                wording = {t: [name, text if with_text else ""] for t, (name, text) in written}
                yield _call("project.names.take_written", writer, wording)
            case {"action": "name", "names": names, "descriptions": descriptions}:
                kept = dict(descriptions) if with_text else {}
                yield _call("project.names.update", dict(names), kept)
            case {"action": "name"}:
                yield "project.names.draw()"
            case {"action": "polish"}:
                settings = _settings(model_at(place), "n_components")
                yield "from themery.project.polishing import polish_project"
                yield _call("polish_project", _Name("project"), **settings)
            case {"action": "switch"}:
                switched = model_at(place)
                estimator = _call(f"themery.{KINDS[switched.kind][1]}", **_settings(switched))
                yield f"project.switch({estimator})"
            case {"action": "pairs"}:
                changes = _pair_changes(model_at(place - 1), model_at(place))
                yield "from themery.project.pairs import change_pairs"
                yield _call("change_pairs", _Name("project"), **changes)
            case {"action": "feedback"}:
                yield from _feedback(project, revision)
            case {"action": "stream"}:
                raise ProjectError(
                    "No script can repeat a stream: the project keeps only its latest documents."
                )
            case _:
                raise ProjectError(
                    f"No script can repeat revision {revision.number} ({described(revision)}). "
                    "Undo to the revision before it, and export the script from there."
                )


def write_script(project: "Project", path: Path, *, overwrite: bool = False) -> None:
    """Write `script_of` to a file. Without `overwrite`, only an earlier script is replaced."""
    project.check_output(path)
    if not overwrite:
        first_line = _HEAD.partition("\n")[0].encode()
        refuse_other_file(path, "script", marked_with(first_line, len(first_line)))
    with replacing(path) as draft:
        draft.write_text(script_of(project), encoding="utf-8")


def script_of(project: "Project", with_text: bool = True) -> str:
    """Revisions that were undone are left out.

    Without `with_text`, so are the topics' descriptions, which may quote or retell a document.
    """
    history = [revision for revision in project.history() if revision.number <= project.revision]
    steps = _steps(project, history, with_text)
    return "\n".join([_HEAD, *steps, _TAIL.format(digest(project.model))])
