"""The site that `make docs` builds. Its search, styles and fonts need no other host."""

project = "Themery"
copyright = "The Themery project"
extensions = ["myst_parser"]
myst_heading_anchors = 3
html_theme = "furo"
html_title = "Themery"
html_copy_source = False
smartquotes = False  # It would turn the two hyphens of a flag into a dash.
