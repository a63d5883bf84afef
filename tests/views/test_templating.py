import polars as pl
import pytest

from themery.views.templating import result_rows


@pytest.mark.parametrize(
    ("figures", "shown"),
    [
        ({"share": 0.138, "low": 0.1, "high": None}, ["13.8%", "10.0%", ""]),
        (
            {"effect": -0.021, "error": 0.004, "high": 0.01, "p": 1e-5, "q": 0.0412},
            ["-2.1 points", "0.4 points", "+1.0 points", "<0.001", "0.041"],
        ),
        ({"share": 0.0012, "log_odds": 1.5, "low": 0.25}, ["0.12%", "1.5", "0.25"]),
        ({"share": 0.5, "slant": 3.2, "low": 2.0}, ["50.0%", "3.2", "2"]),
        ({"weight": 1e-5, "tokens": 999.7, "p": "a group"}, ["0.00001", "1,000", "a group"]),
    ],
)
def test_figures_are_shown_in_their_own_units(figures, shown):
    assert list(result_rows(pl.DataFrame([figures]))) == [shown]
