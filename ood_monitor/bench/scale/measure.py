"""How the time and memory of reading a bag grow, as ratios measured in one run."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader

from ood_monitor.bench.wheeled_base import Sample, drive, save
from ood_monitor.errors import MonitorError
from ood_monitor.inputs.intake import Inputs
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report
from ood_monitor.recordings.sources import find_recordings

RATE = 100
LONGER = 10
_TRAINING_SECONDS = 30
_REPEATS = 5


@dataclass(frozen=True)
class Reading:
    """The best CPU seconds of several alternating passes over one bag."""

    bag: str
    messages: int
    rosbags: float  # decoding alone
    ours: float  # decoding, checking and aligning


@dataclass(frozen=True)
class Peak:
    """The peak resident memory of a whole `ood-monitor analyze` process."""

    seconds: float
    bag_megabytes: float
    megabytes: float


def measure_scale(seconds: float, folder: Path, report: Report) -> tuple[list[Reading], list[Peak]]:
    """Write a wheeled base's bags into `folder`, train on one, and measure on the others."""
    training, config, model = folder / "training", folder / "robot.yaml", folder / "model"
    plain, short, long = (folder / f"{name}.mcap" for name in ("plain", "short", "long"))
    bags = {
        training: drive(_TRAINING_SECONDS, 0, RATE),
        plain: drive(seconds, 1, RATE),
        short: _with_camera_and_lidar(drive(seconds, 1, RATE)),
        long: _with_camera_and_lidar(drive(LONGER * seconds, 1, RATE)),
    }
    for done, (path, samples) in enumerate(bags.items()):
        report("Writing bags", done, len(bags))
        save(path, samples)
    report("Writing bags", 1, 1)
    report("Training", 0, 1)
    _run("init", training, "-o", config)
    _run("train", training, "--config", config, "-o", model)
    report("Training", 1, 1)

    # Memory first: a child's peak counts that of its parent at the time.
    peaks = []
    for done, (path, length) in enumerate(((short, seconds), (long, LONGER * seconds))):
        report("Measuring", done, 4)
        peaks.append(Peak(length, path.stat().st_size / 1e6, _run("analyze", model, path)))
    readings = []
    for done, (name, path) in enumerate(
        (("signals only", plain), ("with camera, lidar", short)), 2
    ):
        report("Measuring", done, 4)
        readings.append(_time_reading(name, path, Model.load(model)))
    report("Measuring", 4, 4)
    return readings, peaks


def _with_camera_and_lidar(samples: Iterator[Sample]) -> Iterator[Sample]:
    image = {"height": 120, "width": 160, "step": 480, "encoding": "rgb8"}
    image["data"] = np.ones(120 * 480, dtype=np.uint8)
    scan = {"ranges": np.ones(720)}
    due = 0.0
    for sample in samples:
        yield sample
        if sample.seconds >= due:
            due = sample.seconds + 0.1
            yield Sample("/camera/image_raw", "sensor_msgs/msg/Image", sample.seconds, image)
            yield Sample("/scan", "sensor_msgs/msg/LaserScan", sample.seconds, scan)


def _run(*arguments: str | Path) -> float:
    """Run one of our commands, and return its peak memory in megabytes."""
    command = [sys.executable, "-m", "ood_monitor", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        errors = child.stderr.read().decode() if child.stderr else ""
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1) or "Traceback" in errors:
        raise MonitorError(f"`ood-monitor {arguments[0]}` failed: {errors}")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def _time_reading(name: str, path: Path, model: Model) -> Reading:
    def decode() -> int:
        count = 0
        with AnyReader([path]) as reader:
            wanted = [each for each in reader.connections if each.topic in model.description.topics]
            for connection, _, data in reader.messages(wanted):
                reader.deserialize(data, connection.msgtype)
                count += 1
        return count

    def align() -> None:
        inputs = Inputs(model.description, model.layout)
        for message in find_recordings([path])[0].messages(model.description):
            inputs.receive(message)
            inputs.events.clear()

    passes = [(_cpu_seconds(decode), _cpu_seconds(align)) for _ in range(_REPEATS)]
    return Reading(name, decode(), *np.min(passes, axis=0).tolist())


def _cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start
