from datetime import date

import numpy as np
import polars as pl
import pytest

from tests.labelling.themed import project_of, themed_texts
from themery import ThemeryError

TEXTS, GOLD = themed_texts(200, noise=25)
METADATA = pl.DataFrame(
    {
        "side": ["ab"[row % 2] for row in range(200)],
        "day": [date(2020 + row // 100, 1, 1) for row in range(200)],
        "w": [3.0 if row % 4 == 0 else 1.0 for row in range(200)],
        "weight": np.linspace(50, 90, 200),
        "theme": GOLD,
    }
)


@pytest.fixture
def labels(tmp_path):
    labels = project_of(tmp_path / "p", TEXTS, METADATA).labels
    for row in range(8):
        labels.assign(row, GOLD[row], coder="Ann")
    return labels


def test_the_random_check_corrects_predictions_that_are_wrong(labels):
    for row in (1, 5):
        labels.assign(row, "farming")
    assert labels.shares()["low"].null_count() == 4
    for _ in range(40):
        document = labels.audit().document
        labels.assign(document, GOLD[document])
    shares = labels.shares()
    assert shares.columns[:5] == ["label", "documents", "share", "low", "high"]
    assert shares["share"].sum() == pytest.approx(1, abs=1e-4)
    assert ((shares["low"] < 0.25) & (shares["high"] > 0.25)).all()
    assert 0 == labels.answers_needed(0.3) < labels.answers_needed(0.03) < 153
    sided = labels.shares("side").filter(label="music")
    assert sided["low"][0] < 0.5 < sided["high"][0]
    assert sided["high"][1] < 0.2
    assert labels.shares(period="year")["group"].unique().sort().to_list() == ["2020", "2021"]


def test_when_all_are_labelled_the_shares_are_exact_and_weighted(labels):
    labels.import_column("theme")
    assert labels.shares()["share"].to_list() == [0.25] * 4  # `weight` is no survey's.
    farming = labels.shares(weights="w").row(0, named=True)
    assert [farming[end] for end in ("share", "low", "high")] == pytest.approx([0.5] * 3)
    assert labels.answers_needed(0.001) == 0
    with pytest.raises(ThemeryError, match="no numbers"):
        labels.shares(weights="side")


def test_a_second_coder_is_blind_and_settling_leaves_alpha_alone(labels):
    assert labels.second_opinion("ANN") is None
    while asked := labels.second_opinion("Bo"):
        assert (asked.label, asked.labels, asked.guesses) == (None, [], [])
        label = "music" if asked.document < 2 else GOLD[asked.document]
        labels.assign(asked.document, label, coder="Bo", second=True)
    found = labels.agreement()
    assert (found.coders, found.documents, found.agreed) == (["Ann", "Bo"], 8, 6)
    # Of 16 values, 3, 3, 6 and 4 are alike, and 4 ordered pairs differ.
    assert found.alpha == pytest.approx(1 - 15 * 4 / (16**2 - 9 - 9 - 36 - 16))
    assert found.unsettled[0].opinions == {"Ann": ["farming"], "Bo": ["music"]}
    assert labels.show(0).label == "farming"
    labels.settle(0, "music")
    labels.settle(1, "sailing")
    assert (labels.agreement().unsettled, labels.agreement().alpha) == ([], found.alpha)
    assert labels.show(0).label == "music"
    labels.undo()
    assert [each.document for each in labels.agreement().unsettled] == [1]


def test_an_approval_keeps_its_coder_and_is_no_test_of_agreement(labels):
    labels.approve([20, 21], "music", coder="Cy")
    assert labels.history()[-1].description == "approve 2 labels, by Cy"
    assert labels.is_by_another(20, "Ann")
    assert not labels.is_by_another(20, "cy")
    labels.assign(20, "farming", coder="Ann", second=True)
    assert labels.agreement().documents == 0


@pytest.fixture
def with_nothings(tmp_path):
    """A fifth of the answers have no known word, and ten are blank."""
    nothings = ["Nothing", "nothing ", "NOTHING!", "Nothing."] * 5
    others = [f"not {'so ' * n}much" for n in range(1, 31)]
    texts = [*TEXTS, *nothings, *others, *[""] * 10]
    labels = project_of(tmp_path / "p", texts).labels
    for row in range(8):
        labels.assign(row, GOLD[row])
    assert labels.progress().unreadable == 50
    return labels


def test_answers_with_no_known_word_are_checked_and_have_their_share(with_nothings):
    labels = with_nothings
    assert labels.shares()["share"].sum() == pytest.approx(1, abs=1e-4)
    drawn = []
    for _ in range(50):
        drawn.append(document := labels.audit().document)
        labels.assign(document, GOLD[document] if document < 200 else "nothing")
    shares = labels.shares()
    nothing = shares.row(by_predicate=pl.col("label") == "nothing", named=True)
    assert (nothing["out_of"], nothing["checked"]) == (250, 50)
    assert 0.1 < nothing["low"] < 0.2 < nothing["high"] < 0.35
    assert shares["share"].sum() == pytest.approx(1, abs=1e-4)
    assert labels.progress().accuracy.audited == sum(document < 200 for document in drawn)


def test_one_answer_labels_every_spelling_of_a_short_text(with_nothings):
    labels = with_nothings
    listed = labels.unclear(1000)
    assert (listed["text"][0], listed["guess"][0]) == ("Nothing", None)
    assert listed["guess"].null_count() == 31
    labels.assign(listed["id"][0], "nothing")
    assert labels.table()["label"][200:221].to_list() == ["nothing"] * 20 + [None]
    assert labels.progress().unreadable == 30


def test_answers_that_teach_nothing_do_not_settle_the_predictions(with_nothings):
    for row in range(220, 245):
        with_nothings.assign(row, "music")
    assert not with_nothings.progress().settled


def test_effects_count_the_answers_with_no_known_word(tmp_path):
    """Only side b gives them: 20 of its 170 answers are one text, and 50 are all different."""
    texts = [*TEXTS, *["Nothing"] * 20, *(f"not {'so ' * n}much" for n in range(50)), "", ""]
    sides = pl.DataFrame({"side": [*METADATA["side"], *["b"] * 72]})
    labels = project_of(tmp_path / "p", texts, sides).labels
    for _ in range(80):
        document = labels.audit().document
        labels.assign(document, GOLD[document] if document < 200 else "nothing")
    for unit in ("none", "auto"):
        found = labels.effects("side", unit)
        assert len(found.fit.outcomes.rows) == 270
        nothing = found.table.row(by_predicate=pl.col("name") == "nothing", named=True)
        assert -0.7 < nothing["low"] < -70 / 170 < nothing["high"] < -0.15
    while asked := labels.audit():
        labels.assign(asked.document, GOLD[asked.document] if asked.document < 200 else "nothing")
    exact = labels.effects("side", "none").table.filter(name="nothing")
    assert exact["effect"].item() == pytest.approx(-70 / 170)
