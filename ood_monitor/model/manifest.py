"""`manifest.json`: what a model holds, how it was made, and what its calibration rests on."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from ood_monitor.robot.layout import Layout

FORMAT = 1


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Calibration(_Part):
    """The evidence for the thresholds. Levels are shares of the stop threshold."""

    false_stops_per_hour: float  # the budget
    transitions: int
    hours: float
    runs: int
    cross_validated: bool  # scored by fits that left them out; else the data were new
    observed_stops: int  # held-out excursions that reach the threshold
    supported_per_hour: float  # 90% upper bound on the rate, from that count alone
    hours_to_settle: float  # of nominal data without a stop, to bring that bound to the budget
    warning_level: float
    observed_curve: list[tuple[float, float]]  # (level, excursions an hour that reach it)
    extrapolated_curve: list[tuple[float, float]]  # the tail model's upper bound on the same
    notes: list[str]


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
