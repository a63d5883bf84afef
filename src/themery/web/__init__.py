"""The workbench: a local web server over `themery.project`. docs/workbench.md describes it."""
