"""How long work tells whoever is watching how far it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

Listener: TypeAlias = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report_progress(label: str, done: int, total: int) -> None:
    if listener := _listener.get():
        listener(label, done, total)


@contextmanager
def watching_progress(listener: Listener) -> Iterator[None]:
    """Call `listener(label, done, total)` as this thread's work advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
