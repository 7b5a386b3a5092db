"""The options that commands share, and how they talk to the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, ArgumentCollection, Parameter
from cyclopts.config import Dict
from rich.console import Console

from hemalum.settings.run import Execution

# Names of files and classes are users' text, so nothing printed is read as markup.
stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

Images = Annotated[
    list[Path], Parameter(name="IMAGE", help="Fields, whole slides, or folders of them.")
]
OutFolder = Annotated[Path, Parameter(name=["--out", "-o"], help="The folder for the results.")]
OutFile = Annotated[Path, Parameter(name=["--out", "-o"], help="The file to write.")]
Results = Annotated[Path, Parameter(name="OUT", help="A folder of results.")]
Mpp = Annotated[
    float | None,
    Parameter(help="Micrometres per pixel, for files with no scale or a wrong one."),
]
Roi = Annotated[
    Path | None,
    Parameter(help="Regions to measure: a GeoJSON or XML file, or a folder named after images."),
]
Cases = Annotated[
    Path | None,
    Parameter(help="A CSV sheet with the columns image and case. Photos of a case are pooled."),
]
Explain = Annotated[
    bool, Parameter(negative=(), help="Also draw the method's steps, on a part of each image.")
]
SettingsFile = Annotated[
    Path | None,
    Parameter(name="--settings", help="A file from `hemalum tune`. Options given here win."),
]
ExecutionOptions = Annotated[Execution | None, Parameter(name="*", group="Execution")]


def keywords(*groups: Any) -> dict[str, Any]:
    """Groups of options as the keywords that the Python functions take."""
    return {f.name: getattr(group, f.name) for group in groups if group for f in fields(group)}


def apply_settings_file(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Fill the options that the command line leaves open from `--settings`."""
    for argument in arguments:
        if "--settings" in argument.names and argument.tokens:
            from hemalum.io.settings_file import read_settings

            path = argument.tokens[-1].value
            values = {
                name.replace("_", "-"): v
                for name, v in read_settings(path, job=commands[-1]).items()
            }
            Dict(values, source=path, use_commands_as_keys=False)(app, commands, arguments)


def say(text: str) -> None:
    stdout.print(text)


def warn(text: str) -> None:
    stderr.print(f"Warning: {text}", style="yellow")


def complain(text: str) -> None:
    stderr.print(f"Error: {text}", style="red")


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draw a bar for long work, and explain the pause while kernels are compiled."""
    from numba.core import event
    from rich import progress

    from hemalum.tiling.progress import watching_progress

    class CompileNotice(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                stderr.print("Compiling for this computer. Later runs skip this.", style="dim")

        def on_end(self, _: event.Event) -> None:
            """The notice stands; nothing follows it."""

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=stderr,
        transient=True,
        disable=not stderr.is_terminal,
        redirect_stdout=stdout.is_terminal,
    )
    tasks: dict[str, progress.TaskID] = {}

    def advance(label: str, done: int, total: int) -> None:
        if label not in tasks:
            tasks[label] = bars.add_task(label)
        bars.update(tasks[label], completed=done, total=total)
        if done >= total:
            bars.remove_task(tasks.pop(label))

    with bars, watching_progress(advance), event.install_listener("numba:compile", CompileNotice()):
        yield
