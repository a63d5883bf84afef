"""The commands under Share in `themery --help`."""
