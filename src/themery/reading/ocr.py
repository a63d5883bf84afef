"""The text in a picture of a page, as Tesseract reads it."""

from contextlib import suppress
from functools import cache
from typing import Any

from themery.core.errors import InputError, MissingExtraError, SettingError
from themery.core.messages import listed

# Each language slows Tesseract down, and some systems install a hundred.
_MOST_LANGUAGES = 4
_SECONDS_FOR_A_PAGE = 300
_LEAST_CONFIDENCE = 2


@cache
def require() -> list[str]:
    """Tesseract's languages, or an error that says what to install."""
    try:
        import pytesseract
    except ImportError:
        raise MissingExtraError.of("Reading scans", "ocr") from None
    try:
        return [code for code in pytesseract.get_languages() if code not in ("osd", "equ", "snum")]
    except pytesseract.TesseractNotFoundError:
        raise MissingExtraError(
            "Reading scans needs the program Tesseract. Install it, as with `apt install "
            "tesseract-ocr`, `brew install tesseract` or `winget install tesseract-ocr.tesseract`."
        ) from None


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


def text_in(picture: Any, language: str | None = None) -> str:
    """The text of a Pillow image, which may be on its side or upside down."""
    codes = languages_for(language)
    import pytesseract

    picture.format = "BMP"  # It reaches Tesseract in a file, and packing a PNG is slow.
    # With too few letters to tell which way is up, the page stays as it is.
    with suppress(RuntimeError):
        found = pytesseract.image_to_osd(picture, output_type="dict", timeout=_SECONDS_FOR_A_PAGE)
        if found["rotate"] and found["orientation_conf"] >= _LEAST_CONFIDENCE:
            picture = picture.rotate(-found["rotate"], expand=True)
    try:
        return str(pytesseract.image_to_string(picture, codes, timeout=_SECONDS_FOR_A_PAGE)).strip()
    except RuntimeError as error:
        raise InputError(f"Tesseract could not read a page: {error}") from None
