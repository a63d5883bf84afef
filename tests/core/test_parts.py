import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from themery.core.errors import DamagedError, SettingError
from themery.core.model import TopicModel
from themery.core.parts import Part
from themery.core.parts.common import AssignmentsPart, FitPart
from themery.core.vocabulary import Vocabulary
from themery.models.lsi.part import LoadingsPart


def model_with(**parts):
    words, documents = np.float32([[3, -4], [4, 3]]), np.float32([[2, -6]])
    arrays = words, documents, np.zeros(2), np.array([2]), np.array([1, 1])
    return TopicModel(Vocabulary(["cat", "tax"]), [0, 1], *arrays, kind="toy", parts=parts)


def test_named_values_become_their_class_and_keep_exactly_their_keys():
    model = model_with(fit={"sweeps": 3, "later": 1}, unknown={"size": 2})
    assert (type(model.parts["fit"]), type(model.parts["unknown"])) == (FitPart, Part)
    assert (model.fit.sweeps, model.parts["fit"]["sweeps"], model.fit.burn_in) == (3, 3, None)
    assert dict(pickle.loads(pickle.dumps(model.fit))) == {"sweeps": 3, "later": 1}
    with pytest.raises(DamagedError, match="fit part has no converged"):
        assert model.fit.converged


def test_a_change_makes_a_new_part_and_a_new_model():
    model = model_with(fit={"sweeps": 3})
    changed = model.with_parts(model.fit | {"sweeps": 4})
    assert (model.fit.sweeps, changed.fit.sweeps) == (3, 4)
    assert not changed.without_part(FitPart).parts


def test_a_part_about_the_documents_does_not_go_with_other_documents():
    model = model_with(fit={"sweeps": 3}, assignments={"topics": np.zeros(2), "beta": 0.1})
    others = model.take(np.array([0]))
    assert list(others.parts) == ["fit"]
    with pytest.raises(SettingError, match="Gibbs sampling"):
        AssignmentsPart.of(others)


def test_a_part_decides_how_the_weights_are_read():
    model = replace(model_with(), parts={"loadings": LoadingsPart(idf=np.ones(2))})
    assert_allclose(model.doc_topic, [[1, -3]])
    assert_allclose(model.proportions(), [[0.1, 0.9]])
    assert (model.main_topics.tolist(), model.name(0)) == ([1], "cat vs tax")


def test_finding_every_part_loads_neither_the_fits_nor_the_readers():
    code = (
        "import sys; from themery.models.parts import import_part_classes;"
        "import_part_classes(['unknown']); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "themery.models.supervised.part" in loaded
    assert not {"numba", "scipy", "sklearn", "themery.reading"} & set(loaded)
