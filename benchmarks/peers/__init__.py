"""Other tools, and the protocols on which they and Themery are compared."""
