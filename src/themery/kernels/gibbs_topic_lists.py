"""Sparse document rows: each group lists its topics, so work does not grow with all the topics."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.gibbs_tables import TopicLists
from themery.kernels.jit import inline, kernel
from themery.kernels.simd import LANES, find


@inline
def place_of(lists: TopicLists, group: int, topic: int) -> int:
    """Where the topic stands in the group's list; the list's size or more if it is not there."""
    start, size = lists.starts[at(group)], np.int64(lists.sizes[at(group)])
    place = size
    for column in range(0, size, LANES):
        lane = find(lists.topics, start + column, topic)
        place = min(place, column + lane + size * (lane == LANES))
    return int(place)


@inline
def join(lists: TopicLists, counts: Array, group: int, topic: int, place: int) -> None:
    """Count one more token of the topic that stands, or will now stand, at this place."""
    entry = at(lists.starts[at(group)] + place)
    lists.sizes[at(group)] += place == lists.sizes[at(group)]
    lists.topics[entry] = topic
    counts[entry] += 1


@inline
def leave(lists: TopicLists, counts: Array, group: int, place: int) -> None:
    """Count one token fewer at this place. The list's last entry fills a gap."""
    start = lists.starts[at(group)]
    entry = at(start + place)
    counts[entry] -= 1
    # A branch here would often be mispredicted. With no gap, the entry is copied onto itself.
    emptied = counts[entry] == 0
    end = at(start + lists.sizes[at(group)] - 1)
    lists.sizes[at(group)] -= emptied
    source = end if emptied else entry
    lists.topics[entry], counts[entry] = lists.topics[source], counts[source]
    lists.topics[end] *= not emptied
    counts[end] *= not emptied


@kernel
def fill_lists(
    offsets: Array, groups: Array, topics: Array, lists: TopicLists, counts: Array
) -> None:
    for document in range(len(groups)):
        group = groups[document]
        for token in range(offsets[document], offsets[document + 1]):
            join(lists, counts, group, topics[token], place_of(lists, group, topics[token]))


@kernel
def sort_lists(lists: TopicLists, counts: Array, row: Array) -> None:
    """Put each list in topic order, which erases its history. `row` is zeros, before and after."""
    for group in range(len(lists.sizes)):
        entry = lists.starts[group]
        for listed in range(entry, entry + lists.sizes[group]):
            row[lists.topics[listed]] = counts[listed]
        for topic in range(len(row)):
            if row[topic]:
                lists.topics[entry] = topic
                counts[entry] = row[topic]
                row[topic] = 0
                entry += 1
