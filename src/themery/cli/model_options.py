"""The flags that set up a model. A flag that only some kinds take is one field, with `Sets`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from themery.cli.options import Threads
from themery.core.errors import SettingError
from themery.core.word_lists import split_words
from themery.models.registry import DEFAULT_TOPICS, KINDS, estimator_class

AUTO = "auto"


@dataclass(frozen=True)
class Sets:
    """The estimator's argument that a flag sets. Lists from several flags are joined."""

    argument: str
    convert: Callable[[Any], Any] = lambda value: value


def word_lists(items: list[str]) -> list[list[str]]:
    """One list for each time that a flag was given."""
    return [split_words(item) for item in items]


def _number_of_topics(typed: str | None) -> str | None:
    if typed is None or (typed.isdecimal() and int(typed) > 0):
        return typed
    if typed.lower() == AUTO:
        return AUTO
    raise typer.BadParameter(f"{typed!r} is not a whole number, 1 or more, or {AUTO}.")


def _guide(help: str) -> Any:
    return typer.Option(metavar="A,B,...", help=f"{help} Repeatable.", rich_help_panel="Guidance")


def _languages(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Several languages")


def _columns(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Models that use a column")


def _pictures(help: str) -> Any:
    return typer.Option(min=1, metavar="N", help=help, rich_help_panel="Pictures")


@dataclass(frozen=True)
class ModelOptions:
    topics: Annotated[
        str | None,
        typer.Option(
            "-k",
            "--topics",
            metavar="N|auto",
            callback=_number_of_topics,
            help=f"The number of topics. Left out, {DEFAULT_TOPICS}, or fewer for a small corpus.",
        ),
    ] = None
    model: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help=f"{', '.join(KINDS)}. Left out, the first that takes the other flags.",
        ),
    ] = None
    seed: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="The same seed gives the same topics."),
        Sets("random_state"),
    ] = 0
    threads: Annotated[Threads, Sets("n_jobs")] = None
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Share the work among this Dask scheduler's workers."),
        Sets("cluster"),
    ] = None
    learning_method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For LDA: gibbs, or variational batch or online."),
        Sets("learning_method"),
    ] = None
    passes: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The most passes of a fit that does not sample."),
        Sets("max_iter"),
    ] = None
    sweeps: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Run exactly this many. Left out, until converged."),
        Sets("max_sweeps"),
        Sets("tol", lambda _: 0),
    ] = None
    chains: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Fit this many times; keep the best."),
        Sets("n_chains"),
    ] = None
    alpha: Annotated[
        float | None,
        typer.Option(metavar="X", help="Fix α for each topic. Left out, LDA learns it."),
        Sets("doc_topic_prior"),
    ] = None
    beta: Annotated[
        float | None,
        typer.Option(metavar="X", help="Fix β. Left out, LDA learns it."),
        Sets("topic_word_prior"),
    ] = None
    seed_words: Annotated[
        list[str] | None, _guide("Words that start one topic."), Sets("seed_words", word_lists)
    ] = None
    must_link: Annotated[
        list[str] | None, _guide("Words to keep together."), Sets("must_link", word_lists)
    ] = None
    cannot_link: Annotated[
        list[str] | None, _guide("Words to keep apart."), Sets("cannot_link", word_lists)
    ] = None
    anchors: Annotated[
        list[str] | None, _guide("The anchor words of one topic."), Sets("anchors", word_lists)
    ] = None
    dictionary: Annotated[
        list[Path] | None,
        _languages("FILE", "Words and their translations, or CC-CEDICT. Repeatable."),
        Sets("dictionary", lambda paths: [path.absolute() for path in paths]),
    ] = None
    pair: Annotated[
        list[str] | None,
        _languages("A,B", "One more word and its translation. Repeatable."),
        Sets("dictionary", word_lists),
    ] = None
    remove_pair: Annotated[
        list[str] | None,
        _languages("A,B", "Two words that are not to be linked. Repeatable."),
        Sets("remove_pairs", word_lists),
    ] = None
    borrow: Annotated[
        float | None,
        _languages("X", "With anchors, the share of a word's topics that its translations give."),
        Sets("borrow"),
    ] = None
    link: Annotated[
        str | None,
        _languages("COL", "The column whose value a document shares with its translations."),
        Sets("link"),
    ] = None
    method: Annotated[
        str | None,
        _languages("NAME", "polylingual, joint, tree or mcta. Left out, to suit what you gave."),
        Sets("method"),
    ] = None
    covariate: Annotated[
        list[str] | None,
        _columns("COL", "A column that may change the topics' shares. Repeatable."),
        Sets("covariates"),
    ] = None
    response: Annotated[
        str | None, _columns("COL", "The number or class to predict."), Sets("response")
    ] = None
    response_type: Annotated[
        str | None,
        _columns("NAME", "number or class. Left out, what the column's values suggest."),
        Sets("response_type"),
    ] = None
    unit: Annotated[
        str | None,
        _columns("COL", "The column, such as the author, whose documents go together; or none."),
        Sets("unit"),
    ] = None
    time: Annotated[
        str | None,
        _columns("COL", "The dates or years over which topics drift. Left out, the date column."),
        Sets("time"),
    ] = None
    period: Annotated[
        str | None,
        _columns("NAME", "The step of the drift: month, year, '20 years', or starts: 1861,1914."),
        Sets("period"),
    ] = None
    visual_words: Annotated[
        int | None, _pictures("The kinds of patch to tell apart."), Sets("n_visual_words")
    ] = None
    picture_size: Annotated[
        int | None, _pictures("The long side, in pixels, to scale to."), Sets("picture_size")
    ] = None
    patch_size: Annotated[
        int | None, _pictures("The side of a patch, in pixels."), Sets("patch_size")
    ] = None

    def _given(self) -> Iterator[tuple[str, str, Any]]:
        """The flag, the estimator's argument and its value, for each flag that was given."""
        for item in fields(self):
            if (value := getattr(self, item.name)) not in (None, []):
                for sets in getattr(item.type, "__metadata__", ()):
                    if isinstance(sets, Sets):
                        yield f"--{item.name.replace('_', '-')}", sets.argument, sets.convert(value)

    def _refused_by(self, kind: str) -> list[str]:
        taken = estimator_class(kind)().get_params()
        return list(dict.fromkeys(flag for flag, name, _ in self._given() if name not in taken))

    def kind(self) -> str:
        """The kind that was named; else the first that takes every flag given."""
        if self.model is not None and not self._refused_by(self.model):
            return self.model
        suitable = next((kind for kind in KINDS if not self._refused_by(kind)), None)
        if self.model is None and suitable:
            return suitable
        named = self.model or min(KINDS, key=lambda kind: len(self._refused_by(kind)))
        advice = f"Try --model {suitable}." if suitable else "No model takes all of these flags."
        flags = " or ".join(self._refused_by(named))
        raise SettingError(f"The {named} model does not take {flags}. {advice}")

    def files(self) -> list[Path]:
        """The files that the model reads, which no result may replace."""
        return self.dictionary or []

    def check(self) -> None:
        """Refuse an unknown kind or a missing file before the documents are read."""
        if self.model is not None and self.model not in KINDS:
            estimator_class(self.model)
        for path in self.files():
            if not path.exists():
                raise SettingError(f"There is no dictionary {str(path)!r}.")

    def estimator(self, n_topics: int) -> Any:
        arguments: dict[str, Any] = {"n_components": n_topics}
        for _, name, value in self._given():
            arguments[name] = arguments[name] + value if name in arguments else value
        return estimator_class(self.kind())(**arguments)
