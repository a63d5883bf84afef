"""From a corpus to a saved project and its topics on screen, for `fit` and `demo`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from themery.cli.terminal import note, typed
from themery.cli.topic_lists import list_topics

if TYPE_CHECKING:
    from themery.analysis.selection import SizeChoice
    from themery.core.corpus import Corpus
    from themery.project import Project


def _show_sizes(choice: "SizeChoice") -> None:
    note("Topics  Fit to unseen text  Coherence  Stability  Exclusivity")
    for row in choice.table.iter_rows(named=True):
        scores = "{topics:6}  {held_out:18.3f}  {coherence:9.3f}  {stability:9.0%}".format(**row)
        scores += f"  {row['exclusivity']:11.0%}"
        note(f"{scores}  <- chosen" if row["chosen"] else scores)


def fit_with_progress(
    path: Path, corpus: "Corpus", estimator: Any, topics: str | None, **options: Any
) -> "Project":
    """`fit_project`, with its notes and progress on the terminal. `topics` is as typed."""
    from themery.cli.progress import TerminalMonitor, duration
    from themery.project.fit import fit_project

    for message in corpus.notes:
        note(message)
    n_topics: Any = int(topics) if topics and topics.isdecimal() else topics
    began = time.monotonic()
    with TerminalMonitor("Starting") as monitor:
        project, choice = fit_project(path, corpus, estimator, n_topics, monitor, **options)
    if choice is not None:
        _show_sizes(choice)

    fit = project.model.fit
    parameters = estimator.get_params()
    in_passes = "max_iter" in parameters and not project.model.assignments
    one, many = ("pass", "passes") if in_passes else ("sweep", "sweeps")
    saved = f"Saved {path} in {duration(time.monotonic() - began)}"
    if "sweeps" in fit:
        saved += f", after {fit['sweeps']:,} {one if fit['sweeps'] == 1 else many}"
    note(f"{saved}.")
    has_fixed_length = parameters.get("tol") == 0
    if not fit.get("converged", True) and not has_fixed_length:
        note(
            "The fit had not converged: its topics were still changing when it stopped. To give "
            f"it longer, fit again with more --{many}."
        )
    return project


def show_outcome(project: "Project", path: Path) -> None:
    """The topics, and what to type next."""
    from themery.core.columns import input_documents
    from themery.core.ledger import has_losses

    model = project.model
    note()
    list_topics(model, project.corpus)
    largest = model.topic_ids[int(model.shares.argmax())]
    name = typed(path)
    new = "NEW_FOLDER" if model.has_pictures else "NEW.csv"
    table = typed(f"{path.stem}-topics.xlsx")
    own_commands = [each for part in model.parts.values() for each in part.commands().items()]
    steps = {
        f"serve {name}": "read, name and mend the topics in your browser",
        **{f"{verb} {name}": purpose for verb, purpose in own_commands},
        f"documents {name} --topic {largest}": "read a topic's documents",
        f"report {name}": "write a page to send to a colleague",
        f"export {name} documents -o {table}": "get each document's topics in a spreadsheet",
        f"infer {name} {new} -o new-topics.csv": "find the topics of new documents",
    }
    if has_losses(input_documents(project.corpus).ledger):
        steps[f"export {name} sources"] = "list the files and rows that were left out"
    note("\nNext:")
    for step, purpose in steps.items():
        note(f"  To {purpose}:\n    themery {step}")
