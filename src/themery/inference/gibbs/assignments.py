"""A sampled model's tokens, open for change: move some, and draw them again under its rules."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from themery.core.arrays import Array, positions_in_runs, spread_sample
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, EditError
from themery.core.model import TopicModel
from themery.core.parts.common import AssignmentsPart, RoutesPart
from themery.core.sizes import SIZES
from themery.inference.gibbs.chain import UNASSIGNED, Chain
from themery.inference.gibbs.clique_choice import NAMED, RANKED, choose_cliques
from themery.inference.gibbs.constraints import Constraints
from themery.inference.gibbs.counts import WordCounts
from themery.inference.gibbs.document_prior import DocumentPriorPart
from themery.inference.gibbs.link_tree_prior import Component, LinkTree
from themery.inference.gibbs.routes import Routes
from themery.inference.gibbs.token_places import NO_TOKENS, TokenPlaces
from themery.kernels.simd import padded
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# Sweeps in one round of interaction, as Hu et al. (2014) recommend.
SWEEPS = 30


class Assignments:
    """Tokens are positions in the corpus. Arguments name topics by id; `places` by position.

    Args:
        elsewhere: Words by topics: the tokens of other documents, if `corpus` is only some.

    Attributes:
        places: Each token's topic position, or `UNASSIGNED`, as a stop word's and a copy's are.
        choices: Each token's route, if some words have several that their topics do not decide.
        copies: Each row that does not count, beside the row that it repeats.
        structure: The routes, without boosts or bans.
        has_own_routes: Whether those are the model's own, such as a dictionary's. Links then
            work by bans, since their tree cannot be laid over another.
        prior: What each document adds to α, if the model has such a prior.
        named: The word that stays in a topic, if it is cannot-linked to others there.
    """

    def __init__(
        self,
        model: TopicModel,
        corpus: Corpus,
        workers: Workers,
        monitor: Monitor,
        elsewhere: Array | None = None,
    ) -> None:
        part = AssignmentsPart.of(model)
        if part.topics.shape != corpus.words.shape or corpus.vocabulary != model.vocabulary:
            raise CorpusError("An edit needs the Corpus that the model was fitted to.")
        self.model, self.corpus, self.workers, self.monitor = model, corpus, workers, monitor
        self.rules = Constraints.of(model)
        self.places = TokenPlaces(corpus, part.topics, model.topic_ids, workers)
        if elsewhere is not None:
            self.places.counts[:, :-1] += elsewhere
        self.ids = self.places.ids
        self.alpha = model.doc_prior
        self.beta = part.beta
        self.has_own_routes = model.part(RoutesPart) is not None
        self.choices: Array | None = None
        if self.has_own_routes or not self.rules.merged:
            routes = part.routes
            self.choices = np.zeros(corpus.n_tokens, np.uint16) if routes is None else routes.copy()
        self.groups: Array = np.arange(len(corpus)) if part.groups is None else part.groups
        self.copies: Array = np.zeros((0, 2), np.int64) if part.copies is None else part.copies
        self._copied_tokens = self.tokens_in(self.copies[:, 0])
        self._is_copy = np.zeros(len(corpus), bool)
        self._is_copy[self.copies[:, 0]] = True
        self.prior = model.part(DocumentPriorPart)
        self.named: dict[int, int] = {}
        self.notes: list[str] = []
        self._clique_routes: dict[int, Array] = {}
        self._seeds = np.random.default_rng(
            [model.settings.get("random_state", 0), self.rules.rounds]
        )
        self._confined: set[tuple[int, int]] = set()
        self.relink()
        self._confine_groups()
        self._choose_cliques()

    def relink(self) -> None:
        """Build the tree from the links in `rules`. The tokens obey it after `resample`."""
        rules, corpus = self.rules, self.corpus
        self.tree = LinkTree(rules.must, rules.cannot, corpus.vocabulary, rules.merged)
        if self.has_own_routes:
            self.structure = Routes(**RoutesPart.of(self.model))
        else:
            self.structure = self.tree.routes(corpus.word_counts)
        self._clique_routes = {}
        if self.choices is not None:
            chosen = np.flatnonzero(self.choices)
            options = np.diff(self.structure.first_route)[corpus.words[chosen]]
            self.choices[chosen[self.choices[chosen] >= options]] = 0

    def seed(self) -> int:
        return int(self._seeds.integers(2**62))

    def place(self, topic: int) -> int:
        return self.ids.index(topic)

    def tokens_of(self, words: Collection[int] | Array) -> Array:
        """The words' tokens, but for those in copies."""
        return self._without_copies(self.places.of_words(words))

    def _without_copies(self, tokens: Array) -> Array:
        return tokens[~self._is_copy[self.rows_of(tokens)]] if len(self.copies) else tokens

    def _is_idle(self, tokens: Array) -> Array:
        """True for each token that must have no topic."""
        is_idle = np.zeros(len(tokens), bool)
        if self.rules.stop_words:
            is_idle |= self._marks(self.rules.stop_words)[self.corpus.words[tokens]]
        if len(self.copies):
            is_idle |= self._is_copy[self.rows_of(tokens)]
        return is_idle

    def _marks(self, words: Iterable[int]) -> Array:
        """True for each of these among all the words."""
        marks = np.zeros(len(self.corpus.vocabulary), bool)
        marks[list(words)] = True
        return marks

    def tokens_in(self, rows: Array) -> Array:
        return positions_in_runs(self.corpus.offsets, rows)

    def rows_of(self, tokens: Array) -> Array:
        return self.places.rows_of(tokens)

    def rows_with(self, tokens: Array) -> Array:
        """The documents that have one of these tokens, in order."""
        has_one = np.zeros(len(self.corpus), bool)
        has_one[self.rows_of(tokens)] = True
        return np.flatnonzero(has_one)

    def with_linked(self, rows: Array) -> Array:
        """These documents, and those that share their proportions."""
        is_chosen = np.zeros(self.groups.max() + 1, bool)
        is_chosen[self.groups[rows]] = True
        return np.flatnonzero(is_chosen[self.groups])

    def sample_of(self, rows: Array, n_tokens: int) -> Array:
        """All these documents; or, if the tokens to learn from in them are many, an even sample."""
        size = -(-len(rows) * SIZES.edit_sample_tokens // max(n_tokens, 1))
        return np.asarray(rows[spread_sample(len(rows), size)])

    def held_by(self, topics: Iterable[int], tokens: Array) -> Array:
        """Those of the tokens that are in these topics."""
        return tokens[self._is_among(topics, self.places[tokens])]

    def _is_among(self, topics: Iterable[int], places: Array) -> Array:
        is_chosen = np.zeros(UNASSIGNED + 1, bool)
        is_chosen[[self.place(topic) for topic in topics]] = True
        return np.asarray(is_chosen[places])

    def word_counts(self, words: Array | slice = slice(None)) -> Array:
        """Words by topics: their tokens."""
        return np.asarray(self.places.counts[words, :-1])

    def edge_counts(self) -> Array:
        """Edges by topics."""
        if self.choices is None:
            return self.structure.edge_counts(self.word_counts(), self._clique_routes)
        n_topics, every = len(self.ids), slice(None)
        counts = WordCounts(self.structure, n_topics, padded(n_topics + 1), 1, 1)
        counts.count(self.corpus.words, self.places[every], self.choices_of(every))
        return counts.edges[:, :n_topics]

    def choices_of(self, tokens: Array | slice) -> Array:
        """These tokens' routes. A cannot-linked word's goes through its topic's clique."""
        words = self.corpus.words[tokens]
        choices = np.zeros(len(words), np.uint16)
        if self.choices is not None:
            choices[:] = self.choices[tokens]
        if linked := sorted(self._clique_routes):
            table = np.pad([self._clique_routes[word] for word in linked], ((0, 0), (0, 1)))
            own = np.flatnonzero(self._marks(linked)[words])
            places = np.minimum(self.places[tokens][own], len(self.ids))
            choices[own] = table[np.searchsorted(linked, words[own]), places]
        return choices

    def word_bans(self) -> list[tuple[int, int]]:
        """(word, place) pairs. A word is banned wherever one that it is must-linked to is."""
        bans = self.rules.word_bans | self.rules.link_bans | self._confined
        places = {topic: place for place, topic in enumerate(self.ids)}
        return sorted(
            {(w, places[k]) for k, word in bans if k in places for w in self.tree.group(word)}
        )

    def allowed(self, words: Array) -> Array:
        """Words by topics: false where there is a ban."""
        return np.asarray(self._allowed()[words])

    def _allowed(self) -> Array:
        table = np.ones((len(self.corpus.vocabulary), len(self.ids)), bool)
        words, places = np.array(self.word_bans(), np.int64).reshape(-1, 2).T
        table[words, places] = False
        return table

    def boosted_edges(self, word: int, place: int) -> list[int]:
        """A boost is so many tokens of the word, and takes the route that they would."""
        choice = self._clique_routes[word][place] if word in self._clique_routes else 0
        return self.structure.edges_of(word, choice)

    def unassign_violations(self) -> Array:
        """Unassign each token that breaks a rule. Returns all those that now lack a topic."""
        self.places[self._copied_tokens] = UNASSIGNED
        self._confine_groups()
        self._enforce_bans()
        is_barred = np.zeros(self.places.counts.shape, bool)
        for component, mass, cliques, taken in self._choose_cliques():
            is_barred[component.words, :-1] = ~component.members[cliques].T
            self._bar_losers(component, mass, cliques, taken)
        self.places[self.places.in_cells(is_barred)] = UNASSIGNED

        is_waiting = np.zeros(self.places.counts.shape, bool)
        copied = np.bincount(self.corpus.words[self._copied_tokens], minlength=len(is_waiting))
        is_waiting[:, -1] = self.places.counts[:, -1] > copied
        is_waiting[self.rules.stop_words] = False
        return self._without_copies(self.places.in_cells(is_waiting))

    def _requests(self) -> dict[int, dict[int, float]]:
        """For each word, the places where the user asked for it. The latest weighs most."""
        requests: dict[int, dict[int, float]] = {}
        for number, rank in enumerate(self.rules.ranks, 1):
            requests.setdefault(rank.word, {})[self.place(rank.topic)] = RANKED * number
        for topic, word in self.named.items():
            requests.setdefault(word, {})[self.place(topic)] = NAMED
        return requests

    def _mass(self, words: Array, requests: dict[int, dict[int, float]]) -> Array:
        """Words by topics: the tokens, and far more for what the user asked."""
        mass = self.word_counts(words).astype(float)
        for row, word in enumerate(words.tolist()):
            for place, weight in requests.get(word, {}).items():
                mass[row, place] += weight
        return mass

    def _confine_groups(self) -> None:
        """With no tree to tie them, must-linked words stay together by having just one topic."""
        self._confined, confined = set(), set()
        for group in {self.tree.group(link[0]) for link in self.rules.must if self.has_own_routes}:
            words = np.array(group)
            tokens = self.tokens_of(group)
            around = self.places[self.tokens_in(self.rows_with(tokens))]
            company = np.bincount(around[around != UNASSIGNED], minlength=len(self.ids))
            mass = self._mass(words, self._requests()).sum(axis=0) + company / (len(around) + 1)
            home = self.ids[int(np.where(self.allowed(words).all(axis=0), mass, -1).argmax())]
            confined |= {(topic, group[0]) for topic in self.ids if topic != home}
        self._confined = confined

    def _enforce_bans(self) -> None:
        allowed = self._allowed()
        banned = np.unique(np.array([word for word, _ in self.word_bans()], np.int64))
        self._check_has_topic(banned, allowed[banned])
        self.places[self.places.in_cells(np.pad(~allowed, ((0, 0), (0, 1))))] = UNASSIGNED
        for rank in self.rules.ranks:
            if not allowed[rank.word, self.place(rank.topic)]:
                self.rules.release(rank.topic, [rank.word])
        if self.rules.document_bans:
            self._enforce_document_bans(allowed, self._marks(banned))

    def _enforce_document_bans(self, allowed: Array, has_ban: Array) -> None:
        corpus, bans = self.corpus, self.rules.document_bans
        rows, owners = np.unique([row for _, row in bans], return_inverse=True)
        is_open = np.ones((len(rows), len(self.ids) + 1), bool)
        is_open[owners, [self.place(topic) for topic, _ in bans]] = False
        for row in rows[~is_open[:, :-1].any(axis=1)].tolist():
            raise EditError(f"That would leave document {corpus.ids[row]!r} with no topic.")
        tokens = self.tokens_in(rows)
        owners = np.repeat(np.arange(len(rows)), corpus.lengths[rows])
        places = np.minimum(self.places[tokens], len(self.ids))
        self.places[tokens[~is_open[owners, places]]] = UNASSIGNED

        is_doubtful = has_ban[corpus.words[tokens]]
        words, owners = corpus.words[tokens[is_doubtful]], owners[is_doubtful]
        possible = allowed[words] & is_open[owners, :-1]
        for first in np.flatnonzero(~possible.any(axis=1)):
            where = f" in document {corpus.ids[int(rows[owners[first]])]!r}"
            self._check_has_topic(words[[first]], possible[[first]], where)

    def _check_has_topic(self, words: Array, allowed: Array, where: str = "") -> None:
        for word in words[~allowed.any(axis=1)]:
            raise EditError(
                f"That would leave {self.corpus.vocabulary[word]!r}{where} with no topic. To drop "
                "a word altogether, make it a stop word."
            )

    def _choose_cliques(self) -> list[tuple[Component, Array, Array, Array]]:
        self._clique_routes, found = {}, []
        if not self.tree.components:
            return []
        requests, every_allowed = self._requests(), self._allowed()
        for component in self.tree.components:
            mass = self._mass(component.words, requests)
            allowed = every_allowed[component.words]
            cliques, taken = choose_cliques(component, mass, allowed, self.corpus.vocabulary)
            if not self.has_own_routes:
                choices = component.choices[cliques].T
                self._clique_routes.update(zip(component.words.tolist(), choices, strict=True))
            found.append((component, mass, cliques, taken))
        return found

    def _bar_losers(self, component: Component, mass: Array, cliques: Array, taken: Array) -> None:
        losers = ~component.members[cliques].T
        # The tree keeps a loser out only while the winner has tokens there.
        banned = losers & (taken | (self.has_own_routes & mass.any(axis=0)))
        for member, place in np.argwhere(banned).tolist():
            self.rules.link_bans.add((self.ids[place], int(component.words[member])))
        for member, place in np.argwhere(losers & (mass >= RANKED)).tolist():
            topic, word = self.ids[place], int(component.words[member])
            self.rules.release(topic, [word])
            self.notes.append(
                f"{self.corpus.vocabulary[word]!r} had been placed in topic {topic}, but leaves "
                "it because it is kept apart from a word there."
            )

    def _boosts(self) -> dict[tuple[int, int], float]:
        """What the boosts add to each (edge, place)."""
        boosts: dict[tuple[int, int], float] = {}
        for (topic, word), amount in sorted(self.rules.boosts.items()):
            place = self.place(topic)
            for edge in self.boosted_edges(word, place):
                boosts[edge, place] = boosts.get((edge, place), 0) + amount
        return boosts

    def chain(self, rows: Array, free: Array, with_prior: bool = True, share: float = 1) -> Chain:
        """A chain over these documents that sees every document's words. `free` is over theirs.

        The boosts are cut to this `share`.
        """
        boosts = {cell: share * amount for cell, amount in self._boosts().items()}
        known, groups = np.unique(self.groups[rows], return_inverse=True)
        is_known = np.zeros(self.groups.max() + 1, bool)
        is_known[known] = True
        bans = {
            (int(np.searchsorted(known, self.groups[row])), self.place(topic))
            for topic, row in self.rules.document_bans
            if is_known[self.groups[row]]
        }
        is_all = len(rows) == len(self.corpus)
        tokens = slice(None) if is_all else self.tokens_in(rows)
        documents = bare_documents(self.corpus, slice(0, len(rows)) if is_all else rows)
        pseudo_counts = None
        if self.prior and with_prior:
            pseudo_counts = self.prior.pseudo_counts(documents, self.ids, self.workers, Monitor())
        chain = Chain(
            documents,
            self.places[tokens],
            self.alpha,
            self.beta,
            self.workers,
            seed=self.seed(),
            routes=replace(
                self.structure, boosts=boosts, word_bans=self.word_bans(), group_bans=sorted(bans)
            ),
            choices=self.choices_of(tokens),
            groups=groups,
            free=free,
            pseudo_counts=pseudo_counts,
        )
        if not is_all or self.choices is None:
            chain.word_counts.replace_counts(self.edge_counts())
        return chain

    def take_from(self, chain: Chain, tokens: Array | slice) -> None:
        """Adopt the state of a chain over the documents that these tokens make up."""
        places, choices = chain.in_corpus_order(chain.snapshot())
        if isinstance(tokens, slice):
            self.places.set_all(places)
        else:
            self.places[tokens] = places
        if self.choices is not None and len(choices):
            self.choices[tokens] = choices

    def state_of(self, tokens: Array) -> tuple[Array, Array | None]:
        """These tokens' places and choices, for `put_back`."""
        return self.places[tokens], None if self.choices is None else self.choices[tokens]

    def put_back(self, tokens: Array, state: tuple[Array, Array | None], which: Array) -> None:
        """Return `tokens[which]` to what they were in a state of all the `tokens`."""
        places, choices = state
        self.places[tokens[which]] = places[which]
        if self.choices is not None and choices is not None:
            self.choices[tokens[which]] = choices[which]

    def resample(
        self,
        tokens: Array = NO_TOKENS,
        start: Array | int | None = None,
        about: Sequence[int] = (),
        sweeps: int = SWEEPS,
    ) -> bool:
        """Draw these tokens again, with all that lack a topic. Returns whether there were any.

        Args:
            start: The places to start them from, in place of their own.
            about: The topics that the edit is about. A token that neither leaves nor joins one of
                them is put back, so that chance does not stir the other topics.
        """
        state = self.state_of(tokens)
        if start is not None:
            self.places[tokens] = start
        self.places[tokens[self._is_idle(tokens)]] = UNASSIGNED
        chosen = self.unassign_violations()
        if len(placed := tokens[self.places[tokens] != UNASSIGNED]):
            chosen = np.concatenate([chosen, placed])
            chosen.sort(kind="stable")
        del placed
        if not len(chosen):
            return False
        # The documents' own priors would hold the tokens where the user does not want them.
        self._draw(chosen, sweeps, with_prior=not about)
        del chosen
        if about:
            is_related = self._marks(self._clique_routes)[self.corpus.words[tokens]]
            for places in (state[0], self.places[tokens]):
                is_related |= self._is_among(about, places) | (places == UNASSIGNED)
            self.put_back(tokens, state, ~is_related)
        return True

    def _draw(self, tokens: Array, sweeps: int, with_prior: bool) -> None:
        rows = self.with_linked(self.rows_with(tokens))
        sample = self.sample_of(rows, int(self.corpus.lengths[rows].sum()))
        if len(sample) < len(rows) and self.choices is None:
            self._draw_by_sample(tokens, self.with_linked(sample), sweeps, with_prior)
            return
        span = self.tokens_in(rows)
        free = np.zeros(len(span), bool)
        free[np.searchsorted(span, tokens)] = True
        chain = self.chain(rows, free, with_prior)
        self._sweep(chain, sweeps)
        self.take_from(chain, span)

    def _sweep(self, chain: Chain, sweeps: int) -> None:
        for _ in range(sweeps):
            chain.sweep(lambda: self.monitor.advance("Moving words", chain.sweeps, sweeps))

    def _draw_by_sample(self, tokens: Array, rows: Array, sweeps: int, with_prior: bool) -> None:
        """Learn the topics' words from the tokens in these rows. Then draw all the tokens by those.

        The chain sees the other counts thinned in proportion, as if the corpus were only a sample.
        """
        span, start = self.tokens_in(rows), self.places[tokens]
        nearest = np.minimum(np.searchsorted(tokens, span), len(tokens) - 1)
        free = tokens[nearest] == span
        sampled, share = span[free], np.count_nonzero(free) / len(tokens)
        self.places[tokens] = UNASSIGNED
        fixed = self.edge_counts()
        # A link holds only while its words have tokens, so their counts are never rounded away.
        rounding = np.random.default_rng(self.seed()).random(fixed.shape, np.float32)
        rounding[~self.structure.plain_edges] = 1 - 1e-6
        thinned = (fixed * share + rounding).astype(np.int32)

        self.places[sampled] = start[nearest[free]]
        chain = self.chain(rows, free, with_prior, share)
        chain.word_counts.replace_counts(self.edge_counts() - fixed + thinned)
        self.places[sampled] = UNASSIGNED
        self._sweep(chain, sweeps)
        counts = fixed + (chain.edge_counts() - thinned) / share
        routes = replace(self.structure, boosts=self._boosts(), word_bans=self.word_bans())
        weights = routes.word_weights(counts, self.beta)
        self.places[tokens] = self.places.drawn(tokens, start, weights, self.alpha, self.seed())
