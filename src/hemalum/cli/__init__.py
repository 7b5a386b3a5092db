"""The `hemalum` command. Each subcommand's module is loaded only when it is called."""

import io
import os
import sqlite3
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from hemalum import __version__
from hemalum.cli.common import apply_settings_file, complain
from hemalum.errors import HemalumError, UsageError

FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130

COMMANDS = {
    "count": "Count positive and negative nuclei in IHC images.",
    "segment": "Outline ducts, nests, vessels and fat in H&E images.",
    "normalize": "Give H&E images the colours of a target.",
    "view": "Look at images and results, mark and correct, in a browser.",
    "rescore": "Get new figures from saved results, without detecting again.",
    "export": "Write saved outlines for QuPath.",
    "evaluate": "Score results against the truth.",
    "tune": "Find the settings that score best on annotated images.",
    "info": "Show what an image file holds.",
    "demo": "Run both jobs on synthetic tissue.",
}
TRAINING_COMMANDS = {
    "colors": "Teach a colour classifier from a few marks.",
    "nuclei": "Adapt the detector to fields in which every nucleus is marked.",
    "tissue": "Learn named tissue classes from outlines or scribbles.",
}


def build_app() -> App:
    app = App(
        name="hemalum",
        help="Measure H&E structures and IHC nuclei. For research, not diagnosis.",
        version=__version__,
        config=apply_settings_file,
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    train = App(name="train", help="Make a model from your own marks.", sort_key=2)
    app.command(train)
    for rank, (name, text) in enumerate(COMMANDS.items()):
        app.command(f"hemalum.cli.{name}:{name}", name=name, help=text, sort_key=rank)
    for name, text in TRAINING_COMMANDS.items():
        train.command(f"hemalum.cli.train_{name}:train_{name}", name=name, help=text)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        return build_app()(list(arguments), exit_on_error=False) or 0
    except CycloptsError:  # It has been printed.
        return WRONG_CALL
    except UsageError as error:
        complain(str(error))
        return WRONG_CALL
    except (HemalumError, OSError, sqlite3.Error) as error:
        complain(str(error))
        return FAILED
    except KeyboardInterrupt:
        complain("Interrupted. Run the same command to go on from the last finished image.")
        return INTERRUPTED


def main() -> NoReturn:
    # Tiles are the one level of parallelism; threads inside a tile would only compete.
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name must not end a night's run.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
