"""Files, folders and frames to a table of documents."""
