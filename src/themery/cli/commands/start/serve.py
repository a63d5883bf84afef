"""`themery serve`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from themery.cli.registry import Section, command
from themery.cli.terminal import note

# With no desktop the browser is one of these, which would take over the terminal.
_TEXT_BROWSERS = ("www-browser", "links", "elinks", "lynx", "w3m")


def _write_speeches(path: Path) -> None:
    from themery.samples import speeches

    speeches().write_parquet(path)


def _open_browser(address: str) -> None:
    import webbrowser

    with suppress(webbrowser.Error):
        browser = webbrowser.get()
        if browser.name not in _TEXT_BROWSERS:
            browser.open(address)


@command(Section.START, 15)
def serve(
    project: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PROJECT]", help="A project to open. Give none to start from your files."
        ),
    ] = None,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, metavar="N", help="The port to use. By default, any free one."
        ),
    ] = 0,
    address: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="The address that your browser opens, if it comes through a proxy or a tunnel.",
        ),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", metavar="", help="Only print the address.")
    ] = False,
) -> None:
    """Do the whole job in your browser. Nothing leaves this machine.

    New projects are made in the current folder.
    """
    import threading

    from themery.core.errors import SettingError
    from themery.web.preload import prepare_to_fit
    from themery.web.server import Workbench
    from themery.web.workspace import Workspace

    if address and not port:
        raise SettingError("With --address, name the port that it leads to with --port.")
    workbench = Workbench(Workspace(Path.cwd()), project, port, _write_speeches, address)
    print(workbench.address, flush=True)
    note("The workbench is at that address. Every change is saved at once; Ctrl-C ends it.")
    if not no_browser:
        threading.Thread(target=_open_browser, args=[workbench.invitation()], daemon=True).start()
    if project is None:
        threading.Thread(target=prepare_to_fit, daemon=True).start()
    with suppress(KeyboardInterrupt):
        workbench.run()
