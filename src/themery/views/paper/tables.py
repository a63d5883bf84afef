"""Tables of topics and of effects, set for a paper in LaTeX or Word."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from themery.analysis.hierarchy import shown_topics
from themery.core.model import TopicModel
from themery.views.paper.files import ending_of, marked, write_files
from themery.views.paper.latex import escaped
from themery.views.word import WordDocument

if TYPE_CHECKING:
    from themery.analysis.statistics.formula_effects import FormulaEffects

ENDINGS = (".tex", ".docx")
# Columns of text share this much of the line, and the numbers have the rest.
_TEXT_SHARE = {3: 0.76, 4: 0.72, 5: 0.5}


@dataclass(frozen=True)
class PaperTable:
    """A table's cells as they are printed.

    Attributes:
        numbers: The places of the columns that are set to the right.
        note: What a reader needs to know; it goes under the table.
    """

    caption: str
    header: list[str]
    rows: list[list[str]]
    numbers: tuple[int, ...]
    note: str

    def _columns(self) -> str:
        texts = [place for place in range(len(self.header)) if place not in self.numbers]
        sizes = {k: max(len(row[k]) for row in [self.header, *self.rows]) ** 0.5 for k in texts}
        share = _TEXT_SHARE[len(self.header)] / sum(sizes.values())
        ragged = r">{\raggedright\arraybackslash}"
        return "".join(
            rf"{ragged}p{{{share * sizes[place]:.2f}\linewidth}}" if place in sizes else "r"
            for place in range(len(self.header))
        )

    def latex(self) -> str:
        """A `longtable`, which may run over several pages."""
        header, *rows = (
            " & ".join(map(escaped, row)) + r" \\" for row in [self.header, *self.rows]
        )
        lines = [
            r"% It needs \usepackage{array,booktabs,longtable}.",
            r"\begingroup\small",
            rf"\begin{{longtable}}{{@{{}}{self._columns()}@{{}}}}",
            rf"\caption{{{escaped(self.caption)}}} \\",
            *(r"\toprule", header, r"\midrule", r"\endfirsthead"),
            *(r"\toprule", header, r"\midrule", r"\endhead"),
            *rows,
            r"\bottomrule",
            r"\end{longtable}",
            rf"\noindent\footnotesize {escaped(self.note)}\par",
            r"\endgroup",
        ]
        return "\n".join(lines) + "\n"

    def word(self) -> bytes:
        """The content of a .docx file."""
        document = WordDocument()
        document.paragraph(self.caption, "Caption")
        document.table(self.header, self.rows, self.numbers)
        document.paragraph(self.note)
        return document.to_bytes()

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a .tex or .docx. Without `overwrite`, it replaces only an unchanged one of ours."""
        path = Path(path)
        is_latex = ending_of(path, *ENDINGS) == ".tex"
        write_files({path: marked(self.latex()) if is_latex else self.word()}, "table", overwrite)


def paper_topics(
    model: TopicModel, n_words: int = 8, topics: Sequence[int] | None = None
) -> PaperTable:
    """The topics that are not set aside, the largest first, with their names and leading words.

    Example:
        `paper_topics(project.model).save("topics.tex")`
    """
    shares = {topic: model.shares[model.position(topic)] for topic in topics or shown_topics(model)}
    rows = []
    for topic in sorted(shares, key=lambda topic: -shares[topic]):
        words = model.interpretation.topic_summary(model, topic, n_words).replace("_", " ")
        rows.append([str(topic), model.name(topic), f"{100 * shares[topic]:.1f}", words])
    note = f"A share is the topic’s mean share of the {model.interpretation.whole}."
    if any(part.prefers_own_words for part in model.parts.values()):
        note += (
            " Words are in order of probability. After the first, those that are not far commoner"
            " in this topic than in the others are passed over, unless too few would be left."
        )
    if len(rows) < model.n_topics:
        note += f" The table has {len(rows)} of the model’s {model.n_topics} topics."
    header = ["Topic", "Name", "Share (%)", "Leading words"]
    return PaperTable("Topics and their leading words", header, rows, (0, 2), note)


def _points(share: float) -> str:
    return f"{round(100 * share, 2) + 0.0:.2f}".replace("-", "−")


def paper_effects(effects: "FormulaEffects", topics: Sequence[int] | None = None) -> PaperTable:
    """The comparisons of `estimate_effects`, for all the topics or for these.

    Example:
        `paper_effects(estimate_effects(model, corpus, "bloc + year")).save("effects.docx")`
    """
    table = effects.table.filter(pl.col("topic").is_in(list(topics or effects.topics)))
    rows = []
    for own in table.partition_by("covariate", "comparison"):
        comparison = f"{own['covariate'][0]}: {own['comparison'][0]}"
        for row in own.iter_rows(named=True):
            effect = _points(row["effect"]) + ("*" if row["discovery"] else "")
            interval = q = ""
            if row["low"] is not None:
                interval = f"[{_points(row['low'])}, {_points(row['high'])}]"
                q = "<0.001" if row["q"] < 0.001 else f"{row['q']:.3f}"
            rows.append([comparison, f"{row['topic']} {row['name']}", effect, interval, q])
            comparison = ""
    level = 100 * effects.level
    note = (
        "Effects are differences in a topic’s share of a document, in percentage points. "
        f"{effects.method} * marks q under {1 - effects.level:.3g}; the intervals are not "
        "corrected."
    )
    if table["low"].has_nulls():
        one = "document" if effects.clustered_by is None else repr(effects.clustered_by)
        note += f" A group with only one {one} has no interval."
    header = ["Comparison", "Topic", "Effect", f"{level:g}% interval", "q"]
    return PaperTable("Effects on the topics’ shares", header, rows, (2, 3, 4), note)
