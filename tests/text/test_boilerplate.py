import polars as pl
import pytest

import themery
from tests.text.samples import all_tokens, prose
from themery.text import read_like, token_spans
from themery.text.cleaning.boilerplate import without_boilerplate
from themery.text.spans import search_words

OWN = prose(60)
DISCLAIMER = "This message is confidential, and meant only for its addressée and nobody else."


def read(texts, **options):
    return themery.read(texts, language="en", phrases=False, max_share=1, min_docs=1, **options)


def test_a_disclaimer_leaves_the_model_but_not_the_text():
    texts = [f"{DISCLAIMER} {text}" if row % 3 else text for row, text in enumerate(OWN)]
    corpus = read(texts)
    assert all_tokens(corpus) == all_tokens(read(OWN))
    assert corpus.documents.texts.to_list() == texts
    assert corpus.sources["source"][-1] == f"boilerplate: {DISCLAIMER}"
    assert "confidential" not in str(corpus.recipe)
    assert "confidential" in search_words(texts[1], corpus.recipe)
    spans = token_spans(texts[1], corpus.recipe, corpus.vocabulary)
    assert [texts[1][start:end] for start, end, _ in spans] == corpus.tokens(1)
    assert "confidential" in read(texts, keep_boilerplate=True).vocabulary


def test_new_documents_lose_it_too():
    corpus = read([*(f"{text} {DISCLAIMER}" for text in OWN), "Confidential papers."])
    new = read_like(
        [DISCLAIMER.upper().replace("É", "é"), "Confidential!"], corpus.recipe, corpus.vocabulary
    )
    assert all_tokens(new) == [[], ["confidential"]]


def test_copyright_lines_and_placeholders():
    texts = [f"{text} © {1990 + row} Press{chr(97 + row % 26)}." for row, text in enumerate(OWN)]
    corpus = read([*texts, "[deleted]", "[deleted]"])
    assert all_tokens(corpus) == [*all_tokens(read(OWN)), [], []]


def test_running_heads_within_one_document():
    lines = [f"{line}." for text in OWN[:12] for line in text.split(". ")]
    pages = ["\n".join(lines[start : start + 24]) for start in range(0, 120, 24)]
    headed = [f"Harbour Studies, page {number}\n{page}" for number, page in enumerate(pages)]
    assert all_tokens(read(["\n\n".join(headed)])) == all_tokens(read(["\n\n".join(pages)]))


@pytest.mark.parametrize(
    "texts",
    [
        OWN,
        [f"To amend the Internal Revenue Code of 1986 for {text[:30]}" for text in OWN],
        [*OWN, *["The tickets are far too expensive."] * 30],
        [*OWN, *(f"{text[:60]}. {OWN[0]}" for text in OWN[1:9])],
        [f"{text}\nThe staff were friendly." for text in OWN[:9]]
        + [f"Friendly staff were there, {text}" for text in OWN[9:]],
    ],
    ids=["nothing repeats", "stock phrase", "common answer", "copies", "common remark"],
)
def test_what_carries_meaning_stays(texts):
    assert read(texts).recipe["boilerplate"] == []


def test_stored_hashes_keep_their_meaning():
    value = 0xCBF29CE484222325
    for byte in b"allrightsreserved":
        value = (value ^ byte) * 0x100000001B3 % 2**64
    texts = pl.Series(["Café. All rights reserved, 2024! Yes", ""])
    assert without_boilerplate(texts, [value >> 11]).to_list() == [f"Café. {' ' * 26} Yes", ""]


def spanned(corpus, row):
    text = corpus.documents.texts[row]
    return [
        text[start:end] for start, end, _ in token_spans(text, corpus.recipe, corpus.vocabulary)
    ]


def test_words_broken_at_a_lines_end_are_whole():
    corpus = read(["The capt-\nain left the har- \n bour late.", "A captain, a harbour."])
    assert corpus.tokens(0) == ["captain", "left", "harbour", "late"]
    assert spanned(corpus, 0) == ["capt-\nain", "left", "har- \n bour", "late"]
    assert read(["A steam-\ndriven ferry.", "Steam."]).tokens(0) == ["steam", "driven", "ferry"]


def test_colour_codes_are_not_words():
    corpus = read(["\x1b[1;32mferry\x1b[0m harbour", "\\033[31mferry"])
    assert all_tokens(corpus) == [["ferry", "harbour"], ["ferry"]]
    assert spanned(corpus, 0) == ["ferry", "harbour"]


def test_letter_spaced_chinese_is_cut_into_words():
    texts = [" ".join("医院的医生很耐心。"), " ".join("港口的乘客在医院。")]
    corpus = themery.read(texts, language="zh", min_docs=1, max_share=1)
    assert corpus.tokens(0) == ["医院", "医生", "耐心"]
    assert spanned(corpus, 0) == ["医 院", "医 生", "耐 心"]
