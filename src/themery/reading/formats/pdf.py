"""PDF files."""

import re
import threading
from contextlib import closing

from themery.core.errors import InputError
from themery.reading import limits
from themery.reading.documents import Contents, Document, paragraphs
from themery.reading.streams import Stream
from themery.reading.table import Options

# PDFium crashes if two threads are in it at once, even with different documents. Hold this from
# opening a document until it and its pages are closed.
PDFIUM_LOCK = threading.Lock()


def has_signature(stream: Stream) -> bool:
    return stream.head(5) == b"%PDF-"


def read(stream: Stream, options: Options) -> Contents:
    import pypdfium2

    content = stream.head()
    pages = []
    try:
        with PDFIUM_LOCK, closing(pypdfium2.PdfDocument(content)) as document:
            limits.PAGES.check(len(document), stream.name)
            for page in document:
                with closing(page), closing(page.get_textpage()) as text:
                    pages.append(text.get_text_range())
    except pypdfium2.PdfiumError as error:
        reason = "has a password" if "password" in str(error).lower() else "is damaged"
        raise InputError(f"{stream.name} {reason}.") from None
    # PDFium marks a hyphen that only breaks a word across lines.
    text = paragraphs(re.sub("[\x02\ufffe]", "", "\u2029".join(pages)).replace("\r\n", "\n"))
    if not text:
        raise InputError(f"{stream.name} has no text; if it is a scan, run OCR on it first.")
    yield Document(text)
