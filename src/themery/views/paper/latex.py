"""Users' text as LaTeX, in which it stays text."""

import re

MARK = "% Written by Themery"
_SPELLINGS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, either would be read as part of the line break before it.
    "[": "{[}",
    "*": "{*}",
    "α": r"$\alpha$",
    "β": r"$\beta$",
    "−": "$-$",
    "×": r"$\times$",
}
_TABLE = str.maketrans(_SPELLINGS)
_UNSEEN = re.compile(r"[\x00-\x1f\x7f\u200e\u200f]")


def escaped(text: str) -> str:
    """Text on one line, with nothing that LaTeX would take as a command.

    Example:
        >>> print(escaped("R&D: 5%"))
        R\\&D: 5\\%
    """
    return _UNSEEN.sub("", " ".join(text.split())).translate(_TABLE)
