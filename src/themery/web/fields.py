"""The fields that stand for the library's settings, in the forms and in messages."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from themery.core.advice import Setting, spelled
from themery.models.options import all_options
from themery.models.registry import KINDS


class Field(NamedTuple):
    """A field's label, and the labels of its choices. With none, any value can be typed."""

    label: str
    choices: Mapping[str, str] = {}


# By the setting's name. The models declare their own, as options.
FIELDS = {
    "text": Field("Text"),
    "id": Field("Id", {"none": "None: number the rows"}),
    "date": Field("Date", {"none": "None"}),
    "date_format": Field("Date order", {"day-first": "Day first", "month-first": "Month first"}),
    "language": Field("Language"),
    "language_column": Field("Language column"),
    "vectors": Field("Column of vectors"),
    "split": Field(
        "Cut into passages",
        {
            "none": "No",
            "paragraphs": "Paragraphs",
            "100": "100 words",
            "250": "250 words",
            "1000": "1,000 words",
        },
    ),
    "across": Field("Leave out words peculiar to one"),
    "sheet": Field("Sheet"),
    "encoding": Field("Encoding"),
    "header_row": Field("Header row"),
    "questions": Field("Several open questions", {"all": "Each answer is a document"}),
    "where": Field("Keep only rows where"),
    "drop_duplicates": Field("Repeated texts", {"yes": "Leave them out"}),
    "format": Field(
        "Read from the folder", {"documents": "Only the documents", "tables": "Only the tables"}
    ),
    "keep_boilerplate": Field("Boilerplate", {"yes": "Keep it"}),
    "ocr": Field("Scanned pages", {"yes": "Read them (OCR)"}),
    "ocr_language": Field("Language of the scans"),
    "lemmas": Field("Word forms", {"yes": "Dictionary forms"}),
    "keep_words": Field("Words to keep"),
    "min_docs": Field("Fewest documents for a word"),
    "max_share": Field("Largest share of documents for a word"),
    "max_words": Field("Most words"),
    "n_components": Field("Number of topics"),
    "by": Field("Group by"),
}

# A quoted path, as far as the name that the user knows the file by.
_UPLOAD_FOLDER = re.compile(
    r"""(['"])(?:[/\\]|\w:)(?:(?!\1).)*\.themery[/\\]+uploads[/\\]+(?:[\w-]+[/\\]+)?"""
)


def _field_of(name: str) -> Field | None:
    for option in all_options().values():
        if option.label and name in (option.name, option.argument):
            return Field(option.label, option.choices)
    return FIELDS.get(name)


def as_field(setting: Setting) -> str | None:
    """The setting as the workbench offers it; None if it has no such field or choice."""
    if setting.name == "model":
        return f"the model “{KINDS[str(setting.value)].title}”"
    field = _field_of(setting.name)
    if field is None:
        return None
    if setting.value is None:
        return f"“{field.label}”"
    typed = "yes" if setting.value is True else str(setting.value)
    value = field.choices.get(typed) if field.choices else typed
    return None if value is None else f"“{field.label}” set to “{value}”"


def for_workbench(message: str) -> str:
    """A message with fields for its settings, and uploads under their own names."""
    return _UPLOAD_FOLDER.sub(r"\1", spelled(message, as_field))
