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
# LaTeX sets a straight quotation mark as a closing one, wherever it stands.
_SINGLE_QUOTED = re.compile(r"(?<!\w)'(?=\S)(.{1,200}?)(?<=\S)'(?!\w)")
_DOUBLE_QUOTED = re.compile(r'(?<!\w)"([^"]+)"')


def escaped(text: str) -> str:
    """Text on one line, with nothing that LaTeX would take as a command.

    Example:
        >>> print(escaped("R&D: 5%"))
        R\\&D: 5\\%
    """
    line = _UNSEEN.sub("", " ".join(text.split()))
    line = _SINGLE_QUOTED.sub(r"‘\1’", line)
    line = _DOUBLE_QUOTED.sub(r"“\1”", line)
    return line.translate(_TABLE)
