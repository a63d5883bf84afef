"""`themery fit`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from themery.cli.fitting import fit_with_progress, show_outcome
from themery.cli.model_options import ModelKind, ModelOptions, NumberOfTopics
from themery.cli.options import Inputs, Overwrite, ReadingOptions, WordOptions, source_of
from themery.cli.registry import Section, command
from themery.cli.start_up import compiling_sampler_beside, load_scikit_learn
from themery.core.memory import shorten_allocator_delay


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
            help="The project folder to make. By default, posts.csv makes posts.themery.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    topics: NumberOfTopics = None,
    model: ModelKind = None,
    options: ModelOptions,
    reading: ReadingOptions,
    words: WordOptions,
) -> None:
    """Find the topics of your documents, and save them as a project.

    Ctrl-C keeps a checkpoint, and the same command then resumes from it.
    """
    shorten_allocator_delay()
    from themery.cli.progress import TerminalMonitor
    from themery.project.fit import choose_estimator, read_for
    from themery.store import check_destination

    path = output or _project_for(inputs[0])
    check_destination(path, overwrite)
    load_scikit_learn()
    estimator = choose_estimator(model, **asdict(options))
    with compiling_sampler_beside(estimator, topics) as while_reading:
        with while_reading, TerminalMonitor("Reading") as monitor:
            arguments = reading.arguments() | words.arguments()
            corpus = read_for(estimator, source_of(inputs), monitor, **arguments)
        project = fit_with_progress(
            path,
            corpus,
            estimator,
            topics,
            overwrite=overwrite,
            inputs=[*inputs, *(options.dictionary or [])],
            details={"reading": reading.arguments()},
        )
    show_outcome(project, path)
