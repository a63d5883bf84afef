"""`themery evaluate` and `themery choose-k`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from themery.cli.exploring import save_chart
from themery.cli.flags import flags_of, used_only
from themery.cli.options import (
    AsJson,
    ProjectPath,
    ReadingOptions,
    Threads,
    open_project,
    source_of,
)
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, show_json, show_table, typed
from themery.cli.topic_lists import note_on_axes
from themery.core.headings import headings
from themery.core.messages import counted

if TYPE_CHECKING:
    import polars as pl

    from themery.analysis.evaluation import Evaluation
    from themery.project import Project
    from themery.runtime.monitor import Monitor

_LABELS = {
    "npmi": "Coherence (NPMI)",
    "reference_npmi": "Reference NPMI",
    "cross_lingual_npmi": "Cross-lingual NPMI",
    "umass": "UMass",
    "c_v": "C_v",
    "diversity": "Diversity",
    "held_out": "Held-out likelihood",
    "stability": "Stability",
    "precision": "Model precision",
    "log_odds": "Topic log odds",
}


def _check(metavar: str, help: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="More checks", **limits)


@dataclass(frozen=True)
class Checks:
    stability: Annotated[
        bool,
        _check(
            "",
            "Fit again from other random starts, to see which topics come back. The result is "
            "kept.",
            "--stability",
        ),
    ] = False
    seeds: Annotated[
        int | None,
        _check("N", "How many other random starts --stability tries; 3 by default.", min=1),
    ] = None
    held_out: Annotated[
        bool,
        _check("", "Fit again without a tenth of the documents, and score those.", "--held-out"),
    ] = False
    held_out_from: Annotated[
        Path | None, _check("INPUT", "Score the model itself on these new documents.")
    ] = None
    left_to_right: Annotated[
        bool,
        _check(
            "",
            "Score unseen documents by the left-to-right method, not by document completion.",
            "--left-to-right",
        ),
    ] = False
    reference: Annotated[
        Path | None, _check("INPUT", "Measure coherence (NPMI) in these other documents too.")
    ] = None
    link: Annotated[
        str | None, _check("COL", "For cross-lingual NPMI: the column that translations share.")
    ] = None
    diagnostics: Annotated[bool, _check("", "MALLET's diagnostics.", "--diagnostics")] = False
    mutual_information: Annotated[
        bool,
        _check(
            "",
            "Show how far each topic's words depart from what the model assumes.",
            "--mutual-information",
        ),
    ] = False


@command(Section.READ, 60)
def evaluate(
    *,
    project: ProjectPath,
    n_words: Annotated[
        int,
        typer.Option(
            "-n", "--words", min=2, metavar="N", help="How many of each topic's top words to score."
        ),
    ] = 10,
    window: Annotated[
        int,
        typer.Option(
            min=0,
            metavar="N",
            help="Words count as together within a run of this many; 0 for a whole document.",
        ),
    ] = 10,
    as_json: AsJson = False,
    threads: Threads = None,
    checks: Checks,
    reading: ReadingOptions,
) -> None:
    """Score the topics, and warn about those that should not be trusted."""
    from themery.cli.progress import TerminalMonitor
    from themery.project.intrusion import IntrusionTests

    is_reading = checks.held_out_from or checks.reference
    used_only("to read --held-out-from or --reference", is_reading, *flags_of(reading))
    used_only("without --held-out-from", not checks.held_out_from, "--held-out")
    opened = open_project(project)
    with TerminalMonitor("Scoring") as monitor:
        extras = _from_assignments(opened, checks, threads)  # It may refuse, so before any refit.
        result = _evaluated(opened, n_words, window or None, checks, reading, threads, monitor)
    if as_json:
        show_json(result.to_json() | {name: table.to_dicts() for name, table in extras.items()})
        return
    _show_evaluation(result)
    note_on_axes(opened.model)
    for name, table in extras.items():
        if name != "word_mutual_information":
            show(f"\n{name.replace('_', ' ').capitalize()}")
            show_numbers(table, own_names=True)
    if earlier := IntrusionTests(opened).note_on_earlier_scores():
        note(f"\n{earlier}")
    if "stability" not in result.scores:
        note(
            "\nTo see which come back from other random starts: themery evaluate "
            f"{typed(project)} --stability"
        )


def _evaluated(
    project: "Project",
    n: int,
    window: int | None,
    checks: Checks,
    reading: ReadingOptions,
    threads: int | None,
    monitor: "Monitor",
) -> "Evaluation":
    from themery.analysis.stability import SEEDS
    from themery.project import judging
    from themery.project.evaluate import evaluate_project, read_reference, read_test_documents

    test = reference = None
    if checks.held_out_from:
        source = source_of([checks.held_out_from])
        test = read_test_documents(project, source, monitor, **reading.arguments())
    if checks.reference:
        source = source_of([checks.reference])
        reference = read_reference(project, source, monitor, **reading.arguments())
    if checks.held_out or checks.left_to_right or test is not None:
        method = "left-to-right" if checks.left_to_right else "completion"
        judging.check_held_out(project, test, method, threads, monitor)
    if checks.stability or checks.seeds:
        judging.check_stability(project, checks.seeds or SEEDS, threads, monitor)
    return evaluate_project(
        project, n=n, window=window, reference=reference, link=checks.link, n_jobs=threads
    )


def _from_assignments(
    project: "Project", checks: Checks, threads: int | None
) -> dict[str, "pl.DataFrame"]:
    tables = {}
    if checks.diagnostics:
        from themery.analysis.diagnostics import diagnostics

        tables["diagnostics"] = diagnostics(project.model, project.corpus)
    if checks.mutual_information:
        from themery.analysis.mutual_information import mutual_information

        found = mutual_information(project.model, project.corpus, n_jobs=threads)
        tables["mutual_information"] = found.topics.sort("z", descending=True, nulls_last=True)
        tables["word_mutual_information"] = found.words
    return tables


def _settings(name: str, score: dict[str, Any]) -> str:
    if name == "held_out":
        whose = "set aside from a refit, without edits" if score["refitted"] else "not fitted to"
        return (
            f"for each word, by {score['method']}, on {counted(score['documents'], 'document')} "
            f"{whose}; perplexity {score['perplexity']:,.0f}; left out: "
            f"{counted(score['seen_documents'], 'fitted document')}, and "
            f"{counted(score['unknown_tokens'], 'use')} of unknown words"
        )
    if name == "stability":
        seeds = counted(score["other_seeds"], "other random start")
        when = "" if score["current"] else ", fitted before the last changes"
        return f"share of topics found again from {seeds}{when}"
    if "judges" in score:
        task = "word intrusion; guessing gives 0.167" if name == "precision" else "0 is best"
        return f"{counted(score['judges'], 'judge')}; {task}"
    parts = [f"top {score['top_words']} words"]
    if "context" in score:
        parts.append(f"{score['context']} in {score['counted_in']}")
    if "absent_words" in score:
        parts.append(f"{score['absent_words']:.0%} of the words are absent")
    if name == "npmi":
        parts.append(score["zero_rule"])
    if name == "c_v":
        parts.append("for comparison only")
    return "; ".join(parts)


def _show_evaluation(result: "Evaluation") -> None:
    rows = [(_LABELS[n], f"{s['value']:.3f}", _settings(n, s)) for n, s in result.scores.items()]
    show_table(["Measure", "Score", "Settings"], rows, right=["Score"])
    show()
    headers = {"npmi": "Coherence", "reference_npmi": "Reference", "cross_lingual_npmi": "Across"}
    headers |= {
        "umass": "UMass",
        "c_v": "C_v",
        "found": "Found again",
        "precision": "Intruders spotted",
    }
    shown = {name: header for name, header in headers.items() if name in result.topics.columns}
    topics = [
        (str(row["topic"]), f"{row['share']:.1%}", *(_figure(row[c]) for c in shown), row["name"])
        for row in result.topics.to_dicts()
    ]
    numbers = ["Topic", "Share", *shown.values()]
    show_table([*numbers, "Name"], topics, right=numbers)
    show()
    warned = [(str(topic), w.text) for topic, found in result.warnings.items() for w in found]
    if warned:
        show_table(["Topic", "Warning"], warned, right=["Topic"])
    else:
        show("No topic has a warning.")
    note(
        "\nCoherence is how often a topic's top words appear together, and 0 is chance. UMass and "
        "C_v measure it in other ways. Diversity is how many of all the top words are different "
        "words. Higher is better in each."
    )


def _figure(value: Any) -> Any:
    return f"{value:.3f}" if isinstance(value, float) else value


def show_numbers(table: "pl.DataFrame", own_names: bool = False) -> None:
    """Print a table with three decimals, under plain headings or the columns' `own_names`."""
    headers = table.columns if own_names else headings(table.columns)
    numbers = [name for name, kind in zip(headers, table.dtypes, strict=True) if kind.is_numeric()]
    show_table(headers, [list(map(_figure, row)) for row in table.rows()], right=numbers)


ChartPath = Annotated[
    Path | None, typer.Option("-o", "--output", metavar="FILE", help="A chart: .png or .svg.")
]


def check_chart_output(project: "Project", output: Path | None) -> None:
    if output is not None:
        from themery.views.charts.base import chart_files

        for path in chart_files(output):
            project.check_output(path)


@command(Section.STEER, 80, "choose-k")
def choose_k(
    project: ProjectPath,
    sizes: Annotated[
        str | None,
        typer.Option(
            metavar="N,N,...", help="The numbers of topics to try. By default, some from 2 to 80."
        ),
    ] = None,
    output: ChartPath = None,
    as_json: AsJson = False,
    threads: Threads = None,
) -> None:
    """Compare numbers of topics for a project's documents. The project is unchanged."""
    from themery.cli.progress import TerminalMonitor
    from themery.project.evaluate import compare_sizes

    opened = open_project(project)
    check_chart_output(opened, output)
    with TerminalMonitor("Starting") as monitor:
        choice = compare_sizes(opened, sizes or "", monitor, threads)
    if as_json:
        show_json({"best": choice.best, "reason": choice.reason, "table": choice.table.to_dicts()})
    else:
        show_numbers(choice.table.drop("chosen"))
        show(f"\n{choice.reason}")
    if output is not None:
        from themery.views.charts.evaluation import size_chart

        save_chart(size_chart(choice), output)
