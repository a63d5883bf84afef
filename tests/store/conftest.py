import pytest

from tests.store.samples import Fixed, make_corpus, make_model
from themery import Project


@pytest.fixture
def corpus():
    return make_corpus()


@pytest.fixture
def model(corpus):
    return make_model(corpus)


@pytest.fixture
def project(tmp_path, corpus, model):
    # The name has what a glob or a URI would misread.
    return Project.create(tmp_path / "pö [1] #%20.themery", corpus, Fixed(model))
