"""Many recordings: one after another, in local processes, or on a Dask cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from time import monotonic

from ood_monitor.analysis.replay import Job, Options, analyze
from ood_monitor.analysis.result import Result
from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.processes import worker_pool
from ood_monitor.progress import Report, silent

Finished = Iterator[tuple[int, Result]]  # with the job's index, in any order

_CONNECT_TIMEOUT = 10  # seconds
_WORKER_TIMEOUT = 20  # for a worker to join, or to be restarted
_DIED = "the process that read it died, perhaps for lack of memory."


def analyze_all(
    jobs: Sequence[Job],
    model: Model,
    options: Options,
    *,
    processes: int = 1,
    scheduler: str | None = None,
    report: Report = silent,
) -> list[Result]:
    """Give a result for every job, in their order, however each one ends."""
    if len(jobs) == 1 and not scheduler:
        return [analyze(jobs[0], model, options, report)]
    if scheduler:
        finished = _on_cluster(jobs, model, options, scheduler)
    elif processes > 1:
        finished = _in_processes(dict(enumerate(jobs)), model, options, processes)
    else:
        finished = enumerate(analyze(job, model, options) for job in jobs)
    results: dict[int, Result] = {}
    stage = "Analysing recordings"
    report(stage, 0, len(jobs))
    for index, result in finished:
        results[index] = result
        report(stage, len(results), len(jobs))
    return [results[index] for index in range(len(jobs))]


def _in_processes(jobs: dict[int, Job], model: Model, options: Options, processes: int) -> Finished:
    left = dict(jobs)
    # The pool may break while jobs are still being handed to it.
    with worker_pool(min(processes, len(jobs))) as pool, suppress(BrokenProcessPool):
        futures = {pool.submit(analyze, job, model, options): i for i, job in jobs.items()}
        for future in as_completed(futures):
            if not future.exception():
                del left[futures[future]]
                yield futures[future], future.result()
    if len(jobs) == 1:
        yield from ((i, Result(job.name, error=_DIED)) for i, job in left.items())
        return
    # One dead process breaks the whole pool. The jobs that were running go again, each alone.
    for index in list(left)[:processes]:
        yield from _in_processes({index: left.pop(index)}, model, options, 1)
    if left:
        yield from _in_processes(left, model, options, processes)


def _on_cluster(jobs: Sequence[Job], model: Model, options: Options, address: str) -> Finished:
    distributed = import_module("distributed")  # an extra, and untyped
    try:
        distributed.comm.get_address_host_port(address)  # a client hangs on a malformed one
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MonitorError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). "
            "Start one with `dask scheduler`, and give its address, such as tcp://HOST:8786."
        ) from error
    with client, client.as_current():
        options = replace(options, msg_paths=[path.absolute() for path in options.msg_paths])
        # As a task, unlike scattered data, the model outlives the worker that held it.
        shared = client.submit(Model, model.manifest, model.files, pure=False)
        futures = {
            client.submit(analyze, _portable(job), shared, options, pure=False): index
            for index, job in enumerate(jobs)
        }
        staffed = monotonic()  # when there last was a worker
        while futures:
            with suppress(TimeoutError, distributed.TimeoutError):
                distributed.wait(list(futures), timeout=1, return_when="FIRST_COMPLETED")
            for future in [future for future in futures if future.done()]:
                index = futures.pop(future)
                try:
                    result = future.result(timeout=_WORKER_TIMEOUT)
                except Exception as error:
                    result = Result(jobs[index].name, error=f"the cluster failed on it ({error}).")
                yield index, result
            if futures and client.status == "running" and client.nthreads():
                staffed = monotonic()
            elif monotonic() > staffed + _WORKER_TIMEOUT:
                lost = f"{address} has no worker. Start one with `dask worker {address}`."
                yield from ((i, Result(jobs[i].name, error=lost)) for i in futures.values())
                return


def _portable(job: Job) -> Job:
    """Make a job's paths mean the same in a worker's own working folder."""
    files = tuple(file.absolute() for file in job.recording.files)
    recording = replace(job.recording, path=job.recording.path.absolute(), files=files)
    scores, bag = (path and path.absolute() for path in (job.scores, job.bag))
    return Job(job.name, recording, scores, bag)
