"""Passages are cut where the rules, written as regular expressions, say."""

import random
import re
from itertools import pairwise

import polars as pl
import pytest

from themery.core.documents import Documents
from themery.core.sizes import SIZES
from themery.text.languages.scripts import HAN, KANA, SOUTHEAST_ASIAN, UNSPACED
from themery.text.passages import split_documents

BLANK_LINE = r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|[\f\u2029]|(?i:</p>|<br ?/?>\s*<br ?/?>)"
AFTER_SENTENCE = rf"(?<=[.!?:。！？…।؟\"'”’»)」{SOUTHEAST_ASIAN}])[^\S\r\n]*[\r\n]"
SPACED_WORD = rf"(?:[^\s<{UNSPACED}]+|<[^<>]{{0,300}}>|<)+"
WORD = rf"[{HAN}{KANA}]{{1,2}}|[{SOUTHEAST_ASIAN}]{{1,4}}|{SPACED_WORD}"
CLAUSE = rf"(?:(?<=[{UNSPACED}])[{UNSPACED}]{{0,60}}[。，、！？]?)?"

SCRAPS = [
    *" " * 6,
    *"\n\n\n\r\r\t\f\x1c\x85\xa0\u2028\u2029\u3000\0.!»。，<>/aé😀中の𠀀กเ\U0010ffff",
    *("\r\n", "word", "<br>", "<BR />", "<br/>", "<br ", "</p>", "</P>", "<\x0fp>", "</p", "<a b>"),
    *("中" * 61, "ภาษาไทย", f"<{'é' * 298} ", "x>"),
]


def expected(text, split):
    if split == "paragraphs":
        pattern = BLANK_LINE if re.search(BLANK_LINE, text.strip()) else AFTER_SENTENCE
    else:
        pattern = rf"(?:\s*(?:{WORD})){{1,{split}}}{CLAUSE}"
    cuts = [0, *(match.end() for match in re.finditer(pattern, text)), len(text)]
    parts = [(end, text[start:end].lstrip()) for start, end in pairwise(cuts)]
    return [(end - len(part), part.rstrip()) for end, part in parts if part] or [(0, "")]


def found(texts, split):
    documents = Documents(pl.int_range(len(texts), eager=True), pl.Series(texts, dtype=pl.String))
    cut, parents = split_documents(documents, split)
    return list(zip(cut.ids, parents.rows, parents.starts, cut.texts, strict=True))


@pytest.mark.parametrize("split", ["paragraphs", 1, 2, 5])
def test_any_text_is_cut_by_the_rules(monkeypatch, split):
    monkeypatch.setattr(SIZES, "tokenize_task_bytes", 100)
    rng = random.Random(0)
    kinds = (rng.sample(SCRAPS, rng.randint(2, 12)) for _ in range(3000))
    texts = ["".join(rng.choices(own, k=rng.randrange(25))) for own in kinds]
    assert found(texts, split) == [
        (f"{row}#{number}", row, *passage)
        for row, text in enumerate(texts)
        for number, passage in enumerate(expected(text, split), 1)
    ]


@pytest.mark.parametrize("split", ["paragraphs", 10**6])
def test_nothing_and_little_to_cut(split):
    assert found([], split) == []
    assert found([""], split) == [("0#1", 0, 0, "")]
    assert found([" a b "], split) == [("0#1", 0, 1, "a b")]
