"""The vectors of a corpus that is to be fitted, and of new documents for a fitted model."""

from typing import Any

from themery.core.advice import Advice, Setting
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.lazy_arrays import replaced
from themery.core.model import TopicModel
from themery.encoders import hub
from themery.encoders.encoder import Encoder
from themery.runtime.monitor import Monitor
from themery.text.recipe import Recipe


def default_for(corpus: Corpus) -> str:
    """The encoder that "auto" means: a small one for English, and otherwise a multilingual one."""
    scripts = Recipe.from_json(corpus.recipe).scripts
    return hub.ENGLISH if set(scripts) == {"en"} else hub.MULTILINGUAL


def encoded(
    corpus: Corpus,
    encoder: Any,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
    cluster: Any = None,
) -> Corpus:
    """The corpus with this encoder's vectors. If it has them already, nothing is encoded again.

    Args:
        encoder: "auto", or what `Encoder` takes. With None, the corpus stays as it is.
        cluster: A Dask client or address, whose workers then do the encoding.
    """
    made_by = corpus.documents.encoder
    is_auto = isinstance(encoder, str) and encoder == "auto"
    if encoder is None or (made_by and (is_auto or encoder == made_by)):
        return corpus
    if corpus.has_vectors and not made_by:
        raise SettingError(
            "The documents came with vectors, which the encoder would replace.",
            Advice("Give either {} or {}.", Setting("vectors"), Setting("encoder")),
        )
    _require_texts(corpus)
    chosen = Encoder(default_for(corpus) if is_auto else encoder, monitor=monitor)
    if chosen.name == made_by:
        return corpus
    return _with_vectors_of(chosen, corpus, n_jobs, monitor, cluster)


def encoder_of(model: TopicModel) -> Encoder | None:
    """The encoder that made the model's vectors, if one did. This never downloads."""
    name = model.settings.get("encoder")
    return Encoder(name, download=False) if name else None


def encoded_like(
    model: TopicModel,
    corpus: Corpus,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
    cluster: Any = None,
) -> Corpus:
    """New documents with the vectors of the model's encoder, if it has one and they have texts."""
    name = model.settings.get("encoder")
    if not name or corpus.documents.encoder == name:
        return corpus
    if not corpus.documents.has_texts:  # Another encoder's vectors would mean nothing here.
        return corpus.with_vectors(None)
    return _with_vectors_of(Encoder(name, download=False), corpus, n_jobs, monitor, cluster)


def _require_texts(corpus: Corpus) -> None:
    if not corpus.documents.has_texts:
        raise CorpusError(
            "An encoder reads texts, and these documents are only words or counts.",
            Advice("Give the texts, or leave out {}.", Setting("encoder")),
        )


def _with_vectors_of(
    encoder: Encoder, corpus: Corpus, n_jobs: int | None, monitor: Monitor | None, cluster: Any
) -> Corpus:
    assert corpus.documents.texts is not None
    corpus = corpus.with_vectors(encoder.encode(corpus.documents.texts, n_jobs, monitor, cluster))
    return replaced(corpus, documents=replaced(corpus.documents, encoder=encoder.name))
