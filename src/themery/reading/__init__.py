"""Files, folders and frames become a table of documents."""

from themery.reading.count_writing import write_counts
from themery.reading.counts import COUNT_FORMATS
from themery.reading.detection import FORMATS
from themery.reading.frames import as_metadata
from themery.reading.sources import Reading, read_input

__all__ = ["COUNT_FORMATS", "FORMATS", "Reading", "as_metadata", "read_input", "write_counts"]
