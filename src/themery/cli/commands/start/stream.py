"""`themery stream`."""

import math
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from themery.cli.flags import used_only
from themery.cli.options import ProjectPath, ReadingOptions, Threads, WithText, WordOptions
from themery.cli.registry import Section, command
from themery.cli.terminal import note, typed
from themery.models.registry import DEFAULT_TOPICS

_NEVER_WORKBOOKS = (".csv", ".tsv", ".txt", ".json", ".jsonl")


def _model(help: str, *names: str, least: int | None = 1, metavar: str = "N") -> Any:
    return typer.Option(
        *names, min=least, metavar=metavar, help=help, rich_help_panel="A new stream"
    )


@dataclass(frozen=True)
class StreamSettings:
    """The arguments of `StreamingLDA` that have a flag."""

    n_components: Annotated[
        int | None, _model(f"The number of topics. By default, {DEFAULT_TOPICS}.", "-k", "--topics")
    ] = None
    random_state: Annotated[
        int | None, _model("The same seed gives the same topics.", "--seed", least=0)
    ] = None
    batch_size: Annotated[int | None, _model("The topics change after this many documents.")] = None
    warm_up: Annotated[
        int | None, _model("The topics start from a full fit to this many documents.", least=0)
    ] = None
    words_per_topic: Annotated[int | None, _model("The words that each topic remembers.")] = None
    character_model: Annotated[
        bool,
        _model(
            "Favour words that are spelt like words.", "--character-model", least=None, metavar=""
        ),
    ] = False


def _given(values: dict[str, Any]) -> dict[str, Any]:
    unset = {"lemmas": False, "keep_boilerplate": False, "character_model": False}
    return {name: value for name, value in values.items() if value is not unset.get(name)}


@command(Section.START, 40)
def stream(
    *,
    project: ProjectPath,
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[INPUT]...", help="The files, in order. Give none, or -, for standard input."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="A .csv, .tsv or .jsonl file to add rows to. By default, CSV is printed.",
        ),
    ] = None,
    with_text: WithText = False,
    keep: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="How many of the latest documents the project holds. At first, 10,000.",
        ),
    ] = None,
    wait: Annotated[
        float,
        typer.Option(
            min=0.01,
            metavar="SECONDS",
            help="If documents come slowly, write their topics within this time.",
        ),
    ] = 1.0,
    checkpoint: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Update the project this often.")
    ] = 30.0,
    as_new: Annotated[
        bool,
        typer.Option(
            "--as-new",
            metavar="",
            help="Count an input as new, even if the stream has had it before.",
        ),
    ] = False,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", metavar="", help="Start again: replace project and output."),
    ] = False,
    threads: Threads = None,
    settings: StreamSettings,
    reading: ReadingOptions,
    words: WordOptions,
) -> None:
    """Follow documents that keep coming, and write each one's topics.

    It makes the project, or carries it on. However it was stopped, the same command resumes it.
    """
    from themery.cli.streaming import Results
    from themery.kernels.jit import announcing_compilation
    from themery.project.inputs import describe_inputs, refuse_input
    from themery.project.streaming.options import StreamOptions
    from themery.project.streaming.stream import Follower, is_started
    from themery.runtime.signals import holding_interrupts
    from themery.store import check_destination
    from themery.views.appending import GrowingFile, refuse_standard_input

    inputs, is_new = inputs or [Path("-")], overwrite or not is_started(project)
    may_have_sheets = any(path.suffix.lower() not in _NEVER_WORKBOOKS for path in inputs)
    used_only("for a workbook", may_have_sheets, "--sheet")
    used_only("for files of counts, which a stream does not take", False, "--vocabulary")
    used_only("for the standard model, which a stream is not", False, "--vectors")
    if is_new:
        check_destination(project, overwrite)
    if output is not None:
        refuse_input(output, describe_inputs(inputs), math.inf)
        if Path("-") in inputs:
            refuse_standard_input(output)
    if Path("-") in inputs and sys.stdin.isatty():
        note("Type a document on each line. Ctrl-C stops.")
    results = Results(GrowingFile(output, is_new, overwrite) if output else None, with_text)
    given = _given(asdict(settings)), reading.arguments(), _given(words.arguments())
    options = StreamOptions(*given, keep, wait, checkpoint, as_new, overwrite, threads)
    try:
        with (
            announcing_compilation(note),
            holding_interrupts() as held,
            Follower(project, options, results, lambda: bool(held)) as follower,
        ):
            if not is_new:
                follower.open()
            follower.follow(inputs)
    except KeyboardInterrupt as stop:
        if is_started(project):
            flags = {"--overwrite": overwrite, "--as-new": as_new}
            once = " or ".join(flag for flag, is_given in flags.items() if is_given)
            without = f" without {once}" if once else ""
            stop.add_note(f"To carry on, run it again{without}.")
        raise
    note(f"Next: themery topics {typed(project)}")
