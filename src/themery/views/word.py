"""A small writer of Word documents. Whatever it is given stays text."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from themery.reading.own_files import WORD_MARK, is_own_word_file

# A style of small print, which a compact document has.
NOTE = "Note"
_LINK_COLOUR = "0072B2"
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TABLE_POINTS = 9
_TEXT_INCHES, _COMPACT_INCHES = 6.0, 7.0
# A column is as wide as its longest cell, up to this many characters.
_WIDEST = 40
# A digit in a wide font, and the two margins of a cell.
_DIGIT_INCHES, _MARGIN_INCHES = 0.64 * _TABLE_POINTS / 72, 0.18


def _text(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)


def _column_inches(
    lines: Sequence[Sequence[str]], numbers: Sequence[int], inches: float
) -> list[float]:
    """No number or word of a heading may break. The room that is left goes to longer cells."""
    least, wanted = [], []
    for place, (first, *cells) in enumerate(zip(*lines, strict=True)):
        heading = max(map(len, first.split()), default=0) + 1  # It is bold, and so wider.
        longest = max(map(len, [first, *cells]))
        unbroken = max([heading, *map(len, cells if place in numbers else [])])
        least.append(min(unbroken, _WIDEST) * _DIGIT_INCHES + _MARGIN_INCHES)
        wanted.append(max(min(longest, _WIDEST) - unbroken, 0) + 1)
    spare = max(inches - sum(least), 0)
    widths = [own + spare * more / sum(wanted) for own, more in zip(least, wanted, strict=True)]
    return [width * inches / sum(widths) for width in widths]


def is_ours(content: bytes) -> bool:
    """Whether `WordDocument` wrote this file, and nobody has saved it since."""
    return is_own_word_file(io.BytesIO(content))


@dataclass(frozen=True)
class Run:
    """Some text within a line. `link` is the bookmark of a heading."""

    text: str
    bold: bool = False
    italic: bool = False
    link: str | None = None


@dataclass(frozen=True)
class Picture:
    """A PNG or JPEG within a line, as large as fits this `width` and `height` in inches."""

    content: bytes
    width: float
    height: float
    description: str = ""


def _element(tag: str, **attributes: str) -> Any:
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    return OxmlElement(tag, {qn(f"w:{name}"): value for name, value in attributes.items()})


def _fill(paragraph: Any, line: Sequence[Run | Picture]) -> None:
    from docx.shared import Inches, RGBColor

    for piece in line:
        if isinstance(piece, Picture):
            shape = paragraph.add_run().add_picture(io.BytesIO(piece.content))
            scale = min(Inches(piece.width) / shape.width, Inches(piece.height) / shape.height)
            shape.width, shape.height = int(shape.width * scale), int(shape.height * scale)
            shape._inline.docPr.set("descr", _text(piece.description))
            continue
        run = paragraph.add_run(_text(piece.text))
        if piece.bold:
            run.bold = True
        if piece.italic:
            run.italic = True
        if piece.link:
            run.underline = True
            run.font.color.rgb = RGBColor.from_string(_LINK_COLOUR)
            link = _element("w:hyperlink", anchor=piece.link)
            link.append(run._r)
            paragraph._p.append(link)


def _make_compact(document: Any) -> None:
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Inches, Pt

    page = document.sections[0]
    page.left_margin = page.right_margin = (page.page_width - Inches(_COMPACT_INCHES)) // 2
    page.top_margin = page.bottom_margin = Inches(0.65)
    styles = document.styles
    normal, note = styles["Normal"], styles.add_style(NOTE, WD_STYLE_TYPE.PARAGRAPH)
    normal.font.name = "Calibri"
    normal.font.size = Pt(10)
    normal.paragraph_format.line_spacing = 1
    normal.paragraph_format.space_after = Pt(4)
    note.base_style = normal
    note.font.size = Pt(9)
    note.paragraph_format.space_after = Pt(2)
    styles["Heading 1"].paragraph_format.space_before = Pt(12)
    styles["Heading 2"].font.size = Pt(11.5)


class WordDocument:
    """Headings, paragraphs, tables and pictures, in the order that they are added.

    A `compact` one has narrow margins and small type.

    Example:
        >>> document = WordDocument()
        >>> document.table(["Topic", "Share"], [["Farming", "12.0"]], right=[1])
        >>> document.to_bytes()[:2]
        b'PK'
    """

    def __init__(self, compact: bool = False) -> None:
        import docx

        self._document = docx.Document()
        self._inches = _COMPACT_INCHES if compact else _TEXT_INCHES
        self._n_bookmarks = 0
        if compact:
            _make_compact(self._document)
        properties = self._document.core_properties
        properties.author = properties.comments = ""
        properties.last_modified_by = WORD_MARK

    def heading(
        self, text: str, level: int = 1, *, bookmark: str | None = None, new_page: bool = False
    ) -> None:
        """Level 0 is the title. A `Run` can link to the `bookmark`."""
        heading = self._document.add_heading(_text(text), level)
        if new_page:
            heading.paragraph_format.page_break_before = True
        if bookmark:
            self._n_bookmarks += 1
            number = str(self._n_bookmarks)
            heading._p.append(_element("w:bookmarkStart", id=number, name=bookmark))
            heading._p.append(_element("w:bookmarkEnd", id=number))

    def line(
        self, line: Sequence[Run | Picture], style: str | None = None, keep_with_next: bool = False
    ) -> None:
        """A paragraph of several pieces."""
        paragraph = self._document.add_paragraph(style=style)
        if keep_with_next:
            paragraph.paragraph_format.keep_with_next = True
        _fill(paragraph, line)

    def side_by_side(self, columns: Sequence[Sequence[Sequence[Run | Picture]]]) -> None:
        """Columns of lines in small print, which stay on one page. An empty column is left out."""
        if not (columns := [lines for lines in columns if lines]):
            return
        row = self._document.add_table(1, len(columns)).rows[0]
        row._tr.get_or_add_trPr().append(_element("w:cantSplit"))
        for cell, lines in zip(row.cells, columns, strict=True):
            for number, line in enumerate(lines):
                paragraph = cell.add_paragraph() if number else cell.paragraphs[0]
                paragraph.style = NOTE
                _fill(paragraph, line)

    def paragraph(self, text: str, style: str | None = None) -> None:
        """`style` is one of Word's, such as "Quote", "Caption" or "List Bullet"."""
        self._document.add_paragraph(_text(text), style)

    def picture(self, png: bytes, inches: float = _TEXT_INCHES) -> None:
        from docx.shared import Inches

        self._document.add_picture(io.BytesIO(png), width=Inches(inches))

    def table(
        self, header: Sequence[str] | None, rows: Sequence[Sequence[str]], right: Sequence[int] = ()
    ) -> None:
        """A table ruled as journals rule them. `right` has the places of the columns of numbers."""
        from docx.enum.text import WD_ALIGN_PARAGRAPH
        from docx.oxml import OxmlElement
        from docx.shared import Inches, Pt, RGBColor

        lines = list(rows) if header is None else [header, *rows]
        table = self._document.add_table(0, len(lines[0]), "Light Shading")
        table.autofit = False
        widths = _column_inches(lines, right, self._inches)
        for column, inches in zip(table.columns, widths, strict=True):
            column.width = Inches(inches)
        look = table._tbl.tblPr.xpath("w:tblLook")[0]
        namespace = look.tag.removesuffix("tblLook")
        look.attrib.clear()
        look.set(
            namespace + "val", "0600" if header is None else "0620"
        )  # As LibreOffice reads it.
        look.set(namespace + "firstRow", "0" if header is None else "1")
        for name in ("noHBand", "noVBand"):
            look.set(namespace + name, "1")
        for number, values in enumerate(lines):
            row = table.add_row()
            if number == 0 and header is not None:  # It is repeated on each page.
                row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
            for place, (cell, value) in enumerate(zip(row.cells, values, strict=True)):
                paragraph = cell.paragraphs[0]
                font = paragraph.add_run(_text(value)).font
                font.size = Pt(_TABLE_POINTS)
                font.color.rgb = RGBColor(0, 0, 0)
                if place in right:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT

    def to_bytes(self) -> bytes:
        """The content of a .docx file."""
        content = io.BytesIO()
        self._document.save(content)
        return content.getvalue()
