"""A chart for print: at a journal's width and font size, in grey if need be, with whole names."""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

from themery.core.advice import Advice, Setting
from themery.core.errors import SettingError
from themery.views.charts import drawing

Spec = dict[str, Any]

_POINTS_IN = {"mm": 72 / 25.4, "cm": 72 / 2.54, "in": 72.0, "pt": 1.0}
_WIDTHS, _FONT_SIZES, _USUAL_FONT_SIZE = (100, 3000), (4, 36), 9.0
# In a chart's own units: the size of its labels, a letter's usual width, and a line's height.
_FONT, _LETTER, _LINE = 12, 6.4, 14
_LABEL_LETTERS, _LEAST_PLOT, _PANEL = 70, 60, 210
_GAP, _LEAST_STEP = 50, 36
_ATTEMPTS, _SHRINKING = 5, 0.8
_GREYS = ["#000000", "#666666", "#999999", "#333333", "#b3b3b3"]
_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [12, 4], [1, 4], [4, 1]]
_DASHED_LEGEND = {"symbolType": "stroke", "symbolSize": 700, "symbolStrokeWidth": 2}
_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)" viewBox="[^"]*"')
_COLOUR = re.compile(r'\b(fill|stroke|stop-color)="(#[0-9a-fA-F]{6}|rgb\([\d, ]+\))"')


@dataclass(frozen=True)
class FigureStyle:
    """How a chart is saved. Names are never cut short.

    Attributes:
        width: The whole figure's, such as "85mm", "12cm" or "3.3in". The chart is laid out to fit.
        font_size: That of the labels, in points; 9 if only a width is given.
        title: In place of the chart's own. "" leaves it out, for a figure with a caption.
        greyscale: Whether to use no colour. Lines then differ by their dashes.

    Example:
        >>> round(FigureStyle(width="85 mm", font_size=8).points)
        241
    """

    width: str | None = None
    font_size: float | None = None
    title: str | None = None
    greyscale: bool = False

    def __post_init__(self) -> None:
        if self.points is not None and not _WIDTHS[0] <= self.points <= _WIDTHS[1]:
            raise SettingError(f"A figure is from 36 mm to 1 m wide, not {self.width}.")
        if self.font_size is not None and not _FONT_SIZES[0] <= self.font_size <= _FONT_SIZES[1]:
            raise SettingError(f"A font size is from 4 to 36 points, not {self.font_size}.")

    @property
    def points(self) -> float | None:
        """The width in points."""
        if self.width is None:
            return None
        found = re.fullmatch(r"(\d+(?:[.,]\d+)?) *(mm|cm|in|pt)", str(self.width).strip().lower())
        if found is None:
            raise SettingError(f"Give a width such as 85mm, 12cm or 3.3in, not {self.width!r}.")
        return float(found[1].replace(",", ".")) * _POINTS_IN[found[2]]

    @property
    def scale(self) -> float:
        """Points to each of the chart's units."""
        return (self.font_size or _USUAL_FONT_SIZE) / _FONT


def _views(spec: Spec) -> Iterator[Spec]:
    yield spec
    inner = [spec["spec"]] if "spec" in spec else []
    for name in ("layer", "hconcat", "vconcat", "concat"):
        inner += spec.get(name, [])
    for view in inner:
        yield from _views(view)


def _lines(label: str, letters: int) -> str:
    """A Vega expression for a label, broken into lines between words."""
    pattern = f"(.{{1,{letters}}})( +|$)"
    return f"split(trim(replace('' + {label}, regexp('{pattern}', 'g'), '$1\\n')), '\\n')"


def _most_lines(spec: Spec, field: str, letters: int) -> int:
    rows = (row for table in spec.get("datasets", {}).values() for row in table)
    labels = {str(row.get(field, "")) for row in rows}
    return max((len(wrap(label, letters)) for label in labels), default=1)


def _has_row_labels(spec: Spec) -> bool:
    kinds = (view.get("encoding", {}).get("y", {}).get("type") for view in _views(spec))
    return "nominal" in kinds


def _keep_names_whole(spec: Spec, letters: int, panel_letters: int) -> None:
    n_lines = 1
    for view in _views(spec):
        facet = view.get("facet", {})
        if "field" in facet:
            own = {"labelLimit": 0, "labelExpr": _lines("datum.value", panel_letters)}
            facet["header"] = (facet.get("header") or {}) | own
            if not _has_row_labels(view):  # Headers of any height then leave the panels in line.
                header = _LINE * _most_lines(spec, facet["field"], panel_letters)
                view |= {"bounds": "flush", "spacing": {"row": header + _GAP, "column": _GAP}}
        for channel in ("x", "y"):
            encoded = view.get("encoding", {}).get(channel, {})
            axis = encoded.get("axis", {})
            if encoded.get("type") not in ("nominal", "ordinal") or axis is None:
                continue
            encoded["axis"] = axis = axis | {"labelLimit": 0, "maxExtent": 10_000}
            if channel == "y":
                lines = _lines(axis.get("labelExpr", "datum.label"), letters)
                centred = {"expr": f"(1 - length({lines})) * {_LINE / 2}"}
                axis |= {"labelExpr": lines, "labelOffset": centred, "labelLineHeight": _LINE}
                n_lines = max(n_lines, _most_lines(spec, encoded["field"], letters))
    for view in _views(spec):
        if isinstance(height := view.get("height"), dict) and n_lines > 1:
            height["step"] = max(height["step"], n_lines * _LINE + 5)
    spec["config"]["legend"]["labelLimit"] = 0


def _tell_apart_in_grey(spec: Spec) -> None:
    spec["config"]["range"] = {"category": _GREYS, "heatmap": {"scheme": "greys"}}
    for view in _views(spec):
        mark, encoding = view.get("mark"), view.get("encoding", {})
        colour = encoding.get("color", {})
        if (mark["type"] if isinstance(mark, dict) else mark) == "line" and "field" in colour:
            if colour.get("legend", {}) is not None:
                colour["legend"] = colour.get("legend", {}) | _DASHED_LEGEND
            encoding["strokeDash"] = colour | {"scale": {"range": _DASHES}}


def _grey(match: re.Match[str]) -> str:
    name, colour = match.groups()
    parts = bytes.fromhex(colour[1:]) if colour[0] == "#" else map(int, re.findall(r"\d+", colour))
    red, green, blue = parts
    level = round(0.299 * red + 0.587 * green + 0.114 * blue)
    return f'{name}="#{bytes([level] * 3).hex()}"'


def _narrowed(spec: Spec, room: float) -> None:
    """Lay out the title, panels and legends for this width. The plots' own come afterwards."""
    if title := spec.get("title"):
        title = title if isinstance(title, dict) else {"text": title}
        title["text"] = wrap(title["text"], int(room / (1.3 * _LETTER)))
        title["subtitle"] = wrap(" ".join(title.get("subtitle", ())), int(room / _LETTER))
        spec["title"] = {name: lines for name, lines in title.items() if lines}
    if "columns" in spec:
        spec["columns"] = max(1, min(spec["columns"], int(room // _PANEL)))
    for view in _views(spec):
        for encoded in view.get("encoding", {}).values():
            if isinstance(encoded, dict) and "columns" in (encoded.get("legend") or {}):
                encoded["legend"]["columns"] = max(1, int(room // 110))


def _size(svg: str) -> tuple[float, float]:
    found = _SIZE.search(svg)
    assert found
    return float(found[1]), float(found[2])


def _fitted(spec: Spec, room: float) -> str:
    """The SVG, with its plots widened or narrowed until the whole is as near `room` as may be."""
    plots = [view for view in _views(spec) if isinstance(view.get("width"), int | float)]
    stepped = [view["width"] for view in _views(spec) if isinstance(view.get("width"), dict)]
    if not plots and not stepped:
        plots = [spec.get("spec", spec)]
        plots[0]["width"] = spec["config"]["view"]["continuousWidth"]
    for _ in range(_ATTEMPTS):
        svg = drawing.draw(json.dumps(spec)).decode()
        spare = room - _size(svg)[0]
        if spare >= 0 and (spare < 4 or not plots):
            break
        for width in stepped:
            width["step"] = max(min(width["step"], _LEAST_STEP), _SHRINKING * width["step"])
        for plot in plots:
            plot["width"] = max(_LEAST_PLOT, plot["width"] + (spare - 1) / spec.get("columns", 1))
    return svg


def styled_svg(spec: Spec, style: FigureStyle, unit: str = "") -> str:
    """A Vega-Lite definition as SVG. Its size is in points, followed by `unit`."""
    spec = deepcopy(spec)
    if style.title == "":
        spec.pop("title", None)
    if style.greyscale:
        _tell_apart_in_grey(spec)
    room = style.points and style.points / style.scale
    if room is None:
        _keep_names_whole(spec, _LABEL_LETTERS, int(_PANEL / _LETTER))
        svg = drawing.draw(json.dumps(spec)).decode()
    else:
        _narrowed(spec, room)
        panel = room / (2 if _has_row_labels(spec) else 1) / spec.get("columns", 1) - 40
        _keep_names_whole(spec, int(0.5 * room / _LETTER), max(8, int(panel / (1.1 * _LETTER))))
        svg = _fitted(spec, room)
    width, height = _size(svg)
    if room is not None and width > 1.02 * room:
        raise SettingError(
            f"At {_FONT * style.scale:g} points, this chart needs more than {style.width}: about "
            f"{width * style.scale / _POINTS_IN['mm']:.0f} mm.",
            Advice("Give a greater {}, or a smaller {}.", Setting("width"), Setting("font_size")),
        )
    box = max(width, room or 0)
    scale = style.points / box if style.points else style.scale
    size = f'width="{box * scale:.2f}{unit}" height="{height * scale:.2f}{unit}"'
    svg = _SIZE.sub(f'{size} viewBox="0 0 {box:g} {height:g}"', svg, 1)
    svg = svg.replace(f'<rect width="{width:g}"', f'<rect width="{box + 1:g}"', 1)
    return _COLOUR.sub(_grey, svg) if style.greyscale else svg
