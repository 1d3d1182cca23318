"""The events that the input hands on: transitions, problems and changes of its grade."""

from collections.abc import Sequence
from enum import Enum, auto
from math import nan
from typing import NamedTuple

Values = Sequence[float]


class Step(NamedTuple):
    """One transition, in raw values."""

    state: Values
    action: Values
    next_state: Values
    arrival: float  # of the lead source's message with the next state
    nanos: int  # that message's stamp; 0 if it has none
    start: bool  # it does not directly follow the step before
    monitored: bool  # `monitor_when` held at both states
    lost: int = 0  # with `start`: transitions missing since that step; 0 begins an episode
    frozen: str = ""  # set if a source has begun to look frozen: the likely reason for any alarm
    erratic: str = ""  # a source whose times cannot be trusted, and so may cause an alarm
    mode: str = ""  # the value of the description's `mode`
    seconds: float = nan  # how long it really took


class Problem(NamedTuple):
    """Why the input cannot be trusted. It holds the robot until the grade improves."""

    cause: str  # "stale" or "invalid"
    detail: str
    time: float
    since: float  # when the input was last good
    source: int | None  # index into `Description.feeds`, if one source is to blame
    kind: str = "unknown"
    signals: tuple[str, ...] = ()


class Grade(Enum):
    """How good the input is."""

    UNREADY = auto()  # a source is unheard, stale or invalid, or the robot has long moved unscored
    PAUSED = auto()  # `monitor_when` is false
    PATCHY = auto()  # the robot moves, and too little of that is scored
    GOOD = auto()


class Outlook(NamedTuple):
    """The input's grade from `time` on."""

    time: float
    grade: Grade
    detail: str = ""
    kind: str = "unknown"


Event = Step | Problem | Outlook
