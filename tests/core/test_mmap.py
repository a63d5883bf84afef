import errno
import gc
import mmap
import os
import stat
import sys
import weakref
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pytest

from tests.batching import fill_memory, shrink_batches
from themery.core import memory
from themery.core import mmap as spill
from themery.core.errors import LimitError, SettingError
from themery.runtime import mmap_strings

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads Linux's own accounts.")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("THEMERY_TMPDIR", str(tmp_path))
    return tmp_path


def test_an_array_on_disk_is_an_ordinary_one():
    array = spill.zeros((300, 7), np.int32, on_disk=True)
    assert type(array) is np.ndarray and array.shape == (300, 7) and not array.any()
    array[:] = np.arange(7)
    spill.release(array[100:], array[::-1, 2], array[:0], np.ones(3), None)
    assert array.sum() == 300 * 21
    assert spill.is_on_disk(array[5:, 1]) and not spill.is_on_disk(array.copy())
    assert spill.zeros((0, 3), bool, on_disk=True).shape == (0, 3)


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("lengths", [[], [0], [3, 0, 5000]])
def test_a_spool_is_its_parts(on_disk, lengths):
    spool = spill.GrowingArray(np.int32, on_disk)
    for length in lengths:
        spool.append(np.arange(length)[::-1])
    array = spool.finish()
    assert array.tolist() == [n for length in lengths for n in reversed(range(length))]
    assert array.dtype == np.int32 and array.flags.writeable


@on_linux
def test_released_pages_leave_the_process():
    array = spill.zeros(40_000_000, np.uint8, on_disk=True)
    array[:] = 1
    before = psutil.Process().memory_info().shared
    spill.release(array)
    assert before - psutil.Process().memory_info().shared > 35_000_000


def test_changes_to_a_private_mapping_are_never_dropped(folder):
    (folder / "a").write_bytes(bytes(10_000))
    with (folder / "a").open("rb") as file:
        array = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
    array[:] = 1
    spill.release(array)
    assert array.all()


@pytest.mark.skipif(os.name == "nt", reason="Windows names the file until it is closed.")
def test_files_are_private_and_nameless(folder):
    with spill.temporary_file() as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
        assert not list(folder.iterdir())


def test_a_file_goes_with_the_last_text_in_it(monkeypatch, folder):
    fill_memory(monkeypatch)
    before = set(mmap_strings._mappings)
    texts = mmap_strings.MappedStrings().gather(
        [pl.DataFrame({"text": ["long enough to be kept on disk"] * 9})]
    )
    (mapping,) = map(weakref.ref, set(mmap_strings._mappings) - before)
    some = texts["text"][2:4]
    del texts
    gc.collect()
    assert mapping() is not None and some[1] == "long enough to be kept on disk"
    del some
    assert mapping() is None and not list(folder.iterdir())


def test_a_full_or_missing_disk_is_named(monkeypatch, folder):
    with pytest.raises(LimitError, match=r"no room for .* GB more.*THEMERY_TMPDIR"):
        spill.zeros(1 << 60, np.uint8, on_disk=True)

    def write(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    spool = spill.GrowingArray(np.int32, on_disk=True)
    with spool._file, pytest.raises(LimitError, match=f"{folder.name}.*No space left"):
        spool._file = SimpleNamespace(write=write, close=lambda: write(b""))
        spool.append(np.arange(3))
    monkeypatch.setenv("THEMERY_TMPDIR", str(folder / "absent"))
    with pytest.raises(LimitError, match=r"absent.*cannot take them"):
        spill.temporary_file()


def test_a_folder_in_memory_is_passed_over(monkeypatch, folder):
    mounts = [SimpleNamespace(mountpoint=str(folder.resolve()), fstype="tmpfs")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    (folder / "below").mkdir()
    assert not spill._folder_on_a_disk(str(folder / "below")).is_relative_to(folder.resolve())
    mounts[0].fstype = "ext4"
    assert spill._folder_on_a_disk(str(folder)) == folder.resolve()


def test_the_budget_decides_what_spills(monkeypatch):
    monkeypatch.setenv("THEMERY_MEMORY", "1.5 gb")
    assert spill.spills(1.6 * 2**30) and not spill.spills(1.4 * 2**30)
    monkeypatch.setenv("THEMERY_MEMORY", "plenty")
    with pytest.raises(SettingError, match="such as 4GB"):
        spill.spills(2**30)
    monkeypatch.delenv("THEMERY_MEMORY")
    assert spill.spills(0.51 * memory.installed_memory())


def test_a_job_s_own_limit_counts(monkeypatch, folder):
    (folder / "job/step").mkdir(parents=True)
    (folder / "job/memory.max").write_text("123456789\n")
    (folder / "job/step/memory.max").write_text("max\n")
    (folder / "own").write_text("0::/job/step\n")
    monkeypatch.setattr(memory, "_CONTROL_GROUPS", folder)
    monkeypatch.setattr(memory, "_OWN_GROUPS", folder / "own")
    assert memory.installed_memory.__wrapped__() == 123456789


def test_shelved_columns_keep_every_value(monkeypatch):
    texts = [None, "", "é" * 40, "short", "長い文章" * 30, "\0" * 30] * 50
    frame = pl.DataFrame({"text": texts, "n": range(300), "tag": ["a"] * 300})
    fill_memory(monkeypatch)
    shrink_batches(monkeypatch, 500)
    kept = mmap_strings.MappedStrings().gather([frame[:7], frame[7:].drop("tag")])
    assert kept.drop("tag").equals(frame.drop("tag")) and kept["tag"].count() == 7
    rows = np.array([0, 2, 4, 150, 299])
    assert mmap_strings.take_rows(kept["text"], rows).to_list() == [texts[row] for row in rows]
    upper = mmap_strings.map_batches(lambda batch: batch.str.to_uppercase(), kept["text"])
    assert upper.equals(frame["text"].str.to_uppercase())


@pytest.mark.parametrize(
    ("data", "offsets"),
    [(b"ab", [0, 3]), (b"ab", [2, 0]), (b"\xff", [0, 1]), (b"\xc3\xa9", [0, 1, 2])],
)
def test_bytes_that_are_no_texts_are_refused(data, offsets):
    with pytest.raises(ValueError, match=r"offsets|UTF-8"):
        mmap_strings.from_buffer(np.frombuffer(data, np.uint8), np.array(offsets))
