"""A model's topics on screen: one line each, or one in each language."""

import sys
from typing import TYPE_CHECKING, Any

from themery.cli.terminal import note, show, show_table
from themery.core.messages import counted, one_line

if TYPE_CHECKING:
    from themery.core.corpus import Corpus
    from themery.core.model import TopicModel

_Rows = list[tuple[str, ...]]


def list_topics(
    model: "TopicModel", corpus: "Corpus | None", n_words: int = 10, language: str | None = None
) -> None:
    """Words are followed by their translations into `language`; by default English or the first."""
    from themery.analysis.languages import is_multilingual

    if is_multilingual(model):
        headers = ["Topic", "Share", "Agreement", "Language", "Its share", "Words"]
        rows = _rows_by_language(model, corpus, n_words, language)
    else:
        headers, rows = ["Topic", "Share", "Words"], _rows(model, n_words)
    show_table(headers, rows, right=["Topic", "Share", "Agreement", "Its share"])
    sys.stdout.flush()  # Keep the order when notes follow on the same screen or in the same log.
    if is_multilingual(model):
        note(
            "Agreement says how well a topic matches across the languages. Beside each language "
            "is the topic's share of that language's text."
        )
    _list_groups(model)
    note_on_axes(model)


def _list_groups(model: "TopicModel") -> None:
    from themery.analysis.hierarchy import set_aside_note, topic_groups

    rows = [
        (group.name, f"{group.share:.1%}", ", ".join(map(str, group.topics)))
        for group in topic_groups(model)
    ]
    if rows:
        show()
        show_table(["Group", "Share", "Topics"], rows, right=["Share"])
        sys.stdout.flush()
    if footnote := set_aside_note(model):
        note(footnote)


def list_tree(model: "TopicModel") -> None:
    """The proposed tree as an indented list, and then the user's own groups."""
    from themery.analysis.tree import topic_tree

    root = topic_tree(model)
    show("Share  Branch or topic")
    for depth, branch in list(root.outline()) or [(0, root)]:
        name = one_line(branch.name)
        size = counted(len(branch.topics), "topic")
        label = f"{name} ({size})" if branch.children else f"{branch.topics[0]} · {name}"
        show(f"{branch.share:5.1%}  {'│ ' * depth}{label}")
    sys.stdout.flush()
    _list_groups(model)


def note_on_axes(model: "TopicModel") -> None:
    if model.signed:
        note(
            "Each topic is an axis with two ends. Its share is its part of the documents' squared "
            "scores, at either end, and is not a probability."
        )


def _rows(model: "TopicModel", n_words: int) -> _Rows:
    from themery.analysis.hierarchy import shown_topics

    rows: _Rows = []
    for topic in shown_topics(model):
        share = model.shares[model.position(topic)]
        name = f"{model.name(topic)}: " if model.has_name(topic) else ""
        words = model.interpretation.topic_summary(model, topic, n_words)
        rows.append((str(topic), f"{share:.1%}", name + words))
    return rows


def _rows_by_language(
    model: "TopicModel", corpus: "Corpus | None", n_words: int, language: str | None
) -> _Rows:
    from themery.analysis.hierarchy import set_aside_topics
    from themery.analysis.languages import topics_by_language

    codes = list(model.vocabulary.by_language)
    reader = language or ("en" if "en" in codes else codes[0])
    rows: _Rows = []
    for topic, share in zip(topics_by_language(model, n_words, corpus), model.shares, strict=True):
        if topic["id"] in set_aside_topics(model):
            continue
        lead = str(topic["id"]), f"{share:.1%}", _percent(topic["agreement"], 0)
        lines = [("", "", model.name(topic["id"]))] if model.has_name(topic["id"]) else []
        for code in sorted(codes, key=lambda code: code != reader):
            side = topic["languages"][code]
            lines.append((code, _percent(side["share"], 1), _with_translations(side, reader)))
        rows += [(*(("",) * 3 if at else lead), *line) for at, line in enumerate(lines)]
    return rows


def _percent(share: float | None, places: int) -> str:
    return "" if share is None else f"{share:.{places}%}"


def _with_translations(side: dict[str, Any], reader: str) -> str:
    shown = []
    for word, translations in zip(side["words"], side["translations"], strict=True):
        best = translations.get(reader, [word])[0]
        shown.append(word if best == word else f"{word} ({best})")
    return ", ".join(shown)
