"""Compilation: other processors, bounds checks and the disk cache. Each needs a fresh process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import themery
from tests.kernels.every_kind import line_of, results

ROOT = Path(__file__).parents[2]


def output_of(*arguments, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    command = [sys.executable, "-B", *arguments]
    run = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout.splitlines()


def test_every_kernel_stays_in_bounds_and_gives_the_same_bits_on_the_plainest_processor():
    # Numba's cache does not know about bounds checks, so these builds have a folder of their own.
    *plain, not_run = output_of(
        "-m",
        "tests.kernels.every_kind",
        NUMBA_CPU_NAME="generic",
        NUMBA_BOUNDSCHECK=1,
        NUMBA_CACHE_DIR=ROOT / ".kernel_cache",
    )
    assert not_run == "Not run:", "Give each new kernel some work in tests/kernels/every_kind.py."
    assert plain == [line_of(*result) for result in results()]


def test_a_first_fit_says_that_it_is_compiling(tmp_path):
    script = (
        "from tests.kinds import estimator_and_corpus\n"
        "from themery.runtime.monitor import Monitor\n"
        "class Listener(Monitor):\n"
        "    def note(self, message): print(message); raise SystemExit\n"
        "estimator, corpus = estimator_and_corpus('lda')\n"
        "estimator.fit(corpus, monitor=Listener())"
    )
    assert output_of("-c", script, NUMBA_CACHE_DIR=tmp_path)[0].startswith("Compiling")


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
        return output_of("-c", script, PYTHONPATH=tmp_path, **variables)

    assert [run_with(1), run_with(1), run_with(2)] == [["compiled", "1"], ["1"], ["compiled", "2"]]

    # A file where each cache folder would go leaves nowhere to write.
    blocked = package / "kernels/__pycache__"
    shutil.rmtree(blocked)
    blocked.touch()
    assert run_with(2, HOME=blocked, XDG_CACHE_HOME=blocked) == ["compiled", "2"]
