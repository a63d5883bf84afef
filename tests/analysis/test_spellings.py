"""A column typed in several letter cases gives the results of a tidy one."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import themery
from tests.analysis.planted_shares import debate
from themery import analysis
from themery.core.spellings import with_commonest_spellings
from themery.inference.regression.covariates import Covariate
from themery.project.filters import DocumentFilter


@pytest.fixture(scope="module")
def tidy():
    return debate()


@pytest.fixture(scope="module")
def typed(tidy):
    row = pl.int_range(pl.len())
    names = pl.col("side", "speaker")
    spelt = pl.when(row % 5 == 0).then(names.str.to_uppercase()).otherwise(names)
    metadata = tidy.metadata.with_columns(spelt)
    return replace(tidy, documents=replace(tidy.documents, metadata=metadata))


@pytest.fixture(scope="module")
def project(typed, tmp_path_factory):
    path = tmp_path_factory.mktemp("typed") / "typed.themery"
    return themery.Project.create(path, typed, themery.LDA(3, max_sweeps=30, n_jobs=1))


def test_names_take_their_commonest_spelling_and_codes_keep_theirs():
    names = ["Male", "male", "Male", None, "NEW  YORK ", "New York", "New York", "a01B", "a01b"]
    expected = ["Male", "Male", "Male", None, "New York", "New York", "New York", "a01B", "a01b"]
    assert with_commonest_spellings(pl.Series(names)).to_list() == expected
    genotypes = pl.Series(["AA", "Aa", "aa"], dtype=pl.Categorical)
    assert with_commonest_spellings(genotypes).to_list() == ["AA", "Aa", "aa"]


def test_groups_and_effects_are_those_of_the_tidy_column(project, tidy):
    for compare in (analysis.groups, analysis.estimate_effects):
        found, expected = (
            compare(project.model, corpus, "side", unit="none").table
            for corpus in (project.corpus, tidy)
        )
        assert_frame_equal(found, expected)
    assert set(project.corpus.metadata["side"]) == {"left", "right", "LEFT", "RIGHT"}


def test_a_filter_finds_a_group_by_any_of_its_spellings(project, tidy):
    for spelling in ("left", "LEFT"):
        rows = DocumentFilter(by="side", group=spelling).rows(project)
        assert rows.tolist() == (tidy.metadata["side"] == "left").to_list()


def test_models_learn_one_level_or_class_for_a_name(typed, tidy):
    for estimator in (
        themery.CorrelatedTopics(3, covariates=["side"], max_iter=3, random_state=0),
        themery.SupervisedLDA(3, response="side", unit="none", max_sweeps=20, random_state=0),
    ):
        found, expected = (estimator.fit(corpus).model_.doc_topic for corpus in (typed, tidy))
        np.testing.assert_array_equal(found, expected)


def test_a_saved_covariate_keeps_levels_that_differ_in_case_and_knows_new_spellings():
    covariate = Covariate("sex", "category", [9, 5, 2], ["Female", "Male", "male"])
    terms, unknown = covariate.terms(pl.Series(["male", "Male", "FEMALE", "other"]))
    assert terms.toarray().tolist() == [[0, 1], [1, 0], [0, 0], [0, 0]]
    assert unknown.tolist() == [False, False, False, True]
