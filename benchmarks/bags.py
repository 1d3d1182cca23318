"""How the time and memory of `ood-monitor analyze` grow with a bag.

The MCAP bags are of a simulated wheeled base: four topics at 100 Hz, and a camera and a lidar at
10 Hz. Times are CPU seconds. Ours is the whole command: starting, reading, aligning and scoring.
The yardstick is `rosbags` decoding the same four topics.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from resource import struct_rusage

import numpy as np
import typer
from rosbags.highlevel import AnyReader

from benchmarks.common import show
from ood_monitor.sim.wheeled_base import Sample, drive, save

_RATE = 100
_TOPICS = ("/cmd_vel", "/imu", "/joint_states", "/odom")


def with_camera_and_lidar(samples: Iterator[Sample]) -> Iterator[Sample]:
    """Add the large messages that a monitor has to pass over."""
    image = {"height": 120, "width": 160, "step": 480, "encoding": "rgb8"}
    image["data"] = np.ones(120 * 480, dtype=np.uint8)
    due = 0.0
    for sample in samples:
        yield sample
        if (now := sample.seconds) >= due:
            due = now + 0.1
            yield Sample("/camera/image_raw", "sensor_msgs/msg/Image", now, image)
            yield Sample("/scan", "sensor_msgs/msg/LaserScan", now, {"ranges": np.ones(720)})


def command(*words: str | Path) -> struct_rusage:
    """Run one of our commands, and return what it used."""
    arguments = [sys.executable, "-m", "ood_monitor", *words]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):  # 1 is a stop
        raise RuntimeError(f"`ood-monitor {words[0]}` failed.")
    return usage


def decode(bag: Path) -> float:
    """Return the CPU seconds in which `rosbags` decodes the watched topics."""
    began = time.process_time()
    with AnyReader([bag]) as reader:
        wanted = [each for each in reader.connections if each.topic in _TOPICS]
        for connection, _, data in reader.messages(wanted):
            reader.deserialize(data, connection.msgtype)
    return time.process_time() - began


def rows(folder: Path, seconds: float) -> Iterator[list[str]]:
    """Yield a row for a bag of so many `seconds`, and for one ten times as long."""
    for seed in range(4):
        save(folder / f"healthy/{seed}.mcap", drive(30, seed, _RATE))
    command("train", folder / "healthy", "-o", folder / "model")
    for length in (seconds, 10 * seconds):
        save(bag := folder / "run.mcap", with_camera_and_lidar(drive(length, 1000, _RATE)))
        usage, theirs = command("analyze", folder / "model", bag), decode(bag)
        ours = usage.ru_utime + usage.ru_stime
        times = f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.1f}"
        size, peak = bag.stat().st_size / 1e6, usage.ru_maxrss * 1024 / 1e6
        yield [f"{length:g} s, {size:.0f} MB", *times, f"{peak:.0f} MB"]


def main(seconds: float = 60) -> None:
    """Print the cost of a bag of so many `seconds`, and of one ten times as long."""
    with tempfile.TemporaryDirectory() as folder:
        header = "Bag", "`analyze`", "`rosbags` decodes", "Ratio", "Peak memory"
        show(header, rows(Path(folder), seconds))


if __name__ == "__main__":
    typer.run(main)
