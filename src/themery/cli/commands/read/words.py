"""`themery words`."""

from pathlib import Path
from typing import Annotated

import typer

from themery.cli.exploring import ChartFile, Rank, Topics, UnitColumn, save_chart
from themery.cli.flags import used_only
from themery.cli.options import AsJson, ProjectPath, WordsShown, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, show_json, show_table
from themery.core.errors import SettingError
from themery.core.messages import one_line


def _compare_wording(
    project: Path,
    topics: list[int] | None,
    by: str,
    groups: list[str] | None,
    unit: str,
    n_words: int,
    chart: Path | None,
    as_json: bool,
) -> None:
    from themery.analysis.statistics.wording import wording_by_group

    if not topics or len(topics) > 1:
        raise SettingError("--by compares how groups word one topic. Name it with --topic.")
    opened = open_project(project)
    wording = wording_by_group(opened.model, opened.corpus, topics[0], by, groups, unit=unit)
    table = wording.leading(n_words)
    if wording.note:
        note(wording.note)
    if chart is not None:
        from themery.views.charts.effects import wording_chart

        save_chart(wording_chart(opened.model, wording, n_words), chart, opened)
    if as_json:
        show_json(table.to_dicts())
    if as_json or chart is not None:
        return
    for own in table.partition_by("group"):
        group = own["group"][0]
        show(one_line(f"{wording.column}: {group}"))
        rows = [
            (
                row["word"],
                f"{1000 * row['share']:.1f}",
                f"{1000 * row['other_share']:.1f}",
                f"{row['log_odds']:+.2f}",
                f"{row['low']:+.2f} to {row['high']:+.2f}",
                "*" if row["clear"] else "",
            )
            for row in own.iter_rows(named=True)
        ]
        numbers = ["This group", "The others", "Log odds"]
        show_table(["Word", *numbers, "95% interval", ""], rows, right=numbers)
        quoted = wording.quotations[group]
        show(one_line(f"“{quoted.passage}” ({quoted.id})"))
        show()
    note(
        "The first two numbers are the word's uses in every 1,000 of the topic's words. The "
        "greater the log odds, the more this group favours it. * marks a difference that is "
        "unlikely to be chance, even among so many words (false discovery rate 5%)."
    )


@command(Section.READ, 15)
def words(
    project: ProjectPath,
    topics: Topics = None,
    search: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Only the topics that use these words.")
    ] = None,
    rank: Rank = "relevance",
    weight: Annotated[
        float | None,
        typer.Option(
            metavar="0..1",
            help="From 0, for the most distinctive words first, to 1, for the commonest.",
        ),
    ] = None,
    n_words: WordsShown = 10,
    by: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Compare how this column's groups word one --topic."),
    ] = None,
    groups: Annotated[
        list[str] | None,
        typer.Option("--group", metavar="NAME", help="Only this group. Give two or more."),
    ] = None,
    unit: UnitColumn = "auto",
    chart: ChartFile = None,
    as_json: AsJson = False,
) -> None:
    """List the words that set topics apart, or find the topics of a word."""
    from themery.analysis.coherence import languages_of
    from themery.analysis.ranking import ranked_words
    from themery.store import load

    used_only("with --by", by is not None, "--group", "--unit", "--chart")
    used_only("without --by", by is None, "--search", "--rank", "--weight")
    if by is not None:
        _compare_wording(project, topics, by, groups, unit, n_words, chart, as_json)
        return
    model = load(project)
    used_only("with --rank relevance or frex", rank != "probability", "--weight")
    used_only("for topics that are not axes", not model.signed, "--rank", "--weight")
    chosen = topics or model.topic_ids
    if search is not None:
        from themery.analysis.search import search_topics

        chosen = [topic for topic in search_topics(model, search, 10)["topic"] if topic in chosen]
        if not chosen:
            note("No topic uses those words. For rare words, try `themery documents --search`.")
    lists = [
        (topic, code, ranked_words(model, topic, n_words, rank, weight, code))
        for topic in chosen
        for code in languages_of(model)
    ]
    if as_json:
        show_json(
            [{"id": t, "name": model.name(t), "language": c, "words": w} for t, c, w in lists]
        )
    elif lists:
        rows = [
            (str(topic), ": ".join(filter(None, (model.names.get(topic), code, ", ".join(found)))))
            for topic, code, found in lists
        ]
        show_table(["Topic", "Words"], rows, right=["Topic"])
