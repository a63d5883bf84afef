"""`python -m benchmarks [NAME ...] --data FOLDER`: run the named benchmarks, or all of them."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks import figures
from benchmarks.harness import TABLES, Bench


def main() -> None:
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    known = [file.stem for file in files if b"\ndef run(" in file.read_bytes()]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(known)}")
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--runs", type=int, default=3, help="figures are medians of this many")
    parser.add_argument("--only", nargs="+", default=[], help="just these corpora or parts")
    parser.add_argument("--record", metavar="VERSION", help="keep the tables in figures.json")
    arguments = parser.parse_args()
    if arguments.record and arguments.only:
        parser.error("--record replaces all of a benchmark's figures, so it takes no --only")
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    bench = Bench(arguments.data, arguments.runs, tuple(arguments.only))
    for name in arguments.names or known:
        benchmark = import_module(f"benchmarks.{name}")
        TABLES.clear()
        benchmark.run(bench)
        if arguments.record and TABLES:
            code = f"{arguments.record}, with `--runs {arguments.runs}`"
            figures.record(name, TABLES, code, benchmark.__doc__ or "")


if __name__ == "__main__":
    main()
