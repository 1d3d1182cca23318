"""What training can be told. The defaults are the same for every robot."""

import math
from dataclasses import dataclass
from pathlib import Path

from ood_monitor.errors import MonitorError
from ood_monitor.scoring.change_point import RULES


@dataclass(frozen=True)
class Settings:
    """Options of `fit_model`."""

    seed: int = 0
    detectors: tuple[str, ...] = ("cotd", "edsvm", "dynamics", "regime")
    false_stops_per_hour: float = 0.1
    include_unusual: bool = False  # let stretches unlike the rest into the fit and the limits
    rule: str = "cusum"
    confidence: float = 0.99  # a transition is `ood` when its p-value is under 1 - confidence
    effort: float = 1.0  # scales the number of gradient steps
    cotd_members: int = 5
    cotd_action: bool = False  # condition on the action as well as the state
    cotd_step: int = 1  # transitions between the condition and the reconstructed state
    cotd_graph: Path | None = None  # the user's own ensemble, instead of fitting one
    edsvm_rows: int = 2000  # nominal and synthetic together; the paper has 28,000
    edsvm_trials: int = 12
    edsvm_noise: float | None = None  # in raw units; None follows each signal's scale
    edsvm_pipeline: Path | None = None  # the user's own, instead of fitting one


def check_budget(budget: float) -> None:
    """Refuse a budget that is no rate."""
    if not 0 < budget < math.inf:
        raise MonitorError(f"--false-stops-per-hour {budget}: give a rate above 0, such as 0.1.")


def check_settings(settings: Settings) -> None:
    """Refuse settings that cannot work, before any data is read."""
    check_budget(settings.false_stops_per_hour)
    if not settings.detectors or not set(settings.detectors) <= set(Settings.detectors):
        given, known = ",".join(settings.detectors), ", ".join(Settings.detectors)
        raise MonitorError(f"--detectors {given}: choose one or more of {known}.")
    for name, own in ("cotd", settings.cotd_graph), ("edsvm", settings.edsvm_pipeline):
        if own and name not in settings.detectors:
            raise MonitorError(f"--{name}: {own} would not be used. Add {name} to --detectors.")
    if settings.rule not in RULES:
        raise MonitorError(f"--rule {settings.rule}: choose one of {', '.join(RULES)}.")
    if not 0 < settings.confidence < 1:
        raise MonitorError(f"--confidence {settings.confidence}: give a share, such as 0.99.")
