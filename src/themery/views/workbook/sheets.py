"""The workbook's sheets. Each is written from top to bottom, since rows are not kept in memory."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.messages import one_line
from themery.labelling.ledger import Code
from themery.labelling.shares import LEAST_CHECKED
from themery.views.workbook.codes import N_EXAMPLES
from themery.views.workbook.counts import Tally
from themery.views.workbook.own_table import unused_name
from themery.views.writing import write_cells

_BLUE = "#2F5D8A"
_COLOURS = (_BLUE, "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#777777", "#B8A900")
_CHARTED_CODES, _CHARTED_BY_GROUP = 25, 8
_NAME_WIDTH, _NUMBER_WIDTH, _TEXT_WIDTH = 38, 16, 50
_LINE_POINTS, _ROW_PIXELS = 15, 20
_A4 = 9


class Sheet:
    """A worksheet, and the next free row of it."""

    def __init__(self, book: Any, name: str, widths: Sequence[int], landscape: bool = True) -> None:
        allowed = re.sub(r"[\[\]:*?/\\'\s]+", " ", name).encode("utf-16-le")[:54]
        name = allowed.decode("utf-16-le", "ignore").strip()
        self.book, self.widths, self.row = book, widths, 0
        self.sheet = book.add_worksheet(unused_name(name, list(book.sheetnames)))
        for place, width in enumerate(widths):
            self.sheet.set_column(place, place, width)
        self.sheet.set_paper(_A4)
        self.sheet.fit_to_pages(1, 0)
        self.sheet.set_footer("&L&A&R&P")
        if landscape:
            self.sheet.set_landscape()

    def style(self, **properties: Any) -> Any:
        return self.book.add_format({"valign": "top", "text_wrap": True} | properties)

    def add(self, values: Sequence[Any], styles: Sequence[Any]) -> None:
        """A row. The last style serves for the rest of the cells."""
        for place, value in enumerate(values):
            style = styles[min(place, len(styles) - 1)]
            if isinstance(value, str):
                self.sheet.write_string(self.row, place, value, style)
            elif np.isfinite(value):
                self.sheet.write_number(self.row, place, value, style)
        self.row += 1

    def title(self, text: str, size: int = 13) -> None:
        """It is wrapped across the first columns, since a question can be long."""
        last = min(len(self.widths), 6) - 1
        lines = -(-len(text) * size // (11 * sum(self.widths[: last + 1])))
        self.sheet.set_row(self.row, max(lines, 1) * size * 1.45)
        style = self.style(bold=True, font_size=size)
        self.sheet.merge_range(self.row, 0, self.row, last, "", style)
        self.add([text], [style])

    def header(self, names: Sequence[str], align: str = "right") -> None:
        filled = {"bold": True, "bg_color": _BLUE, "font_color": "white"}
        self.add(names, [self.style(**filled), self.style(**filled, align=align)])

    def cells(self, row: int, column: int, last_row: int, last_column: int) -> list[Any]:
        return [self.sheet.name, row, column, last_row, last_column]

    def chart(self, chart: Any, title: str, height: int) -> None:
        chart.set_title({"name": title, "name_font": {"size": 11}})
        chart.set_size({"width": 780, "height": height})
        self.sheet.insert_chart(self.row + 1, 0, chart, {"description": title})
        self.row += height // _ROW_PIXELS + 3


def _width(column: pl.Series) -> int:
    if column.dtype != pl.String:
        return 20 if column.dtype == pl.Datetime else 14
    lengths = column.str.len_chars().quantile(0.9) or 0
    return int(np.clip(lengths + 2, 14, _TEXT_WIDTH))


def add_answers(book: Any, frames: Iterable[pl.DataFrame], table: pl.DataFrame, n_own: int) -> None:
    """The user's `n_own` columns, and after them ours, under a header of another colour."""
    page = Sheet(book, "Answers", list(map(_width, table)))
    if table.width > 12:
        page.sheet.fit_to_pages(0, 0)
    page.sheet.freeze_panes(1, 0)
    page.sheet.repeat_rows(0)
    page.sheet.autofilter(0, 0, table.height, table.width - 1)
    page.sheet.set_row(0, 3 * _LINE_POINTS)
    own = page.style(bold=True, bg_color="#E8ECF0")
    page.add(table.columns, [*[own] * n_own, page.style(bold=True, bg_color="#FCE9B8")])
    write_cells(book, page.sheet, frames)


def add_codebook(book: Any, entries: dict[str, Code], counts: Array) -> None:
    codes = entries.values()
    columns: dict[str, tuple[int, Sequence[Any]]] = {
        "Code": (26, list(entries)),
        "Group": (18, [code.group for code in codes]),
        "Description": (40, [code.description for code in codes]),
        "Answers": (10, counts.tolist()),
    }
    for place in range(N_EXAMPLES):
        examples = ["".join(code.examples[place : place + 1]) for code in codes]
        columns[f"Example {place + 1}"] = (40, examples)
    columns = {name: own for name, own in columns.items() if name == "Answers" or any(own[1])}
    page = Sheet(book, "Codebook", [width for width, _ in columns.values()])
    page.sheet.freeze_panes(1, 1)
    page.sheet.repeat_rows(0)
    page.header(list(columns), "left")
    ruled = {"bottom": 1, "bottom_color": "#CCCCCC"}
    styles = [page.style(bold=True, **ruled), page.style(num_format="#,##0", align="left", **ruled)]
    for values in zip(*(values for _, values in columns.values()), strict=True):
        widths = zip(values, page.widths, strict=True)
        lines = max(len(str(value)) // (width - 2) + 1 for value, width in widths)
        page.sheet.set_row(page.row, _LINE_POINTS * min(lines, 25) + 4)
        page.add(values, styles)


def _bars(book: Any) -> Any:
    chart = book.add_chart({"type": "bar"})
    chart.set_y_axis({"reverse": True})
    grid = {"visible": True, "line": {"color": "#DDDDDD"}}
    chart.set_x_axis({"num_format": "0%", "min": 0, "major_gridlines": grid})
    return chart


def _overall(page: Sheet, tally: Tally) -> None:
    page.title(tally.question or "All answers")
    columns = [tally.counts[:, 0], tally.percentages[:, 0]]
    names = ["Code", "Answers", "Percentage"]
    corrected = tally.corrected()
    if corrected is not None and not np.isnan(corrected).any():
        columns += [np.append(values[:, 0], np.nan) for values in corrected]
        names += ["Corrected share", "95% interval from", "to"]
    page.header(names)
    count, percent = page.style(num_format="#,##0"), page.style(num_format="0.0%")
    styles = [page.style(), count, percent, page.style(num_format="0.0%", bold=True), percent]
    first = page.row
    for values in zip(tally.names, *columns, strict=True):
        page.add(values, styles)
    page.add(["All answers", tally.sizes[0]], [page.style(bold=True, top=1, num_format="#,##0")])

    n_codes = min(len(tally.names) - 1, _CHARTED_CODES)
    is_corrected = "Corrected share" in names
    last, column = first + n_codes - 1, 3 if is_corrected else 2
    series = {
        "name": names[column],
        "categories": page.cells(first, 0, last, 0),
        "values": page.cells(first, column, last, column),
        "fill": {"color": _BLUE},
        "gap": 50,
        "data_labels": {"value": True, "num_format": "0%"},
    }
    chart = _bars(page.book)
    chart.add_series(series)
    chart.set_legend({"none": True})
    title = "Corrected share of answers" if is_corrected else "Percentage of answers"
    page.chart(chart, title, 100 + 22 * n_codes)


def _interval(share: float, low: float, high: float) -> str:
    return "" if np.isnan(share) else f"{share:.0%} ({100 * low:.0f} to {100 * high:.0f})"


def _block(page: Sheet, tally: Tally, title: str, rows: Iterable[Any], number_format: str) -> int:
    """A table of codes by groups. Returns the row of its header."""
    top = page.row
    page.header([title, *tally.groups])
    styles = [page.style(), page.style(num_format=number_format, align="right")]
    for name, values in zip(tally.names, rows, strict=False):
        page.add([name, *values], styles)
    return top


def _group_chart(
    page: Sheet, tally: Tally, top: int, in_time: bool, measure: str, has_values: Array
) -> None:
    """A chart of the table of this `measure`, whose header is in the row `top`."""
    n_codes, n_groups = min(len(tally.names) - 1, _CHARTED_BY_GROUP), len(tally.groups)
    if in_time:
        chart, height = page.book.add_chart({"type": "line"}), 360
        chart.set_y_axis({"num_format": "0%", "min": 0})
        for row, colour in zip(range(top + 1, top + 1 + n_codes), _COLOURS, strict=False):
            periods, values = page.cells(top, 1, top, n_groups), page.cells(row, 1, row, n_groups)
            named = {"name": [page.sheet.name, row, 0], "line": {"color": colour}}
            if not has_values.all():  # A period between two gaps has no line to show it.
                paint = {"color": colour}
                named["marker"] = {"type": "circle", "fill": paint, "border": paint}
            chart.add_series({"categories": periods, "values": values} | named)
    else:
        by_size = np.argsort(-tally.sizes, kind="stable")
        largest = np.sort(by_size[has_values[by_size]][: len(_COLOURS)]) + 1
        chart, height = _bars(page.book), 120 + n_codes * (12 + 7 * len(largest))
        for column, colour in zip(largest.tolist(), _COLOURS, strict=False):
            codes = page.cells(top + 1, 0, top + n_codes, 0)
            values = page.cells(top + 1, column, top + n_codes, column)
            named = {"name": [page.sheet.name, top, column], "fill": {"color": colour}}
            chart.add_series({"categories": codes, "values": values, "gap": 80} | named)
    chart.set_legend({"position": "bottom"})
    title = f"{measure} of the commonest codes, by {one_line(str(tally.by), 70)}"
    if not has_values.all():
        title += f" (where {LEAST_CHECKED} or more answers were checked)"
    page.chart(chart, title, height)


def _by_group(page: Sheet, tally: Tally, in_time: bool) -> None:
    if tally.question:
        page.title(tally.question)
    page.title(f"By {tally.by}", 11)
    _block(page, tally, "Answers", tally.counts, "#,##0")
    page.add(["All answers", *tally.sizes], [page.style(bold=True, top=1, num_format="#,##0")])
    page.row += 1
    top = _block(page, tally, "Percentage", tally.percentages, "0.0%")
    corrected = tally.corrected()
    measure = "Percentage" if corrected is None else "Uncorrected percentage"
    has_values = np.ones(len(tally.groups), bool)
    if corrected is not None and not np.isnan(corrected).all():
        measure, has_values = "Corrected share", ~np.isnan(corrected[0]).all(axis=0)
        page.row += 1
        top = _block(page, tally, measure, corrected[0], "0.0%")
        page.row += 1
        rows = ([_interval(*ends) for ends in own] for own in corrected.transpose(1, 2, 0))
        _block(page, tally, "Corrected share (95% interval)", rows, "@")
    _group_chart(page, tally, top, in_time, measure, has_values)


def add_counts(book: Any, tallies: Sequence[Tally], in_time: bool = False) -> None:
    """One sheet for the tallies of one column, or for those overall. Each question has a page."""
    by = tallies[0].by
    n_columns = max(5, *(len(tally.groups) for tally in tallies))
    widths = [_NAME_WIDTH, *[_NUMBER_WIDTH] * n_columns]
    page = Sheet(book, "Counts" if by is None else f"By {by}", widths, landscape=n_columns > 8)
    page.sheet.hide_gridlines(2)
    ends = []
    for tally in tallies:
        if by is None:
            _overall(page, tally)
        else:
            _by_group(page, tally, in_time)
        ends.append(page.row)
    page.sheet.set_h_pagebreaks(ends[:-1])


def add_method(book: Any, paragraphs: dict[str, str]) -> None:
    page = Sheet(book, "Method", [18, 100], landscape=False)
    page.sheet.hide_gridlines(2)
    for heading, text in paragraphs.items():
        page.sheet.set_row(page.row, _LINE_POINTS * (len(text) // 100 + 2))
        page.add([heading, text], [page.style(bold=True), page.style()])
