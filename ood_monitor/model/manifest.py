"""`manifest.json`: what a model holds, how it was made, and what its calibration rests on."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ood_monitor.robot.layout import Layout

FORMAT = 3


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Calibration(_Part):
    """The evidence for the limits."""

    false_stops_per_hour: float  # the budget
    hours: float
    stretches: int  # runs, or up to a minute of one
    observed_stops: int  # stretches that stopped under limits that were set without them
    supported_per_hour: float | None  # 90% upper bound on the rate, from that count alone
    hours_to_settle: float  # more of them, without a stop, to bring that bound to the budget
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
    detectors: tuple[str, ...] = Field(min_length=1)
    rule: str
    ood_level: float = Field(gt=0, lt=1)  # a transition is `ood` when its p-value is under this
    layout: Layout
    modes: tuple[str, ...] = ()  # values of `mode` that select this condition, besides its name
    training: Training
    calibration: Calibration
