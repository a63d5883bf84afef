import themery
from tests.store.samples import assert_same

TEXTS = ["Wheat barley harvest tractor", "Violin piano chorus opera"] * 10
NEW = ["PIANO, opera and zebras", "", "barley"]


def test_new_documents_get_the_same_topics_in_any_form_and_after_reopening(tmp_path):
    lda = themery.LDA(2, doc_topic_prior=0.1, max_sweeps=30)
    project = themery.Project.create(tmp_path / "p", themery.Corpus.from_texts(TEXTS), lda)
    assert_same(themery.load(project.path), lda.model_)
    new = project.infer(NEW)
    farming, music = project.model.main_topics[:2]
    assert farming != music and new.model.main_topics.tolist() == [music, -1, farming]
    tokens = themery.Corpus.from_tokens([["piano", "opera", "zebras"], [], ["barley"]])
    again = themery.Project.open(project.path).infer(tokens)
    assert_same(again.model.doc_weights, new.model.doc_weights)
