"""`themery fit`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from themery.cli.fitting import fit_project, show_outcome
from themery.cli.model_options import ModelOptions
from themery.cli.options import Inputs, Overwrite, ReadingOptions, WordOptions, source_of
from themery.cli.registry import Section, command
from themery.runtime.memory import shorten_allocator_delay


def _project_for(first_input: Path) -> Path:
    """posts.themery, in the current folder, for data/posts.csv or posts.csv.gz."""
    source = Path("stdin") if first_input == Path("-") else first_input.resolve()
    name = source.name if source.is_dir() else Path(source.name.removesuffix(".gz")).stem
    return Path(f"{name or 'topics'}.themery")


@command(Section.START, 20)
def fit(
    *,
    inputs: Inputs,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="PROJECT",
            help="The project folder to make. Left out, posts.themery for posts.csv.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    options: ModelOptions,
    reading: ReadingOptions,
    words: WordOptions,
) -> None:
    """Find the topics of your documents, and save them as a project.

    Ctrl-C keeps a checkpoint, and the same command then resumes from it.
    """
    shorten_allocator_delay()
    from themery.cli.progress import TerminalMonitor
    from themery.store import check_destination
    from themery.text import read

    path = output or _project_for(inputs[0])
    check_destination(path, overwrite)
    options.check()
    with TerminalMonitor("Reading") as monitor:
        if options.model == "images":
            reader = partial(options.estimator(1).read, monitor=monitor)
        else:
            reader = partial(read, cluster=options.cluster, monitor=monitor)
        corpus = reader(source_of(inputs), **reading.arguments(), **words.arguments())
    details = {"reading": reading.arguments()}
    read_from = [*inputs, *options.files()]
    show_outcome(fit_project(path, corpus, options, overwrite, read_from, details), path)
