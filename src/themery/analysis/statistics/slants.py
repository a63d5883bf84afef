"""A supervised model's slants, tree and word weights as tables, and its test error in words."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from themery.core.advice import Advice, Setting, without_advice
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.messages import one_line
from themery.core.model import TopicModel
from themery.models.shlda.part import TreePart
from themery.models.supervised.part import ResponsePart

_FIGURES = {"slant": "slants", "low": "low", "high": "high", "mean": "means"}


def slants(
    model: TopicModel,
    corpus: Corpus | None = None,
    n_words: int = 8,
    places: list[int] | None = None,
) -> pl.DataFrame:
    """One row for each topic, or for those at these `places`, in the response's own units.

    `slant` is what a document wholly on the topic would have, and `low` and `high` are the ends of
    its 95% interval. `mean` is the documents' mean response, each weighted by its share of the
    topic. Classes have these four each, as probabilities: `slant_CLASS` and so on. Trees add
    `parent` and `level`. Unless the text predicts the response, they are blank and `note` says why.
    """
    part = ResponsePart.of(model)
    ids = model.topic_ids
    rows = list(range(len(ids))) if places is None else places
    chosen = [ids[place] for place in rows]
    columns = {"topic": pl.Series(chosen), "name": pl.Series(list(map(model.name, chosen)))}
    if model.part(TreePart):
        tree = TreePart.of(model)
        parents = [ids[place] if place >= 0 else None for place in tree.parents[rows].tolist()]
        columns["parent"] = pl.Series(parents, dtype=pl.Int64)
        columns["level"] = pl.Series(tree.levels[rows], dtype=pl.Int64)
    columns["share"] = pl.Series(model.shares[rows])
    endings = [""] if part.classes is None else [f"_{name}" for name in part.classes]
    blanks = np.full(part.weights.shape, np.nan)
    for name, key in _FIGURES.items():
        figures = part[key] if part.has_slants else blanks
        for ending, values in zip(endings, figures[rows].T, strict=True):
            columns[name + ending] = pl.Series(values, nan_to_null=True)
    if not ResponsePart.of(model).has_slants:
        columns["note"] = pl.Series(
            [without_advice(ResponsePart.of(model).no_slants_reason())] * len(rows)
        )
    words = [model.top_words(topic, n_words) for topic in chosen]
    return pl.DataFrame(columns | {"words": pl.Series(words, dtype=pl.List(pl.String))})


def word_weights(model: TopicModel, corpus: Corpus | None = None) -> pl.DataFrame:
    """Each word's own pull on the number, or on the second class's log odds; highest first.

    It multiplies the word's entry in the document's tf-idf row, whose length is 1. Unless the
    text predicts the response, there is one blank row, whose `note` says why.
    """
    if (weights := ResponsePart.of(model).word_weights) is None:
        raise SettingError(
            "Only a tree gives words their own weights.",
            Advice("Fit with {}.", Setting("model", "shlda", "SupervisedHierarchicalLDA")),
        )
    columns = {
        "word": pl.Series(model.vocabulary.words, dtype=pl.String),
        "weight": weights[:, 0] if weights.shape[1] == 1 else np.diff(weights)[:, 0],
        "corpus_count": model.word_counts,
    }
    if model.vocabulary.languages is not None:
        columns["language"] = pl.Series(model.vocabulary.languages)
    if not ResponsePart.of(model).has_slants:
        return (
            pl.DataFrame(columns)
            .clear(1)
            .with_columns(note=pl.lit(without_advice(ResponsePart.of(model).no_slants_reason())))
        )
    return pl.DataFrame(columns).sort("weight", descending=True, maintain_order=True)


def most_predictive_words(model: TopicModel, n_words: int) -> tuple[list[str], list[str]]:
    """The words that most lower the prediction, and those that most raise it."""
    table = word_weights(model)
    lowest, highest = table.filter(pl.col("weight") < 0), table.filter(pl.col("weight") > 0)
    return lowest["word"].reverse()[:n_words].to_list(), highest["word"][:n_words].to_list()


def amount(value: float, unit: float) -> str:
    """A number with the decimals that give `unit` three figures."""
    places = 2 - int(np.floor(np.log10(unit))) if unit > 0 else 2
    return f"{value:.3g}" if not -12 <= places <= 8 else f"{value:z,.{max(places, 0)}f}"


def accuracy_note(model: TopicModel) -> str:
    """Whether and how well the text predicts, judged only on responses that the fit never saw."""
    part = ResponsePart.of(model)
    name = repr(one_line(part.name, 60))
    test = part.test
    if test is None or part.clusters is None:
        return ResponsePart.of(model).no_slants_reason()
    error, baseline = test["error"], test["baseline"]
    if part.classes is None:
        found = (
            f"it is typically off by {amount(error, baseline)}, against "
            f"{amount(baseline, baseline)} for always giving the average"
        )
    else:
        found = (
            f"it gets {1 - error:.0%} right, against {1 - baseline:.0%} for always guessing the "
            "commonest class"
        )
    hidden = f"On {test['documents']:,} documents whose {name} was hidden from the fit"
    sentences = [f"{hidden}, {found}."]
    if part.unit is not None:
        unit = repr(one_line(part.unit, 60))
        sentences.append(
            f"Documents with the same {unit} are not independent, so they were hidden together, "
            f"and the evidence is that of {part.clusters:,} values of {unit}."
        )
    if ResponsePart.of(model).has_slants:
        sentences.append("The slants and their 95% intervals come from the hidden documents alone.")
        if error >= baseline:
            sentences.append(
                "The topics say something about it, but too weakly to predict single documents."
            )
    else:
        sentences.insert(0, without_advice(ResponsePart.of(model).no_slants_reason()))
    sentences.append(
        "Predictions for the documents that it was fitted on look better than new ones will."
    )
    return " ".join(sentences)


def shown_slants(model: TopicModel, values: Iterable[float]) -> list[str]:
    """Values of the response as text: probabilities, or numbers to the same decimal place."""
    part = ResponsePart.of(model)
    if part.classes is not None:
        return ["<1%" if p < 0.01 else ">99%" if p > 0.99 else f"{p:.0%}" for p in values]
    return [amount(value, float(part.high.max() - part.low.min())) for value in values]


def shown_figures(model: TopicModel, place: int, column: int) -> list[str]:
    """One topic's slant, interval and mean, as text."""
    figures = [ResponsePart.of(model)[key][place, column] for key in _FIGURES.values()]
    slant, low, high, mean = shown_slants(model, figures)
    return [slant, f"{low} to {high}", mean]
