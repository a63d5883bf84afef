"""What merging, splitting, creating and deleting topics do to a sampled model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from themery.analysis.coherence import count_top_words
from themery.analysis.warnings import CHAIN_GROUP, CHAIN_WINDOW, CHAIN_WORDS, two_groups
from themery.core.arrays import (
    Array,
    largest,
    offsets_of,
    positions_in_runs,
    row_ranges,
    spread_sample,
)
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import EditError
from themery.core.sizes import SIZES
from themery.inference.gibbs.chain import UNASSIGNED, Chain
from themery.inference.gibbs.constraints import seed_ranks
from themery.inference.gibbs.draft import Draft
from themery.steering.edits import CreateTopic, DeleteTopic, MergeTopics, Refine, SplitTopic
from themery.steering.gibbs.words import spelt, word_ids
from themery.text.notes import some

_HALVING_SWEEPS = 40
# So small that most documents fall on one side.
_HALVING_ALPHA = 0.05
# So large that words change sides freely.
_HALVING_BETA = 0.1
# Two topics are learnt from a sample this many times smaller than the usual one.
_HALVING_THRIFT = 3
_PROPOSED_WORDS = 5
# Counting pairs of words is cheap, so it takes this many times the usual sample.
_PAIR_SAMPLES = 4
# A new topic looks for its words in the documents richest in seeds: this many topics' worth.
_CREATION_REACH = 3
_LEAST_REACH = 20_000
# No edit draws more of the text around its words again. Only very common words would reach more.
MOST_REACH = 5_000_000
# A document with this share of a topic is an example of it, and so many teach the documents' prior.
_TELLING_SHARE, _MOST_EXAMPLES = 0.4, 4_000


def merge_topics(draft: Draft, edit: MergeTopics) -> None:
    if edit.keep == edit.absorb:
        raise EditError(f"Topic {edit.keep} cannot be merged with itself.")

    def lapsing(bans: set[tuple[int, int]]) -> list[int]:
        kept, absorbed = ({item for k, item in bans if k == t} for t in (edit.keep, edit.absorb))
        return sorted(kept ^ absorbed)

    back = [draft.model.vocabulary[word] for word in lapsing(draft.rules.word_bans)]
    # A document that was moved is barred from all the topics but its own, where it stays.
    barred = Counter(row for _, row in draft.rules.document_bans)
    rows = [row for row in lapsing(draft.rules.document_bans) if barred[row] < len(draft.ids) - 1]
    back += [f"document {draft.corpus.ids[row]}" for row in rows]
    if back:
        draft.notes.append(
            f"What was removed from only one of the topics can come back: {some(back, 8)}."
        )
    draft.merge_topics(edit.keep, edit.absorb)


def delete_topic(draft: Draft, edit: DeleteTopic) -> None:
    if len(draft.ids) == 1:
        raise EditError("The last topic cannot be deleted.")
    # Documents that were moved to the topic are barred from every other, and are now set free.
    bans = draft.rules.document_bans
    barred = Counter(row for topic, row in bans if topic != edit.topic)
    homeless = {row for row, count in barred.items() if count == len(draft.ids) - 1}
    bans -= {(topic, row) for topic, row in bans if row in homeless}
    draft.delete_topic(edit.topic)


def refine(draft: Draft, edit: Refine) -> None:
    draft.sweep_all(edit.sweeps)


def split_tokens(
    draft: Draft, topic: int, going: Sequence[int], staying: Sequence[int]
) -> tuple[Array, Array]:
    """A topic's tokens, and which of them belong with the words `going`, not with `staying`."""
    tokens = draft.places.in_topics([draft.place(topic)])
    sample = _sample_of(draft, tokens)
    goes = _halves(draft, sample, going, staying, firm=True)
    if len(sample) == len(tokens):
        return tokens, goes
    words, n_words = draft.corpus.words[sample], len(draft.corpus.vocabulary)
    counts = np.array([np.bincount(words[side], minlength=n_words) for side in (~goes, goes)])
    weights = counts + max(draft.beta, _HALVING_BETA)
    weights[0, list(going)] = 0
    weights[1, list(staying)] = 0
    alpha = np.full(2, _HALVING_ALPHA)
    return tokens, draft.places.parted(tokens, weights, alpha, draft.seed()) == 1


def _sample_of(draft: Draft, tokens: Array) -> Array:
    """The tokens; or, if there are many, those in a sample of their documents."""
    firsts = np.searchsorted(tokens, draft.corpus.offsets)
    rows = draft.sample_of(np.flatnonzero(np.diff(firsts)), _HALVING_THRIFT * len(tokens))
    return np.asarray(tokens[positions_in_runs(firsts, rows)])


def renumbered(values: Array) -> tuple[Array, Array]:
    """`np.unique` with the inverse, for ids. It needs no sorting."""
    is_used = np.bincount(values) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[values]


def _halves(
    draft: Draft, tokens: Array, going: Sequence[int], staying: Sequence[int], firm: bool
) -> Array:
    """Fit two topics to just these tokens. With `firm`, the named words cannot change sides."""
    if not len(tokens):
        return np.zeros(0, bool)
    used, words = renumbered(draft.corpus.words[tokens])
    documents, rows = renumbered(draft.rows_of(tokens))
    groups = np.unique(draft.groups[documents], return_inverse=True)[1]
    goes, stays = np.isin(used, going)[words], np.isin(used, staying)[words]

    # A document starts on the side whose words it has more than its share of.
    owners = groups[rows]
    against = stays if stays.any() else ~goes
    pulls = [np.bincount(owners, side) / max(side.sum(), 1) for side in (goes, against)]
    sides = ((pulls[0] > pulls[1])[owners] & ~stays) | goes
    corpus = Corpus(
        draft.corpus.vocabulary.take(used.tolist()),
        words.astype(np.int32),
        offsets_of(np.bincount(rows)),
        Documents.numbered(len(documents)),
    )
    chain = Chain(
        corpus,
        sides.astype(np.uint16),
        np.full(2, _HALVING_ALPHA),
        max(draft.beta, _HALVING_BETA),
        draft.workers,
        seed=draft.seed(),
        groups=groups,
        free=~(goes | stays) if firm else None,
    )
    for sweep in range(_HALVING_SWEEPS):
        chain.sweep()
        draft.monitor.advance("Parting a topic", sweep, _HALVING_SWEEPS)
    return np.asarray(chain.topics() == 1)


def _proposed_words(draft: Draft, edit: SplitTopic, staying: list[int]) -> list[int]:
    """The words that best mark the lesser of a topic's two themes."""
    model, vocabulary = draft.model, draft.corpus.vocabulary
    top = model.likeliest_word_ids(edit.topic, CHAIN_WORDS, edit.language)
    # Words of two languages never meet in a document, so one language must speak for the topic.
    code = vocabulary.languages[top[0]] if vocabulary.languages and len(top) else None
    top = model.likeliest_word_ids(edit.topic, CHAIN_WORDS, code)
    top = top[model.word_weights[draft.place(edit.topic), top] >= 1 + draft.beta]
    first = np.arange(len(top)) % 2 == 0
    if len(top) >= 2 * CHAIN_GROUP:
        rows = draft.sample_of(np.arange(len(draft.corpus)), draft.corpus.n_tokens // _PAIR_SAMPLES)
        corpus = (
            draft.corpus if len(rows) == len(draft.corpus) else bare_documents(draft.corpus, rows)
        )
        together = count_top_words(model, corpus, top[None], CHAIN_WINDOW, draft.workers.count)
        first = two_groups(together.npmi()[0])[0]
    tokens = _sample_of(draft, draft.places.in_topics([draft.place(edit.topic)]))
    goes = _halves(draft, tokens, top[~first].tolist(), top[first].tolist(), firm=False)
    words = draft.corpus.words[tokens]
    to_stay = goes[np.isin(words, staying)] if staying else goes
    if 2 * to_stay.sum() > len(to_stay):
        goes = ~goes
    going, kept = (np.bincount(words[side], minlength=len(vocabulary)) for side in (goes, ~goes))
    marks = going - 4 * kept
    marks[draft.tree.with_groups(staying)] = 0
    ids = vocabulary.of_language(code)
    found = [word for word in ids[largest(marks[ids], _PROPOSED_WORDS)].tolist() if marks[word] > 0]
    if not found:
        raise EditError(
            f"Topic {edit.topic} does not fall into two themes by itself. Name the words to move "
            "out."
        )
    return found


def _seed(draft: Draft, topic: int, words: list[int]) -> None:
    draft.rules.allow(topic, draft.tree.with_groups(words))
    draft.rules.release(topic, words)
    for component in draft.tree.components:
        named = np.isin(component.words, words)
        if not component.members[:, named].all(axis=1).any():
            raise EditError(
                f"{spelt(draft, component.words[named])} cannot share a topic, because they are "
                "kept apart. Leave one out, or unlink them."
            )
    draft.rules.ranks += seed_ranks(topic, words)


def split_prior(draft: Draft, old: int, new: int, tokens: Array, goes: Array) -> None:
    """The documents that are largely in the topic show how its prior is parted."""
    firsts = np.searchsorted(tokens, draft.corpus.offsets)
    rows = np.flatnonzero(np.diff(firsts))
    held = np.diff(firsts)[rows]
    shares = np.add.reduceat(goes, firsts[rows], dtype=np.int32) / held
    weights = held / draft.corpus.lengths[rows]
    telling = np.flatnonzero(weights >= _TELLING_SHARE * weights.max())
    telling = telling[spread_sample(len(telling), _MOST_EXAMPLES)]
    draft.move_prior(old, new, rows[telling], shares[telling])


def split_topic(draft: Draft, edit: SplitTopic) -> SplitTopic:
    old, rules, vocabulary = edit.topic, draft.rules, draft.corpus.vocabulary
    stay = word_ids(draft, edit.stay, edit.language)
    seeds = word_ids(draft, edit.words, edit.language) or _proposed_words(draft, edit, stay)
    going, staying = draft.tree.with_groups(seeds), draft.tree.with_groups(stay)
    if torn := [word for word in going if word in staying]:
        raise EditError(
            f"{spelt(draft, torn)} cannot both go and stay. Words that are kept together move as "
            "one."
        )
    tokens, goes = split_tokens(draft, old, going, staying)
    if not draft.word_counts(np.array(going))[:, draft.place(old)].any():
        raise EditError(f"Topic {old} has none of {spelt(draft, seeds)}. Create a topic instead.")
    if goes.all():
        raise EditError(f"Nothing would be left of topic {old}. Name fewer words.")

    draft.touch_topic(old)
    alpha = draft.alpha[draft.place(old)]
    share = np.clip(goes.mean(), 0.1, 0.9)
    new = draft.add_topic(alpha * share if draft.learns_alpha else alpha)
    if draft.learns_alpha:
        draft.alpha[draft.place(old)] *= 1 - share
    rules.inherit(new, old)
    _seed(draft, new, seeds)
    _seed(draft, old, stay)
    rules.word_bans |= {(old, word) for word in seeds} | {(new, word) for word in stay}
    draft.places[tokens[goes]] = draft.place(new)
    if draft.prior:
        split_prior(draft, old, new, tokens, goes)
    if edit.words:
        return edit
    language = vocabulary.languages[seeds[0]] if vocabulary.languages else None
    draft.notes.append(f"No words were given, so the split was made around {spelt(draft, seeds)}.")
    return replace(edit, words=tuple(vocabulary[word] for word in seeds), language=language)


def richest_rows(draft: Draft, hits: Array, reach: float) -> Array:
    """In order, the documents with the most hits for their length, up to `reach` tokens in all."""
    rows = np.flatnonzero(hits)
    lengths = draft.corpus.lengths[rows]
    if lengths.sum() <= reach:
        return rows
    richest = largest(hits[rows] / np.sqrt(lengths + 20), len(rows))
    return np.sort(rows[richest[offsets_of(lengths[richest])[:-1] < reach]])


def add_empty_topic(draft: Draft) -> int:
    """Returns its id. Documents that were moved to another topic are barred from this one too."""
    barred = Counter(row for _, row in draft.rules.document_bans)
    # Between two topics, one ban may as well be a removal, which leaves the document free.
    moved = [row for row, count in barred.items() if count >= max(len(draft.ids) - 1, 2)]
    topic = draft.add_topic(float(np.median(draft.alpha)))
    draft.rules.document_bans |= {(topic, row) for row in moved}
    return topic


def create_topic(draft: Draft, edit: CreateTopic) -> None:
    corpus = draft.corpus
    seeds = word_ids(draft, edit.words, edit.language)
    reach = min(max(_CREATION_REACH * corpus.n_tokens / len(draft.ids), _LEAST_REACH), MOST_REACH)
    topic = add_empty_topic(draft)
    _seed(draft, topic, seeds)
    seeded = draft.tokens_of(draft.tree.with_groups(seeds))

    hits = np.bincount(draft.rows_of(seeded), minlength=len(corpus))
    rows = draft.with_linked(richest_rows(draft, hits, reach))
    draft.stale[hits > 0] = True
    is_reached = np.zeros(len(corpus), bool)
    is_reached[rows] = True
    is_inside = is_reached[draft.rows_of(seeded)]
    tokens, start = _tokens_around(draft, topic, rows, draft.tree.with_groups(seeds), hits)
    draft.places[seeded[is_inside]] = draft.place(topic)
    elsewhere = seeded[~is_inside]
    start = np.concatenate([start, np.full(len(elsewhere), UNASSIGNED, np.uint16)])
    tokens = np.concatenate([tokens, elsewhere])
    draft.resample(tokens, start, about=[topic])
    if draft.prior:
        _create_prior(draft, topic)


def _tokens_around(
    draft: Draft, topic: int, rows: Array, seeds: list[int], hits: Array
) -> tuple[Array, Array]:
    """These documents' tokens but for the seeds, and the places that they start from.

    A word with no count in a topic is slow to enter it. So each starts there as often as these
    documents use it more than the others do.
    """
    corpus = draft.corpus
    stretches = row_ranges(offsets_of(corpus.lengths[rows]), SIZES.corpus_batch_tokens)
    batches = [draft.tokens_in(rows[own]) for own in stretches]
    here = sum(np.bincount(corpus.words[b], minlength=len(corpus.vocabulary)) for b in batches)
    expected = corpus.word_counts * (corpus.lengths[rows].sum() / corpus.n_tokens)
    excess = np.maximum(here - 1 - expected, 0) / np.maximum(here, 1)
    strength = np.maximum(hits[rows], 1) / (np.maximum(hits[rows], 1) + 1)
    is_other = np.ones(len(corpus.vocabulary), bool)
    is_other[seeds] = False
    rng, starts = np.random.default_rng(draft.seed()), []
    for number, own in enumerate(stretches):
        tokens, start = batches[number], draft.places[batches[number]]
        words = corpus.words[tokens]
        chances = excess[words] * np.repeat(strength[own], corpus.lengths[rows[own]])
        start[rng.random(len(tokens)) < chances] = draft.place(topic)
        kept = is_other[words]
        batches[number] = tokens[kept]
        starts.append(start[kept])
    return np.concatenate(batches), np.concatenate(starts)


def _create_prior(draft: Draft, topic: int) -> None:
    """The documents whose tokens joined the topic, among a sample of the others, show its prior."""
    lengths = draft.corpus.lengths
    joined = draft.rows_of(draft.places.in_topics([draft.place(topic)]))
    shares = np.bincount(joined, minlength=len(lengths)) / np.maximum(lengths, 1)
    members = np.flatnonzero(shares)
    members = members[spread_sample(len(members), _MOST_EXAMPLES // 4)]
    others = np.flatnonzero((shares == 0) & (lengths > 0))
    rows = np.union1d(members, others[spread_sample(len(others), _MOST_EXAMPLES)])
    draft.move_prior(None, topic, rows, np.minimum(shares[rows] / _TELLING_SHARE, 1))
