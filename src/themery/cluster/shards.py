"""Work on independent pieces of an input, done here or by a cluster's workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from themery.runtime.monitor import Monitor

Result = TypeVar("Result")


@dataclass(frozen=True)
class Shards:
    """`client` is a Dask client, or None to work in this process."""

    client: Any = None
    monitor: Monitor = field(default_factory=Monitor)

    def map(
        self, function: Callable[..., Result], tasks: Iterable[Any], *shared: Any
    ) -> Iterator[Result]:
        """`function(task, *shared)` for each task in order, with only a few held at a time."""
        if self.client is None:
            return (function(task, *shared) for task in tasks)
        from themery.cluster.tasks import mapped

        return mapped(self.client, function, tasks, *shared)


@contextmanager
def sharded(cluster: Any, monitor: Monitor | None) -> Iterator[Shards]:
    """`cluster` is None, a Dask client or a scheduler's address."""
    if cluster is None:
        yield Shards(None, monitor or Monitor())
        return
    from themery.cluster.connection import connected

    with connected(cluster) as client:
        yield Shards(client, monitor or Monitor())
