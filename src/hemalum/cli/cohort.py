"""Running a job on many images, and telling how each went."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hemalum.cli.common import complain, say, showing_progress, warn
from hemalum.settings.run import Execution

if TYPE_CHECKING:
    from hemalum.pipelines.cohort import Job
    from hemalum.results.ledger import Entry

Headline = Callable[[dict[str, Any]], str]


def run_and_tell(
    job: "Job",
    images: Sequence[Path],
    out: Path,
    execution: Execution | None,
    headline: Headline,
    *,
    cases: Path | None = None,
) -> int:
    """`headline` words an image's summary row. Returns the exit status."""
    from hemalum.pipelines.cohort import run_cohort

    _warn_of_rescoring(out)
    with showing_progress():
        entries = run_cohort(
            job,
            images,
            out,
            execution=execution or Execution(),
            cases=cases,
            on_done=lambda entry, skipped: tell(entry, headline, skipped=skipped),
        )
    return conclude(entries, out)


def _warn_of_rescoring(out: Path) -> None:
    from hemalum.results.ledger import LEDGER, Ledger

    if (out / LEDGER).exists() and any(
        e.is_ok and not e.fingerprint for e in Ledger(out).entries()
    ):
        warn(f"{out} was rescored. Images that are run again take this command's settings instead.")


def tell(entry: "Entry", headline: Headline, *, skipped: bool = False) -> None:
    if not entry.is_ok:
        complain(entry.problem)
        return
    row = entry.rows[0]
    say(f"{entry.name}: {headline(row)}{' (done earlier)' if skipped else ''}")
    if row.get("warnings"):
        warn(f"{entry.name}: {row['warnings']}")


def conclude(entries: Sequence["Entry"], out: Path) -> int:
    failed = sum(not entry.is_ok for entry in entries)
    say(f"{len(entries) - failed} of {len(entries)} done. Results are in {out}")
    return int(failed > 0)


def count_headline(row: dict[str, Any]) -> str:
    interval = f"95% interval {row['index_low']:.1f} to {row['index_high']:.1f}"
    band = f", {row['category']}" if "category" in row else ""
    return (
        f"{row['index']:.1f}% positive ({row['positive']:,} of {row['total']:,}; {interval}){band}"
    )


def segment_headline(row: dict[str, Any]) -> str:
    count = row["structures"]
    return f"{count:,} structure{'s' * (count != 1)} in {row['tissue_mm2']:.3g} mm2 of tissue"
