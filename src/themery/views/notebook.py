"""How models, corpora and coloured documents look in a notebook."""

import numpy as np

from themery.analysis.token_topics import ColouredDocument
from themery.core.arrays import largest
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.ledger import n_documents_read
from themery.core.model import TopicModel
from themery.views.panels import View, panels_of
from themery.views.summaries import summarise_topics
from themery.views.templating import render

_TOPICS_SHOWN = 50
_DOCUMENTS_SHOWN = 5


def model_html(model: TopicModel) -> str:
    """The largest topics, with their shares and words, and what else the model has to show."""
    topics = summarise_topics(model)[:_TOPICS_SHOWN]
    return render(
        "notebook/model.html",
        model=model,
        topics=topics,
        n_texts=np.count_nonzero(model.doc_lengths),
        panels=panels_of(View(model)),
    )


def corpus_html(corpus: Corpus) -> str:
    """The corpus's size, commonest words, notes and first documents."""
    first = range(min(len(corpus), _DOCUMENTS_SHOWN))
    documents = input_documents(corpus)
    return render(
        "notebook/corpus.html",
        corpus=corpus,
        n_documents=n_documents_read(documents.ledger, len(documents)),
        typical=int(np.median(corpus.lengths)) if len(corpus) else 0,
        commonest=corpus.vocabulary.spelt(largest(corpus.word_counts, 15)),
        documents=[(corpus.ids[row], " ".join(corpus.tokens(row)[:30])) for row in first],
    )


def document_html(model: TopicModel, document: ColouredDocument) -> str:
    """A document's text with its words coloured by topic, under a key."""
    return render("notebook/document.html", model=model, document=document)
