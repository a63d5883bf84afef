"""A small writer of Word documents. Whatever it is given stays text."""

import io
import re
from collections.abc import Sequence

MARK = "Written by Themery"
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TABLE_POINTS = 9
_TEXT_INCHES = 6.0
# A column is as wide as its longest cell, within these numbers of characters.
_NARROWEST, _WIDEST = 6, 40


def _text(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)


def is_ours(content: bytes) -> bool:
    """Whether `WordDocument` wrote this file, and nobody has saved it since."""
    import docx

    properties = docx.Document(io.BytesIO(content)).core_properties
    return bool(properties.last_modified_by == MARK)


class WordDocument:
    """Headings, paragraphs, tables and pictures, in the order that they are added.

    Example:
        >>> document = WordDocument()
        >>> document.table(["Topic", "Share"], [["Farming", "12.0"]], right=[1])
        >>> document.to_bytes()[:2]
        b'PK'
    """

    def __init__(self) -> None:
        import docx

        self._document = docx.Document()
        properties = self._document.core_properties
        properties.author = properties.comments = ""
        properties.last_modified_by = MARK

    def heading(self, text: str, level: int = 1) -> None:
        """Level 0 is the title."""
        self._document.add_heading(_text(text), level)

    def paragraph(self, text: str, style: str | None = None) -> None:
        """`style` is one of Word's, such as "Quote", "Caption" or "List Bullet"."""
        self._document.add_paragraph(_text(text), style)

    def picture(self, png: bytes, inches: float = _TEXT_INCHES) -> None:
        from docx.shared import Inches

        self._document.add_picture(io.BytesIO(png), width=Inches(inches))

    def table(
        self, header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[int] = ()
    ) -> None:
        """A table ruled as journals rule them. `right` has the places of the columns of numbers."""
        from docx.enum.text import WD_ALIGN_PARAGRAPH
        from docx.oxml import OxmlElement
        from docx.shared import Inches, Pt, RGBColor

        table = self._document.add_table(0, len(header), "Light Shading")
        table.autofit = False
        lengths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        sizes = [min(max(length, _NARROWEST), _WIDEST) + 3 for length in lengths]
        for column, size in zip(table.columns, sizes, strict=True):
            column.width = Inches(_TEXT_INCHES * size / sum(sizes))
        look = table._tbl.tblPr.xpath("w:tblLook")[0]
        namespace = look.tag.removesuffix("tblLook")
        look.attrib.clear()
        for name in ("firstRow", "noHBand", "noVBand"):
            look.set(namespace + name, "1")
        for number, values in enumerate([header, *rows]):
            row = table.add_row()
            if number == 0:  # It is repeated on each page.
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
