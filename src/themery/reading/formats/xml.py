"""The XML parts of documents that are zip files."""

from typing import Any
from zipfile import ZipFile

from themery.core.errors import InputError


def xml_in(archive: ZipFile, part: str, name: str) -> Any:
    """A part's root element. Entities are not followed, so it can name no other file."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(archive.read(part), parser)
    except (SyntaxError, KeyError):
        raise InputError(
            f"{name} is damaged. Open it in the program that made it, and save a new copy."
        ) from None
