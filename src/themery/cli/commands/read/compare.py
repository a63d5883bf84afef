"""`themery compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from themery.cli.exploring import ChartFile, save_chart
from themery.cli.options import AsJson, WordsShown, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show_json, show_table

_HELP = "A project folder, or a saved model."


def _side(row: dict[str, Any], side: str, names: dict[int, str]) -> str:
    if (topic := row[f"{side}_topic"]) is None:
        return "(no partner)"
    name = f" {names[topic]}" if topic in names else ""
    return f"{topic}{name} ({row[f'{side}_share']:.1%}): {', '.join(row[f'{side}_words'])}"


@command(Section.READ, 40)
def compare(
    left: Annotated[Path, typer.Argument(metavar="FIRST", help=_HELP)],
    right: Annotated[Path, typer.Argument(metavar="SECOND", help=_HELP)],
    n_words: WordsShown = 5,
    chart: ChartFile = None,
    as_json: AsJson = False,
) -> None:
    """Set two models side by side, with their topics matched."""
    from themery.analysis.similarity import compare_models
    from themery.store import load

    first, second = load(left), load(right)
    if chart is not None:
        from themery.views.charts.topics import comparison_chart

        projects = [open_project(path) for path in (left, right) if path.is_dir()]
        save_chart(comparison_chart(first, second), chart, *projects)
    pairs = compare_models(first, second, n_words).to_dicts()
    if as_json:
        show_json(pairs)
        return
    note("A distance of 0 means the same words, and 1 means no word in common.")
    rows = [
        (
            None if pair["distance"] is None else f"{pair['distance']:.2f}",
            _side(pair, "left", first.names),
            _side(pair, "right", second.names),
        )
        for pair in pairs
    ]
    show_table(["Distance", "First", "Second"], rows, right=["Distance"])
