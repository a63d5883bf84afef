"""The one record of measured figures, `figures.json`, and the manual's page of them.

The file has the tables of each benchmark's last recorded run, and the name of that run. The method
above them on the page is the benchmark's docstring.
"""

import ast
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_suffix(".json")

# The benchmarks that the page shows, in its order. A run with no names runs these.
TITLES = {
    "topics": "How good the topics are",
    "neighbour": "Neighbour LDA beside LDA",
    "names": "Names",
    "codebooks": "Labelling",
    "label_shares": "Shares of labels",
    "false_findings": "False findings",
    "effects": "Effects",
    "judging": "Checks and the number of topics",
    "whole_job": "The whole job",
    "sweeps": "One sweep",
    "convergence": "A finished LDA",
    "quality": "Textbook LDA beside its peers",
    "fold_in": "New documents",
    "text": "From text to counts",
    "reading": "Reading files",
    "steering": "Edits",
    "document_map": "The map of the documents",
    "report": "Search and intervals",
    "workbench": "The workbench",
    "project": "Saving and opening",
    "large_file": "A large file",
    "large_project": "A million documents",
    "scale": "Beyond memory",
    "cluster": "A cluster",
    "variational": "Variational LDA",
    "anchors": "Anchor words",
    "multilingual": "Several languages",
    "correlated": "Correlated topics",
    "dynamic": "Dynamic topics",
    "supervised": "Supervised topics",
    "streaming": "Streams",
    "baselines": "The mixture and LSI",
    "images": "Pictures",
}

_INTRODUCTION = """\
These are the manual's measured figures, from two cores of an AMD EPYC (Zen 5) under Linux. The
peers are tomotopy 0.14, topica 0.62, scikit-learn 1.9, gensim 4.4 and MALLET 2.0.8, each timed in
the same run as Themery. The machine is shared, so times can differ twofold from one run to the
next, and ratios by two fifths.
[Measuring](measuring.md) names the corpora, defines the scores, and says how to run a benchmark."""


def load() -> dict[str, Any]:
    return json.loads(FILE.read_text(encoding="utf-8"))


def record(name: str, tables: list[dict[str, Any]], run: str, repeats: int) -> None:
    """Put a run's tables in place of the benchmark's last ones."""
    entries = load() | {name: {"run": run, "repeats": repeats, "tables": tables}}
    FILE.write_text(json.dumps(entries, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def _method(name: str) -> str:
    """Read from the source, since importing a benchmark needs its peers."""
    source = Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8")
    return ast.get_docstring(ast.parse(source)) or ""


def _origin(entry: dict[str, Any]) -> str:
    repeats = entry["repeats"]
    times = "Each time is a single run." if repeats == 1 else f"Times are medians of {repeats}."
    return f"measured on {entry['run']}. {times}"


def _table(columns: list[str], rows: list[list[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def page() -> Iterator[str]:
    """The paragraphs and tables of the manual's page."""
    entries = load()
    origins = [_origin(entry) for entry in entries.values()]
    usual = max(origins, key=origins.count)
    yield "# Benchmarks"
    yield _INTRODUCTION
    yield f"Unless a section says otherwise, its figures were {usual}"
    for name, title in TITLES.items():
        yield f"## {title}"
        yield f"`python -m benchmarks {name} --data FOLDER`"
        yield _method(name)
        if (origin := _origin(entries[name])) != usual:
            yield f"**These figures were {origin}**"
        for table in entries[name]["tables"]:
            yield f"**{table['title']}**"
            yield _table(table["columns"], table["rows"])
