"""Counting the contexts that hold two words of the same list."""

from themery.core.arrays import Array
from themery.kernels.jit import kernel


@kernel
def count_contexts(
    offsets: Array,
    words: Array,
    window: int,
    first_entry: Array,
    entries: Array,
    covered: Array,
    counts: Array,
) -> None:
    """Add each window that holds words `a` and `b` of a list to `counts[list, a, b]` or `[b, a]`.

    A token lies in a run of windows. Those of them that its word had not yet reached are new, and
    they are shared with another word as far as that word's own run has come. So the cost does not
    depend on the window, and a token of no list costs one look-up.

    Word `w` has the (list, place) pairs `entries[first_entry[w]:first_entry[w + 1]]`. `covered` is
    lists by places, and zero.
    """
    base = 0
    for document in range(len(offsets) - 1):
        tokens = words[offsets[document] : offsets[document + 1]]
        n_windows = max(len(tokens) - window + 1, 1)
        for position in range(len(tokens)):
            word = tokens[position]
            for entry in range(first_entry[word], first_entry[word + 1]):
                group, place = entries[entry, 0], entries[entry, 1]
                reached, row = covered[group], counts[group, place]
                start = max(base + max(position - window + 1, 0), reached[place])
                stop = base + min(position + 1, n_windows)
                if start < stop:
                    reached[place] = stop
                    for other in range(len(row)):
                        row[other] += max(reached[other] - start, 0)
        base += n_windows
