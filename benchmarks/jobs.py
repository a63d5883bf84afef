"""What a user does with a fitted project, timed through each of the three interfaces."""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

import numpy as np

import themery
from benchmarks import random_edits
from benchmarks.harness import Bench, timed
from benchmarks.shapes import Shape
from benchmarks.workbench import served
from tests.web.serving import Client
from themery import analysis
from themery.views.exports import EXPORTS, ExportOptions
from themery.views.report import write_report
from themery.views.writing import write_table

# The group of a job, its name, and its seconds.
Times = Iterator[tuple[str, str, float]]
_PLAIN_PAGES = ("map", "structure", "steer", "label", "check", "intrusion", "share", "history")


def command(*arguments: object, **variables: str) -> None:
    command = [sys.executable, "-m", "themery", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, env=os.environ | variables, check=False)
    assert done.returncode == 0, (command, done.stderr.decode())


def _named(bench: Bench, groups: dict[str, dict[str, Any]]) -> Iterator[tuple[str, str, Any]]:
    wanted = bench.chosen(*(name for jobs in groups.values() for name in jobs))
    for group, jobs in groups.items():
        yield from ((group, name, job) for name, job in jobs.items() if name in wanted)


def _edit(project: themery.Project, verb: str) -> Any:
    rng = np.random.default_rng(0)
    return random_edits.random_edit(verb, project.model, project.corpus, rng)


def in_python(bench: Bench, shape: Shape) -> Times:
    """Each job has a newly opened project, so that it finds nothing worked out."""
    word, out = shape.pairs[50][0], shape.home / "out"

    def on_both(name: str, *more: Any) -> Callable[[Any], Any]:
        function = getattr(analysis, name)
        function = getattr(function, name, function)
        return lambda project: function(project.model, project.corpus, *more)

    def export(name: str, ending: str, project: Any) -> None:
        table = EXPORTS[name](project, ExportOptions(by="side"))
        write_table(table, out.with_suffix(ending), overwrite=True)

    plain = ("npmi", "c_v", "umass", "diagnostics", "topic_warnings", "mutual_information")
    tables = [name for name in EXPORTS if name != "labels"]
    tables = [name for name in tables if name != "passages" or shape.name == "passages"]
    first = shape.corpus.ids[0]
    groups: dict[str, dict[str, Any]] = {
        "Edits": dict.fromkeys(random_edits.KINDS),
        "Analyses": {
            **{name: on_both(name) for name in (*plain, "best_documents", "trends")},
            "groups": on_both("groups", "side"),
            "search_documents": on_both("search_documents", word),
            "similar_documents": on_both("similar_documents", first),
            "colour_document": on_both("colour_document", first),
            "topic_map": lambda project: analysis.topic_map(project.model),
            "suggest_edits": themery.Project.suggest_edits,
            "infer": lambda project: project.infer(project.corpus),
        },
        "Exports": {
            **{f"{name}.csv": partial(export, name, ".csv") for name in tables},
            "documents.xlsx": partial(export, "documents", ".xlsx"),
            "report": lambda project: write_report(project, out.with_suffix(".html")),
        },
    }
    for group, name, job in _named(bench, groups):
        times = []
        for _ in range(bench.runs):
            project = themery.Project.open(shape.project)
            _ = project.model, project.corpus
            if job is None:
                times.append(timed(partial(project.edit, _edit(project, name)))[0])
                project.undo()
            else:
                times.append(timed(partial(job, project))[0])
        yield f"{group} in Python", name, statistics.median(times)


def as_commands(bench: Bench, shape: Shape) -> Times:
    if shape.name == "passages" and shape.name not in bench.only:
        return
    out = shape.home / "out"
    commands: dict[str, list[object]] = {
        **{name: [] for name in ("topics", "words", "documents", "trends", "evaluate", "suggest")},
        "show": [shape.corpus.ids[0]],
        "export": ["documents", "-o", out.with_suffix(".csv")],
        "infer": [shape.file, "-o", out.with_suffix(".csv")],
        "report": ["-o", out.with_suffix(".html")],
        "edit": ["split", 3, "--dry-run"],
    }
    for group, name, more in _named(bench, {"Commands": commands}):
        yield group, name, bench.time(partial(command, name, shape.project, *more))[0]


def _answered(ask: Callable[[], Any]) -> tuple[float, Any]:
    seconds, reply = timed(ask)
    assert reply.status == 200, (ask, reply.text)
    return seconds, reply


def act(client: Client, project: str, action: str, values: dict[str, Any]) -> float:
    path = f"/p/{project}/{action}"
    return _answered(partial(client.act, path, values, client.revision(project)))[0]


def pages_of(project: themery.Project) -> dict[str, str]:
    return {
        "overview": "",
        "topic": "topics/3",
        "best": "documents?topic=5",
        "search": f"documents?q={quote(project.model.vocabulary[50])}",
        "document": f"document?id={quote(str(project.corpus.ids[1]), safe='')}",
        **{name: name for name in _PLAIN_PAGES},
    }


def visit(client: Client, project: str, path: str) -> float:
    """A page, and then each of the parts that it loads."""
    seconds, page = _answered(partial(client.get, f"/p/{project}/{path}"))
    query = path.partition("?")[2]
    parts = [part if "?" in part else f"{part}?{query}" for part in client.parts(page)]
    return seconds + sum(_answered(partial(client.get, part))[0] for part in parts)


def in_workbench(bench: Bench, shape: Shape) -> Times:
    project = themery.Project.open(shape.project)
    tables = {"report": {"with_text": "on"}, "table": {"table": "documents", "format": ".csv"}}
    groups = {"Pages": pages_of(project), "Edits": dict.fromkeys(random_edits.KINDS)}
    with served(project) as (client, rest):
        client.get(f"/p/{shape.name}/")
        rest()
        for group, name, job in _named(bench, {**groups, "Exports": tables}):
            if group == "Pages":
                seconds = visit(client, shape.name, job)
            elif group == "Edits":
                seconds = act(client, shape.name, "edit", _edit(project, name).to_json())
                act(client, shape.name, "move", {"to": "undo"})
            else:
                seconds = act(client, shape.name, name, job)
            yield f"{group} in the workbench", name, seconds
