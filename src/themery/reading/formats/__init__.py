"""The registry of formats. To add one, put its reader in this folder and a line in `REGISTRY`."""

from themery.reading.documents import Format
from themery.reading.formats import docx, html, pdf, text
from themery.reading.tables import csv, json, lines, parquet, sheets

# Where formats share an extension, the first has it unless a later one `matches` the file.
_FORMATS = (
    Format("csv", (".csv", ".tsv", ".tab", ".psv"), table=csv.read),
    Format("tsv", table=csv.read),
    Format("xlsx", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), table=sheets.read),
    Format("json", (".json",), table=json.read),
    Format("jsonl", (".jsonl", ".ndjson"), table=json.read),
    Format("parquet", (".parquet", ".pq"), table=parquet.read, signature=parquet.has_signature),
    Format("lines", table=lines.read_lines),
    Format("paragraphs", table=lines.read_paragraphs),
    Format("mallet", table=lines.read_mallet),
    Format("text", (".txt", ".text", ".md", ".markdown", ".rst"), text.read),
    Format("html", (".html", ".htm", ".xhtml"), html.read, matches=html.matches),
    Format("docx", (".docx",), docx.read, signature=docx.has_signature),
    Format("pdf", (".pdf",), pdf.read, signature=pdf.has_signature),
)
REGISTRY = {format.name: format for format in _FORMATS}

SUFFIXES = {suffix: format for format in reversed(_FORMATS) for suffix in format.suffixes}
DOCUMENT_SUFFIXES = {suffix: format.name for suffix, format in SUFFIXES.items() if format.read}
TABLE_SUFFIXES = {suffix: format.name for suffix, format in SUFFIXES.items() if format.table}
