"""A model's results as tables: a row for each document, topic, or word of a topic."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl

from themery.analysis.coherence import languages_of
from themery.analysis.hierarchy import group_names, is_group, set_aside_topics
from themery.analysis.ranking import ranked_word_ids
from themery.core.advice import Advice, Setting
from themery.core.batches import in_batches
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import CorpusError, SettingError
from themery.core.lazy_arrays import replaced
from themery.core.model import NO_TOPIC, TopicModel
from themery.labelling.ledger import UNCLEAR_BELOW


@dataclass(frozen=True)
class Batches:
    """A table too long to hold: one or more frames with the same columns, to be read once.

    Attributes:
        height: The rows in all of them, if that is known beforehand.
    """

    frames: Iterable[pl.DataFrame]
    height: int | None = None


Table = pl.DataFrame | Batches


def with_metadata(table: pl.DataFrame, metadata: pl.DataFrame) -> pl.DataFrame:
    """Add the user's columns. One that could be taken for ours is prefixed with `metadata_`."""
    ours = {name.casefold() for name in table.columns}
    taken = ours | {name.casefold() for name in metadata.columns}
    columns = []
    for column in metadata:
        name = column.name
        if name.casefold() in ours or re.fullmatch(r"topic_\d+", name.casefold()):
            while (name := f"metadata_{name}").casefold() in taken:
                pass
            taken.add(name.casefold())
        columns.append(column.alias(name))
    return table.hstack(columns)


def names_of(model: TopicModel, topics: pl.Series) -> pl.Series:
    """The name of each of these topic ids; null for one that the model lacks."""
    names = {topic: model.name(topic) for topic in model.topic_ids}
    return topics.replace_strict(names, default=None, return_dtype=pl.String).cast(pl.String)


def with_names(model: TopicModel, table: pl.DataFrame) -> pl.DataFrame:
    """The table with a `name` after its `topic`, if it has ids and no names."""
    if "name" in table.columns or not table.schema.get("topic", pl.String()).is_integer():
        return table
    names = names_of(model, table["topic"]).alias("name")
    return table.clone().insert_column(table.columns.index("topic") + 1, names)


def rows_of(model: TopicModel, corpus: Corpus, passages: bool) -> tuple[TopicModel, Documents]:
    """The model and the documents, by input row or else by passage."""
    if corpus.parents is not None and not passages:
        return model.rolled_up(corpus.parents), corpus.parents.documents
    if corpus.parents is None and passages:
        raise CorpusError(
            "These documents were not cut into passages.",
            Advice("Use {} when you fit.", Setting("split")),
        )
    return model, corpus.documents


def _main_topic_columns(model: TopicModel, topics: pl.Series) -> dict[str, pl.Series]:
    """The main topic's share, and its name if that share is enough to say what a text is about."""
    places = {topic: place for place, topic in enumerate(model.topic_ids)}
    columns = topics.replace_strict(places, default=0, return_dtype=pl.Int64).fill_null(0)
    shares = pl.Series(model.proportions()[np.arange(len(topics)), columns.to_numpy()])
    shares = shares.scatter(topics.is_null().arg_true(), None)
    weak = (shares < UNCLEAR_BELOW).fill_null(False).arg_true()
    return {"main_topic": names_of(model, topics).scatter(weak, "Unclear"), "main_share": shares}


def documents_table(
    model: TopicModel, corpus: Corpus, *, passages: bool = False, with_text: bool = False
) -> pl.DataFrame:
    """One row for each input row, in input order: its main topic and its share of every topic.

    With `passages`, one row for each passage, which names its `document` and its `start` there.
    """
    own = model.own_columns(corpus, passages)
    model, documents = rows_of(model, corpus, passages)
    columns = {
        "id": documents.ids,
        "topic": pl.Series(model.main_topics, dtype=pl.Int64).replace(NO_TOPIC, None),
        "tokens": pl.Series(model.doc_lengths, dtype=pl.Int64),
    }
    if groups := group_names(model):
        columns["topic_group"] = columns["topic"].replace_strict(groups, default=None)
    for place, topic in enumerate(model.topic_ids):
        name = f"group_{groups[topic]}" if is_group(model, topic) else f"topic_{topic}"
        columns[name] = pl.Series(model.doc_topic[:, place])
    columns |= _main_topic_columns(model, columns["topic"]) | own
    if passages and corpus.parents is not None:
        columns["document"] = corpus.parents.documents.ids.gather(corpus.parents.rows)
        columns["start"] = pl.Series(corpus.parents.starts, dtype=pl.Int64)
    columns |= documents.row_column()
    if with_text:
        if documents.texts is None:
            raise CorpusError("These documents came as words or counts, so they have no text.")
        columns["text"] = documents.texts
    return with_metadata(pl.DataFrame(columns), documents.metadata)


def documents_in_batches(
    model: TopicModel, corpus: Corpus, *, passages: bool = False, with_text: bool = False
) -> Batches:
    """`documents_table`, made a batch at a time as it is written."""
    if not with_text:
        corpus = _without_texts(corpus)

    def frames() -> Iterator[pl.DataFrame]:
        for rows, batch in in_batches(corpus, model.n_topics):
            yield documents_table(model.take(rows), batch, passages=passages, with_text=with_text)

    return Batches(frames(), len(corpus if passages else input_documents(corpus)))


def _without_texts(corpus: Corpus) -> Corpus:
    def bare(documents: Documents) -> Documents:
        return replaced(documents, texts=None, pictures=None)

    parents = corpus.parents and replace(corpus.parents, documents=bare(corpus.parents.documents))
    return replaced(corpus, documents=bare(corpus.documents), parents=parents)


def _check_count(n_words: int) -> None:
    if n_words < 1:
        raise SettingError(f"Ask for at least one word of each topic, not {n_words}.")


def topics_table(model: TopicModel, n_words: int = 10) -> pl.DataFrame:
    """One row for each topic: its id, name, share and likeliest words, by language too."""
    _check_count(n_words)
    columns: dict[str, Iterable[object]] = {
        "id": model.topic_ids,
        "name": [model.name(topic) for topic in model.topic_ids],
        "share": model.shares,
        "words": [model.top_words(topic, n_words) for topic in model.topic_ids],
    }
    for code in filter(None, languages_of(model)):
        words = [model.top_words(topic, n_words, code) for topic in model.topic_ids]
        columns[f"words_{code}"] = pl.Series(words, dtype=pl.List(pl.String))
    columns["description"] = [model.description(topic) for topic in model.topic_ids]
    groups, aside = group_names(model), set_aside_topics(model)
    columns["group"] = pl.Series(map(groups.get, model.topic_ids), dtype=pl.String)
    columns["set_aside"] = [topic in aside for topic in model.topic_ids]
    return pl.DataFrame(columns, schema_overrides={"words": pl.List(pl.String)})


def words_table(
    model: TopicModel,
    n_words: int = 100,
    by: str = "probability",
    weight: float | None = None,
    topics: Sequence[int] | None = None,
) -> pl.DataFrame:
    """The leading words of each topic, one to a row, with p(word | topic) or the loading.

    `by` and `weight` are those of `ranked_words`. A multilingual model has a list per language.
    """
    _check_count(n_words)
    lists = list(product(topics or model.topic_ids, languages_of(model)))
    chosen = [ranked_word_ids(model, topic, n_words, by, weight, code) for topic, code in lists]
    ids = np.concatenate(chosen)
    places = np.repeat([model.position(topic) for topic, _ in lists], list(map(len, chosen)))
    columns = {
        "topic": pl.Series(np.array(model.topic_ids)[places]),
        "rank": pl.Series(np.concatenate([np.arange(len(words)) + 1 for words in chosen])),
        "word": pl.Series(model.vocabulary.words, dtype=pl.String).gather(ids),
        model.interpretation.word_measure: pl.Series(model.topic_word[places, ids]),
        "corpus_count": pl.Series(model.word_counts[ids]),
    }
    if model.vocabulary.languages is not None:
        columns["language"] = pl.Series(model.vocabulary.languages).gather(ids)
    return with_names(model, pl.DataFrame(columns))
