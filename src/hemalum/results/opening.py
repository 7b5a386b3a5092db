"""Opening a saved result."""

from os import PathLike
from pathlib import Path

from hemalum.io.store import Store
from hemalum.results.count import CountResult
from hemalum.results.ledger import STORE
from hemalum.results.run import COUNT, Run
from hemalum.results.segment import SegmentResult


def open_result(folder: str | PathLike[str]) -> CountResult | SegmentResult:
    """The result in `OUT/<stem>`."""
    store = Store.open(Path(folder) / STORE)
    return CountResult(store) if store.get("run", Run).job == COUNT else SegmentResult(store)
