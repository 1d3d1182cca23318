"""The gate's decisions. Time is an argument, in seconds of a steady clock, and there is no I/O."""

import math
from collections.abc import Hashable, Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ood_monitor.safety.heartbeats import Heartbeats

DEGRADED, CRITICAL = "degraded", "critical"

_QUIET = 0.25  # seconds without a stop before a go counts: over two of the slowest heartbeats
_DISCOVERY = 1.0  # seconds in which a new gate hears a monitor that is already running
_SEVERITY_WAIT = 0.05  # seconds by which a stop's severity, on its own topic, may come after it


class GateSettings(BaseModel):
    """The gate's ROS parameters."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    command_in: str = Field("cmd_vel_in", description="Topic of commands to pass; empty for none.")
    command_out: str = Field("cmd_vel", description="Topic that the robot and the monitor read.")
    output_type: Literal[
        "auto", "JointState", "JointTrajectory", "Float64MultiArray", "Twist", "TwistStamped"
    ] = Field("auto", description="The commands' type. auto: its subscribers', else the input's.")
    stop_mode: Literal["auto", "hold", "zero"] = Field(
        "auto", description="hold the measured position, or send zero velocity. auto: as commanded."
    )
    joints: list[str] = Field([""], description="The joints, in the order of an unnamed command.")
    joint_states: str = Field("joint_states", description="Topic of the measured positions.")
    timeout: float = Field(
        0.5, ge=0.1, le=60, description="Seconds without a heartbeat that stop the robot."
    )
    rate: float = Field(20.0, ge=1, le=1000, description="Checks, and stop commands, a second.")
    ramp_time: float = Field(
        1.0, ge=0, le=60, description="Seconds over which commands return after a stop."
    )
    warning_speed: float = Field(
        1.0, gt=0, le=1, description="Share of each velocity that passes on WARNING."
    )
    reactions: str = Field("", description="A YAML file of what to call and publish on a stop.")
    stop_service: str = Field(
        "", description="A std_srvs Trigger, SetBool or Empty service to call on a stop."
    )
    stop_service_data: bool = Field(True, description="The value to send to a SetBool service.")


class Gate:
    """Passes commands while every monitor's heartbeat is fresh and says go.

    Velocities are multiplied by a gain, which falls at once and rises by 1 / `ramp_time` a second.
    """

    def __init__(self, settings: GateSettings) -> None:
        self._settings = settings
        self.reason = "no heartbeat from the monitor yet"  # why it is closed; empty while open
        self.alarm = False  # true from a stop until the next go: call the stop service
        self.severity = ""  # the worst since the last go, which selects the reactions
        self._heartbeats = Heartbeats(settings.timeout)
        self._findings: dict[str, str] = {}  # each monitor's latest severity
        self._stops: dict[str, float] = {}  # since when each monitor has been STOPPED
        self._shut = ""  # why it will not open again
        self._commanded = False  # a sound command has passed since it opened
        self._started = math.inf
        self._now = self._refused = -math.inf
        self._gain = self._ceiling = 0.0

    @property
    def holding(self) -> bool:
        """Whether to send the stop command.

        It goes on after the gate opens, until a command passes: to the monitor, silence would look
        like a dead controller.
        """
        return not self._commanded

    def gain(self, ahead: float = 0.0) -> float:
        """Return the share of a velocity that passes, `ahead` seconds from now."""
        ramp_time = self._settings.ramp_time
        return min(self._ceiling, self._gain + (ahead / ramp_time if ramp_time else 1.0))

    def hear(
        self,
        now: float,
        state: str,
        *,
        safe_stop: bool,
        shadow: bool = False,
        monitor: str = "",
        publisher: Hashable = None,
    ) -> None:
        """Take a status. `publisher` tells apart monitors that give no id as `monitor`."""
        self.advance(now)
        name, heartbeats = monitor or publisher, self._heartbeats
        slow = state == "WARNING" and not shadow
        heartbeats.hear(now, name, stop=safe_stop, slow=slow, shadow=shadow)
        if safe_stop:
            # WAITING at start-up is no alarm. After a go it is: the monitor has been switched off.
            self._close(f"the monitor is {state}", alarm=state == "STOPPED" or not self.reason)
            self._refused = now
            if state == "STOPPED":
                self._stops.setdefault(monitor, now)
            elif monitor not in self._stops:  # a reset may pass through WAITING, and is no worse
                self.severity = CRITICAL
        elif now - self._refused >= _QUIET and not (
            self._shut or heartbeats.missing(now) or heartbeats.overruled(name)
        ):
            self._open(self._settings.warning_speed if heartbeats.slowed(name) else 1.0)
        self.advance(now)

    def hear_finding(self, now: float, severity: str, monitor: str = "") -> None:
        """Take the severity of a monitor's stop, which may come just before or after the stop."""
        if severity or monitor not in self._stops:  # a stop keeps its severity until the gate opens
            self._findings[monitor] = severity
        self.advance(now)

    def advance(self, now: float) -> None:
        """Let time pass: time out the heartbeats, rate the stops, and ramp."""
        self._started = min(self._started, now)
        if reason := self._shut or self._heartbeats.missing(now):
            self._close(reason, alarm=not self._shut)
            self.severity = CRITICAL
        if not self._heartbeats.any_heard and now - self._started > _DISCOVERY:
            self.severity = CRITICAL
        for monitor, since in self._stops.items():
            found = self._findings.get(monitor)
            if found == DEGRADED:
                self.severity = self.severity or DEGRADED
            elif found or now - since >= _SEVERITY_WAIT:
                self.severity = CRITICAL
        self._gain, self._now = self.gain(now - self._now), now

    def admit(self, now: float, command: Sequence[float]) -> list[float] | None:
        """Return `command` times the gain, or None to drop it."""
        self.advance(now)
        self._commanded = not self.reason and all(map(math.isfinite, command))
        return [self._gain * value for value in command] if self._commanded else None

    def drop(self) -> None:
        """Note that the last admitted command was not sent, so the stop command replaces it."""
        self._commanded = False

    def shut(self, reason: str) -> None:
        """Close for good."""
        self._close(reason, alarm=not self.reason)
        self._shut, self.severity = reason, CRITICAL

    def _open(self, ceiling: float) -> None:
        if self._stops:
            self._findings.clear()  # their severities belong to stops that are over
            self._stops.clear()
        self.reason, self.alarm, self.severity, self._ceiling = "", False, "", ceiling

    def _close(self, reason: str, *, alarm: bool) -> None:
        self.reason = reason
        self.alarm |= alarm
        self._commanded = False
        self._gain = self._ceiling = 0.0
