import shutil

import pytest

import themery
from tests.naming.subjects import estimator, message_corpus


@pytest.fixture(scope="session")
def named_original(tmp_path_factory):
    path = tmp_path_factory.mktemp("named") / "messages.themery"
    return themery.Project.create(path, message_corpus(), estimator()).path


@pytest.fixture
def project(named_original, tmp_path):
    return themery.Project.open(shutil.copytree(named_original, tmp_path / "messages.themery"))
