"""The corpus is the same whatever the batch size, wherever it is held, and whoever reads it."""

import gzip
import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import themery
from tests.batching import (
    assert_same_corpus,
    assert_same_documents,
    fill_memory,
    sample_phrases,
    shrink_batches,
)
from tests.loopback import loopback  # noqa: F401
from tests.text.samples import NOUNS, SENTENCES, prose
from themery.cluster.shards import Shards
from themery.core import mmap
from themery.core.errors import Cancelled, InputError
from themery.core.mmap import is_on_disk
from themery.core.sizes import SIZES
from themery.reading import read_input, sharing
from themery.runtime import mmap_strings
from themery.runtime.monitor import Monitor
from themery.text import inspect_input, read_like, read_like_in_batches

SIZE = 9000


def archive(n_docs=200):
    """Phrases, paragraphs, markup, four languages, copies, blanks, and a late long column."""
    texts = prose(n_docs, ["spinal cord", "the New York Times", 'a "caf&eacute;"<br>\n\nlater'])
    for row in range(0, n_docs, 7):
        texts[row] = f"{SENTENCES[('de', 'zh', 'ru')[row % 3]]} {NOUNS[row % 9]}"
    texts[5], texts[100], texts[101], texts[-2] = "", None, "the of and", texts[3]
    return pl.DataFrame(
        {
            "id": [f"{row:03}" for row in range(n_docs)],
            "date": [f"{1 + row * 20 // n_docs}/2/2024" for row in range(n_docs)],
            "text": texts,
            "remark": [None] * 150 + [" Long enough to be kept on the disk "] * (n_docs - 150),
            "score": [*map(str, range(n_docs - 1)), "1.5"],
        }
    )


def write_files(folder, frame):
    """The same documents in each layout, by name."""
    lines = frame["text"].fill_null("").str.replace_all("\n", " ")
    csv, records = frame.write_csv(), frame.to_dicts()
    contents = {
        "a.csv": f"An export\n\n{csv}\n{frame.head(0).write_csv()}\n\n".replace("\n", "\r\n"),
        "a.tsv": "\ufeff" + frame.write_csv(separator="\t"),
        "a.jsonl": "\n".join(json.dumps({k: v for k, v in r.items() if v}) for r in records),
        "pretty.json": "".join(json.dumps(record, indent=1) for record in records),
        "wrapped.json": json.dumps({"items": records}, indent=1),
        "lines.txt": "\n".join("\ufeff" + lines) + "\n\n",
        "paragraphs.md": "\n \n".join(lines),
        "a.mallet": "\n".join(f"d{row}\tX\t{line}" for row, line in enumerate(lines)),
    }
    for name in ("tables", "documents"):
        (folder / name).mkdir()
    contents |= {
        f"tables/{n}.csv": part.write_csv() for n, part in enumerate(frame.iter_slices(45))
    }
    contents |= {f"documents/{row}.txt": line for row, line in enumerate(lines)}
    contents["documents/broken.pdf"] = "%PDF-1.4 cut"
    for name, content in contents.items():
        (folder / name).write_bytes(content.encode())
    (folder / "a.csv.gz").write_bytes(gzip.compress(csv.encode()))
    (folder / "utf16.csv").write_bytes(csv.encode("utf-16"))
    frame.write_parquet(folder / "a.parquet", row_group_size=64)
    (folder / "a.parquet.gz").write_bytes(gzip.compress((folder / "a.parquet").read_bytes()))


LAYOUTS = [
    *("a.csv", "a.tsv", "a.csv.gz", "utf16.csv", "a.jsonl", "pretty.json", "wrapped.json"),
    *("a.parquet", "a.parquet.gz", "lines.txt", "paragraphs.md", "a.mallet"),
    *("tables", "tables/*", "documents"),
]
SETTINGS = {
    "default": {},
    "passages": {"split": 12, "max_words": 900},
    "lists": {"split": "paragraphs", "phrases": ["is with", "never seen"], "stop_words": ["times"]},
    "no stop list": {"language": "zz", "phrases": ["is with"], "text": ["remark", "text"]},
    "pattern": {"tokenizer": r"\w+", "phrases": True, "stop_words": False},
    "function": {"tokenizer": str.split, "language": "en"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    write_files(folder, archive())
    return folder


def source_of(folder, layout):
    return sorted(folder.glob(layout))


def make_scarce(monkeypatch, size=SIZE):
    fill_memory(monkeypatch)
    shrink_batches(monkeypatch, size)


def assert_same_reading(found, expected):
    assert found.notes == expected.notes
    assert_same_documents(found.documents, expected.documents)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_the_same_in_batches(folder, monkeypatch, layout):
    whole = read_input(source_of(folder, layout))
    make_scarce(monkeypatch, 2500)
    before = set(mmap_strings._mappings)
    batched = read_input(source_of(folder, layout))
    assert set(mmap_strings._mappings) - before
    assert_same_reading(batched, whole)


def test_an_open_file_and_a_query_stream_too(folder, monkeypatch):
    sources = (lambda: io.StringIO(archive().write_csv()), lambda: archive().lazy())
    whole = [read_input(source()) for source in sources]
    make_scarce(monkeypatch)
    for source, expected in zip(sources, whole, strict=True):
        assert_same_reading(read_input(source()), expected)


@pytest.mark.parametrize("settings", SETTINGS)
def test_the_corpus_is_the_same_in_batches(folder, monkeypatch, settings):
    sample_phrases(monkeypatch)
    whole = themery.read(folder / "a.csv", **SETTINGS[settings])
    make_scarce(monkeypatch)
    batched = themery.read(folder / "a.csv", **SETTINGS[settings])
    assert is_on_disk(batched.words) and not is_on_disk(whole.words)
    assert_same_corpus(batched, whole)


def test_a_document_at_a_time(monkeypatch):
    frame = archive()[95:115]
    whole = themery.read(frame, split=20)
    make_scarce(monkeypatch, 20)
    assert_same_corpus(themery.read(frame, split=20), whole)


def test_the_archive_has_what_batches_could_get_wrong(folder, monkeypatch):
    sample_phrases(monkeypatch)
    corpus = themery.read(folder / "a.csv")
    assert {"spinal_cord", "new_york_times", "café"} <= set(corpus.vocabulary)
    for note in ("4 languages", "duplicate documents", "no words left", "above the header"):
        assert note in " ".join(corpus.notes)
    whole = inspect_input(folder / "a.csv")
    make_scarce(monkeypatch)
    assert inspect_input(folder / "a.csv") == whole


@pytest.mark.parametrize("split", [None, 12])
def test_new_documents_come_in_batches(folder, split):
    known = themery.read(archive()[:60], split=split, date="none")
    like = (folder / "a.csv", known.recipe, known.vocabulary)
    whole, batches = read_like(*like), list(read_like_in_batches(*like, 70))
    assert [len((batch.parents or batch).documents) for batch in batches] == [70, 70, 60]
    assert [batch.notes for batch in batches] == [(), (), whole.notes]
    assert "unknown words" in whole.notes[-2] and "no known word" in whole.notes[-1]
    assert np.array_equal(np.concatenate([batch.words for batch in batches]), whole.words)
    assert pl.concat(batch.ids for batch in batches).equals(whole.ids)
    assert pl.concat(batch.metadata for batch in batches).equals(whole.metadata)


def test_reading_reports_progress_and_can_be_stopped(folder, monkeypatch):
    class Stopping(Monitor):
        def advance(self, stage, done, total):
            stages.append(stage)
            assert 0 <= done <= total
            if stages.count("Finding the words") == 2:
                raise Cancelled

    stages = []
    make_scarce(monkeypatch)
    with pytest.raises(Cancelled):
        themery.read(folder / "a.csv", monitor=Stopping())
    assert list(dict.fromkeys(stages)) == ["Reading", "Finding the languages", "Finding the words"]


def test_a_fault_far_down_a_json_file_is_found_without_reading_on(tmp_path, monkeypatch):
    line = '{"text": "a b"}\n'
    (tmp_path / "a.jsonl").write_bytes((line * 500 + "{oops}\n" + line * 9000).encode() + b"\xff")
    make_scarce(monkeypatch, 100)
    with pytest.raises(InputError, match="not valid JSON at line 501:"):
        read_input(tmp_path / "a.jsonl", encoding="utf-8")


@pytest.fixture
def sent(monkeypatch):
    """By the name of the function, what the workers gave back."""
    results, plain = {}, Shards.map

    def recording(shards, function, *arguments):
        for result in plain(shards, function, *arguments):
            if shards.client is not None:
                results.setdefault(function.__name__, []).append(result)
            yield result

    monkeypatch.setattr(Shards, "map", recording)
    return results


@pytest.mark.parametrize("layout", LAYOUTS)
def test_workers_read_their_own_shards(folder, monkeypatch, loopback, sent, layout):  # noqa: F811
    whole = read_input(source_of(folder, layout))
    shrink_batches(monkeypatch, 24_000)
    shared = read_input(source_of(folder, layout), shards=Shards(loopback.client))
    assert_same_reading(shared, whole)
    if layout in ("a.csv", "a.tsv", "a.jsonl", "lines.txt", "a.mallet"):
        assert len(sent["_read_stretch"]) > 2 and all(r is not None for r in sent["_read_stretch"])
    if layout in ("tables", "tables/*", "documents"):
        assert len(sent["_read_files"]) > 2 and all(map(all, sent["_read_files"]))


@pytest.mark.parametrize("settings", ["lists", "function"])
def test_a_cluster_gives_the_same_corpus(folder, monkeypatch, loopback, sent, settings):  # noqa: F811
    whole = themery.read(folder / "a.csv", **SETTINGS[settings])
    make_scarce(monkeypatch, 24_000)
    shared = themery.read(folder / "a.csv", cluster=loopback.address, **SETTINGS[settings])
    assert_same_corpus(shared, whole)
    assert (len(sent.get("_plain_tokens", ())) > 4) == (settings != "function")
    like = (folder / "a.jsonl", whole.recipe, whole.vocabulary)
    assert_same_corpus(read_like(*like, cluster=loopback.client), read_like(*like))


def test_what_workers_cannot_see_is_read_here(folder, monkeypatch, loopback):  # noqa: F811
    whole = [read_input(folder / name) for name in ("a.csv", "tables")]
    shrink_batches(monkeypatch, 24_000)
    seen = sharing.Sighting.of

    def as_elsewhere(path):
        file = seen(path)
        return file and sharing.Sighting(Path(file.path), file.size, file.changed + 1)

    monkeypatch.setattr(sharing.Sighting, "of", as_elsewhere)
    for name, expected in zip(("a.csv", "tables"), whole, strict=True):
        assert_same_reading(read_input(folder / name, shards=Shards(loopback.client)), expected)


@pytest.mark.parametrize(
    "row", ['n,a 12" record\n', 'n,"never closed\n', "n,a,b\n", "n,caf\udce9\n"], ids=repr
)
def test_a_cluster_meets_an_odd_row_as_one_machine_does(tmp_path, monkeypatch, loopback, row):  # noqa: F811
    def outcome(shards):
        try:
            return read_input(path, encoding="utf-8", shards=shards).documents.texts.to_list()
        except InputError as error:
            return str(error)

    rows, path = 'n,"two\nlines, here"\n' * 300, tmp_path / "a.csv"
    path.write_bytes(f"name,text\n{rows}{row}{rows}".encode(errors="surrogateescape"))
    alone = outcome(None)
    shrink_batches(monkeypatch, 2500)
    assert outcome(Shards(loopback.client)) == alone


def test_rare_languages_take_no_files(monkeypatch):
    texts = prose(300, [])
    codes = [f"q{chr(97 + row)}" if row < 20 else "en" for row in range(len(texts))]
    whole = themery.read(texts, language=codes)
    fill_memory(monkeypatch)
    monkeypatch.setattr(SIZES, "always_in_memory_bytes", 10_000)
    made, make = [], mmap.temporary_file
    monkeypatch.setattr(mmap, "temporary_file", lambda *size: made.append(size) or make(*size))
    scarce = themery.read(texts, language=codes)
    assert is_on_disk(scarce.words) and len(made) < 20
    assert_same_corpus(scarce, whole)
