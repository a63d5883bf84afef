"""Names in a column that people typed in several ways, such as "male" and "Male"."""

from collections.abc import Sequence

import polars as pl

# Letter case can be all that tells two codes apart, as in the ids "a01B" and "a01b".
_CODE = r"^\S*\d\S*$"


def _keys(names: pl.Series) -> pl.Series:
    """What is left of each name without its letter case and spare spaces."""
    name = pl.first().str.normalize("NFC").str.strip_chars().str.replace_all(r"\s+", " ")
    key = pl.when(name.str.contains(_CODE)).then(name).otherwise(name.str.to_lowercase())
    return names.to_frame().select(key).to_series()


def with_commonest_spellings(column: pl.Series) -> pl.Series:
    """A column of text with one spelling of each name. Any other column is left as it is."""
    if column.dtype != pl.String:
        return column
    counts = column.alias("name").drop_nulls().value_counts()
    names = counts.sort("count", "name", descending=[True, False])["name"]
    spellings = pl.DataFrame({"name": names, "key": _keys(names)})
    others = spellings.with_columns(commonest=pl.col("name").first().over("key")).filter(
        pl.col("name") != pl.col("commonest")
    )
    return column.replace(others["name"], others["commonest"]) if others.height else column


def spelt_as(names: pl.Series, known: Sequence[str]) -> pl.Series:
    """The names, with each that is another spelling of a known one replaced by it."""
    spellings = pl.Series(known, dtype=pl.String)
    by_key = dict(zip(_keys(spellings), spellings, strict=True))
    new = names.filter(~names.is_in(spellings.implode())).unique()
    found = {name: by_key[key] for name, key in zip(new, _keys(new), strict=True) if key in by_key}
    return names.replace(found) if found else names
