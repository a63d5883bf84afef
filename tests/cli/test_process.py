"""What the command does as a process: its imports, signals, pipes and progress."""

import io
import os
import signal
import subprocess
import sys

import pytest

from tests.store.samples import Fixed, assert_same, make_corpus, make_model
from themery import Project, load
from themery.cli import progress
from themery.cli.progress import TerminalMonitor


@pytest.fixture
def saved(tmp_path):
    corpus = make_corpus()
    return Project.create(tmp_path / "p", corpus, Fixed(make_model(corpus))).path


def test_help_and_topics_load_nothing_heavy_and_no_text(saved):
    for table in saved.glob("data/*.parquet"):
        table.unlink()
    script = """
import sys
from themery.cli import run
assert run(["--help"]) == run(["fit", "--help"]) == 0
assert not {"numpy", "polars"} & set(sys.modules)
assert run(["topics", sys.argv[1]]) == 0
assert not {"numba", "sklearn", "scipy", "duckdb"} & set(sys.modules)
"""
    environment = os.environ | {"PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script, saved], capture_output=True, env=environment
    )
    assert done.returncode == 0, done.stderr.decode()
    shown = done.stdout.decode()
    assert shown.index(" demo  ") < shown.index(" export  ") < shown.index(" topics  ")


def test_a_closed_pipe_ends_quietly(saved):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "themery", "topics", saved]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_pipes_carry_utf_8_whatever_the_code_page(fitted):
    command = [sys.executable, "-m", "themery", "label", fitted]
    settings = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, input="café 茶\n".encode(), capture_output=True, env=settings)
    assert Project.open(fitted).labels.names == ["café 茶"] and "café 茶" in done.stdout.decode()


def test_a_processor_without_avx2_gets_advice_and_no_crash():
    script = """
from polars import _cpu_check
from themery.cli import app
_cpu_check._read_cpu_flags = lambda: {"avx2": False}
app.build_app = lambda _: _cpu_check.check_cpu_flags("+avx2")
app.main()
"""
    done = subprocess.run([sys.executable, "-c", script, "fit"], capture_output=True)
    assert done.returncode == 1 and b'pip install ".[old-cpu]"' in done.stderr


def test_python_on_a_processor_without_avx2_stops_before_the_crash():
    script = """
import themery
from polars import _cpu_check
_cpu_check._read_cpu_flags = lambda: {"avx2": False}
_cpu_check.check_cpu_flags("+avx2")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.returncode == 1 and b"polars[rtcompat]" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_fit_resumes_to_the_same_result(themery, posts, monkeypatch, number):
    fit = "fit posts.csv -k 5 --sweeps 400"
    themery(fit, "-o", "straight")
    reported = []

    def advance(self, stage, done, total):
        if total == 400 and done >= 150 and not reported:
            reported.append(done)
            signal.raise_signal(number)

    monkeypatch.setattr(TerminalMonitor, "advance", advance)
    assert "Start the same fit again" in themery(fit, status=130).err
    assert "has not finished" in themery("topics posts.themery", status=1).err
    assert "Resuming from the checkpoint" in themery(fit).err
    assert_same(load("posts.themery").parts["assignments"], load("straight").parts["assignments"])
    assert_same(load("posts.themery").word_weights, load("straight").word_weights)


def test_a_log_gets_an_estimate_from_the_speed_since_resuming(capsys, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    with TerminalMonitor("Starting") as monitor:
        for clock[0], done in [(1, 50), (2, 51), (11, 60), (12, 61)]:
            monitor.advance("Sampling", done, 100)
    assert capsys.readouterr().err == "Sampling: 60%, about 40 s left\n"


def test_a_terminal_gets_a_bar_with_notes_as_text(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with TerminalMonitor("Starting") as monitor:
        monitor.advance("Sampling [/x]", 1, 10)
        monitor.advance("Sampling [/x]", 5, 10)
        monitor.note("[red]\x07")
    assert all(part in screen.getvalue() for part in ("Sampling [/x]", "50%, about", r"[red]\x07"))
