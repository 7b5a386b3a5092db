"""`hemalum view`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hemalum.cli.common import Mpp, say, warn


def view(
    path: Path,
    /,
    *,
    out: Annotated[Path | None, Parameter(name=["--out", "-o"])] = None,
    mpp: Mpp = None,
    port: int = 0,
    browser: bool = True,
) -> None:
    """Look at images and results, mark and correct, in a browser.

    Parameters
    ----------
    path
        An image, a folder of images, or a folder of results.
    out
        The folder for marks and results. The default is NAME-hemalum, beside PATH.
    port
        The port on this computer. 0 takes a free one.
    browser
        Open the page in the default browser.
    """
    import webbrowser
    from threading import Thread

    from hemalum.viewer.server import Server
    from hemalum.viewer.workspace import Workspace

    workspace = Workspace(path, out=out, mpp=mpp)
    server = Server(workspace, port)
    say(f"Open {server.url}")
    say(f"Marks and results are saved in {workspace.out}. Ctrl+C stops the viewer.")
    if browser:  # Some browsers keep their caller waiting until they close.
        Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    server.serve()
    if workspace.saver.problem:
        warn(workspace.saver.problem)
