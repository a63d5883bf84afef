import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from themery import Corpus
from themery.core.errors import InputError, SettingError
from themery.text.languages.dictionaries import link_words

ROWS = [
    ("dog", "狗"),
    ("date", "日期"),
    ("Bank", "银行"),
    ("stock market", "股市"),
    ("unseen", "没"),
]
EXPECTED = {("dog", "狗"), ("date", "日期"), ("bank", "银行"), ("stock_market", "股市")}


def corpus_of(**texts):
    return Corpus.from_tokens([text.split() for text in texts.values()], language=list(texts))


CORPUS = corpus_of(
    en="dog dog date bank stock_market run english", zh="狗 日期 银行 股市 跑 猫 猫 中文"
)


def linked(dictionary, corpus=CORPUS, **more):
    pairs = link_words(dictionary, corpus, **more).pairs
    return {(corpus.vocabulary[one], corpus.vocabulary[other]) for one, other in pairs}


def lines(pattern, rows=ROWS):
    return "".join(pattern.format(*row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.txt", lines("{} {}").encode()),
        ("d.txt", lines("{1}  {0} 0.75").encode()),
        ("d.tsv", lines("{1}\t{0}\r").encode("utf-16")),
        ("d.txt", lines("{}\t{}, 甲; 乙").encode()),
        ("d.txt", lines("{} = {}").encode()),
        ("d.txt.gz", gzip.compress(lines("{}\t{}").encode(), mtime=0)),
        ("d.csv", ("English,Chinese\n" + lines('"{}","{}"')).encode("utf-8-sig")),
        ("d.csv", ("sep=;\nMy glossary;\n\n" + lines("{};{}")).encode()),
        ("d.csv", ("id,zh,en,note\n" + lines("7,{1},{0} (noun),run")).encode()),
        ("d.csv", ('# made today\n"stray,x\n' + lines("{}, {}")).encode()),
        ("d.csv", (lines("{},{}", ROWS[:2]) + lines("{1},{0}", ROWS[2:])).encode()),
        ("d.jsonl", lines('{{"a": "{}", "b": "{}"}}').encode()),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert linked(tmp_path / name) == EXPECTED


def test_a_workbook_keeps_its_first_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "d.xlsx") as workbook:
        workbook.add_worksheet().write(0, 0, "About")
        sheet = workbook.add_worksheet()
        for at, row in enumerate(ROWS):
            sheet.write_row(at + 2, 1, row)
    assert linked(str(tmp_path / "d.xlsx")) == EXPECTED


def test_cedict_gives_meanings_for_both_scripts(tmp_path):
    (tmp_path / "cedict_ts.u8").write_text(
        "# CC-CEDICT\n"
        "狗 狗 [gou3] /dog/CL:隻|只[zhi1]/\n"
        "銀行 银行 [yin2 hang2] /(finance) bank/\n"
        "股市 股市 [gu3 shi4] /the stock market/\n"
        "跑 跑 [pao3] /to run; to flee/\n"
        "貓 猫 [mao1] /see dog/surname Bank/cat, dog/\n",
        encoding="utf-8",
    )
    corpus = corpus_of(en="dog bank run the stock", zh="股市 狗 銀行 银行 跑 猫")
    expected = {("dog", "狗"), ("bank", "银行"), ("bank", "銀行"), ("run", "跑"), ("stock", "股市")}
    assert linked(tmp_path / "cedict_ts.u8", corpus) == expected


@pytest.mark.parametrize(
    "given",
    [
        ROWS,
        ROWS[::-1] * 2,
        dict(ROWS),
        {chinese: [english] for english, chinese in ROWS},
        set(ROWS),
        np.array(ROWS),
        [ROWS[:2], *ROWS[2:]],
        pl.DataFrame(ROWS, ["en", "zh"], orient="row"),
        pd.DataFrame(ROWS),
    ],
)
def test_pairs_in_any_container_and_order(given):
    assert np.array_equal(link_words(given, CORPUS).pairs, link_words(ROWS, CORPUS).pairs)
    assert linked(given) == EXPECTED


def test_coverage_and_unused_pairs_are_reported():
    links = link_words(ROWS, CORPUS)
    assert links.coverage == pytest.approx({"en": 5 / 7, "zh": 4 / 8})
    assert "unseen = 没" in links.notes[0]
    assert "71% in English, 50% in Chinese" in links.notes[1]


def test_entries_are_normalised_like_the_text():
    texts = ["The children visited the Soviet Union's café.", "Les enfants de l'URSS au bistro."]
    corpus = Corpus.from_texts(texts, language=["en", "fr"], lemmas=True, phrases=["soviet union"])
    pairs = [("CHILDREN", "enfants"), ("Soviet Union", "l’URSS"), ("cafe\u0301", "Bistro")]
    assert linked(pairs, corpus) == {
        ("child", "enfant"),
        ("soviet_union", "urss"),
        ("café", "bistro"),
    }


FILLER = [(f"en{number}", f"xx{number}") for number in range(1000)]


def test_a_whole_dictionary_reaches_inflected_words_and_caps_translations():
    corpus = corpus_of(en="dogs good", zh="狗 甲 甲 乙 乙 丙 丙 丁 丁 戊 戊 己")
    pairs = [("dog", "狗"), *(("good", word) for word in "己甲乙丙丁戊")]
    expected = {("dogs", "狗"), *(("good", word) for word in "甲乙丙丁戊")}
    assert linked(pairs + FILLER, corpus) == expected
    assert ("good", "己") in linked(pairs, corpus)


def test_pairs_are_added_to_a_file_and_removed_from_it(tmp_path):
    (tmp_path / "d.txt").write_text(lines("{}\t{}"), encoding="utf-8")
    pairs = linked([tmp_path / "d.txt", ("跑", "Run")], remove_pairs=[("狗", "DOG")])
    assert pairs == EXPECTED - {("dog", "狗")} | {("run", "跑")}


def test_words_spelt_alike_link_unless_they_are_false_friends():
    corpus = corpus_of(en="mexico chat cat obama", fr="Mexico chat obama méxico")
    names = {("mexico", "Mexico"), ("mexico", "méxico"), ("obama", "obama")}
    assert linked(None, corpus) == names | {("chat", "chat")}
    assert linked([("cat", "chat")], corpus) == names | {("cat", "chat")}
    assert linked(None, corpus, remove_pairs=[("chat", "chat")]) == names


def test_a_dictionary_is_not_read_backwards_where_that_happens_to_fit():
    english, french = ([f"{code}{number}" for number in range(200)] for code in "ef")
    corpus = corpus_of(en=" ".join([*english, "bras"]), fr=" ".join([*french, "arm"]))
    pairs = list(zip(english, french, strict=True))
    assert linked([*pairs, ("arm", "bras")], corpus) == set(pairs)


def test_a_glossary_of_three_languages():
    corpus = corpus_of(de="hund", en="dog", fr="chien")
    expected = {("hund", "dog"), ("hund", "chien"), ("dog", "chien")}
    assert linked([("chien", "dog", "Hund")], corpus) == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"dog\ncat\n", "no pair of words"),
        (b"# only a remark\n", "no pair of words"),
        (b"dog Hund\n", "English and Chinese. It begins: dog = Hund"),
        (b"%PDF-1.4", "is a pdf file"),
        (b"\xd0\xcf\x11\xe0 broken", "cannot be read as a workbook"),
    ],
)
def test_a_file_that_cannot_serve_says_why(tmp_path, content, words):
    (tmp_path / "d.txt").write_bytes(content)
    with pytest.raises(InputError, match=words):
        link_words(tmp_path / "d.txt", CORPUS)


@pytest.mark.parametrize("given", [3, [("dog",)], [("dog", None)], {"dog": 1}])
def test_what_is_no_dictionary_is_refused(given):
    with pytest.raises(SettingError, match="must be"):
        link_words(given, CORPUS)


def test_a_row_may_lack_one_of_three_languages():
    corpus = Corpus.from_tokens([["dog"], ["hund"], ["chien"]], language=["en", "de", "fr"])
    pairs = link_words([["dog", None, "chien"], ["dog", "hund", None]], corpus).pairs
    linked = {frozenset(corpus.vocabulary[word] for word in pair) for pair in pairs.tolist()}
    assert linked >= {frozenset(["dog", "chien"]), frozenset(["dog", "hund"])}
