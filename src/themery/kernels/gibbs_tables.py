"""The arrays that the Gibbs kernels work on, in bundles. Every table is flat, in padded rows."""

from typing import NamedTuple

from themery.core.arrays import Array

# The most tokens that the dense kernel draws at once.
BATCH = 16


class Tokens(NamedTuple):
    """One entry for each token, in the order in which they are visited."""

    words: Array
    groups: Array  # The row of document counts: a document's own, or one that linked ones share.
    topics: Array
    routes: Array  # Which of its word's routes the token takes. Empty when no word has a choice.
    batch_sizes: Array  # At the first token of each batch, the batch's length.


class Counts(NamedTuple):
    """The sampler's state, as one cell sees it."""

    groups: Array  # A row of topic counts for each group, or the counts of its `TopicLists`.
    edges: Array  # A row for each edge. A word's own edge has the word's id.
    totals: Array  # This cell's copy of the row of the root that its plain words hang from.
    total_priors: Array  # Vβ for each topic; infinite in the padding, which so has no weight.
    alpha: Array
    occupied: Array  # For each edge, a bit for each vector of its row. A clear one means all zeros.


class TopicLists(NamedTuple):
    """Sparse rows: for each group, just the topics that it has. Unused places hold topic 0."""

    starts: Array
    sizes: Array
    topics: Array


class RouteTables(NamedTuple):
    """How words are generated when some have more than their own edge; see `Routes`."""

    first_route: Array
    route_weights: Array
    first_step: Array
    step_edges: Array
    edge_nodes: Array
    edge_priors: Array
    edge_boost_rows: Array
    boosts: Array  # Rows to add to an edge's prior. Row 0 is zeros.
    word_mask_rows: Array
    group_mask_rows: Array
    masks: Array  # Rows with 0 for each banned topic. Row 0 is ones.
    node_counts: Array  # After the nodes come the cells' copies of the roots.
    node_priors: Array
    n_roots: int
