"""`themery documents` and `themery show`."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from themery.cli.exploring import By, DateColumn, Period
from themery.cli.flags import used_only
from themery.cli.options import AsJson, ProjectPath, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, show_json, show_table, visible
from themery.core.errors import SettingError
from themery.core.messages import counted, one_line, row_noun

if TYPE_CHECKING:
    import polars as pl

    from themery.analysis.documents import Quoted
    from themery.project import Project

Listed = list[dict[str, Any]]

# The charts' colours, as near as 256 terminal colours come, that show on dark and on light.
_COLOURS = (32, 178, 36, 175, 74, 166)


def _listed(project: "Project", found: "list[Quoted]") -> Listed:
    from themery.analysis.token_topics import text_of

    origins = project.corpus.documents.origins
    return [
        {"id": each.id, "topic": each.topic, "share": each.share, "passage": each.passage}
        | ({"score": each.score} if project.model.signed else {})
        | ({} if origins is None else {"row": origins["row"][each.row]})
        | {"text": text_of(project.corpus, each.row)}
        for each in found
    ]


def _with_quotes(project: "Project", table: "pl.DataFrame", topic: int | None) -> Listed:
    """The rows of a table of ids, each with a quotation."""
    from themery.analysis.documents import quote_documents
    from themery.analysis.token_topics import find_document
    from themery.core.columns import input_documents
    from themery.core.lazy_arrays import cell

    corpus = project.corpus
    found = quote_documents(project.model, corpus, table["id"], topic)
    listed = [
        each | row for each, row in zip(_listed(project, found), table.to_dicts(), strict=True)
    ]
    for each in listed:
        row, whole = find_document(corpus, each["id"])
        if whole and (documents := input_documents(corpus)).has_texts:
            each["text"] = cell(documents, "texts", row)
    return listed


def _show(documents: Listed, columns: list[str], full: bool) -> None:
    formats = {"id": "{}", "topic": "{}", "share": "{:.0%}", "distance": "{:.3f}"}
    formats |= {"contribution": "{:.2%}", "score": "{:+.2f}"}
    rows = [
        [None if each[name] is None else formats[name].format(each[name]) for name in columns]
        + [each["text" if full else "passage"]]
        for each in documents
    ]
    headers = [name.capitalize() for name in columns]
    show_table([*headers, "Text"], rows, right=headers[1:])


@command(Section.READ, 20)
def documents(
    project: ProjectPath,
    topic: Annotated[
        int | None,
        typer.Option(
            metavar="ID", help="The topic whose documents to show. By default, each in turn."
        ),
    ] = None,
    search: Annotated[
        str | None,
        typer.Option(
            metavar="WORDS",
            help='Words that must occur. Write "a phrase" in quotes, tax* for words that begin so, '
            "and -word to leave one out.",
        ),
    ] = None,
    meaning: Annotated[
        bool,
        typer.Option(
            "--meaning",
            metavar="",
            help="Search by meaning. The fit must have had an encoder or vectors.",
        ),
    ] = False,
    like: Annotated[
        str | None,
        typer.Option(
            metavar="DOC", help="Find the documents whose topics are most like this document's."
        ),
    ] = None,
    within: Annotated[
        str | None,
        typer.Option(
            "--in",
            metavar="KEY",
            help="Find the documents behind the share of one period, or of one group of --by.",
        ),
    ] = None,
    by: By = None,
    date: DateColumn = None,
    period: Period = None,
    limit: Annotated[
        int | None,
        typer.Option(
            "-n",
            "--limit",
            min=1,
            metavar="N",
            help="How many documents to show. By default 10, or 2 for each topic.",
        ),
    ] = None,
    full: Annotated[bool, typer.Option("--full", metavar="", help="Show whole texts.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find documents: by topic, by their words, or like another."""
    from themery import analysis

    if like is not None and (search is not None or within is not None):
        raise SettingError("--like takes neither --search nor --in.")
    used_only("with --search", search is not None, "--meaning")
    if like is not None and topic is not None:
        raise SettingError("--like compares all of a document's topics, so it takes no --topic.")
    lacks_subject = topic is None and search is None and within is not None
    if lacks_subject or (within is None and (by or date or period)):
        raise SettingError("For the documents behind a point, give both --topic and --in.")
    used_only("without --search", search is None, "--date", "--period")
    used_only("for a period, not for a group of --by", not by, "--date", "--period")
    used_only("without --json, which always has whole texts", not as_json, "--full")
    opened = open_project(project)
    model = opened.model
    corpus = opened.corpus
    n = limit or 10
    amount = model.interpretation.document_measure
    columns = ["id", "topic", amount]
    if search is not None:
        from themery.cli.progress import TerminalMonitor
        from themery.project.filters import DocumentFilter
        from themery.project.search import search as find

        scope = DocumentFilter(by=by, group=within) if by else DocumentFilter(period=within)
        rows = scope.rows(opened) if scope else None
        with TerminalMonitor("Searching") as monitor:
            found = find(opened, search, topic, n, monitor=monitor, within=rows, meaning=meaning)
        listed = _listed(opened, found.documents)
        note(f"Found {counted(found.total, row_noun(corpus))}.")
    elif like is not None:
        listed = _with_quotes(opened, analysis.similar_documents(model, corpus, like, n), None)
        columns = ["id", "distance", "topic"]
    elif within is not None:
        shares = (
            analysis.groups(model, corpus, by)
            if by
            else analysis.trends(model, corpus, date, period or analysis.period_of(within))
        )
        behind = shares.documents(topic, within)
        note(f"{counted(behind.height, 'document')} add up to {behind['contribution'].sum():.1%}.")
        listed, columns = (
            _with_quotes(opened, behind.head(n), topic),
            ["id", "share", "contribution"],
        )
    else:
        n = limit or (2 if topic is None else 10)
        listed = _listed(opened, analysis.best_documents(model, corpus, topic, n))
        if not as_json:
            for each in model.topic_ids if topic is None else [topic]:
                show(f"Topic {each}: {one_line(model.name(each))}")
                _show([row for row in listed if row["topic"] == each], ["id", amount], full)
                show()
            return
    if as_json:
        show_json(listed)
    elif listed:
        _show(listed, columns, full)


@command(Section.READ, 22, "show")
def show_document(
    project: ProjectPath,
    document: Annotated[str | None, typer.Argument(metavar="DOC", help="A document's id.")] = None,
    text: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="New text to colour instead.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="Take DOC from this new file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show one document, with each word coloured by its topic."""
    import polars as pl

    from themery.analysis.token_topics import colour_document
    from themery.core.columns import input_documents

    if (text is None) == (document is None and file is None):
        raise SettingError("Give either a document's id or a --file, or else new --text.")
    opened = open_project(project)
    source: Any = opened
    if text is not None:
        source = opened.infer(pl.Series([text]), paths=False)
    elif file is not None:
        source = opened.infer(file)
    model, corpus = source.model, source.corpus
    coloured = colour_document(model, corpus, document or input_documents(corpus).ids[0])
    mix = [{"id": t, "name": model.name(t), "share": share} for t, share in coloured.mix.items()]
    if as_json:
        if model.signed:
            mix = [
                each | {"score": coloured.scores[t]}
                for each, t in zip(mix, coloured.mix, strict=True)
            ]
        pieces = [{"text": piece, "topic": topic} for piece, topic in coloured.pieces]
        metadata = json.loads(json.dumps(coloured.metadata, default=str))
        show_json({"id": coloured.id, "topics": mix, "metadata": metadata, "pieces": pieces})
        return
    colours = dict(zip(coloured.mix, _COLOURS, strict=False))
    plain = not sys.stdout.isatty() or bool(os.environ.get("NO_COLOR"))

    def painted(piece: str, topic: int | None) -> str:
        piece = visible(piece.replace("\r\n", "\n"))
        if topic is None:
            return piece
        if plain or topic not in colours:
            return f"{piece}[{topic}]"
        return typer.style(piece, fg=colours[topic], bold=True)

    for name, value in {"Document": coloured.id, **coloured.metadata}.items():
        show(f"{one_line(name)}: {one_line(str('' if value is None else value), 100)}")
    show()
    for topic in coloured.mix:
        name = painted(
            one_line(model.name(topic)), None if plain or topic not in colours else topic
        )
        typer.echo(f"{coloured.amount(topic):>4}  Topic {topic}: {name}")
    if coloured.painted and coloured.painted.annotation:
        show(f"\nAnnotation: {one_line(', '.join(coloured.painted.annotation))}")
    if not mix:
        note("This document has no word that the model knows.")
    typer.echo("\n" + "".join(painted(*piece) for piece in coloured.pieces))
