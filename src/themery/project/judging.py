"""The results of costly checks, kept in a project so that nobody has to refit to see them."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from themery.analysis.intrusion import model_key
from themery.analysis.stability import SEEDS, Stability, stability
from themery.analysis.warnings import TopicWarning, topic_warnings
from themery.core.corpus import Corpus
from themery.runtime.monitor import Monitor
from themery.store import Tables

if TYPE_CHECKING:
    from themery.analysis.likelihood import HeldOutScore
    from themery.project.project import Project

_CHECKS, _HELD_OUT = "checks", "held_out"


def check_stability(
    project: "Project",
    seeds: int = SEEDS,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
) -> Stability:
    """Fit again with other seeds, and keep what they found."""
    found = stability(project.model, project.corpus, seeds, n_jobs, monitor)
    with project.store.writing() as tables:
        tables.put(_CHECKS, "stability", {"model": model_key(project.model), **asdict(found)})
    return found


def kept_stability(project: "Project") -> Stability | None:
    """The last check. After an edit it still tells which of the present topics were found again,
    but its distances and NMI, which were those of other topics, are left out."""
    with project.store.reading() as tables:
        kept = tables.rows(_CHECKS).get("stability")
    if kept is None:
        return None
    if kept.pop("model") != model_key(project.model):
        kept |= {"topics": [], "nmi": None}
    return Stability(**kept)


def purge_stability(tables: Tables, key: str) -> None:
    """Erase a check of any topics but those with this `model_key`: it holds their words."""
    kept = tables.rows(_CHECKS).get("stability")
    if kept is not None and kept["model"] != key:
        tables.delete(_CHECKS, "stability")


def project_warnings(project: "Project") -> dict[int, list[TopicWarning]]:
    """Every topic's warnings, with those of the stability check if one was ever run."""
    return topic_warnings(project.model, project.corpus, kept_stability(project))


def check_held_out(
    project: "Project",
    test: Corpus | None = None,
    method: str = "completion",
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
) -> "HeldOutScore":
    """`analysis.likelihood.held_out`, kept for the topics as they stand."""
    from themery.analysis.likelihood import held_out

    score = held_out(project.model, project.corpus, test, method, n_jobs, monitor)
    with project.store.writing() as tables:
        tables.put(_HELD_OUT, model_key(project.model), asdict(score))
    return score


def kept_held_out(project: "Project", key: str | None = None) -> "HeldOutScore | None":
    """The last score of the topics as they stand, or of those with this `model_key`."""
    with project.store.reading() as tables:
        kept = tables.rows(_HELD_OUT).get(key or model_key(project.model))
    if kept is None:
        return None
    from themery.analysis.likelihood import HeldOutScore

    return HeldOutScore(**kept)
