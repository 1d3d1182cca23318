"""The gate's decisions. Time is an argument, in seconds of a steady clock, and there is no I/O."""

import math
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

_QUIET = 0.25  # seconds without a stop before a go counts: over two of the slowest heartbeats


class GateSettings(BaseModel):
    """The gate's ROS parameters."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    command_in: str = Field("cmd_vel_in", description="Topic of commands to pass; empty for none.")
    command_out: str = Field("cmd_vel", description="Topic that the robot and the monitor read.")
    output_type: Literal["auto", "Twist", "TwistStamped"] = Field(
        "auto", description="Twist, TwistStamped, or auto: its subscribers', else the input's."
    )
    timeout: float = Field(
        0.5, ge=0.1, le=60, description="Seconds without a heartbeat that stop the robot."
    )
    rate: float = Field(20.0, ge=1, le=1000, description="Checks, and zero commands, a second.")
    ramp_time: float = Field(
        1.0, ge=0, le=60, description="Seconds from standstill to full speed after a stop."
    )
    warning_speed: float = Field(
        1.0, gt=0, le=1, description="Share of each command that passes on WARNING."
    )
    stop_service: str = Field(
        "", description="A std_srvs Trigger, SetBool or Empty service to call on a stop."
    )
    stop_service_data: bool = Field(True, description="The value to send to a SetBool service.")


class Gate:
    """Passes commands while the monitor's heartbeat is fresh and says go.

    Commands are multiplied by a gain, which falls at once and rises by 1 / `ramp_time` a second.
    """

    def __init__(self, settings: GateSettings) -> None:
        self._settings = settings
        self.reason = "no heartbeat from the monitor yet"  # why it is closed; empty while open
        self.alarm = False  # from a stop until the next go: the stop service is due
        self._commanded = False  # a sound command has passed since it opened
        self._heard = math.inf
        self._now = self._refused = -math.inf
        self._gain = self._ceiling = 0.0

    @property
    def holding(self) -> bool:
        """Whether to send zeros.

        They go on after it opens, until a command passes: to the monitor, silence would look like
        a dead controller.
        """
        return not self._commanded

    def hear(self, now: float, state: str, *, safe_stop: bool, shadow: bool = False) -> None:
        """Take the monitor's status."""
        self.advance(now)
        self._heard = now
        if safe_stop:
            # WAITING at start-up is no alarm. After a go it is: the monitor has been switched off.
            self.close(f"the monitor is {state}", alarm=state == "STOPPED" or not self.reason)
            self._refused = now
        elif now - self._refused >= _QUIET:  # or a second monitor's go would undo each stop
            self.reason, self.alarm = "", False
            slow = state == "WARNING" and not shadow
            self._ceiling = self._settings.warning_speed if slow else 1.0

    def advance(self, now: float) -> None:
        """Let time pass: time out the heartbeat, and ramp."""
        timeout, ramp_time = self._settings.timeout, self._settings.ramp_time
        if now - self._heard > timeout:
            self.close(f"no heartbeat from the monitor for {timeout:g} s", alarm=True)
        rise = (now - self._now) / ramp_time if ramp_time else 1.0
        self._gain = min(self._ceiling, self._gain + rise)
        self._now = now

    def admit(self, now: float, command: Sequence[float]) -> list[float] | None:
        """Return what to send for `command`, or None to drop it."""
        self.advance(now)
        self._commanded = not self.reason and all(map(math.isfinite, command))
        return [self._gain * value for value in command] if self._commanded else None

    def close(self, reason: str, *, alarm: bool) -> None:
        """Pass nothing until the monitor next says go."""
        self.reason = reason
        self.alarm |= alarm
        self._commanded = False
        self._gain = self._ceiling = 0.0
