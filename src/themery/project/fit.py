"""From a user's choices to a fitted project. The command line and the workbench both call this."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from themery.core.advice import Advice, Message, Setting
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.messages import counted, row_noun
from themery.models.options import Option, all_options
from themery.models.registry import DEFAULT_TOPICS, KINDS, estimator_class
from themery.models.validation import topics_for
from themery.project.checkpoints import has_checkpoint
from themery.project.project import Project
from themery.runtime.monitor import Monitor

if TYPE_CHECKING:
    from themery.analysis.selection import SizeChoice
    from themery.models.neighbour.sizes import SizeSuggestion

DEFAULT_KIND = next(iter(KINDS))


class Fitted(NamedTuple):
    """A new project and, if its number of topics was chosen automatically, the comparison."""

    project: Project
    size_choice: "SizeChoice | None"


def options_of(kind: str) -> list[Option]:
    """The options that this kind of model takes."""
    parameters = estimator_class(kind)().get_params()
    return [option for option in all_options().values() if option.suits(parameters)]


def _refused_options(kind: str, names: Iterable[str]) -> list[str]:
    taken = {option.name for option in options_of(kind)}
    return [name for name in names if name not in taken]


def _choose_kind(named: str | None, options: Iterable[str]) -> str:
    if named is not None and not _refused_options(named, options):
        return named
    suitable = next((kind for kind in KINDS if not _refused_options(kind, options)), None)
    if named is None and suitable:
        return suitable
    nearest = named or min(KINDS, key=lambda kind: len(_refused_options(kind, options)))
    refusals = [
        Advice("The {} model does not take {}.", nearest, Setting(name))
        for name in _refused_options(nearest, options)
    ]
    if suitable is None:
        raise SettingError(*refusals, "No model takes all of these settings.")
    model = Setting("model", suitable, KINDS[suitable].estimator)
    raise SettingError(*refusals, Advice("Try {}.", model))


def choose_estimator(kind: str | None = None, **options: Any) -> Any:
    """An unfitted estimator. `fit_project` sets its number of topics.

    Args:
        kind: A name in `KINDS`. Left out, the first kind that takes every option given.
        options: Values by the names in `all_options`. None, "" and [] count as left out.

    Example:
        >>> choose_estimator(response="rating").kind
        'supervised'
    """
    given = {name: value for name, value in options.items() if value not in (None, "", [])}
    estimator = estimator_class(_choose_kind(kind, given))
    arguments: dict[str, Any] = {}
    for name, value in given.items():
        for argument, converted in all_options()[name].arguments(value).items():
            if argument in arguments:
                converted = arguments[argument] + converted
            arguments[argument] = converted
    return estimator(**arguments)


def suggested_kinds(n_languages: int) -> list[str]:
    """The kinds most worth trying on some texts, the default first."""
    kinds = [DEFAULT_KIND, "anchors"]
    if n_languages > 1:
        kinds += ["multilingual", "multilingual-anchors"]
    return kinds


def read_for(estimator: Any, source: Any, monitor: Monitor, **options: Any) -> Corpus:
    """`themery.read`; or the estimator's own `read`, if it takes something other than text."""
    from themery.text import read

    corpus: Corpus
    if hasattr(estimator, "read"):
        corpus = estimator.read(source, monitor=monitor, **options)
    else:
        corpus = read(source, cluster=estimator.cluster, monitor=monitor, **options)
    return corpus


def _note_other_kinds(corpus: Corpus, estimator: Any, monitor: Monitor) -> None:
    from themery.text.languages.linked_documents import mixed_language_note

    if not hasattr(estimator, "dictionary") and (mixed := mixed_language_note(corpus)):
        monitor.note(mixed)
    if corpus.has_vectors and estimator.kind != DEFAULT_KIND:
        monitor.note(f"The {estimator.kind} model goes by the words, and does not use the vectors.")


def _note_sources(project: Project, monitor: Monitor) -> None:
    from themery.analysis.sources import one_source_topics

    model, corpus = project.model, project.corpus
    if model.signed or model.has_pictures or not (found := one_source_topics(model, corpus)):
        return
    first = found[0]
    count = sum(one.column == first.column for one in found)
    verb = "is" if count == 1 else "are"
    cause = (
        f"{counted(count, 'topic')} of {model.n_topics} {verb} largely one "
        f"{first.column}: {first.share:.0%} of topic {first.topic} is from {first.value}."
    )
    mends = []
    if corpus.documents.has_texts and not corpus.recipe.get("across"):
        mends += [Advice("For shared themes, fit with {}.", Setting("across", first.column))]
    monitor.note(Message(cause, *mends))


def _usual_size(corpus: Corpus, n_rows: int, monitor: Monitor) -> int:
    n_topics = topics_for(n_rows, len(corpus.vocabulary), len(corpus.words))
    if n_topics < DEFAULT_TOPICS:
        cause = f"There is too little text for {DEFAULT_TOPICS} topics, so {n_topics}."
        monitor.note(Message(cause, Advice("Choose with {}.", Setting("n_components"))))
    return n_topics


def _suggested_size(corpus: Corpus, estimator: Any, monitor: Monitor) -> "SizeSuggestion":
    from themery.analysis.refit import fewest_topics
    from themery.models.neighbour.sizes import suggest_k

    found = suggest_k(corpus, fewest_topics(estimator), estimator.n_jobs, monitor)
    cause = f"Chose {found.best} topics, by how clearly the documents fall into groups."
    if not found.scores:
        cause = f"There is too little text to compare numbers of topics, so {found.best}."
    advice = []
    if found.coarser:
        advice.append(Advice("For broader topics, try {}.", Setting("n_components", found.coarser)))
    if found.finer and found.coarser:
        advice.append(Advice("For finer ones, {}.", Setting("n_components", found.finer)))
    elif found.finer:
        advice.append(Advice("For finer topics, try {}.", Setting("n_components", found.finer)))
    monitor.note(Message(cause, *advice or [Advice("Choose with {}.", Setting("n_components"))]))
    return found


def other_sizes(project: Project) -> dict[str, int]:
    """The coarser and the finer number of topics, if the project's own was suggested."""
    coarser, _, finer = project.history()[0].action.get("topics_suggested", (None,) * 3)
    return {name: size for name, size in (("Coarser", coarser), ("Finer", finer)) if size}


def fit_project(
    path: Path,
    corpus: Corpus,
    estimator: Any,
    n_topics: int | Literal["auto"] | None,
    monitor: Monitor,
    *,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
    details: Mapping[str, Any] | None = None,
) -> Fitted:
    """Settle the number of topics, and then do as `Project.create` does with its arguments.

    Args:
        n_topics: A number; "auto" to compare several; or None. For the default kind, both take
            that of `suggest_k`. For another, None is what the corpus's size supports.
    """
    n_rows = int((corpus.lengths > 0).sum())
    corpus = estimator.prepared(corpus, monitor)
    _note_other_kinds(corpus, estimator, monitor)
    choice = None
    if n_topics in ("auto", None) and estimator.kind == DEFAULT_KIND:
        suggestion = _suggested_size(corpus, estimator, monitor)
        details = {**(details or {}), **suggestion.details()}
        n_topics = suggestion.best
    elif n_topics == "auto":
        from themery.analysis.selection import choose_k

        choice = choose_k(corpus, estimator, monitor=monitor)
        monitor.note(choice.reason)
        details = {**(details or {}), **choice.details()}
        n_topics = choice.best
    elif n_topics is None:
        n_topics = _usual_size(corpus, n_rows, monitor)
    estimator.set_params(n_components=n_topics)

    rows = counted(len(corpus), row_noun(corpus))
    words = f"{counted(corpus.n_tokens, 'token')} of {counted(len(corpus.vocabulary), 'word')}"
    monitor.note(f"Fitting {counted(n_topics, 'topic')} to {rows}: {words}.")
    try:
        project = Project.create(
            path,
            corpus,
            estimator,
            overwrite=overwrite,
            monitor=monitor,
            inputs=inputs,
            details=details,
        )
    except BaseException as stop:
        if has_checkpoint(path):
            stop.add_note(
                "The work so far was kept in a checkpoint. Start the same fit again to resume it."
            )
        raise
    _note_sources(project, monitor)
    return Fitted(project, choice)


def refit_project(
    project: Project, path: Path, n_topics: int, monitor: Monitor, across: str | None = None
) -> Project:
    """The same documents and settings with another number of topics, as a new project.

    With `across`, the words that are peculiar to one value of that column are left out.
    """
    from themery.analysis.refit import estimator_of, resized
    from themery.text.one_source import without_peculiar_words

    estimator = resized(estimator_of(project.model), n_topics)
    details = _provenance(project)
    corpus = without_peculiar_words(project.corpus, across) if across else project.corpus
    return Project.create(path, corpus, estimator, monitor=monitor, details=details)


def _provenance(project: Project) -> dict[str, Any]:
    """The first fit's inputs, if reading just those would give the documents as they are now."""
    first, *later = (each for each in project.history() if each.number <= project.revision)
    grown = any(each.action.get("action") == "add" for each in later)
    # The new fit has word pairs in place of a dictionary, whose file would pass for documents.
    linked = project.store.snapshot.at(first.number).model.settings.get("dictionary")
    if grown or linked or "imported" in first.action:
        return {}
    return {name: first.action[name] for name in ("inputs", "reading") if name in first.action}
