"""A sampled model's tokens, open for change: move some, and draw them again under its rules."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from themery.core.arrays import Array, positions_in_runs
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, EditError
from themery.core.model import TopicModel
from themery.core.parts.common import AssignmentsPart, RoutesPart
from themery.inference.gibbs.chain import UNASSIGNED, Chain
from themery.inference.gibbs.clique_choice import NAMED, RANKED, choose_cliques
from themery.inference.gibbs.constraints import Constraints
from themery.inference.gibbs.counts import WordCounts
from themery.inference.gibbs.document_prior import DocumentPriorPart
from themery.inference.gibbs.link_tree_prior import Component, LinkTree
from themery.inference.gibbs.routes import Routes
from themery.inference.gibbs.token_scans import NO_TOKENS, looked_up, tokens_among, tokens_where
from themery.kernels.simd import padded
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# Sweeps in one round of interaction, as Hu et al. (2014) recommend.
SWEEPS = 30


class Assignments:
    """Tokens are positions in the corpus. Arguments name topics by id; `places` by position.

    Attributes:
        places: Each token's topic position, or `UNASSIGNED`, as a stop word's and a copy's are.
        copies: Each row that does not count, beside the row that it repeats.
        structure: The routes, without boosts or bans.
        has_own_routes: Whether those are the model's own, such as a dictionary's. Links then
            work by bans, since their tree cannot be laid over another.
        prior: What each document adds to α, if the model has such a prior.
        named: The word that stays in a topic, if it is cannot-linked to others there.
    """

    def __init__(
        self, model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
    ) -> None:
        part = AssignmentsPart.of(model)
        if part.topics.shape != corpus.words.shape or corpus.vocabulary != model.vocabulary:
            raise CorpusError("An edit needs the Corpus that the model was fitted to.")
        self.model, self.corpus, self.workers, self.monitor = model, corpus, workers, monitor
        self.rules = Constraints.of(model)
        self.ids = list(model.topic_ids)
        self.alpha = model.doc_prior
        self.beta = part.beta
        place_of = np.full(UNASSIGNED + 1, UNASSIGNED, np.uint16)
        place_of[self.ids] = np.arange(len(self.ids))
        self.places = looked_up(place_of, part.topics)
        self.choices = (
            np.zeros(len(self.places), np.uint16) if part.routes is None else part.routes.copy()
        )
        self.groups: Array = np.arange(len(corpus)) if part.groups is None else part.groups
        self.copies: Array = np.zeros((0, 2), np.int64) if part.copies is None else part.copies
        self._copied_tokens = self.tokens_in(self.copies[:, 0])
        self.has_own_routes = model.part(RoutesPart) is not None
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
        chosen = tokens_where(lambda choices: choices != 0, self.choices)
        options = np.diff(self.structure.first_route)[corpus.words[chosen]]
        self.choices[chosen[self.choices[chosen] >= options]] = 0

    def seed(self) -> int:
        return int(self._seeds.integers(2**62))

    def place(self, topic: int) -> int:
        return self.ids.index(topic)

    def tokens_of(self, words: Collection[int] | Array) -> Array:
        """The words' tokens, but for those in copies."""
        tokens = self._all_tokens_of(words)
        return tokens[~self._is_copied(tokens)]

    def _all_tokens_of(self, words: Collection[int] | Array) -> Array:
        return tokens_among(self.corpus.words, list(map(int, words)), len(self.corpus.vocabulary))

    def _is_copied(self, tokens: Array) -> Array:
        return np.isin(tokens, self._copied_tokens)

    def _is_idle(self, tokens: Array) -> Array:
        """True for each token that must have no topic."""
        is_stopped = np.isin(self.corpus.words[tokens], self.rules.stop_words)
        return np.asarray(is_stopped | self._is_copied(tokens))

    def tokens_in(self, rows: Array) -> Array:
        return positions_in_runs(self.corpus.offsets, rows)

    def rows_of(self, tokens: Array) -> Array:
        return np.searchsorted(self.corpus.offsets, tokens, side="right") - 1

    def held_by(self, topics: Iterable[int], tokens: Array) -> Array:
        """Those of the tokens that are in these topics."""
        return tokens[np.isin(self.places[tokens], [self.place(topic) for topic in topics])]

    def word_counts(self, words: Array, tokens: Array) -> Array:
        """Sorted words by topics, from their tokens."""
        cells = np.searchsorted(words, self.corpus.words[tokens]) * (len(self.ids) + 1)
        cells += np.minimum(self.places[tokens], len(self.ids))
        counts = np.bincount(cells, minlength=len(words) * (len(self.ids) + 1))
        return counts.reshape(len(words), -1)[:, :-1]

    def edge_counts(self) -> Array:
        """Edges by topics."""
        return self._counts_of(self.corpus.words, self.places, self.choices)

    def _counts_of(self, words: Array, places: Array, choices: Array) -> Array:
        n_topics = len(self.ids)
        counts = WordCounts(self.structure, n_topics, padded(n_topics + 1), 1, 1)
        counts.count(words, places, choices)
        return counts.edges[:, :n_topics]

    def word_bans(self) -> list[tuple[int, int]]:
        """(word, place) pairs. A word is banned wherever one that it is must-linked to is."""
        bans = self.rules.word_bans | self.rules.link_bans | self._confined
        return sorted(
            {(w, self.place(k)) for k, word in bans if k in self.ids for w in self.tree.group(word)}
        )

    def allowed(self, words: Array) -> Array:
        """Words by topics: false where there is a ban."""
        table = np.ones((len(words), len(self.ids)), bool)
        rows = {word: row for row, word in enumerate(words.tolist())}
        for word, place in self.word_bans():
            if word in rows:
                table[rows[word], place] = False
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
        for component, tokens, mass, cliques, taken in self._choose_cliques():
            self._enforce_cliques(component, tokens, mass, cliques, taken)
        waiting = tokens_where(lambda places: places == UNASSIGNED, self.places)
        return waiting[~self._is_idle(waiting)]

    def _mass(self, words: Array, tokens: Array) -> Array:
        """Words by topics: the tokens, and far more for what the user asked, the latest most."""
        mass = self.word_counts(words, tokens).astype(float)
        requests = [(p.topic, p.word, RANKED * n) for n, p in enumerate(self.rules.ranks, 1)]
        for topic, word, weight in requests + [(*named, NAMED) for named in self.named.items()]:
            cell = words == word, self.place(topic)
            mass[cell] = weight + mass[cell] % RANKED
        return mass

    def _confine_groups(self) -> None:
        """With no tree to tie them, must-linked words stay together by having just one topic."""
        self._confined, confined = set(), set()
        for group in {self.tree.group(link[0]) for link in self.rules.must if self.has_own_routes}:
            words = np.array(group)
            tokens = self.tokens_of(group)
            around = self.places[self.tokens_in(np.unique(self.rows_of(tokens)))]
            company = np.bincount(around[around != UNASSIGNED], minlength=len(self.ids))
            mass = self._mass(words, tokens).sum(axis=0) + company / (len(around) + 1)
            home = self.ids[int(np.where(self.allowed(words).all(axis=0), mass, -1).argmax())]
            confined |= {(topic, group[0]) for topic in self.ids if topic != home}
        self._confined = confined

    def _enforce_bans(self) -> None:
        corpus = self.corpus
        bans = self.word_bans()
        words = np.unique(np.array([word for word, _ in bans], np.int64))
        allowed = self.allowed(words)
        self._check_has_topic(words, allowed)
        tokens = self.tokens_of(words)
        tokens = tokens[self.places[tokens] != UNASSIGNED]
        barred = ~allowed[np.searchsorted(words, corpus.words[tokens]), self.places[tokens]]
        self.places[tokens[barred]] = UNASSIGNED
        banned = set(bans)
        for rank in self.rules.ranks:
            if (rank.word, self.place(rank.topic)) in banned:
                self.rules.release(rank.topic, [rank.word])

        open_to: dict[int, Array] = {}
        for topic, row in self.rules.document_bans:
            open_to.setdefault(row, np.ones(len(self.ids), bool))[self.place(topic)] = False
        for row, places in sorted(open_to.items()):
            closed = np.array(self.ids)[~places].tolist()
            self.places[self.held_by(closed, self.tokens_in(np.array([row])))] = UNASSIGNED
            where = f"document {corpus.ids[row]!r}"
            if not places.any():
                raise EditError(f"That would leave {where} with no topic.")
            present = np.isin(words, corpus.words[corpus.offsets[row] : corpus.offsets[row + 1]])
            self._check_has_topic(words[present], allowed[present] & places, f" in {where}")

    def _check_has_topic(self, words: Array, allowed: Array, where: str = "") -> None:
        for word in words[~allowed.any(axis=1)]:
            raise EditError(
                f"That would leave {self.corpus.vocabulary[word]!r}{where} with no topic. To drop "
                "a word altogether, make it a stop word."
            )

    def _choose_cliques(self) -> list[tuple[Component, Array, Array, Array, Array]]:
        self._clique_routes, found = {}, []
        cannot_linked = [
            word for component in self.tree.components for word in component.words.tolist()
        ]
        every = self.tokens_of(cannot_linked)
        words = self.corpus.words[every]
        for component in self.tree.components:
            tokens = every[np.isin(words, component.words)]
            mass = self._mass(component.words, tokens)
            allowed = self.allowed(component.words)
            cliques, taken = choose_cliques(component, mass, allowed, self.corpus.vocabulary)
            if not self.has_own_routes:
                choices = component.choices[cliques].T
                self._clique_routes.update(zip(component.words.tolist(), choices, strict=True))
            found.append((component, tokens, mass, cliques, taken))
        return found

    def _enforce_cliques(
        self, component: Component, tokens: Array, mass: Array, cliques: Array, taken: Array
    ) -> None:
        losers = ~component.members[cliques].T
        tokens = tokens[self.places[tokens] != UNASSIGNED]
        members = np.searchsorted(component.words, self.corpus.words[tokens])
        places = self.places[tokens]
        self.places[tokens[losers[members, places]]] = UNASSIGNED
        if not self.has_own_routes:
            self.choices[tokens] = component.choices[cliques[places], members]
        # The tree keeps a loser out only while the winner has tokens there.
        banned = losers & (taken | (self.has_own_routes & mass.any(axis=0)))
        for member, place in np.argwhere(banned).tolist():
            self.rules.link_bans.add((self.ids[place], int(component.words[member])))
        for member, place in np.argwhere(losers & (mass >= RANKED)).tolist():
            topic, word = self.ids[place], int(component.words[member])
            self.rules.release(topic, [word])
            self.notes.append(
                f"{self.corpus.vocabulary[word]!r} had been placed in topic {topic}, but leaves "
                "it because of a cannot-link."
            )

    def chain(self, rows: Array, free: Array, with_prior: bool = True) -> Chain:
        """A chain over these documents that sees every document's words. `free` is over theirs."""
        boosts: dict[tuple[int, int], float] = {}
        for (topic, word), amount in sorted(self.rules.boosts.items()):
            place = self.place(topic)
            for edge in self.boosted_edges(word, place):
                boosts[edge, place] = boosts.get((edge, place), 0) + amount
        known, groups = np.unique(self.groups[rows], return_inverse=True)
        bans = {
            (int(np.searchsorted(known, self.groups[row])), self.place(topic))
            for topic, row in self.rules.document_bans
            if self.groups[row] in known
        }
        is_all = len(rows) == len(self.corpus)
        tokens = slice(None) if is_all else self.tokens_in(rows)
        documents = bare_documents(self.corpus, slice(0, len(rows)) if is_all else rows)
        pseudo_counts = None
        if self.prior and with_prior:
            pseudo_counts = self.prior.pseudo_counts(documents, self.ids, self.workers, Monitor())
        chain = Chain(
            documents,
            self.places[tokens].copy(),
            self.alpha,
            self.beta,
            self.workers,
            seed=self.seed(),
            routes=replace(
                self.structure, boosts=boosts, word_bans=self.word_bans(), group_bans=sorted(bans)
            ),
            choices=self.choices[tokens].copy(),
            groups=groups,
            free=free,
            pseudo_counts=pseudo_counts,
        )
        if not is_all:
            chain.word_counts.replace_counts(self.edge_counts())
        return chain

    def take_from(self, chain: Chain, tokens: Array | slice) -> None:
        """Adopt the state of a chain over the documents that these tokens make up."""
        self.places[tokens], choices = chain.in_corpus_order(chain.snapshot())
        if len(choices):
            self.choices[tokens] = choices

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
        before, choices_before = self.places[tokens], self.choices[tokens]
        if start is not None:
            self.places[tokens] = start
        words = self.corpus.words[tokens]
        is_idle = self._is_idle(tokens)
        self.places[tokens[is_idle]] = UNASSIGNED
        chosen = np.concatenate([self.unassign_violations(), tokens[~is_idle]])
        if not len(chosen):
            return False
        rows = np.flatnonzero(np.isin(self.groups, self.groups[self.rows_of(chosen)]))
        span = self.tokens_in(rows)
        free = np.zeros(len(span), bool)
        free[np.searchsorted(span, chosen)] = True
        # The documents' own priors would hold the tokens where the user does not want them.
        chain = self.chain(rows, free, with_prior=not about)
        for _ in range(sweeps):
            chain.sweep(lambda: self.monitor.advance("Moving words", chain.sweeps, sweeps))
        self.take_from(chain, span)
        if about:
            edited = [UNASSIGNED, *map(self.place, about)]
            unrelated = ~np.isin(before, edited) & ~np.isin(self.places[tokens], edited)
            unrelated &= ~np.isin(words, list(self._clique_routes))
            self.places[tokens[unrelated]] = before[unrelated]
            self.choices[tokens[unrelated]] = choices_before[unrelated]
        return True
