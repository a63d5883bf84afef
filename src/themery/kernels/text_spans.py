"""Where a text's tokens stand in it."""

from themery.core.arrays import Array
from themery.kernels.jit import kernel


@kernel
def find_in_turn(
    text: Array, letters: Array, word_starts: Array, words: Array, reach: int, spans: Array
) -> None:
    """The start and end of each word, sought within `reach` of the end of the one before.

    Word `w` is `letters[word_starts[w]:word_starts[w + 1]]`. One not found gets an empty span.
    """
    position = 0
    for token in range(len(words)):
        first = word_starts[words[token]]
        length = word_starts[words[token] + 1] - first
        spans[token, 0] = position
        for start in range(position, min(position + reach, len(text)) - length + 1):
            same = 0
            while same < length and text[start + same] == letters[first + same]:
                same += 1
            if same == length:
                spans[token, 0], position = start, start + length
                break
        spans[token, 1] = position
