"""Whether any words go together, as they must if there are topics to find.

It is a permutation test on the documents alone, so it serves every kind of model. It starts on a
small sample, which decides nearly all real text, and takes a larger one only while in doubt.
"""

from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from themery.core.arrays import Array, offsets_of, spread_sample
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus

_NO_STRUCTURE = (
    "these documents’ words go together no more than they do when shuffled, so the topics are "
    "chance. Check that the right column was read"
)
_TOO_LITTLE = "there is too little text to tell these topics from chance. Add more documents"

# With fewer tokens than this, real short texts may fail the test too.
_TELLING_TOKENS = 2_000
# The tokens in each sample, and in each of its pieces. A row's pairs grow with the square of its
# length, so long rows are thinned and dealt into pieces. Longer pieces show fainter topics.
_SAMPLES = ((3_000, 25), (15_000, 60), (75_000, 60))
_FEWEST_SAMPLED_ROWS = 40
# With fewer distinct rows than this, a reader sees more than any test could.
_FEWEST_ROWS = 20
# After so many shuffles, a sample has structure if it is so many standard deviations above them.
_FIRST_LOOK, _LAST_LOOK = (6, 15.0), (24, 4.0)

_known: WeakKeyDictionary[Corpus, bool] = WeakKeyDictionary()


def why_no_structure(corpus: Corpus) -> str | None:
    """For a reader, why no topic of this corpus can be trusted; None if it has structure."""
    if not lacks_structure(corpus):
        return None
    return _NO_STRUCTURE if corpus.n_tokens >= _TELLING_TOKENS else _TOO_LITTLE


def lacks_structure(corpus: Corpus) -> bool:
    """Whether the words share documents no more than they do when the tokens are shuffled.

    Args:
        corpus: The documents. Copies count once, and each language is shuffled on its own.

    Returns:
        True if topics of this corpus cannot be told from chance. Fewer than 20 distinct documents
        are not judged, and give False.

    Example:
        >>> lacks_structure(Corpus.from_tokens([["cat", "dog"], ["tax", "law"]]))
        False
    """
    if corpus not in _known:
        _known[corpus] = _tested(corpus)
    return _known[corpus]


def _tested(corpus: Corpus) -> bool:
    rng = np.random.default_rng(0)
    filled = np.flatnonzero(corpus.lengths)
    for size, piece_size in _SAMPLES:
        n_rows = max(len(filled) * size // max(corpus.n_tokens, 1), _FEWEST_SAMPLED_ROWS)
        rows = filled[spread_sample(len(filled), n_rows)]
        texts = _distinct_texts(corpus, rows)
        is_last = size == _SAMPLES[-1][0] or size >= corpus.n_tokens
        if len(texts) < _FEWEST_ROWS:
            if is_last:
                return False
        elif _beats_shuffles(*_pieces(corpus, texts, size, piece_size, rng), rng):
            return False
        if is_last:
            break
    return True


def _distinct_texts(corpus: Corpus, rows: Array) -> dict[int, Array]:
    """The word ids of each of these rows that is not a copy of an earlier one."""
    sample = bare_documents(corpus, rows)
    distinct: dict[bytes, tuple[int, Array]] = {}
    for row, (start, stop) in zip(rows.tolist(), pairwise(sample.offsets.tolist()), strict=True):
        words = sample.words[start:stop]
        distinct.setdefault(words.tobytes(), (row, words))
    return dict(distinct.values())


def _pieces(
    corpus: Corpus, texts: dict[int, Array], size: int, piece_size: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """About `size` tokens: their renumbered words, their pieces and their languages' numbers."""
    lengths = np.array([len(words) for words in texts.values()])
    owners = np.repeat(np.arange(len(texts)), lengths)
    words = np.concatenate(list(texts.values()))
    if len(words) > 2 * size:
        kept = np.sort(rng.choice(len(words), size, replace=False))
        owners, words = owners[kept], words[kept]
    # Dealt at random, since a corpus that was made from counts has its tokens sorted by word.
    words = words[np.argsort(owners + rng.random(len(words)))]
    lengths = np.bincount(owners, minlength=len(texts))
    n_pieces = -(-lengths // piece_size)
    pieces = offsets_of(n_pieces)[owners] + np.arange(len(words)) % n_pieces[owners]
    languages = np.zeros(len(texts), np.int64)
    if (codes := corpus.documents.languages) is not None:
        languages = codes.gather(list(texts)).cast(str).fill_null("").rank("dense").to_numpy()
    return np.unique(words, return_inverse=True)[1], pieces, languages[owners]


def _beats_shuffles(
    words: Array, pieces: Array, languages: Array, rng: np.random.Generator
) -> bool:
    observed = _association(words, pieces)
    places = [np.flatnonzero(languages == language) for language in np.unique(languages)]
    shuffled = words.copy()
    chance: list[float] = []
    for n_shuffles, deviations in (_FIRST_LOOK, _LAST_LOOK):
        while len(chance) < n_shuffles:
            for own in places:
                shuffled[own] = rng.permutation(words[own])
            chance.append(_association(shuffled, pieces))
        excess = observed - np.mean(chance)
        spread = np.std(chance, ddof=1) + 1e-9
        if excess > deviations * spread:
            return True
        if excess < spread:  # More shuffles would not change the answer.
            break
    return False


def _association(words: Array, pieces: Array) -> float:
    """Pearson's χ² of the pairs of different words, but for a constant, and less what a piece adds
    on its own: only a pair that meets in two pieces is evidence."""
    from scipy.sparse import csr_matrix

    lengths = np.bincount(pieces)
    rate = float(lengths @ (lengths - 1)) / len(words) ** 2
    frequencies = np.bincount(words)
    counts = csr_matrix((np.ones(len(words)), (pieces, words)))
    meetings = lengths @ lengths - counts.data @ counts.data
    # A word with one token cannot meet another twice.
    scales = np.where(frequencies > 1, frequencies**-0.5, 0)
    counts.data *= scales[counts.indices]
    counts.eliminate_zeros()
    pairs = counts.T @ counts
    squares = counts.power(2)
    in_all = np.square(pairs.data).sum() - np.square(pairs.diagonal()).sum()
    in_one = np.square(squares.sum(axis=1).A).sum() - np.square(squares.data).sum()
    return float(in_all - in_one - 2 * rate * meetings)
