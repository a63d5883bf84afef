"""`themery switch`."""

from dataclasses import asdict
from typing import Annotated

import typer

from themery.cli.model_options import ModelOptions
from themery.cli.options import ProjectPath, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, typed
from themery.cli.topic_lists import list_topics
from themery.models.registry import STARTING_KINDS


@command(Section.STEER, 65)
def switch(
    *,
    project: ProjectPath,
    model: Annotated[str, typer.Option(metavar="KIND", help=f"{', '.join(STARTING_KINDS)}.")],
    options: ModelOptions,
) -> None:
    """Fit another kind of model from your topics, which keep their ids and names."""
    from themery.cli.progress import TerminalMonitor
    from themery.project.fit import choose_estimator

    opened = open_project(project)
    estimator = choose_estimator(model, **asdict(options))
    with TerminalMonitor("Starting") as monitor:
        switched = opened.switch(estimator, monitor=monitor)
    list_topics(switched, opened.corpus)
    note(f"The model is now {switched.kind}. To go back: themery undo {typed(project)}")
