"""The colours and names on a map of the documents. Its picture and the workbench share them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from themery.analysis.hierarchy import shown_topics
from themery.analysis.maps.regions import region_centres
from themery.core.arrays import Array
from themery.core.columns import BLANK, metadata_column, parent_rows
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.messages import one_line
from themery.core.model import TopicModel

# Okabe and Ito's, then others that show on both light and dark.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#7f5fc0", "#8aa626", "#b03060", "#2cb5b0", "#9c6b3c", "#e8736c"),
)
# From viridis, for values that have an order.
STEPS = ("#5b2a86", "#3e5aa0", "#2a7f8e", "#22a884", "#7ac943", "#e3b505")
GREY = "#9aa5b1"
_LONGEST_KEY = 40


@dataclass(frozen=True)
class DrawnMap:
    """What is drawn of a `document_map`. The documents of topics set aside are left out.

    Attributes:
        points: Its rows, with `topic` as the model has it, and each one's `key`.
        keys: For each key, what it stands for.
        colours: For each key, its colour.
        names: Each topic's `name`, `documents`, `x` and `y`; the most documents first.
        column: The column that gives the keys; None if the topics do.
    """

    points: pl.DataFrame
    keys: list[str]
    colours: list[str]
    names: pl.DataFrame
    column: str | None


def drawn_map(
    model: TopicModel, corpus: Corpus, places: pl.DataFrame, by: str | None = None
) -> DrawnMap:
    """Colour a `document_map` by topic or by a column. The model may be newer than the places."""
    points = places.with_columns(topic=model.main_topics[places["position"].to_numpy()])
    points = points.filter(pl.col("topic").is_in(shown_topics(model)))
    names = region_centres(points)
    topics = names["topic"].to_list()
    names = names.with_columns(name=pl.Series(map(model.name, topics), dtype=pl.String))
    if by is None:
        codes = points["topic"].replace_strict(topics, range(len(topics)), return_dtype=pl.Int64)
        colours = _unlike_their_neighbours(names.select("x", "y").to_numpy())
        keys = names["name"].to_list()
        return DrawnMap(points.with_columns(key=codes), keys, colours, names, None)
    column = metadata_column(corpus, by)
    values = _plain(column.gather(parent_rows(corpus)[points["position"].to_numpy()]))
    is_ordered = values.dtype.is_numeric() or values.dtype.is_temporal()
    has_many = values.drop_nulls().n_unique() > len(STEPS)
    labels, keys, colours = _bands(values) if is_ordered and has_many else _kinds(values)
    if labels.has_nulls():
        labels, keys, colours = labels.fill_null(BLANK), [*keys, BLANK], [*colours, GREY]
    places_of = {key: place for place, key in enumerate(keys)}
    codes = labels.replace_strict(places_of, return_dtype=pl.Int64)
    return DrawnMap(points.with_columns(key=codes), keys, colours, names, column.name)


def _unlike_their_neighbours(centres: Array) -> list[str]:
    """Each region in turn takes the colour whose nearest use is the furthest away."""
    nearest = np.full((len(centres), len(COLOURS)), np.inf)
    chosen = []
    for place, centre in enumerate(centres):
        colour = int(nearest[place].argmax())
        chosen.append(COLOURS[colour])
        gaps = np.linalg.norm(centres - centre, axis=1)
        nearest[:, colour] = np.minimum(nearest[:, colour], gaps)
    return chosen


def _plain(values: pl.Series) -> pl.Series:
    if values.dtype == pl.List:
        values = values.list.first()
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise CorpusError(f"The column {values.name!r} holds no names or numbers to colour by.")
    if values.dtype == pl.Datetime:
        return values.dt.date()
    return values.fill_nan(None) if values.dtype.is_float() else values


def _bands(values: pl.Series) -> tuple[pl.Series, list[str], list[str]]:
    """Bands of about equal size, each named by its least and greatest."""
    value = pl.col("value")
    frame = values.to_frame("value").with_columns(
        band=(value.rank("min") - 1) * len(STEPS) // value.count()
    )
    least, most = value.min().over("band"), value.max().over("band")
    if values.dtype.is_float():
        least, most = least.round_sig_figs(4), most.round_sig_figs(4)
    frame = frame.with_columns(label=pl.format("{} to {}", least, most))
    bands = frame.drop_nulls().unique("label").sort("band")
    return frame["label"], bands["label"].to_list(), [STEPS[band] for band in bands["band"]]


def _kinds(values: pl.Series) -> tuple[pl.Series, list[str], list[str]]:
    """The commonest values, and one grey key for the rest."""
    labels = values.cast(pl.String).str.strip_chars().replace("", None).alias("label")
    counts = labels.drop_nulls().value_counts().sort("count", "label", descending=[True, False])
    common = sorted(counts["label"].head(len(COLOURS)))
    spelt = {label: one_line(label, _LONGEST_KEY) for label in common}
    keys = list(dict.fromkeys(spelt.values()))
    colours = list(COLOURS[: len(keys)])
    rest = f"{counts.height - len(common):,} others"
    if counts.height > len(common):
        keys, colours = [*keys, rest], [*colours, GREY]
    shown = labels.replace_strict(spelt, default=rest, return_dtype=pl.String)
    return shown.set(labels.is_null(), None), keys, colours
