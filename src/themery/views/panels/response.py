"""What each topic says about the response."""

from typing import Any

import numpy as np
from markupsafe import Markup

from themery.analysis.slanting import accuracy_note, shown_slants, slants, telling_words
from themery.core.corpus import Corpus
from themery.core.deferred import replaced
from themery.core.model import TopicModel
from themery.core.wording import one_line
from themery.inference.supervised import response_part
from themery.views.panels.panel import Panel, View
from themery.views.slant_charts import MOST_TOPICS, class_names, slants_chart
from themery.views.templating import render

_WORDS = 20
_CLASSES_OF_TOPIC = 8


def _html(**values: Any) -> Markup:
    blanks = {"accuracy": None, "rows": (), "ends": ()}
    return Markup(render("panels/response.html", **blanks | values))


def word_panel(view: View) -> Panel:
    names = class_names(view.model)
    titles = [f"Toward {name}" for name in names] or ["Lower", "Higher"]
    guide = "The words that move a prediction most, over and above the topics that they belong to."
    ends = list(zip(titles, telling_words(view.model, _WORDS), strict=True))
    return Panel("word-weights", "Telling words", guide, html=_html(ends=ends))


def overview(view: View) -> list[Panel]:
    model = view.model
    if "tree" in model.parts:  # The tree shows the slants.
        return []
    part = response_part(model)
    guide = (
        "A bar runs from the average to what a document wholly on the topic would be given. A dot "
        "marks the mean of the real documents that use the topic."
    )
    if len(part["classes"] or ()) > 2:
        guide = "The darker a cell, the likelier its class for a document wholly on the topic."
    guide += f" The {MOST_TOPICS} largest topics are shown." * (model.n_topics > MOST_TOPICS)
    title, chart = f"Slants on {one_line(part['name'], 60)}", slants_chart(model)
    return [Panel("slants", title, guide, chart, _html(accuracy=accuracy_note(model)))]


def of_topic(view: View, topic: int) -> list[Panel]:
    model, part = view.model, response_part(view.model)
    if "tree" in model.parts:
        return []
    place, name = model.position(topic), one_line(part["name"], 60)
    names = class_names(model) or [name]
    columns = np.argsort(-part["slants"][place], kind="stable")[:_CLASSES_OF_TOPIC]
    figures = part["slants"][place], part["means"][place], part["average"]
    rows = [(names[c], shown_slants(model, [row[c] for row in figures])) for c in columns]
    guide = "A slant is what a document wholly on this topic would be given."
    return [Panel("slant", f"Its slant on {name}", guide, html=_html(rows=rows))]


def anonymous(model: TopicModel, corpus: Corpus, least: int) -> TopicModel:
    """The response is metadata. It loses its name, and its classes' names or its units."""
    part = response_part(model)
    if part["classes"] is not None:
        numbered = [f"class {number}" for number in range(1, len(part["classes"]) + 1)]
        hidden = {"name": "response", "classes": numbered}
    else:
        hidden = {
            name: (part[name] - part["average"]) / part["spread"]
            for name in ("slants", "means", "average")
        }
        hidden["name"] = "standardised response"
        if test := part["test"]:
            hidden["test"] = test | {k: test[k] / part["spread"] for k in ("error", "baseline")}
    return replaced(model, parts=model.parts | {"response": part | hidden})


def method(model: TopicModel) -> str:
    """It gives no name or value, since a report without text has this sentence too."""
    part = response_part(model)
    features = "topic proportions" + " and tf-idf weights of words" * ("word_weights" in part)
    calibrated = ", made into probabilities by logistic regression" * bool(part["classes"])
    return (
        "A response guided the sampler. It is predicted by "
        f"ridge regression on {features}{calibrated}, fitted to {part['labelled']:,} documents "
        "with a cross-validated penalty."
    )


EXPORTS = {"slants": slants}
