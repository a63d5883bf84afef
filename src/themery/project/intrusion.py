"""A project's intrusion tests: the questions with their answers, and what each judge picked.

A question belongs to the topics that it was made from. After an edit, the answers given so far stay
with the earlier topics, and undo brings them back.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from themery.analysis import intrusion
from themery.analysis.intrusion import IntrusionScores, Item, Question, model_key
from themery.analysis.intrusion_sheets import Answers, read_answers
from themery.core.advice import Advice, Setting
from themery.core.errors import InputError, SettingError, UnknownError
from themery.project.judging import kept_held_out
from themery.store import Tables

if TYPE_CHECKING:
    from themery.project.project import Project

DOCUMENTS = 20

_ITEMS, _ANSWERS = "intrusion_items", "intrusion_answers"


class IntrusionTests:
    """Questions for a sheet or for one screen at a time. Every change is on disk at once."""

    def __init__(self, project: "Project") -> None:
        self._project = project

    def prepare(
        self,
        words: bool = True,
        documents: int | None = None,
        seed: int = 0,
        language: str | None = None,
    ) -> list[Question]:
        """Make and keep a question for each topic, and one for each of so many documents.

        The same arguments give the same questions. Left out, `documents` is 20, or 0 for a model
        with too few topics, or with axes. A topic that has no fair intruder gets no question.
        """
        model = self._project.model
        if documents is None:
            documents = DOCUMENTS if model.n_topics >= 4 and not model.signed else 0
        if min(documents, seed) < 0:
            raise SettingError("The number of documents and the seed must be 0 or more.")
        items = intrusion.word_items(model, seed, language) if words else []
        if documents:
            items += intrusion.topic_items(model, self._project.corpus, documents, seed, language)
        if not items:
            raise SettingError(
                "There is no question to ask. A word task needs a topic with five words, and a "
                "word that leads another topic but is rare in that one."
            )
        tested = {
            "model": model_key(model),
            "revision": self._project.revision,
            "topics": model.n_topics,
        }
        with self._project.store.writing() as tables:
            first = len(kept := tables.rows(_ITEMS))
            for place, item in enumerate(items, first):
                if item.question.id not in kept:
                    row = {**tested, "place": place, "item": asdict(item)}
                    tables.put(_ITEMS, item.question.id, row)
        return list({item.question.id: item.question for item in items}.values())

    def next_question(self, judge: str) -> Question | None:
        """The first question on the present topics that this judge has not met; None at the end."""
        key = model_key(self._project.model)
        if not any(row["model"] == key for row in self._items().values()):
            self.prepare()
        met = {id for id, who, _ in self._answers() if who == judge}
        for id, row in self._items().items():
            if row["model"] == key and id not in met:
                return Item.from_json(row["item"]).question
        return None

    def answer(self, question: str, judge: str, choice: int | None) -> None:
        """Keep the place, from 0, of the option that a judge picked; None for a pass."""
        row = self._items().get(question)
        if row is None:
            raise UnknownError(f"There is no question {question!r} in this project.")
        n_options = len(row["item"]["question"]["options"])
        if choice is not None and (type(choice) is not int or choice not in range(n_options)):
            raise SettingError(f"The choice must be from 0 to {n_options - 1}, not {choice!r}.")
        with self._project.store.writing() as tables:
            tables.put(_ANSWERS, json.dumps([question, judge]), choice)

    def read_sheets(
        self,
        paths: Iterable[str | PathLike[str]],
        judge: str | None = None,
        replace: bool = False,
    ) -> list[str]:
        """Keep the answers of filled sheets: all, or on any error none. Returns notes.

        A sheet's judge is its file's name, unless the sheet or `judge` says otherwise. Reading a
        sheet twice changes nothing. An answer that differs from one kept needs `replace`.
        """
        files = list(dict.fromkeys(Path(path).resolve() for path in paths))
        if judge and len(files) > 1:
            raise SettingError("A judge's name goes with one sheet. Give the sheets one at a time.")
        questions = {id: Item.from_json(row["item"]).question for id, row in self._items().items()}
        sheets: list[Answers] = []
        notes = []
        for file in files:
            twins = sum(other.name == file.name for other in files) > 1
            name = judge or (f"{file.parent.name}/{file.name}" if twins else file.name)
            answers, remarks = read_answers(file, questions, name)
            sheets.append(answers)
            notes += remarks + [
                f"Read {len(picks):,} answers of {who}." for who, picks in answers.items()
            ]
        with self._project.store.writing() as tables:
            kept = dict(tables.rows(_ANSWERS))
            for who, picks in (entry for answers in sheets for entry in answers.items()):
                for id, picked in picks.items():
                    key = json.dumps([id, who])
                    if kept.get(key) not in (None, picked) and not replace:
                        raise InputError(
                            f"{who!r} has already given another answer to {id}.",
                            Advice("For another person, give a name with {}.", Setting("judge")),
                            Advice("For a corrected sheet, use {}.", Setting("replace", True)),
                        )
                    kept[key] = picked
                    tables.put(_ANSWERS, key, picked)
        return notes

    def scores(self) -> IntrusionScores:
        """The scores of the topics as they stand."""
        key = model_key(self._project.model)
        found = (scores for tested, scores in self.results() if tested["model"] == key)
        return next(found, None) or intrusion.score_answers([])

    def note_on_earlier_scores(self) -> str:
        """What became of the last scores, if they were of other topics; otherwise nothing."""
        key, results = model_key(self._project.model), self.results()
        if not results or any(tested["model"] == key for tested, _ in results):
            return ""
        _, last = results[-1]
        spotted = "" if last.precision is None else f" ({last.precision:.0%} spotted)"
        return (
            f"The topics have changed since the last intruder test{spotted}, so its answers do "
            "not count for them. They are kept, and count again if you return to those topics."
        )

    def results(self) -> list[tuple[dict[str, Any], IntrusionScores]]:
        """For each tested state of the topics: its `model` key, `revision` and number of `topics`,
        and its scores. The oldest comes first."""
        items, states = self._items(), {}
        answers: dict[str, list[tuple[Item, str, int]]] = {}
        for id, judge, picked in self._answers():
            if picked is not None:
                row = items[id]
                states[row["model"]] = {name: row[name] for name in ("model", "revision", "topics")}
                answers.setdefault(row["model"], []).append(
                    (Item.from_json(row["item"]), judge, picked)
                )
        ordered = sorted(states.values(), key=lambda state: state["revision"])
        return [(state, intrusion.score_answers(answers[state["model"]])) for state in ordered]

    def purge(self, tables: Tables, key: str) -> None:
        """Within a transaction, erase the questions on topics that no undo can bring back.

        They quote documents. `key` is the `model_key` of the topics as they stand.
        """
        revisions, erased = set(tables.rows("revisions")), set()
        for id, row in tables.rows(_ITEMS).items():
            if row["revision"] not in revisions and row["model"] != key:
                tables.delete(_ITEMS, id)
                erased.add(id)
        for answer in tables.rows(_ANSWERS):
            if json.loads(answer)[0] in erased:
                tables.delete(_ANSWERS, answer)

    def _items(self) -> dict[str, dict[str, Any]]:
        with self._project.store.reading() as tables:
            return dict(sorted(tables.rows(_ITEMS).items(), key=lambda entry: entry[1]["place"]))

    def _answers(self) -> list[tuple[str, str, int | None]]:
        with self._project.store.reading() as tables:
            rows = tables.rows(_ANSWERS)
        return [(*json.loads(key), picked) for key, picked in rows.items()]


def precision_and_likelihood(projects: Sequence["Project"]) -> pl.DataFrame:
    """A row for each tested model: the judges' scores beside the held-out likelihood of a token.

    Likelihoods that were measured on different words or documents do not compare, and are refused.
    """
    rows, test_sets = [], set()
    for project in projects:
        results = IntrusionTests(project).results()
        if not results:
            raise SettingError(f"{project.path} has no answers yet. Run `themery intrusion-score`.")
        scored = [kept_held_out(project, state["model"]) for state, _ in results]
        if not any(scored):
            raise SettingError(
                f"{project.path} has no held-out likelihood for the topics that were tested.",
                Advice(
                    "Evaluate it with {} first.",
                    Setting("held_out", python="judging.check_held_out"),
                ),
            )
        test_sets |= {(score.test_set, score.refitted) for score in scored if score}
        rows += [
            {
                "project": str(project.path),
                "revision": state["revision"],
                "topics": state["topics"],
                "judges": scores.judges,
                "precision": scores.precision,
                "log_odds": scores.log_odds,
                "held_out": score and score.per_token,
            }
            for (state, scores), score in zip(results, scored, strict=True)
        ]
    if len(test_sets) > 1:
        raise SettingError(
            "These held-out likelihoods were measured on different words, documents or methods, so "
            "they do not compare. Fit one corpus in each project, and score the same documents."
        )
    return pl.DataFrame(rows)
