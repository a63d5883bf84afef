"""The look that all charts share, and the type that keeps a chart with its numbers."""

import json
import re
import threading
import zlib
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from textwrap import wrap
from typing import Any

import polars as pl

from themery.analysis.hierarchy import is_group
from themery.core.errors import SettingError
from themery.core.messages import one_line
from themery.core.model import TopicModel
from themery.core.naming import MAX_NAME_LENGTH
from themery.runtime.files import marked_with, refuse_other_file
from themery.store import replacing
from themery.views.charts import drawing
from themery.views.charts.style import FigureStyle, styled_svg
from themery.views.writing import check_table_path, write_table

# Okabe and Ito's colours, which stay distinct under each common kind of colour blindness.
PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#f0e442"]
ACCENT = PALETTE[0]
INK = "#1c2733"
MUTED = "#5b6875"
RULE = "#e2e6ea"
FONT = "Helvetica Neue, Arial, Noto Sans, sans-serif"
# A Linux browser that has none of those uses DejaVu Sans, which is wider, so labels get its room.
_BROWSER_FONT = FONT.replace("sans-serif", "DejaVu Sans, sans-serif")

_LABELS = {"labelColor": MUTED, "labelFontSize": 12, "titleColor": MUTED, "titleFontSize": 12}
THEME: dict[str, Any] = {
    "font": FONT,
    "background": "white",
    # Some fonts lack the true minus sign, and its whole label would be drawn in another.
    "locale": {"number": {"minus": "-", "decimal": ".", "thousands": ",", "grouping": [3]}},
    "aria": False,  # The table is the accessible form.
    "view": {"stroke": None, "continuousWidth": 560, "continuousHeight": 280},
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 15,
        "subtitleColor": MUTED,
        "offset": 12,
    },
    "axis": _LABELS
    | {"titleFontWeight": "normal", "gridColor": RULE, "domain": False, "ticks": False}
    | {"labelPadding": 6, "labelLimit": 320},
    "legend": _LABELS | {"labelLimit": 320},
    "header": _LABELS,
    "mark": {"color": ACCENT},
    "text": {"color": INK},
    "range": {"category": PALETTE, "heatmap": {"scheme": "blues"}},
}

_altair_settings = threading.Lock()  # They are shared by all threads.

FORMATS = (".png", ".svg", ".pdf")
_MARK = b"Drawn by Themery"
_PNG_HEADER_BYTES = 33
_LARGEST_BYTES = 50_000_000
_FOOTNOTE_WIDTH = 110
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def topic_label(model: TopicModel, topic: int) -> str:
    """A topic's id and name, as every chart writes them. A group has only its name."""
    if is_group(model, topic):
        return f"\u200e{one_line(model.name(topic), MAX_NAME_LENGTH)}"
    # The mark keeps the id on the left of a name that runs from right to left.
    return f"{topic} · \u200e{one_line(model.name(topic), MAX_NAME_LENGTH)}"


def chart_files(path: str | PathLike[str]) -> tuple[Path, Path]:
    """Where a chart and its table go. Refuses a bad place, so call it before long work."""
    picture = Path(path)
    if picture.suffix.lower() not in FORMATS:
        raise SettingError(f"Cannot tell how to draw {picture}. End it in .png, .svg or .pdf.")
    # Not plain `.csv`: posts.png would then replace posts.csv.
    table = picture.with_suffix(".table.csv")
    check_table_path(table)
    return picture, table


def _marked(picture: bytes) -> bytes:
    """A picture with the note by which a later chart knows that it may replace it."""
    if picture.startswith(b"%PDF"):  # Anywhere earlier, it would move what the index points to.
        body, word, end = picture.rpartition(b"startxref")
        return body + b"%" + _MARK + b"\n" + word + end
    if not picture.startswith(b"\x89PNG"):
        return picture.replace(b">", b"><!-- %b -->" % _MARK, 1)
    text = b"Comment\0" + _MARK
    chunk = len(text).to_bytes(4) + b"tEXt" + text + zlib.crc32(b"tEXt" + text).to_bytes(4)
    return picture[:_PNG_HEADER_BYTES] + chunk + picture[_PNG_HEADER_BYTES:]


def _drawable(value: Any) -> Any:
    if isinstance(value, str):
        return _NOT_IN_XML.sub("\ufffd", value)
    if isinstance(value, dict):
        return {key: _drawable(item) for key, item in value.items()}
    return [_drawable(item) for item in value] if isinstance(value, list) else value


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """A picture with the numbers behind it. A notebook shows both, with no network.

    Attributes:
        title: What it shows; drawn above it.
        figure: An Altair chart, with no theme of its own. Name its fields yourself: Vega reads
            the dots and brackets in a user's column name as a path.
        table: The numbers.
        footnote: What the picture leaves out; drawn under its title.
    """

    title: str
    figure: Any
    table: pl.DataFrame
    footnote: str | None = None

    def __repr__(self) -> str:
        return f"<Chart: {self.title}>"

    def spec(self, titled: bool = True) -> dict[str, Any]:
        """The Vega-Lite definition, with its data and the shared theme."""
        import altair as alt

        with _altair_settings, alt.data_transformers.enable("default", max_rows=None):
            spec = self.figure.to_dict(validate=False)
        spec["config"] = THEME
        if titled:
            spec["title"] = self.title
        if titled and self.footnote:
            spec["title"] = {"text": self.title, "subtitle": wrap(self.footnote, _FOOTNOTE_WIDTH)}
        return dict(_drawable(spec))

    def svg(self, titled: bool = True) -> str:
        """The picture as SVG. Raises `ChartError` if it cannot be drawn."""
        spec = self.spec(titled)
        spec["config"]["font"] = _BROWSER_FONT
        return drawing.draw(json.dumps(spec)).decode()

    def png(self, scale: float = 2) -> bytes:
        """The picture as PNG, with `scale` pixels to each unit of its size."""
        return drawing.draw(json.dumps(self.spec()), float(scale))

    def _printed(self, format: str, style: FigureStyle) -> bytes:
        spec = replace(self, title=style.title or self.title).spec()
        if format == "svg":
            return styled_svg(spec, style, "pt").encode()
        return drawing.convert(styled_svg(spec, style), format)

    def save(
        self,
        path: str | PathLike[str],
        style: FigureStyle | None = None,
        *,
        overwrite: bool = False,
    ) -> tuple[Path, Path]:
        """Write a .png, .svg or .pdf, and the numbers as `NAME.table.csv`. Returns both.

        Args:
            style: The width, font size, title and greyscale that a journal asks for.
            overwrite: Without it, only an earlier chart of the same kind is replaced.

        Example:
            `chart.save("figure.pdf", FigureStyle(width="85mm", font_size=8, greyscale=True))`
        """
        picture, table = chart_files(path)
        if not overwrite:
            refuse_other_file(picture, "chart", marked_with(_MARK, within=_LARGEST_BYTES))
        content = self._printed(picture.suffix.lower()[1:], style or FigureStyle())
        with replacing(picture) as draft:
            draft.write_bytes(_marked(content))
            write_table(self.table, table, overwrite=overwrite)
        return picture, table

    def _repr_html_(self) -> str:
        from themery.views.templating import render

        return render("notebook/chart.html", chart=self)
