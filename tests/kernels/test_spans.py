import numpy as np
import pytest

from themery.core.arrays import offsets_of
from themery.kernels.text_spans import find_in_turn


def code_points(text):
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


@pytest.mark.parametrize("reach", [3, 8, 400])
def test_words_are_found_where_python_finds_them(reach):
    rng, words = np.random.default_rng(reach), ["a", "ab", "😀b", "bba", "", "z"]
    text, ids = "".join(rng.choice(list("ab😀 "), 400)), rng.integers(6, size=150, dtype=np.int32)
    expected, position = [], 0
    for word in map(words.__getitem__, ids):
        if (start := text.find(word, position, position + reach)) >= 0:
            position = start + len(word)
        expected.append([start if start >= 0 else position, position])

    starts, spans = offsets_of(np.array(list(map(len, words)))), np.empty((len(ids), 2), np.int64)
    find_in_turn(code_points(text), code_points("".join(words)), starts, ids, reach, spans)
    assert spans.tolist() == expected
