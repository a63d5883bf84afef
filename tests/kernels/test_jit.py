"""Compilation: other processors, bounds checks and the disk cache. Each needs a fresh process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import themery

ROOT = Path(__file__).parents[2]

FITS = """
import hashlib, themery
from tests.planted import disjoint_topics, drawn_from
from themery.runtime.monitor import Monitor

class Printer(Monitor):
    note = staticmethod(print)

corpus, _ = drawn_from(disjoint_topics(6, 50), 1100, 60, 0.2)
for n_topics in (5, 40, 300):
    model = themery.LDA(n_topics, max_sweeps=12).fit(corpus, monitor=Printer()).model_
    print("bits", hashlib.sha256(model.word_weights.data).hexdigest(), model.doc_weights.sum(0)[:3])
"""


def output_of(script, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    command = [sys.executable, "-B", "-c", script]
    run = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout.splitlines()


def test_the_plainest_processor_gives_the_same_bits_and_stays_in_bounds(tmp_path):
    native = output_of(FITS)
    plain = output_of(FITS, NUMBA_CPU_NAME="generic", NUMBA_BOUNDSCHECK=1, NUMBA_CACHE_DIR=tmp_path)
    assert plain[0].startswith("Compiling")
    assert [line for line in plain if "bits" in line] == [line for line in native if "bits" in line]


def test_the_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    package = tmp_path / "themery"
    shutil.copytree(Path(themery.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    header = "from themery.kernels.jit import inline, kernel\n"
    caller = "from themery.kernels.callee import value\n@kernel\ndef answer(): return value()"
    (package / "kernels/caller.py").write_text(header + caller)
    script = (
        "from themery.kernels import caller, jit\n"
        "with jit.announcing_compilation(lambda _: print('compiled')): print(caller.answer())"
    )

    def run_with(value, **variables):
        (package / "kernels/callee.py").write_text(f"{header}@inline\ndef value(): return {value}")
        return output_of(script, PYTHONPATH=tmp_path, **variables)

    assert [run_with(1), run_with(1), run_with(2)] == [["compiled", "1"], ["1"], ["compiled", "2"]]

    # A file where each cache folder would go leaves nowhere to write.
    blocked = package / "kernels/__pycache__"
    shutil.rmtree(blocked)
    blocked.touch()
    assert run_with(2, HOME=blocked, XDG_CACHE_HOME=blocked) == ["compiled", "2"]
