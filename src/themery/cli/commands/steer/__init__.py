"""The commands under Steer in `themery --help`."""
