"""Reading, comparing and judging a fitted model."""
