"""Share training's independent jobs among processes. The results do not depend on how many."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from threadpoolctl import threadpool_limits

from ood_monitor.errors import MonitorError
from ood_monitor.processes import worker_pool

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

_MOST_PROCESSES = 4  # there are four folds, and each process holds all the data
_WORTH_SHARING = 3000  # rows at full effort: fewer are fitted before a process could start


def suitable_processes(work: float) -> int:
    """Return how many processes to use for `work`, which is the rows times the effort."""
    return min(os.cpu_count() or 1, _MOST_PROCESSES) if work >= _WORTH_SHARING else 1


@contextmanager
def workers(processes: int) -> Iterator[Map]:
    """Yield a `map`. With several `processes`, its jobs begin at once; with one, when asked for."""
    if processes == 1:
        yield map
        return
    try:
        with worker_pool(processes) as pool:
            for _ in range(processes):
                pool.submit(_get_ready)
            yield lambda job, arguments: pool.map(partial(_in_one_thread, job), arguments)
    except BrokenProcessPool as error:
        raise MonitorError(
            "a training process died, perhaps for lack of memory. Try --jobs 1."
        ) from error


def _get_ready() -> None:
    import_module("ood_monitor.training.fit")  # takes seconds, which the caller can use


def _in_one_thread(job: Callable[[Any], Any], argument: Any) -> Any:
    with threadpool_limits(1):  # sums, and so the model, depend on the number of threads
        return job(argument)
