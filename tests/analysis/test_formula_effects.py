"""Effects by formula, against statsmodels and against what was planted."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests

from tests.analysis.planted_shares import panel, with_shares
from themery import ThemeryError
from themery.analysis import estimate_effects


@pytest.fixture(scope="module")
def speeches():
    frame, shares = panel(np.random.default_rng(0), n_units=60, n_each=20)
    return *with_shares(frame, shares), frame.with_columns(y=shares[:, 0])


def as_pandas(frame):
    import pandas as pd

    return pd.DataFrame(frame.to_dict(as_series=False))


def row(effects, comparison, topic=0):
    return effects.table.filter(comparison=comparison, topic=topic).row(0, named=True)


def test_estimates_and_clustered_errors_agree_with_statsmodels(speeches):
    model, corpus, frame = speeches
    ours = estimate_effects(
        model, corpus, "C(bloc, ref='West') * size + s(year, df=5)", "country", uncertainty=False
    )
    peer = smf.ols(
        "y ~ C(bloc, Treatment('West')) * center(size) + bs(year, df=5)", as_pandas(frame)
    )
    peer = peer.fit(
        cov_type="cluster", cov_kwds={"groups": frame["country"].rank("dense").to_numpy()}
    )
    east = "C(bloc, Treatment('West'))[T.East]"
    for comparison, term in [
        ("East vs West", east),
        ("(East vs West) × (1 more)", f"{east}:center(size)"),
    ]:
        assert row(ours, comparison)["effect"] == pytest.approx(peer.params[term], abs=1e-6)
        # Theirs is CR1, which does not allow for the leverage of a country of extreme size.
        assert 1 <= row(ours, comparison)["error"] / peer.bse[term] < 1.1
    curve = ours.predictions("year", "bloc").filter(topic=0, group="East")
    grid = curve.select(year="value", bloc="group", size=frame["size"].mean())
    theirs = peer.get_prediction(as_pandas(grid))
    np.testing.assert_allclose(curve["share"], theirs.predicted_mean, atol=1e-6)
    np.testing.assert_allclose((curve["high"] - curve["share"]) / 2.03, theirs.se_mean, rtol=0.06)


def test_weights_and_errors_of_independent_documents_are_statsmodels_hc2(speeches):
    model, corpus, frame = speeches
    ours = estimate_effects(
        model, corpus, "log(weight) + size", "none", weights="weight", uncertainty=False
    )
    peer = smf.wls(
        "y ~ np.log2(weight) + size", as_pandas(frame), weights=frame["weight"].to_numpy()
    )
    robust, classical = peer.fit(cov_type="HC2"), peer.fit()
    for comparison, term in [("twice as much", "np.log2(weight)"), ("1 more", "size")]:
        assert row(ours, comparison)["effect"] == pytest.approx(robust.params[term], abs=1e-6)
        greater = max(robust.bse[term], classical.bse[term])
        assert row(ours, comparison)["error"] == pytest.approx(greater, rel=1e-4)


def test_q_is_benjamini_and_hochbergs_and_clear_means_the_interval_excludes_zero(speeches):
    table = estimate_effects(*speeches[:2], "bloc * s(year)").table
    assert table["covariate"].unique(maintain_order=True).to_list() == [
        "bloc",
        "year",
        "bloc × year",
    ]
    assert table["unit"].unique().to_list() == ["country"]
    assert table["clear"].equals((table["low"] > 0) | (table["high"] < 0))
    for own in table.partition_by("covariate"):
        np.testing.assert_allclose(own["q"], multipletests(own["p"], method="fdr_bh")[1])


def test_a_hump_is_recovered_in_the_group_that_has_it():
    frame, shares = panel(np.random.default_rng(1), n_units=40, n_each=40, hump=0.3)
    effects = estimate_effects(*with_shares(frame, shares), "bloc * s(year)")
    east, west = (effects.predictions().filter(topic=0, group=name) for name in ("East", "West"))
    assert east["value"][east["share"].arg_max()] == pytest.approx(1993, abs=1)
    assert east["share"].max() - east["share"][:8].mean() == pytest.approx(0.3, abs=0.04)
    assert west["low"].max() < west["high"].min()  # A flat line fits inside its band.
    gap = effects.contrast({"bloc": "east", "year": 1993}, {"bloc": "West", "year": 1993})
    peak = [each.filter(value=1993)["share"].item() for each in (east, west)]
    assert gap.filter(topic=0)["effect"].item() == pytest.approx(peak[0] - peak[1])


def test_intervals_cover_with_fourteen_units():
    rng, clear = np.random.default_rng(2), []
    for _ in range(60):
        frame, shares = panel(rng, n_units=14, n_each=20, n_topics=20)
        clear.extend(estimate_effects(*with_shares(frame, shares), "bloc").table["clear"])
    assert 0.03 <= np.mean(clear) <= 0.07


def test_short_documents_widen_the_intervals_by_their_posterior_variance():
    frame, shares = panel(np.random.default_rng(3), n_units=20, n_each=10)
    model, corpus = with_shares(frame, shares, length=9)
    plain, wide = (
        row(estimate_effects(model, corpus, "bloc", "none", uncertainty=each), "West vs East")
        for each in (False, True)
    )
    variances = shares[:, 0] * (1 - shares[:, 0]) / 10
    assert wide["error"] ** 2 - plain["error"] ** 2 == pytest.approx(
        variances.sum() / 100**2, rel=1e-4
    )


def test_what_the_documents_cannot_show_is_left_out_and_said(speeches):
    *_, frame = speeches
    shares = np.c_[frame["y"], 1 - frame["y"]]
    changed = frame.with_columns(
        size=pl.when(pl.int_range(pl.len()) >= 5).then("size"),
        side=pl.when(country="c0").then(pl.lit("Alone")).otherwise("bloc"),
    )
    model, corpus = with_shares(changed, shares)
    effects = estimate_effects(model, corpus, "side + size", "country")
    assert "Left out 5 documents" in effects.note and "only one 'country'" in effects.note
    alone = effects.table.filter(pl.col("comparison").str.starts_with("Alone"))
    assert alone["low"].is_null().all() and not alone["clear"].any()
    nested = estimate_effects(model, corpus, "country + bloc + year")
    assert "West vs East" in nested.undecided
    assert "bloc" not in nested.table["covariate"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("__import__('os').getcwd()", "cannot be read"),
        ("s(year, df=len('abc'))", "cannot be read"),
        ("{print(1)}", "cannot be read"),
        ("y ~ bloc", "cannot be read"),
        ("bloc +", "cannot be read"),
        ("", "names no column"),
        ("s(bloc)", "holds names"),
        ("s(year, df=99)", "at most"),
        ("year + s(YEAR)", "in two ways"),
        ("C(bloc, ref='North')", "No document has 'North'"),
        ("log(size)", "above zero"),
        ("block", "no column 'block'"),
        ("country * s(year)", "the limit is"),
        ("*".join("abcdefghijklmnopqrstuvwxyz"), "too many terms"),
    ],
)
def test_a_bad_formula_is_refused_with_its_cause(speeches, formula, message):
    with pytest.raises(ThemeryError, match=message):
        estimate_effects(*speeches[:2], formula)
