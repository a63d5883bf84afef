"""Reading the field's count formats: LDA-C, UCI bag of words and Matrix Market."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.errors import InputError
from themery.core.messages import counted, listed
from themery.reading import limits
from themery.reading.streams import Stream, open_path

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

COUNT_FORMATS = ("lda-c", "uci", "matrix-market", "mallet")

_LDA_C_LINE = re.compile(r"\s*(\d{1,9})((?:\s+\d{1,18}:\d{1,18}(?:\.0*)?)*+)\s*", re.ASCII)
_UCI_START = re.compile(r"(\s*\d+\s*\n){3}\s*\d+\s+\d+\s+\d+(\.0*)?\s*", re.ASCII)


def count_format_of(lines: list[str]) -> str | None:
    """The count format that starts with these lines, if any does."""
    if lines and lines[0].lower().startswith("%%matrixmarket"):
        return "matrix-market"
    if (
        len(lines) > 3
        and max(map(len, lines[:4])) < 200
        and _UCI_START.fullmatch("\n".join(lines[:4]))
    ):
        return "uci"
    first = next((line for line in lines if line.strip() != "0"), "")
    return "lda-c" if ":" in first and _LDA_C_LINE.fullmatch(first.rstrip(":")) else None


def read_counts(
    stream: Stream, format: str, vocabulary: str | Path | Iterable[str] | None
) -> tuple["csr_matrix", list[str], list[str]]:
    """The documents-by-words matrix, its words, and notes."""
    limits.WHOLE_BYTES.check(stream.size, stream.name)
    with stream.text() as lines:
        matrix = _PARSERS[format](lines, stream.name)
    notes = [f"Read {stream.name} as {format} counts."]
    if vocabulary is None:
        vocabulary = _vocabulary_beside(stream)
        notes.append(f"Using the vocabulary in {str(vocabulary)!r}.")
    if isinstance(vocabulary, str | Path):
        words = _read_vocabulary(Path(vocabulary))
    else:
        words = list(vocabulary)
    if format == "matrix-market" and matrix.shape[0] == len(words) != matrix.shape[1]:
        matrix = matrix.T.tocsr()
        notes.append("Its rows match the vocabulary, so its columns are the documents.")
    # The last few words may never occur. LDA-C states no number of words, and gensim's UCI
    # files, which keep theirs in NAME.vocab, state only the highest one used.
    is_gensim = format == "uci" and str(vocabulary).endswith(".vocab")
    if (format == "lda-c" or is_gensim) and matrix.shape[1] < len(words):
        matrix.resize(matrix.shape[0], len(words))
    if matrix.shape[1] != len(words):
        raise InputError(
            f"{stream.name} counts {counted(matrix.shape[1], 'word')}, but the vocabulary has "
            f"{len(words):,}.",
            Advice("Give the matching file with {}.", Setting("vocabulary")),
        )
    if not matrix.shape[0]:
        raise InputError(f"{stream.name} has no documents.")
    return matrix, words, notes


def vocabulary_paths(path: Path) -> list[Path]:
    """Where a counts file's vocabulary may be. The first is where it is written."""
    name = path.name.removesuffix(".gz")
    stem = Path(name).stem
    names = [f"{name}.vocab", f"{stem}.vocab", f"{stem}.vocab.txt", f"vocab.{stem}.txt"]
    if name.startswith("docword"):
        names.append(name.replace("docword", "vocab", 1))
    names += ["vocab.txt", "vocabulary.txt", "vocab.dat"]
    return [path.with_name(name + packing) for name in names for packing in ("", ".gz")]


def _vocabulary_beside(stream: Stream) -> Path:
    candidates = [] if stream.path == "-" else vocabulary_paths(Path(stream.path))
    for path in candidates:
        if path.is_file():
            return path
    raise InputError(
        f"{stream.name} holds only word numbers, and no vocabulary is beside it.",
        Advice("Give the file that has one word on each line with {}.", Setting("vocabulary")),
    )


def _read_vocabulary(path: Path) -> list[str]:
    with open_path(path) as stream:
        text = stream.read_text().rstrip()
    limits.WORDS.check(text.count("\n") + 1, stream.name)
    words = [line.strip() for line in text.split("\n")]
    if "" in words:
        raise InputError(f"Line {words.index('') + 1:,} of the vocabulary {stream.name} is blank.")
    if repeated := [word for word, count in Counter(words).items() if count > 1]:
        raise InputError(f"The vocabulary {stream.name} repeats {listed(repeated)}.")
    return words


def _parse_lda_c(lines: IO[str], name: str) -> "csr_matrix":
    lengths, parts, number = [], [np.empty(0)], 0
    while batch := lines.readlines(1 << 20):
        pairs = []
        for line in batch:
            number += 1
            match = _LDA_C_LINE.fullmatch(line)
            if match and int(match[1]) == line.count(":"):
                lengths.append(int(match[1]))
                pairs.append(match[2])
            elif line.strip():
                raise InputError(
                    f"Line {number:,} of {name} is not LDA-C: the number of distinct words, then "
                    "that many pairs of whole numbers, as in '2 0:1 7:3'."
                )
        limits.COUNTED_ROWS.check(len(lengths), name)
        parts.append(np.fromstring("".join(pairs).replace(":", " "), sep=" "))
    words, counts = np.concatenate(parts).reshape(-1, 2).T
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), np.array(lengths, np.int64))
    return _matrix(rows, words, counts, (len(lengths), int(words.max(initial=-1)) + 1), name)


def _parse_uci(lines: IO[str], name: str) -> "csr_matrix":
    try:
        written = filter(str.strip, lines)
        n_documents, n_words, n_entries = (int(next(written, "")) for _ in range(3))
        _check_shape(n_documents, n_words, name)
        with warnings.catch_warnings(action="ignore"):  # NumPy warns of a file with no counts.
            entries = np.loadtxt(lines, ndmin=2)
        rows, words, counts = entries.T if entries.size else np.empty((3, 0))
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        raise InputError(
            f"{name} is not a UCI bag of words: three lines with the numbers of documents, words "
            f"and entries, then a document, a word and a count on each line ({error})."
        ) from None
    if len(counts) != n_entries:
        raise InputError(f"{name} states {n_entries:,} entries but has {len(counts):,}.")
    return _matrix(rows - 1, words - 1, counts, (n_documents, n_words), name)


def _parse_matrix_market(lines: IO[str], name: str) -> "csr_matrix":
    from scipy.io import mminfo, mmread
    from scipy.sparse import coo_matrix

    # The parser needs the last line to be ended.
    data = lines.read().encode() + b"\n"
    try:
        n_rows, n_columns, n_entries, _, kind, _ = mminfo(io.BytesIO(data))
        limits.COUNTED_ROWS.check(max(n_rows, n_columns), name)
        if not 0 <= n_entries <= len(data) or kind == "complex" or b"\0" in data:
            raise ValueError(f"it does not hold the {n_entries:,} counts that it states")
        found = coo_matrix(mmread(io.BytesIO(data), spmatrix=False))
    except (ValueError, OverflowError) as error:
        if type(error) not in (ValueError, OverflowError):
            raise
        raise InputError(f"{name} is not a whole Matrix Market file: {error}") from None
    return _matrix(found.row, found.col, found.data, found.shape, name)


def _check_shape(n_documents: int, n_words: int, name: str) -> None:
    if min(n_documents, n_words) < 0:
        raise InputError(f"{name} states a negative size.")
    limits.COUNTED_ROWS.check(n_documents, name)
    limits.WORDS.check(n_words, name)


def _matrix(
    rows: Array, words: Array, counts: Array, shape: tuple[int, int], name: str
) -> "csr_matrix":
    from scipy.sparse import csr_matrix

    _check_shape(*shape, name)
    for values, end, noun in ((rows, shape[0], "document"), (words, shape[1], "word")):
        if (wrong := ~((values >= 0) & (values < end) & (values == np.floor(values)))).any():
            entry = int(wrong.argmax()) + 1
            raise InputError(f"Entry {entry:,} of {name} has a {noun} number outside 1 to {end:,}.")
    if (wrong := ~((counts >= 0) & (counts == np.floor(counts)))).any():
        raise InputError(
            f"{name} holds {counts[wrong.argmax()]:g}, which is not a count. "
            "Give whole numbers, not weights such as tf-idf."
        )
    limits.TOKENS.check(counts.sum(dtype=np.float64), name)
    positions = (rows.astype(np.int32), words.astype(np.int32))
    matrix = csr_matrix((counts.astype(np.int32), positions), shape=shape)
    matrix.eliminate_zeros()
    return matrix


_PARSERS: dict[str, Callable[[IO[str], str], "csr_matrix"]] = {
    "lda-c": _parse_lda_c,
    "uci": _parse_uci,
    "matrix-market": _parse_matrix_market,
}
MATRIX_FORMATS = tuple(_PARSERS)
