"""Results that more than one command prints or writes."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from themery.cli.registry import overwriting
from themery.cli.terminal import note, show
from themery.core.messages import counted

if TYPE_CHECKING:
    from themery.project import Project
    from themery.views.tables import Table


def check_table_output(project: "Project", output: Path | None, read: Sequence[Path] = ()) -> None:
    """Refuse a bad place for a table before the work starts."""
    from themery.views.writing import check_table_path

    if output is not None:
        project.check_output(output, read)
        check_table_path(output)


def deliver(table: "Table", output: Path | None) -> None:
    """Write a table to the file, or else print it as CSV."""
    from themery.views.writing import frames_of, write_delimited, write_table

    if output is not None:
        height = write_table(table, output, overwrite=overwriting())
        note(f"Wrote {counted(height, 'row')} to {output}.")
        return
    for number, frame in enumerate(frames_of(table)):
        content = io.BytesIO()
        write_delimited([frame], content, bom=False, header=number == 0)
        if sys.stdout.isatty():
            show(content.getvalue().decode().rstrip("\n"))
        else:
            sys.stdout.buffer.write(content.getbuffer())
