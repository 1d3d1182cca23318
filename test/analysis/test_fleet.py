import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.signals import robot_model

from ood_monitor.analysis.fleet import analyze_all
from ood_monitor.analysis.replay import Job, Options
from ood_monitor.recordings.sources import find_recordings


class Fatal:
    """Ends the process that unpickles it, as running out of memory would."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_recording_that_kills_its_process_loses_no_other(model, bags):
    jobs = [Job(each.path.name, each) for each in find_recordings(bags)]
    serial = analyze_all(jobs, robot_model(), Options())
    fatal, *rest = analyze_all([Job("x", Fatal()), *jobs], robot_model(), Options(), processes=2)
    assert "died" in fatal.error
    assert [(r.path, r.transitions, len(r.stops)) for r in rest] == [
        (r.path, r.transitions, len(r.stops)) for r in serial
    ]


def test_a_cluster_survives_the_death_of_a_worker(analyze, model, bags, tmp_path):
    distributed = pytest.importorskip("distributed")
    threadpoolctl = pytest.importorskip("threadpoolctl")
    arguments = model, *bags * 8, tmp_path / "missing.mcap", "--json", "--scores"
    with threadpoolctl.threadpool_limits(1):  # as Dask's workers: sums depend on the threads
        expected = analyze(*arguments, tmp_path / "serial.csv")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, local_directory=tmp_path, **settings) as cluster,
        ThreadPoolExecutor(1) as assassin,
    ):
        victim = cluster.workers[0]
        victim.auto_restart = False

        def kill_once_it_has_a_recording():
            for _ in range(60_000):
                tasks = list(cluster.scheduler.workers[victim.worker_address].processing)
                if any(str(task.key).startswith("analyze") for task in tasks):
                    os.kill(victim.pid, signal.SIGKILL)
                    return True
                time.sleep(0.002)
            return False

        killed = assassin.submit(kill_once_it_has_a_recording)
        address = cluster.scheduler_address
        outcome = analyze(*arguments, tmp_path / "cluster.csv", "--scheduler", address)
        assert killed.result()
    assert (outcome.status, outcome.recordings) == (2, expected.recordings)
    assert (tmp_path / "cluster.csv").read_bytes() == (tmp_path / "serial.csv").read_bytes()


def test_losing_the_last_worker_is_an_error(bags, model, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    first, second = (Job(each.path.name, each) for each in find_recordings(bags))
    with distributed.LocalCluster(n_workers=1, local_directory=tmp_path, **settings) as cluster:

        def report(stage, done, total):
            if done == 1:
                cluster.scale(0)
                monkeypatch.setattr("ood_monitor.analysis.fleet._WORKER_TIMEOUT", 1)

        given = {"scheduler": cluster.scheduler_address, "report": report}
        results = analyze_all([first, *[second] * 300], robot_model(), Options(), **given)
    errors = [result.error for result in results]
    assert None in errors
    assert any("has no worker" in error for error in filter(None, errors))


def test_a_malformed_scheduler_is_one_message(analyze, model, bags):
    pytest.importorskip("distributed")
    outcome = analyze(model, bags[0], "--scheduler", "tcp://")
    assert outcome.status == 2
    assert "such as tcp://HOST:8786" in outcome.err
