"""The safety state machine: the one place that decides whether the robot may move."""

from enum import Enum, auto
from typing import NamedTuple

from ood_monitor.scoring.finding import CRITICAL, DEGRADED, Explanation, Finding


class State(str, Enum):
    """The values of `MonitorStatus.state`."""

    WAITING = "WAITING"  # a hold: our software or input is not ready. It ends by itself.
    NOMINAL = "NOMINAL"
    WARNING = "WARNING"
    PAUSED = "PAUSED"
    STOPPED = "STOPPED"  # only a person's reset ends it


class Cause(str, Enum):
    """The values of `MonitorStatus.cause`."""

    OOD = "ood"  # a run of extreme transitions
    DRIFT = "drift"  # evidence has passed its threshold
    LIMIT = "limit"  # a hard limit of the description
    COMMAND = "command"  # a command was refused before it was sent
    STALE = "stale"  # input is silent, frozen or cannot be scored
    INVALID = "invalid"  # input is not finite, or not the trained layout
    ERROR = "error"  # the monitor itself has failed


class Trigger(Enum):
    """What can happen."""

    WAIT = auto()  # the monitor cannot judge
    GO = auto()  # input is fresh, and is scored or shows no motion
    WARN = auto()  # the same, but the robot has changed or coverage is low
    PAUSE = auto()  # `monitor_when` is false
    STOP = auto()
    RESET = auto()


_RUNNING = {
    Trigger.WAIT: State.WAITING,
    Trigger.GO: State.NOMINAL,
    Trigger.WARN: State.WARNING,
    Trigger.PAUSE: State.PAUSED,
    Trigger.STOP: State.STOPPED,
}
# A trigger that a state does not list leaves it as it is. That makes STOPPED the latch.
TRANSITIONS = {
    State.WAITING: _RUNNING,
    State.NOMINAL: _RUNNING,
    State.WARNING: _RUNNING,
    State.PAUSED: _RUNNING,
    State.STOPPED: {Trigger.RESET: State.WAITING},
}


def safe_stop(state: State, shadow: bool) -> bool:
    """Say whether the robot must stop. Shadow mode acts here and nowhere else."""
    return state in (State.WAITING, State.STOPPED) and not shadow


def trouble(
    cause: str, detail: str, kind: str = "unknown", signals: tuple[str, ...] = ()
) -> Finding:
    """Return the reason for a hold. It has no severity, since it says nothing of the robot."""
    return Finding(Cause(cause).value, "", Explanation(detail, kind, signals))


def _is_worse(new: Finding | None, old: Finding | None) -> bool:
    return bool(new and old and (old.severity, new.severity) == (DEGRADED, CRITICAL))


class Status(NamedTuple):
    """What `~/status` says."""

    state: State
    cause: str  # of a stop or a hold: the value of a `Cause`
    detail: str
    safe_stop: bool


class Machine:
    """The state, with the `finding` behind a warning, a hold or a stop, or else a `note`."""

    def __init__(self, shadow: bool = False) -> None:
        self.shadow = shadow
        self.state = State.WAITING
        self.finding: Finding | None = None
        self.note = ""

    def on(self, trigger: Trigger, finding: Finding | None = None, note: str = "") -> None:
        """Take a trigger. Of several stops the first stands, unless a worse one follows."""
        if state := TRANSITIONS[self.state].get(trigger):
            self.state, self.finding, self.note = state, finding, note
        elif trigger is Trigger.STOP and _is_worse(finding, self.finding):
            self.finding = finding

    @property
    def status(self) -> Status:
        """The state now. It does not wait for an explanation."""
        finding = self.finding
        cause, detail = (finding.cause, finding.known.detail) if finding else ("", self.note)
        if self.state is State.WAITING and detail:
            detail = f"waiting: {detail}"
        return Status(self.state, cause, detail, safe_stop(self.state, self.shadow))
