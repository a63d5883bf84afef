"""Writing a corpus in the field's formats."""

import gzip
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from themery.core.corpus import Corpus
from themery.core.errors import InputError, ProjectError, SettingError
from themery.reading.counts import COUNT_FORMATS, MATRIX_FORMATS, vocabulary_paths
from themery.reading.formats import format_named, format_of
from themery.reading.frames import as_text
from themery.reading.names import find_name
from themery.reading.streams import open_path
from themery.reading.table import Options

_BATCH = 1_000_000


def write_counts(corpus: Corpus, path: str | os.PathLike[str], format: str) -> list[Path]:
    """Write LDA-C, UCI, Matrix Market or MALLET text, and return the files written.

    The first three get their words in `PATH.vocab`. A name that ends in `.gz` is compressed.
    """
    path, format = Path(path), format_named(format)
    if format not in COUNT_FORMATS:
        raise SettingError(f"Counts are written as {', '.join(COUNT_FORMATS)}, not {format}.")
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "a device or a pipe"
        raise SettingError(f"{str(path)!r} is {kind}. Give the name of a file.")
    contents = {path: _WRITERS[format](corpus)}
    try:
        if format in MATRIX_FORMATS:
            side = vocabulary_paths(path)[0]
            words = "".join(f"{word}\n" for word in word_fields(corpus))
            if not side.exists() or side.read_bytes() != words.encode():
                _check_replaceable(side, path)
                contents[side] = iter([words])
            _write_together(contents)
            return [path, side]
        _write_together(contents)
    except OSError as error:
        raise ProjectError(f"{str(path)!r} cannot be written: {error.strerror}.") from None
    return [path]


def _check_replaceable(side: Path, path: Path) -> None:
    """A vocabulary is replaced only together with the counts that it belongs to."""
    if not side.exists():
        return
    try:
        with open_path(path) as stream:
            if format_of(stream, Options()) in MATRIX_FORMATS:
                return
    except InputError:
        pass
    raise ProjectError(
        f"The vocabulary would overwrite {str(side)!r}. Move that file, or choose another name."
    )


def _write_together(contents: dict[Path, Iterator[str]]) -> None:
    """Write every file aside, then move them in. Old counts never meet a new vocabulary."""
    contents = {path.resolve(): pieces for path, pieces in contents.items()}  # Links stay links.
    mark = secrets.token_hex(4)
    new, old = (
        {path: path.with_name(f".{path.name}.{mark}.{age}") for path in contents}
        for age in ("new", "old")
    )
    with ExitStack() as cleanup:
        for path, pieces in contents.items():
            cleanup.callback(new[path].unlink, missing_ok=True)
            new[path].touch(exist_ok=False)
            if path.exists():  # A private file stays private.
                new[path].chmod(path.stat().st_mode | 0o200)
            _write(new[path], pieces, packed=path.suffix == ".gz")
        with ExitStack() as undo:
            for path in filter(Path.exists, contents if len(contents) > 1 else ()):
                path.replace(old[path])
                undo.callback(old[path].replace, path)
            for path in reversed(contents):
                new[path].replace(path)
                undo.callback(path.unlink)
            undo.pop_all()
    for path in old.values():
        path.unlink(missing_ok=True)


def _write(path: Path, pieces: Iterable[str], packed: bool) -> None:
    with path.open("wb") as file:
        with ExitStack() as stack:
            out = stack.enter_context(gzip.GzipFile("", "wb", 6, file, 0)) if packed else file
            for piece in pieces:
                out.write(piece.encode())
        file.flush()
        os.fsync(file.fileno())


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
    for part in frame.iter_slices(_BATCH):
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
