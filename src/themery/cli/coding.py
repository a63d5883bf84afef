"""What `themery label` prints about shares and about coders."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from themery.cli.results import deliver
from themery.cli.terminal import note, show, show_table
from themery.core.messages import counted, one_line

if TYPE_CHECKING:
    from themery.project.coding.shares import Shares
    from themery.project.labels import Labels

Weights = Annotated[
    str,
    typer.Option(
        metavar="COL",
        help="The column of survey weights. auto looks for one, and none counts all alike.",
    ),
]
Margin = Annotated[
    float,
    typer.Option(
        metavar="P",
        help="For shares: the margin of error that you want. 0.05 is 5 percentage points.",
    ),
]
Coder = Annotated[str, typer.Option(metavar="NAME", help="Your name, to keep with your answers.")]
Second = Annotated[
    bool,
    typer.Option(
        "--second",
        metavar="",
        help="Code again what others have coded, without seeing their answers.",
    ),
]

_QUOTED = 200


def show_shares(shares: "Shares", with_groups: bool, margin: float, output: Path | None) -> None:
    advice, table = shares.advice(margin), shares.table(with_groups)
    if output is not None:
        deliver(table, output)
    else:
        rows = [
            (
                *([row["label"], row["group"]] if with_groups else [row["label"]]),
                row["documents"],
                f"{row['share']:.1%}",
                "" if row["low"] is None else f"{row['low']:.1%} to {row['high']:.1%}",
            )
            for row in table.rows(named=True)
        ]
        names = ["Label", "Group"] if with_groups else ["Label"]
        numbers = ["Documents", "Share", f"{shares.level:.0%} interval"]
        show_table([*names, *numbers], rows, right=numbers)
    note(shares.note)
    note(f"{advice} Give them with --audit." if shares.answers_needed(margin) else advice)


def show_agreement(labels: "Labels", command: str) -> None:
    found = labels.agreement()
    show(found.summary)
    if not found.documents:
        note("A second coder starts with --second --coder NAME.")
        return
    rows = [
        (name, count, "" if alpha is None else f"{alpha:.2f}")
        for name, count, alpha in found.labels.iter_rows()
    ]
    numbers = ["Documents", "Agreement (alpha)"]
    show_table(["Label", *numbers], rows, right=numbers)
    for each in found.unsettled:
        show(f"\nDocument {each.document}: {one_line(labels.show(each.document).text, _QUOTED)}")
        for coder, names in each.opinions.items():
            show(f"  {one_line(coder)}: {'; '.join(names)}")
    if found.unsettled:
        left = counted(len(found.unsettled), "disagreement")
        note(f"That leaves {left}. End one with: {command} settle DOC LABEL")
