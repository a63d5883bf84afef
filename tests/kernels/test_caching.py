"""A cache that is damaged, or cannot be written, costs a compilation and nothing more."""

import importlib.util
import os
import sys

import numba
import pytest

from tests.store.test_faults import disk_full_at
from themery.kernels import caching
from themery.kernels.jit import is_compiled

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs resource limits")


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """The kernel `x + step`, as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    path = tmp_path / "stepping.py"

    def load(step):
        source = f"from themery.kernels.jit import kernel\n@kernel\ndef add(x): return x + {step}"
        if not path.exists() or path.read_text() != source:
            path.write_text(source)
        caching.source_hash.cache_clear()
        spec = importlib.util.spec_from_file_location("stepping", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "stepping", module)
        spec.loader.exec_module(module)
        return module.add

    return load


def is_loaded(kernel):
    return bool(kernel.stats.cache_hits) and not kernel.stats.cache_misses


def test_each_signature_is_kept(fresh_kernel):
    for _ in range(2):
        add = fresh_kernel(1)
        assert (add(1), add(0.5)) == (2, 1.5)
    assert is_loaded(add)


@posix_only
def test_a_failed_write_does_not_stop_the_work(fresh_kernel):
    add = fresh_kernel(1)
    with disk_full_at(100):
        assert add(1) == 2


@posix_only
def test_old_code_does_not_run_after_a_failed_write(fresh_kernel):
    assert fresh_kernel(1)(1) == 2
    changed = fresh_kernel(20)
    with disk_full_at(3000):  # There is room for an index, but not for the code.
        assert changed(1) == 21
    assert fresh_kernel(20)(1) == 21


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda old: old[: len(old) // 2],
        lambda old: old[:900] + bytes(99) + old[999:],
    ],
    ids=["empty", "cut short", "zeroed"],
)
def test_a_damaged_file_is_replaced(fresh_kernel, tmp_path, damage):
    fresh_kernel(1)(1)
    for path in (tmp_path / "cache").rglob("*.nb?"):
        path.write_bytes(damage(path.read_bytes()))
    for expected in (False, True):
        add = fresh_kernel(1)
        assert add(1) == 2
        assert is_loaded(add) == expected


def test_a_kernel_knows_without_compiling_what_it_has_code_for(fresh_kernel):
    assert not is_compiled(fresh_kernel(1), 5)
    assert fresh_kernel(1)(5) == 6
    assert is_compiled(fresh_kernel(1), 7)
    assert not is_compiled(fresh_kernel(1), 0.5)
    assert not is_compiled(fresh_kernel(2), 7)
