"""Small files of each kind, built in memory, and what the clean table holds."""

import io
import zipfile
from datetime import date

import xlsxwriter
from hypothesis import HealthCheck, settings

HEADER = ["id", "date", "score", "text"]
ROWS = [
    ["007", "2024-01-15", "1200", 'The café was lovely, and the "staff" were kind.'],
    ["NA", "2024-02-03", "3", "Prices rose by £5 this year; nobody was pleased"],
    ["9", "2024-03-28", "-4", "Two lines\nabout the naïve | senate budget"],
]
CLEAN = (
    [row[0] for row in ROWS],
    [row[3] for row in ROWS],
    {"date": [date.fromisoformat(row[1]) for row in ROWS], "score": [1200, 3, -4]},
)

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)


def contents(reading):
    documents = reading.documents
    metadata = {column.name.lower(): column.to_list() for column in documents.metadata}
    return documents.ids.to_list(), documents.texts.to_list(), metadata


def texts(reading):
    return reading.documents.texts.to_list()


def noted(reading):
    return "\n".join(reading.notes)


def delimited(rows, separator=",", end="\n"):
    def field(cell):
        needs_quotes = any(mark in cell for mark in ('"', "\n", separator.strip(" ")))
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    return "".join(separator.join(map(field, row)) + end for row in rows)


def workbook(**sheets):
    data = io.BytesIO()
    options = {"default_date_format": "yyyy-mm-dd", "strings_to_formulas": False, "in_memory": True}
    with xlsxwriter.Workbook(data, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return data.getvalue()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def open_document_sheet(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Posts">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped(
        {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}
    )


def word_file(first, cell, last):
    import docx

    document, data = docx.Document(), io.BytesIO()
    document.add_paragraph(first)
    document.add_table(1, 1).cell(0, 0).text = cell
    document.add_paragraph(last)
    document.save(data)
    return data.getvalue()


def pdf_file(*lines):
    """One page. With no lines it has no text, like a scan."""
    drawn = "BT /F 9 Tf 11 TL 20 770 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F"
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
    ]
    body = "".join(f"{number} 0 obj {item} endobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer <</Root 1 0 R>>\n%%EOF".encode("ascii")
