"""Building count tables from assignments, and summarising them."""

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.gibbs_tables import TopicLists
from themery.kernels.jit import kernel
from themery.kernels.simd import LANES, count_below, fill, load


@kernel
def count_words(words: Array, topics: Array, table: Array) -> None:
    for token in range(len(words)):
        table[at(words[token]), at(topics[token])] += 1


@kernel
def count_groups(offsets: Array, groups: Array, topics: Array, table: Array) -> None:
    for document in range(len(groups)):
        row = table[groups[document]]
        for token in range(offsets[document], offsets[document + 1]):
            row[at(topics[at(token)])] += 1


@kernel
def sum_roots(edges: Array, edge_nodes: Array, totals: Array) -> None:
    """Add each edge that hangs from a root to that root's row of `totals`."""
    for edge in range(len(edges)):
        if edge_nodes[edge] < len(totals):
            counts, row = edges[edge], totals[edge_nodes[edge]]
            for topic in range(len(row)):
                row[at(topic)] += counts[at(topic)]


@kernel
def tally_rows(table: Array, rows: Array, histogram: Array, large: Array) -> int:
    """Add 1 to `histogram[count, topic]` for each count in these rows. Zeros may be left out.

    Counts past the histogram are listed in `large`, as (count, topic); their number is returned.
    """
    listed = 0
    for row in rows:
        counts = table[row]
        for column in range(0, histogram.shape[1], LANES):
            if count_below(fill(0), load(counts, column)) == 0:
                continue
            for topic in range(column, min(column + LANES, histogram.shape[1])):
                count = counts[at(topic)]
                if count < len(histogram):
                    histogram[at(count), at(topic)] += 1
                else:
                    large[listed, 0], large[listed, 1] = count, topic
                    listed += 1
    return listed


@kernel
def tally_lists(lists: TopicLists, counts: Array, histogram: Array, large: Array) -> int:
    """`tally_rows` for sparse rows."""
    listed = 0
    for group in range(len(lists.sizes)):
        for entry in range(lists.starts[group], lists.starts[group] + lists.sizes[group]):
            count, topic = counts[entry], lists.topics[entry]
            if topic >= histogram.shape[1]:
                continue
            if count < len(histogram):
                histogram[count, topic] += 1
            else:
                large[listed, 0], large[listed, 1] = count, topic
                listed += 1
    return listed
