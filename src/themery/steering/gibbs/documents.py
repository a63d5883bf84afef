"""What moving documents to a topic does to a sampled model."""

import numpy as np

from themery.core.arrays import Array, largest, spread_sample
from themery.core.batches import bare_documents
from themery.core.errors import EditError
from themery.core.messages import counted, row_noun
from themery.inference.gibbs.chain import UNASSIGNED
from themery.inference.gibbs.draft import Draft
from themery.inference.tfidf import inverse_document_frequency
from themery.models.neighbour.algebra import centred, unit
from themery.models.neighbour.features import sublinear_tfidf
from themery.steering.edits import CreateTopicFromDocuments, MoveDocuments
from themery.steering.gibbs.topics import add_empty_topic
from themery.steering.gibbs.words import rows_named, spelt, with_matching_rows

MAX_MOVED = 2_000
_CANDIDATES, _COUNTEREXAMPLES = 20_000, 4_000
# Each moved document brings at most so many examples, which are this nearly as like the moved ones
# as the likest are. So many times as many after them are in doubt, and teach nothing.
_EXAMPLES_EACH, _LEAST_LIKENESS, _IN_DOUBT = 8, 0.6, 2


def move_documents(draft: Draft, edit: MoveDocuments) -> None:
    place = draft.place(edit.topic)
    named = np.unique(np.concatenate([_worded_rows(draft, each) for each in edit.documents]))
    if len(named) > MAX_MOVED:
        raise EditError(
            f"At most {counted(MAX_MOVED, row_noun(draft.corpus))} can be moved at once, not "
            f"{len(named):,}. Move some typical ones, and those like them will follow."
        )
    rows = with_matching_rows(draft, named)
    draft.rules.document_bans -= {(edit.topic, row) for row in rows.tolist()}
    stayed = _move_tokens(draft, rows, place)
    # A word that was removed from the topic keeps the one that it has.
    needed = set(zip(draft.places[stayed].tolist(), draft.rows_of(stayed).tolist(), strict=True))
    draft.rules.document_bans |= {
        (topic, row)
        for other, topic in enumerate(draft.ids)
        for row in rows.tolist()
        if other != place and (other, row) not in needed
    }
    if len(stayed):
        words = spelt(draft, np.unique(draft.corpus.words[stayed]).tolist())
        draft.notes.append(f"What was removed from the topic stays elsewhere: {words}.")
    if others := len(rows) - len(named):
        draft.notes.append(f"{counted(others, 'duplicate or linked document')} moved too.")
    if draft.prior:
        _teach_prior(draft, edit.topic, rows)
    else:
        draft.notes.append(
            "In this kind of model, similar documents do not follow one another, so no others "
            "were moved."
        )


def create_topic_from_documents(draft: Draft, edit: CreateTopicFromDocuments) -> None:
    topic = add_empty_topic(draft)
    move_documents(draft, MoveDocuments(topic, edit.documents))
    # A copy's tokens do not count, so the text that it repeats must give the topic its words.
    named = np.concatenate([_worded_rows(draft, each) for each in edit.documents])
    _move_tokens(draft, _originals_of(draft, named), draft.place(topic))


def _originals_of(draft: Draft, rows: Array) -> Array:
    """The texts that count in place of the copies among these rows."""
    repeated = dict(draft.copies.tolist())
    originals = set()
    for row in repeated.keys() & rows.tolist():
        while row in repeated:
            row = repeated[row]
        originals.add(row)
    return np.array(sorted(originals), np.int64)


def _worded_rows(draft: Draft, document: str | int) -> Array:
    rows = rows_named(draft, document)
    rows = rows[draft.model.doc_lengths[rows] > 0]
    if not len(rows):
        raise EditError(f"Document {document!r} has no known word, so it can have no topic.")
    return np.asarray(rows)


def _move_tokens(draft: Draft, rows: Array, place: int) -> Array:
    """Returns the tokens that could not move."""
    tokens = draft.tokens_in(rows)
    tokens = tokens[draft.places[tokens] != UNASSIGNED]
    words, numbers = np.unique(draft.corpus.words[tokens], return_inverse=True)
    # A word that is kept apart from another may follow only where it is at home already.
    is_apart = np.isin(words, [word for each in draft.tree.components for word in each.words])
    is_shut_out = is_apart & (draft.word_counts(words)[:, place] == 0)
    can_move = (draft.allowed(words)[:, place] & ~is_shut_out)[numbers]
    draft.places[tokens[can_move]] = place
    draft.stale[rows] = True
    return np.asarray(tokens[~can_move])


def _likeness(draft: Draft, moved: Array, others: Array) -> Array:
    """The mean of each other row's cosine with the nearest moved one, and with their centre."""
    documents = bare_documents(draft.corpus, np.concatenate([moved, others]))
    words = sublinear_tfidf(documents.counts, inverse_document_frequency(documents.counts))
    count = len(moved)
    nearest = (words[count:] @ words[:count].T).max(axis=1).toarray().ravel()
    likeness = nearest + words[count:] @ unit(np.asarray(words[:count].sum(axis=0)))[0]
    if documents.vectors is not None:
        meanings = centred(unit(documents.vectors))
        centre = unit(meanings[:count].sum(axis=0, keepdims=True))[0]
        likeness += np.einsum("ij,j->i", meanings[count:], 2 * centre)
    return np.asarray(likeness / 2)


def _teach_prior(draft: Draft, topic: int, moved: Array) -> None:
    """A few documents cannot outweigh all the others, so those most like them are examples too."""
    is_free = draft.model.doc_lengths > 0
    is_free[moved] = False
    is_free[[row for k, row in draft.rules.document_bans if k == topic]] = False
    others = np.flatnonzero(is_free)
    others = others[spread_sample(len(others), _CANDIDATES)]
    if not len(others):
        return
    likeness = _likeness(draft, moved, others)
    # They may bring no more than half of an average topic.
    most = min(_EXAMPLES_EACH * len(moved), len(others) // (2 * len(draft.ids)) + 1)
    ranked = largest(likeness, (1 + _IN_DOUBT) * most)
    least = _LEAST_LIKENESS * likeness[ranked[: len(moved)]].mean()
    followers = others[ranked[:most][likeness[ranked[:most]] > max(least, 0)]]

    unlike = np.delete(others, ranked[: (1 + _IN_DOUBT) * len(followers)])
    unlike = unlike[spread_sample(len(unlike), _COUNTEREXAMPLES)]
    rows = np.union1d(np.union1d(moved, followers), unlike)
    draft.move_prior(None, topic, rows, np.isin(rows, unlike, invert=True).astype(np.float32))
    _move_tokens(draft, followers, draft.place(topic))
