"""A fit with links and seed words that were given beforehand. They become the model's edits."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import EditError, SettingError
from themery.core.model import TopicModel
from themery.inference.gibbs.chain import UNASSIGNED
from themery.inference.gibbs.clique_choice import RANKED, choose_cliques
from themery.inference.gibbs.constraints import Constraints, seed_ranks
from themery.inference.gibbs.draft import Draft
from themery.inference.gibbs.fit import GibbsFit
from themery.inference.gibbs.link_tree_prior import LinkTree
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.text import find_word


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def word_sets(name: str, given: Any, corpus: Corpus, least: int) -> list[list[int]]:
    """The ids in an argument that is a list of word lists, or a dict of them."""
    if given is None:
        return []
    lists = given.values() if isinstance(given, Mapping) else given
    if not _is_list(lists) or not all(map(_is_list, lists := list(lists))):
        raise SettingError(f'{name} must be a list of word lists, such as [["tax", "budget"]].')
    sets = []
    for words in lists:
        words = sorted(words, key=str) if isinstance(words, set | frozenset) else words
        ids = dict.fromkeys(find_word(word, corpus.vocabulary, corpus.recipe) for word in words)
        if len(ids) < least:
            raise SettingError(f"Each list in {name} needs {least} different words, not {words!r}.")
        sets.append(list(ids))
    return sets


def run_with_links(
    fit: GibbsFit, rules: Constraints, seeds: list[list[int]], workers: Workers, monitor: Monitor
) -> TopicModel:
    """`rules` has the links. Topic k grows from `seeds[k]`."""
    corpus = fit.corpus
    for topic, words in enumerate(seeds):
        rules.ranks += seed_ranks(topic, words)
        # Strong enough to hold a topic while it forms; afterwards cut to what is needed.
        rules.boosts |= {(topic, word): float(corpus.word_counts[word] + 1) for word in words}
    try:
        _prepare(fit, rules)
        model = fit.run(workers, monitor, rules.as_part())
        parts = {**model.parts, "constraints": rules.as_part()}
        model = replace(model, parts=parts, settings={"random_state": fit.seed})
        draft = Draft(model, corpus, workers, monitor)
        draft.touch_words([rank.word for rank in rules.ranks])
        model = draft.finish()
    except EditError as error:
        raise SettingError(error.message) from None
    for message in draft.notes:
        monitor.note(message)
    return model


def _prepare(fit: GibbsFit, rules: Constraints) -> None:
    """Give the fit its tree, and a start that obeys it, as no sweep would part cannot-links."""
    corpus, n_topics = fit.corpus, len(fit.alpha)
    tree = LinkTree(rules.must, rules.cannot, corpus.vocabulary, rules.merged)
    routes = tree.routes(corpus.word_counts)
    start_topics: dict[int, Array] = {}
    choices: dict[int, Array] = {}
    for component in tree.components:
        mass = component.members[np.arange(n_topics) % len(component.members)].T.astype(float)
        if (prior_topics := fit.prior_topics()) is not None:  # A word keeps its documents' topics.
            uses = corpus.counts[:, component.words].tocoo()
            np.add.at(mass, (uses.col, prior_topics[uses.row]), uses.data)
        for topic, word in rules.boosts:
            mass[component.words == word, topic] += RANKED
        cliques, _ = choose_cliques(component, mass, np.ones(mass.shape, bool), corpus.vocabulary)
        if len(lost := np.argwhere((mass >= RANKED) & ~component.members[cliques].T)):
            word = corpus.vocabulary[component.words[lost[0, 0]]]
            raise EditError(
                f"The seed word {word!r} cannot be in its topic, because it is kept apart from a "
                "word there."
            )
        for place, word in enumerate(component.words.tolist()):
            start_topics[word] = np.flatnonzero(component.members[cliques, place])
            choices[word] = component.choices[cliques, place]

    boosts: Counter[tuple[int, int]] = Counter()
    for (topic, word), amount in rules.boosts.items():
        start_topics[word] = np.array([k for k, seed in rules.boosts if seed == word])
        for edge in routes.edges_of(word, choices[word][topic] if word in choices else 0):
            boosts[edge, topic] += int(amount)

    def start(
        rng: np.random.Generator,
        plain_start: Callable[[Array, Array], Array],
        all_words: Array,
        lengths: Array,
    ) -> Array:
        topics = plain_start(all_words, lengths)
        rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        for topic in sorted({topic for topic, _ in rules.boosts}):  # Seeds bring their documents.
            seeded = np.isin(all_words, [word for k, word in rules.boosts if k == topic])
            hits = np.bincount(rows[seeded], minlength=len(lengths))
            topics[rng.random(len(rows)) < (hits / (hits + 1 + lengths / 50))[rows]] = topic
        tokens = np.flatnonzero(np.isin(all_words, list(start_topics)))
        words = all_words[tokens]
        for word, options in start_topics.items():
            own = tokens[words == word]
            # A token with a choice of cliques must find the one that its topic has.
            has_choice = word in choices and np.diff(routes.first_route[word : word + 2])[0] > 1
            topics[own] = UNASSIGNED if has_choice else rng.choice(options, len(own))
        return topics

    fit.routes = replace(routes, boosts=boosts)
    fit.start = lambda rng: fit.drawn_topics(partial(start, rng, fit.plain_start(rng)))
