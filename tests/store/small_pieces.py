"""Make a small project behave as a very large one does."""

from themery.core.sizes import SIZES


def keep_in_pieces(monkeypatch, size):
    for module, name, value in [
        (SIZES, "large_array_bytes", size),
        (SIZES, "large_column_bytes", size),
        (SIZES, "pack_piece_bytes", size),
        (SIZES, "model_batch_cells", size // 4),
        (SIZES, "document_batch_cells", size),
        (SIZES, "search_segment_bytes", 4 * size),
        (SIZES, "search_piece_bytes", size),
        (SIZES, "stored_index_min_tokens", 1),
        (SIZES, "prepared_search_segments", 1),
        (SIZES, "search_piece_positions", size // 16),
        (SIZES, "label_export_rows", size // 32),
    ]:
        monkeypatch.setattr(module, name, value)
