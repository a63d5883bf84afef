"""`themery documents`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from themery.cli.options import AsJson, ProjectPath
from themery.cli.registry import Section, command
from themery.cli.terminal import one_line, show, show_json, show_table

if TYPE_CHECKING:
    from themery.core.corpus import Corpus
    from themery.core.model import TopicModel

_QUOTED = 240


def _best(model: "TopicModel", corpus: "Corpus", topic: int, n: int) -> list[dict[str, Any]]:
    from themery.core.arrays import largest

    place = model.position(topic)
    shares = model.doc_topic[:, place]
    # Share alone would favour the shortest documents, which say least about the topic.
    lengths = model.doc_lengths
    scores = shares * lengths / (lengths + max(lengths.mean(), 1) / 2)
    texts = corpus.documents.texts
    return [
        {
            "id": corpus.ids[row],
            "topic": topic,
            "share": float(shares[row]),
            "text": " ".join(corpus.tokens(row)) if texts is None else texts[row],
        }
        for row in largest(scores, n).tolist()
        if model.doc_weights[row, place] > 0
    ]


@command(Section.READ, 20)
def documents(
    project: ProjectPath,
    topic: Annotated[
        int | None, typer.Option(metavar="ID", help="The topic. Left out, each one in turn.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            "-n", "--limit", min=1, metavar="N", help="How many: 10 for a topic, or 2 for each."
        ),
    ] = None,
    full: Annotated[bool, typer.Option("--full", metavar="", help="Show whole texts.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the documents that are most about a topic."""
    from themery.project import Project

    opened = Project.open(project)
    model = opened.model
    chosen, usual = (model.topic_ids, 2) if topic is None else ([topic], 10)
    found = {each: _best(model, opened.corpus, each, limit or usual) for each in chosen}
    if as_json:
        show_json([document for group in found.values() for document in group])
        return
    for each, group in found.items():
        show(f"Topic {each}: {one_line(model.name(each))}")
        most = None if full else _QUOTED
        rows = [
            (str(doc["id"]), f"{doc['share']:.0%}", one_line(doc["text"], most)) for doc in group
        ]
        show_table(["Id", "Share", "Text"], rows, right="Share")
        show()
