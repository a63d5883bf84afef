"""`python -m benchmarks [NAME ...] --data FOLDER`: run the named benchmarks, or the manual's."""

import argparse
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks import figures
from benchmarks.harness import TABLES, Bench, timed


def _run_apart(names: list[str], arguments: argparse.Namespace) -> None:
    """Each has a process, so that none inherits another's memory or stops the rest by failing."""
    flags = ["--data", str(arguments.data), "--runs", str(arguments.runs)]
    flags += ["--record", arguments.record] if arguments.record else []
    flags += ["--only", *arguments.only] if arguments.only else []
    failed = []
    for name in names:
        print(f"\n## {name}", flush=True)
        command = [sys.executable, "-m", "benchmarks", name, *flags]
        seconds, status = timed(lambda command=command: subprocess.call(command))
        print(f"\n{name} took {seconds:.0f} s.", flush=True)
        if status:
            failed.append(name)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


def main() -> None:
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    known = [file.stem for file in files if b"\ndef run(" in file.read_bytes()]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(known)}")
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--runs", type=int, default=3, help="times are medians of this many")
    parser.add_argument("--only", nargs="+", default=[], help="just these corpora or parts")
    parser.add_argument("--record", metavar="RUN", help="keep the tables in figures.json")
    arguments = parser.parse_args()
    if arguments.record and arguments.only:
        parser.error("--record replaces all of a benchmark's figures, so it takes no --only")
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    if len(arguments.names) != 1:
        _run_apart(arguments.names or list(figures.TITLES), arguments)
        return
    name = arguments.names[0]
    TABLES.clear()
    bench = Bench(arguments.data, arguments.runs, tuple(arguments.only))
    import_module(f"benchmarks.{name}").run(bench)
    if arguments.record and name in figures.TITLES:
        figures.record(name, TABLES, arguments.record, arguments.runs)


if __name__ == "__main__":
    main()
