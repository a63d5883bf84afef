"""Pieces of the sentences that users read."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def one_line(text: str, most: int | None = None) -> str:
    """The text with its white space closed up, and cut to `most` characters."""
    line = " ".join(text.split())
    return line if most is None or len(line) <= most else line[: most - 1].rstrip() + "…"
