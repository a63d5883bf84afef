"""Pictures of pages, read by OCR. A TIFF file may hold many."""

from themery.core.errors import InputError
from themery.reading import limits, ocr
from themery.reading.documents import Contents, Document
from themery.reading.streams import Stream
from themery.reading.table import Options


def read(stream: Stream, options: Options) -> Contents:
    ocr.require()
    from PIL import Image, ImageOps

    pages = []
    try:
        with Image.open(stream.data) as picture:
            n_pages = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
            limits.PAGES.check(n_pages, stream.name)
            for number in range(n_pages):
                options.shards.monitor.advance(f"{ocr.STAGE} {stream.name}", number, n_pages)
                picture.seek(number)
                upright = ImageOps.exif_transpose(picture).convert("L")
                pages.append(ocr.text_in(upright, options.ocr_language))
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise InputError(
            f"{stream.name} cannot be read as a picture. It may be damaged, or too large."
        ) from None
    if not any(pages):
        raise InputError(f"Text recognition (OCR) found no text in {stream.name}.")
    yield Document("\n\n".join(filter(None, pages)))
