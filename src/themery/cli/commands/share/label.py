"""`themery label`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from themery.cli.coding import Coder, Margin, Second, Weights, show_agreement, show_shares
from themery.cli.exploring import By, Period, save_chart
from themery.cli.flags import used_by, used_only
from themery.cli.labelling import Dialogue, show_gaps, show_labelled, show_progress
from themery.cli.options import AsJson, Output, ProjectPath, WithText, open_project
from themery.cli.registry import Section, command
from themery.cli.results import check_table_output, deliver
from themery.cli.terminal import note, show_json, show_table, typed
from themery.core.errors import SettingError
from themery.core.messages import counted

if TYPE_CHECKING:
    import polars as pl

    from themery.project import Project
    from themery.project.labels import Labels

# Each action, with what must follow it.
_ACTIONS = {
    "progress": "",
    "table": "",
    "history": "",
    "shares": "",
    "agreement": "",
    "settle": "DOC LABEL...",
    "codebook": "FILE",
    "from-topics": "",
    "from-groups": "",
    "describe": "LABEL TEXT",
    "several": "",
    "one": "",
    "review": "LABEL",
    "unclear": "",
    "unclear-below": "PROBABILITY",
    "mistakes": "",
    "gaps": "",
    "alike": "DOC",
    "show": "DOC",
    "score": "COLUMN",
    "import": "COLUMN",
    "assign": "DOC LABEL...",
    "approve": "DOC...",
    "clear": "DOC",
    "skip": "DOC",
    "unskip": "",
    "add": "LABEL",
    "rename": "LABEL NEW",
    "merge": "KEEP ABSORB",
    "delete": "LABEL",
    "undo": "",
    "redo": "",
    "feedback": "",
}
_ACTION_FLAGS = {
    "--method": ["labelling"],
    "--audit": ["labelling"],
    "--second": ["labelling", "assign"],
    "--coder": ["labelling", "review", "unclear", "assign", "approve", "alike"],
    "--by": ["shares"],
    "--period": ["shares"],
    "--weights": ["shares"],
    "--margin": ["shares"],
    "--output": ["table", "score", "shares", "mistakes"],
    "--with-text": ["table"],
    "--chart": ["score"],
    "--json": ["progress"],
}
_USAGE = ", ".join(f"{action} {follows}".strip() for action, follows in _ACTIONS.items())


def _usual_order() -> str:
    return (
        "Give no action to label the documents that Themery suggests. Then `review LABEL` shows "
        "its predictions, `--audit` checks them on random documents, `shares` says how common "
        "each label is, and `table` writes every document's label."
    )


def _probability(typed: str) -> float:
    try:
        return float(typed.removesuffix("%")) / (100 if typed.endswith("%") else 1)
    except ValueError:
        raise SettingError(f"Give a probability, such as 0.5 or 50%, not {typed!r}.") from None


def _change(
    labels: "Labels", action: str, values: list[str], coder: str, second: bool, start: str
) -> str:
    if action == "import":
        from themery.labelling.importing import note_on_blank_marks

        known = len(labels.names)
        taken = counted(labels.import_column(*values), "label")
        doubt = note_on_blank_marks(labels.names[known:])
        return f"Imported {taken}. Blank cells are left to be predicted. {doubt}".strip()
    if action in ("codebook", "from-topics", "from-groups"):
        if action == "codebook":
            taken = counted(labels.import_codebook(Path(values[0])), "label")
        else:
            taken = counted(labels.from_topics(groups=action == "from-groups"), "label")
        show_progress(labels.progress(), start)
        show_gaps(labels, start)
        return f"Took {taken}."
    if action == "feedback":
        labels.feed_back()
        return "The topics now lean towards your labels. `themery undo` takes that back."
    if action == "approve" and all(own := [labels.show(value).label for value in values]):
        if own[1:]:
            return "You have already labelled those documents."
        return f"You have already labelled that document as {own[0]}."
    result = None
    if action == "assign":
        labels.assign(values[0], values[1:], coder=coder, second=second)
    elif action == "settle":
        labels.settle(values[0], values[1:])
    elif action == "approve":
        labels.approve(values, coder=coder)
    elif action in ("several", "one"):
        labels.allow_several(action == "several")
    elif action == "unclear-below":
        labels.set_unclear_below(_probability(values[0]))
    else:
        result = getattr(labels, action)(*values)
    opening = {"undo": "Undid", "redo": "Redid"}.get(action, "Saved")
    return f"{opening}: {result or labels.history()[-1].description}."


def _draw(project: "Project", curve: "pl.DataFrame", chart: Path) -> None:
    from themery.views.charts.labels import purity_chart

    save_chart(purity_chart(curve), chart, project)


@command(Section.SHARE, 5, more_help=_usual_order)
def label(
    project: ProjectPath,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="ACTION", help=f"Give none to start labelling, or one of: {_USAGE}."
        ),
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="How documents are chosen; also topics-active, topics-random, list-active or "
            "list-random.",
        ),
    ] = "coverage",
    audit: Annotated[
        bool,
        typer.Option("--audit", metavar="", help="Label random documents, to estimate accuracy."),
    ] = False,
    passages: Annotated[
        bool,
        typer.Option("--passages", metavar="", help="Label passages, if the fit used --split."),
    ] = False,
    coder: Coder = "",
    second: Second = False,
    by: By = None,
    period: Period = None,
    weights: Weights = "auto",
    margin: Margin = 0.05,
    output: Output = None,
    with_text: WithText = False,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For score: draw it, as .svg or .png.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Label a few documents, and have the rest labelled to match."""
    from themery.labelling.active_selection import check_method

    action, *values = words or [""]
    if action and action not in _ACTIONS:
        raise SettingError(f"There is no action {action!r}. Choose from: {_USAGE}.")
    start = f"themery label {typed(project)}" + (" --passages" if passages else "")
    follows = _ACTIONS.get(action, "")
    extra = len(values) - len(follows.split())
    if extra < 0 or (extra and not follows.endswith("...")):
        usage = f"{start} {action} {follows}".strip()
        raise SettingError(f"Type `{usage}`, with quotes round a name that has spaces.")
    used_by(action or "labelling", _ACTION_FLAGS)
    used_only("without --audit, which asks about random documents", not audit, "--method")
    used_only(
        "without --second, which asks about others' documents", not second, "--method", "--audit"
    )
    if second and not coder.strip():
        raise SettingError("A second coder needs a name. Give yours with --coder.")
    check_method(method)
    opened = open_project(project)
    check_table_output(opened, output)
    labels = opened.labels.passages if passages else opened.labels

    if action in ("", "review", "unclear"):
        review = values[0] if values else None
        Dialogue(labels, opened.model, start, coder, second).run(
            method, audit, review, action == "unclear"
        )
        table = "label {} table --passages" if passages else "export {} labels"
        note(f"Write every label with: themery {table.format(typed(project))} -o labels.csv")
    elif action == "progress" and as_json:
        progress = labels.progress()
        derived = {name: getattr(progress, name) for name in ("covered", "settled", "advice")}
        show_json(asdict(progress) | derived)
    elif action == "progress":
        show_progress(labels.progress(), start)
    elif action == "mistakes":
        deliver(labels.mistakes(), output)
    elif action == "gaps":
        show_gaps(
            labels, start, "Every sizeable set of similar documents is near one of your labels."
        )
    elif action == "alike":
        Dialogue(labels, opened.model, start, coder).label_alike(values[0])
    elif action == "show":
        show_labelled(labels, values[0])
    elif action == "shares":
        from themery.project.coding.shares import label_shares

        found = label_shares(labels.view(), by, period, weights)
        show_shares(found, bool(by or period), margin, output)
    elif action == "agreement":
        show_agreement(labels, start)
    elif action == "history":
        rows = [
            (
                f"{done.time.astimezone():%Y-%m-%d %H:%M:%S}",
                f"(undone) {done.description}" if done.undone else done.description,
            )
            for done in labels.history()
        ]
        show_table(["Time", "Change"], rows)
    elif action == "table":
        from themery.views.tables import Batches

        deliver(Batches(labels.table_in_batches(with_text=with_text)), output)
    elif action == "score":
        curve = labels.curve(*values)
        if chart:
            _draw(opened, curve, chart)
        if output or not chart:
            deliver(curve, output)
    else:
        note(_change(labels, action, values, coder, second, start))
