import numpy as np
import pytest

import themery
from themery import analysis, edits
from themery.analysis.warnings import TITLES
from themery.cli.steering import show_change
from themery.steering.applying import apply_edit
from themery.views.report.first_page import first_page
from themery.views.summaries import WarningBadge, summarise_topics

THEMES = [[f"{theme}{n}" for n in range(15)] for theme in "abcdef"]
GENERAL = [f"any{n}" for n in range(200)]


@pytest.fixture(scope="module")
def corpus():
    """Six themes amid general words, some documents of those alone, and a story of theme f."""
    rng = np.random.default_rng(0)
    own = [[*rng.choice(words, 40), *rng.choice(GENERAL, 20)] for words in THEMES[:5] * 30]
    own += [[*rng.choice(THEMES[5], 40), *rng.choice(GENERAL, 20)] for _ in range(20)]
    own += [own[-1]] * 59
    vague = [rng.choice(GENERAL, 60).tolist() for _ in range(15)]
    return themery.Corpus.from_tokens([list(map(str, words)) for words in own + vague])


@pytest.fixture(scope="module")
def model(corpus):
    return themery.NeighbourLDA(7, prior_strength=1).fit(corpus).model_


def test_general_words_swell_no_theme(model):
    shares = model.shares[model.main_topics[:5]]
    assert shares.max() < 1.1 * shares.min()


def test_the_main_themes_pass_over_general_words_and_copies(model, corpus):
    vague, copied = model.main_topics[[-1, -16]]
    topics = summarise_topics(model, cautions={vague: [WarningBadge(TITLES["background"], "")]})
    themes = first_page(model, corpus, topics, None, [], True).parts[0]
    assert topics[0].id == copied
    assert {sentence.topic for sentence in themes.sentences} == set(model.main_topics[:5])
    assert "without copies" in themes.sentences[0].said
    assert "General words" in themes.note
    assert "59 repeated documents" in themes.note


def test_top_words_pass_over_a_word_that_every_topic_has(capsys):
    rng = np.random.default_rng(0)
    documents = [[*rng.choice(words, 7).tolist(), words[0], "bank"] for words in THEMES[:3] * 60]
    corpus = themery.Corpus.from_tokens(documents)
    model = themery.NeighbourLDA(3, prior_strength=1).fit(corpus).model_
    assert "bank" in analysis.ranked_words(model, 0, by="probability")
    assert "bank" not in model.top_words(0)
    show_change(apply_edit(model, corpus, edits.RenameTopic(0, "Mine")))
    assert "Mine: " + ", ".join(model.top_words(0)) in " ".join(capsys.readouterr().out.split())
    edit = edits.PromoteWord(0, model.top_words(0)[4], "bank")
    shown = apply_edit(model, corpus, edit).model.top_words(0)
    assert shown.index(edit.word) < shown.index("bank")
