"""Taking up an incident bag where the live monitor stood at its start."""

import json
from typing import Any

from pydantic import BaseModel, ValidationError

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.intake import Inputs
from ood_monitor.model.folder import Model
from ood_monitor.safety.supervisor import Settings
from ood_monitor.scoring.monitor import Monitor

INCIDENT = "/ood_monitor/incident"
STATUS = "/ood_monitor/status"  # shows that time passed, even when every input had fallen silent

_FORMAT = 1


class RecordedStop(BaseModel):
    """What the live monitor said."""

    cause: str
    detail: str
    time: float  # on the clock of the bag's log times


class Incident(BaseModel):
    """An incident bag's first message."""

    model: str
    rule: str | None = None
    settings: Settings
    supervisor: dict[str, Any]
    stop: RecordedStop | None = None

    @classmethod
    def parse(cls, text: str) -> "Incident":
        """Read the message's JSON."""
        try:
            fields = json.loads(text)
            if fields["format"] != _FORMAT:
                raise MonitorError("a later release wrote this incident. Upgrade ood_monitor.")
            return cls.model_validate(fields)
        except (ValidationError, ValueError, LookupError, TypeError) as error:
            raise MonitorError(f"its message on {INCIDENT} is damaged.") from error

    def obstacle(self, model: Model, rule: str | None, start: float | None) -> str:
        """Say why the live state cannot be used; nothing if it can."""
        if self.model not in (model.hash, model.format_1_hash):
            return f"it was recorded with another model ({self.model[:12]})"
        if rule and rule != (self.rule or model.manifest.rule):
            return "it was recorded with another rule"
        return "--start leaves out its beginning" if start else ""

    def resume(self, model: Model) -> tuple[Inputs, Monitor]:
        """Rebuild the live monitor's input checks and detectors."""
        inputs = Inputs(model.description, model.layout, self.settings.timeouts)
        monitor = Monitor(model, self.rule)
        inputs.restore(self.supervisor["inputs"])
        monitor.restore(self.supervisor["monitor"])
        return inputs, monitor
