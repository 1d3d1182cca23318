"""An incident bag's first message: the live monitor's state, from which a replay continues."""

import json
from typing import Any

from pydantic import BaseModel

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.safety.supervisor import Settings, Supervisor
from ood_monitor.scoring.finding import CRITICAL

INCIDENT = "/ood_monitor/incident"
FORMAT = 3


class RecordedStop(BaseModel):
    """What the live monitor said. A hold has no severity."""

    cause: str
    detail: str
    time: float  # on the clock of the bag's log times
    severity: str = CRITICAL
    kind: str = "unknown"
    signals: tuple[str, ...] = ()


class Incident(BaseModel):
    """The message's JSON."""

    format: int = FORMAT
    model: str  # its hash
    settings: Settings
    supervisor: dict[str, Any]  # from `Supervisor.snapshot`
    stop: RecordedStop | None = None

    @classmethod
    def parse(cls, text: str) -> "Incident":
        """Read any format up to ours."""
        try:
            fields = json.loads(text)
            if fields["format"] > FORMAT:
                raise MonitorError("a later release wrote this incident. Upgrade ood_monitor.")
            return cls.model_validate(fields)
        except (ValueError, LookupError, TypeError) as error:
            raise MonitorError(f"its message on {INCIDENT} is damaged.") from error

    def obstacle(self, model: Model, start: float | None) -> str:
        """Say why the live state cannot be used; nothing if it can."""
        if self.format < FORMAT:
            return "an earlier release, which scored in another way, recorded it"
        if self.model != model.hash:
            return f"it was recorded with another model ({self.model[:12]})"
        return "--start leaves out its beginning" if start else ""


def opening(supervisor: Supervisor) -> dict[str, Any]:
    """Return the message's fields for this moment, all but `stop`."""
    return {
        "format": FORMAT,
        "model": supervisor.scorer.model.hash,
        "settings": supervisor.settings.model_dump(mode="json"),
        "supervisor": supervisor.snapshot(),
    }
