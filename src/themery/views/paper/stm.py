"""The counts, metadata and topics, in files that R's stm and quanteda read."""

import io
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl
from scipy.io import mmwrite

from themery.analysis.warnings import stopped_words
from themery.core.columns import input_documents, parent_rows
from themery.project import Project
from themery.views.paper.archives import new_archive

_LOADER = """# In this folder: source("load.R")
read <- function(name, ...) {
  read.csv(name, encoding = "UTF-8", na.strings = "", check.names = FALSE, ...)
}
vocab <- read("vocab.csv", colClasses = "character")$word
ids <- read("ids.csv", colClasses = "character")$id
meta <- read("meta.csv")
topics <- read("topics.csv")
counts <- as(Matrix::readMM("counts.mtx"), "CsparseMatrix")
dimnames(counts) <- list(ids, vocab)

# Themery's topics: documents by topics, and topics by words.
theta <- as.matrix(read("theta.csv"))
beta <- t(as.matrix(read("beta.csv")))
rownames(theta) <- ids
colnames(beta) <- vocab

# For stm(documents, vocab, K, data = meta).
documents <- local({
  by_document <- Matrix::t(counts)
  lapply(setNames(seq_along(ids), ids), function(d) {
    cells <- (by_document@p[d] + 1):by_document@p[d + 1]
    rbind(by_document@i[cells] + 1L, as.integer(by_document@x[cells]))
  })
})

if (requireNamespace("quanteda", quietly = TRUE)) {
  dfm <- quanteda::as.dfm(counts)
  quanteda::docvars(dfm) <- meta
}
"""


def _metadata(project: Project, rows: np.ndarray) -> pl.DataFrame:
    """A row for each of these rows of the corpus, with its input document's id and columns."""
    documents = input_documents(project.corpus)
    flat = documents.metadata.select(
        name for name, kind in documents.metadata.schema.items() if not kind.is_nested()
    )
    for column in flat.select(pl.col(pl.Date)):
        if (column.dt.ordinal_day() == 1).all():  # Years were read as dates; stm needs numbers.
            flat = flat.with_columns(column.dt.year())
    name = "document"
    while name in flat.columns:
        name += "_"
    parents = pl.Series(parent_rows(project.corpus)[rows])
    return pl.DataFrame([column.gather(parents) for column in (documents.ids.alias(name), *flat)])


def write_stm(project: Project, path: str | PathLike[str], *, overwrite: bool = False) -> int:
    """Write a zip file whose `load.R` gives stm's and quanteda's objects, and Themery's topics.

    Stop words, unused words and documents with no word are left out, since stm refuses them.

    Returns:
        How many documents, or passages, it has.

    Example:
        `write_stm(project, "for-r.zip")`
    """
    model, corpus = project.model, project.corpus
    words = np.flatnonzero(~stopped_words(model) & (corpus.word_counts > 0))
    counts = corpus.counts[:, words]
    rows = np.flatnonzero(counts.getnnz(axis=1))
    columns = [f"topic_{topic}" for topic in model.topic_ids]
    spelt = [model.vocabulary[word] for word in words.tolist()]
    if codes := model.vocabulary.languages:
        spelt = [f"{codes[word]}:{text}" for word, text in zip(words, spelt, strict=True)]
    names = [model.name(topic) for topic in model.topic_ids]
    tables = {
        "vocab": pl.DataFrame({"word": spelt}),
        "ids": pl.DataFrame({"id": corpus.ids[rows]}),
        "meta": _metadata(project, rows),
        "topics": pl.DataFrame({"topic": model.topic_ids, "name": names}),
        "theta": pl.DataFrame(model.doc_topic[rows].astype(np.float32), columns, orient="row"),
        "beta": pl.DataFrame(model.topic_word.T[words].astype(np.float32), columns, orient="row"),
    }
    matrix = io.BytesIO()
    mmwrite(matrix, counts[rows], field="integer", symmetry="general")
    with new_archive(project, Path(path), "export for R", overwrite) as archive:
        archive.writestr("load.R", _LOADER)
        archive.writestr("counts.mtx", matrix.getvalue())
        for name, table in tables.items():
            archive.writestr(f"{name}.csv", table.write_csv(quote_style="non_numeric"))
    return len(rows)
