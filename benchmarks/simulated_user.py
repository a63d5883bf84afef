"""A simulated user, who answers with each document's known class."""

from collections.abc import Iterator

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import SettingError
from themery.labelling.active_selection import DEFAULT
from themery.labelling.collection import Collection
from themery.labelling.learner import Learner


def starting_pair(collection: Collection, classes: Array, seed: int) -> list[int]:
    """Two random documents of different classes. A seed gives every rule the same two."""
    order = np.random.default_rng(seed).permutation(np.flatnonzero(collection.has_words))
    others = order[classes[order] != classes[order[:1]]]
    if not len(others):
        raise SettingError("A simulation needs documents of two classes or more.")
    return [int(order[0]), int(others[0])]


def simulate(
    collection: Collection,
    classes: Array,
    method: str = DEFAULT,
    *,
    n_labels: int = 100,
    seed: int = 0,
    start: list[int] | None = None,
) -> Iterator[Learner]:
    """The learner after each answer. A class is looked at only once its document is chosen."""
    rows = list(start or starting_pair(collection, classes, seed))
    numbers: dict[object, int] = {}
    while True:
        answers = [numbers.setdefault(name, len(numbers)) for name in classes[rows].tolist()]
        learner = Learner(collection, np.array(rows), np.array(answers), seed=seed)
        yield learner
        if len(rows) >= n_labels or (row := learner.choose(method)) is None:
            return
        rows.append(row)
