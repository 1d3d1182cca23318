"""The parameters of the monitor and of the bridge. Importing this needs no ROS."""

import math
import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

REASON = "reset_reason"  # the monitor's parameter that says why the next reset is made


class _Settings(BaseModel):
    # A bare number on the command line, such as a folder named 2025, arrives as a number.
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, extra="forbid")


class MonitorSettings(_Settings):
    """Parameters of the node `ood_monitor`. Frozen ones are read once, at start-up."""

    model: str = Field(default="", description="A model folder or a shipped model's name.")
    shadow: bool = Field(default=False, description="Report everything; never ask for a stop.")
    rule: Literal["", "cusum", "page-hinkley", "adwin", "kswin"] = Field(
        default="", description="The change-point test. Empty: the model's."
    )
    timeouts: list[str] = Field(
        default=[], description="Seconds of silence allowed, such as ['/odom=0.5']."
    )
    max_lag: float = Field(
        default=0.5, gt=0, le=60, description="Seconds that a message may wait to be scored."
    )
    heartbeat_rate: float = Field(
        default=20.0, ge=10, le=200, description="Heartbeats a second, on the steady clock."
    )
    autostart: bool = Field(
        default=True, frozen=True, description="Configure and activate at start-up."
    )
    state_dir: str = Field(
        default="", frozen=True, description="For the latch and incidents. Empty: under ROS_HOME."
    )
    incident_before: float = Field(
        default=5.0, ge=0.1, le=300, description="Seconds to save before a stop, at least."
    )
    incident_after: float = Field(
        default=2.0, ge=0, le=60, description="Seconds to save after a stop."
    )
    incident_quota_mb: float = Field(
        default=200.0, ge=0, description="Megabytes of incidents to keep. 0 saves none."
    )

    @field_validator("timeouts")
    @classmethod
    def _are_timeouts(cls, entries: list[str]) -> list[str]:
        _parse_timeouts(entries)
        return entries

    @property
    def timeout_by_topic(self) -> dict[str, float]:
        """`timeouts` as a mapping, which a ROS parameter cannot be."""
        return _parse_timeouts(self.timeouts)

    def folder(self, node_name: str) -> Path:
        """Return where the node with this full name keeps its latch and its incidents."""
        home = Path(os.environ.get("ROS_HOME") or "~/.ros", "ood_monitor")
        return Path(self.state_dir or home, node_name.strip("/").replace("/", ".")).expanduser()


def _parse_timeouts(entries: list[str]) -> dict[str, float]:
    timeouts = {}
    for entry in filter(None, entries):  # ROS refuses an empty list, so [''] stands for one
        topic, _, text = entry.partition("=")
        try:
            seconds = float(text)
        except ValueError:
            seconds = math.nan
        if not 0 < seconds < math.inf:
            raise ValueError(f"write `{entry}` as TOPIC=SECONDS, such as /odom=0.5")
        timeouts[topic.strip()] = seconds
    return timeouts


class BridgeSettings(_Settings):
    """Parameters of the node `gym_bridge`."""

    environment: str = Field(default="cartpole", description="Such as cartpole or Hopper-v5.")
    policy: str = Field(default="", description="An ONNX policy. Empty: the shipped one.")
    seed: int = Field(default=0, ge=0, description="Seeds the environment and the fault.")
    fault: str = Field(default="", description="Such as gain=0.7. Empty: none.")
    fault_at: int = Field(default=0, ge=0, description="The fault's first step.")
    speed: float = Field(default=1.0, ge=0, description="Times real time. 0: no limit.")
    steps: int = Field(default=0, ge=0, description="Exit after this many steps. 0: never.")
    wait_for_monitor: bool = Field(
        default=False, description="Stand still until the monitor has left WAITING."
    )

    @property
    def lockstep(self) -> bool:
        """Whether each verdict is awaited, as it must be faster than real time."""
        return not 0 < self.speed <= 1
