"""The text in a picture of a page, as the program Tesseract reads it."""

import hashlib
import io
import os
import subprocess
from functools import cache
from importlib.util import find_spec
from typing import Any

from themery.core.advice import Advice, Message, Setting
from themery.core.errors import InputError, MissingExtraError, SettingError
from themery.core.messages import listed

STAGE = "Reading the scans in"
# Each language slows Tesseract down, and some systems install a hundred.
_MOST_LANGUAGES = 4
_SECONDS_FOR_A_PAGE = 300
_MOST_REMEMBERED = 20_000
# The workbench reads its input again at each change of the form, and a page takes seconds.
_remembered: dict[tuple[bytes, tuple[str, ...]], str] = {}


def _tesseract(*arguments: str, given: bytes = b"") -> str:
    # Its own threads gain little, and make it many times slower on a busy machine.
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    try:
        result = subprocess.run(
            ["tesseract", *arguments],
            input=given,
            capture_output=True,
            env=environment,
            timeout=_SECONDS_FOR_A_PAGE,
            check=True,
        )
    except FileNotFoundError:
        raise MissingExtraError(
            "Reading scans needs the program Tesseract. Install it, as with "
            "`apt install tesseract-ocr` or `brew install tesseract`, so that it is on the PATH."
        ) from None
    except subprocess.SubprocessError as error:
        raise InputError(f"Tesseract could not read a page. {error}") from None
    return result.stdout.decode(errors="replace").replace("\r\n", "\n").strip()


@cache
def require() -> list[str]:
    """Tesseract's languages, or an error that says what to install."""
    if find_spec("PIL") is None:
        raise MissingExtraError.of("Reading scans", "ocr")
    _, *codes = _tesseract("--list-langs").splitlines()
    return [code for code in codes if code not in ("osd", "equ", "snum")]


def languages_for(wanted: str | None) -> str:
    """The languages as Tesseract takes them, such as "deu+eng"."""
    installed = require()
    if not wanted:
        return "+".join(installed) if 0 < len(installed) <= _MOST_LANGUAGES else "eng"
    codes = wanted.replace(",", " ").replace("+", " ").split()
    if lacking := [code for code in codes if code not in installed]:
        raise SettingError(
            f"Tesseract has no language {listed(lacking)} here. It has {listed(installed)}."
        )
    return "+".join(codes)


def language_note(languages: str | None) -> str:
    """Tesseract makes up words for a page in another language, and gives no sure sign of it."""
    return Message(
        f"Scans are read in Tesseract's language {languages!r}, which garbles any other.",
        Advice("Name theirs with {}.", Setting("ocr_language")),
    )


def text_in(picture: Any, language: str | None = None) -> str:
    """The text of a Pillow image, which may be on its side or upside down."""
    saved = io.BytesIO()
    picture.save(saved, "PPM")
    settings = ("-l", languages_for(language), "--psm", "1")  # 1 also finds which way is up.
    key = (hashlib.sha256(saved.getbuffer()).digest(), settings)
    if (text := _remembered.get(key)) is None:
        text = _tesseract("stdin", "stdout", *settings, given=saved.getvalue())
        if len(_remembered) < _MOST_REMEMBERED:
            _remembered[key] = text
    return text
