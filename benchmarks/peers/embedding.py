"""BERTopic, with its documents embedded once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

import themery
from benchmarks.harness import timed


class Embedded:
    """`seconds` is what embedding the training texts took, once the model had loaded."""

    def __init__(self, sentence_model: str, train: pl.DataFrame, test: pl.DataFrame) -> None:
        from sentence_transformers import SentenceTransformer

        encoder = SentenceTransformer(f"sentence-transformers/{sentence_model}", device="cpu")
        self.seconds, self.train = timed(lambda: encoder.encode(train["text"].to_list()))
        self.test = encoder.encode(test["text"].to_list())

    def warm_up(self) -> None:
        """Compile UMAP's kernels for small and for large inputs, as ours are before timing."""
        from umap import UMAP

        for large in (False, True):
            reducer = UMAP(n_components=5, metric="cosine", force_approximation_algorithm=large)
            reducer.fit(self.train[:300])

    def bertopic(
        self, corpus: Any, n_topics: int, k_means: bool, seed: int
    ) -> tuple[Any, Callable[[], Any]]:
        """Its topics as a `TopicModel`, and a function for the test documents' topics.

        It names its topics from our words, so that stop words do not count against it. A test
        document goes to the nearest topic, as with its saved models, so that none is an outlier.
        """
        from bertopic import BERTopic
        from sklearn.cluster import KMeans
        from sklearn.feature_extraction.text import CountVectorizer

        word_ids = np.split(corpus.words.astype(str), corpus.offsets[1:-1])
        model = BERTopic(
            language=None,
            hdbscan_model=KMeans(n_topics, random_state=seed) if k_means else None,
            nr_topics=None if k_means else n_topics + 1,
            vectorizer_model=CountVectorizer(token_pattern=r"\d+"),
        ).fit([" ".join(ids) for ids in word_ids], self.train)
        real = slice(int(-1 in model.topics_), None)
        scores, centres = model.c_tf_idf_[real].toarray(), model.topic_embeddings_[real]
        weights = np.zeros((len(scores), len(corpus.vocabulary)), np.float32)
        weights[:, model.vectorizer_model.get_feature_names_out().astype(int)] = scores
        topics = themery.TopicModel.without_proportions(corpus, weights, np.ones(len(weights)), {})
        directions = centres / np.linalg.norm(centres, axis=1, keepdims=True)
        return topics, lambda: (self.test @ directions.T).argmax(axis=1)
