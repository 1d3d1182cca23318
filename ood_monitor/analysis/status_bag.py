"""The bag of `analyze --bag`: the node's status topics, on the recording's own clock."""

from collections import deque
from collections.abc import Sequence
from math import inf
from typing import Any

from ood_monitor.recordings.mcap_writer import BagWriter, stamp
from ood_monitor.robot.transitions import Floats
from ood_monitor.safety.states import Machine, State, Status
from ood_monitor.scoring.finding import Finding
from ood_monitor.scoring.residuals import Predictor, Residuals
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.scoring.verdict import Trace

PREFIX = "/ood_monitor/"
_HEARTBEAT = 0.1  # seconds
_Said = tuple[Status, Finding | None]


class StatusBag:
    """Writes states as they change, and as a heartbeat while transitions are scored.

    The replay re-arms at once, so STOPPED is shown for the `settle` seconds without new evidence.
    """

    def __init__(self, bag: BagWriter, scorer: Scorer, origin: float, settle: float) -> None:
        self._bag, self._scorer, self._settle = bag, scorer, settle
        self._origin = max(origin, 0.0)  # a bag has no time before zero
        self._names = Predictor(scorer.model).names
        self._changes: deque[tuple[float, _Said]] = deque()  # not yet written
        self._now: _Said = Machine().status, None
        self._noted: _Said = self._now
        self._stop: _Said = self._now
        self._stopped = -inf
        self._said: _Said | None = None
        self._said_at = -inf
        self._announce(0.0)

    def state(self, time: float, machine: Machine) -> None:
        """Note the state from `time` on. It is written in turn with the scores."""
        if (said := (machine.status, machine.finding)) != self._noted:
            self._changes.append((time, said))
            self._noted = said

    def add(
        self, times: Floats, stamps: Sequence[int], trace: Trace, residuals: Residuals | None
    ) -> None:
        """Write a batch whose states have been noted. `stamps` are in nanoseconds, or zero."""
        alarms = {alarm.row: alarm for alarm in trace.alarms}
        for row, time in enumerate(times.tolist()):
            changed = self.catch_up(time + 1e-6)
            sec, nanosec = divmod(stamps[row], 10**9)
            own = {"sec": sec, "nanosec": nanosec} if stamps[row] else stamp(self._origin + time)
            scores = {
                "header": {"stamp": own},
                "score": trace.score[row],
                "p_value": trace.p_value[row],
                "ood": bool(trace.ood[row]),
                "detectors": self._scorer.detectors,
                "scores": trace.detector_scores[row],
            }
            self._write("ood", "OodStatus", time, scores)
            if residuals:
                values = {name: part[row] for name, part in residuals._asdict().items()}
                fields = {"header": {"stamp": own}, "names": self._names, **values}
                self._write("residuals", "Residuals", time, fields)
            if self._announce(time) or changed:
                alarm, period = alarms.get(row), 1 / self._scorer.model.layout.rate
                onset = max(self._origin + time - alarm.onset * period, 0.0) if alarm else 0.0
                evidence = {
                    "header": {"stamp": own},
                    "evidence": trace.evidence[row],
                    "threshold": 1.0,
                    "warning": bool(trace.warning[row]),
                    "drift": bool(alarm and alarm.cause == "drift"),
                    "onset": stamp(onset),
                }
                self._write("drift", "DriftStatus", time, evidence)

    def catch_up(self, until: float = inf) -> bool:
        """Write the changes of state up to then, and say whether there were any."""
        changed = False
        while self._changes and self._changes[0][0] <= until:
            time, self._now = self._changes.popleft()
            if self._now[0].state is State.STOPPED:
                self._stop, self._stopped = self._now, time
            changed = self._announce(time) or changed
        return changed

    def _announce(self, time: float) -> bool:
        said = self._stop if time <= self._stopped + self._settle else self._now
        if said == self._said and time < self._said_at + _HEARTBEAT:
            return False
        (state, cause, detail, safe_stop), finding = said
        header = {"stamp": stamp(self._origin + time)}
        common = {"header": header, "state": state.value, "cause": cause, "detail": detail}
        if said != self._said:
            found = finding.snapshot() if finding else {}
            self._write("finding", "Finding", time, common | found)
        status = {**common, "safe_stop": safe_stop, "model_hash": self._scorer.model.hash}
        status["severity"] = finding.severity if finding else ""
        self._write("status", "MonitorStatus", time, status)
        self._bag.write(
            f"{PREFIX}safe_stop", "std_msgs/msg/Bool", self._origin + time, {"data": safe_stop}
        )
        self._said, self._said_at = said, time
        return True

    def _write(self, name: str, type_name: str, time: float, fields: dict[str, Any]) -> None:
        self._bag.write(PREFIX + name, f"ood_monitor/msg/{type_name}", self._origin + time, fields)
