"""Effects on the user's labels, corrected for the classifier's mistakes.

Predictions alone would pass their errors on to the effects. So each randomly checked document adds
its own error, once for every document that it stands for (Egami and others 2023).
"""

import numpy as np

from themery.analysis.statistics.formula_effects import FormulaEffects, effects_on
from themery.core.arrays import Array
from themery.core.errors import CorpusError, SettingError
from themery.inference.regression.formula_fit import FormulaFit, Outcomes
from themery.labelling.shares import answers_of_copies, chances_of_draw, countable, expected_labels
from themery.project.label_view import LabelView

LEAST_CHECKED = 30
_FOLDS = 5


def _corrected_labels(view: LabelView, rows: Array) -> Array:
    """All the documents by label numbers. Each of `rows` is right on average."""
    learner, checked, prints = view.learner, view.audited, view.collection.prints
    answered = prints[learner.rows]
    is_known = np.isin(prints[rows], answered)
    known, left = rows[is_known], rows[~is_known]
    places = answers_of_copies(learner, known)
    answers = learner.given.astype(np.float64)
    values = np.zeros((len(view.collection), answers.shape[1]))
    if not len(left):
        values[known] = answers[places]
        return values
    if len(checked) < LEAST_CHECKED:
        raise CorpusError(
            f"Comparisons of predicted labels need {LEAST_CHECKED} documents that were checked at "
            f"random, to allow for the mistakes; there are {len(checked)}. Check more at random, "
            "or label every document."
        )
    values[left] = expected_labels(learner, left)
    _, passed_over = chances_of_draw(learner, learner.rows[checked], len(left))
    stands_for = 1 / (1 - passed_over[:, None])
    for fold in range(_FOLDS):
        held = checked[fold::_FOLDS]
        unaware = learner.knowing(~np.isin(answered, answered[held]))
        guesses = expected_labels(unaware, learner.rows[held])
        answers[held] = guesses + stands_for[fold::_FOLDS] * (answers[held] - guesses)
    values[known] = answers[places]
    return values


def label_effects(
    view: LabelView, formula: str, unit: str | None, weights: str | None, level: float
) -> FormulaEffects:
    """`estimate_effects` with labels for topics. Their numbers stand in the `topic` column."""
    collection, names = view.collection, view.state.ledger.names
    if collection.passages and collection.corpus.parents is not None:
        raise SettingError("Effects are estimated on the labels of whole documents, not passages.")
    if not view.answers:
        raise CorpusError("No document has a label yet, so labels have no effects.")
    rows = np.flatnonzero(countable(view.learner))
    values = _corrected_labels(view, rows)[rows][:, list(names)]
    outcomes = Outcomes(rows, values, link=collection.fitted.settings.get("link"))
    fit = FormulaFit.of(collection.corpus, formula, outcomes, unit, weights)
    return effects_on(fit, dict(names), level)
