"""Writing a corpus in the field's formats."""

import gzip
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
import polars as pl

from themery.core.corpus import Corpus
from themery.core.errors import InputError, ProjectError, SettingError
from themery.core.sizes import SIZES
from themery.reading.columns import find_name
from themery.reading.detection import format_named, format_of
from themery.reading.streams import open_path
from themery.reading.table import Options, as_text
from themery.reading.tables.counts import COUNT_FORMATS, MATRIX_FORMATS, vocabulary_paths
from themery.runtime.files import file_errors_explained, refuse_other_file, replacing_together

_FIRST_LINES = {
    "lda-c": r"\d+( \d+:\d+)*",
    "uci": r"\d+",
    "matrix-market": "%%MatrixMarket matrix coordinate real general",
    "mallet": r"\S+\t\S+\t[^\t]*",
}


def write_counts(
    corpus: Corpus, path: str | os.PathLike[str], format: str, *, overwrite: bool = False
) -> list[Path]:
    """Write LDA-C, UCI, Matrix Market or MALLET text, and return the files written.

    The first three get their words in `PATH.vocab`. A name that ends in `.gz` is compressed.
    Without `overwrite`, only a file of as many documents in the same format is replaced.
    """
    path, format = Path(path), format_named(format)
    if format not in COUNT_FORMATS:
        raise SettingError(f"Counts are written as {', '.join(COUNT_FORMATS)}, not {format}.")
    if not overwrite:
        refuse_other_file(path, "corpus", lambda old: _documents_in(old, format) == len(corpus))
    written, contents = [path], {path: _WRITERS[format](corpus)}
    if format in MATRIX_FORMATS:
        written.append(side := vocabulary_paths(path)[0])
        words = "".join(f"{word}\n" for word in word_fields(corpus))
        with file_errors_explained("write", side):
            if not side.is_file() or side.read_bytes() != words.encode():
                _check_replaceable(side, path)
                contents[side] = iter([words])
    with replacing_together(list(contents)) as drafts:
        for draft, (name, pieces) in zip(drafts, contents.items(), strict=True):
            _write(draft, pieces, packed=name.suffix == ".gz")
    return written


def _documents_in(path: Path, format: str) -> int | None:
    """How many documents a file holds; None unless it begins as this module writes that format."""
    with open_path(path, "utf-8") as stream, stream.text() as file:
        first = file.readline()
        if not re.fullmatch(_FIRST_LINES[format], first.rstrip("\n")):
            return None
        if format == "uci":
            return int(first)
        if format == "matrix-market":
            return int(file.readline().split()[0])
        return 1 + sum(1 for _ in file)


def _check_replaceable(side: Path, path: Path) -> None:
    """A vocabulary is replaced only together with the counts that it belongs to."""
    if not side.exists():
        return
    if path.is_file():
        with suppress(InputError), open_path(path) as stream:
            if format_of(stream, Options()) in MATRIX_FORMATS:
                return
    raise ProjectError(
        f"The vocabulary would overwrite {str(side)!r}. Move that file, or choose another name."
    )


def _write(path: Path, pieces: Iterable[str], packed: bool) -> None:
    with (
        path.open("wb") as file,
        gzip.GzipFile("", "wb", 6, file, 0) if packed else nullcontext(file) as out,
    ):
        for piece in pieces:
            out.write(piece.encode())


def word_fields(corpus: Corpus) -> list[str]:
    """Each word as one field, with its language where there are several."""
    words = [re.sub(r"\s", "_", word) or "_" for word in corpus.vocabulary]
    if len(set(corpus.vocabulary.languages or ())) > 1:
        pairs = zip(words, corpus.vocabulary.languages or (), strict=True)
        words = [f"{word}@{language}" for word, language in pairs]
    taken: dict[str, None] = {}
    for word in words:
        while word in taken:
            word += "_"
        taken[word] = None
    return list(taken)


def _lda_c(corpus: Corpus) -> Iterator[str]:
    matrix = corpus.counts
    for start, end in zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True):
        pairs = map(
            " {}:{}".format, matrix.indices[start:end].tolist(), matrix.data[start:end].tolist()
        )
        yield f"{end - start}{''.join(pairs)}\n"


def _entries(corpus: Corpus) -> Iterator[str]:
    matrix = corpus.counts.tocoo()
    frame = pl.DataFrame({"row": matrix.row + 1, "word": matrix.col + 1, "count": matrix.data})
    for part in frame.iter_slices(SIZES.count_export_batch):
        yield part.write_csv(include_header=False, separator=" ")


def _uci(corpus: Corpus) -> Iterator[str]:
    yield f"{len(corpus)}\n{len(corpus.vocabulary)}\n{corpus.counts.nnz}\n"
    yield from _entries(corpus)


def _matrix_market(corpus: Corpus) -> Iterator[str]:
    # gensim reads only files that say "real", though the values are whole.
    yield "%%MatrixMarket matrix coordinate real general\n"
    yield f"{len(corpus)} {len(corpus.vocabulary)} {corpus.counts.nnz}\n"
    yield from _entries(corpus)


def _mallet(corpus: Corpus) -> Iterator[str]:
    words = np.array(word_fields(corpus), dtype=object)
    column = find_name("label", corpus.metadata.columns)
    labels = as_text(corpus.metadata[column]).to_list() if column else [None] * len(corpus)
    for row, fields in enumerate(zip(as_text(corpus.ids), labels, strict=True)):
        name, label = (re.sub(r"\s", "_", field or "X") for field in fields)
        tokens = words[corpus.words[corpus.offsets[row] : corpus.offsets[row + 1]]]
        yield f"{name}\t{label}\t{' '.join(tokens)}\n"


_WRITERS: dict[str, Callable[[Corpus], Iterator[str]]] = {
    "lda-c": _lda_c,
    "uci": _uci,
    "matrix-market": _matrix_market,
    "mallet": _mallet,
}
