"""Results that more than one command prints or writes."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from themery.cli.terminal import note, show
from themery.core.wording import counted

if TYPE_CHECKING:
    import polars as pl

    from themery.project import Project


def check_table_output(project: "Project", output: Path | None, read: Sequence[Path] = ()) -> None:
    """Refuse a bad place for a table before the work starts."""
    from themery.views.writing import check_table_path

    if output is not None:
        project.check_output(output, read)
        check_table_path(output)


def deliver(table: "pl.DataFrame", output: Path | None) -> None:
    """Write a table to the file, or else print it as CSV."""
    from themery.views.writing import write_delimited, write_table

    if output is not None:
        write_table(table, output)
        note(f"Wrote {counted(table.height, 'row')} to {output}.")
        return
    content = io.BytesIO()
    write_delimited(table, content, bom=False)
    if sys.stdout.isatty():
        show(content.getvalue().decode().rstrip("\n"))
    else:
        sys.stdout.buffer.write(content.getbuffer())
