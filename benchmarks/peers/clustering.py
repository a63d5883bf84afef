"""BERTopic and turftopic, in a process of their own, since they need PyTorch.

python benchmarks/peers/clustering.py FOLDER SEEDS CORPUS...

FOLDER has each CORPUS.parquet, with `text`, `label`, Themery's `words` and the `encoder` to use.
The peers name their topics from those words, so that stop words do not count against them. Each
result is a JSON file there, and one that exists is not made again.
"""

import json
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer

TOP_WORDS = 10
PEERS = {
    "bertopic": "BERTopic, defaults",
    "bertopic-kmeans": "BERTopic, k-means",
    "senstopic": "turftopic SensTopic",
    "gmm": "turftopic GMM",
}

# Each document's topic, and each topic's top words.
Result = tuple[list[int], list[list[str]]]


class WordEncoder:
    """A sentence model that encodes each word only once, however many fits ask for it."""

    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        self.model = SentenceTransformer(name, device="cpu")
        self._known: dict[str, np.ndarray] = {}

    def encode(self, words: Any, **_: Any) -> np.ndarray:
        new = [str(word) for word in words if word not in self._known]
        vectors = self.model.encode([word.replace("_", " ") for word in new], batch_size=256)
        self._known.update(zip(new, vectors, strict=True))
        return np.array([self._known[word] for word in words])


encoder_named = cache(WordEncoder)


def vectorizer() -> CountVectorizer:
    return CountVectorizer(token_pattern=r"\S+", lowercase=False)


def bertopic(words: list[str], vectors: np.ndarray, k: int, seed: int) -> Iterator[Result]:
    """With its defaults, and then with k-means. Both would work out the same UMAP."""
    from bertopic import BERTopic
    from bertopic.dimensionality import BaseDimensionalityReduction
    from umap import UMAP

    umap = UMAP(15, 5, "cosine", min_dist=0.0, low_memory=False, random_state=seed)
    reduced = umap.fit_transform(vectors)
    for clusterer in (None, KMeans(k, random_state=seed)):
        model = BERTopic(
            language=None,
            umap_model=BaseDimensionalityReduction(),
            hdbscan_model=clusterer,
            vectorizer_model=vectorizer(),
        ).fit(words, reduced)
        topics = [top for topic, top in model.get_topics().items() if topic != -1]
        yield model.topics_, [[word for word, _ in top[:TOP_WORDS] if word] for top in topics]


def turftopic(
    words: list[str], vectors: np.ndarray, k: int, seed: int, encoder: WordEncoder
) -> Iterator[Result]:
    from turftopic import GMM, SensTopic

    for kind in (SensTopic, GMM):
        model = kind(k, encoder=encoder, vectorizer=vectorizer(), random_state=seed)
        main_topics = model.fit_transform(words, embeddings=vectors).argmax(axis=1)
        tops = np.argsort(-np.nan_to_num(np.asarray(model.components_)))[:, :TOP_WORDS]
        yield main_topics.tolist(), model.get_vocab()[tops].tolist()


def result_file(folder: Path, corpus: str, peer: str, seed: int) -> Path:
    return folder / f"{corpus}.{peer}.{seed}.json"


def fit_all(folder: Path, corpus: str, seed: int) -> None:
    files = [result_file(folder, corpus, peer, seed) for peer in PEERS]
    if all(file.exists() for file in files):
        return
    frame = pl.read_parquet(folder / f"{corpus}.parquet")
    encoder, kept = encoder_named(frame["encoder"][0]), folder / f"{corpus}.npy"
    if not kept.exists():
        np.save(kept, encoder.model.encode(frame["text"].to_list()))
    given = frame["words"].to_list(), np.load(kept), frame["label"].n_unique(), seed
    results = [*bertopic(*given), *turftopic(*given, encoder)]
    for file, result in zip(files, results, strict=True):
        file.write_text(json.dumps(result))


if __name__ == "__main__":
    for each_seed in range(int(sys.argv[2])):
        for name in sys.argv[3:]:
            fit_all(Path(sys.argv[1]), name, each_seed)
