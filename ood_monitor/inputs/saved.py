"""The schema of the input's running state, as an incident bag stores it.

Each model lists the attributes that are saved of the class with the same name. It is a stored
format: to rename an attribute, give its field the old name as an alias.
"""

from collections.abc import Sequence
from math import inf
from typing import Any

from pydantic import BaseModel, ConfigDict

from ood_monitor.inputs import intake
from ood_monitor.inputs.alignment import Moment
from ood_monitor.inputs.pacing import Frame
from ood_monitor.inputs.stream import NO_STAMP, Sample


class _Saved(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    def restore(self, target: Any) -> None:
        """Set the attributes of an object that was built with the same arguments."""
        for name in self.model_fields_set:
            value = getattr(self, name)
            if isinstance(value, _Saved):
                value.restore(getattr(target, name))
            elif isinstance(value, list) and value and isinstance(value[0], _Saved):
                for part, own in zip(value, getattr(target, name), strict=True):
                    part.restore(own)
            else:
                setattr(target, name, value)


class _JointReader(_Saved):
    values: list[float]
    heard: list[float]
    spoke: float = -inf


class _Stream(_Saved):
    samples: list[Sample]
    heard: float
    stamp: float
    gap: float = 0.0
    fault: str
    rejected: float
    glitched: float
    late: Sequence[float]
    joints: _JointReader | None


class _Clock(_Saved):
    pace: float
    period: float
    gaps: list[float]
    jitter: float
    time: float
    raw: float
    undecided: list[float]
    gaps_in_a_row: int
    guesses: float


class _Offset(_Saved):
    seconds: float = 0.0
    sure: bool
    settled: bool = True
    delayed: bool = False
    noise: float = 0.0
    ages: list[tuple[float, float]] = []
    in_place: int = 0
    since: float = inf
    last: float | None = None


class _Follower(_Saved):
    clock: _Clock | None = None
    offset: _Offset


class _Pacer(_Saved):
    clock: _Clock | None = None
    arrival_clock: _Clock | None = None
    unplaced: list[Sample] = []
    time: float
    arrival: float
    elapsed: float
    carry: float
    ahead: float
    thinned: int = 0
    thinned_before: int = 0
    framed: float = -inf
    prompt: bool = False
    drift: float = 0.0
    real_time: bool = True


class _Aligner(_Saved):
    pacer: _Pacer
    followers: list[_Follower]
    waiting: list[Frame]
    previous: Moment | None
    lost: int | None
    due: float
    began: float
    obstacle: tuple[str, str] = "", ""
    votes: float = 0.0
    erratic: str = ""
    mode: str = ""


class _Stillness(_Saved):
    sample: list[float] | None
    command: list[float]
    moving: float
    commanded: float
    frozen: bool
    seen: float


class _Health(_Saved):
    watchers: list[_Stillness]
    excused: list[float]
    started: bool


class _Gaps(_Saved):
    missing: int


class _Coverage(_Saved):
    gaps: _Gaps
    debt: float
    time: float
    paid: float
    moved: float
    broken: int
    overdrawn: bool
    recent: float
    recent_scored: float


class _Motion(_Saved):
    smooth: list[float]
    anchor: list[float]
    last: list[float]
    noise: list[float]
    seen: int


class _Inputs(_Saved):
    streams: list[_Stream]
    aligner: _Aligner
    health: _Health
    coverage: _Coverage | None = None
    motion: _Motion | None = None
    now: float
    deadline: float
    ready: bool
    episode: str | None


def snapshot(inputs: intake.Inputs) -> dict[str, Any]:
    """Copy the running state, ready for `json.dumps`."""
    return _Inputs.model_validate(inputs).model_dump(warnings=False)


def restore(inputs: intake.Inputs, saved: dict[str, Any]) -> None:
    """Continue from a snapshot of inputs with the same description and layout."""
    _Inputs.model_validate(saved).restore(inputs)
    inputs.review()


def from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """Translate a format 1 snapshot. It has no clock model, so raw times stand for measured."""

    def sample(stamp: float, arrival: float, values: list[float], nanos: int = 0) -> Sample:
        time = arrival if stamp == NO_STAMP else stamp
        return Sample(stamp, arrival, values, nanos, time, due=arrival)

    aligner, pacer = old["aligner"], old["aligner"]["pacer"]
    previous, time = aligner["previous"], sample(pacer["stamp"], pacer["arrival"], []).time
    return old | {
        "streams": [
            stream | {"samples": [sample(*each) for each in stream["samples"]]}
            for stream in old["streams"]
        ],
        "aligner": {
            "pacer": pacer | {"time": time if aligner["follows"] else -inf},
            "followers": [{"offset": {"sure": True}} for _ in aligner["followers"]],
            "waiting": [
                Frame(
                    sample(stamp, arrival, values, nanos), int(follows), "" if follows else "start"
                )
                for stamp, arrival, values, nanos, follows in aligner["waiting"]
            ],
            "previous": previous and Moment(sample(previous[0], previous[1], []), *previous[2:]),
            "lost": 0 if aligner["chained"] else None,
            "due": aligner["due"],
            "began": aligner["began"],
        },
    }
