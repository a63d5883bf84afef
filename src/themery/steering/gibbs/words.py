"""What the edits of single words and documents do to a sampled model."""

from collections.abc import Iterable

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import EditError, UnknownError
from themery.core.messages import counted
from themery.inference.gibbs.chain import UNASSIGNED
from themery.inference.gibbs.constraints import RankConstraint
from themery.inference.gibbs.draft import Draft
from themery.inference.gibbs.rank_constraints import peers_of
from themery.inference.refresh import with_copies
from themery.steering.edits import (
    AddWord,
    PromoteWord,
    RemoveDocument,
    RemoveWord,
    RestoreWord,
    StopWord,
)
from themery.text import find_word
from themery.text.notes import some

# A word leads a topic when it is among this many of its likeliest.
LEADING = 20


def word_ids(draft: Draft, words: Iterable[str], language: str | None) -> list[int]:
    """The distinct ids of words as the user typed them."""
    model = draft.model
    ids = [find_word(word, model.vocabulary, model.recipe, language) for word in words]
    if stopped := [word for word in ids if word in draft.rules.stop_words]:
        raise EditError(
            f"An earlier edit made {spelt(draft, stopped[:1])} a stop word. Bring it back, or add "
            "it to a topic."
        )
    return list(dict.fromkeys(ids))


def spelt(draft: Draft, words: Iterable[int]) -> str:
    return some([draft.model.vocabulary[word] for word in words], 8)


def ranks(draft: Draft, word: int) -> Array:
    """For each topic, how many words of its language were likelier than this one."""
    model = draft.model
    weights = model.word_weights
    if model.vocabulary.languages:
        weights = weights[:, peers_of(word, model.vocabulary)]
    return np.asarray(np.count_nonzero(weights > model.word_weights[:, [word]], axis=1))


def led_topics(draft: Draft, word: int) -> list[int]:
    """The topics that showed the word. In a small vocabulary, a trace of it does not count."""
    weights = draft.model.word_weights[:, word]
    leads = (ranks(draft, word) < LEADING) & (weights >= 1 + draft.beta)
    return [topic for topic, led in zip(draft.model.topic_ids, leads, strict=True) if led]


def _promote(draft: Draft, topic: int, word: int, above: int, start: int | None) -> None:
    """Lift a word over another, by tokens where the documents bear that out and else by prior.

    With no `start`, it is to go no further, so it takes no more tokens than it lacks.
    """
    rules, row = draft.rules, draft.model.word_weights[draft.place(topic)]
    rules.allow(topic, draft.tree.group(word))
    draft.named[topic] = word
    # Whatever it overtakes can no longer be owed a place above it.
    rules.ranks = [
        rank
        for rank in rules.ranks
        if (rank.topic, rank.above) != (topic, word) or row[rank.word] > row[above]
    ]
    rules.ranks.append(RankConstraint(topic, word, above))
    lack = max(0.0, float(row[above] - row[word]))
    rules.boosts[topic, word] = rules.boosts.get((topic, word), 0) + lack
    tokens = draft.tokens_of([word])
    tokens = tokens[draft.places[tokens] != draft.place(topic)]
    state = draft.state_of(tokens)
    draft.resample(tokens, start, about=[topic])
    if start is None:
        joined = np.flatnonzero(draft.places[tokens] == draft.place(topic))
        spare = np.random.default_rng(word).permutation(joined)[int(lack) :]
        draft.put_back(tokens, state, spare)
    draft.touch_words(draft.tree.group(word))


def add_word(draft: Draft, edit: AddWord) -> None:
    word = find_word(edit.word, draft.model.vocabulary, draft.model.recipe, edit.language)
    if word in draft.rules.stop_words:
        draft.rules.stop_words.remove(word)
        draft.notes.append(f"{spelt(draft, [word])} is no longer a stop word.")
    row = draft.model.word_weights[draft.place(edit.topic)]
    peers = peers_of(word, draft.corpus.vocabulary)
    peers = peers[peers != word]
    if not len(peers):
        raise EditError(f"{edit.word!r} is the only word, so it leads every topic already.")
    draft.rules.release(edit.topic, [word])
    draft.rules.ranks.append(RankConstraint(edit.topic, word))
    # The words with constraints of their own may have any order, so it must be above each.
    owed = {p.word for p in draft.rules.ranks if p.topic == edit.topic} & set(peers.tolist())
    draft.rules.ranks += [RankConstraint(edit.topic, word, other) for other in sorted(owed)]
    _promote(draft, edit.topic, word, int(peers[row[peers].argmax()]), UNASSIGNED)


def promote_word(draft: Draft, edit: PromoteWord) -> None:
    words = word_ids(draft, [edit.word, edit.above], edit.language)
    if len(words) == 1:
        raise EditError(f"{edit.word!r} cannot be moved above itself.")
    word, above = words
    if above not in peers_of(word, draft.corpus.vocabulary):
        raise EditError("Words are ranked within their language, so name two of one language.")
    row = draft.model.word_weights[draft.place(edit.topic)]
    if row[word] > row[above]:
        raise EditError(f"{edit.word!r} is already above {edit.above!r} in topic {edit.topic}.")
    _promote(draft, edit.topic, word, above, None)


def remove_word(draft: Draft, edit: RemoveWord) -> None:
    word, *linked = draft.tree.with_groups(word_ids(draft, [edit.word], edit.language))
    if any((edit.topic, each) in draft.rules.word_bans for each in (word, *linked)):
        raise EditError(f"{edit.word!r} is out of topic {edit.topic} already.")
    if linked:
        draft.notes.append(f"{spelt(draft, linked)} left too, because they are kept together.")
    draft.rules.word_bans.add((edit.topic, word))
    draft.touch_removed_words(edit.topic, [word, *linked])


def stop_word(draft: Draft, edit: StopWord) -> None:
    (word,) = word_ids(draft, [edit.word], edit.language)
    rules = draft.rules
    tokens = draft.tokens_of([word])
    if len(tokens) == draft.word_counts().sum():
        raise EditError(f"{edit.word!r} is the last word, and a model needs one.")
    rules.stop_words.append(word)
    draft.places[tokens] = UNASSIGNED
    draft.touch_words([word])
    linked = draft.tree.group(word)
    for topic, banned in sorted(rules.word_bans):
        if banned == word:  # The words that left with it stay out.
            rules.word_bans |= {(topic, other) for other in linked}
    for topic in draft.ids:
        rules.release(topic, [word])
        rules.allow(topic, [word])
    if rules.unlink([word], among=False):
        draft.relink()
        draft.touch_words(linked)
        draft.notes.append(f"{edit.word!r} was taken out of its links.")


def restore_word(draft: Draft, edit: RestoreWord) -> None:
    word = find_word(edit.word, draft.model.vocabulary, draft.model.recipe, edit.language)
    if word not in draft.rules.stop_words:
        raise EditError(f"No edit has made {edit.word!r} a stop word.")
    draft.rules.stop_words.remove(word)
    draft.resample(draft.tokens_of([word]))
    draft.touch_words([word])


def rows_named(draft: Draft, document: str | int) -> Array:
    corpus = draft.corpus
    try:
        return np.array([corpus.documents.row(document)])
    except UnknownError:
        if corpus.parents is None:
            raise
        return np.flatnonzero(corpus.parents.rows == corpus.parents.documents.row(document))


def with_matching_rows(draft: Draft, rows: Array) -> Array:
    """These rows, with the copies and the translations that must match them."""
    count = 0
    while count < len(rows):
        count = len(rows)
        rows = with_copies(draft.corpus, rows[draft.corpus.lengths[rows] > 0])
        rows = draft.with_linked(rows)
    return rows


def ban_documents(draft: Draft, topic: int, rows: Array) -> Array:
    """Ban these rows, and those that must match them. Returns all."""
    rows = with_matching_rows(draft, rows)
    new = [row for row in rows.tolist() if (topic, row) not in draft.rules.document_bans]
    draft.rules.document_bans |= {(topic, row) for row in new}
    draft.stale[new] = True
    return rows


def remove_document(draft: Draft, edit: RemoveDocument) -> None:
    named = rows_named(draft, edit.document)
    named = named[draft.model.doc_lengths[named] > 0]
    if not len(named):
        raise EditError(f"Document {edit.document!r} has no known word, so it is in no topic.")
    if all((edit.topic, row) in draft.rules.document_bans for row in named.tolist()):
        raise EditError(f"Document {edit.document!r} is out of topic {edit.topic} already.")
    if others := len(ban_documents(draft, edit.topic, named)) - len(named):
        draft.notes.append(f"{counted(others, 'duplicate or linked document')} left too.")
