"""A stop or a warning, and its explanation, which is worked out only when it is read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ood_monitor.robot.transitions import Floats

DEGRADED, CRITICAL = "degraded", "critical"


@dataclass(frozen=True)
class Suspect:
    """A signal blamed for a stop, over the transitions up to and including the stop."""

    name: str
    kind: str  # "state" or "command"
    finding: str  # such as "acts about 20% weaker than in training"
    measured: Floats
    expected: Floats
    spread: Floats  # the nominal scale of measured - expected
    labels: tuple[str, str] = ("measured", "expected")  # what those two are


class Explanation(NamedTuple):
    """What is wrong, for people and for programs."""

    detail: str
    kind: str = "unknown"
    signals: tuple[str, ...] = ()  # likeliest first
    suspects: tuple[Suspect, ...] = ()  # for plots


class Finding:
    """Why the monitor stops or warns. A warning has no `cause` and no `severity`.

    `known` is all that can be said at once. `explain` takes as long as hundreds of steps, so it
    runs when `explanation` is first read, perhaps in another thread while scoring goes on.
    """

    def __init__(
        self,
        cause: str,
        severity: str,
        known: Explanation,
        explain: Callable[[], Explanation] | None = None,
    ) -> None:
        self.cause, self.severity, self.known, self._explain = cause, severity, known, explain

    @property
    def explained(self) -> bool:
        """Whether `known` is the whole explanation."""
        return self._explain is None

    @property
    def explanation(self) -> Explanation:
        """The whole explanation."""
        if explain := self._explain:
            try:
                self.known = explain()
            except Exception as error:  # the stop stands, with or without its explanation
                detail = f"{self.known.detail} Explaining it failed: {error!r}."
                self.known = self.known._replace(detail=detail)
            self._explain = None
        return self.known

    def escalated(self, reason: str) -> "Finding":
        """Return this degraded stop, made critical. The fault is still the one that it names."""

        def amend(found: Explanation) -> Explanation:
            return found._replace(detail=f"{found.detail} It has become critical: {reason}.")

        return Finding(self.cause, CRITICAL, amend(self.known), lambda: amend(self.explanation))

    def snapshot(self) -> dict[str, Any]:
        """Return the finding in a form that JSON holds."""
        detail, kind, signals, _ = self.explanation
        named = {"cause": self.cause, "severity": self.severity, "detail": detail, "kind": kind}
        return {**named, "signals": list(signals)}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "Finding":
        """Rebuild a finding from its snapshot. One with no severity is critical."""
        signals = tuple(map(str, saved.get("signals", ())))
        known = Explanation(str(saved["detail"]), str(saved.get("kind", "unknown")), signals)
        return cls(saved["cause"], str(saved.get("severity", CRITICAL)), known)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Finding) and self.snapshot() == other.snapshot())

    def __hash__(self) -> int:
        return hash((self.cause, self.severity))

    def __repr__(self) -> str:
        return f"Finding({self.cause!r}, {self.severity!r}, {self.known.detail!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Finding, (self.cause, self.severity, self.explanation)
