"""What `watch` shows of a monitor's messages."""

import time
from collections import deque
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from ood_monitor.errors import printable

_SILENCE = 1.0  # seconds without a heartbeat
_EVENTS, _SIGNALS, _BAR = 6, 3, 24
_RECENT = 25  # transitions, so that the leading signals can be read
_WORDS = {"WAITING": "HOLDING"}
_COLOURS = {"NOMINAL": "green", "PAUSED": "blue", "STOPPED": "red", "SILENT": "red"}


class View:
    """Takes the messages of the monitor `name`, and renders the newest."""

    def __init__(self, name: str) -> None:
        self.events: deque[str] = deque(maxlen=_EVENTS)
        self._name, self._heard = name, -np.inf
        self._state, self._detail, self._shadow = "SILENT", "no heartbeat yet", False
        self._evidence, self._blamed = 0.0, ""
        self._names: list[str] = []
        self._residuals: deque[Any] = deque(maxlen=_RECENT)
        self._reports: dict[str, Any] = {}  # from /diagnostics, by component

    @property
    def ready(self) -> bool:
        """Whether a heartbeat and a report have come."""
        return bool(self._reports) and self._state != "SILENT"

    def on_status(self, status: Any) -> None:
        """Take a heartbeat."""
        facts = ", ".join(filter(None, (status.severity, status.cause)))
        state = _WORDS.get(status.state, status.state) + f" ({facts})" * bool(facts)
        self._heard, self._shadow = time.monotonic(), status.shadow
        self._become(state, status.detail.removeprefix("waiting: "))

    def on_finding(self, finding: Any) -> None:
        """Take the signals that a stop or a warning blames."""
        signals = ", ".join(finding.signals[:_SIGNALS])
        self._blamed = signals and f"{signals} ({finding.kind or 'unknown'})"

    def on_drift(self, drift: Any) -> None:
        """Take the evidence."""
        self._evidence = drift.evidence / drift.threshold

    def on_residuals(self, message: Any) -> None:
        """Take how far each signal is from what the model expected."""
        if self._names != list(message.names):
            self._names = list(message.names)
            self._residuals.clear()
        self._residuals.append(np.nan_to_num(np.abs(message.residuals)))

    def on_diagnostics(self, array: Any) -> None:
        """Take the monitor's own reports."""
        for report in array.status:
            node, _, component = report.name.partition(": ")
            if f"/{node}" == self._name:
                self._reports[component] = report

    def notice_silence(self) -> None:
        """Never go on showing the last word of a monitor that has died."""
        if time.monotonic() - self._heard > _SILENCE:
            self._become("SILENT", "no heartbeat: the monitor has ended, or is frozen")

    def render(self) -> Table:
        """Return the view now."""
        self.notice_silence()
        filled = round(_BAR * min(max(self._evidence, 0.0), 1.0))
        bar = "#" * filled + "." * (_BAR - filled)
        usual = np.median(self._residuals, axis=0) if len(self._residuals) > 2 else np.empty(0)
        sizes = ", ".join(f"{self._names[i]} {usual[i]:.1f}" for i in np.argsort(-usual)[:_SIGNALS])
        values = self._reports["input"].values if "input" in self._reports else []
        others = (report for name, report in self._reports.items() if name != "safety")
        rows = {
            "Monitor": [self._name + ", in shadow mode: it stops nothing" * self._shadow],
            "State": [self._state],
            "Why": [self._detail],
            "Evidence": [f"{bar} {self._evidence:.0%} of the limit"],
            "To blame": [self._blamed],
            "Leading": [sizes and f"{sizes} (times the usual error)"],
            "Input": [f"{each.key}: {each.value}" for each in values],
            "Problems": [report.message for report in others if report.message != "OK"],
            "Events": list(self.events),
        }
        table = Table.grid(padding=(0, 2))
        colour = f"bold {_COLOURS.get(self._state.split()[0], 'yellow')}"
        for label, lines in rows.items():
            if text := "\n".join(map(printable, lines)):
                table.add_row(Text(label, "dim"), Text(text, colour if label == "State" else ""))
        return table

    def _become(self, state: str, detail: str) -> None:
        if state != self._state:
            event = f"{time.strftime('%H:%M:%S')} {state}" + f": {detail}" * bool(detail)
            self.events.append(printable(event))
        self._state, self._detail = state, detail
