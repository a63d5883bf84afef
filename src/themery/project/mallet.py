"""MALLET's state file, which lists every token with its topic: read into a project, and written."""

import gzip
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from themery.analysis.diagnostics import assigned_tokens, count_table
from themery.analysis.token_topics import PeriodTopics, likeliest_topics
from themery.core.arrays import Array, offsets_of
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import InputError, SettingError
from themery.core.memory import require_memory
from themery.core.model import TopicModel
from themery.core.parts.common import AssignmentsPart
from themery.core.sizes import SIZES
from themery.core.vocabulary import Vocabulary
from themery.inference.transform import infer
from themery.models.validation import prior, topic_count
from themery.project.inputs import describe_inputs
from themery.project.project import Project
from themery.reading import limits
from themery.reading.streams import open_path
from themery.reading.table import string_column
from themery.reading.tables.count_writing import word_fields
from themery.runtime.files import refuse_other_file
from themery.store import Store, check_destination, refuse_project_files, replacing
from themery.text.recipe import Recipe

TOKENS = limits.Limit(50_000_000, "tokens")

_HEADER = "#doc source pos typeindex type topic"
_NO_SOURCE = "NA"


def read_state(path: str | PathLike[str]) -> tuple[TopicModel, Corpus]:
    """The model and corpus in a file from `mallet train-topics --output-state`, packed or not.

    The file has no texts. It omits empty documents: those before the last come back as empty rows.
    """
    with open_path(Path(path), "utf-8") as stream, stream.text() as file:
        name = stream.name
        alpha, beta = _priors(list(islice(file, 3)), name)
        lines = string_column("line", islice(file, TOKENS.most + 1))
    TOKENS.check(len(lines), name)
    tokens = _tokens(lines, len(alpha), name)
    corpus, topics = _corpus(tokens, name), tokens["topic"].to_numpy().astype(np.uint16)
    shape = len(alpha), len(corpus.vocabulary)
    require_memory(24 * shape[0] * shape[1], "This model", "Fit fewer topics or words.")
    model = TopicModel(
        corpus.vocabulary,
        list(range(len(alpha))),
        (count_table(topics, corpus.words, shape) + beta).astype(np.float32),
        np.zeros((0, len(alpha)), np.float32),
        alpha,
        np.zeros(0, np.int64),
        corpus.word_counts,
        kind="lda",
        settings={"n_components": len(alpha)},
        recipe=corpus.recipe,
    )
    parts = {"assignments": {"topics": topics, "beta": beta}}
    return replace(infer(model, corpus), parts=parts), corpus


def _priors(head: list[str], name: str) -> tuple[Array, float]:
    labels, _, values = zip(*(line.partition(":") for line in [*head, "", "", ""][:3]), strict=True)
    if [label.strip() for label in labels] != [_HEADER, "#alpha", "#beta"]:
        raise InputError(
            f"{name} is not a MALLET state file, which begins with {_HEADER!r}, then alpha and "
            "beta. Make one with `mallet train-topics --output-state`."
        )
    alpha = values[1].split()
    try:
        return prior("alpha", alpha, topic_count(len(alpha))), float(
            prior("beta", values[2].strip())[0]
        )
    except SettingError as error:
        raise InputError(f"{name} has a bad header: {error}") from None


def _tokens(lines: pl.Series, n_topics: int, name: str) -> pl.DataFrame:
    # A source is often a path, which may have spaces, so the later fields are counted from the end.
    fields = pl.col("line").str.strip_chars().str.split(" ")
    places = {"doc": 0, "pos": -4, "index": -3, "topic": -1}
    numbers = {
        field: fields.list.get(place, null_on_oob=True).cast(pl.UInt32, strict=False)
        for field, place in places.items()
    }
    frame = lines.to_frame().with_row_index("number", 4)
    tokens = (
        frame.lazy()
        .filter(pl.col("line").str.contains(r"\S"))
        .with_columns(**numbers, word=fields.list.get(-2, null_on_oob=True), size=fields.list.len())
        .collect(engine="streaming")
    )
    if not tokens.height:
        raise InputError(f"{name} has no tokens.")
    doc, pos = pl.col("doc").cast(pl.Int64), pl.col("pos").cast(pl.Int64)
    problems = {
        "is not `doc source pos typeindex type topic`": pl.any_horizontal(
            pl.col(*places).is_null(), pl.col("size") < 6
        ),
        f"has a topic that is not among the {n_topics} of the header": pl.col("topic") >= n_topics,
        "is out of order": (doc.diff() < 0) | ((doc.diff() == 0) & (pos.diff() <= 0)),
    }
    for problem, rule in problems.items():
        if (bad := tokens.filter(rule)).height:
            raise InputError(f"Line {bad['number'][0]:,} of {name} {problem}.")
    return tokens


def _corpus(tokens: pl.DataFrame, name: str) -> Corpus:
    n_documents = tokens["doc"][-1] + 1
    limits.ROWS.check(n_documents, name)
    types = tokens.select("index", "word").unique().sort("index")
    if types["index"].is_duplicated().any() or types["word"].is_duplicated().any():
        raise InputError(f"The words and type indices of {name} do not match one to one.")
    words = types["index"].search_sorted(tokens["index"]).to_numpy().astype(np.int32)
    offsets = offsets_of(np.bincount(tokens["doc"].to_numpy()))
    firsts = tokens["line"].gather(offsets[:-1]).str.strip_chars()
    sources = firsts.str.extract(r"^\d+ (.*) \d+ \d+ \S+ \d+$").alias("source")
    sources = sources.scatter(np.flatnonzero(np.diff(offsets) == 0), None).replace(_NO_SOURCE, None)
    metadata = sources.to_frame() if sources.count() else pl.DataFrame()
    documents = replace(Documents.numbered(n_documents), metadata=metadata)
    return Corpus(Vocabulary(types["word"]), words, offsets, documents, recipe=Recipe().to_json())


def import_state(
    state: str | PathLike[str], path: str | PathLike[str], overwrite: bool = False
) -> Project:
    """A new project with the topics of a state file, numbered as MALLET numbered them."""
    check_destination(Path(path), overwrite)
    model, corpus = read_state(state)
    action = {"action": "fit", "imported": "MALLET", "inputs": describe_inputs([Path(state)])}
    return Project(Store.create(Path(path), corpus, lambda: model, action, overwrite))


def _opening(path: Path) -> list[list[str]]:
    """A state file's header, and the place and word of its first token."""
    with open_path(path, "utf-8") as stream, stream.text() as file:
        header, _, _, token = islice(file, 4)
    return [header.split(), token.split()[:-1]]


def _with_copies_assigned(model: TopicModel, corpus: Corpus) -> TopicModel:
    """MALLET refuses a state that lacks any token of its corpus, and a copy's have no topic."""
    part = model.assignments
    if part is None or part.copies is None or len(part.topics) != corpus.n_tokens:
        return model
    topics, ids = part.topics.copy(), np.array(model.topic_ids)
    for row in part.copies[:, 0].tolist():
        tokens = np.arange(corpus.offsets[row], corpus.offsets[row + 1])
        places = likeliest_topics(PeriodTopics(model), row, corpus.words[tokens])
        topics[tokens[places >= 0]] = ids[places[places >= 0]]
    return model.with_parts(part | {"topics": topics})


def write_state(
    model: TopicModel, corpus: Corpus, path: str | PathLike[str], *, overwrite: bool = False
) -> None:
    """Write a state file, packed if its name ends in `.gz`, as MALLET expects.

    Topics are numbered from 0 in the order of `topic_ids`, and words as MALLET numbers them when
    it imports the corpus. A stopped word is left out, and each word of a copy has its likeliest
    topic. Without `overwrite`, only a state of the same documents is replaced.
    """
    path = Path(path)
    refuse_project_files(path)
    model = _with_copies_assigned(model, corpus)
    corpus, topics = assigned_tokens(model, corpus, "MALLET's state file")
    rows = corpus.token_rows()
    ids, firsts = np.unique(corpus.words, return_index=True)
    indices = np.zeros(len(corpus.vocabulary), np.int32)
    indices[ids[np.argsort(firsts)]] = np.arange(len(ids))
    spelt = pl.Series(word_fields(corpus), dtype=pl.String)
    alpha = " ".join(map(repr, model.doc_prior.tolist()))

    def write(file: IO[bytes] | gzip.GzipFile) -> None:
        beta = float(AssignmentsPart.of(model).beta)
        file.write(f"{_HEADER}\n#alpha : {alpha} \n#beta : {beta!r}\n".encode())
        for start in range(0, len(rows), SIZES.mallet_batch_rows):
            span = np.arange(start, min(start + SIZES.mallet_batch_rows, len(rows)))
            words, positions = corpus.words[span], span - corpus.offsets[rows[span]]
            fields = rows[span], _NO_SOURCE, positions, indices[words], spelt[words], topics[span]
            table = pl.DataFrame(dict(zip(_HEADER.split(), fields, strict=True)))
            text = table.write_csv(include_header=False, separator=" ", quote_style="never")
            file.write(text.encode())

    with replacing(path) as draft:
        with draft.open("wb") as file:
            if path.suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                    write(packed)
            else:
                write(file)
        if not overwrite:
            refuse_other_file(path, "state", lambda old: _opening(old) == _opening(draft))
