"""The commands under Read in `themery --help`."""
