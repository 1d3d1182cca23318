"""The bag of `analyze --bag`: the node's status topics, on the recording's own clock."""

from collections.abc import Sequence
from math import inf
from typing import Any

from ood_monitor.analysis.result import Stop
from ood_monitor.recordings.mcap_writer import BagWriter, stamp
from ood_monitor.robot.transitions import Floats
from ood_monitor.safety.supervisor import NOMINAL, PAUSED, STOPPED, WAITING, WARNING
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.verdict import Trace

PREFIX = "/ood_monitor/"
_HEARTBEAT = 0.1  # seconds


class StatusBag:
    """Writes states as they change and as a heartbeat. STOPPED lasts until the replay re-arms."""

    def __init__(self, bag: BagWriter, monitor: Monitor, origin: float, settle: float) -> None:
        self._bag, self._monitor, self._settle = bag, monitor, settle
        self._origin = max(origin, 0.0)  # a bag has no time before zero
        self._state, self._said = "", -inf
        self._stop: Stop | None = None
        self._announce(0.0, WAITING)

    def add(
        self, times: Floats, stamps: Sequence[int], trace: Trace, stops: dict[int, Stop]
    ) -> None:
        """Write a batch; `stamps` are in nanoseconds or zero, and `stops` go by row."""
        for row, time in enumerate(times.tolist()):
            sec, nanosec = divmod(stamps[row], 10**9)
            own = {"sec": sec, "nanosec": nanosec} if stamps[row] else stamp(self._origin + time)
            scores = {
                "header": {"stamp": own},
                "score": trace.score[row],
                "p_value": trace.p_value[row],
                "ood": bool(trace.ood[row]),
                "detectors": self._monitor.detectors,
                "scores": trace.detector_scores[row],
            }
            self._write("ood", "ood_monitor/msg/OodStatus", time, scores)
            if row in stops:
                self.stop(stops[row])
            if self._announce(time, WARNING if trace.warning[row] else NOMINAL) or row in stops:
                onset = stamp(self._origin + stops[row].onset) if row in stops else {}
                evidence = {
                    "header": {"stamp": own},
                    "evidence": trace.evidence[row],
                    "threshold": 1.0,
                    "warning": bool(trace.warning[row]),
                    "drift": row in stops and stops[row].cause == "drift",
                    "onset": onset,
                }
                self._write("drift", "ood_monitor/msg/DriftStatus", time, evidence)

    def pause(self, times: Floats) -> None:
        """Write a stretch in which the condition for monitoring was false."""
        for time in times.tolist():
            self._announce(time, PAUSED)

    def stop(self, stop: Stop) -> None:
        """Write a stop."""
        self._stop, self._state = stop, ""
        self._announce(stop.time, STOPPED)

    def _announce(self, time: float, state: str) -> bool:
        stop = self._stop if self._stop and time <= self._stop.time + self._settle else None
        state = STOPPED if stop else state
        if state == self._state and time < self._said + _HEARTBEAT:
            return False
        self._state, self._said = state, time
        status = {
            "header": {"stamp": stamp(self._origin + time)},
            "state": state,
            "safe_stop": state in (WAITING, STOPPED),
            "cause": stop.cause if stop else "",
            "detail": stop.detail if stop else "",
            "model_hash": self._monitor.model.hash,
        }
        self._write("status", "ood_monitor/msg/MonitorStatus", time, status)
        self._write("safe_stop", "std_msgs/msg/Bool", time, {"data": status["safe_stop"]})
        return True

    def _write(self, name: str, type_name: str, time: float, fields: dict[str, Any]) -> None:
        self._bag.write(PREFIX + name, type_name, self._origin + time, fields)
