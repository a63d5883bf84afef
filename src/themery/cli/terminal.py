"""Everything that is printed goes through here, so that a user's text cannot steer the terminal.

Results go to standard output; notes and errors go to standard error.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import zip_longest
from shutil import get_terminal_size
from typing import Any

from themery.core.advice import Message, Setting, spelled
from themery.core.messages import one_line

# Control characters but tab and line feed, and the marks that reverse the text after them.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# The flags that are not named as their arguments are.
_FLAGS = {"n_components": "-k", "covariates": "--covariate", "questions": "--question"}
_GAP = "  "
# Rich colours and wraps a table, but takes a second for a few thousand rows.
_MOST_STYLED_ROWS = 500


def flag_named(name: str) -> str:
    """The flag for an argument's name, such as `--max-share` for `max_share`."""
    return _FLAGS.get(name) or "--" + name.replace("_", "-")


def as_flag(setting: Setting) -> str:
    """The setting as it is typed, such as `--max-share 1`."""
    from themery.models.options import OPTIONS

    name = next((each.name for each in OPTIONS if each.argument == setting.name), setting.name)
    flag = flag_named(name)
    if setting.value is None or setting.value is True:
        return flag
    if setting.value is False:
        return flag.replace("--", "--no-", 1)
    return f"{flag} {setting.value}"


def visible(text: str) -> str:
    """The text with flags for its settings, and with control characters spelt out, as `\\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], spelled(text, as_flag))


def typed(argument: object) -> str:
    """An argument as the user would have to type it."""
    text = str(argument)
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)


def show(text: str = "") -> None:
    print(visible(text))


def show_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2)
    print(_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def note(text: str = "") -> None:
    with suppress(OSError):  # That nobody is listening is no reason to stop the work.
        print(visible(text), file=sys.stderr, flush=True)


def error(text: str) -> None:
    note(Message("Error:", text))


def _cells(values: Iterable[object]) -> list[str]:
    texts = ["" if v is None else f"{v:,}" if isinstance(v, int) else str(v) for v in values]
    # Most columns need no mending, which is far quicker to see for a whole column than by cell.
    joined = "|".join(["", *texts, ""])
    is_clean = joined.isprintable() and not any(gap in joined for gap in ("  ", "| ", " |"))
    return texts if is_clean else [visible(one_line(text)) for text in texts]


def _padded(texts: list[str], to_right: bool) -> tuple[int, list[str]]:
    """A column's width on the screen, and its texts at that width."""
    from rich.cells import cell_len

    lengths = list(map(len if "".join(texts).isascii() else cell_len, texts))
    width = max(lengths)
    pad = str.rjust if to_right else str.ljust
    pairs = zip(texts, lengths, strict=True)
    return width, [pad(text, width + len(text) - length) for text, length in pairs]


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[str] = ()
) -> None:
    """Print aligned columns. `right` names those that hold numbers.

    On a terminal the last column wraps; in a file or a pipe each row is one line.
    """
    columns = [[str(header), *_cells(values)] for header, *values in zip_longest(headers, *rows)]
    widths, padded = zip(*(_padded(each, each[0] in right) for each in columns), strict=True)
    if sys.stdout.isatty():
        is_too_wide = sum(widths) + len(_GAP) * (len(widths) - 1) > get_terminal_size().columns
        if is_too_wide or len(columns[0]) <= _MOST_STYLED_ROWS:
            _show_wrapped(headers, list(zip(*columns, strict=True))[1:], right)
            return
    print("\n".join(_GAP.join(row).rstrip() for row in zip(*padded, strict=True)))


def _show_wrapped(
    headers: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[str]
) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        table.add_column(
            Text(header),
            justify="right" if header in right else "left",
            style="cyan" if header == headers[0] else "",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        print(line.rstrip())
