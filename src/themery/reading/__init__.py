"""Files, folders and frames become a table of documents."""

from themery.reading.detection import FORMATS
from themery.reading.sources import Reading, read_input
from themery.reading.tables.count_writing import write_counts
from themery.reading.tables.counts import COUNT_FORMATS
from themery.reading.tables.frames import as_metadata

__all__ = ["COUNT_FORMATS", "FORMATS", "Reading", "as_metadata", "read_input", "write_counts"]
