"""What a part's module is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from themery.core.corpus import Corpus
from themery.core.messages import one_line
from themery.core.model import TopicModel
from themery.views.charts.base import Chart


@dataclass(frozen=True, eq=False)
class View:
    """A model, and where it is being shown.

    Attributes:
        corpus: Its documents; None when a notebook shows a bare model.
        with_text: If False, no document's text, id, picture or metadata value may be shown.
        link: A format for a topic's address, such as "#topic-{}".
        asked: What the user typed in the box of a panel that `asks`.
        unit: The column whose documents are not independent, "auto" or "none".
    """

    model: TopicModel
    corpus: Corpus | None = None
    with_text: bool = True
    link: str | None = None
    asked: str = ""
    unit: str = "auto"


@dataclass(frozen=True, eq=False)
class Panel:
    """A chart, some HTML or both, under a heading.

    Attributes:
        name: Tells it from the model's other panels, in addresses and file names.
        guide: A sentence on how to read it.
        asks: The label of a text box, which the workbench shows above it.
        linked_topics: The topic of each of the chart's points, which the workbench makes links.
        finding: What it shows, in a sentence for a reader who knows no statistics.
    """

    name: str
    title: str
    guide: str
    chart: Chart | None = None
    html: Markup | None = None
    asks: str | None = None
    linked_topics: Sequence[int] = ()
    finding: str = ""


def quoted_name(model: TopicModel, topic: int) -> str:
    """A topic, as a finding names it."""
    return f"“{one_line(model.name(topic), 60).replace('_', ' ')}”"


def quoted_words(words: Sequence[str]) -> str:
    return "“" + ", ".join(words).replace("_", " ") + "”"
