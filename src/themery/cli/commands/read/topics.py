"""`themery topics`."""

from typing import Annotated

import typer

from themery.cli.flags import used_only
from themery.cli.options import AsJson, ModelPath, WordsShown, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import show_json
from themery.cli.topic_lists import list_topics, list_tree


@command(Section.READ, 10)
def topics(
    project: ModelPath,
    n_words: WordsShown = 10,
    language: Annotated[
        str | None,
        typer.Option(
            metavar="CODE", help="Translate a multilingual model's words into this language."
        ),
    ] = None,
    tree: Annotated[
        bool, typer.Option("--tree", metavar="", help="Show the topics in a proposed tree.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the topics, with their shares and words; in each language, if there are several."""
    from themery.analysis.languages import is_multilingual, topics_by_language
    from themery.store import load
    from themery.views.tables import topics_table

    used_only("without --json, which has every language", not as_json, "--language")
    used_only("without --tree", not tree, "--language", "--words")
    model, corpus = load(project), None
    if tree:
        from themery.analysis.tree import topic_tree

        if as_json:
            show_json(topic_tree(model).to_json())
        else:
            list_tree(model)
        return
    used_only("for a model of several languages", model.vocabulary.languages, "--language")
    if is_multilingual(model) and project.is_dir():
        opened = open_project(project)
        model, corpus = opened.model, opened.corpus
    if language is not None:
        from themery.text.languages.codes import language_code

        language = language_code(language)
        model.vocabulary.of_language(language)
    if not as_json:
        list_topics(model, corpus, n_words, language)
        return
    rows = topics_table(model, n_words).to_dicts()
    if is_multilingual(model):
        for row, sides in zip(rows, topics_by_language(model, n_words, corpus), strict=True):
            row |= sides
    show_json(rows)
