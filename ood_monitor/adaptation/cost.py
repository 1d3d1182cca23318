"""How often a model stops in some runs."""

from collections.abc import Sequence

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.monitor import Monitor


def count_stops(model: Model, runs: Sequence[Transitions]) -> int:
    """Return in how many of the runs the model stops."""
    monitor, stopped = Monitor(model), 0
    for run in runs:
        monitor.reset()
        stopped += bool(monitor.replay(run, len(run), explain=False).alarms)
    return stopped
