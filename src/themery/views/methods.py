"""How a project's model was made, in words: every setting and every edit."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import PureWindowsPath
from typing import Any

from themery.analysis.anonymity import LEAST_DOCUMENTS, named_languages
from themery.analysis.warnings import stopped_words
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.ledger import READ, n_documents_read, summary
from themery.core.messages import counted, row_noun
from themery.core.model import TopicModel
from themery.models.correlated.part import CorrelationPart
from themery.models.streaming.part import StreamPart
from themery.project import Project, Revision
from themery.steering.edits import from_json
from themery.text.languages.codes import language_name
from themery.text.recipe import Recipe
from themery.views.panels import offered
from themery.views.paper.preprocessing import in_words, preprocessing_steps

_WITHHELD = "(withheld)"
# Settings whose strings come from a short list of ours. Any other might be private.
_CHOICES = {
    "learning_method",
    "prior_learning",
    "method",
    "period",
    "split",
    "recovery",
    "combiner",
}
_LONGEST_VALUE = 2000
_MODEL_NAMES = {"neighbour": "neighbour LDA", "lda": "LDA", "lsi": "LSI", "shlda": "SHLDA"}
# These edits leave every topic's words and documents as they were.
_NAMING = {"rename", "describe", "rename-group"}
_ARRANGING = {"group", "ungroup", "leave-group", "propose-groups", "set-aside", "bring-back"}


@dataclass(frozen=True)
class Methods:
    """A paragraph for a paper, the settings by name, and each step with its date.

    `namings` are the steps that only named, described or arranged topics; `changes` are the rest.
    """

    paragraph: str
    model_settings: list[tuple[str, str]]
    word_settings: list[tuple[str, str]]
    changes: list[tuple[str, str]]
    namings: list[tuple[str, str]]


def _file_name(path: str) -> str:
    return PureWindowsPath(path).name  # This class splits at both kinds of slash.


def _written(name: str, value: Any, private: bool) -> str:
    if value is None:
        return "default"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if name == "dictionary" and not private:  # The folders say nothing of the method.
        entries = [value] if isinstance(value, str) else value
        value = [_file_name(entry) if isinstance(entry, str) else entry for entry in entries]
    if name == "vocabulary" and isinstance(value, str):
        value = _file_name(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if private and (isinstance(value, str) or '"' in text) and name not in _CHOICES:
        return _WITHHELD
    return (
        text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}… ({len(value):,} in all)"
    )


def _word_settings(recipe: Recipe, private: bool) -> Iterator[tuple[str, str]]:
    for name, value in vars(recipe).items():
        if name not in ("verbatim", "rules"):
            yield name, _written(name, value, private)
    if recipe.verbatim:
        return
    for rules in recipe.rules:
        language = language_name(rules.language)
        yield f"{language}: least documents for a word", str(rules.min_docs)
        lists = {
            "stop words": rules.stop_words,
            "stop words learnt": rules.derived_stop_words,
            "too common": rules.too_common,
            "peculiar to one source": rules.of_one_source,
            "always kept": rules.keep_words,
            "phrases given": [" ".join(words) for words in rules.given_phrases],
            "phrases found": [" ".join(words) for words in rules.found_phrases]
            + [name.replace("_", " ") for name in rules.small_phrases],
        }
        for name, words in lists.items():
            if words:
                listed = not private and name != "phrases found"
                shown = ": " + ", ".join(sorted(words)) if listed else ""
                yield f"{language}: {name}", f"{len(words):,}{shown}"


def _is_naming(revision: Revision) -> bool:
    kind = revision.action.get("action")
    if kind == "edit" and isinstance(edit := revision.action.get("edit"), dict):
        return from_json(edit).verb in _NAMING | _ARRANGING
    return kind == "name"


def _dated(revisions: list[Revision], private: bool) -> list[tuple[str, str]]:
    return [(f"{each.time:%Y-%m-%d %H:%M} UTC", _change(each, private)) for each in revisions]


def _change(revision: Revision, private: bool) -> str:
    action = revision.action
    kind = str(action.get("action", "change"))
    if kind == "edit" and isinstance(edit := action.get("edit"), dict):
        if not private:
            return str(action["text"])
        # A word may have been stopped, or a name changed, for the very purpose of hiding it.
        return from_json(edit).redacted(_WITHHELD)
    if kind == "name":  # Its text has no name or word, and says who wrote the names.
        return str(action["text"])
    if private:
        return "Add documents" if kind == "add" else kind.capitalize()
    files = ", ".join(_file_name(each["path"]) for each in action.get("inputs", ()))
    rest = {key: value for key, value in action.items() if key not in ("action", "inputs")}
    rest |= rest.pop("reading", {})
    details = ", ".join(f"{key} {_written(key, value, False)}" for key, value in rest.items())
    text = action.get("text") or kind.capitalize() + (f": {details}" if details else "")
    return f"{text} ({files})" if files else str(text)


def _sentences(
    model: TopicModel, corpus: Corpus, recipe: Recipe, maker: str, private: bool
) -> Iterator[str]:
    ledger = input_documents(corpus).ledger
    if ledger is not None and (ledger["status"] != READ).any():
        yield summary(ledger, with_parts=not private)
    n_given = len(input_documents(corpus))
    n_read = n_documents_read(ledger, n_given)
    # The blank that stands for an unread file is a row of the model, but was not analysed.
    n_empty = int((model.doc_lengths == 0).sum())
    n_unread = min(n_given - n_read, n_empty)
    if corpus.parents is None:
        yield f"We analysed {n_read:,} documents."
    else:
        unit = "paragraphs" if recipe.split == "paragraphs" else f"passages of {recipe.split} words"
        yield f"We analysed {n_read:,} documents, cut into {len(corpus) - n_unread:,} {unit}."
    if own := corpus.recipe.get("pictures"):
        yield (
            f"They are pictures, each scaled to {own['picture_size']} pixels on its long side and "
            f"cut into overlapping patches of {own['patch_size']}. A patch was described by its "
            "gradients and colour, and k-means grouped the patches into visual words."
        )
    elif recipe.verbatim:
        yield "Their words were taken as given."
    else:
        yield from preprocessing_steps(recipe, row_noun(corpus))
    n_words = int((~stopped_words(model)).sum())
    yield f"That left {model.doc_lengths.sum():,} uses of {n_words:,} different words."
    if empty := n_empty - n_unread:
        rows = counted(empty, row_noun(corpus))
        if private and empty < LEAST_DOCUMENTS:
            rows = f"few {row_noun(corpus)}s"
        yield f"The topics' shares leave out the {rows} with no word left."
    seed = model.settings.get("random_state")
    yield (
        f"The model ({_MODEL_NAMES.get(model.kind, model.kind)}) was fitted with {maker}"
        + ("." if seed is None else f", from random seed {seed}.")
    )
    yield from (method(model) for method in offered(model, "method"))
    if not private and (prior := model.part(CorrelationPart)) and prior.covariates:
        columns = in_words([each.column for each in prior.design])
        yield f"Its prior on the shares was a regression on {columns}."
    fit = model.fit
    if fit.plain_because:
        yield f"It is plain LDA, because {fit.plain_because}."
    if (sampled := model.assignments) and sampled.copies is not None and len(sampled.copies):
        repeated = counted(len(sampled.copies), f"repeated {row_noun(corpus)}")
        yield (
            f"The topics were found without {repeated} (close copies, of five kept words or more), "
            "which the shares include."
        )
    if "sweeps" in fit and not model.part(StreamPart):  # A stream never converges.
        ending = "had converged" if fit.converged else "was not shown to have converged"
        passes = "1 pass" if fit.sweeps == 1 else f"{fit.sweeps:,} passes"
        yield f"The fit made {passes} over the text, and {ending}."
    if fit.topic_word_prior is not None:
        alpha = model.doc_prior.mean()
        beta = fit.topic_word_prior
        yield f"Its priors were α = {alpha:.3g} on average and β = {beta:.3g}."


def describe_methods(project: Project, with_text: bool = True) -> Methods:
    """Without `with_text`, no id, column's name, file's name or word of an edit is given."""
    model = project.model
    corpus = project.corpus
    private = not with_text
    recipe = Recipe.from_json(corpus.recipe)
    if private:
        codes = (rules.language for rules in recipe.rules)
        named = named_languages(model, corpus, codes, LEAST_DOCUMENTS)
        recipe = replace(recipe, rules=[each for each in recipe.rules if each.language in named])
    done = [entry for entry in project.history() if entry.number <= project.revision]
    maker = done[0].action.get("imported") or f"Themery {version('themery')}"
    changes = [entry for entry in done if not _is_naming(entry)]
    count = len(changes) - 1
    changed = {0: "was not changed afterwards", 1: "was then changed once"}.get(
        count, f"was then changed {count:,} times"
    )
    last = f"The model {changed}, and has {counted(model.n_topics, 'topic')}."
    kinds = {entry.action.get("action") for entry in done}
    asked = model.settings.get("n_components")
    if isinstance(asked, int) and asked != model.n_topics and not kinds & {"polish", "switch"}:
        last = f"The fit was for {counted(asked, 'topic')}. {last}"
    if compared := done[0].action.get("topics_compared"):
        last += (
            f" The number for the fit, {done[0].action['topics_chosen']}, was chosen automatically "
            f"from {', '.join(map(str, compared))}, by held-out fit, coherence and stability."
        )
    if suggested := done[0].action.get("topics_suggested"):
        last += (
            f" The number for the fit, {suggested[1]}, was chosen automatically, by the silhouette "
            "and modularity of clusters in a graph of similar documents."
        )
    if "polish" in kinds:
        last += " It began as an anchor model, which Gibbs sampling then polished."
    if "switch" in kinds:
        first = project.store.snapshot.at(done[0].number).model
        last += f" It started from the topics of a {first.kind} model."
    if "add" in kinds:
        last += " Some of the documents were added after the fit."
    if writers := sorted({writer for t in model.topic_ids if (writer := model.writer(t))}):
        last += f" Names and descriptions were written by the language model {', '.join(writers)}."
    if project.coverage:
        last += f" {project.coverage}"
    return Methods(
        " ".join([*_sentences(model, corpus, recipe, maker, private), last]),
        [(name, _written(name, value, private)) for name, value in model.settings.items()],
        list(_word_settings(recipe, private)),
        _dated(changes, private),
        _dated(list(filter(_is_naming, done)), private),
    )
