"""What a sequential rule is: scores in, evidence out."""

from typing import Any, NamedTuple, Protocol

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame

RULES = ("cusum", "page-hinkley", "adwin", "kswin")


class Change(Protocol):
    """How the signals of the last seconds differ from training. It never alters once made."""

    @property
    def name(self) -> str:
        """What was measured, such as "signal levels over 5 s"."""

    def blame(self, rows: Floats) -> list[Blame]:
        """Blame one signal or more, most first, with a value for each of the latest `rows`."""


class Lead(NamedTuple):
    """Where the evidence is highest."""

    cause: str  # "ood" or "drift"
    channel: int  # of the scorer; it means nothing if there is a `change`
    onset: int  # transitions since that evidence began to build
    change: Change | None = None


class Rule(Protocol):
    """Accumulates evidence as a share of its threshold: 1 means stop."""

    def update(self, values: Floats, surprise: Floats) -> float:
        """Take one transition's channels, as they are and as surprise; return the evidence."""

    def scan(self, values: Floats, surprise: Floats) -> Floats:
        """Update with (n, channels) rows until the evidence reaches 1; return it for each."""

    def lead(self) -> Lead:
        """Say where the present evidence comes from."""

    def clear(self) -> None:
        """Drop all evidence."""

    def snapshot(self) -> Any:
        """Return the evidence in a form that JSON holds."""

    def restore(self, snapshot: Any) -> None:
        """Go on from a snapshot."""
