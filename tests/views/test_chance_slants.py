"""Slants find nothing in a random response, in any face, and still find what was planted."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import themery
from tests.browser import browser, page  # noqa: F401
from tests.framed import framed_corpus, framed_texts
from tests.released.keeping import HERE
from tests.web.serving import serving, settled
from themery import cli
from themery.models.supervised import test_set
from themery.views.report import report_html
from themery.views.tables import documents_table

NOTHING = "The text does not predict"
QUICK = {"max_sweeps": 20, "n_jobs": 1}
both = pytest.mark.parametrize("kind", ["supervised", "shlda"])


def fitted(kind, corpus, y, **options):
    make = themery.SupervisedLDA if kind == "supervised" else themery.SupervisedHierarchicalLDA
    return make(3, **QUICK | options).fit(corpus, y)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home, texts = tmp_path_factory.mktemp("chance"), framed_texts(150)[0]
    coin = np.random.default_rng(0).choice(["heads", "tails"], len(texts))
    pl.DataFrame({"text": texts, "coin": coin}).write_csv(home / "coin.csv")
    for kind in ("supervised", "shlda"):
        flags = f"--model {kind} --response coin -k 3 --sweeps 20 --language en".split()
        path = home / f"{kind}.themery"
        assert cli.run(["fit", str(home / "coin.csv"), "-o", str(path), *flags]) == 0
    return home


@both
@pytest.mark.parametrize("values", [["heads", "tails"], [1.0, 2.0, 3.0, 4.0, 5.0]])
def test_a_random_response_has_no_slants(kind, values):
    y = np.random.default_rng(1).choice(values, 150)
    with pytest.warns(UserWarning) as notes:
        estimator = fitted(kind, framed_corpus(150), y)
    assert any(NOTHING in str(note.message) for note in notes)
    assert not estimator.has_slants_
    assert np.isnan(estimator.slants_).all() and np.isnan(estimator.slant_intervals_).all()


@both
def test_the_command_and_the_report_say_so_and_draw_nothing(home, kind, capsys, tmp_path):
    path = home / f"{kind}.themery"
    capsys.readouterr()
    assert cli.run(["slants", str(path)]) == 0
    printed = capsys.readouterr().out
    assert NOTHING in printed and "Predicted " not in printed and "Words toward" not in printed
    assert cli.run(["slants", str(path), "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert all(row["slant_tails"] is None and NOTHING in row["note"] for row in rows)
    assert cli.run(["slants", str(path), "--chart", str(tmp_path / "slants.svg")]) != 0
    assert NOTHING in capsys.readouterr().err and not list(tmp_path.iterdir())
    report = report_html(themery.Project.open(path))
    assert NOTHING in report and "robability of tails" not in report


def test_the_workbench_says_so(home, page):  # noqa: F811
    with serving(home) as client:
        for kind in ("supervised", "shlda"):
            page.goto(client.url(f"/p/{kind}/topics/1"))
            settled(page)
            expect(page.locator(".accuracy")).to_contain_text(NOTHING)
            expect(page.locator("table.slants, .lean-cell")).to_have_count(0)


@both
def test_a_released_project_predicts_but_shows_no_untested_slants(kind, tmp_path, capsys):
    shutil.unpack_archive(HERE / "format-2" / f"{kind}.zip", tmp_path)
    project = themery.Project.open(tmp_path / "project")
    assert cli.run(["slants", str(tmp_path / "project")]) == 0
    assert "fit it again" in capsys.readouterr().out and "fit it again" in report_html(project)
    table = themery.analysis.slants(project.model)
    assert table.select("^slant.*$").to_series().is_null().all()
    assert documents_table(project.model, project.corpus)["prediction"].is_not_null().all()


def panel(n_authors, rng):
    """Each author has words of their own, and one toss of the coin."""
    authors = np.repeat(np.arange(n_authors), 12)
    texts = [[f"w{author}x{word}" for word in rng.integers(8, size=20)] for author in authors]
    columns = {"author": [f"author {author}" for author in authors]}
    sides = rng.permutation(np.resize(["heads", "tails"], n_authors))
    return themery.Corpus.from_tokens(texts, columns), sides[authors]


def test_knowing_the_author_is_not_predicting_their_coin():
    corpus, y = panel(14, np.random.default_rng(0))
    with pytest.warns(UserWarning, match=NOTHING):
        estimator = fitted("shlda", corpus, y)
    assert estimator.model_.parts["response"]["unit"] == "author"
    assert fitted("shlda", corpus, y, unit="none").has_slants_


def test_the_command_takes_a_unit(home, capsys, tmp_path):
    frame = pl.read_csv(home / "coin.csv").with_columns(desk=pl.int_range(150) % 4)
    frame.write_csv(tmp_path / "desks.csv")
    flags = ["--model=supervised", "--response=coin", "--unit=desk", "-k3", "--sweeps=5"]
    assert cli.run(["fit", str(tmp_path / "desks.csv"), "-o", str(tmp_path / "p"), *flags]) == 0
    assert "same 'desk' are not independent" in " ".join(capsys.readouterr().err.split())


def test_a_column_that_spells_out_the_rating_is_no_unit():
    texts, columns = framed_texts(150)
    noise = np.random.default_rng(0).integers(3, size=150)
    stars = 1 + noise + 2 * (columns["side"] == "right").to_numpy()
    columns = {"stars": ["*" * count for count in stars]}
    corpus = themery.Corpus.from_texts(texts, columns, "en", max_share=1.0)
    assert fitted("shlda", corpus, stars, response_type="number").has_slants_


def test_the_column_that_y_came_from_is_no_unit():
    texts, columns = framed_texts(150)
    scores = columns["score"].round()
    corpus = themery.Corpus.from_texts(texts, {"score": scores}, "en", max_share=1.0)
    for y in (scores.to_numpy() / 100, scores.to_numpy() + 0.1):
        assert fitted("supervised", corpus, y).model_.parts["response"]["unit"] is None


def test_the_rating_behind_a_class_is_no_unit():
    texts, columns = framed_texts(150)
    stars = 1 + np.arange(150) % 4 + 6 * (columns["side"] == "right").to_numpy()
    corpus = themery.Corpus.from_texts(texts, {"stars": stars}, "en", max_share=1.0)
    assert fitted("shlda", corpus, columns["side"]).has_slants_


@pytest.mark.parametrize("size", [1, 10])
def test_intervals_cover_planted_slants_and_exclude_the_average(size):
    """The documents of a cluster have much the same shares and the same noise."""
    rng, truth = np.random.default_rng(0), np.array([1.0, 3, 3, 3, 5])
    clusters, misses, hits = np.repeat(np.arange(60), size), [], []
    for _ in range(60):
        shares = 0.9 * rng.dirichlet([0.2] * 5, 60)[clusters]
        shares += 0.1 * rng.dirichlet([1] * 5, len(clusters))
        y = (shares @ truth + rng.normal(0, 0.7, 60)[clusters])[:, None]
        found = test_set.estimate_slants(shares, y, np.ones(len(y)), clusters, (-2, 8))
        misses.append((found.low[:, 0] > truth) | (found.high[:, 0] < truth))
        hits.append(found.high[0, 0] < 3 < found.low[-1, 0])
    assert 0.01 < np.mean(misses) <= 0.08 and np.mean(hits) > 0.95


def test_one_prolific_author_does_not_hide_a_gain():
    rng, authors = np.random.default_rng(0), np.append(np.arange(60), np.zeros(500, int))
    y = rng.choice([-1.0, 1.0], 60)[authors, None]
    guesses = np.where(authors[:, None] == 0, 0, y / 2)
    assert test_set.gain_p_value(y, guesses, np.ones(len(y)), authors) < 0.001


def test_a_slant_at_the_end_of_the_scale_is_not_certain():
    shares = np.random.default_rng(0).dirichlet([5, 5], 200)
    y = (shares[:, :1] > 0.5).astype(float)
    found = test_set.estimate_slants(shares, y, np.ones(200), np.arange(200), (0, 1))
    assert found.slants[0, 0] == 1 and 0.5 < found.low[0, 0] < 0.95


def test_cross_validated_slants_gain_on_a_planted_response_and_not_on_noise():
    rng, ones, rows = np.random.default_rng(0), np.ones(400), np.arange(400)
    shares = rng.dirichlet([0.2] * 10, 400)

    def passes(strength):
        y = strength * shares[:, :1] + rng.normal(size=(400, 1))
        guesses = test_set.cross_predicted(shares, y, ones, rows % 5)
        return test_set.gain_p_value(y, guesses, ones, rows) < 0.025

    assert sum(passes(0) for _ in range(30)) <= 1
    assert sum(passes(3) for _ in range(10)) >= 9


def test_slants_of_noise_are_shrunk_to_the_average():
    rng = np.random.default_rng(0)
    shares, y = rng.dirichlet([0.1] * 20, 200), rng.integers(1, 6, (200, 1)).astype(float)
    slants = test_set.estimate_slants(shares, y, np.ones(200), np.arange(200), (1, 5)).slants
    assert np.ptp(slants) < np.ptp(np.linalg.lstsq(shares, y)[0]) / 3
