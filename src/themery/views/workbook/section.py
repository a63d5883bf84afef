"""The report's section on the labels, which says what the workbook says."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from themery.analysis.anonymity import LEAST_DOCUMENTS
from themery.labelling.ledger import Code
from themery.project import Project
from themery.project.coding.sets import Sets
from themery.project.coding.shares import shares_of_sets
from themery.views.workbook.codes import codes_of
from themery.views.workbook.counts import questions_of
from themery.views.workbook.method import coding_method


@dataclass(frozen=True)
class CodesSection:
    """For `codes_section.html`. `tables` are titles with rows of shares, none over `longest`."""

    method: dict[str, str]
    tables: list[tuple[str, list[dict[str, Any]]]]
    longest: float
    codebook: dict[str, Code]


def codes_section(project: Project, with_text: bool = True) -> CodesSection | None:
    """None until labels can be predicted.

    Without text there is no codebook, no question, and no label of fewer than five documents.
    """
    if not project.labels.names or (view := project.labels.view()).learner.classifier is None:
        return None
    codes = codes_of(project)
    everything = Sets.everything(len(view.collection))
    questions = questions_of(project.corpus) if with_text else {None: codes.is_answer}
    shares = shares_of_sets(view, [everything.times(asked) for asked in questions.values()])
    counts = codes.given.sum(axis=0).tolist()[0]
    least = 0 if with_text else LEAST_DOCUMENTS
    shown = [name for name, count in zip(codes.entries, counts, strict=True) if count >= least]
    tables = []
    for question, found in zip(questions, shares, strict=True):
        table = found.table().filter(pl.col("label").is_in(shown))
        table = table.sort("share", descending=True, maintain_order=True)
        tables.append((question or "All documents", table.rows(named=True)))
    longest = max((row["high"] or row["share"] for _, rows in tables for row in rows), default=1)
    method = coding_method(codes, shares[0], shares[0].weights)
    del method["Counts"]
    return CodesSection(method, tables, longest, codes.entries if with_text else {})
