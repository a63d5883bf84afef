"""The one record of measured figures, `figures.json`, and the manual's page of them.

It has an entry for each benchmark, with a `title` and `blocks`. A block is a `text`, a table
(`columns` and `rows`) or both. A result has the `code` that it was measured on, and the blocks
without one are the method.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_suffix(".json")

_INTRODUCTION = """\
These are the manual's measured figures. Each comes from two cores of an AMD EPYC (Zen 5)
under Linux, and is the median of three runs unless it says otherwise. The peers are tomotopy 0.14,
topica 0.62, scikit-learn 1.9, gensim 4.4 and MALLET 2.0.8. [Measuring](measuring.md) names the
corpora, defines the scores, and says how to run a benchmark.

A bold line says which code the figures after it were measured on. Those of **0.1.0** have not been
measured again, and where they name no model, it is textbook LDA. Those of **the present version**
were measured while it was being built, so a later change may have moved them."""


def load() -> dict[str, Any]:
    return json.loads(FILE.read_text(encoding="utf-8"))


def record(name: str, results: list[dict[str, Any]], code: str, description: str) -> None:
    """Put a run's results in place of the benchmark's last ones. Its method stays."""
    entries = load()
    entry = entries.setdefault(name, {"title": name, "blocks": [{"text": description}]})
    method = [block for block in entry["blocks"] if "code" not in block]
    entry["blocks"] = method + [{"code": code, **result} for result in results]
    FILE.write_text(json.dumps(entries, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def _table(columns: list[str], rows: list[list[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def page() -> Iterator[str]:
    """The paragraphs and tables of the manual's page."""
    yield "# Benchmarks"
    yield _INTRODUCTION
    for name, entry in load().items():
        yield f"## {entry['title']}"
        yield f"`python -m benchmarks {name} --data FOLDER`"
        previous = None
        for block in entry["blocks"]:
            code = block.get("code")
            if code and code != previous:
                yield f"**Measured on {code}:**"
                previous = code
            yield block.get("text", "")
            if "rows" in block:
                yield _table(block["columns"], block["rows"])
