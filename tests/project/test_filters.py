"""The filter, and search by meaning."""

import numpy as np
import pytest

import themery
from tests.themed import THEMES, themed_corpus, themed_frame, themed_project
from themery.core.errors import CorpusError
from themery.project.filters import DocumentFilter
from themery.project.search import search

SEA = [row for row in range(100) if row % 3 == 1]


def test_documents_must_fit_every_part_of_a_filter(tmp_path):
    project, frame = themed_project(tmp_path / "p"), themed_frame()
    chosen = DocumentFilter("keel", topic=2, period="2024-02", by="desk", group="sea")
    expected = [
        row["desk"] == "sea" and row["day"].month == 2 and "keel" in row["text"].lower()
        for row in frame.iter_rows(named=True)
    ]
    assert any(expected) and chosen.rows(project).tolist() == expected
    assert np.flatnonzero(DocumentFilter(topic=2).rows(project)).tolist() == SEA
    with pytest.raises(CorpusError, match="with no vectors"):
        search(project, "keel", meaning=True)


class Themes:
    """An encoder that knows one word which no document has."""

    def encode(self, texts):
        themes = [words.split() for words in THEMES.values()]
        themes[1].append("ocean")
        firsts = [text.lower().split()[:1] for text in texts]
        return [
            [0.01 + (first[:1] != [] and first[0] in each) for each in themes] for first in firsts
        ]


def test_an_encoder_finds_documents_that_lack_the_query_s_words(tmp_path):
    estimator = themery.NeighbourLDA(3, encoder=Themes(), n_jobs=1)
    project = themery.Project.create(tmp_path / "p", themed_corpus(), estimator)
    assert search(project, "ocean").total == 0
    found = search(project, "ocean", n=100, meaning=True)
    assert sorted(each.row for each in found.documents) == SEA


def test_with_a_user_s_own_vectors_the_matches_stand_in_for_the_query(tmp_path):
    corpus = themed_corpus().with_vectors(np.eye(3)[np.arange(100) % 3])
    project = themed_project(tmp_path / "p", corpus)
    assert np.flatnonzero(DocumentFilter("secretba", meaning=True).rows(project)).tolist() == SEA
    assert search(project, "ocean", meaning=True).total == 0
