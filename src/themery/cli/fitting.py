"""From a corpus to a saved project and its topics on screen, for `fit` and `demo`."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from themery.cli.model_options import AUTO
from themery.cli.model_options import ModelOptions as ModelOptions
from themery.cli.terminal import note, typed
from themery.cli.topic_lists import list_topics
from themery.core.messages import counted, row_noun
from themery.models.registry import DEFAULT_TOPICS

if TYPE_CHECKING:
    from themery.analysis.selection import SizeChoice
    from themery.core.corpus import Corpus
    from themery.core.model import TopicModel
    from themery.project import Project


def _topics_for(corpus: "Corpus") -> int:
    from themery.models.validation import topics_for

    rows = int((corpus.lengths > 0).sum())
    n_topics = topics_for(rows, len(corpus.vocabulary), len(corpus.words))
    if n_topics < DEFAULT_TOPICS:
        note(
            f"There is too little text for {DEFAULT_TOPICS} topics, so {n_topics}. Choose with -k."
        )
    return n_topics


def _size_choice(corpus: "Corpus", options: ModelOptions) -> "SizeChoice":
    """Try several numbers of topics, and say how they compare."""
    from themery.analysis.selection import choose_k
    from themery.cli.progress import TerminalMonitor

    with TerminalMonitor("Starting") as monitor:
        choice = choose_k(corpus, options.estimator(DEFAULT_TOPICS), monitor=monitor)
    note("Topics  Held-out  Coherence  Stability")
    for row in choice.table.iter_rows(named=True):
        scores = "{topics:6}  {held_out:8.3f}  {coherence:9.3f}  {stability:9.0%}".format(**row)
        note(scores + "  <- chosen" * row["chosen"])
    note(choice.reason)
    return choice


def fit_project(
    path: Path,
    corpus: "Corpus",
    options: ModelOptions,
    overwrite: bool,
    inputs: Sequence[Path] = (),
    details: Mapping[str, Any] | None = None,
) -> "Project":
    from themery.cli.progress import TerminalMonitor, duration
    from themery.models.validation import are_very_short
    from themery.project import Project
    from themery.project.checkpoints import has_checkpoint
    from themery.text.languages.linked_documents import mixed_language_note

    for message in corpus.notes:
        note(message)
    if not hasattr(options.estimator(1), "dictionary") and (mixed := mixed_language_note(corpus)):
        note(mixed)
    is_default = options.model is None and options.kind() == "lda"
    if is_default and are_very_short(int((corpus.lengths > 0).sum()), corpus.n_tokens):
        note(
            "These texts are very short. "
            "--model mixture, which gives each one topic, may suit them."
        )
    if options.topics == AUTO:
        choice = _size_choice(corpus, options)
        n_topics, details = choice.best, {**(details or {}), **choice.details()}
    else:
        n_topics = int(options.topics or _topics_for(corpus))
    rows = counted(len(corpus), row_noun(corpus))
    words = f"{counted(corpus.n_tokens, 'token')} of {counted(len(corpus.vocabulary), 'word')}"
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
    takes = options.estimator(1).get_params()
    in_passes = "max_iter" in takes and "assignments" not in project.model.parts
    one, many = ("pass", "passes") if in_passes else ("sweep", "sweeps")
    made = ""
    if "sweeps" in fit:
        made = f", after {fit['sweeps']:,} {one if fit['sweeps'] == 1 else many}"
    note(f"Saved {path} in {duration(time.monotonic() - began)}{made}.")
    if not fit.get("converged", True) and options.sweeps is None:
        note(f"The fit had not converged. Run more {many} with --{many}.")
    return project


def _own_commands(model: "TopicModel") -> Iterator[tuple[str, str]]:
    """The commands that show what only this kind of model has, and their purposes."""
    parts = model.parts
    if "correlation" in parts:
        yield "graph", "see which topics go together"
        if model.settings.get("covariates"):
            yield "effects", "see how your columns change the shares"
    if "time" in parts:
        yield "drift", "see how the topics' words change"
    if "response" in parts:
        yield "slants", "see what each topic predicts"
    if "anchors" in parts:
        yield "anchors", "list the anchor words"


def show_outcome(project: "Project", path: Path) -> None:
    """The topics, and what to type next."""
    model = project.model
    note()
    list_topics(model, project.corpus)
    largest = model.topic_ids[int(model.shares.argmax())]
    name = typed(path)
    new = "NEW_FOLDER" if "pictures" in model.parts else "NEW.csv"
    table = typed(f"{path.stem}-topics.xlsx")
    steps = {
        f"serve {name}": "read, name and mend the topics in your browser",
        **{f"{verb} {name}": purpose for verb, purpose in _own_commands(model)},
        f"documents {name} --topic {largest}": "read a topic's documents",
        f"report {name}": "write a page to send to a colleague",
        f"export {name} documents -o {table}": "get each document's topics in a spreadsheet",
        f"infer {name} {new} -o new-topics.csv": "find the topics of new documents",
    }
    note("\nNext:")
    for step, purpose in steps.items():
        note(f"  To {purpose}:\n    themery {step}")
