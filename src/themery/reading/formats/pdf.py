"""PDF files. Scanned pages are found one by one, and read by OCR if that is asked for."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from themery.core.advice import Advice, Message, Setting
from themery.core.errors import InputError
from themery.reading import limits, ocr
from themery.reading.documents import Contents, Document, paragraphs
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream
from themery.reading.table import Options
from themery.runtime.workers import thread_count

# PDFium crashes if two threads are in it at once, even with different documents. Hold this from
# opening a document until it and its pages are closed.
PDFIUM_LOCK = threading.Lock()

# An archive's stamp or footer is typed on each page of a scan, and is shorter than this.
_LONGEST_STAMP = 400
_LEAST_SCANNED_SHARE = 0.4
# So many shapes on a page with no text are letters that were turned into outlines.
_FEWEST_OUTLINES = 200
_INVISIBLE = 3  # How an earlier OCR draws its text over the picture.
_DOTS_PER_POINT = 300 / 72
_MOST_DOTS = 5000
_MOST_AT_ONCE = 8


def has_signature(stream: Stream) -> bool:
    return stream.head(5) == b"%PDF-"


def read(stream: Stream, options: Options) -> Contents:
    import pypdfium2

    content = stream.head()
    try:
        pages, scanned = _typed_pages(content, stream.name)
        if options.ocr:
            for number, seen in _recognised(content, scanned, stream.name, options).items():
                pages[number - 1] = max(seen, pages[number - 1], key=len)
    except pypdfium2.PdfiumError as error:
        reason = "has a password" if "password" in str(error).lower() else "is damaged"
        raise InputError(f"{stream.name} {reason}.") from None
    if options.ocr:
        unread = [number for number in scanned if not pages[number - 1].strip()]
        reason = remedy = "Text recognition (OCR) found no text there."
    else:
        unread = scanned
        remedy = Message(Advice("To read scans, use {}.", Setting("ocr", True)))
        reason = Message("There is only a picture.", remedy)
    # PDFium marks a hyphen that only breaks a word across lines.
    text = paragraphs(re.sub("[\x02\ufffe]", "", "\u2029".join(pages)).replace("\r\n", "\n"))
    if unread and (not text or (len(unread) == len(pages) and _is_all_stamps(pages))):
        raise InputError(f"{stream.name} is a scan, with only pictures of its text.", remedy)
    if not text:
        raise InputError(f"{stream.name} has no text.")
    yield Document(text)
    if unread:
        yield LeftOut("page", reason, unread)


def _recognised(content: bytes, numbers: list[int], name: str, options: Options) -> dict[int, str]:
    """The text that OCR finds on each of these pages."""

    def recognise(number: int) -> str:
        return ocr.text_in(_picture(content, number), options.ocr_language)

    texts: dict[int, str] = {}
    pool = ThreadPoolExecutor(min(thread_count(None), _MOST_AT_ONCE))
    try:
        for number, text in zip(numbers, pool.map(recognise, numbers), strict=True):
            texts[number] = text
            options.shards.monitor.advance(f"{ocr.STAGE} {name}", len(texts), len(numbers))
    finally:
        pool.shutdown(cancel_futures=True)
    return texts


def _is_all_stamps(pages: list[str]) -> bool:
    return len(pages) > 1 and len({re.sub(r"[\d\s]", "", page) for page in pages}) == 1


def _typed_pages(content: bytes, name: str) -> tuple[list[str], list[int]]:
    """The text of each page, and the numbers of those that are scans."""
    import pypdfium2

    pages = []
    scanned = []
    with PDFIUM_LOCK, closing(pypdfium2.PdfDocument(content)) as document:
        limits.PAGES.check(len(document), name)
        for number, page in enumerate(document, 1):
            with closing(page), closing(page.get_textpage()) as text:
                pages.append(text.get_text_range())
                if len(pages[-1]) < _LONGEST_STAMP and _is_scan(page, bool(pages[-1].strip())):
                    scanned.append(number)
    return pages, scanned


def _is_scan(page: Any, has_text: bool) -> bool:
    from pypdfium2 import raw

    covered = 0.0
    n_shapes = 0
    for item in page.get_objects():
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = _bounds_on_page(item)
            covered += (right - left) * (top - bottom)
        elif item.type == raw.FPDF_PAGEOBJ_PATH:
            n_shapes += 1
        elif has_text and raw.FPDFTextObj_GetTextRenderMode(item) == _INVISIBLE:
            return False
    if not has_text:
        return covered > 0 or n_shapes >= _FEWEST_OUTLINES
    return bool(covered >= _LEAST_SCANNED_SHARE * page.get_width() * page.get_height())


def _bounds_on_page(item: Any) -> tuple[float, float, float, float]:
    bounds: tuple[float, float, float, float] = item.get_bounds()
    while (item := item.container) is not None:
        bounds = item.get_matrix().on_rect(*bounds)
    return bounds


def _picture(content: bytes, number: int) -> Any:
    """A page in grey. The document is opened anew, so that others may use PDFium meanwhile."""
    import pypdfium2

    ocr.require()
    with (
        PDFIUM_LOCK,
        closing(pypdfium2.PdfDocument(content)) as document,
        closing(document[number - 1]) as page,
    ):
        scale = min(_DOTS_PER_POINT, _MOST_DOTS / max(*page.get_size(), 1))
        with closing(page.render(scale=scale, grayscale=True)) as bitmap:
            return bitmap.to_pil().copy()
