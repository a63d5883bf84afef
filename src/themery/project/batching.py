"""New documents a batch at a time, and the progress through them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from themery.core import batches
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.runtime.monitor import Monitor

_STAGE = "Finding the topics"


class ByBatch(Monitor):
    """Progress through the whole input. Within a batch it stands still, but can be cancelled."""

    def __init__(self, listener: Monitor) -> None:
        self._listener = listener
        self._last = (_STAGE, 0, 0)
        self._still = False

    def note(self, message: str) -> None:
        self._listener.note(message)

    def advance(self, stage: str, done: int, total: int) -> None:
        self._last = self._last if self._still else (stage, done, total)
        self._listener.advance(*self._last)

    @contextmanager
    def standing_still(self) -> Iterator[None]:
        self._still = True
        try:
            yield
        finally:
            self._still = False


def with_work_options(
    model: TopicModel, options: Mapping[str, Any], n_jobs: int | None, monitor: Monitor | None
) -> Mapping[str, Any]:
    """Reading is the slow step for pictures, so there it takes the threads and the monitor."""
    return (
        {**options, "n_jobs": n_jobs, "monitor": monitor} if "pictures" in model.recipe else options
    )


def batches_like(
    model: TopicModel, source: Any, monitor: Monitor, cluster: Any, options: Mapping[str, Any]
) -> Iterator[Corpus]:
    """The source in the model's words. With more topics, a batch has fewer documents."""
    from themery.inference.new_documents import matched_to, read_for
    from themery.text import read_like_in_batches

    if isinstance(source, Corpus):
        for rows, batch in batches.in_batches(matched_to(model, source), model.n_topics):
            monitor.advance(_STAGE, rows.start, len(source))
            yield batch
    elif "pictures" in model.recipe:
        yield read_for(model, source, **options)
    else:
        most = max(1, SIZES.document_batch_cells // model.n_topics)
        yield from read_like_in_batches(
            source,
            model.recipe,
            model.vocabulary,
            most,
            cluster=cluster,
            monitor=monitor,
            **options,
        )
