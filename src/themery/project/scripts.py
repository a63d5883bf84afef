"""A project's history as a Python script that rebuilds its model."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pprint import pformat
from typing import TYPE_CHECKING, Any

import numpy as np

from themery.core.errors import ProjectError
from themery.core.model import TopicModel
from themery.models.registry import KINDS
from themery.steering.edits import from_json
from themery.store import Revision
from themery.text.languages import UNKNOWN
from themery.text.recipe import Recipe, Rules
from themery.text.stop_words import function_words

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
    sys.exit("The rebuilt model differs. Have the inputs or the version of Themery changed?")
print(f"Rebuilt the same model in {{path}}.")
"""


def digest(model: TopicModel) -> str:
    """A short hash of a model's topics, names, words and documents."""
    labels = model.topic_ids, sorted(model.names.items()), model.vocabulary.words
    hashed = hashlib.sha256(ascii(labels).encode())
    for array in (model.word_weights, model.doc_weights):
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()[:16]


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


def _reading_arguments(recipe: Recipe, given: Mapping[str, Any] | None) -> dict[str, Any]:
    """Arguments with which `themery.read` arrives at this recipe."""
    languages, first = recipe.rules, recipe.rules[0]
    built_in = set.intersection(*map(_built_in, languages))
    stop_words = set.intersection(*({*rules.stop_words} for rules in languages)) - built_in
    keep_words = {word for rules in languages for word in rules.keep_words}
    arguments: dict[str, Any] = {
        "stop_words": sorted(stop_words) or None,
        "keep_words": sorted(keep_words) or None,
        "lemmas": recipe.lemmas or None,
        "tokenizer": (recipe.tokenizer or {}).get("pattern"),
    }
    for name in ("split", "min_docs", "max_share", "max_words", "date_format"):
        arguments[name] = getattr(recipe, name)
    if not recipe.verbatim:
        if not any(rules.stop_words for rules in languages):
            arguments["stop_words"] = False
        found = any(rules.found_phrases for rules in languages)
        if found == bool(recipe.tokenizer):
            arguments["phrases"] = found
    if given is None:  # The project was made in Python, so only the outcome is known.
        columns = recipe.columns
        arguments["text"] = columns.get("text") or None
        for name, role in (("id", "id"), ("date", "date"), ("language_column", "language")):
            arguments[name] = next(iter(columns.get(role, ())), None)
        if len(languages) == 1 and not (arguments["language_column"] or first.derived_stop_words):
            arguments["language"] = None if first.language == UNKNOWN else first.language
    return {**(given or {}), **{name: v for name, v in arguments.items() if v is not None}}


def _steps(project: "Project", history: list[Revision]) -> Iterator[str]:
    fitted = project.store.snapshot.at(history[0].number).model
    recipe = Recipe.from_json(fitted.recipe)
    for revision in history:
        action = revision.action
        paths = [source["path"] for source in action.get("inputs", ())]
        # Documents that came from memory, or were cut by a function, exist only in the project.
        if recipe.tokenizer and "pattern" not in recipe.tokenizer:
            paths = []
        opened = _call("themery.Project.open", str(project.path))
        stored = f"{opened}.documents_of({revision.number})"
        match action.get("action"):
            case "fit" if fitted.kind in KINDS:
                reading = _reading_arguments(recipe, action.get("reading"))
                settings = {k: v for k, v in fitted.settings.items() if v is not None}
                yield f"corpus = {_call('themery.read', paths, **reading) if paths else stored}"
                yield f"estimator = {_call(f'themery.{KINDS[fitted.kind][1]}', **settings)}"
                yield "project = themery.Project.create(path, corpus, estimator)\n"
            case "edit":
                edit = from_json(action["edit"])
                values = edit.to_json()
                given = {
                    item.name: values[item.name] for item in fields(edit) if item.name in values
                }
                yield f"project.edit({_call(f'edits.{type(edit).__name__}', **given)})"
            case "add" if paths:
                yield _call("project.add", paths, **action["reading"])
            case "add":
                yield f"project.add({stored})"
            case _:
                raise ProjectError(
                    f"Revision {revision.number} was not made by a fit, an edit or an addition of "
                    "Themery's own, so no script can repeat it."
                )


def script_of(project: "Project") -> str:
    """Revisions that were undone are left out."""
    history = [revision for revision in project.history() if revision.number <= project.revision]
    return "\n".join([_HEAD, *_steps(project, history), _TAIL.format(digest(project.model))])
