"""Hands incidents to a process of their own, since a thread would take turns with the scoring."""

import json
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from threading import Lock, Thread
from typing import Any

Job = tuple[Any, ...]  # the arguments of `incident_bag.write_incident`, the path first

_MOST_WAITING = 100
_WRITING = 300  # seconds, after which the disk is taken for hung
_LAST_WAIT = 3.0  # seconds at the end; `ros2 launch` allows 5


class IncidentWriter:
    """Starts one process for all the incidents that wait, since starting takes longest."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._waiting: list[Callable[[], Job]] = []
        self._worker: Thread | None = None
        self._last: Thread | None = None  # writes what waited at the end
        self.problem = ""  # why the last incident was not saved
        self.newest: Path | None = None

    def submit(self, job: Callable[[], Job]) -> None:
        """Save an incident. `job` is called in another thread."""
        with self._lock:
            if len(self._waiting) >= _MOST_WAITING:
                self.problem = f"An incident was not saved: {_MOST_WAITING} wait for the disk."
                return
            self._waiting.append(job)
            if not self._worker:
                self._worker = Thread(target=self._work, name="incidents", daemon=True)
                self._worker.start()

    def close(self, patience: float = _LAST_WAIT) -> None:
        """Start on all that waits. A process that takes longer finishes without us."""
        deadline = time.monotonic() + patience
        with self._lock:
            jobs, self._waiting, worker = self._waiting, [], self._worker
        if jobs:
            self._last = Thread(target=self._write, args=[jobs], daemon=True)
            self._last.start()
        for thread in filter(None, (worker, self._last)):
            thread.join(max(deadline - time.monotonic(), 0))

    def _work(self) -> None:
        while True:
            with self._lock:
                jobs, self._waiting = self._waiting, []
                if not jobs:
                    self._worker = None
                    return
            self._write(jobs)

    def _write(self, makers: list[Callable[[], Job]]) -> None:
        try:
            if jobs := [make() for make in makers]:
                problems = _run(jobs)
                saved = [job[0] for job, bad in zip(jobs, problems, strict=True) if not bad]
                self.newest = saved[-1] if saved else self.newest
                problem = next(filter(None, problems), "")
                self.problem = problem and f"An incident was not saved: {problem}"
        except subprocess.CalledProcessError as error:
            reason = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            self.problem = f"An incident was not saved: {reason or error}"
        except Exception as error:  # it would end the thread, and every later incident with it
            self.problem = f"An incident was not saved: {error}"


def _run(jobs: list[Job]) -> list[str]:
    with tempfile.TemporaryFile() as file:  # unlike a pipe, it can be read after we have ended
        pickle.dump(jobs, file)
        file.seek(0)
        done = subprocess.run(
            [sys.executable, "-m", "ood_monitor.ros.monitor.incident_bag"],
            stdin=file,
            capture_output=True,
            check=True,
            timeout=_WRITING,
            cwd="/",  # in a checkout, `-m` would find the package without its messages
            start_new_session=True,  # out of Ctrl-C's reach
        )
    return list(json.loads(done.stdout))
