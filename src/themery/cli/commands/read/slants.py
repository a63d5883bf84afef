"""`themery slants`."""

from typing import TYPE_CHECKING, Any

from themery.cli.exploring import ChartFile, save_chart
from themery.cli.flags import used_only
from themery.cli.options import AsJson, ModelPath, WordsShown, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, show_json, show_table
from themery.core.messages import one_line

if TYPE_CHECKING:
    from themery.core.model import TopicModel

_TELLING_WORDS = 12


def _words(model: "TopicModel", row: dict[str, Any]) -> str:
    words = " ".join(row["words"])
    if named := model.names.get(row["topic"]):
        words = f"{named}: {words}"
    depth: int = max(0, row.get("level", 0) - 1)
    return "- " * depth + words


def list_slants(model: "TopicModel", n_words: int = 8) -> None:
    """Print the topics from the highest slant to the lowest, or else as their tree."""
    import numpy as np

    from themery.analysis.statistics.slants import (
        accuracy_note,
        most_predictive_words,
        shown_figures,
        slants,
    )
    from themery.models.shlda.part import TreePart
    from themery.models.supervised.part import ResponsePart

    table, part = slants(model, n_words=n_words).to_dicts(), ResponsePart.of(model)
    if not part.has_slants:
        if model.part(TreePart):
            nodes = [
                (str(row["topic"]), f"{row['share']:.1%}", _words(model, row)) for row in table
            ]
            show_table(["Topic", "Share", "Words"], nodes, right=["Topic", "Share"])
            show()
        show(accuracy_note(model))
        return
    names = [one_line(str(name), 40) for name in part.classes or ()]
    many, places = len(names) > 2, np.arange(model.n_topics)
    columns = part.slants.argmax(axis=1) if many else np.full(len(places), -1)
    values, rows = part.slants[places, columns], []
    for place in places if model.part(TreePart) else np.lexsort((-values, columns)):
        row, figures = table[place], shown_figures(model, int(place), int(columns[place]))
        toward = [names[columns[place]]] if many else []
        rows.append(
            (str(row["topic"]), f"{row['share']:.1%}", *toward, *figures, _words(model, row))
        )
    chance = f", as the probability of {'the class' if many else names[1]}" if names else ""
    show(f"Slants on {one_line(part.name, 60)}{chance}")
    headers = ["Topic", "Share", "Predicted", "95% interval", "Actual", "Words"]
    if many:
        headers.insert(2, "Class")
    show_table(headers, rows, right=["Topic", "Share", "Predicted", "Actual"])
    show()
    if part.word_weights is not None:
        ends = [f"toward {name}" for name in names] or ["that lower it", "that raise it"]
        for end, telling in zip(ends, most_predictive_words(model, _TELLING_WORDS), strict=True):
            show(f"Words {end}: {' '.join(telling)}")
    show(accuracy_note(model))
    note(
        "A topic's slant is what is predicted for a document that is wholly about it. Actual is "
        "the average of the real documents that use it."
    )


@command(Section.READ, 36)
def slants(
    project: ModelPath,
    n_words: WordsShown = 8,
    chart: ChartFile = None,
    as_json: AsJson = False,
) -> None:
    """Show what each topic says about the column that the model predicts, such as a rating."""
    from themery.analysis.statistics.slants import slants as slants_table
    from themery.store import load

    used_only("for the list of topics, not for --chart", as_json or chart is None, "--words")
    model = load(project)
    if chart is not None:
        from themery.views.charts.slants import slants_chart

        save_chart(slants_chart(model), chart, *[open_project(project)] if project.is_dir() else [])
    if as_json:
        show_json(slants_table(model, n_words=n_words).to_dicts())
    elif chart is None:
        list_slants(model, n_words)
