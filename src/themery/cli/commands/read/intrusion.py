"""`themery intrusion-sheet`, `intrusion-score` and `intrusion-compare`."""

from pathlib import Path
from typing import Annotated

import typer

from themery.cli.commands.read.evaluate import ChartPath, check_chart_output, show_numbers
from themery.cli.exploring import save_chart
from themery.cli.flags import used_only
from themery.cli.options import AsJson, Output, ProjectPath, open_project
from themery.cli.registry import OverwriteFile, Section, command
from themery.cli.results import check_table_output, deliver
from themery.cli.terminal import note, show, show_json, typed
from themery.core.errors import SettingError
from themery.core.messages import counted


@command(Section.READ, 70, "intrusion-sheet")
def intrusion_sheet(
    project: ProjectPath,
    output: Output = None,
    documents: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="How many questions quote a document and ask for the odd topic out; 20 with "
            "--no-words.",
        ),
    ] = None,
    words: Annotated[
        bool, typer.Option(metavar="", help="Ask for the odd word out in each topic.")
    ] = True,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Ask only in this language.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="Another number gives other questions.")
    ] = 0,
    overwrite: OverwriteFile = False,
) -> None:
    """Write a spot-the-intruder test for people to fill in. The answers stay in the project."""
    from themery.analysis.intrusion import WORD
    from themery.analysis.intrusion_sheets import sheet
    from themery.project.intrusion import IntrusionTests

    opened = open_project(project)
    codes = opened.corpus.documents.languages
    has_languages = codes is not None and codes.n_unique() > 1
    used_only("for documents in several languages", has_languages, "--language")
    check_table_output(opened, output)
    if output is not None and output.exists() and not overwrite:
        raise SettingError(
            f"{output} exists, and may hold answers. Rename it, or give --overwrite."
        )
    if words and documents is None:  # A topic task lists the words that a word task asks about.
        documents = 0
    questions = IntrusionTests(opened).prepare(words, documents, seed, language)
    deliver(sheet(questions), output)
    missing = opened.model.n_topics - sum(question.kind == WORD for question in questions)
    if words and missing:
        note(f"No word task for {counted(missing, 'topic')}: there was no fair intruder.")
    note("Give each judge a copy, to put a letter in each `answer` cell. Then:")
    note(f"  themery intrusion-score {typed(project)} SHEET...")
    if words and documents:
        note("The topic tasks give away the word tasks' answers. Hand them out afterwards.")
    elif words:
        note("When the sheets are back, --no-words makes one of topic tasks.")


@command(Section.READ, 71, "intrusion-score")
def intrusion_score(
    project: ProjectPath,
    sheets: Annotated[
        list[Path] | None, typer.Argument(metavar="[SHEET]...", help="Filled sheets to add.")
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who filled it in. By default, the file's name."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", metavar="", help="Correct a judge's earlier answers.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Keep the answers in filled sheets, and score all the answers so far."""
    from themery.analysis.intrusion import model_key
    from themery.project.intrusion import IntrusionTests

    used_only("with a sheet to add", sheets, "--judge", "--replace")
    opened = open_project(project)
    tests = IntrusionTests(opened)
    for message in tests.read_sheets(sheets, judge, replace) if sheets else ():
        note(message)
    if not (results := tests.results()):
        raise SettingError("There are no answers yet. Make a sheet with `themery intrusion-sheet`.")
    entries = []
    for state, scores in results:
        current = state["model"] == model_key(opened.model)
        tables = {"topics": scores.topics.to_dicts(), "documents": scores.documents.to_dicts()}
        entries.append(
            {"revision": state["revision"], "current": current, **vars(scores), **tables}
        )
        if as_json:
            continue
        which = "as they stand" if current else f"of revision {state['revision']}, since changed"
        show(f"The topics {which}, by {counted(scores.judges, 'judge')}:")
        if scores.log_odds is not None:
            show(
                f"Topic log odds, the score for spotting the odd topic, is {scores.log_odds:.3f}; "
                "0 is best."
            )
        if scores.precision is not None:
            show(
                "Model precision, the share of odd words that were spotted, is "
                f"{scores.precision:.3f}; guessing gives 0.167."
            )
            show_numbers(scores.topics.sort("precision", maintain_order=True))
    if as_json:
        show_json(entries)


@command(Section.READ, 72, "intrusion-compare")
def intrusion_compare(
    projects: Annotated[list[Path], typer.Argument(metavar="PROJECT...", help="Tested projects.")],
    output: ChartPath = None,
    as_json: AsJson = False,
) -> None:
    """Set people's scores of several models beside their held-out likelihood."""
    from themery.project.intrusion import precision_and_likelihood

    opened = [open_project(path) for path in projects]
    for project in opened:
        check_chart_output(project, output)
    table = precision_and_likelihood(opened)
    if as_json:
        show_json(table.to_dicts())
    else:
        show_numbers(table)
    if output is not None:
        from themery.views.charts.evaluation import precision_chart

        save_chart(precision_chart(table), output)
