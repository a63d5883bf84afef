"""Make a small project behave as a very large one does."""

from themery.analysis import search as indexing
from themery.core import batches, model
from themery.project import labels, search
from themery.store import documents, packs, values


def keep_in_pieces(monkeypatch, size):
    for module, name, value in [
        (values, "LARGE_BYTES", size),
        (documents, "LARGE_BYTES", size),
        (packs, "PIECE_BYTES", size),
        (model, "BATCH_CELLS", size // 4),
        (batches, "BATCH_SIZE", size),
        (indexing, "SEGMENT_BYTES", 4 * size),
        (indexing, "_PIECE_BYTES", size),
        (search, "_STORED_FROM_TOKENS", 1),
        (search, "_POSITIONS_IN_A_PIECE", size // 16),
        (labels, "_ROWS_AT_ONCE", size // 32),
    ]:
        monkeypatch.setattr(module, name, value)
