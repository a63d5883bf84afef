"""The pairs of words that tie a project's languages: listing, adding and removing them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.errors import EditError
from themery.core.model import TopicModel
from themery.core.parts.common import LanguagesPart
from themery.models.anchors.part import AnchorsPart
from themery.project.project import Project
from themery.reading.dictionaries import LISTING
from themery.runtime.monitor import Monitor
from themery.text.languages.dictionaries import ordered_pairs
from themery.text.languages.word_lookup import senses

Pairs = Iterable[Sequence[str]]


def _pairs_of(model: TopicModel) -> Array:
    if model.languages is None:
        raise EditError(
            f"This {model.kind} model links no languages.",
            Advice("Fit with {}.", Setting("model", "multilingual", "MultilingualLDA")),
        )
    return model.translations


def pairs_table(model: TopicModel) -> pl.DataFrame:
    """A row for each linked pair of words, with their languages."""
    left, right = _pairs_of(model).T
    words, codes = pl.Series(model.vocabulary.words), pl.Series(model.vocabulary.languages)
    columns = codes.gather(left), words.gather(left), words.gather(right), codes.gather(right)
    return pl.DataFrame(dict(zip(LISTING, columns, strict=True)))


def _pair(model: TopicModel, typed: Sequence[str]) -> tuple[int, int]:
    is_pair = isinstance(typed, list | tuple) and len(typed) == 2
    if not is_pair or not all(isinstance(word, str) for word in typed):
        raise EditError(f"A pair must be a word and its translation, not {typed!r}.")
    left, right = (senses(word, model.vocabulary, model.recipe) for word in typed)
    ways = [(left[one], right[other]) for one in left for other in right if one != other]
    found = ordered_pairs(np.array(ways), model.vocabulary).tolist()
    if not found:
        raise EditError(f"{typed[0]!r} and {typed[1]!r} are in one language. A pair needs two.")
    if len(found) > 1:
        raise EditError(
            f"{typed[0]!r} or {typed[1]!r} is a word in several languages. Say which, as in "
            f"{next(iter(left))}:{typed[0]}."
        )
    return found[0][0], found[0][1]


def change_pairs(
    project: Project,
    add: Pairs = (),
    remove: Pairs = (),
    *,
    base: int | None = None,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
) -> int:
    """Link and unlink pairs of words, as one revision that can be undone. Returns its number.

    Where the dictionary shapes the topics, these words' tokens are drawn again. Topics keep their
    ids, names and edits.
    """
    model = project.model
    pairs = {(one, other) for one, other in _pairs_of(model).tolist()}
    changed, sentences = list[int](), []
    for typed_pairs, linking in ((remove, False), (add, True)):
        for pair in dict.fromkeys(_pair(model, typed) for typed in typed_pairs):
            spelt = " and ".join(model.vocabulary[word] for word in pair)
            if (pair in pairs) == linking:
                raise EditError(f"{spelt} are {'linked already' if linking else 'not linked'}.")
            pairs ^= {pair}
            changed += pair
            sentences.append(f"{'Link' if linking else 'Unlink'} {spelt}")
    if not changed:
        raise EditError("Give a pair of words to add or to remove.")
    ordered = ordered_pairs(np.array(list(pairs)), model.vocabulary)
    part = LanguagesPart.of(model) | {"pairs": ordered}
    model = model.with_parts(part)
    if part.method not in (None, "polylingual"):
        model = _redrawn(model, project, changed, n_jobs, monitor or Monitor())
    elif (anchors := model.part(AnchorsPart)) and anchors.borrow:
        model = _recovered(model, project, n_jobs, monitor or Monitor())
    return project.commit(model, {"action": "pairs", "text": "; ".join(sentences)}, base=base)


def _redrawn(
    model: TopicModel, project: Project, words: list[int], n_jobs: int | None, monitor: Monitor
) -> TopicModel:
    """`model` has the new pairs, but still the routes and the state that the old ones gave."""
    from themery.inference.gibbs.chain import UNASSIGNED
    from themery.inference.gibbs.draft import Draft
    from themery.kernels.jit import announcing_compilation
    from themery.models.multilingual.routes import routes_for
    from themery.runtime.workers import Workers
    from themery.text.languages.dictionaries import language_numbers

    part, languages = LanguagesPart.of(model), language_numbers(model.vocabulary)
    routes = routes_for(part["method"], languages, part.pairs, project.corpus.word_counts)
    with announcing_compilation(monitor.note), Workers(n_jobs) as workers:
        draft = Draft(model, project.corpus, workers, monitor)
        draft.model = model.with_parts(routes.as_part())
        draft.relink()
        draft.touch_words(words)
        draft.resample(draft.tokens_of(words), UNASSIGNED)
        return draft.finish()


def _recovered(
    model: TopicModel, project: Project, n_jobs: int | None, monitor: Monitor
) -> TopicModel:
    """An anchor model whose words borrow from their new translations."""
    from themery.inference.transform import with_proportions
    from themery.models.anchors.anchoring import Anchoring, recover_topics
    from themery.runtime.workers import Workers

    corpus = project.corpus
    state = Anchoring.of(model)
    pairs = _pairs_of(model)
    with Workers(n_jobs) as workers:
        weights = recover_topics(corpus, state, model.topic_ids, workers, monitor, pairs=pairs)
        return with_proportions(replace(model, word_weights=weights), corpus, workers, monitor)
