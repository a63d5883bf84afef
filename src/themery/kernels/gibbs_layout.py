"""Putting tokens in the order in which the Gibbs kernels visit them."""

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import kernel


@kernel
def sort_tokens(
    documents: Array,
    groups: Array,
    offsets: Array,
    words: Array,
    free: Array,
    key_rows: Array,
    keys: Array,
    cursors: Array,
    order: Array,
    ordered_groups: Array,
) -> None:
    """One pass of a counting sort of these documents' free tokens, by `keys[key_row, word]`.

    With an empty `order` it only counts, into `cursors`. An empty `free` frees every token.
    """
    for document in documents:
        document_keys = keys[key_rows[document]]
        for token in range(offsets[document], offsets[document + 1]):
            if len(free) == 0 or free[at(token)]:
                key = at(document_keys[at(words[at(token)])])
                if len(order):
                    order[at(cursors[key])] = token
                    ordered_groups[at(cursors[key])] = groups[document]
                cursors[key] += 1


@kernel
def form_batches(
    groups: Array,
    words: Array,
    group_room: Array,
    word_room: Array,
    cursors: Array,
    order: Array,
    batch_sizes: Array,
) -> None:
    """Deal word-sorted tokens into batches that take no more of a group or word than its room.

    The tokens are cut into as many stripes as `cursors` has places, and a batch takes the next
    token of each. So a batch's words differ, yet each word's row stays in the cache.
    """
    count, stripes = len(words), len(cursors)
    for stripe in range(stripes):
        cursors[stripe] = count * stripe // stripes
    done = 0
    while done < count:
        first = done
        for stripe in range(stripes):
            token = at(cursors[stripe])
            if cursors[stripe] * stripes + stripes > count * (stripe + 1):
                continue
            group, word = at(groups[token]), at(words[token])
            if group_room[group] and word_room[word]:
                group_room[group] -= 1
                word_room[word] -= 1
                order[at(done)] = token
                cursors[stripe] += 1
                done += 1
        batch_sizes[first] = done - first
        for member in range(first, done):
            token = at(order[at(member)])
            group_room[at(groups[token])] += 1
            word_room[at(words[token])] += 1
