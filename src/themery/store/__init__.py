"""A project's files: SQLite and immutable arrays."""
