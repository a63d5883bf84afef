"""What must-links and cannot-links do to a sampled model.

A tree prior alone ties or parts the words' probabilities, but leaves their tokens where they are.
So each edit also moves the tokens, and draws again the text around them.
"""

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import EditError
from themery.core.model import TopicModel
from themery.inference.assignments import NO_TOKENS, SWEEPS
from themery.inference.chain import UNASSIGNED
from themery.inference.draft import Draft
from themery.steering.edits import CannotLink, Link, MustLink, Unlink
from themery.steering.topics import halves
from themery.steering.words import led_topics, spelt, word_ids
from themery.text import find_word

_RESTART_SWEEPS = 200
# A word is gathered from each topic that has this share of what its main topic has.
_SOURCE_SHARE = 0.25


def tokens_to_forget(draft: Draft, words: list[int], strategy: str) -> Array:
    """The tokens that one of Hu et al.'s four strategies unassigns."""
    if strategy == "none":
        return NO_TOKENS
    if strategy == "all":
        return np.arange(len(draft.places))
    tokens = draft.tokens_of(words)
    return tokens if strategy == "term" else draft.tokens_in(np.unique(draft.rows_of(tokens)))


def _linked_words(draft: Draft, edit: Link, links: list[list[int]]) -> list[int]:
    """Add the edit's link to these, and rebuild the tree."""
    words = word_ids(draft, edit.words, edit.language)
    if len(words) < 2:
        raise EditError(
            f"A link needs two different words, but these are all {spelt(draft, words)}."
        )
    if any(set(words) <= set(link) for link in links):
        raise EditError(f"{spelt(draft, words)} are linked in this way already.")
    links.append(words)
    draft.relink()
    draft.touch_words(draft.tree.with_groups(words))
    return words


def _redraw(draft: Draft, edit: Link, words: list[int], around: Array, fixed: Array) -> None:
    """`around` is what the default strategy forgets. No strategy forgets the `fixed` tokens."""
    if edit.unassign not in (None, "topic"):
        around = tokens_to_forget(draft, words, str(edit.unassign))
    sweeps = _RESTART_SWEEPS if edit.unassign == "all" else SWEEPS
    draft.resample(around[~np.isin(around, fixed)], UNASSIGNED, sweeps=sweeps)


def must_link(draft: Draft, edit: MustLink) -> None:
    words = _linked_words(draft, edit, draft.rules.must)
    group = np.array(sorted(draft.tree.with_groups(words)))
    tokens = draft.tokens_of(group)
    counts = draft.word_counts(group, tokens)
    possible = draft.allowed(group).all(axis=0)
    if not possible.any():
        raise EditError(f"Every topic has had one of {spelt(draft, group)} removed.")

    # Their home is the topic in which they are likeliest already, unless a rival leads it.
    weights = draft.model.word_weights
    sizes = np.maximum(weights.sum(axis=1), weights.sum() / len(weights) / 10)
    likelihood = weights[:, group].sum(axis=1) / sizes
    for rivalry in draft.tree.rivalries:
        if group[0] in rivalry.words:
            friends = rivalry.members[rivalry.members[:, rivalry.words == group[0]][:, 0]]
            for rival in rivalry.words[~friends.any(axis=0)].tolist():
                likelihood[[draft.place(topic) for topic in led_topics(draft, rival)]] -= 1
    home = draft.ids[int(np.where(possible, likelihood, -np.inf).argmax())]
    draft.named[home] = words[0]

    strong = counts >= np.maximum(_SOURCE_SHARE * counts.max(axis=1, keepdims=True), 1)
    sources = [k for k in np.array(draft.ids)[strong.any(axis=0)].tolist() if k != home]
    moving = draft.held_by(sources, tokens)
    led = {topic for word in words for topic in led_topics(draft, word)} & set(sources)
    rows = np.unique(draft.rows_of(draft.held_by(led, moving)))
    around = draft.held_by(led, draft.tokens_in(rows))
    draft.places[moving] = draft.place(home)
    for topic in set(draft.ids) - {home}:
        draft.rules.release(topic, group.tolist())
    if draft.has_own_routes:
        draft.rules.link_bans |= {(topic, word) for topic in sources for word in group.tolist()}
    _redraw(draft, edit, words, around, draft.held_by([home], tokens))
    draft.notes.append(f"{spelt(draft, words)} are together in topic {home}.")


def check_together(model: TopicModel, edit: MustLink) -> None:
    """Refuse a model in which no topic has nearly as much of each word as any other has."""
    words = [find_word(word, model.vocabulary, model.recipe, edit.language) for word in edit.words]
    weights = model.word_weights[:, words]
    if not (2 * weights >= weights.max(axis=0)).all(axis=1).any():
        raise EditError(
            "These words could not be brought into one topic, because of earlier edits or their "
            "translations. Try creating a topic from them."
        )


def cannot_link(draft: Draft, edit: CannotLink) -> None:
    words = _linked_words(draft, edit, draft.rules.cannot)
    led = {word: led_topics(draft, word) for word in words}
    around, fixed = [NO_TOKENS], [NO_TOKENS]
    for topic in draft.ids:
        leaders = [word for word in words if topic in led[word]]
        if len(leaders) > 1:
            draft.named[topic] = leaders[0]
            staying, going = (
                draft.tree.with_groups(leaders[:1]),
                draft.tree.with_groups(leaders[1:]),
            )
            tokens, goes = halves(draft, topic, going, staying)
            around.append(tokens[goes])
            fixed.append(tokens[np.isin(draft.corpus.words[tokens], staying)])
            draft.rules.release(topic, going)
            draft.notes.append(
                f"{spelt(draft, leaders[:1])} stays in topic {topic}, without "
                f"{spelt(draft, leaders[1:])}."
            )
    _redraw(draft, edit, words, np.concatenate(around), np.concatenate(fixed))


def unlink(draft: Draft, edit: Unlink) -> None:
    words = word_ids(draft, edit.words, edit.language)
    draft.touch_words(draft.tree.with_groups(words))
    if not draft.rules.unlink(words, among=True):
        raise EditError(f"No link has two of {spelt(draft, words)}.")
    draft.relink()
    draft.resample(draft.tokens_of(words))
