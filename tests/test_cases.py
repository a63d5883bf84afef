"""Mishaps with documents, words and files, followed from `themery fit` to `themery infer`."""

import csv
import json
import random
import shutil
import unicodedata
from pathlib import Path

import pytest

from tests.cli import conftest as command_line
from tests.cli.conftest import rows_of, shares
from tests.reading.samples import delimited, pdf_file, word_file, workbook, zipped
from themery.project import Project

themery = command_line.themery
THEMES = list(command_line.THEMES.values())
FIT = "fit -o p -k 3 --threads 1"


def prose(count=30, themes=THEMES, glue=" and the "):
    rng = random.Random(0)
    return [glue.join(rng.choices(themes[n % len(themes)].split(), k=15)) for n in range(count)]


def save(name, content, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return name


def table(texts, name="posts.csv"):
    rows = [[f"{row:03}", text] for row, text in enumerate(texts)]
    return save(name, delimited([["id", "text"], *rows]))


def fitted_rows(themery, source, flags=""):
    """The fit's rows and notes. Inferring the same input must give those very rows."""
    notes = themery(f"{FIT} --overwrite {source} {flags}").err
    rows = rows_of(themery("export p documents"))
    assert rows_of(themery(f"infer p {source}")) == rows
    return rows, notes


def inferred(themery, texts):
    return rows_of(themery("infer p", table(texts, "new.csv")))


def vocabulary():
    return set(Project.open("p").model.vocabulary)


def test_documents_with_no_words_keep_their_rows_and_have_no_topic(themery):
    texts = ["", *prose(60), "   ", "the and of", "xylophonist"]
    rows, notes = fitted_rows(themery, table(texts))
    assert [row["id"] for row in rows] == [f"{row:03}" for row in range(64)]
    assert [at for at, row in enumerate(rows) if not row["topic"]] == [0, 61, 62, 63]
    assert "4 documents" in notes
    for topic in json.loads(themery("topics p --json").out):
        mean = sum(float(row[f"topic_{topic['id']}"]) for row in rows[1:61]) / 60
        assert topic["share"] == pytest.approx(mean, abs=1e-4)


@pytest.mark.parametrize(
    ("texts", "flags", "cause"),
    [
        ([], "", "no rows"),
        (["", " "], "", "empty"),
        (["the and", "of it"], "", "stop"),
        (prose(), "--min-docs 99", "min"),
    ],
)
def test_nothing_to_fit_is_explained(themery, texts, flags, cause):
    assert cause in themery(f"{FIT} {table(texts)} {flags}", status=1).err.partition("Error")[2]
    assert not Path("p").exists()


def test_new_documents_of_one_word_or_unknown_words_and_copies(themery):
    texts = prose()
    rows, notes = fitted_rows(themery, table([*texts, texts[0], texts[0]]))
    assert shares(rows[0]) == shares(rows[30]) == shares(rows[31]) and "2 documents" in notes
    new = inferred(themery, ["quasar nebula", "wheat", "rudder", "violin"])
    assert [row["topic"] for row in new] == ["", *(row["topic"] for row in rows[:3])]
    assert len({row["topic"] for row in new}) == 4


def test_ten_short_documents(themery):
    words = " ".join(THEMES).split()
    save("ten.txt", "\n".join(" ".join(words[at : at + 3]) for at in range(0, 30, 3)))
    assert "too little text" in themery("fit ten.txt -o p").err
    assert [row["tokens"] for row in rows_of(themery("export p documents"))] == ["3"] * 10


def test_a_theme_at_the_end_of_long_documents(themery):
    start, _, end = THEMES
    source = table([f"{start} " * (900 + n) + "\n\n" + f"{end} " * 20 for n in range(3)])
    whole, notes = fitted_rows(themery, source, "--sweeps 20")
    assert "split" in notes and [row["tokens"] for row in whole] == ["9200", "9210", "9220"]
    rolled_up, _ = fitted_rows(themery, source, "--sweeps 20 --split paragraphs")
    assert [row["id"] for row in rolled_up] == ["000", "001", "002"]
    assert [row["tokens"] for row in rows_of(themery("export p passages"))][1::2] == ["200"] * 3


def test_repeated_ids_are_named_and_need_declining_only_once(themery):
    rows = [[name, text] for name, text in zip(["007", "NA", "007"], prose(3), strict=True)]
    source = save("posts.csv", delimited([["id", "text"], *rows]))
    assert "'007', in rows 2, 4" in themery(f"{FIT} {source}", status=1).err
    numbered, _ = fitted_rows(themery, source, "--id none")
    assert [row["metadata_id"] for row in numbered] == ["007", "NA", "007"]


def test_dates_have_one_reading_and_a_blank_one_shifts_nothing(themery):
    rows = [list(row) for row in zip(["01/02/2024", "", "03/04/2024"], prose(3), strict=True)]
    source = save("posts.csv", delimited([["date", "text"], *rows]))
    assert "--date-format" in themery(f"{FIT} {source} --date date", status=1).err
    dated, notes = fitted_rows(themery, source, "--date-format %d/%m/%Y")
    assert [row["date"] for row in dated] == ["2024-02-01", "", "2024-04-03"]
    assert "'date' is blank in row 3" in notes


@pytest.mark.parametrize(
    ("themes", "glue"),
    [
        (["किसान खेती गेहूँ", "क्रिकेट खिलाड़ी गेंद", "संगीत गायक सितार"], " और "),
        (["விவசாயம் நெல் வயல்", "கப்பல் கடல் துறைமுகம்", "இசை பாடல் வீணை"], " மற்றும் "),
        (["ගොවිතැන කුඹුර සහල්", "ක්‍රිකට් ක්‍රීඩකයා පන්දුව", "සංගීතය ගායකයා ගීතය"], " සහ "),
        (["قمح حصاد تربة", "بحر ميناء شراع", "لحن طرب كمان"], " في "),
        (["小麦 农民 土壤", "港口 轮船 海洋", "音乐 钢琴 歌手"], "的"),
        (["農業 小麦 収穫", "港湾 船舶 航海", "音楽 ピアノ 歌手"], "との"),
        (["ข้าว เกษตร ปุ๋ย", "เรือ ทะเล เกาะ", "ดนตรี เพลง กลอง"], "และ"),
    ],
    ids=["hi", "ta", "si", "ar", "zh", "ja", "th"],
)
def test_any_script_gives_topics_of_whole_words(themery, themes, glue):
    rows, _ = fitted_rows(themery, table(prose(30, themes, glue)))
    assert vocabulary() == set(unicodedata.normalize("NFC", " ".join(themes)).split())
    assert len({(at % 3, row["topic"]) for at, row in enumerate(rows)}) == 3


def test_spellings_agree_and_markup_leaves_no_scraps(themery):
    scraps = "<br>I've don’t we'll &amp; http://example.org/a ana@example.org "
    themes = [*THEMES[:2], "café violin"]
    fitted_rows(themery, table([scraps + text for text in prose(30, themes)]), "--max-share 1")
    assert vocabulary() == set(" ".join(themes).split())
    new = inferred(themery, ["café", "cafe\u0301", "ＣＡＦÉ", "ca\u00adfé", "café’s"])
    assert all(row["tokens"] == "1" and shares(row) == shares(new[0]) for row in new)


def test_a_language_with_no_stop_list(themery):
    rng = random.Random(0)
    syllables = [consonant + vowel for consonant in "ptkmnlw" for vowel in "aiu"]
    words = ["".join(rng.choices(syllables, k=4)) for _ in range(600)]
    themes = [" ".join(words[at::3]) for at in range(3)]
    fitted_rows(themery, table(prose(90, themes, " ka nu ")), "--language qu --sweeps 30")
    assert vocabulary() <= set(words)


def test_a_file_as_people_save_it_gives_the_same_result(themery):
    body = [[f"{row:03}", f"Café, {text}"] for row, text in enumerate(prose(12))]
    rows = [["id", "text"], *body]
    clean, _ = fitted_rows(themery, save("clean.csv", delimited(rows)), "--sweeps 20")
    titled = [["Council survey"], [], ["ID", " Text "], *body[:5], ["", ""], *body[5:]]
    records = [json.dumps(dict(zip(rows[0], row, strict=True))) for row in body]
    for source in (
        save("a.csv", delimited(rows, ";", "\r\n"), "cp1252"),
        save("b.txt", delimited(rows, "\t", "\r"), "utf-16"),
        save("c.csv", "sep=|\n" + delimited(rows, "|"), "utf-8-sig"),
        save("d.csv", delimited(titled)),
        save("e.xlsx", workbook(About=[["Made in May"]], Posts=titled)),
        save("f.jsonl", "\n".join(records)),
        save("g.zip", zipped({"posts.csv": delimited(rows)})),
    ):
        found, _ = fitted_rows(themery, source, "--sweeps 20")
        # `row` is the place in the file, which a title or an empty row moves.
        assert [row | {"row": ""} for row in found] == [row | {"row": ""} for row in clean], source


def test_unreadable_files_in_a_folder_are_named_and_keep_their_rows(themery):
    first, second, third = prose(3)
    save("papers/a.pdf", pdf_file(first))
    save("papers/b.docx", b"cut short")
    save("papers/c.docx", word_file(second, "", third))
    save("papers/d.pdf", pdf_file())
    rows, notes = fitted_rows(themery, "papers", "--no-phrases")
    assert [row["tokens"] for row in rows] == ["15", "0", "30", "0"]
    assert "Could not read 2 files" in notes and "b.docx" in notes and "d.pdf" in notes


def test_formulas_and_escapes_stay_text(themery):
    hostile = "=SUM(A1) <script>\x1b[2J"
    rows = [[f"{hostile}{row}", hostile, hostile + text] for row, text in enumerate(prose(6))]
    save("posts.csv", delimited([["id", f"@{hostile}", "text"], *rows]))
    for line in (
        f"{FIT} posts.csv",
        "inspect posts.csv",
        "documents p",
        "infer p posts.csv -o a.csv",
    ):
        result = themery(line)
        assert "\x1b" not in result.out + result.err
    written = csv.reader(Path("a.csv").read_text("utf-8-sig").splitlines())
    assert not [cell for row in written for cell in row if cell.startswith(("=", "@"))]


def test_too_many_topics_are_refused_and_leave_nothing(themery):
    assert "10,000" in themery("fit -o p -k 70000", table(prose()), status=1).err
    assert not Path("p").exists()


@pytest.mark.parametrize("format", ["lda-c", "uci", "matrix-market", "mallet"])
def test_exported_counts_get_the_topics_of_their_texts(themery, format):
    rows, _ = fitted_rows(themery, table(["", *prose(), ""]), "--sweeps 20")
    themery(f"export p corpus -o counts --format {format}")
    again = rows_of(themery("infer p counts"))
    assert [row["tokens"] for row in again] == [row["tokens"] for row in rows]
    assert [row["topic"] for row in again] == [row["topic"] for row in rows]


def test_a_moved_project_works_until_it_is_damaged(themery):
    rows, _ = fitted_rows(themery, table(prose()), "--sweeps 20")
    shutil.move("p", "moved")
    shutil.move("posts.csv", "new.csv")
    assert rows_of(themery("infer moved new.csv")) == rows
    for file in Path("moved/data").iterdir():
        whole = file.read_bytes()
        file.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        result = themery("export moved documents --with-text", status=1)
        assert "damaged" in result.err and file.name in result.err and not result.out
        file.write_bytes(whole)
