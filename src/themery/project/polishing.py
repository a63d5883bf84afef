"""Polishing a project's anchor model, as a revision that can be undone."""

from typing import Any

from themery.core.model import TopicModel
from themery.project.project import Project
from themery.runtime.monitor import Monitor


def polish_project(
    project: Project,
    *,
    base: int | None = None,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> TopicModel:
    """Replace the anchor model by a Gibbs model with the same topics. `settings` are `LDA`'s."""
    from themery.steering.anchored_polish import polish

    model = polish(project.model, project.corpus, n_jobs=n_jobs, monitor=monitor, **settings)
    project.commit(model, {"action": "polish", "text": "Polish by Gibbs sampling"}, base=base)
    return model
