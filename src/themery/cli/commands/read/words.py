"""`themery words`."""

from typing import Annotated

import typer

from themery.cli.exploring import Rank, Topics
from themery.cli.flags import used_only
from themery.cli.options import AsJson, ProjectPath, WordsShown
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show_json, show_table


@command(Section.READ, 15)
def words(
    project: ProjectPath,
    topics: Topics = None,
    search: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Only the topics that use these words.")
    ] = None,
    rank: Rank = "relevance",
    weight: Annotated[
        float | None, typer.Option(metavar="0..1", help="How much frequency counts in the order.")
    ] = None,
    n_words: WordsShown = 10,
    as_json: AsJson = False,
) -> None:
    """List the words that set topics apart, or find the topics of a word."""
    from themery.analysis.coherence import languages_of
    from themery.analysis.ranking import ranked_words
    from themery.store import load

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
        show_table(["Topic", "Words"], rows, right="Topic")
