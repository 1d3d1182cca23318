"""`manifest.json`: what a model holds, how it was made, and what its calibration rests on."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ConfigDict

from ood_monitor.robot.layout import Layout

FORMAT = 2


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Check(_Part):
    """The held-out check: each part of the nominal data, replayed under limits set without it."""

    sessions: int  # folders of recordings if there are three or more, and else recordings
    by_folder: bool
    grouped: bool = False  # neighbouring ones were alike, so groups of them are the sessions
    stopped_sessions: int
    supported_share: float  # 90% upper bound on the share of sessions with a false stop
    sessions_differ: bool  # they vary more than moments within one, so hours are not independent
    warning_share: float  # of the time


class Calibration(_Part):
    """The evidence for the thresholds. Levels are shares of the stop threshold."""

    false_stops_per_hour: float  # the budget
    transitions: int
    hours: float
    runs: int
    cross_validated: bool  # true: training rows, scored by fits without them; false: new data
    observed_stops: int  # under limits that were set without the rows that they fell in
    supported_per_hour: float  # 90% upper bound on the rate, from that count alone
    hours_to_settle: float  # of nominal data without a stop, to bring that bound to the budget
    warning_level: float
    observed_curve: list[tuple[float, float]]  # (level, excursions an hour that reach it)
    extrapolated_curve: list[tuple[float, float]]  # the tail model's upper bound on the same
    notes: list[str]
    check: Check | None = None  # format 1 has none: it counted its stops where it set its limits


class Training(_Part):
    """What the detectors were fitted on."""

    transitions: int
    runs: int
    settings: dict[str, Any]
    notes: list[str]


class Manifest(_Part):
    """The index of a model folder."""

    format: int = FORMAT
    files: dict[str, str]  # SHA-256 by name
    versions: dict[str, str]
    seed: int
    detectors: tuple[str, ...]
    rule: str
    ood_level: float  # a transition is `ood` when its p-value is under this
    layout: Layout
    training: Training
    calibration: Calibration


def _read_format_1(fields: dict[str, Any]) -> Manifest:
    """Read a model with no check and no `changes.npz`, whose rule is the CUSUMs alone."""
    return Manifest.model_validate(
        fields | {"calibration": fields["calibration"] | {"check": None}}
    )


READERS: dict[int, Callable[[dict[str, Any]], Manifest]] = {
    1: _read_format_1,
    2: Manifest.model_validate,
}
