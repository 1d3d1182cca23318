"""A run-time monitor for robots under learned control."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ood_monitor import wrappers as wrappers
    from ood_monitor.api import train
    from ood_monitor.errors import MonitorError
    from ood_monitor.monitor import Monitor
    from ood_monitor.recorder import Recorder
    from ood_monitor.scoring.verdict import Verdict

# ONNX Runtime reads this when it is imported, and would otherwise start an uploader.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = ["Monitor", "MonitorError", "Recorder", "Verdict", "train"]
__version__ = "0.2.0"

_HOMES = {
    "Monitor": "monitor",
    "MonitorError": "errors",
    "Recorder": "recorder",
    "Verdict": "scoring.verdict",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and the gate load no numerical library.
    if name == "wrappers":
        return import_module(f"{__name__}.wrappers")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
