"""Made-up analysis results, of any size."""

import numpy as np

from ood_monitor.analysis.result import Result, Stop, Timeline
from ood_monitor.scoring.finding import Suspect

NAMES = ("score", "p_value", "evidence", "cotd", "edsvm", "dynamics", "regime")


def made_up_stop(time, name="knee", suspects=3, rows=200, detail=None):
    rng = np.random.default_rng(0)
    expected = np.sin(np.arange(rows) / 15)
    measured = expected * np.where(np.arange(rows) < rows - 50, 1, 0.7) + rng.normal(0, 0.03, rows)
    suspect = Suspect(name, "command", "acts weaker", measured, expected, np.full(rows, 0.03))
    detail = detail or f"dynamics: command `{name}`: acts about 30% weaker than in training"
    times = time - np.arange(rows)[::-1] / 100
    return Stop(round(time * 100), time, "drift", detail, time - 0.5, (suspect,) * suspects, times)


def made_up_result(path="run.mcap", seconds=60, stops=(), notes=()):
    """A bin for each transition at 100 Hz, with scores and evidence from 0 to 0.3."""
    times = np.arange(1, seconds * 100 + 1) / 100
    values = np.random.default_rng(0).uniform(0, 0.3, (len(times), len(NAMES)))
    timeline = Timeline(NAMES, times, times, values, values)
    return Result(path, len(times), seconds, list(stops), notes=list(notes), timeline=timeline)
