"""A plain text file as one document."""

from themery.core.errors import InputError
from themery.reading.documents import Contents
from themery.reading.formats import gutenberg
from themery.reading.streams import Stream
from themery.reading.table import Options


def read(stream: Stream, options: Options) -> Contents:
    text = stream.read_text()
    if "\0" in text.rstrip("\0\n")[:1000] and 20 * text.count("\0") > len(text):
        raise InputError(f"{stream.name} is not text.")
    yield from gutenberg.whole(text)
