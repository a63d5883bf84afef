import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.analysis.judged import assigned
from themery import Corpus, Project, ThemeryError
from themery.project.mallet import import_state, read_state, write_state
from themery.reading.limits import Limit

STATE = """#doc source pos typeindex type topic
#alpha : 0.5 2.5E-1 \n#beta : 0.01
0 my files/a 1.txt 0 0 猫 1
0 my files/a 1.txt 1 1 "NA" 1
2 NA 0 5 tax 0
2 NA 1 0 猫 1
"""


@pytest.mark.parametrize("pack", [gzip.compress, lambda text: text.replace(b"\n", b"\r\n")])
def test_a_state_becomes_a_project(tmp_path, pack):
    (tmp_path / "state").write_bytes(pack(STATE.encode()))
    import_state(tmp_path / "state", tmp_path / "p")
    project = Project.open(tmp_path / "p")
    assert list(project.corpus) == [["猫", '"NA"'], [], ["tax", "猫"]]
    assert project.corpus.metadata["source"].to_list() == ["my files/a 1.txt", None, None]
    assert_allclose(project.model.word_weights, np.array([[0, 0, 1], [2, 1, 0]]) + 0.01)
    assert_array_equal(project.model.doc_prior, [0.5, 0.25])
    assert project.infer([["tax"]]).model.main_topics.tolist() == [0]


def test_what_is_written_reads_back(tmp_path):
    corpus = Corpus.from_tokens([["b", "new york", "a"], [], ["a", "a"]])
    model = assigned(corpus, [1, 1, 0, 0, 1], topic_ids=[3, 8], beta=1e-5)
    write_state(model, corpus, tmp_path / "state.gz")
    lines = gzip.decompress((tmp_path / "state.gz").read_bytes()).decode().splitlines()
    assert lines[3:6] == ["0 NA 0 0 b 1", "0 NA 1 1 new_york 1", "0 NA 2 2 a 0"]
    again, words = read_state(tmp_path / "state.gz")
    assert words.lengths.tolist() == [3, 0, 2] and again.parts["assignments"]["beta"] == 1e-5
    assert_allclose(again.doc_topic, model.doc_topic, atol=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("#doc", "doc", "not a MALLET state"),
        ("0.5", "-1", "bad header"),
        ("tax 0", "tax 2", "Line 6 .* not among the 2"),
        ("2 NA 1 0 猫 1", "2 NA 1 0", "Line 7"),
        ("2 NA 1", "1 NA 1", "Line 7 .* out of order"),
        ("2 NA 1", "4000000000 NA 1", "limit"),
        ("5 tax", "1 tax", "one to one"),
    ],
)
def test_a_bad_state_is_refused_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "state").write_text(STATE.replace(old, new), encoding="utf-8")
    with pytest.raises(ThemeryError, match=cause):
        import_state(tmp_path / "state", tmp_path / "p")
    assert not (tmp_path / "p").exists()


def test_the_limit_counts_tokens(tmp_path, monkeypatch):
    (tmp_path / "state").write_text(STATE, encoding="utf-8")
    monkeypatch.setattr("themery.project.mallet.TOKENS", Limit(3, "tokens"))
    with pytest.raises(ThemeryError, match="limit of 3 tokens"):
        read_state(tmp_path / "state")
