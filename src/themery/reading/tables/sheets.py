"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from themery.core.advice import Advice, Message, Setting
from themery.core.errors import InputError, UnknownError
from themery.core.messages import listed
from themery.reading import limits
from themery.reading.columns import find_name, name_key
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream, open_zip
from themery.reading.table import Options, Table, cell_text
from themery.reading.tables.cells import Row
from themery.reading.tables.header import MOST_ROWS_ABOVE, refuse_late_header
from themery.reading.tables.rows import table_of_rows

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


def read(stream: Stream, options: Options) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    limits.WHOLE_BYTES.check(stream.size, stream.name)
    if stream.head(2) == b"PK":
        open_zip(stream)
    stream.data.seek(0)
    try:
        with CalamineWorkbook.from_filelike(stream.data) as workbook:
            all_names = workbook.sheet_names
            names = _sheets_to_try(workbook, options.sheet, stream.name)
            sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheet = (
                max(sheets, key=lambda sheet: _promise(sheet, options.columns))
                if len(names) > 1
                else next(sheets)
            )
    except PasswordError:
        raise InputError(f"{stream.name} has a password. Save a copy without one.") from None
    except CalamineError as error:
        if "limit exceeded" in str(error):
            raise limits.SHEET_CELLS.error(stream.name) from None
        raise InputError(
            f"{stream.name} is damaged, or is not a workbook. Open it in a spreadsheet, and save "
            "a new copy."
        ) from None
    if options.header_row is None:
        _refuse_chat(sheet, stream.name)
        refuse_late_header(_rows(sheet), stream.name, options.columns)
    table = table_of_rows(_rows(sheet), stream.name, options)
    table.is_sheet = True
    if len(names) > 1:
        others = listed([name for name in names if name != sheet.name])
        reason = "the columns wanted" if _columns_in(sheet, options.columns) else "the most text"
        note = Message(
            f"Read the sheet {sheet.name!r}, which has {reason}.",
            Advice("{} picks {}.", Setting("sheet"), others),
        )
        table.notes.insert(0, note)
    for other in all_names:
        if other != sheet.name:
            reason = f"Only the sheet {sheet.name!r} was read."
            is_loss = options.sheet is None and other in names
            table.files[0].left_out.append(LeftOut(f"the sheet {other!r}", reason, (), is_loss))
    return table


def _refuse_chat(sheet: "CalamineSheet", name: str) -> None:
    from themery.reading.formats import whatsapp

    if whatsapp.matches("\n".join(",".join(row) for row in islice(_rows(sheet), 50))):
        raise InputError(
            f"{name} is a WhatsApp chat that was opened in a spreadsheet. Give the exported .txt "
            "file, or save the sheet as CSV."
        )


def _sheets_to_try(workbook: "CalamineWorkbook", wanted: str | int | None, name: str) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = workbook.sheet_names
    if not names:
        raise InputError(f"{name} has no sheets.")
    if wanted is None:
        return [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ] or names
    by_number = {str(number): sheet for number, sheet in enumerate(names, 1)}
    if found := find_name(str(wanted), names) or by_number.get(str(wanted)):
        return [found]
    raise UnknownError(
        f"{name} has no sheet {wanted!r}. Give one of {listed(names)}, or its number from 1."
    )


def _cells(sheet: "CalamineSheet") -> Iterator[list[object]]:
    return sheet.iter_rows() if sheet.height else iter(())  # type: ignore[return-value]


def _columns_in(sheet: "CalamineSheet", wanted: Sequence[str]) -> int:
    """The most of these names that one row near the top has. A codebook lists them downwards."""
    keys = set(map(name_key, wanted))
    top = islice(filter(None, _rows(sheet)), MOST_ROWS_ABOVE if keys else 0)
    return max((len(keys.intersection(map(name_key, row))) for row in top), default=0)


def _promise(sheet: "CalamineSheet", wanted: Sequence[str]) -> tuple[int, int]:
    text = sum(len(cell) for row in _cells(sheet) for cell in row if isinstance(cell, str))
    return _columns_in(sheet, wanted), text


def _rows(sheet: "CalamineSheet") -> Iterator[Row]:
    for cells in _cells(sheet):
        is_empty = cells.count("") == len(cells)
        yield [] if is_empty else [cell_text(cell) or "" for cell in cells]
