"""A model's topics on screen: one line each, or one in each language."""

import sys
from typing import TYPE_CHECKING, Any

from themery.cli.results import show_topics
from themery.cli.terminal import show_table

if TYPE_CHECKING:
    from themery.core.corpus import Corpus
    from themery.core.model import TopicModel


def list_topics(
    model: "TopicModel", corpus: "Corpus | None", n_words: int = 10, language: str | None = None
) -> None:
    """Words are followed by their translations into `language`; by default English or the first."""
    from themery.analysis.languages import is_multilingual, topics_by_language

    if not is_multilingual(model):
        show_topics(model, n_words)
        return
    codes = list(model.vocabulary.by_language)
    reader = language or ("en" if "en" in codes else codes[0])
    rows: list[tuple[str, ...]] = []
    for topic, share in zip(topics_by_language(model, n_words, corpus), model.shares, strict=True):
        lead = str(topic["id"]), f"{share:.1%}", _percent(topic["agreement"], 0)
        lines = [("", "", model.names[topic["id"]])] if topic["id"] in model.names else []
        for code in sorted(codes, key=lambda code: code != reader):
            side = topic["languages"][code]
            lines.append((code, _percent(side["share"], 1), _with_translations(side, reader)))
        rows += [(*(("",) * 3 if at else lead), *line) for at, line in enumerate(lines)]
    headers = ["Topic", "Share", "Agreement", "Language", "There", "Words"]
    show_table(headers, rows, right="Topic Share Agreement There")
    sys.stdout.flush()


def _percent(share: float | None, places: int) -> str:
    return "" if share is None else f"{share:.{places}%}"


def _with_translations(side: dict[str, Any], reader: str) -> str:
    shown = []
    for word, translations in zip(side["words"], side["translations"], strict=True):
        best = translations.get(reader, [word])[0]
        shown.append(word if best == word else f"{word} ({best})")
    return ", ".join(shown)
