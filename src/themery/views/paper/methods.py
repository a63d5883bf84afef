"""A methods paragraph to paste into a paper, with its references."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.project import Project, judging
from themery.views.methods import describe_methods
from themery.views.paper import references
from themery.views.paper.files import ending_of, marked, write_files
from themery.views.paper.latex import escaped
from themery.views.paper.preprocessing import in_words
from themery.views.paper.references import Reference
from themery.views.word import WordDocument

if TYPE_CHECKING:
    from themery.analysis.statistics.formula_effects import FormulaEffects

_EDITS = {
    "merge": "merged {} with others|topic",
    "delete": "deleted {}|topic",
    "split": "split {}|topic",
    "create": "created {} from words|topic",
    "stop-word": "removed {}|further stop word",
    "rename": "gave {}|name",
}


@dataclass(frozen=True)
class PaperMethods:
    """A paragraph, and the works that it cites."""

    paragraph: str
    references: list[Reference]

    def __str__(self) -> str:
        return "\n\n".join([self.paragraph, "\n".join(self._listed())])

    def _listed(self) -> list[str]:
        return sorted([*map(str, self.references), references.own_reference()])

    def bibtex(self) -> str:
        """The references, and Themery itself."""
        return "\n".join([references.own_bibtex(), *(each.bibtex() for each in self.references)])

    def latex(self) -> str:
        """The paragraph, with natbib's citation commands."""
        text = escaped(self.paragraph)
        for each in self.references:
            names, _, year = each.cited.rpartition(" ")
            text = text.replace(each.cited, rf"\citealt{{{each.key}}}")
            text = text.replace(f"{names}'s ({year})", rf"{names}'s \citeyearpar{{{each.key}}}")
        return f"% It needs \\usepackage{{natbib}}.\n{text}\\nocite{{themery}}\n"

    def word(self) -> bytes:
        """The content of a .docx file, with the references under the paragraph."""
        document = WordDocument()
        document.heading("Methods")
        document.paragraph(self.paragraph)
        document.heading("References")
        for reference in self._listed():
            document.paragraph(reference)
        return document.to_bytes()

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> tuple[Path, Path]:
        """Write NAME.tex or NAME.docx, and the references as NAME.bib. Returns both.

        Without `overwrite`, it replaces only unchanged files of ours.
        """
        path = Path(path)
        is_latex = ending_of(path, ".tex", ".docx") == ".tex"
        content = marked(self.latex()) if is_latex else self.word()
        bibliography = path.with_suffix(".bib")
        write_files({path: content, bibliography: marked(self.bibtex())}, "text", overwrite)
        return path, bibliography


def _changes(project: Project) -> Iterator[str]:
    done = [entry for entry in project.history() if entry.number <= project.revision]
    verbs = Counter(
        entry.action["edit"]["edit"] for entry in done if entry.action.get("action") == "edit"
    )
    steps = []
    for verb, wording in _EDITS.items():
        text, noun = wording.split("|")
        if count := verbs.pop(verb, 0):
            steps.append(text.format(counted(count, noun)))
    if verbs:
        steps.append(f"made {counted(verbs.total(), 'edit')} of other kinds ({', '.join(verbs)})")
    if steps:
        yield f"We {in_words(steps)}."


def _names(model: TopicModel) -> Iterator[str]:
    drawn = [t for t in model.topic_ids if t not in model.names and not model.writer(t)]
    if drawn:
        yield f"Themery named {counted(len(drawn), 'topic')} automatically."


def _stability(project: Project) -> Iterator[str]:
    if (checked := judging.kept_stability(project)) is None:
        yield "We did not check whether other random seeds give the same topics."
        return
    model = project.model
    n_found = model.n_topics - len(checked.lost_topics(model))
    yield (
        f"Of the {model.n_topics} topics, {n_found} were found again, by their leading words, in "
        f"at least half of {counted(len(checked.fits), 'fit')} from other random seeds."
    )


def paper_methods(project: Project, effects: "FormulaEffects | None" = None) -> PaperMethods:
    """How the project's topics were made, edited and checked.

    Args:
        effects: Those of `estimate_effects`, to say how they and their intervals were made.

    Example:
        `paper_methods(project, effects).save("methods.tex")`
    """
    cited = references.references_of(project.model)
    sentences = [describe_methods(project).paragraph, *_changes(project), *_names(project.model)]
    if cited:
        sentences.append(f"The model builds on earlier work ({'; '.join(c.cited for c in cited)}).")
    sentences += _stability(project)
    if effects is not None:
        sentences += [effects.method, f"Intervals are at the {100 * effects.level:g}% level."]
        cited += [references.CLUSTERED_ERRORS, references.FALSE_DISCOVERIES]
    return PaperMethods(" ".join(sentences), cited)
