"""Running a job from the page, in the background."""

import threading
from pathlib import Path
from typing import Any

import msgspec

from hemalum.errors import InputError
from hemalum.pipelines.cohort import run_cohort
from hemalum.pipelines.jobs import count_job, segment_job
from hemalum.results.ledger import Entry
from hemalum.results.run import COUNT
from hemalum.tiling.progress import watching_progress
from hemalum.viewer.item import Item
from hemalum.viewer.recipes import Recipe, model_file, options_for
from hemalum.viewer.saving import FAILURES
from hemalum.viewer.workspace import Progress, Workspace


class _Stopped(BaseException):
    """No `Exception`, which a cohort would take for the failure of one image."""


def start_run(workspace: Workspace, items: list[Item], recipe: Recipe) -> None:
    with workspace.lock:
        workspace.require_idle()
        model = model_file(workspace, recipe)
        workspace.settle_job(recipe.job)
        workspace.progress = Progress(is_running=True, images=len(items))
        workspace.runner = threading.Thread(target=_run, args=[workspace, items, recipe, model])
        workspace.runner.start()


def _run(workspace: Workspace, items: list[Item], recipe: Recipe, model: Path | None) -> None:
    progress = workspace.progress

    def advance(label: str, done: int, total: int) -> None:
        if progress.is_stopping:
            raise _Stopped
        if any(Path(item.entry.source).name == label for item in items):
            progress.label, progress.share = label, done / total

    def finish(entry: Entry, skipped: bool) -> None:
        progress.finished, progress.label, progress.share = progress.finished + 1, "", 0.0
        if not entry.is_ok:
            progress.problems.append(entry.problem)

    try:
        with workspace.saver.writing, watching_progress(advance):
            workspace.saver.flush()
            for options, group in _groups(items, recipe, model, progress):
                job = (count_job if recipe.job == COUNT else segment_job)(**options, model=model)
                for item in group:
                    item.release()
                run_cohort(
                    job, [item.entry.source for item in group], workspace.out, on_done=finish
                )
    except _Stopped:
        progress.problems.append("Stopped. Run again to go on; marks and corrections are kept.")
    except FAILURES as error:
        progress.problems.append(str(error))
    finally:
        try:
            workspace.catch_up()
        finally:
            progress.is_running = False


def _groups(
    items: list[Item], recipe: Recipe, model: Path | None, progress: Progress
) -> list[tuple[dict[str, Any], list[Item]]]:
    """The images that share their scale and settings."""
    groups: dict[bytes, tuple[dict[str, Any], list[Item]]] = {}
    for item in items:
        try:
            _require_repeatable(item)
            options = options_for(item, recipe, model) | {"mpp": item.given_mpp}
        except InputError as error:
            progress.problems.append(str(error))
            continue
        groups.setdefault(msgspec.json.encode(options, order="sorted"), (options, []))[1].append(
            item
        )
    return list(groups.values())


def _require_repeatable(item: Item) -> None:
    """A failed run hides the result before it, and one without its regions would change it."""
    name, run = item.entry.name, item.run
    if not Path(item.entry.source).exists():
        raise InputError(f"{name} was left as it is: {item.entry.source} has moved.")
    if run and (run.regions or run.classes):
        raise InputError(
            f"{name} was left as it is: it has regions from --roi or a model of tissue classes. "
            f"Use `hemalum {run.job}` to run it again."
        )
    if run and run.mpp_is_estimated and item.given_mpp is None:
        raise InputError(f"{name} was left as it is: its scale was estimated. Enter its scale.")
