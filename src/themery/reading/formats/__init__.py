"""The registry of formats. To add one, put its reader in this folder and a line in `_FORMATS`."""

from themery.reading.documents import Format
from themery.reading.formats import (
    bibtex,
    docx,
    epub,
    gutenberg,
    html,
    mail,
    nexis,
    office,
    outlook,
    pdf,
    scan,
    slack,
    subtitles,
    telegram,
    text,
    transcript,
    whatsapp,
)
from themery.reading.formats.references import (
    ENDNOTE,
    PUBMED,
    RIS,
    is_web_of_science,
    read_web_of_science,
)
from themery.reading.tables import csv, json, labelled, lines, parquet, sheets

_NEXIS = Format("nexis", (), nexis.read, "article", matches=nexis.matches)
_TRANSCRIPT = Format("transcript", (), transcript.read, "turn", matches=transcript.matches)
_CUES = (".srt", ".vtt", ".sbv")
_SUBTITLES = Format("subtitles", _CUES, subtitles.read, "turn", matches=subtitles.matches)
_TYPED = (_NEXIS, _SUBTITLES, _TRANSCRIPT)
_OFFICE = (".pptx", ".ppt", ".odp", ".odt", ".rtf", ".doc")

# Where formats share an extension, the first has it unless a later one `matches` the file.
# Where several match, the last has it.
_FORMATS = (
    Format("csv", (".csv", ".tsv", ".tab", ".psv"), table=csv.read),
    Format("tsv", table=csv.read),
    Format("xlsx", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), table=sheets.read),
    Format("json", (".json",), table=json.read),
    Format("jsonl", (".jsonl", ".ndjson"), table=json.read),
    Format("parquet", (".parquet", ".pq"), table=parquet.read, signature=parquet.has_signature),
    Format("spss", (".sav", ".zsav", ".por"), table=labelled.read, signature=labelled.is_spss),
    Format("stata", (".dta",), table=labelled.read, signature=labelled.is_stata),
    Format("sas", (".sas7bdat",), table=labelled.read),
    Format("lines", table=lines.read_lines),
    Format("paragraphs", table=lines.read_paragraphs),
    Format("mallet", table=lines.read_mallet),
    Format("text", (".txt", ".text", ".md", ".markdown", ".rst"), text.read),
    Format("gutenberg", (), gutenberg.read_paragraphs, "paragraph"),
    _TRANSCRIPT,
    _NEXIS,
    Format("html", (".html", ".htm", ".xhtml"), html.read, matches=html.matches, holds=(_NEXIS,)),
    Format("docx", (".docx",), docx.read, signature=docx.has_signature, holds=_TYPED),
    Format("pdf", (".pdf",), pdf.read, signature=pdf.has_signature, holds=_TYPED),
    Format("scan", (), scan.read),
    Format("msg", (".msg",), outlook.read, signature=outlook.has_signature),
    Format("office", _OFFICE, office.read, signature=office.has_signature, holds=_TYPED),
    Format("epub", (".epub",), epub.read, "chapter", signature=epub.has_signature),
    Format("bibtex", (".bib", ".bibtex"), bibtex.read, "record", matches=bibtex.matches),
    Format("ris", (".ris",), RIS.read, "record", matches=RIS.matches),
    Format("wos", (".ciw", ".ris"), read_web_of_science, "record", matches=is_web_of_science),
    Format("pubmed", (".nbib", ".medline"), PUBMED.read, "record", matches=PUBMED.matches),
    Format("endnote", (".enw",), ENDNOTE.read, "record", matches=ENDNOTE.matches),
    _SUBTITLES,
    Format("whatsapp", (".csv", ".tsv"), whatsapp.read, "message", matches=whatsapp.matches),
    Format("telegram", (".json", ".html"), telegram.read, "message", matches=telegram.matches),
    Format("slack", (".json",), slack.read, "message", matches=slack.matches),
    Format("eml", (".eml", ".emlx"), mail.read_message, matches=mail.is_message),
    Format("mbox", (".mbox", ".mbx"), mail.read_mbox, "message", signature=mail.is_mbox),
)
REGISTRY = {format.name: format for format in _FORMATS}

SUFFIXES = {suffix: format for format in reversed(_FORMATS) for suffix in format.suffixes}
DOCUMENT_SUFFIXES = {suffix: format.name for suffix, format in SUFFIXES.items() if format.read}
TABLE_SUFFIXES = {suffix: format.name for suffix, format in SUFFIXES.items() if format.table}
