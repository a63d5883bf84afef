"""Topics of pictures, and correspondence LDA."""
