import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import polars as pl
import pytest
from numpy.testing import assert_array_equal

from tests.cli.conftest import rows_of
from tests.streams import NEW, stream_of, texts_of, topic_with
from themery import Corpus, Project, StreamingLDA, edits
from themery.cli.streaming import Results
from themery.core.sizes import SIZES
from themery.project.streaming import journal, stream
from themery.project.streaming.journal import Journal
from themery.store import Store
from themery.views.appending import GrowingFile

FLAGS = "-k 4 --batch-size 20 --warm-up 100 --threads 1 --keep 300"
TEXTS = texts_of(stream_of(1650, change_at=1300))
LINES = [
    json.dumps({"id": f"{row:04}", "text": text, "date": f"2024-{1 + row // 150:02}-01"}) + "\n"
    for row, text in enumerate(TEXTS)
]


class Killed(BaseException):
    """Nothing handles it, as nothing can handle kill -9."""


@pytest.fixture(autouse=True)
def small_reads(monkeypatch):
    monkeypatch.setattr(SIZES, "stream_read_rows", 330)


@pytest.fixture
def feed(themery):
    Path("feed.jsonl").write_text("".join(LINES))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    from themery.cli import run

    folder = tmp_path_factory.mktemp("unbroken")
    (folder / "feed.jsonl").write_text("".join(LINES))
    paths = [str(folder / name) for name in ("p", "feed.jsonl", "out.csv")]
    assert run(["stream", *paths[:2], "-o", paths[2], *FLAGS.split()]) == 0
    return folder


def assert_as_unbroken(unbroken, rows=None):
    expected, found = Project.open(unbroken / "p"), Project.open("p")
    assert (rows or Path("out.csv").read_bytes()) == (unbroken / "out.csv").read_bytes()
    assert found.model.vocabulary == expected.model.vocabulary
    assert_array_equal(found.model.word_weights, expected.model.word_weights)
    assert_array_equal(found.model.doc_weights, expected.model.doc_weights)
    assert found.corpus.metadata.equals(expected.corpus.metadata)
    assert found.corpus.sources["documents"].sum() == len(LINES)


def piped(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def test_it_writes_the_columns_of_infer_and_makes_a_whole_project(themery, feed):
    result = themery(f"stream p feed.jsonl {FLAGS}")
    rows, project = rows_of(result), Project.open("p")
    inferred = rows_of(themery("infer p feed.jsonl"))
    # A topic's name changes as the stream learns, and a feed has no numbered rows.
    left_out = ("main_topic", "main_share", "row")
    assert list(rows[0]) == [name for name in inferred[0] if name not in left_out]
    assert [(row["id"], row["topic"]) for row in rows] == [(r["id"], r["topic"]) for r in inferred]
    farming = topic_with(project.model, NEW)
    assert f"rising in topic {farming} (" in result.err
    assert f"): {NEW}\n" in result.err
    assert project.corpus.ids.to_list() == [f"{row:04}" for row in range(1350, 1650)]
    assert project.corpus.metadata["date"].dtype == pl.Date
    assert NEW in json.loads(themery("topics p --json").out)[farming]["words"]
    assert rows_of(themery("export p risen"))[0]["word"] == NEW
    assert NEW in themery(f"documents p --search {NEW}").out
    assert "themery stream" in themery("add p feed.jsonl", status=1).err


@pytest.mark.parametrize(
    ("owner", "method", "call", "after"),
    [
        (stream.Follower, "open", 1, False),
        (Journal, "log", 2, True),
        (Results, "write", 1, False),
        (GrowingFile, "append", 1, True),
        (GrowingFile, "append", 2, True),
        (Journal, "save_window", 2, True),
        (Store, "commit", 2, True),
    ],
)
def test_a_crash_at_any_step_resumes_to_the_same_result(
    owner, method, call, after, themery, feed, unbroken, monkeypatch
):
    real, calls = getattr(owner, method), []

    def crashing(*arguments, **named):
        calls.append(1)
        if len(calls) != call or after:
            result = real(*arguments, **named)
        if len(calls) == call:
            if owner is GrowingFile:  # The last row is torn.
                os.truncate("out.csv", Path("out.csv").stat().st_size - 9)
            raise Killed
        return result

    monkeypatch.setattr(owner, method, crashing)
    command = f"stream p feed.jsonl -o out.csv --checkpoint 0 {FLAGS}"
    with pytest.raises(Killed):
        themery(command)
    themery(command)
    assert_as_unbroken(unbroken)


@pytest.mark.skipif(os.name == "nt", reason="It sends POSIX signals.")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])  # SIGINT has the first's handler.
def test_a_slow_pipe_is_answered_and_a_signal_loses_nothing(name, themery, unbroken, monkeypatch):
    code = "from themery.cli.app import main; main()"
    command = [sys.executable, "-c", code, "stream", "p", "--wait", "0.2", *FLAGS.split()]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        try:
            process.stdin.write("".join(LINES[:1000]).encode())
            process.stdin.flush()
            rows = [process.stdout.readline() for _ in range(1001)]
            for line in LINES[1000:1002]:
                process.stdin.write(line.encode())
                process.stdin.flush()
                rows.append(process.stdout.readline())
            assert "Another" in themery("stream p -", status=1).err
            while not _answered(1002):
                time.sleep(0.02)
            process.send_signal(getattr(signal, name))
            assert process.wait() == (-9 if name == "SIGKILL" else 130)
        finally:
            process.kill()
    # The producer does not send the earlier documents again.
    piped(monkeypatch, "".join(LINES[1002:]))
    later = themery("stream p").out.partition("\n")[2]
    assert_as_unbroken(unbroken, b"\xef\xbb\xbf" + b"".join(rows) + later.encode())


def _answered(count):
    with Project.open("p").store.reading() as tables:
        return tables.rows("stream").get("answered") == count


def test_an_input_is_never_counted_twice(themery, unbroken, monkeypatch):
    command = f"stream p -o out.csv {FLAGS}"
    Path("log.jsonl").write_text("".join(LINES[:1100]))
    themery(command, "log.jsonl")
    assert "Skipped 1,100 documents" in themery(command, "log.jsonl").err
    Path("renamed.jsonl").write_text("".join(LINES[:1203]))
    themery(command, "renamed.jsonl")
    piped(monkeypatch, "".join(LINES[1193:1400]))  # As a new `tail -f` would.
    assert "Skipped 10 documents" in themery(command).err
    piped(monkeypatch, "".join(LINES))
    themery(command, "-")
    assert_as_unbroken(unbroken)

    for lines in (LINES[:50], [*LINES[:50], *LINES[51:], LINES[50]]):
        Path("other.jsonl").write_text("".join(lines))
        assert "--as-new" in themery(command, "other.jsonl", status=1).err
    assert_as_unbroken(unbroken)
    assert len(rows_of(themery("stream p log.jsonl --as-new"))) == 1100


def test_names_survive_and_the_disk_stays_flat(themery, feed, monkeypatch):
    Path("first.jsonl").write_text("".join(LINES[:400]))
    themery(f"stream p first.jsonl {FLAGS}")
    themery("edit p rename 1 Before")
    real, sizes = Results.write, []

    def renaming(*arguments):
        sizes.append(sum(file.stat().st_size for file in Path("p").rglob("*")))
        if len(sizes) == 2:
            Project.open("p").edit(edits.RenameTopic(2, "Meanwhile"))
        real(*arguments)

    monkeypatch.setattr(Results, "write", renaming)
    monkeypatch.setattr(SIZES, "stream_read_rows", 150)
    themery("stream p feed.jsonl --checkpoint 0")
    project = Project.open("p")
    assert project.model.names == {1: "Before", 2: "Meanwhile"}
    assert (len(project.history()), len(project.corpus)) == (1, 300)
    assert max(sizes[3:]) < 1.15 * max(sizes[:3])


def test_blank_lines_and_repeated_ids_keep_their_rows(themery, monkeypatch):
    piped(monkeypatch, "\n" + "\n".join(TEXTS[:30]) + "\n")
    rows = rows_of(themery("stream p -k 4"))
    assert [row["id"] for row in rows] == list(map(str, range(31)))
    assert [row["topic"] == "" for row in rows] == [True] + [False] * 30
    piped(monkeypatch, "zebras\nviolin\n")
    assert [(r["id"], bool(r["topic"])) for r in rows_of(themery("stream p"))] == [
        ("31", False),
        ("32", True),
    ]
    with Path("ids.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("id", "text"), *zip(["a", "=1+1", "a", ""], TEXTS, strict=False)]
        )
    assert [r["id"] for r in rows_of(themery("stream q ids.csv"))] == ["a", "'=1+1", "a", "#3"]
    assert Project.open("q").corpus.documents.texts.to_list() == TEXTS[1:4]


def test_chinese_passages_and_json_output(themery):
    texts = ["医院的医生和护士照顾病人\n\n手机芯片的密码和隐私"] * 20 + ["医生给病人接种疫苗"]
    pl.DataFrame({"text": texts}).write_csv("zh.csv")
    themery("stream p zh.csv -k 2 --split paragraphs -o out.jsonl --with-text")
    model, rows = Project.open("p").model, pl.read_ndjson("out.jsonl")
    assert rows["text"].to_list() == texts
    assert rows["topic"][-1] == topic_with(model, "护士") != topic_with(model, "密码")


def test_a_fitted_project_is_carried_on_only_by_agreement(themery, posts, monkeypatch):
    themery("fit posts.csv -k 3 --model streaming -o p")
    Path("more.csv").write_text("id,theme,body\n100,farming,quinoa and barley\n")
    assert "with --keep" in themery("stream p more.csv", status=1).err
    assert [entry.action["action"] for entry in Project.open("p").history()] == ["fit"]
    monkeypatch.setattr(journal, "_USUAL_BYTES", 1000)  # It does not bind a number that was given.
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Results, "write", Mock(side_effect=Killed))
        themery("stream p more.csv --keep 100")
    assert "themery stream" in themery("add p more.csv", status=1).err
    assert rows_of(themery("stream p more.csv"))[0]["theme"] == "farming"
    project = Project.open("p")
    assert (len(project.corpus), NEW in project.model.vocabulary) == (61, True)
    themery("fit posts.csv -k 3 -o lda")
    assert "cannot follow a stream" in themery("stream lda more.csv --keep 9", status=1).err
    Project.create("tokens", Corpus.from_tokens(stream_of(20)), StreamingLDA(2, n_jobs=1))
    assert "words or counts" in themery("stream tokens more.csv --keep 9", status=1).err


def test_labelled_documents_stay_even_if_labelled_as_they_leave(themery, feed, monkeypatch):
    Path("first.jsonl").write_text("".join(LINES[:200]))
    themery(f"stream p first.jsonl {FLAGS} --split 8")
    Project.open("p").labels.assign("0003", "Early")
    Project.open("p").labels.passages.assign("0005#1", "Part")
    real = stream.with_proportions

    def labelling(*arguments):
        Project.open("p").labels.assign("0007", "Late")
        return real(*arguments)

    monkeypatch.setattr(stream, "with_proportions", labelling)
    themery("stream p feed.jsonl")
    labels = Project.open("p").labels
    given = labels.table().filter(source="user").select("id", "label").rows()
    assert (given, labels.table().height) == ([("0003", "Early"), ("0007", "Late")], 303)
    assert labels.passages.table().filter(source="user")["id"].to_list() == ["0005#1"]


def test_files_that_overlap_can_each_be_given_again(themery):
    Path("monday.jsonl").write_text("".join(LINES[:400]))
    Path("tuesday.jsonl").write_text("".join(LINES[390:]))
    for _ in range(2):
        themery(f"stream p monday.jsonl tuesday.jsonl -o out.csv {FLAGS}")
    assert pl.read_csv("out.csv")["id"].to_list() == list(range(len(LINES)))


def test_a_pipe_that_only_begins_alike_is_soon_refused(themery, feed, monkeypatch):
    themery(f"stream p feed.jsonl {FLAGS}")
    piped(monkeypatch, "".join([*LINES[:20], *LINES[:20:-1]]))
    said = themery("stream p", status=1).err
    assert "first 1,650 rows are skipped" in said and "first 330 documents are not the same" in said


def test_no_file_of_the_users_is_cut_or_added_to(themery, monkeypatch):
    for day in range(3):
        Path(f"day{day}.jsonl").write_text("".join(LINES[50 * day : 50 * day + 50]))
    themery(f"stream p day0.jsonl {FLAGS}")
    themery("stream p day1.jsonl")
    assert "is an input" in themery("export p documents -o day0.jsonl", status=1).err
    for name in ("day0.jsonl", "notes.csv"):
        for _ in range(2):  # The second run finds rows that the first left unanswered.
            with Path(name).open("a") as file:
                file.write(LINES[0])
            before = Path(name).read_bytes()
            assert "does not hold" in themery(f"stream p day2.jsonl -o {name}", status=1).err
            assert Path(name).read_bytes() == before
    with Path("day1.jsonl").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "is an input" in themery("stream q -o day1.jsonl --overwrite", status=1).err
    Path("day3.jsonl").write_text("".join(LINES[200:210]))
    for name in ("day2.jsonl", "day3.jsonl"):
        themery(f"stream p {name} -o out.jsonl")
    assert pl.read_ndjson("out.jsonl").height == 60


def test_mistakes_are_named_and_lose_nothing(themery, feed, monkeypatch):
    Path("taken.csv").write_text("mine")
    Path("empty.txt").touch()
    for arguments, message in [
        ("feed.jsonl -o out.xlsx", "End it in .csv"),
        ("feed.jsonl -o feed.jsonl", "is an input"),
        ("feed.jsonl -o taken.csv", "already exists"),
        ("feed.jsonl --min-docs 3", "Leave out --min-docs"),
        ("feed.jsonl --text body", "no column 'body'"),
        ("missing.csv", "no file"),
        ("empty.txt", "empty"),
    ]:
        assert message in themery(f"stream p {arguments}", status=1).err
        assert not Path("p").exists()

    Path("bad.jsonl").write_text("".join([*LINES[:50], "{oops\n", *LINES[50:60]]))
    result = themery(f"stream p bad.jsonl {FLAGS}", status=1)
    assert ("line 51" in result.err, len(rows_of(result))) == (True, 50)
    Path("bad.jsonl").write_text("".join(LINES[:60]))
    assert "n_components = 4" in themery("stream p bad.jsonl -k 5", status=1).err
    assert "does not hold" in themery("stream p bad.jsonl -o taken.csv", status=1).err
    assert len(rows_of(themery("stream p bad.jsonl"))) == 10
    assert Path("taken.csv").read_text() == "mine"


def test_the_ledger_accounts_for_every_input_over_several_runs(themery):
    def sources():
        return [tuple(row.values()) for row in rows_of(themery("export p sources"))]

    rows = [f"{row},{text}\n" for row, text in enumerate(TEXTS)]
    Path("a.csv").write_text("".join(["Posts\n", "id,text\n", *rows[:200], ",\n", *rows[200:400]]))
    Path("b.csv").write_text("".join(["id,text\n", *rows[400:450], "1,one,too many\n"]))
    Path("more").mkdir()
    Path("more/1.txt").write_text(TEXTS[500])
    Path("more/2.pdf").write_text("%PDF-")
    themery(f"stream p a.csv more {FLAGS}")
    themery(f"stream p b.csv {FLAGS}", status=1)
    found = sources()
    assert [(source, status, count) for source, status, _, count in found] == [
        ("a.csv", "read", "400"),
        ("a.csv, 1 blank row", "left out", "0"),
        ("a.csv, row 1", "left out", "0"),
        ("more/1.txt", "read", "1"),
        ("more/2.pdf", "left out", "0"),
        ("b.csv", "partly read", "50"),
        ("b.csv, the rest", "left out", "0"),
        ("152 earlier documents", "left out", "0"),
    ]
    assert "Line 52 of 'b.csv'" in found[-2][2]
    Path("b.csv").write_text("".join(["id,text\n", *rows[400:460]]))
    Path("more/1.txt").unlink()
    Path("more/2.pdf").unlink()
    Path("more/3.txt").write_text(TEXTS[501])
    themery(f"stream p a.csv b.csv more {FLAGS}")
    assert sources()[:5] == found[:5]
    assert sources()[5:7] == [("b.csv", "read", "", "60"), ("more/3.txt", "read", "", "1")]
