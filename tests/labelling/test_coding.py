"""Codebooks, several labels, unclear predictions, and what is worth a second look."""

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

import themery
from tests.labelling.themed import THEMES, TrueTopics, corpus_of, project_of, themed_texts
from themery import Project, ThemeryError
from themery.labelling.classifier import PENALTY_OF_SEVERAL, Classifier, solve
from themery.labelling.collection import Collection
from themery.labelling.features import Features
from themery.labelling.importing import read_codebook
from themery.labelling.learner import Learner

TEXTS, GOLD = themed_texts(120)
CODES = pl.DataFrame(
    {
        "name": list(THEMES),
        "description": ["Tractors and harvests", "Harbours", "A violin concert", None],
        "examples": [None, "the mast; the keel", None, "garlic sauce"],
        "group": ["Work", "Play", "Play", None],
    }
)


@pytest.fixture
def project(tmp_path):
    return project_of(tmp_path / "p", TEXTS)


def test_a_codebooks_words_label_the_collection_before_any_answer(project):
    assert project.labels.import_codebook(CODES) == 4
    labels = Project.open(project.path).labels
    assert labels.table()["label"].to_list() == GOLD
    assert labels.codebook["sailing"][:3] == ("Harbours", ("the mast", "the keel"), "Play")
    assert (labels.gaps(), len(labels.review("music", 5))) == ([], 5)
    labels.merge("sailing", "cooking")
    assert labels.codebook["sailing"].examples == ("the mast", "the keel", "garlic sauce")
    labels.undo()
    labels.undo()
    assert labels.names == []


def test_the_cluster_that_no_code_covers_is_found_and_labelled_at_once(project):
    labels = project.labels
    labels.import_codebook(CODES[:3])
    (gap,) = labels.gaps()
    assert {GOLD[row] for row in gap.documents} == {"cooking"}
    assert set(gap.words) <= set(THEMES["cooking"].split())
    like = labels.alike(gap.documents[0], 10)["id"]
    assert like[0] == gap.documents[0]
    labels.approve(like, "cooking")
    assert (labels.gaps(), labels.table()["label"].to_list()) == ([], GOLD)


class Synonyms:
    """An encoder that knows the themes' names, which no document has."""

    def encode(self, texts):
        themes = [{name, *words.split()} for name, words in THEMES.items()]
        words = [text.lower().replace(".", " ").split() for text in texts]
        return [[0.1, *(sum(word in theme for word in own) for theme in themes)] for own in words]


def test_with_an_encoder_names_alone_label_even_a_text_with_no_known_word(tmp_path):
    estimator = themery.NeighbourLDA(4, encoder=Synonyms(), n_jobs=1)
    labels = Project.create(tmp_path / "p", corpus_of([*TEXTS, "music", ""]), estimator).labels
    labels.import_codebook(list(THEMES))
    assert labels.table()["label"].to_list() == [*GOLD, "music", None]


def test_labels_start_from_topics_or_their_groups(tmp_path):
    project = Project.create(tmp_path / "p", corpus_of(TEXTS), themery.LDA(4, n_jobs=1))
    with pytest.raises(ThemeryError, match="no groups"):
        project.labels.from_topics(groups=True)
    project.edit(themery.edits.GroupTopics("Both", [0, 1]))
    names = [project.model.name(topic) for topic in project.model.main_topics]
    assert project.labels.from_topics() == 4
    assert project.labels.table()["label"].to_list() == names
    assert project.labels.codebook[project.model.name(1)].group == "Both"
    project.labels.undo()
    project.edit(themery.edits.SetAside(3))
    assert project.labels.from_topics(groups=True) == 2
    in_both = project.labels.table()["label"].filter(project.model.main_topics < 2)
    assert set(in_both) == {"Both"}


@pytest.mark.parametrize(
    "saved",
    [
        "name,description,examples\nPrice,Too dear,costly|steep\nStaff,,\n",
        "Codes for wave 2\n\nCode;Label;Definition;Example 1;Example 2\n"
        "1;Price;Too dear;costly;steep\n;;;;\n2;Staff;;;\n",
        "NAME\tDescription\tExample\nPrice\tToo dear\tcostly\nprice\t\tsteep\nStaff\t\t\n",
    ],
)
def test_a_codebook_as_people_save_it(tmp_path, saved):
    (path := tmp_path / "codes.csv").write_text(saved)
    price = {"name": "Price", "description": "Too dear", "examples": ["costly", "steep"]}
    assert read_codebook(path) == [price, {"name": "Staff"}]


@pytest.mark.parametrize("name", ["codes.txt", "codes.csv"])
@pytest.mark.parametrize("title", ["", "Code\n"])
def test_a_plain_list_of_names_loses_none(tmp_path, name, title):
    (path := tmp_path / name).write_text(f"{title}Price\nStaff\nSlow delivery\n")
    assert [entry["name"] for entry in read_codebook(path)] == ["Price", "Staff", "Slow delivery"]


def test_a_codebook_that_is_ambiguous_is_refused():
    with pytest.raises(ThemeryError, match="needs a column called name"):
        read_codebook(pl.DataFrame({"a": ["x"], "b": ["y"]}))
    with pytest.raises(ThemeryError, match="in two groups"):
        read_codebook(pl.DataFrame({"name": ["Other", "Other"], "group": ["Price", "Staff"]}))


def test_several_labels_with_the_sentence_that_earned_each(tmp_path):
    pairs = [(row, 80 + (7 * row + row // 4) % 40) for row in range(80)]
    texts = [f"{TEXTS[one]}.\n  {TEXTS[other]}." for one, other in pairs]
    gold = [{GOLD[one], GOLD[other]} for one, other in pairs]
    labels = project_of(tmp_path / "p", texts).labels
    assert not labels.several
    for row in range(30):
        labels.assign(row, sorted(gold[row]))
    assert [set(cell.split("; ")) for cell in labels.table()["labels"]] == gold
    row = next(row for row in range(30, 80) if len(gold[row]) == 2)
    earned = {found.label: texts[row][found.start : found.end] for found in labels.evidence(row)}
    assert earned == {GOLD[own]: f"{TEXTS[own]}." for own in pairs[row]}
    labels.approve(row, GOLD[row])
    assert set(labels.show(row).labels) == gold[row]
    labels.delete(GOLD[row])
    assert set(labels.show(row).labels) == gold[row] - {GOLD[row]}
    labels.allow_several(False)
    assert not labels.table().filter(source="predicted")["labels"].str.contains(";").any()


def test_each_of_several_labels_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 5))
    given = (points[:, :2] + rng.normal(size=(60, 2))).T > 0.5
    weights = solve(lambda dual: dual @ points @ points.T, given, several=True) @ points
    peer = LogisticRegression(C=1 / PENALTY_OF_SEVERAL, fit_intercept=False, tol=1e-9)
    expected = [peer.fit(points, own).coef_[0] for own in given]
    np.testing.assert_allclose(weights, expected, atol=5e-3)


def test_a_second_opinion_leaves_the_answer_in_force(project):
    labels = project.labels
    labels.assign(0, "farming", coder="A")
    labels.assign(0, "music", coder="B", second=True)
    opinions = labels.view().state.ledger.opinions
    assert labels.show(0).labels == ["farming"]
    assert {key: answer.label for key, answer in opinions.items()} == {("0", "A"): 0, ("0", "B"): 1}


def test_shuffled_answers_leave_the_rest_unclear(project):
    labels = project.labels
    for name, rows in enumerate(np.random.default_rng(0).permutation(64).reshape(4, -1)):
        labels.approve(rows.tolist(), name)
    rest = labels.table()[64:]
    assert rest.select("label", "source").unique().rows() == [(None, "unclear")]
    assert labels.progress().unclear == len(labels.unclear()) == 56
    assert len(labels.mistakes()) == 0
    labels.set_unclear_below(0)
    assert labels.table()["label"].null_count() == 0


@pytest.mark.parametrize("noise", [0.1, 0.6])
def test_probabilities_match_how_often_noisy_answers_are_right(noise):
    corpus, rng = corpus_of(themed_texts(800)[0]), np.random.default_rng(0)
    collection, errors = Collection(TrueTopics().fit(corpus).model_, corpus), []
    for _ in range(6):
        classes = np.where(rng.random(800) < noise, rng.integers(4, size=800), np.arange(800) % 4)
        labels, confidences = Learner(collection, np.arange(200), classes[:200]).predictions
        errors.append(np.mean((confidences - (labels == classes))[200:]))
    assert abs(np.mean(errors)) < 0.06


def test_planted_mistakes_are_the_only_ones_shown(project):
    labels = project.labels
    for name in THEMES:
        labels.approve([row for row in range(48) if GOLD[row] == name], name)
    assert labels.mistakes().is_empty()
    labels.assign(5, "music")
    labels.assign(60, "a label of its own")
    assert labels.mistakes().select("id", "label", "guess").rows() == [(5, "music", "sailing")]


def test_a_label_that_most_documents_have_is_not_lost_at_the_centre():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(size=(400, 30)) / 6, np.eye(30)[:3]]).astype(np.float32)
    features = Features(csr_matrix((403, 1), dtype=np.float32), points, points[:, :0])
    rows, answers = np.arange(380, 403), np.array([0] * 20 + [1, 2, 3])
    classifier = Classifier.fit(features.take(rows), answers[:, None] == np.arange(4))
    assert np.mean(classifier.predict(features)[:380] == 0) > 0.98
