"""From a corpus to a saved project and its topics on screen, for `fit` and `demo`."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from themery.cli.options import Threads
from themery.cli.results import show_topics
from themery.cli.terminal import counted, note, typed

if TYPE_CHECKING:
    from themery.core.corpus import Corpus
    from themery.project import Project

DEFAULT_TOPICS = 20
# The least that one topic needs before it can be told from noise.
_DOCUMENTS_EACH, _WORDS_EACH, _TOKENS_EACH = 5, 5, 50


@dataclass(frozen=True)
class ModelOptions:
    topics: Annotated[
        int | None,
        typer.Option(
            "-k",
            "--topics",
            min=1,
            metavar="N",
            help=f"The number of topics. Left out, {DEFAULT_TOPICS}, or fewer for a small corpus.",
        ),
    ] = None
    model: Annotated[str, typer.Option(metavar="KIND", help="The kind of model.")] = "lda"
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="The same seed gives the same topics.")
    ] = 0
    threads: Threads = None
    sweeps: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Run exactly this many. Left out, until converged."),
    ] = None
    chains: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Fit this many times; keep the best.")
    ] = None
    alpha: Annotated[
        float | None,
        typer.Option(metavar="X", help="Fix α for each topic. Left out, it is learnt."),
    ] = None
    beta: Annotated[
        float | None, typer.Option(metavar="X", help="Fix β. Left out, it is learnt.")
    ] = None

    def check(self) -> None:
        """Refuse an unknown kind before the documents are read, without loading a known one."""
        from themery.models.registry import KINDS, estimator_class

        if self.model not in KINDS:
            estimator_class(self.model)

    def estimator(self, n_topics: int) -> Any:
        from themery.models.registry import estimator_for

        arguments = {
            "n_components": n_topics,
            "random_state": self.seed,
            "n_jobs": self.threads,
            "max_sweeps": self.sweeps,
            "tol": None if self.sweeps is None else 0,
            "n_chains": self.chains,
            "doc_topic_prior": self.alpha,
            "topic_word_prior": self.beta,
        }
        given = {name: value for name, value in arguments.items() if value is not None}
        return estimator_for(self.model, **given)


def _topics_for(corpus: "Corpus") -> int:
    supported = min(
        int((corpus.lengths > 0).sum()) // _DOCUMENTS_EACH,
        len(corpus.vocabulary) // _WORDS_EACH,
        len(corpus.words) // _TOKENS_EACH,
    )
    if supported >= DEFAULT_TOPICS:
        return DEFAULT_TOPICS
    n_topics = max(supported, 2)
    note(f"There is too little text for {DEFAULT_TOPICS} topics, so {n_topics}. Choose with -k.")
    return n_topics


def fit_project(
    path: Path,
    corpus: "Corpus",
    options: ModelOptions,
    overwrite: bool,
    inputs: Sequence[Path] = (),
    details: Mapping[str, Any] | None = None,
) -> "Project":
    from themery.cli.progress import TerminalMonitor, duration
    from themery.project import Project
    from themery.project.checkpoints import has_checkpoint

    for message in corpus.notes:
        note(message)
    n_topics = options.topics or _topics_for(corpus)
    rows = counted(len(corpus), "passage" if corpus.parents else "document")
    words = f"{counted(len(corpus.words), 'token')} of {counted(len(corpus.vocabulary), 'word')}"
    note(f"Fitting {counted(n_topics, 'topic')} to {rows}: {words}.")
    began = time.monotonic()
    try:
        with TerminalMonitor("Starting") as monitor:
            project = Project.create(
                path,
                corpus,
                options.estimator(n_topics),
                overwrite=overwrite,
                monitor=monitor,
                inputs=inputs,
                details=details,
            )
    except BaseException as stop:
        if has_checkpoint(path):
            stop.add_note("A checkpoint was kept: run the same command again to resume.")
        raise
    fit = project.model.parts.get("fit", {})
    sweeps = f", after {counted(fit['sweeps'], 'sweep')}" if "sweeps" in fit else ""
    note(f"Saved {path} in {duration(time.monotonic() - began)}{sweeps}.")
    if not fit.get("converged", True) and options.sweeps is None:
        note("The fit had not converged. Run more sweeps with --sweeps.")
    return project


def show_outcome(project: "Project", path: Path) -> None:
    """The topics, and what to type next."""
    model = project.model
    note()
    show_topics(model)
    largest = model.topic_ids[int(model.shares.argmax())]
    name = typed(path)
    steps = {
        f"documents {name} --topic {largest}": "read a topic's documents",
        f"export {name} documents -o {typed(f'{path.stem}-topics.xlsx')}": "each document's topics",
        f"infer {name} NEW.csv -o new-topics.csv": "new documents' topics",
    }
    note("\nNext:")
    for step, purpose in steps.items():
        note(f"  themery {step:{max(map(len, steps))}}  # {purpose}")
