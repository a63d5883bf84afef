"""Documents' weights that are saved some time after the edit that changed them.

Such an edit's revision has its `Reach` in place of `doc_weights`, and its record has `refresh`: the
numbers of the revisions before and after the edit. The table `weights` gets a row, under the second
number, when they have been found. Until then, whoever reads them finds them again.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from themery.core.model import TopicModel
from themery.store.deltas import Deltas
from themery.store.files import Files
from themery.store.values import Values, topic_orders, weight_arrays

TABLE = "weights"

Row = dict[str, Any]


def read_weights(files: Files, rows: Mapping[int, Row], number: int) -> Values:
    return Deltas(**rows[number][TABLE]).read(files, rows, TABLE)


def write_weights(files: Files, rows: Mapping[int, Row], number: int, model: TopicModel) -> Row:
    """The row for revision `number`, whose files patch those of the latest row before it."""
    earlier = max((each for each in rows if each < number), default=None)
    if earlier is None:
        chains = Deltas().extended(files, number, {}, weight_arrays(model), {})
    else:
        old = read_weights(files, rows, earlier)
        orders = topic_orders(rows[earlier]["topic_ids"], model.topic_ids)
        chains = Deltas(**rows[earlier][TABLE])
        chains = chains.extended(files, number, old, weight_arrays(model), orders)
    return {TABLE: asdict(chains), "topic_ids": model.topic_ids}
