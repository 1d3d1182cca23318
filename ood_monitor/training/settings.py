"""What training can be told. The defaults are the same for every robot."""

from dataclasses import dataclass
from pathlib import Path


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
    edsvm_rows: int = 2000  # nominal and synthetic together; the paper has 28,000
    edsvm_trials: int = 12
    edsvm_noise: float | None = None  # in raw units; None follows each signal's scale
    edsvm_pipeline: Path | None = None  # the user's own, instead of fitting one
