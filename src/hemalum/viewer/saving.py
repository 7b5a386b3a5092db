"""Keeping tables and report in step with corrections, without making the user wait."""

import sqlite3
import threading
import time
from pathlib import Path

from hemalum.errors import HemalumError
from hemalum.pipelines.cohort import take_outcome
from hemalum.pipelines.jobs import save_result
from hemalum.pipelines.summary import write_overview
from hemalum.report.page import MAX_SECTIONS
from hemalum.results.ledger import Ledger
from hemalum.viewer.item import Item

PAUSES = (1.0, 30.0)
"""Seconds without a change before files are written: the longer they took, the longer."""
FAILURES = (HemalumError, OSError, sqlite3.Error)


class Saver:
    """Corrections themselves are stored at once. Only the files made from them wait."""

    def __init__(self, out: Path) -> None:
        self.problem = ""
        self.writing = threading.RLock()
        self._out, self._pause = out, PAUSES[0]
        self._due: dict[Item, int] = {}
        """How many changes each has had, which tells if one came while it was written."""
        self._timer: threading.Timer | None = None
        self._queueing = threading.Lock()

    @property
    def is_due(self) -> bool:
        return bool(self._due)

    def add(self, item: Item) -> None:
        with self._queueing:
            item.mark_stale()
            self._due[item] = self._due.get(item, 0) + 1
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(self._pause, self.flush)
            self._timer.daemon = True
            self._timer.start()

    def flush(self) -> None:
        """After a failure, such as a table that is open in a spreadsheet, the files stay due."""
        with self.writing:
            due, start = self._due.copy(), time.monotonic()
            if not due:
                return
            try:
                self._write(list(due))
            except FAILURES as error:
                self.problem = f"Your changes are kept, but the tables were not updated: {error}"
                return
            self.problem = ""
            self._pause = min(max(2 * (time.monotonic() - start), PAUSES[0]), PAUSES[1])
            with self._queueing:
                for item, changes in due.items():
                    if self._due[item] == changes:
                        del self._due[item]
                    else:
                        item.mark_stale()

    def _write(self, items: list[Item]) -> None:
        """Unlike `update_entry`, this leaves an entry finished, so a crash hides no result."""
        ledger, at_hand = Ledger(self._out), {}
        entries = {entry.stem: entry for entry in ledger.entries()}
        for item in items:
            entry, result = entries[item.entry.stem], item.result
            if result is not None and entry.rows:
                done = save_result(result, item.folder)
                if done.rows[0]["settings_id"] != entry.rows[0]["settings_id"]:
                    entry.fingerprint = ""
                take_outcome(entry, done, self._out)
                ledger.record(entry)
                at_hand[entry.stem] = result
            if len(items) > MAX_SECTIONS:  # A cohort's nuclei may not fit in memory.
                at_hand.clear()
                item.release()
        write_overview(ledger, at_hand=at_hand)
