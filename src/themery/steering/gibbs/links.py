"""What must-links and cannot-links do to a sampled model.

A tree prior alone ties or parts the words' probabilities, but leaves their tokens where they are.
So each edit also moves the tokens, and draws again the text around them.
"""

import numpy as np

from themery.core.arrays import Array, largest
from themery.core.errors import EditError
from themery.core.model import TopicModel
from themery.core.topic_matching import hellinger
from themery.inference.gibbs.assignments import SWEEPS
from themery.inference.gibbs.chain import UNASSIGNED
from themery.inference.gibbs.constraints import SHOWN, RankConstraint
from themery.inference.gibbs.draft import Draft
from themery.inference.gibbs.token_places import NO_TOKENS, is_among
from themery.steering.edits import CannotLink, Link, MustLink, Unlink
from themery.steering.gibbs.topics import MOST_REACH, richest_rows, split_tokens
from themery.steering.gibbs.words import LEADING, led_topics, spelt, word_ids
from themery.text import find_word

_RESTART_SWEEPS = 200
# A word is gathered from each topic that has this share of what its main topic has.
_SOURCE_SHARE = 0.25
# Two topics share a subject when one is among the other's nearest, within this Hellinger distance.
_NEIGHBOURS, _SAME_SUBJECT = 3, 0.8
# Two halves of a topic are two themes when they are this far apart on its commonest words.
_THEME_WORDS, _TWO_THEMES = 30, 0.65


def tokens_to_forget(draft: Draft, words: list[int], strategy: str) -> Array:
    """The tokens that one of Hu et al.'s four strategies unassigns."""
    if strategy == "none":
        return NO_TOKENS
    if strategy == "all":
        return np.arange(len(draft.places))
    tokens = draft.tokens_of(words)
    return tokens if strategy == "term" else draft.tokens_in(draft.rows_with(tokens))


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


def _redraw(
    draft: Draft, edit: Link, words: list[int], around: Array, start: Array, fixed: Array
) -> None:
    """By default, draw `around` again from `start`. No strategy forgets the `fixed` tokens."""
    if edit.unassign not in (None, "topic"):
        around = tokens_to_forget(draft, words, str(edit.unassign))
        start = np.full(len(around), UNASSIGNED)
    loose = ~is_among(around, np.sort(fixed))
    sweeps = _RESTART_SWEEPS if edit.unassign == "all" else SWEEPS
    draft.resample(around[loose], start[loose], sweeps=sweeps)


def must_link(draft: Draft, edit: MustLink) -> None:
    words = _linked_words(draft, edit, draft.rules.must)
    group = np.array(sorted(draft.tree.with_groups(words)))
    tokens = draft.tokens_of(group)
    counts = draft.word_counts(group)
    possible = draft.allowed(group).all(axis=0)
    if not possible.any():
        raise EditError(f"Every topic has had one of {spelt(draft, group)} removed.")

    # Their home is the topic in which they are likeliest already, unless a rival leads it.
    weights = draft.model.word_weights
    sizes = np.maximum(weights.sum(axis=1), weights.sum() / len(weights) / 10)
    likelihood = weights[:, group].sum(axis=1) / sizes
    for component in draft.tree.components:
        if group[0] in component.words:
            friends = component.members[component.members[:, component.words == group[0]][:, 0]]
            for rival in component.words[~friends.any(axis=0)].tolist():
                likelihood[[draft.place(topic) for topic in led_topics(draft, rival)]] -= 1
    home = draft.ids[int(np.where(possible, likelihood, -np.inf).argmax())]
    draft.named[home] = words[0]

    strong = counts >= np.maximum(_SOURCE_SHARE * counts.max(axis=1, keepdims=True), 1)
    sources = [k for k in np.array(draft.ids)[strong.any(axis=0)].tolist() if k != home]
    moving = draft.held_by(sources, tokens)
    led = {topic for word in words for topic in led_topics(draft, word)} & set(sources)
    hits = np.bincount(draft.rows_of(draft.held_by(led, moving)), minlength=len(draft.corpus))
    around = draft.held_by(led, draft.tokens_in(richest_rows(draft, hits, MOST_REACH)))
    draft.places[moving] = draft.place(home)
    for topic in set(draft.ids) - {home}:
        draft.rules.release(topic, group.tolist())
    if any(led_topics(draft, word) for word in words):
        # Later sweeps may spread the words over several topics, and so out of sight in each.
        within = max(SHOWN + 1, LEADING + 1 - len(words))
        draft.rules.ranks += [RankConstraint(home, word, within=within) for word in words]
    # Text from a topic on the same subject follows the words. Other text finds its own way.
    distances = hellinger(weights[[draft.place(home)]], weights)[0]
    near = largest(-distances, 1 + _NEIGHBOURS)
    follows = np.isin(draft.places[around], near[distances[near] < _SAME_SUBJECT])
    if edit.unassign in (None, "topic"):
        draft.places[around[follows]] = draft.place(home)
    start = np.full(np.count_nonzero(~follows), UNASSIGNED)
    _redraw(draft, edit, words, around[~follows], start, draft.held_by([home], tokens))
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


def _nearest_topic_place(
    draft: Draft, topic: int, tokens: Array, goes: Array, going: list[int], barred: list[int]
) -> int:
    """The place of the topic nearest to the part that goes; `UNASSIGNED` if it is no theme apart.

    Drawn one at a time, its tokens would follow each other back to where they came from.
    """
    words, weights = draft.corpus.words[tokens], draft.model.word_weights
    sides = np.array(
        [np.bincount(words[side], minlength=weights.shape[1]) for side in (goes, ~goes)]
    )
    top = sides[:, largest(sides.sum(axis=0), _THEME_WORDS)]
    distances = hellinger(sides[:1], weights)[0]
    distances[~draft.allowed(np.array(going)).all(axis=0)] = np.inf
    distances[[draft.place(other) for other in (topic, *barred)]] = np.inf
    if hellinger(top[:1], top[1:])[0, 0] < _TWO_THEMES or np.isinf(distances.min()):
        return UNASSIGNED
    return int(distances.argmin())


def cannot_link(draft: Draft, edit: CannotLink) -> None:
    words = _linked_words(draft, edit, draft.rules.cannot)
    led = {word: led_topics(draft, word) for word in words}
    around, starts, fixed = [NO_TOKENS], [NO_TOKENS], [NO_TOKENS]
    for topic in draft.ids:
        leaders = [word for word in words if topic in led[word]]
        if len(leaders) > 1:
            draft.named[topic] = leaders[0]
            staying, going = (
                draft.tree.with_groups(leaders[:1]),
                draft.tree.with_groups(leaders[1:]),
            )
            tokens, goes = split_tokens(draft, topic, going, staying)
            around.append(tokens[goes])
            refuge = _nearest_topic_place(draft, topic, tokens, goes, going, led[leaders[0]])
            starts.append(np.full(goes.sum(), refuge))
            fixed.append(tokens[np.isin(draft.corpus.words[tokens], staying)])
            draft.rules.release(topic, going)
            draft.notes.append(
                f"{spelt(draft, leaders[:1])} stays in topic {topic}, without "
                f"{spelt(draft, leaders[1:])}."
            )
    _redraw(draft, edit, words, *map(np.concatenate, (around, starts, fixed)))


def unlink(draft: Draft, edit: Unlink) -> None:
    words = word_ids(draft, edit.words, edit.language)
    draft.touch_words(draft.tree.with_groups(words))
    if not draft.rules.unlink(words, among=True):
        raise EditError(f"No link has two of {spelt(draft, words)}.")
    # Only a must-link asks for a place further down than the words that are shown.
    ranks = draft.rules.ranks
    draft.rules.ranks = [p for p in ranks if p.word not in words or p.within <= SHOWN]
    draft.relink()
    draft.resample(draft.tokens_of(words))
