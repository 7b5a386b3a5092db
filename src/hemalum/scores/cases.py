"""Pooling the photos of a case: by counts and areas, never by averaging percentages."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from hemalum.scores.clinical import Counts, flag_counts, score_counts

Row: TypeAlias = dict[str, Any]


def pool_cases(rows: Sequence[Row], job: str) -> list[Row]:
    """A row per case and tissue class, from the summary rows of whole images or of cores."""
    by_case: dict[str, list[Row]] = {}
    pooled_whole = {row.get("image") for row in rows if row["case"] and not row.get("region")}
    for row in rows:
        # A region has a case of its own only if its whole image has none.
        if row["case"] and not (row.get("region") and row["image"] in pooled_whole):
            by_case.setdefault(row["case"], []).append(row)
    pool = _pool_counts if job == "count" else _pool_areas
    pooled = []
    for case, own in by_case.items():
        failed = sum(row["status"] != "ok" for row in own if not row.get("tissue"))
        for tissue in dict.fromkeys(["", *(row.get("tissue", "") for row in own)]):
            good = [r for r in own if r["status"] == "ok" and r.get("tissue", "") == tissue]
            figures, flags = pool(good) if good else ({}, [])
            flags += [f"{failed} of its images gave no figures"] * bool(failed)
            flags += _inherited(good)
            status = "ok" if good else "none of its images gave figures"
            start = {"case": case, "status": status, "warnings": "; ".join(flags)}
            pooled.append(start | {"tissue": tissue, "images": len(good)} | figures)
    return pooled


def _inherited(rows: Sequence[Row]) -> list[str]:
    """The images' own warnings, except those about counts that pooling has replaced."""
    return [
        f"{row['image']}: {warning}"
        for row in rows
        for warning in row.get("warnings", "").split("; ")
        if warning and not warning.startswith(("only ", "the index is near"))
    ]


def _pool_counts(rows: Sequence[Row]) -> tuple[Row, list[str]]:
    counts = Counts.pooled([Counts(*(row[name] for name in Counts._fields)) for row in rows])
    category = rows[0].get("scheme")
    return score_counts(counts, category), flag_counts(counts, category)


def _pool_areas(rows: Sequence[Row]) -> tuple[Row, list[str]]:
    summed = ("structures", "_count", "_mm2")
    names = dict.fromkeys(name for row in rows for name in row if name.endswith(summed))
    totals = {name: sum(row.get(name, 0) for row in rows) for name in names}
    for name in names:
        if name.endswith("_area_mm2"):
            kind = name.removesuffix("_area_mm2")
            totals[f"{kind}_percent_of_tissue"] = 100 * totals[name] / totals["tissue_mm2"]
    return totals, []
