"""Every text model, edit, analysis, export, command and page, on corpora that we did not tune on.

`--only` takes parts (fits, start-up, kinds, python, commands, pages), shapes (small, short, books,
passages) and the names of models or jobs, as in `--only fits books lda` or `--only python merge`.
Add `each` for a row for every job. Fits and the workbench are always timed once. To save time,
only LDA is fitted to passages and started a second time, unless another model is named; and
commands are run on passages only when those are named.
"""

import statistics
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

import themery
from benchmarks import jobs
from benchmarks.harness import Bench, Table, timed
from benchmarks.shapes import SHAPES, TOPICS, Shape
from tests.web.serving import serving
from themery.core.errors import Cancelled
from themery.models.registry import KINDS
from themery.runtime.monitor import Monitor

FITS = {kind: (kind, {}) for kind in KINDS if kind != "images"}
FITS |= {method: ("lda", {"learning_method": method}) for method in ("batch", "online")}
JOBS = {"python": jobs.in_python, "commands": jobs.as_commands, "pages": jobs.in_workbench}
PATIENCE_SECONDS, PEER_TOKENS = 40, 15_000_000


class _Impatient(Monitor):
    def __init__(self) -> None:
        self.end = time.perf_counter() + PATIENCE_SECONDS

    def advance(self, *_: Any, **__: Any) -> None:
        if time.perf_counter() > self.end:
            raise Cancelled


def _tomotopy(corpus: Any, fitted: Any, supervised: bool = False) -> float:
    """As many sweeps as we made, scaled up from some, on whichever of 1 or 2 threads is faster."""
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    peer = tomotopy.SLDAModel(k=TOPICS, vars="l") if supervised else tomotopy.LDAModel(k=TOPICS)
    for row, words in enumerate(corpus):
        if words:
            peer.add_doc(words, *[[row % 2]] * supervised)
    peer.train(0)
    sweeps = min(fitted.n_iter_, PEER_TOKENS // corpus.n_tokens)
    seconds = min(timed(partial(peer.train, sweeps, workers=threads))[0] for threads in (1, 2))
    return seconds * fitted.n_iter_ / sweeps


def _scikit_learn(corpus: Any, _: Any) -> float:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfTransformer

    svd, counts = TruncatedSVD(TOPICS, random_state=0), corpus.counts
    return timed(lambda: svd.fit_transform(TfidfTransformer().fit_transform(counts)))[0]


PEERS = {
    "lda": ("tomotopy", _tomotopy),
    "supervised": ("tomotopy", partial(_tomotopy, supervised=True)),
    "lsi": ("scikit-learn", _scikit_learn),
}


def _fit(shape: Shape, name: str) -> str:
    if shape.name == "passages" and name != "lda" and name not in shape.bench.only:
        return ""
    estimator, corpus = shape.task(FITS[name][0], **FITS[name][1])
    try:
        seconds, _ = timed(lambda: estimator.fit(corpus, monitor=_Impatient()))
    except Cancelled:
        return f"over {PATIENCE_SECONDS}"
    except themery.ThemeryError as error:
        print(f"{name}, {shape.name}: {error}", file=sys.stderr)
        return "refused"
    if name not in PEERS:
        return f"{seconds:.2f}"
    return f"{seconds:.2f} ({PEERS[name][1](corpus, estimator) / seconds:.1f}x)"


def _fits(bench: Bench, shapes: list[Shape], small: Shape) -> None:
    table = Table(
        "Fitting, in s (times faster than the peer)", ["Model", *(s.name for s in shapes)]
    )
    small.read()
    table.row("reading", *(f"{timed(s.read)[0]:.2f}" for s in shapes if s.file))
    for name in bench.chosen(*FITS):
        estimator, corpus = small.task(FITS[name][0], **FITS[name][1])
        estimator.set_params(n_components=3).fit(corpus[:100], monitor=Monitor())  # Its kernels.
        title = f"{name} ({PEERS[name][0]})" if name in PEERS else name
        table.row(title, *(_fit(shape, name) for shape in shapes))


def _flags(shape: Shape, name: str) -> list[object]:
    kind, given = FITS[name]
    takes = shape.task(kind)[0].get_params()
    if "dictionary" in takes:
        file, pairs = shape.home / "bilingual.parquet", shape.home / "pairs.tsv"
        texts = [" ".join(words) for words in shape.bilingual]
        pl.DataFrame({"text": texts, "lang": ["en", "eo"] * (len(texts) // 2)}).write_parquet(file)
        pairs.write_text("".join(f"{a}\t{b}\n" for a, b in shape.pairs), encoding="utf-8")
        return [file, "--model", kind, "--language-column", "lang", "--dictionary", pairs]
    flags: list[object] = [shape.file, "--model", kind]
    flags += ["--learning-method", *given.values()] * bool(given)
    flags += ["--response", "score"] * ("response" in takes)
    return flags + ["--covariate", "side"] * ("covariates" in takes)


def _start_up(bench: Bench, small: Shape) -> None:
    """The first kind starts with an empty cache; each later one has what those above compiled."""
    table = Table(
        "`themery fit` on 500 documents, start to exit, in s", ["Model", "First", "Later"]
    )
    cache = str(small.home / "kernels")
    for name in bench.chosen(*FITS):
        arguments = ["fit", *_flags(small, name), "-o", small.home / "fit", "--overwrite"]
        fit = partial(jobs.command, *arguments, NUMBA_CACHE_DIR=cache)
        table.row(name, timed(fit)[0], bench.time(fit)[0] if name in ("lda", *bench.only) else None)


def _kinds(bench: Bench, small: Shape) -> None:
    columns = ["Model", "Fit", "Pages: the median, and the slowest", "Report"]
    table = Table("Each kind in the workbench, on 500 documents, in s", columns)
    with serving(small.home) as client:
        for path in jobs.pages_of(themery.Project.open(small.project)).values():
            jobs.visit(client, small.name, path)  # What `themery serve` loads as it starts.
        for name in bench.chosen(*FITS):
            estimator, corpus = small.task(FITS[name][0], **FITS[name][1])
            path = small.home / f"{name}.themery"
            project = themery.Project.create(path, corpus, estimator, monitor=Monitor())
            pages = {
                page: jobs.visit(client, name, to) for page, to in jobs.pages_of(project).items()
            }
            fit = jobs.act(client, name, "refit", {"topics": TOPICS})
            report = jobs.act(client, name, "report", {"with_text": "on"})
            table.row(name, f"{fit:.2f}", _summary(pages), f"{report:.2f}")


def _jobs(bench: Bench, parts: list[Any], shapes: list[Shape], small: Shape) -> None:
    if jobs.in_python in parts:
        list(
            jobs.in_python(Bench(bench.data, 1, bench.only), small)
        )  # Loads libraries and kernels.
    table = Table("Jobs, in s: the median, and the slowest", ["Jobs", *(s.name for s in shapes)])
    for part in parts:
        rows: dict[str, dict[str, dict[str, float]]] = {}
        for shape in shapes:
            for group, name, seconds in part(bench, shape):
                row = f"{group}: {name}" if "each" in bench.only else group
                rows.setdefault(row, {}).setdefault(shape.name, {})[name] = seconds
        for row, cells in rows.items():
            table.row(row, *(_summary(cells.get(shape.name, {})) for shape in shapes))


def _summary(times: dict[str, float]) -> str:
    if len(times) < 2:
        return "".join(f"{seconds:.2f}" for seconds in times.values())
    slowest = max(times, key=times.__getitem__)
    return f"{statistics.median(times.values()):.2f}; {slowest} {times[slowest]:.2f}"


def run(bench: Bench) -> None:
    parts = bench.chosen("fits", "start-up", "kinds", *JOBS)
    with TemporaryDirectory() as folder:
        every = {name: Shape(bench, name, Path(folder)) for name in SHAPES}
        shapes = [every[name] for name in bench.chosen(*SHAPES)]
        if "fits" in parts:
            _fits(bench, shapes, every["small"])
        if "start-up" in parts:
            _start_up(bench, every["small"])
        if "kinds" in parts:
            _kinds(bench, every["small"])
        if chosen := [JOBS[part] for part in parts if part in JOBS]:
            _jobs(bench, chosen, shapes, every["small"])
