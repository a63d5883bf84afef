"""New documents and new words join a fitted model, which keeps its topics and its edits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array, positions_in_runs, row_ranges
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.lazy_arrays import inserted
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.core.parts.common import AssignmentsPart
from themery.core.sizes import SIZES
from themery.encoders import encoded_like
from themery.inference.gibbs.chain import UNASSIGNED
from themery.inference.gibbs.constraints import Constraints
from themery.inference.gibbs.draft import Draft
from themery.inference.naming.names import with_names_renewed
from themery.inference.new_documents import read_for
from themery.inference.refresh import refreshed
from themery.inference.transform import infer
from themery.kernels.gibbs_edits import count_tokens
from themery.kernels.jit import announcing_compilation
from themery.models.anchors.part import AnchorsPart
from themery.models.multilingual.routes import routes_for
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.steering.append_corpus import RowFinder, Tokens, appended
from themery.steering.gibbs.words import ban_documents
from themery.text import language_code, language_name
from themery.text.copies import Shingles, find_copies
from themery.text.languages.codes import UNKNOWN
from themery.text.languages.detection import discover
from themery.text.languages.dictionaries import language_numbers
from themery.text.languages.linked_documents import linked_groups
from themery.text.notes import some
from themery.text.recipe import Recipe

_SWEEPS = 60
_COUNTING_THREADS = 4
# As in a fit, a rarer language is read as the main one.
_STRAY_SHARE = 0.01
_TOPICS_STAY = (
    "This kind of model keeps its topics and words. Fit again to learn from the new text."
)


@dataclass(frozen=True, eq=False)
class Added:
    """The grown model and corpus. `rows` are the new rows, and `words` the new words."""

    model: TopicModel
    corpus: Corpus
    n_documents: int
    rows: range
    words: list[str]
    notes: tuple[str, ...]

    def __str__(self) -> str:
        words = f" and {counted(len(self.words), 'word')}" if self.words else ""
        return f"Add {counted(self.n_documents, 'document')}{words}"


def add_documents(
    model: TopicModel,
    corpus: Corpus,
    source: Any,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
    finder: RowFinder | None = None,
    **reading_options: Any,
) -> Added:
    """Read `source` as the corpus was read, and fit it in. Neither argument is altered.

    A `finder` spares reading all the old texts again to look for new words.
    """
    monitor = monitor or Monitor()
    # Other kinds of model keep arrays of their own for each word.
    grow = bool(model.assignments or model.part(AnchorsPart))
    if "pictures" in model.recipe:
        reading_options |= {"n_jobs": n_jobs, "monitor": monitor}
    new = read_for(model, source, grow=grow, **reading_options)
    if not len(new.words):
        raise CorpusError(
            "The new documents have no word that the model can use, so nothing was added. "
            "Check their text column and language."
        )
    _refuse_other_languages(new, len(model.vocabulary), reading_options.get("language"))
    new = encoded_like(model, new, n_jobs, monitor)
    with announcing_compilation(monitor.note), Workers(n_jobs) as workers:
        is_large = corpus.n_tokens > SIZES.add_whole_corpus_tokens and not model.has_pictures
        repeated, counts = _surveyed(model, corpus, new, workers) if is_large else (None, None)
        whole, gained = appended(corpus, new, finder, repeated)
        if repeated is not None and counts is not None:
            grown = _sampled_apart(model, corpus, whole, gained, repeated, counts, workers, monitor)
        elif model.assignments:
            grown = _sampled(model, whole, workers, monitor)
        elif grow:
            grown = _folded_in(model, whole, workers)
        else:
            grown = _with_rows(model, infer(model, new, workers.count, monitor), whole)
    count = len(np.unique(new.parents.rows)) if new.parents and whole.parents else len(new)
    words = list(whole.vocabulary[len(model.vocabulary) :])
    notes = new.notes if grow else (*new.notes, _TOPICS_STAY)
    return Added(
        with_names_renewed(grown, whole), whole, count, range(len(corpus), len(whole)), words, notes
    )


def _refuse_other_languages(new: Corpus, n_known: int, given: Any) -> None:
    """With no stop list of its own, another language's function words would take over a topic."""
    recipe = Recipe.from_json(new.recipe)
    texts = new.documents.texts
    known = list(recipe.scripts)
    insists = isinstance(given, str) and language_code(given) in known
    if insists or texts is None or recipe.verbatim or UNKNOWN in known:
        return
    new_tokens = new.keep_tokens(new.words >= n_known).lengths
    suspects = np.flatnonzero(2 * new_tokens > new.lengths)
    if len(suspects) < _STRAY_SHARE * len(new):
        return
    if foreign := [c for c in discover(texts.gather(suspects)) if c not in (*known, UNKNOWN)]:
        raise CorpusError(
            f"Some of the new documents, such as {new.ids[int(suspects[0])]!r}, seem to be in "
            f"{some(list(map(language_name, foreign)))}, which the model does not have. Nothing "
            "was added. Fit a new project to all the documents.",
            Advice(
                "Or read these as {}, with {}.",
                language_name(known[0]),
                Setting("language", known[0]),
            ),
        )


def _with_rows(model: TopicModel, new: TopicModel, whole: Corpus) -> TopicModel:
    weights = np.concatenate([model.doc_weights, new.doc_weights])
    lengths = np.concatenate([model.doc_lengths, new.doc_lengths])
    return replace(model.with_documents(weights, lengths), word_counts=whole.word_counts)


def _padded(model: TopicModel, whole: Corpus, weight: float) -> TopicModel:
    words, rows = len(whole.vocabulary) - len(model.vocabulary), len(whole) - len(model.doc_lengths)
    return replace(
        model,
        vocabulary=whole.vocabulary,
        word_weights=np.pad(model.word_weights, ((0, 0), (0, words)), constant_values=weight),
        doc_weights=np.pad(model.doc_weights, ((0, rows), (0, 0))),
        doc_lengths=np.pad(model.doc_lengths, (0, rows)),
        word_counts=whole.word_counts,
    )


def _can_sample_apart(model: TopicModel) -> bool:
    """Whether the model is sampled, and has neither routes of its own nor linked documents."""
    part = model.assignments
    if not Constraints.of(model).merged:
        return False
    return not (part is None or "groups" in part or "routes" in part or "routes" in model.parts)


def _columns(model: TopicModel) -> Array:
    """Each topic id's position. The one past the last is for tokens that have no topic."""
    columns = np.full(UNASSIGNED + 1, model.n_topics, np.uint16)
    columns[model.topic_ids] = np.arange(model.n_topics)
    return columns


def _surveyed(
    model: TopicModel, old: Corpus, new: Corpus, workers: Workers
) -> tuple[Array, Array | None]:
    """The old rows that may be repeated, and the tokens by word and topic, from one pass.

    There are no counts unless the new documents can be sampled apart.
    """
    shingles = Shingles(new.keep_tokens(new.words < len(old.vocabulary)))
    is_repeated, columns = np.zeros(len(old), bool), _columns(model)
    topics = AssignmentsPart.of(model).stored["topics"] if _can_sample_apart(model) else None
    batches = row_ranges(old.offsets, SIZES.document_batch_cells)
    n_parts = min(workers.count, _COUNTING_THREADS)
    tables = np.zeros((n_parts, len(old.vocabulary), model.n_topics + 1), np.int32)

    def survey(part: int) -> None:
        for rows in batches[part::n_parts]:
            batch = bare_documents(old, rows)
            is_repeated[rows] = shingles.may_repeat(batch)
            if topics is not None:
                own = topics[int(old.offsets[rows.start]) : int(old.offsets[rows.stop])]
                count_tokens(batch.words, own, columns, tables[part])

    workers.run(survey, range(n_parts))
    counts = None if topics is None else tables.sum(axis=0, dtype=np.int32)
    return np.flatnonzero(is_repeated), counts


def _sampled_apart(
    model: TopicModel,
    old: Corpus,
    whole: Corpus,
    gained: Tokens,
    repeated: Array,
    counts: Array,
    workers: Workers,
    monitor: Monitor,
) -> TopicModel:
    """`_sampled`, for just the rows that are concerned. The others' tokens are only counted."""
    new_rows = np.arange(len(old), len(whole))
    banned = np.array([row for _, row in model.document_bans], np.int64)
    rows = np.flatnonzero(np.bincount(np.concatenate([gained.rows, banned, repeated, new_rows])))
    old_rows = rows[rows < len(old)]
    part, some = AssignmentsPart.of(model), bare_documents(whole, rows)
    own = part | {"topics": part.stored["topics"][positions_in_runs(old.offsets, old_rows)]}
    if part.copies is not None:  # What they repeat is not among these rows, and stays as it is.
        places = np.flatnonzero(np.isin(old_rows, part.copies[:, 0]))
        own |= {"copies": np.column_stack([places, places])}
    before = model.take(old_rows).with_parts(own)
    word_counts = np.bincount(gained.words, minlength=len(whole.vocabulary))
    word_counts[: len(model.vocabulary)] += model.word_counts
    vars(some)["word_counts"] = word_counts  # Links are weighed by the whole corpus.
    known = bare_documents(some, slice(0, len(old_rows))).with_vocabulary(old.vocabulary)
    own_counts = np.zeros_like(counts)
    count_tokens(known.words, own["topics"], _columns(model), own_counts)
    n_new_words = len(whole.vocabulary) - len(counts)
    elsewhere = np.pad((counts - own_counts)[:, :-1], ((0, n_new_words), (0, 0)))
    after = _sampled(before, some, workers, monitor, elsewhere)

    drawn = AssignmentsPart.of(after)
    is_gained = some.words >= len(model.vocabulary)
    is_gained[some.offsets[len(old_rows)] :] = True
    part |= {"topics": inserted(part.stored["topics"], gained.places, drawn.topics[is_gained])}
    if drawn.copies is not None:
        pairs = rows[drawn.copies]
        part |= {"copies": np.concatenate([part["copies"], pairs[pairs[:, 0] >= len(old)]])}
    bans = [(topic, int(rows[place])) for topic, place in after.document_bans]
    weights = np.empty((len(whole), model.n_topics), np.float32)
    for span, batch in model.batches():
        weights[span] = batch.doc_weights
    weights[rows] = after.doc_weights
    lengths = np.pad(model.doc_lengths, (0, len(whole) - len(old)))
    lengths[rows] = after.doc_lengths
    return after.with_documents(weights, lengths, bans).with_parts(part)


def _sampled(
    model: TopicModel,
    whole: Corpus,
    workers: Workers,
    monitor: Monitor,
    elsewhere: Array | None = None,
) -> TopicModel:
    """Draw topics for the new tokens only."""
    n_old = len(model.doc_lengths)
    kept = whole.words[: whole.offsets[n_old]] < len(model.vocabulary)

    def spread(values: Array, blank: int) -> Array:
        longer = np.full(len(whole.words), blank, np.uint16)
        longer[: len(kept)][kept] = values
        return longer

    part = dict(model.parts["assignments"])
    parts = {**model.parts, "assignments": part}
    part["topics"] = spread(part["topics"], UNASSIGNED)
    if "routes" in part:
        part["routes"] = spread(part["routes"], 0)
    if "groups" in part:
        part["groups"] = linked_groups(whole, model.settings["link"])
    if "copies" in part:
        found = find_copies(whole)
        part["copies"] = np.concatenate([part["copies"], found[found[:, 0] >= n_old]])
    if "routes" in parts:
        method, pairs = parts["languages"]["method"], parts["languages"]["pairs"]
        routes = routes_for(method, language_numbers(whole.vocabulary), pairs, whole.word_counts)
        parts["routes"] = routes.as_part()
    padded = replace(_padded(model, whole, part["beta"]), parts=parts)
    draft = Draft(padded, whole, workers, monitor, elsewhere)
    for topic in draft.ids:
        if rows := [row for banned, row in draft.rules.document_bans if banned == topic]:
            ban_documents(draft, topic, np.array(rows))
    draft.resample(sweeps=_SWEEPS)
    draft.stale[n_old:] = True
    return draft.finish()


def _folded_in(model: TopicModel, whole: Corpus, workers: Workers) -> TopicModel:
    """With no assignments, the topics stay; a new word takes those of the documents that use it."""
    n_rows, n_words = len(model.doc_lengths), len(model.vocabulary)
    new_rows = np.arange(n_rows, len(whole))
    if anchors := model.part(AnchorsPart):
        factor = np.pad(anchors["factor"], ((0, len(whole.vocabulary) - n_words), (0, 0)))
        model = model.with_parts(anchors | {"factor": factor})
    grown = refreshed(_padded(model, whole, 0), whole, new_rows, workers.count)
    if len(whole.vocabulary) == n_words:
        return grown
    uses = whole.keep_words(np.arange(len(whole.vocabulary)) >= n_words).counts[:, n_words:]
    rows = np.flatnonzero(np.diff(uses.indptr))
    tokens = np.maximum(grown.topic_tokens, 1)
    weights = grown.word_weights.copy()
    weights[:, n_words:] = (
        uses[rows].T @ grown.proportions(rows) * (weights.sum(axis=1) / tokens)
    ).T
    return refreshed(replace(grown, word_weights=weights), whole, rows, workers.count)
