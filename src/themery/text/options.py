"""The user's settings for words, checked once."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from themery.core.advice import Advice, Setting
from themery.core.errors import InputError, SettingError
from themery.text.tokens.custom_tokenizer import Tokenizer

WordList = Iterable[str] | str | PathLike[str]

AUTO = "auto"


@dataclass(frozen=True)
class WordOptions:
    """The word settings of `themery.read`, with lists read and values checked."""

    split: str | int | None
    stop_words: list[str]
    keep_words: list[str]
    phrases: list[str]
    lemmas: bool
    keep_boilerplate: bool
    tokenizer: Tokenizer | str | None
    min_docs: int | None
    max_share: float | None
    max_words: int | None
    across: str | None
    built_in_stop_words: bool
    find_phrases: bool

    @classmethod
    def check(cls, **given: Any) -> "WordOptions":
        names = [item.name for item in fields(cls)][:-2]
        if unknown := sorted(set(given) - set(names)):
            raise SettingError(f"There is no setting {unknown[0]}. Try {', '.join(names)}.")
        share = given.get("max_share")
        if share is not None and not (isinstance(share, Real) and 0 < float(share) <= 1):
            raise SettingError(
                Advice(
                    "{} must be above 0 and at most 1, not {!r}.",
                    Setting("max_share", python="max_share"),
                    share,
                )
            )
        return cls(
            split=check_split(given.get("split")),
            stop_words=_word_list("stop_words", given.get("stop_words")),
            keep_words=_word_list("keep_words", given.get("keep_words")),
            phrases=_word_list("phrases", given.get("phrases")),
            lemmas=bool(given.get("lemmas")),
            keep_boilerplate=bool(given.get("keep_boilerplate")),
            tokenizer=given.get("tokenizer"),
            min_docs=_positive("min_docs", given.get("min_docs")),
            max_share=None if share is None else float(share),
            max_words=_positive("max_words", given.get("max_words")),
            across=given.get("across"),
            built_in_stop_words=given.get("stop_words") is not False,
            # A user's tokenizer has already said where words end.
            find_phrases=given.get("phrases") is True
            or (given.get("phrases") is not False and given.get("tokenizer") is None),
        )


def _positive(name: str, value: Any) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise SettingError(
            Advice(
                "{} must be a whole number, 1 or more, not {!r}.", Setting(name, python=name), value
            )
        )
    return int(value)


def check_split(split: Any) -> str | int | None:
    if split is None or split is False:
        return None
    typed = str(split).strip().lower()
    if typed in ("none", "no"):
        return None
    if typed == AUTO:
        return AUTO
    if typed in ("paragraphs", "paragraph"):
        return "paragraphs"
    if typed.isdecimal() and 0 < int(typed) <= 1_000_000:
        return int(typed)
    raise SettingError(
        "split must be 'paragraphs' or a number of words from 1 to 1,000,000, or else 'auto' or "
        f"'none', not {split!r}."
    )


def _word_list(name: str, value: Any) -> list[str]:
    if value is None or isinstance(value, bool):
        return []
    if isinstance(value, str | PathLike):
        try:
            data = Path(value).read_bytes()
        except OSError as error:
            raise InputError(
                f"{name} must be a list of words or a file with one on each line, "
                f"but the file {str(value)!r} cannot be read: {error.strerror}."
            ) from None
        value = _decode(data).splitlines()
    entries = list(value) if isinstance(value, Iterable) else [value]
    # A phrase may be given as its words.
    entries = [" ".join(e) if isinstance(e, list | tuple) else e for e in entries]
    if not all(isinstance(entry, str) for entry in entries):
        raise SettingError(f"{name} must be a list of strings, or the path of a file of words.")
    return sorted({entry.strip() for entry in entries} - {""})


def _decode(data: bytes) -> str:
    import chardet

    return data.decode(chardet.detect(data)["encoding"] or "utf-8")
