"""Running tasks on threads or on a Dask cluster, with a bounded number in flight."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from hemalum.errors import UsageError, import_extra
from hemalum.settings.run import Execution

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

TASKS_PER_THREAD = 2
"""Enough to keep every thread busy; each one more is a finished tile held in memory."""
CONNECT_SECONDS = 10


def run_tasks(
    task: Callable[[Item], Outcome], items: Iterable[Item], execution: Execution
) -> Iterator[Outcome]:
    """Yield `task(item)` for each item, in order."""
    if execution.scheduler is None and execution.threads == 1:
        yield from map(task, items)
        return
    with _executor(execution) as (executor, count_threads):
        pending: deque[Future[Outcome]] = deque()
        try:
            for item in items:
                pending.append(executor.submit(task, item))
                if len(pending) > TASKS_PER_THREAD * count_threads():
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def _executor(execution: Execution) -> Iterator[tuple[Executor, Callable[[], int]]]:
    """The thread count is asked anew for each task, since a cluster grows and shrinks."""
    if execution.scheduler is None:
        with ThreadPoolExecutor(execution.threads) as pool:
            yield pool, lambda: execution.threads
        return
    distributed = import_extra("distributed", extra="cluster", purpose="--scheduler")
    try:
        client = distributed.Client(
            execution.scheduler, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise UsageError(
            f"No Dask scheduler answers at {execution.scheduler} ({error}). "
            "Start one with `dask scheduler`, and workers with `dask worker ADDRESS`."
        ) from error
    with client:
        yield client.get_executor(pure=False), lambda: max(1, sum(client.nthreads().values()))
