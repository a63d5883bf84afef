"""What each topic says about the response."""

from typing import Any

import numpy as np
from markupsafe import Markup

from themery.analysis.anonymity import common_words
from themery.analysis.hierarchy import shown_topics
from themery.analysis.statistics.slants import (
    accuracy_note,
    most_predictive_words,
    shown_figures,
    shown_slants,
    slants,
)
from themery.core.advice import without_advice
from themery.core.corpus import Corpus
from themery.core.messages import one_line
from themery.core.model import TopicModel
from themery.models.shlda.part import TreePart
from themery.models.supervised.part import ResponsePart
from themery.views.charts.slants import MOST_TOPICS, class_names, slants_chart
from themery.views.panels.panel import Panel, View, quoted_name
from themery.views.templating import render

_WORDS = 20
_CLASSES_OF_TOPIC = 8
_CLASSES_FOUND = 3
_WHAT_IT_IS = "A topic’s slant is what is predicted for a document that is wholly about it."


def _html(**values: Any) -> Markup:
    blanks = {"accuracy": None, "rows": (), "ends": ()}
    return Markup(render("panels/response.html", **blanks | values))


def slants_found(model: TopicModel) -> str:
    """The topics that lean furthest, among those whose intervals leave out the average."""
    part = ResponsePart.of(model)
    name = one_line(part.name, 60)
    if not part.has_slants:
        return f"No link was found between the text and {name}."
    is_shown = np.isin(model.topic_ids, shown_topics(model))[:, None]
    # How far beyond the average each slant lies, at the least.
    above, below = (part.low - part.average) * is_shown, (part.average - part.high) * is_shown
    if names := class_names(model):
        columns = np.argsort(-above.max(axis=0), kind="stable")[:_CLASSES_FOUND]
        ends = {f"“{names[column]}” as their {name}": above[:, column] for column in columns}
    else:
        ends = {f"a higher {name}": above[:, 0], f"a lower {name}": below[:, 0]}
    sentences = [
        f"Documents about {quoted_name(model, model.topic_ids[lean.argmax()])} more often have "
        f"{end}."
        for end, lean in ends.items()
        if lean.max() > 0
    ]
    return (
        " ".join(sentences)
        or f"The text says something about {name}, but no one topic clearly does."
    )


def word_panel(view: View) -> Panel:
    names = class_names(view.model)
    titles = [f"Toward {name}" for name in names] or ["Lower", "Higher"]
    guide = "The words that move a prediction most, over and above the topics that they belong to."
    ends = list(zip(titles, most_predictive_words(view.model, _WORDS), strict=True))
    return Panel("word-weights", "Telling words", guide, html=_html(ends=ends))


def overview(view: View) -> list[Panel]:
    model = view.model
    if model.part(TreePart):  # The tree shows the slants.
        return []
    part = ResponsePart.of(model)
    title = f"Slants on {one_line(part.name, 60)}"
    accuracy, found = _html(accuracy=accuracy_note(model)), slants_found(model)
    if not part.has_slants:
        return [Panel("slants", title, _WHAT_IT_IS, html=accuracy, finding=found)]
    guide = (
        "A bar runs from the average to the topic’s slant: what is predicted for a document that "
        "is wholly about it. A line spans its 95% interval, and the bar is grey if its difference "
        "from the average could be chance. A dot marks the average of the real documents that use "
        "the topic."
    )
    if len(part.classes or ()) > 2:
        guide = (
            "The darker a cell, the likelier its class for a document wholly on the topic. A dot "
            "marks a cell that clearly differs from the class’s share of all the documents, by "
            "its 95% interval."
        )
    if model.n_topics > MOST_TOPICS:
        guide += f" The {MOST_TOPICS} largest topics are shown."
    return [Panel("slants", title, guide, slants_chart(model), accuracy, finding=found)]


def of_topic(view: View, topic: int) -> list[Panel]:
    model = view.model
    part = ResponsePart.of(view.model)
    if model.part(TreePart):
        return []
    place = model.position(topic)
    name = one_line(part.name, 60)
    title = f"Its slant on {name}"
    if not part.has_slants:
        return [
            Panel(
                "slant",
                title,
                _WHAT_IT_IS,
                html=_html(accuracy=without_advice(part.no_slants_reason())),
            )
        ]
    names = class_names(model) or [name]
    averages = shown_slants(model, part.average)
    columns = np.argsort(-part.slants[place], kind="stable")[:_CLASSES_OF_TOPIC]
    rows = [(names[c], [*shown_figures(model, place, c), averages[c]]) for c in columns]
    return [Panel("slant", title, _WHAT_IT_IS, html=_html(rows=rows))]


def anonymous(model: TopicModel, corpus: Corpus, least: int) -> TopicModel:
    """The response is metadata. It loses its name, and its classes' names or its units."""
    part = ResponsePart.of(model)
    if part.classes is not None:
        numbered = [f"class {number}" for number in range(1, len(part.classes) + 1)]
        hidden: dict[str, Any] = {"name": "response", "classes": numbered}
    else:
        hidden = {
            name: (part[name] - part.average) / part.spread
            for name in ("slants", "low", "high", "means", "average")
            if name in part
        }
        hidden["name"] = "standardised response"
        if test := part.test:
            hidden["test"] = test | {k: test[k] / part.spread for k in ("error", "baseline")}
    if part.unit is not None:
        hidden["unit"] = "unit"
    if part.word_weights is not None:
        hidden["word_weights"] = part.word_weights * common_words(model, corpus, least)[:, None]
    return model.with_parts(part | hidden)


def method(model: TopicModel) -> str:
    """It gives no name or value, since a report without text has this sentence too."""
    part = ResponsePart.of(model)
    text = "A response guided the sampler. It is predicted by ridge regression on topic proportions"
    if part.word_weights is not None:
        text += " and tf-idf weights of words"
    if part.classes:
        text += ", made into probabilities by logistic regression"
    text += f", fitted to {part.labelled:,} documents with a cross-validated penalty."
    if part.classes is None:
        text += " Its typical error is the root mean squared error."
    if "p_value" in (part.test or ()):
        text += (
            " Its gain over the average was tested on responses hidden from the sampler, by a "
            "t-test over independent clusters of documents."
        )
    if part.has_slants:
        text += (
            " Slants are a ridge regression on those documents alone, with cluster-robust (CR2) "
            "95% intervals."
        )
    return text


EXPORTS = {"slants": slants}
