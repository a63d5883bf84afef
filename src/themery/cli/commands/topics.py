"""`themery topics`."""

from pathlib import Path
from typing import Annotated

import typer

from themery.cli.options import AsJson
from themery.cli.registry import Section, command
from themery.cli.results import show_topics
from themery.cli.terminal import show_json


@command(Section.READ, 10)
def topics(
    project: Annotated[
        Path, typer.Argument(metavar="PROJECT", help="A project folder, or a saved model.")
    ],
    n_words: Annotated[
        int, typer.Option("-n", "--words", min=1, metavar="N", help="Words to show of each topic.")
    ] = 10,
    as_json: AsJson = False,
) -> None:
    """List the topics, with their shares and words."""
    from themery.store import load
    from themery.views.tables import topics_table

    model = load(project)
    if as_json:
        show_json(topics_table(model, n_words).to_dicts())
    else:
        show_topics(model, n_words)
