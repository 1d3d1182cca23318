"""`Recorder`: a monitor whose last steps can be saved on request."""

from pathlib import Path

from ood_monitor.errors import MonitorError
from ood_monitor.history import History
from ood_monitor.monitor import AnyPath, Monitor


class Recorder:
    """Stands in for its monitor, and remembers at least the last `seconds`, at most twice that."""

    def __init__(self, monitor: Monitor, seconds: float = 30.0) -> None:
        if not seconds > 0:
            raise MonitorError(f"Recorder: `seconds` must be above 0, not {seconds}.")
        self.monitor, self.seconds = monitor, seconds
        self._history = monitor.history = History(monitor.model.layout, seconds)
        self.check, self.step, self.halt = monitor.check, monitor.step, monitor.halt
        self.new_episode, self.reset = monitor.new_episode, monitor.reset

    def save(self, path: AnyPath) -> None:
        """Write the transitions, and the monitor's state before them, to an `.npz` file."""
        path = Path(path).expanduser()
        if path.suffix != ".npz":
            raise MonitorError(f"{path}: give a file name that ends in .npz.")
        if not (write := self._history.incident(self.monitor.model)):
            raise MonitorError(f"{path}: there has been no step since the last reset.")
        write(path)
