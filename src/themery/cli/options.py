"""The arguments and flags that several commands share."""

import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from themery.core.errors import SettingError
from themery.core.word_lists import SEPARATORS, split_words

if TYPE_CHECKING:
    from themery.project import Project

ProjectPath = Annotated[Path, typer.Argument(metavar="PROJECT", help="A project folder.")]
ModelPath = Annotated[
    Path, typer.Argument(metavar="PROJECT", help="A project folder, or a saved model.")
]
NewProject = Annotated[
    Path, typer.Option("-o", "--output", metavar="PROJECT", help="The project folder to make.")
]
WordsShown = Annotated[
    int, typer.Option("-n", "--words", min=1, metavar="N", help="Words to show of each topic.")
]
Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT", help="Files or folders of documents; - for standard input."),
]
Output = Annotated[
    Path | None,
    typer.Option(
        "-o",
        "--output",
        metavar="FILE",
        help="A .csv, .tsv, .xlsx, .parquet or .jsonl file. Without one, the table is printed as "
        "CSV.",
    ),
]
Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", metavar="", help="Replace the project, with its edits and labels."),
]
Threads = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="How many processor cores to use. By default, all of them."
    ),
]
AsJson = Annotated[
    bool, typer.Option("--json", metavar="", help="Print the result as JSON, for other programs.")
]
WithText = Annotated[bool, typer.Option("--with-text", metavar="", help="Add a column of text.")]


def open_project(path: Path) -> "Project":
    """`Project.open`, imported only now so that --help stays quick."""
    from themery.project import Project

    return Project.open(path)


def source_of(inputs: list[Path]) -> list[Path] | str:
    """The inputs as `themery.read` takes them."""
    if not inputs[0].exists() and os.path.lexists(joined := " ".join(map(str, inputs))):
        raise SettingError(f'A name with spaces needs quotation marks: "{joined}".')
    if Path("-") not in inputs:
        return inputs
    if len(inputs) > 1:
        raise SettingError("Standard input (-) cannot be mixed with files. Give one or the other.")
    return "-"


def _reading(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Reading")


def _words(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Words")


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class ReadingOptions:
    """How files become documents. A flag that is left out is worked out from the input."""

    text: Annotated[
        list[str] | None, _reading("COL", "The column of text. Repeat it to join several.")
    ] = None
    id: Annotated[str | None, _reading("COL", "The column of document ids.")] = None
    date: Annotated[str | None, _reading("COL", "The column of dates.")] = None
    language: Annotated[str | None, _reading("CODE", "The language, such as en or zh.")] = None
    language_column: Annotated[str | None, _reading("COL", "The column of language codes.")] = None
    sheet: Annotated[str | None, _reading("NAME", "The sheet of a workbook.")] = None
    encoding: Annotated[
        str | None,
        _reading(
            "NAME", "How the file stores its letters, such as gbk. Give it if they look wrong."
        ),
    ] = None
    date_format: Annotated[
        str | None, _reading("FMT", "How the dates are written, such as %d/%m/%Y for 31/12/2024.")
    ] = None
    format: Annotated[
        str | None, _reading("NAME", "The input's format, when its name does not tell.")
    ] = None
    vocabulary: Annotated[
        str | None, _reading("FILE", "The words of a file of counts, one to a line.")
    ] = None
    vectors: Annotated[
        str | None, _reading("FILE|COL", "A vector for each row: a .npy file, or a column.")
    ] = None
    header_row: Annotated[
        int | None, _reading("N", "The row that names the columns, or 0 if none does.")
    ] = None
    questions: Annotated[
        list[str] | None,
        _reading("COL", "A column whose answers are each a document, or all.", "--question"),
    ] = None
    where: Annotated[
        str | None, _reading("CONDITION", "Keep only some rows, as with 'year >= 2020'.")
    ] = None
    drop_duplicates: Annotated[
        bool, _reading("", "Leave out texts that repeat an earlier one.", "--drop-duplicates")
    ] = False
    ocr: Annotated[bool, _reading("", "Read the scanned pages of PDF files.", "--ocr")] = False
    ocr_language: Annotated[
        str | None, _reading("CODES", "The languages of the scans, such as deu+eng.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in _given(asdict(self)).items() if value is not False}


@dataclass(frozen=True)
class WordOptions:
    """How documents become words. The project keeps these, and applies them to new documents."""

    split: Annotated[
        str | None,
        _words(
            "paragraphs|N|none",
            "Cut documents into paragraphs, or N words at a time. By default only long ones are "
            "cut.",
        ),
    ] = None
    keep_boilerplate: Annotated[
        bool,
        _words(
            "",
            "Keep disclaimers and other repeated text, which are usually left out.",
            "--keep-boilerplate",
        ),
    ] = False
    stop_words: Annotated[
        list[str] | None, _words("LIST", "More words to drop: a file of them, or a,b,c.")
    ] = None
    no_stop_words: Annotated[
        bool,
        _words(
            "",
            "Keep the stop words: common ones, such as the, that are usually dropped.",
            "--no-stop-words",
        ),
    ] = False
    keep_words: Annotated[
        list[str] | None, _words("LIST", "Words never to drop: a file of them, or a,b,c.")
    ] = None
    phrase: Annotated[
        list[str] | None, _words("LIST", "Phrases to join into one word: a file, or 'a b,c d'.")
    ] = None
    phrases: Annotated[
        bool | None, _words("", "Find phrases such as soviet_union.", "--phrases/--no-phrases")
    ] = None
    lemmas: Annotated[
        bool,
        _words(
            "", "Reduce words to their dictionary forms, so that taxes counts as tax.", "--lemmas"
        ),
    ] = False
    tokenizer: Annotated[
        str | None, _words("PATTERN", "A regular expression that matches one word.")
    ] = None
    min_docs: Annotated[int | None, _words("N", "Drop words in fewer documents than this.")] = None
    max_share: Annotated[
        float | None, _words("SHARE", "Drop words in more than this share of documents, 0 to 1.")
    ] = None
    max_words: Annotated[int | None, _words("N", "Keep only this many of the commonest words.")] = (
        None
    )
    across: Annotated[
        str | None,
        _words(
            "COL", "Drop words that are peculiar to one value of this column, such as one author."
        ),
    ] = None

    def arguments(self) -> dict[str, Any]:
        if self.stop_words and self.no_stop_words:
            raise SettingError("Give either --stop-words or --no-stop-words, not both.")
        if self.phrase and self.phrases is False:
            raise SettingError("Give either --phrase or --no-phrases, not both.")
        values = _given(asdict(self))
        for name in ("stop_words", "keep_words", "phrase"):
            if name in values:
                values[name] = [word for item in values[name] for word in _listed(item)]
        if "phrase" in values:
            values["phrases"] = values.pop("phrase")
        if values.pop("no_stop_words"):
            values["stop_words"] = False
        return values


def _listed(item: str) -> list[str]:
    """The lines of the file that `item` names, or else its own entries between commas."""
    from themery.reading.streams import open_path

    # A mistyped file name must not pass for a word.
    looks_like_file = re.search(r"\.(txt|csv|gz)$|[/\\]", item) and not SEPARATORS.search(item)
    if not (looks_like_file or os.path.isfile(item)):  # noqa: PTH113
        return split_words(item)
    with open_path(Path(item)) as stream:
        entries = stream.read_text().splitlines()
    return [entry.strip() for entry in entries if entry.strip()]
