"""Errors that a user can act on. Each message says what is wrong and what to do."""

from importlib import import_module
from types import ModuleType


class HemalumError(Exception):
    """Base of the errors that the command shows without a traceback."""


class InputError(HemalumError, ValueError):
    """A file or an array cannot be used for the job."""


class UsageError(HemalumError, ValueError):
    """The call itself is wrong, whatever the files hold."""


def import_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or name the line that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise UsageError(
            f"{purpose} needs the '{extra}' extra. "
            f'In your clone of hemalum, run: pip install ".[{extra}]"'
        ) from error
