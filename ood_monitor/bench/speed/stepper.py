"""Time `Monitor.step`, here or as a script under another version of the package.

The script takes a model folder and an .npz of transitions. For each line "first end" on its input,
it steps through those rows and prints their times. It must use only the public interface.
"""

import json
import sys
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from ood_monitor import Monitor, MonitorError


def time_steps(
    monitor: Monitor, run: Mapping[str, Any], first: int, end: int
) -> tuple[list[float], list[float]]:
    """Return the seconds and the score of each of these rows."""
    seconds, scores = [], []
    columns = (run[name][first:end] for name in ("states", "actions", "next_states", "starts"))
    for state, action, next_state, start in zip(*columns, strict=True):
        if start:
            monitor.new_episode()
        began = time.perf_counter()
        verdict = monitor.step(state, action, next_state)
        seconds.append(time.perf_counter() - began)
        scores.append(verdict.score)
        if verdict.stop:
            raise MonitorError("the monitor stopped on the timed run, so it skipped its rule.")
    return seconds, scores


if __name__ == "__main__":
    loaded, rows = Monitor.load(sys.argv[1]), dict(np.load(sys.argv[2]))
    for line in sys.stdin:
        json.dump(time_steps(loaded, rows, *map(int, line.split()))[0], sys.stdout)
        sys.stdout.write("\n")
        sys.stdout.flush()
