"""Where passages end in valid UTF-8. Text `r` is `text[offsets[r]:offsets[r + 1]]`.

`kinds` has these bits for each code point. A mark at a byte means that a passage ends before it.
"""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel

SPACE, PAGE_BREAK, ENDS_SENTENCE, ENDS_CLAUSE, IDEOGRAPHIC, SYLLABIC = 1, 2, 4, 8, 16, 32

_UNSPACED = IDEOGRAPHIC | SYLLABIC
_LONGEST_TAG, _LONGEST_CLAUSE = 300, 60
_FEED, _RETURN, _BLANK, _OPEN, _SLASH, _CLOSE, _B, _P, _R = b"\n\r </>bpr"
_LOWER_CASE = 32
_PARAGRAPH, _LINE = 1, 2


@inline
def _character(text: Array, place: int, kinds: Array) -> tuple[int, int]:
    """The kind of the character that starts here, and where the next one starts."""
    point = np.int64(text[at(place)])
    if point < 0x80:
        return kinds[at(point)], place + 1
    size = 2 if point < 0xE0 else 3 if point < 0xF0 else 4
    point &= 0x7F >> size
    for later in range(place + 1, place + size):
        point = point << 6 | text[at(later)] & 0x3F
    return kinds[at(point)], place + size


@inline
def _after(text: Array, place: int, end: int, kinds: Array, wanted: int, most: int) -> int:
    """The place after at most this many characters of the wanted kinds."""
    while place < end and most:
        kind, following = _character(text, place, kinds)
        if not kind & wanted:
            break
        place, most = following, most - 1
    return place


@inline
def _after_tag(text: Array, place: int, end: int) -> int:
    """The place after the tag that opens here, or after the bracket if it opens none."""
    length = 0
    for later in range(place + 1, end):
        byte = text[at(later)]
        if byte == _CLOSE:
            return later + 1
        length += byte & 0xC0 != 0x80
        if byte == _OPEN or length > _LONGEST_TAG:
            break
    return place + 1


@kernel
def mark_runs(text: Array, offsets: Array, kinds: Array, n_words: int, marks: Array) -> None:
    """Words are counted by spaces, or else by characters; a passage ends with its clause."""
    for row in range(len(offsets) - 1):
        place = offsets[row]
        end = offsets[row + 1]
        count = 0
        while place < end:
            kind, following = _character(text, place, kinds)
            if kind & SPACE:
                place = following
                continue
            unspaced = kind & _UNSPACED
            if unspaced:
                most = 2 if unspaced == IDEOGRAPHIC else 4
                place = _after(text, place, end, kinds, unspaced, most)
            while place < end and not unspaced:
                kind, following = _character(text, place, kinds)
                if kind & (SPACE | _UNSPACED):
                    break
                place = _after_tag(text, place, end) if text[at(place)] == _OPEN else following
            count += 1
            if count == n_words:
                if unspaced:
                    place = _after(text, place, end, kinds, _UNSPACED, _LONGEST_CLAUSE)
                    place = _after(text, place, end, kinds, ENDS_CLAUSE, 1)
                marks[place], count = 1, 0


@inline
def _is_tag(text: Array, place: int, end: int, first: int, second: int) -> bool:
    """Whether a tag that begins with these two characters, in either case, has room to be here."""
    return (
        place + 3 < end
        and text[place] == _OPEN
        and text[place + 1] | (_LOWER_CASE if first != _SLASH else 0) == first
        and text[place + 2] | _LOWER_CASE == second
    )


@inline
def _after_line_break(text: Array, place: int, end: int) -> int:
    """The place after the `<br>` that is here, or 0."""
    if not _is_tag(text, place, end, _B, _R):
        return 0
    place += 3
    place += text[place] == _BLANK
    place += place < end and text[place] == _SLASH
    return place + 1 if place < end and text[place] == _CLOSE else 0


@inline
def _after_paragraph_tag(text: Array, place: int, end: int, kinds: Array) -> int:
    """The place after the `</p>` or the pair of `<br>` that is here, or 0."""
    if _is_tag(text, place, end, _SLASH, _P) and text[place + 3] == _CLOSE:
        return place + 4
    place = _after_line_break(text, place, end)
    if not place:
        return 0
    return _after_line_break(text, _after(text, place, end, kinds, SPACE, end), end)


@kernel
def mark_paragraphs(text: Array, offsets: Array, kinds: Array, marks: Array) -> None:
    """With no blank line to go by, a line ends a paragraph unless it stops in mid-sentence."""
    for row in range(len(offsets) - 1):
        end = offsets[row + 1]
        first = place = _after(text, offsets[row], end, kinds, SPACE, end)
        # These describe the spaces since the last visible character, which was of the kind `last`.
        last, feeds, returns, pending, found = 0, 0, 0, 0, 0
        while place < end:
            kind, following = _character(text, place, kinds)
            byte = text[at(place)]
            if kind & SPACE and byte != _BLANK:
                feeds += byte == _FEED
                returns = 0 if byte == _FEED else returns + (byte == _RETURN)
                if feeds > 1 or returns > 1 or kind & PAGE_BREAK:
                    pending |= _PARAGRAPH
                if feeds + returns and last & ENDS_SENTENCE:
                    pending |= _LINE
            elif not kind & SPACE:
                if pending:
                    marks[place] |= pending
                    found |= pending
                last = kind
                feeds = 0
                returns = 0
                pending = 0
                closed = _after_paragraph_tag(text, place, end, kinds) if byte == _OPEN else 0
                if closed:
                    following, marks[closed], found = closed, _PARAGRAPH, _PARAGRAPH
            place = following
        if found & _PARAGRAPH:
            for place in range(first, end):
                marks[at(place)] &= _PARAGRAPH


@kernel
def trim(text: Array, cuts: Array, kinds: Array, out: Array, sizes: Array, starts: Array) -> None:
    """Copy what lies between each two cuts to `out`, without the spaces at either end.

    `sizes` gets the bytes of each, and `starts` the number of characters before it in `text`.
    """
    n_out = n_characters = 0
    for number in range(len(cuts) - 1):
        first = _after(text, cuts[number], cuts[number + 1], kinds, SPACE, len(text))
        end = last = cuts[number + 1]
        while last > first:
            last -= 1
            if text[last] & 0xC0 != 0x80:
                if not _character(text, last, kinds)[0] & SPACE:
                    break
                end = last
        for place in range(cuts[number], first):
            n_characters += text[at(place)] & 0xC0 != 0x80
        starts[number], sizes[number] = n_characters, end - first
        for place in range(first, cuts[number + 1]):
            n_characters += text[at(place)] & 0xC0 != 0x80
        for place in range(end - first):
            out[at(n_out + place)] = text[at(first + place)]
        n_out += end - first
