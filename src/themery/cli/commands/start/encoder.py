"""`themery encoder`."""

from pathlib import Path
from typing import Annotated

import typer

from themery.cli.registry import Section, command
from themery.cli.terminal import note, typed


@command(Section.START, 90)
def encoder(
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", help="english, multilingual, or a Hugging Face name."),
    ],
    folder: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Also copy it to this new folder."),
    ] = None,
) -> None:
    """Download a sentence encoder, to use later or on a computer with no network."""
    from themery.cli.progress import TerminalMonitor
    from themery.encoders import Encoder

    with TerminalMonitor("Finding the encoder") as monitor:
        found = Encoder(name, monitor=monitor)
        if folder is not None:
            found.save(folder)
    note(f"The encoder is ready. Fit with: --encoder {typed(folder or name)}")
