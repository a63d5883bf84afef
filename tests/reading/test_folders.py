import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reading.samples import contents, noted, pdf_file, seeded, texts, word_file, zipped
from themery.core.errors import InputError
from themery.reading import read_input

PAGE = (
    "<html><head><title>Menu</title><style>p {}</style></head><body><nav>Home</nav><h1>Tea</h1>"
    "<p>Fish &amp;\n <b>ch</b>ips<br>today</p><script>alert(1)</script><table><td>a<td>b</table>"
)


@pytest.fixture(scope="module")
def files():
    return {
        "news/10.txt": "Ten café".encode("utf-16"),
        "news/2.TXT": b"Two\r\nlines",
        "news/old/54321": b"No extension",
        "note.md.gz": gzip.compress(b"# Packed"),
        "page.html": PAGE.encode(),
        "paper.pdf": pdf_file("Roses need water"),
        "report.docx": word_file("Before", "In a table", "After"),
        ".DS_Store": b"\0",
        "~$report.docx": b"\0",
    }


EXPECTED = (
    [
        "news/2.TXT",
        "news/10.txt",
        "news/old/54321",
        "note.md.gz",
        "page.html",
        "paper.pdf",
        "report.docx",
    ],
    [
        "Two\nlines",
        "Ten café",
        "No extension",
        "# Packed",
        "Tea\n\nFish & chips today\n\na b",
        "Roses need water",
        "Before\n\nIn a table\n\nAfter",
    ],
    {"folder": ["news", "news", "news/old", None, None, None, None]},
)


def test_a_folder_of_every_kind(saved, tmp_path, files):
    for name, content in files.items():
        saved(content, name)
    assert contents(read_input(tmp_path)) == EXPECTED


@pytest.mark.parametrize("top", ["", "corpus/"])
def test_a_zip_file_reads_like_its_folder(saved, files, top):
    members = {top + name: content for name, content in files.items()} | {"__MACOSX/a.txt": b"\0"}
    assert contents(read_input(saved(zipped(members), "a.zip"))) == EXPECTED


def test_unreadable_scanned_and_other_files_are_named_and_counted(saved, tmp_path):
    saved("Fine", "a.txt")
    saved(pdf_file(), "scan.pdf")
    saved(b"cut short", "broken.docx")
    saved(b"\x89PNG", "photo.png")
    reading = read_input(tmp_path)
    assert contents(reading)[:2] == (["a.txt", "broken.docx", "scan.pdf"], ["Fine", "", ""])
    for part in (
        "Could not read 2 files",
        "'broken.docx'",
        "'scan.pdf' has no text",
        "1 file of other",
        "'photo.png'",
    ):
        assert part in noted(reading)


def test_a_folder_with_nothing_to_read(saved, tmp_path):
    with pytest.raises(InputError, match="it has no files"):
        read_input(tmp_path)
    saved("Some words", "a.pos")
    with pytest.raises(InputError, match=r"only 'a.pos'"):
        read_input(tmp_path)
    assert texts(read_input(tmp_path, format="text")) == ["Some words"]
    saved(pdf_file(), "scan.pdf")
    with pytest.raises(InputError, match=r"No file .* can be read.*has no text"):
        read_input(tmp_path)


def test_a_zipped_table_is_read_as_a_table(saved):
    path = saved(zipped({"README.md": "About", "posts.csv": "id,text\na,one two\n"}), "a.zip")
    reading = read_input(path)
    assert contents(reading) == (["a"], ["one two"], {})
    assert "README.md" in noted(reading)


def test_a_zip_member_cannot_write_outside(saved, tmp_path):
    path = saved(zipped({"../out.txt": "one", "in.txt": "two"}), "inner/a.zip")
    assert contents(read_input(path))[:2] == (["../out.txt", "in.txt"], ["one", "two"])
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_many_text_files_are_documents_and_a_few_are_lines(saved):
    paths = [saved("one two\nthree four", f"{n}.txt") for n in range(4)]
    assert len(read_input(paths).documents) == 4
    assert texts(read_input(paths[:2])) == ["one two", "three four"] * 2
    assert texts(read_input(paths[:2], format="text")) == ["one two\nthree four"] * 2
    like = read_input(paths[0].parent).documents.columns
    assert texts(read_input(paths[0], like=like)) == ["one two\nthree four"]


def test_two_folders_with_the_same_file_names(saved, tmp_path, monkeypatch):
    saved("good", "pos/1.txt")
    saved("bad", "neg/1.txt")
    monkeypatch.chdir(tmp_path)
    expected = (["pos/1.txt", "neg/1.txt"], ["good", "bad"], {"source": ["pos", "neg"]})
    assert contents(read_input(["pos", "neg"])) == expected


@seeded
@given(
    st.lists(
        st.tuples(st.sampled_from(["p", "div", "li", "h2"]), st.text("abé中", min_size=1)),
        max_size=6,
    )
)
def test_html_blocks_never_run_together(saved, blocks):
    path = saved("<body>" + "".join(f"<{tag}>{text}</{tag}>" for tag, text in blocks), "a.html")
    assert texts(read_input(path, encoding="utf-8")) == ["\n\n".join(text for _, text in blocks)]


def test_a_file_is_what_its_bytes_say_whatever_its_name(saved, tmp_path):
    saved(pdf_file("Roses need water"), "attachment")
    saved(word_file("One", "two", "three"), "letter.txt")
    saved(r"{\rtf1\ansi Hello}", "memo.txt")
    saved(zipped({"a.txt": "Packed"}), "more")
    reading = read_input(tmp_path)
    assert texts(reading) == ["Roses need water", "One\n\ntwo\n\nthree", "Hello", ""]
    assert "'more' is not one" in noted(reading)


def test_details_beside_each_document_do_not_take_its_place(saved, tmp_path):
    for name in ("one", "two"):
        saved(pdf_file(f"Report {name}"), f"{name}.pdf")
        saved('{"title": "A report"}', f"{name}.json")
    assert texts(read_input(tmp_path)) == ["Report one", "Report two"]


def test_a_table_beside_its_description_is_still_read(saved, tmp_path):
    saved("id,text\na,one two\n", "posts.csv")
    saved("About the posts", "posts.txt")
    assert texts(read_input(tmp_path)) == ["one two"]


@pytest.mark.parametrize(("name", "encoding"), [("报告", "utf-8"), ("résumé", "cp437")])
def test_names_in_a_zip_file_that_states_no_encoding(saved, name, encoding):
    archive = zipped({"xxxxxx.txt": "Words"}).replace(b"xxxxxx", name.encode(encoding))
    assert contents(read_input(saved(archive, "a.zip")))[0] == [f"{name}.txt"]


def test_a_project_is_not_documents(saved, tmp_path):
    saved("Words", "a.txt")
    saved("", "unfinished/themery.lock")
    assert "themery.lock" not in noted(read_input(tmp_path))
    with pytest.raises(InputError, match="is a Themery project"):
        read_input(tmp_path / "unfinished")
