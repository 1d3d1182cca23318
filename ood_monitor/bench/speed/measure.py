"""The cost of a step, of offline scoring and of training, each beside its yardstick in one run."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ood_monitor.bench.speed.plain import PlainPapers
from ood_monitor.bench.streams import Streams
from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.recordings.npz import write_npz
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.detectors.catalog import open_detectors
from ood_monitor.scoring.detectors.edsvm import FILE
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.rows import Rows

_ROUNDS = 10  # turns that the rivals take, so that a slow spell of the machine hits both
_PLAIN_STEPS = 100  # a round


class StepSpeed(NamedTuple):
    """Seconds for each transition."""

    median: float
    tail: float  # the 99.9th percentile
    plain: float
    vectors: int  # of the plain SVM
    offline: float
    difference: float  # the largest between a step's score and the offline one
    parts: dict[str, float]  # each detector alone


def measure_step(model: Model, run: Transitions, pipeline: Path) -> StepSpeed:
    """Time `Monitor.step` on a nominal run. Without the file `pipeline`, the model's own serves."""
    content = pipeline.read_bytes() if pipeline.is_file() else model.files[FILE]
    plain, live, offline = PlainPapers(content, run.states.shape[1]), Monitor(model), Monitor(model)
    ours, theirs, batches, difference = [], [], [], 0.0
    for rows in np.array_split(np.arange(len(run)), _ROUNDS):
        part, scores = run[rows[0] : rows[-1] + 1], []
        for *transition, start in zip(*_columns(part), part.starts, strict=True):
            if start:
                live.new_episode()
            began = time.perf_counter()
            verdict = live.step(*transition)
            ours.append(time.perf_counter() - began)
            scores.append(verdict.score)
            if verdict.stop:
                raise MonitorError("the monitor stopped on the timed run, so it skipped its rule.")
        theirs += _times(plain.step, *_columns(part[:_PLAIN_STEPS]))
        began = time.perf_counter()
        trace = offline.replay(part)
        batches.append((time.perf_counter() - began) / len(part))
        difference = max(difference, float(np.abs(trace.score - scores).max()))
    single = Rows(model.layout).many(run[:2000])[:, None]
    parts = {
        name: float(np.median(_times(detector.score, single)))
        for name, detector in open_detectors(model)[0].items()
    }
    median, tail = np.percentile(ours, (50, 99.9))
    others = float(np.median(theirs)), plain.vectors, float(np.median(batches))
    return StepSpeed(median, tail, *others, difference, parts)


def measure_training(streams: Streams, steps: int) -> tuple[float, float]:
    """Return the seconds and the peak MB of `ood-monitor train` on `steps` steps."""
    env, run = streams.environment, Transitions.join(list(streams.nominal(steps, seed=1000)))
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "nominal.npz")
        write_npz(data, run, env.state_names, env.action_names, env.discrete, env.rate)
        command = [sys.executable, "-m", "ood_monitor", "train", str(data), "-o", f"{folder}/model"]
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
            _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise MonitorError("training failed; its message is above.")
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def _columns(run: Transitions) -> tuple[Floats, Floats, Floats]:
    return run.states, run.actions, run.next_states


def _times(call: Callable[..., object], *columns: Floats) -> list[float]:
    seconds = []
    for arguments in zip(*columns, strict=True):
        began = time.perf_counter()
        call(*arguments)
        seconds.append(time.perf_counter() - began)
    return seconds
