"""The library's messages, which name flags and Python's arguments, in the workbench's own words."""

import re

from themery.models.registry import KINDS

# The label of the field that stands for each flag or argument.
FIELDS = {
    "text": "Text",
    "id": "Id",
    "date": "Date",
    "date_format": "Date order",
    "language": "Language",
    "language_column": "Language column",
    "split": "Cut into passages",
    "sheet": "Sheet",
    "encoding": "Encoding",
    "header_row": "Header row",
    "question": "Several open questions",
    "questions": "Several open questions",
    "where": "Keep only rows where",
    "keep_boilerplate": "Boilerplate",
    "ocr": "Scanned pages",
    "ocr_language": "Language of the scans",
    "drop_duplicates": "Repeated texts",
    "dictionary": "Dictionary",
    "link": "Column that pairs translations",
    "keep_words": "Words to keep",
    "min_docs": "Fewest documents for a word",
    "max_share": "Largest share of documents for a word",
    "max_words": "Most words",
    "response": "Column to predict",
    "response_type": "It holds",
    "unit": "Column whose documents go together",
    "covariate": "Column that may change shares",
    "time": "Dates or years",
    "period": "Period",
    "by": "Group by",
}
_ARGUMENTS = "|".join(name for name in FIELDS if "_" in name)
_CLASSES = "|".join(kind.estimator for kind in KINDS.values())
# What the user wrote is quoted in a message, and stays as it is.
_SETTING = re.compile(
    rf"""(?<!\w)'[^']*'|"[^"]*"|--model ([a-z-]+)|--([a-z-]+)|\b({_ARGUMENTS})\b"""
)
_FOR_PYTHON = re.compile(
    rf" \([^()]*\bin Python\b[^()]*\)| \((?:n_components|{_CLASSES})\)"
    r"|; in Python, .*?(?=\.(?: |$))|, or give y\b|(?<=\()\w+=, or "
)
_PHRASES = {
    "set stop_words=False, keep_words or tokenizer": "name some keep_words",
    "--split paragraphs or --split 200": "--split",
    "with --date-format day-first or --date-format month-first": "with --date-format",
    "--response-type class": "--response-type",
    "--unit none": "--unit set to “No column”",
    ", and --response COLUMN": "",
    "describe them with --date-format, such as %d/%m/%Y": "choose another column",
    "The response ": "The column ",
    ", or a list of paths, arrays or Pillow images": ", or choose another model",
    "--date COLUMN": "a --date",
    ", or give --format lines": "",
    " --format lines reads each line.": "",
}
# A quoted path, as far as the name that the user knows the file by.
_UPLOAD = re.compile(
    r"""(['"])(?:[/\\]|\w:)(?:(?!\1).)*\.themery[/\\]+uploads[/\\]+(?:[\w-]+[/\\]+)?"""
)


def _as_in_the_form(setting: re.Match[str]) -> str:
    kind, flag, argument = setting.groups()
    if kind in KINDS:
        return f"the model “{KINDS[kind].title}”"
    label = FIELDS.get((flag or argument or "").replace("-", "_"))
    return f"“{label}”" if label else setting[0]


def reworded(message: str) -> str:
    """The message with fields' labels for settings, and uploads under their own names."""
    message = _FOR_PYTHON.sub("", _UPLOAD.sub(r"\1", message))
    for phrase, plainer in _PHRASES.items():
        message = message.replace(phrase, plainer)
    return _SETTING.sub(_as_in_the_form, message)
