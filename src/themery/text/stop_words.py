"""Function words: our lists, the library's, and a list derived from the documents."""

from functools import cache
from pathlib import Path

import numpy as np

from themery.core.arrays import Array
from themery.text.tokens.normalize import fold
from themery.text.tokens.token_ids import TokenIds, strings

_MOST_DERIVED = 100
_FEWEST_DOCUMENTS = 10


def listed(language: str) -> list[str]:
    """A language's stop list, or none. Ours come first: the library's have content words."""
    own = {file.stem: file for file in Path(__file__).with_name("stopwords").iterdir()}
    if language in own:
        return own[language].read_text("utf-8").split()
    import stopwordsiso

    return list(stopwordsiso.stopwords(language))


@cache
def function_words(language: str) -> frozenset[str]:
    """The stop list, spelt as words in a text are."""
    return frozenset(fold(strings(listed(language)), language))


def derive(stream: TokenIds, candidates: Array) -> list[str]:
    """The words that behave like function words: frequent, short and spread evenly.

    A content word comes in bursts, so fewer documents have it than would if its tokens were
    scattered at random. `candidates` is a mask of the words to consider.
    """
    # Which words that never occur are in the stream's table depends on its batches.
    lengths = np.diff(stream.offsets)
    candidates = candidates & (stream.token_counts > 0)
    n_docs = np.count_nonzero(lengths)
    n_words = int(candidates.sum())
    if n_docs < _FEWEST_DOCUMENTS or not n_words:
        return []
    counts = stream.token_counts * candidates
    floor = np.sort(counts)[::-1][min(_MOST_DERIVED, n_words // 3)]
    frequent = np.flatnonzero((counts > floor) & (counts >= max(counts.sum() / 1000, 10)))
    sizes, docs_of_size = np.unique(lengths, return_counts=True)
    expected = -np.expm1(-np.outer(counts[frequent] / len(stream.ids), sizes)) @ docs_of_size
    docs = stream.document_counts()[frequent]
    letters = stream.words.str.len_chars().to_numpy()
    # In a small vocabulary every word is frequent, so only ubiquity is evidence.
    short = (letters[frequent] < np.median(letters[candidates])) & (n_words >= 500)
    chosen = (docs >= 0.8 * expected) & (short | (docs > 0.8 * n_docs))
    return sorted(stream.words.gather(frequent[chosen]))
