"""Documents under a model with a `tree` part.

The part has, for each topic, its `parents` (a position; -1 for the root), its `levels` and the
`tables` that passed through it; and the priors `alpha`, `gamma`, `m` and `pi`.
"""

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.errors import DamagedError, SettingError
from themery.core.model import Part, TopicModel
from themery.inference.finding import STAGE, require_room_for_documents
from themery.runtime.chunks import in_spans, spans_costing
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# Tokens times paths in one task: a few hundredths of a second, so that Ctrl-C is prompt.
_TASK_SIZE = 3_000_000


def tree_part(model: TopicModel) -> Part:
    """The model's `tree` part, checked, since it may come from a file."""
    if "tree" not in model.parts:
        raise SettingError(
            "This model has no tree.",
            Advice("Fit one with {}.", Setting("model", "shlda", "SupervisedHierarchicalLDA")),
        )
    part = model.parts["tree"]
    parents, levels = part["parents"], part["levels"]
    sound = (
        parents.shape == levels.shape == part["tables"].shape == (model.n_topics,)
        and parents.dtype.kind == levels.dtype.kind == "i"
        and (parents[0], levels[0]) == (-1, 0)
        and np.all((parents[1:] >= 0) & (parents[1:] < model.n_topics))
        and np.array_equal(levels[1:], levels[parents[1:]] + 1)
        and np.shape(part["gamma"]) == (levels.max() + 1,)
    )
    if not sound:
        raise DamagedError("The model is damaged: its tree does not match its topics.")
    return part


def paths_of(part: Part) -> tuple[Array, Array]:
    """Levels by leaves: the nodes from the root to each. And each path's prior probability."""
    levels, tables = part["levels"], part["tables"]
    nodes = [np.flatnonzero(levels == levels.max())]
    prior = np.ones(len(nodes[0]))
    for level in reversed(range(levels.max())):
        nodes.append(part["parents"][nodes[-1]])
        prior *= tables[nodes[-2]] / (tables[nodes[-1]] + part["gamma"][level])
    return np.stack(nodes[::-1]).astype(np.int64), prior / prior.sum()


def infer_documents(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> tuple[Array, Array]:
    """Each document's expected tokens at each node, on the tree's existing paths."""
    from themery.kernels.shlda_fold_in import fold_in_sentences
    from themery.kernels.simd import aligned_zeros, padded
    from themery.text.sentences import sentences_of

    part = tree_part(model)
    paths, chances = paths_of(part)
    n_levels, n_paths = paths.shape
    width, n_words = padded(n_paths), len(model.vocabulary)
    require_room_for_documents(4 * (len(corpus) * model.n_topics + 3 * n_words * n_levels * width))
    prior, word_paths = aligned_zeros(width), aligned_zeros((n_words, n_levels, width))
    prior[:n_paths] = part["alpha"] * chances
    # Only a word's relative chances matter. The padding repeats a path, and has no prior.
    relative = normalise_rows(normalise_rows(model.word_weights).T).astype(np.float32)
    np.take(relative, np.pad(paths, [(0, 0), (0, width - n_paths)], "edge"), 1, word_paths, "clip")

    words, first_token, first_sentence = sentences_of(corpus)
    words = np.require(words, np.int32, ["C", "W"])
    doc_weights = np.zeros((len(corpus), model.n_topics), np.float32)

    def fold_in_span(span: slice) -> None:
        bounds = first_sentence[span.start : span.stop + 1]
        fold_in_sentences(
            *(bounds, first_token, words, word_paths.ravel(), paths, prior),
            *(float(part["m"]), float(part["pi"]), np.zeros((2, n_levels))),
            aligned_zeros((2 * int(np.diff(bounds).max()) + n_levels + 2) * width),
            doc_weights[span],
        )

    spans = spans_costing(corpus.lengths * width, _TASK_SIZE)
    in_spans(fold_in_span, spans, workers, monitor, STAGE)
    return doc_weights, corpus.lengths
