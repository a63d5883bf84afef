"""Lists of words as people type them, in a flag, a form or an argument."""

import re

# The commas of Latin, Chinese, Japanese (in both widths) and Arabic text, and a line's end.
SEPARATORS = re.compile("[,\uff0c\u3001\uff64\u060c\r\n]")


def split_words(*typed: str) -> list[str]:
    """The entries of some typed lists, in order. A space does not end one, so phrases stay whole.

    Args:
        typed: Strings with a comma of any script, or a new line, between their entries.

    Returns:
        The entries that are not blank, without the spaces around them.

    Example:
        >>> split_words("tax, new york,", "law")
        ['tax', 'new york', 'law']
    """
    entries = [entry.strip() for text in typed for entry in SEPARATORS.split(text)]
    return [entry for entry in entries if entry]
