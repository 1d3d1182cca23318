"""Made-up analysis results, of any size."""

from dataclasses import replace

import numpy as np

from ood_monitor.analysis.result import Result, Stop, Summary, Timeline
from ood_monitor.scoring.finding import Suspect
from ood_monitor.scoring.residuals import Column

SIGNALS = ("hip", "knee", "ankle", "roll", "pitch", "yaw")


def made_up_stop(time, name="knee", suspects=3, rows=200, **changes):
    rng = np.random.default_rng(0)
    sent = np.sin(np.arange(rows) / 15)
    felt = sent * np.where(np.arange(rows) < rows - 50, 1, 0.7) + rng.normal(0, 0.03, rows)
    suspect = Suspect(name, "command", "acts weaker", sent, felt, np.full(rows, 0.03))
    detail = f"command `{name}`: acts about 30% weaker than in training"
    times = time - np.arange(rows)[::-1] / 100
    stop = Stop(round(time * 100), time, "drift", detail, time - 0.5, (suspect,) * suspects, times)
    return replace(stop, **{"severity": "degraded", "kind": "weak", "signals": (name,)} | changes)


def made_up_warning(time, end, name="knee"):
    return Stop(round(time * 100), time, "", f"`{name}` differs", time, signals=(name,), end=end)


def made_up_summary(seed=0, error=0.0, bias=0.0, scatter=0.02, signals=SIGNALS, peak=0.3):
    """Standard errors are 0.02, whatever `scatter` is. `error` and `bias` go to the knee."""
    means = np.random.default_rng(seed).normal(0, scatter, (2, len(signals)))
    means[0] = np.exp(means[0])
    means[:, 1:2] += [[error], [bias]]
    columns = tuple(Column(name, name, False, at) for at, name in enumerate(signals))
    return Summary(1 + error, peak, 12.0, columns, means, np.full(means.shape, 0.02))


def made_up_result(path="run.mcap", seconds=60, **changes):
    """A bin for each transition at 100 Hz, with scores and evidence from 0 to 0.3."""
    times = np.arange(1, seconds * 100 + 1) / 100
    values = np.random.default_rng(0).uniform(0, 0.3, (len(times), 4))
    timeline = Timeline(times, values[:, 0], values[:, 1:])
    result = Result(path, len(times), seconds, timeline=timeline, summary=made_up_summary())
    return replace(result, **changes)


def wearing(name="week_{}.mcap", runs=6, rate=0.1):
    """Short runs of a robot whose knee's error grows by `rate` a run."""
    summaries = [made_up_summary(run, error=rate * run) for run in range(runs)]
    return [made_up_result(name.format(at), 2, summary=each) for at, each in enumerate(summaries)]
