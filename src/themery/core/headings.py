"""What the columns of results are called where people read them. Files keep the short names."""

from collections.abc import Sequence

_HEADINGS = {
    "clear": "Interval excludes zero",
    "covariate": "Column",
    "discovery": "Unlikely to be chance",
    "effect": "Difference in share",
    "error": "Standard error",
    "held_out": "Fit to unseen text",
    "high": "Interval to",
    "low": "Interval from",
    "mean": "Actual average",
    "other_share": "Share in the others",
    "p": "p-value",
    "partial": "Incomplete period",
    "precision": "Intruders spotted",
    "q": "Corrected p-value",
    "slant": "Predicted (slant)",
    "sources": "Independent sources",
    "thin": "Very few documents",
    "tokens": "Words counted",
    "topic_documents": "With this main topic",
    "z": "z-score",
}


def headings(columns: Sequence[str]) -> list[str]:
    """A heading for each column of a table of results.

    Example:
        >>> headings(["topic", "low", "same_sign"])
        ['Topic', 'Interval from', 'Same sign']
    """
    known = dict(_HEADINGS)
    if "q" in columns and "discovery" not in columns:  # There, `clear` is corrected already.
        known["clear"] = known["discovery"]
    return [known.get(name) or _spelt_out(name) for name in columns]


def _spelt_out(name: str) -> str:
    """A name such as `slant_Green` ends in the user's own class, which stays as it is."""
    figure, _, own = name.partition("_")
    if own and figure in ("slant", "low", "high", "mean"):
        return f"{_HEADINGS[figure]}: {own}"
    return name[:1].upper() + name[1:].replace("_", " ")
