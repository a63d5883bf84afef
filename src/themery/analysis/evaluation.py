"""A model's scores, with the settings that they depend on and each topic's warnings."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from themery.analysis import coherence
from themery.analysis.coherence import has_word_order
from themery.analysis.stability import FOUND_OVERLAP, Stability
from themery.analysis.warnings import TopicWarning, topic_warnings
from themery.core.corpus import Corpus
from themery.core.model import TopicModel

if TYPE_CHECKING:
    from themery.analysis.likelihood import HeldOutScore

_ZERO_RULE = "a pair that never meets scores -1, and one with an absent word 0"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What is known about a model's quality.

    Attributes:
        scores: For each measure, the model's `value` and the settings behind it.
        topics: A row for each topic: `topic`, `name`, `share`, and a column for each measure.
    """

    scores: dict[str, dict[str, Any]]
    topics: pl.DataFrame
    warnings: dict[int, list[TopicWarning]]

    def to_json(self) -> dict[str, Any]:
        topics = [
            {**row, "warnings": [asdict(warning) for warning in self.warnings[row["topic"]]]}
            for row in self.topics.to_dicts()
        ]
        return {"scores": self.scores, "topics": topics}


def evaluate(
    model: TopicModel,
    corpus: Corpus,
    *,
    n: int = coherence.TOP_WORDS,
    window: int | None = coherence.WINDOW,
    reference: Corpus | None = None,
    link: str | None = None,
    stability: Stability | None = None,
    held_out: "HeldOutScore | None" = None,
    n_jobs: int | None = None,
) -> Evaluation:
    """Every measure that needs no refit, and the results given of those that do.

    Args:
        corpus: The documents that the model was fitted to.
        reference: Other documents, in which NPMI is counted as well.
        link: The metadata column that translations share, in `reference` if there is one. It adds
            cross-lingual NPMI, which a model that was fitted with links gets anyway.
    """
    warnings = topic_warnings(model, corpus, stability)
    names = [model.name(topic) for topic in model.topic_ids]
    columns: dict[str, Any] = {"topic": model.topic_ids, "name": names, "share": model.shares}
    scores: dict[str, dict[str, Any]] = {}

    def add(name: str, values: Any, texts: Corpus, span: int | None, **more: Any) -> None:
        columns[name] = values
        scores[name] = {
            "value": float(values.mean()),
            "top_words": n,
            "context": f"windows of {span}"
            if span and has_word_order(texts)
            else "whole documents",
            "counted_in": "the fitted documents" if texts is corpus else "the reference",
            **({} if name == "umass" else {"zero_rule": _ZERO_RULE}),
            **more,
        }

    add("npmi", coherence.npmi(model, corpus, n, window, n_jobs=n_jobs), corpus, window)
    if reference is not None:
        values = coherence.npmi(model, reference, n, window, n_jobs=n_jobs)
        absent = coherence.absent_share(model, reference, n)
        add("reference_npmi", values, reference, window, absent_words=absent)
    if link or (model.settings.get("link") and model.vocabulary.languages):
        linked = reference if link and reference is not None else corpus
        values = coherence.cross_lingual_npmi(model, linked, link or model.settings["link"], n=n)
        add("cross_lingual_npmi", values, linked, None, context="linked documents")
    add("umass", coherence.umass(model, corpus, n, n_jobs=n_jobs), corpus, None)
    add("c_v", coherence.c_v(model, corpus, n, n_jobs=n_jobs), corpus, coherence.CV_WINDOW)
    diversity = coherence.diversity(model)
    scores["diversity"] = {"value": diversity, "top_words": coherence.DIVERSITY_WORDS}
    if held_out is not None:
        scores["held_out"] = {"value": held_out.per_token, **asdict(held_out)}
    if stability is not None:
        table = stability.table(model).drop("topic")
        columns |= table.to_dict()
        columns |= pl.DataFrame(stability.topics).drop("topic", strict=False).to_dict()
        scores["stability"] = {
            "value": 1 - len(stability.lost_topics(model)) / model.n_topics,
            "other_seeds": len(stability.fits),
            "least_overlap": FOUND_OVERLAP,
            "nmi": stability.nmi,
            "current": bool(stability.topics),
        }
    return Evaluation(scores, pl.DataFrame(columns), warnings)
