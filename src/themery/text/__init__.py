"""Words, stop words, phrases and languages: documents become a `Corpus`."""

from dataclasses import replace

import polars as pl
import numpy as np

from themery.core.arrays import offsets_of
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.vocabulary import Vocabulary


def from_tokens(lists, metadata=None, language=None):
    lists = pl.Series([list(x) for x in lists], dtype=pl.List(pl.String))
    flat = lists.filter(lists.list.len() > 0).explode().alias("w")
    words = flat.value_counts().sort(["count", "w"], descending=[True, False])["w"].to_list()
    ids = flat.cast(pl.Enum(words)).to_physical().to_numpy().astype(np.int32)
    documents = Documents.numbered(len(lists))
    if metadata is not None:
        documents = replace(documents, metadata=pl.DataFrame(metadata))
    return Corpus(Vocabulary(words), ids, offsets_of(lists.list.len().to_numpy()), documents)


def from_texts(texts, metadata=None, language=None, **options):
    import stopwordsiso

    texts = pl.Series(list(texts), dtype=pl.String).fill_null("")
    stop = stopwordsiso.stopwords("en")
    lists = texts.str.to_lowercase().str.extract_all(r"\p{L}{2,}").to_list()
    corpus = from_tokens([[w for w in x if w not in stop] for x in lists], metadata)
    return replace(corpus, documents=replace(corpus.documents, texts=texts))


def from_counts(matrix, vocabulary, metadata=None):
    from scipy.sparse import csr_matrix

    m = csr_matrix(matrix).astype(np.int64)
    words = np.repeat(m.indices, m.data).astype(np.int32)
    offsets = offsets_of(m.data)[m.indptr]
    return Corpus(Vocabulary(vocabulary), words, offsets, Documents.numbered(m.shape[0]))


def read(source, text=None, id=None, date=None, language=None, **options):
    from themery.reading import read_input

    documents = read_input(source, text=text, id=id, date=date).documents
    return replace(from_texts(documents.texts), documents=documents)
