"""A project that follows a stream of documents."""
