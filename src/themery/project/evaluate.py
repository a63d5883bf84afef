"""Scoring a project's topics. The command line and the workbench both call this."""

from dataclasses import replace
from typing import Any

from themery.analysis.evaluation import Evaluation, evaluate
from themery.analysis.likelihood import read_held_out
from themery.analysis.refit import estimator_of
from themery.analysis.selection import SizeChoice, choose_k
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.word_lists import split_words
from themery.inference.new_documents import read_for
from themery.project import judging
from themery.project.intrusion import IntrusionTests
from themery.project.project import Project
from themery.runtime.monitor import Monitor


def evaluate_project(project: Project, **options: Any) -> Evaluation:
    """Score the topics as they stand. Nothing is fitted.

    Args:
        options: Those of `analysis.evaluation.evaluate`, such as `n` and `reference`.

    Returns:
        The scores, with those of the checks that `judging` has kept and of any intrusion tests.
    """
    result = evaluate(
        project.model,
        project.corpus,
        stability=judging.kept_stability(project),
        held_out=judging.kept_held_out(project),
        **options,
    )
    people = IntrusionTests(project).scores()
    for name, value in (("precision", people.precision), ("log_odds", people.log_odds)):
        if value is not None:
            result.scores[name] = {"value": value, "judges": people.judges}
    if people.precision is None:
        return result
    joined = result.topics.join(people.topics, "topic", "left", maintain_order="left")
    return replace(result, topics=joined)


def read_test_documents(project: Project, source: Any, monitor: Monitor, **reading: Any) -> Corpus:
    """New documents for `judging.check_held_out` to score."""
    return _noted(read_held_out(project.model, source, **reading), monitor)


def read_reference(project: Project, source: Any, monitor: Monitor, **reading: Any) -> Corpus:
    """Other documents in which to count NPMI."""
    model = project.model
    return _noted(read_for(model, source, **reading), monitor)


def _noted(corpus: Corpus, monitor: Monitor) -> Corpus:
    for message in corpus.notes:
        monitor.note(message)
    return corpus


def compare_sizes(
    project: Project, sizes: str, monitor: Monitor, n_jobs: int | None = None
) -> SizeChoice:
    """Compare numbers of topics for a project's documents and settings. It is left unchanged.

    Args:
        sizes: The numbers as typed, such as "10, 20, 40". With none, a search picks them.
    """
    typed = split_words(*sizes.split())
    if not all(size.isdecimal() and len(size) < 10 for size in typed):
        raise SettingError(f"Give numbers of topics such as 10,20,40, not {sizes[:80]!r}.")
    estimator = estimator_of(project.model, n_jobs)
    return choose_k(project.corpus, estimator, [int(size) for size in typed] or None, monitor)
