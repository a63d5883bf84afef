"""The commands under Start in `themery --help`."""
