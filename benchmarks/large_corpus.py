"""A fit of the default model to IMDB, and a project several times that size, made from it.

Each further copy deals the reviews' sentences anew among the reviews of one main topic. So the
documents are no duplicates, their texts, tokens and assignments agree, and no long fit is needed.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

import themery
from themery.core.arrays import Array, offsets_of, positions_in_runs
from themery.inference.gibbs.chain import UNASSIGNED
from themery.text import read_like

_FULL_STOP = ". "


class Reviews:
    """The fitted `corpus` and `model`, with the place of each sentence in them."""

    def __init__(self, path: Any, n_topics: int) -> None:
        corpus = themery.read(path)
        split = corpus.documents.texts.str.split(_FULL_STOP)
        self._sentences = split.explode()
        self._counts = split.list.len().to_numpy()
        self._cut = read_like(self._sentences, corpus.recipe, corpus.vocabulary, language="en")
        offsets = self._cut.offsets[offsets_of(self._counts)]
        self.corpus = replace(corpus, words=self._cut.words, offsets=offsets)
        self.model = themery.NeighbourLDA(n_topics).fit(self.corpus).model_

    def _dealt(self, copy: int) -> Array:
        """Which sentence stands in each place."""
        topics = np.repeat(self.model.main_topics, self._counts)
        shuffled = np.random.default_rng(copy).permutation(len(topics))
        order = np.empty_like(shuffled)
        order[np.argsort(topics, kind="stable")] = shuffled[
            np.argsort(topics[shuffled], kind="stable")
        ]
        return order

    def times(self, copies: int) -> tuple[themery.Corpus, themery.TopicModel]:
        corpus, model, documents = self.corpus, self.model, self.corpus.documents
        assigned = model.assignments
        # A review that repeats another has no assignments, but its sentences will need some.
        mains = np.repeat(model.main_topics, corpus.lengths).astype(np.uint16)
        filled = np.where(assigned.topics == UNASSIGNED, mains, assigned.topics)
        owners = pl.Series("row", np.repeat(np.arange(len(corpus)), self._counts)).set_sorted()
        texts, words, topics = [documents.texts], [corpus.words], [assigned.topics]
        lengths, weights = [corpus.lengths], [model.doc_weights]
        for order in map(self._dealt, range(1, copies)):
            dealt = pl.DataFrame({"row": owners, "text": self._sentences.gather(order)})
            joined = dealt.group_by("row", maintain_order=True).agg("text")["text"]
            texts.append(joined.list.join(_FULL_STOP))
            places = positions_in_runs(self._cut.offsets, order)
            words.append(corpus.words[places])
            topics.append(filled[places])
            lengths.append(np.diff(offsets_of(self._cut.lengths[order])[offsets_of(self._counts)]))
            cells = np.repeat(np.arange(len(corpus)) * model.n_topics, lengths[-1]) + topics[-1]
            counts = np.bincount(cells, minlength=model.doc_weights.size)
            weights.append(counts.reshape(model.doc_weights.shape).astype(np.float32))

        given = {name: getattr(documents, name) for name in ("metadata", "languages", "origins")}
        columns = {
            name: pl.concat([own] * copies) for name, own in given.items() if own is not None
        }
        ids = pl.concat([f"{copy}/" + corpus.ids.cast(pl.String) for copy in range(copies)])
        corpus = replace(
            corpus,
            words=np.concatenate(words),
            offsets=offsets_of(np.concatenate(lengths)),
            documents=replace(documents, ids=ids.alias("id"), texts=pl.concat(texts), **columns),
        )
        beta = np.float32(assigned.beta)
        return corpus, replace(
            model,
            word_weights=(model.word_weights - beta) * copies + beta,
            doc_weights=np.concatenate(weights),
            doc_lengths=corpus.lengths,
            word_counts=model.word_counts * copies,
            parts=model.parts | {"assignments": assigned | {"topics": np.concatenate(topics)}},
        )
