"""All that knows pixels: reading pictures and their captions, and their visual words."""
