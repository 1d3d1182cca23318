"""Train and step with any version of the package, each in its own process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from ood_monitor.bench.speed import stepper
from ood_monitor.errors import MonitorError
from ood_monitor.recordings.npz import write_npz
from ood_monitor.robot.transitions import Transitions
from ood_monitor.sim.environments import Environment

Stepper = Callable[[int, int], list[float]]  # the seconds of each row, from a first to an end


class Cost(NamedTuple):
    """What a command took."""

    seconds: float
    megabytes: float  # resident at the peak, with its workers


class Version:
    """The package in the folder `checkout`, with the libraries that are installed here."""

    def __init__(self, checkout: Path = Path(__file__).parents[3]) -> None:
        if not (checkout / "ood_monitor" / "__main__.py").is_file():
            raise MonitorError(f"--against {checkout}: give a checkout of ood_monitor.")
        self.checkout = checkout.resolve()
        self._variables = os.environ | {"PYTHONPATH": str(self.checkout)}

    def train(self, env: Environment, run: Transitions, model: Path, effort: float) -> Cost:
        """Run `ood-monitor train` on `run`."""
        with tempfile.TemporaryDirectory() as folder:
            data, peak = Path(folder, "nominal.npz"), 0
            write_npz(data, run, env.state_names, env.action_names, env.discrete, env.rate)
            arguments = "train", data, "-o", model.resolve(), "--effort", str(effort)
            began = time.perf_counter()
            with psutil.Popen(
                (sys.executable, "-m", "ood_monitor", *arguments),
                cwd=folder,
                env=self._variables,
                stdout=subprocess.DEVNULL,
            ) as child:
                while child.poll() is None:
                    with suppress(psutil.NoSuchProcess):
                        family = child, *child.children()
                        peak = max(peak, sum(each.memory_info().rss for each in family))
                    time.sleep(0.2)
            if child.returncode:
                raise MonitorError("training failed; its message is above.")
        return Cost(time.perf_counter() - began, peak / 1e6)

    @contextmanager
    def stepper(self, model: Path, run: Transitions) -> Iterator[Stepper]:
        """Yield a function that times this version's steps on rows of `run`."""
        with tempfile.NamedTemporaryFile(suffix=".npz") as data:
            np.savez(data.name, **vars(run))
            with subprocess.Popen(
                (sys.executable, stepper.__file__, model, data.name),
                env=self._variables | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            ) as child:

                def step(first: int, end: int) -> list[float]:
                    assert child.stdout
                    print(first, end, file=child.stdin, flush=True)
                    if not (line := child.stdout.readline()):
                        raise MonitorError(f"{self.checkout}: its monitor failed; see above.")
                    return list(json.loads(line))

                yield step
