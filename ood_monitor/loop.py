"""The input of a Python control loop: its arrays and its clock, as checked transitions."""

from collections import deque
from statistics import median
from typing import Any

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.robot.transitions import Floats

_PACE_STEPS = 30  # over which the loop's rate is judged
_OFF_PACE = 2.0  # a factor on the trained rate
_JUMP = 3.0  # times the least step of a signal that is surely motion


def as_floats(values: Any) -> Floats:
    """Return numbers, an array or a tensor as an array, which may share their memory."""
    if hasattr(values, "detach"):  # torch's, which may need a gradient or lie on a GPU
        values = values.detach().cpu()
        values = values.numpy() if values.element_size() >= 4 else values.float().numpy()
    elif isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [as_floats(each) for each in values]
    return np.asarray(values, dtype=float)


class Signals:
    """Reads one kind of argument, such as the state. What cannot be used is a `MonitorError`."""

    def __init__(self, role: str, names: tuple[str, ...], nullable: tuple[int, ...]) -> None:
        self._role, self._names, self._nullable = role, names, list(nullable)

    def row(self, values: Any) -> Floats:
        """Return a copy, since a loop may reuse its buffers."""
        array = self._array(values)
        if array.size != len(self._names):
            raise self._misfit(array)
        return array.flatten()

    def rows(self, values: Any) -> Floats:
        """Return one row or a chunk of them, with the shape (n, signals)."""
        array, width = self._array(values), len(self._names)
        if array.size == width:
            return array.reshape(1, width)
        rows = array.size // max(width, 1)
        if not rows or [n for n in array.shape if n != 1] != [n for n in (rows, width) if n != 1]:
            raise self._misfit(array)
        return array.reshape(rows, width)

    def check_finite(self, row: Floats) -> None:
        """Refuse infinity, and NaN unless the description allows it."""
        if (fine := np.isfinite(row)).size == np.count_nonzero(fine):  # quicker than `all`
            return
        fine[self._nullable] |= np.isnan(row[self._nullable])
        if not fine.all():
            at = fine.argmin()
            raise MonitorError(f"{self._role} `{self._names[at]}` is {row[at]:g}")

    def _array(self, values: Any) -> Floats:
        if values is None and self._names:
            raise MonitorError(f"the {self._role} is None, and the model takes {self._listed}")
        try:
            return as_floats(() if values is None else values)
        except (TypeError, ValueError, OverflowError) as error:
            problem = f"the {self._role} is not numbers ({error}); the model takes {self._listed}"
            raise MonitorError(problem) from error

    def _misfit(self, array: Floats) -> MonitorError:
        batch = array.ndim > 1 and array.shape[-1] == len(self._names)
        return MonitorError(
            f"the {self._role} has the shape {array.shape}, and the model takes {self._listed}"
            + ". For a batch of robots, use a monitor for each" * batch
        )

    @property
    def _listed(self) -> str:
        names = ", ".join(self._names[:6]) + ", ..." * (len(self._names) > 6)
        return f"{len(self._names)} values ({names})" if names else "none"


class Clock:
    """The loop's time. Without a clock of the loop's own, each step takes the trained period."""

    def __init__(self, rate: float, timeout: float) -> None:
        self.now = 0.0  # seconds; it never runs backwards
        self._period, self._timeout = 1 / rate, timeout
        self._last: float | None = None
        self._recent: deque[float] = deque(maxlen=_PACE_STEPS)

    def advance(self, time: float | None) -> float | None:
        """Go on to the next step. Return the seconds that it took, if they are known."""
        last, self._last = self._last, time
        seconds = time - last if time is not None and last is not None and time > last else None
        self.now += seconds or self._period
        if seconds:
            self._recent.append(seconds)
        return seconds

    def restart(self) -> None:
        """Forget the last step: any time may pass between episodes."""
        self._last = None

    def problem(self, seconds: float | None) -> str:
        """Say why a step that took so long cannot be judged; nothing if it can."""
        if seconds is None or 1 / _OFF_PACE < seconds / self._period < _OFF_PACE:
            return ""
        if seconds > self._timeout:
            return f"the loop stalled for {seconds:.3g} s, and `timeout` is {self._timeout:g} s"
        usual = median(self._recent) if len(self._recent) == _PACE_STEPS else self._period
        if 1 / _OFF_PACE < usual / self._period < _OFF_PACE:
            return ""
        return f"the loop runs at {1 / usual:.3g} Hz, and the model takes {1 / self._period:.3g} Hz"


def is_dropout(reading: Floats, last: Floats | None, motion: Floats) -> bool:
    """Tell a bus that timed out from a robot: its signals do not all jump to exactly zero."""
    if last is None or np.count_nonzero(reading):
        return False
    return bool(np.count_nonzero(np.abs(last) > _JUMP * motion) >= min(2, len(last)))
