"""The flags and fields of the models that span languages."""

from functools import partial
from pathlib import Path

from themery.core.errors import SettingError
from themery.models.options import Option, word_lists


def _dictionary_files(paths: list[Path]) -> list[Path]:
    for path in paths:
        if not path.exists():
            raise SettingError(f"There is no dictionary {str(path)!r}.")
    return [path.absolute() for path in paths]


_option = partial(Option, section="Several languages")
_pairs = partial(_option, convert=word_lists, repeatable=True)

OPTIONS = (
    _option(
        "dictionary",
        "FILE",
        "Words and their translations, or CC-CEDICT.",
        Path,
        convert=_dictionary_files,
        repeatable=True,
        label="Dictionary",
    ),
    _pairs("pair", "A,B", "One more word and its translation.", argument="dictionary"),
    _pairs("remove_pair", "A,B", "Two words that are not to be linked.", argument="remove_pairs"),
    _option(
        "link",
        "COL",
        "The column whose value a document shares with its translations.",
        label="Column that pairs translations",
        blank="No column",
    ),
    _option(
        "method",
        "NAME",
        "How the languages are tied: polylingual, joint, tree or mcta. The default suits what you "
        "gave.",
    ),
)
