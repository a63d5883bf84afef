"""The checks that refit, on every kind of model in the registry."""

import json
from dataclasses import replace

import polars as pl
import pytest

from tests.kinds import estimator_of_kind, planted_columns
from tests.planted import disjoint_topics, drawn_from
from themery import Corpus, choose_k
from themery.analysis.evaluation import evaluate
from themery.analysis.intrusion import topic_items, word_items
from themery.analysis.likelihood import held_out
from themery.analysis.refit import estimator_of
from themery.analysis.stability import stability
from themery.models.registry import KINDS


# Axes have no held-out score, and a tree has more nodes than there are planted topics.
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("lsi", "shlda")])
def test_sound_topics_pass_every_check(kind, tmp_path):
    estimator = estimator_of_kind(kind).set_params(n_jobs=1)
    # A mixture's topics are sound only where each document has one.
    alpha = 0.001 if kind == "mixture" else 0.1
    corpus, shares = drawn_from(disjoint_topics(4, 12), 160, 30, alpha)
    corpus = replace(corpus, documents=replace(corpus.documents, metadata=planted_columns(shares)))
    dictionary, settings = tmp_path / "words.csv", estimator.get_params()
    if "dictionary" in settings:
        texts = [*corpus, *([f"f{word}" for word in tokens] for tokens in corpus)]
        dictionary.write_text("en,fr\n" + "".join(f"{w},f{w}\n" for w in corpus.vocabulary))
        pairs = pl.DataFrame({"pair": [*range(160)] * 2})
        corpus = Corpus.from_tokens(texts, pairs, ["en"] * 160 + ["fr"] * 160)
        estimator.set_params(dictionary=dictionary)
    model = estimator.fit(corpus).model_
    dictionary.unlink(missing_ok=True)

    result = evaluate(
        model,
        corpus,
        link="pair" if "dictionary" in settings else None,
        stability=stability(model, corpus, 2, n_jobs=1),
        held_out=held_out(model, corpus, n_jobs=1),
    )
    json.dumps(result.to_json(), allow_nan=False)
    assert not any(result.warnings.values())
    assert result.scores["npmi"]["value"] > 0.2 and result.scores["stability"]["value"] == 1
    assert result.scores["held_out"]["perplexity"] < 25
    assert len(word_items(model) + topic_items(model, corpus, 3)) == 7
    assert choose_k(corpus, estimator_of(model, 1), [2, 4, 8]).best == 4
