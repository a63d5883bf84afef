"""`themery drift`."""

from typing import TYPE_CHECKING, Annotated

import typer

from themery.cli.exploring import ChartFile, Topics, save_chart
from themery.cli.flags import used_only
from themery.cli.options import AsJson, ProjectPath, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, show_json, show_table
from themery.core.errors import SettingError
from themery.core.messages import one_line

if TYPE_CHECKING:
    import polars as pl


def _show_periods(table: "pl.DataFrame", followed: bool) -> None:
    periods = table.group_by("period", "tokens", maintain_order=True).agg("word", "probability")
    headers = periods["word"][0].to_list() if followed else ["Words"]
    rows = [
        (period, tokens, *([f"{p:.3%}" for p in chances] if followed else [", ".join(words)]))
        for period, tokens, words, chances in periods.iter_rows()
    ]
    right = ["Words counted", *headers] if followed else ["Words counted"]
    show_table(["Period", "Words counted", *headers], rows, right=right)


@command(Section.READ, 31)
def drift(
    project: ProjectPath,
    topics: Topics = None,
    words: Annotated[
        list[str] | None,
        typer.Option(
            "--word", metavar="WORD", help="Follow this word in the topic. Repeat it for several."
        ),
    ] = None,
    n_words: Annotated[
        int, typer.Option("-n", "--words", min=1, metavar="N", help="Words to show in each list.")
    ] = 8,
    chart: ChartFile = None,
    as_json: AsJson = False,
) -> None:
    """Show how a dynamic model's topics change their words.

    It lists each topic's falling and rising words; with --topic, its words in each period.
    """
    import polars as pl

    from themery.analysis.statistics.drift import (
        NO_CHANGE,
        changing_words,
        period_words,
        with_tested_changes,
        word_history,
    )

    is_listing = not words and (as_json or chart is None)
    used_only("for lists of words, not for --word or --chart", is_listing, "--words")
    opened = open_project(project)
    model = with_tested_changes(opened.model, opened.corpus)
    if (words or chart) and len(topics or ()) != 1:
        raise SettingError("--word and --chart follow words within one topic. Give one --topic.")
    if not topics:
        changes = {topic: changing_words(model, topic, n_words) for topic in model.topic_ids}
        if as_json:
            show_json([{"id": t, "name": model.name(t), **c._asdict()} for t, c in changes.items()])
        elif any(found.falling or found.rising for found in changes.values()):
            rows = [(str(topic), *map(", ".join, found)) for topic, found in changes.items()]
            show_table(["Topic", "Fell", "Rose"], rows, right=["Topic"])
            note(
                "To rule out chance, a word is listed only if it changes more clearly than any "
                "does with shuffled dates."
            )
        else:
            show(NO_CHANGE)
        return
    tables = {
        topic: word_history(model, topic, words) if words else period_words(model, topic, n_words)
        for topic in topics
    }
    if chart is not None:
        from themery.views.panels.time import drift_chart

        save_chart(drift_chart(model, topics[0], words or None), chart, opened)
    if as_json:
        show_json(pl.concat(tables.values()).cast({pl.Date: pl.String}).to_dicts())
    elif chart is None:
        for topic, table in tables.items():
            show(f"Topic {topic}: {one_line(model.name(topic))}")
            _show_periods(table, bool(words))
            show()
