import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import themery
from benchmarks.images import precision, split_scenes
from tests.drawn import PARTS, SMALL, drawn
from themery import ImageTopics
from themery.analysis.similarity import compare_models
from themery.analysis.token_topics import colour_document
from themery.core.errors import CorpusError, InputError, SettingError
from themery.inference.new_documents import read_for

PICTURES, CAPTIONS = drawn(120)
UNSEEN, TRUTH = drawn(100, seed=1)


def images(n_topics=8, **settings):
    return ImageTopics(n_topics, **SMALL | {"max_sweeps": 200, "n_jobs": 1} | settings)


@pytest.fixture(scope="module")
def fitted():
    return images().fit(PICTURES, CAPTIONS)


def shuffled(captions):
    return [captions[row] for row in np.random.default_rng(0).permutation(len(captions))]


def test_annotation_beats_the_commonest_words_unless_captions_are_shuffled(fitted):
    commonest = precision([fitted.caption_words_[:2]] * len(TRUTH), TRUTH)
    assert precision(fitted.annotate(UNSEEN, 2), TRUTH) > 0.95 > 0.6 > commonest
    misled = images().fit(fitted.corpus_, shuffled(CAPTIONS))
    assert precision(misled.annotate(UNSEEN, 2), TRUTH) < commonest + 0.05


def test_a_few_captions_annotate_the_rest():
    some = [" and ".join(parts) if row < 40 else None for row, parts in enumerate(CAPTIONS)]
    assert precision(images().fit(PICTURES, some).annotate(PICTURES[40:], 2), CAPTIONS[40:]) > 0.9


def test_scenes_of_unseen_handwriting_are_annotated():
    (pictures, captions), (unseen, truth) = split_scenes(4, 200, 100)
    model = images(30, n_visual_words=300).fit(pictures, captions)
    assert precision(model.annotate(unseen, 3), truth) > 0.75  # Chance is 0.3.


def test_topics_are_named_by_their_captions_or_their_looks(fitted):
    model = fitted.model_
    assert set(PARTS) <= {model.name(topic) for topic in model.topic_ids}
    bare = images(max_sweeps=None).fit(PICTURES)
    names = {bare.model_.name(topic).split(", ")[0] for topic in model.topic_ids}
    assert {"red vertical", "green horizontal", "yellow diagonal"} <= names
    lda = themery.LDA(8).fit(bare.corpus_)
    assert_array_equal(bare.components_, lda.components_)
    with pytest.raises(CorpusError, match="without captions"):
        bare.annotate(UNSEEN)


def test_threads_and_batches_change_nothing(fitted):
    again = images(n_jobs=3).fit(PICTURES, CAPTIONS)
    assert again.model_.recipe == fitted.model_.recipe
    assert_array_equal(again.caption_components_, fitted.caption_components_)
    assert_array_equal(again.transform(np.array(PICTURES)), fitted.model_.doc_topic)
    chances = fitted.caption_probabilities(UNSEEN)
    assert_array_equal(again.caption_probabilities(UNSEEN[7]), chances[7:8])
    assert_allclose(chances.sum(axis=1), 1)


def test_each_patch_is_painted_with_its_topic(fitted):
    for pixels, shape in ((PICTURES[0][:32], (3, 7)), (PICTURES[0][:, :16], (7, 1))):
        corpus = read_for(fitted.model_, [pixels])
        model = themery.inference.transform.infer(fitted.model_, corpus)
        painted = colour_document(model, corpus, 0).painted
        assert (painted.rows, painted.columns) == shape
        assert sum(length for _, _, length, _ in painted.runs) == len(corpus.words)
        assert model.name(painted.runs[0][3]) == CAPTIONS[0][0]


def test_other_visual_words_and_text_are_refused(fitted):
    other = images(max_sweeps=5).fit(UNSEEN)
    text = themery.Corpus.from_texts(["red stripes", "blue dots"])
    for corpus in (other.corpus_, text):
        with pytest.raises(CorpusError, match="not in the model's visual words"):
            fitted.transform(corpus)
    with pytest.raises(CorpusError, match="different visual words"):
        compare_models(fitted.model_, other.model_)
    with pytest.raises(CorpusError, match="not of pictures"):
        images().fit(text)
    with pytest.raises(CorpusError, match="fitted to text"):
        themery.LDA(2, max_sweeps=5).fit(text).transform(fitted.corpus_)
    with pytest.raises(InputError, match="no picture or folder 'red stripes'"):
        fitted.transform(["red stripes"])
    with pytest.raises(SettingError, match="was read with patch_size=16"):
        images(patch_size=8).fit(fitted.corpus_)


def test_a_project_keeps_pictures_apart_that_share_a_caption(tmp_path, fitted):
    project = themery.Project.create(tmp_path / "p", fitted.corpus_, images(max_sweeps=20))
    twin = CAPTIONS.index(CAPTIONS[0], 1)
    project.labels.assign(0, "first")
    assert project.labels.table()["confidence"][twin] != 1
    with pytest.raises(InputError, match="already has 9 of these pictures"):
        project.add(PICTURES[:9])
    project.add(UNSEEN[:2], captions=TRUTH[:2])
    reopened = themery.Project.open(tmp_path / "p").corpus.documents
    assert len(reopened.pictures) == 122 and reopened.texts[-1] == "; ".join(TRUTH[1])
