"""What is taken out of texts, or mended in them, before they are cut into words."""
