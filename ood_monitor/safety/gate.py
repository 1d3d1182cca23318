"""The gate's state machine. Time is an argument, in seconds of a steady clock; there is no I/O.

Whatever has a say *demands* a `Level`, and the worst demand wins. Any demand closes the gate at
once. It opens when there has been none for `QUIET` seconds. While it is closed, its `level` can
only rise, and the level picks the `reaction`.
"""

import math

from ood_monitor.safety.gate_settings import GateSettings
from ood_monitor.safety.heartbeats import QUIET, Heartbeat, Level, Monitors

ON_STOP, ON_DEGRADED, ON_RESUME = "on_stop", "on_degraded", "on_resume"

_DISCOVERY = 2.0  # seconds in which a new gate hears a monitor that is already running
_RESTART = 2.0  # seconds for which a resumed robot counts as running, while its policy starts


class Gate:
    """Decides whether commands pass, and which list of reactions is due."""

    def __init__(self, settings: GateSettings, escalate_after: float = math.inf) -> None:
        self.reason = "no heartbeat from the monitor yet"  # why it is closed; empty while open
        self.level = Level.GO  # the worst since it was last open
        self.reaction = ""  # the list that is due, if any
        self.refusal = ""  # of a command, until a monitor has latched it
        self.in_path = False  # whether the robot's commands come through the gate
        self.commanded = False  # whether one has passed since it opened
        self._settings, self._escalate_after = settings, escalate_after
        self._monitors = Monitors(settings.timeout)
        self._shadow = bool(settings.shadow)  # whether a shadow monitor is all that it needs
        self._shut = ""  # why it will not open again
        self._resume = False  # whether opening runs ON_RESUME
        self._idle = True
        self._gain = 0.0
        self._started = self._now = self._held_since = math.inf
        self._demanded = self._resumed = self._caught_up = -math.inf

    @property
    def armed(self) -> bool:
        """False while only shadow monitors are known. The gate then stops nothing."""
        return bool(self._monitors.beats) or not self._shadow

    @property
    def catching_up(self) -> bool:
        """Whether the gate has just been stalled, so that what it reads may be old."""
        return self._now < self._caught_up

    def gain(self, ahead: float = 0.0) -> float:
        """Return the share of a velocity that passes `ahead` seconds from now. It falls at once."""
        if self.reason:
            return 0.0
        warned = any(beat.state == "WARNING" for beat in self._monitors.beats)
        ceiling, ramp = self._settings.warning_speed if warned else 1.0, self._settings.ramp_time
        return min(ceiling, self._gain + ahead / ramp) if ramp else ceiling

    def hear(self, now: float, beat: Heartbeat) -> None:
        """Take a heartbeat."""
        previous = self._monitors.hear(now, beat)
        if beat.shadow:
            self._shadow = self._settings.shadow is not False
        elif beat.level >= Level.DEGRADED:
            self._resume, self.refusal = False, ""
        elif previous.level >= Level.DEGRADED:  # a person has reset that monitor
            self._resume = True
        if not (beat.shadow and self.armed):
            self._idle = beat.idle or beat.state == "PAUSED"
        self.advance(now)

    def refuse(self, now: float, reason: str) -> None:
        """Stop for a bad command. The monitor takes the stop over, so that its reset ends it."""
        self.refusal, self._resume = reason, False
        self.advance(now)

    def shut(self, now: float, reason: str) -> None:
        """Hold for good."""
        self._shut = reason
        self.advance(now)

    def advance(self, now: float) -> None:
        """Decide. Call it at least ten times a second, and before acting on any decision."""
        elapsed = max(now - self._now, 0.0)
        if elapsed > QUIET and not self.catching_up:
            self._caught_up = now + QUIET
        self._gain, self._now, self._started = self.gain(elapsed), now, min(self._started, now)

        level, reason = max(self._demands(now), default=(Level.GO, ""))
        if reason:
            self.reason, self.commanded, self._demanded = reason, False, now
        elif now - max(self._demanded, self._started) >= QUIET and not self.catching_up:
            self.reason = ""
        if not self.catching_up:  # or a stop and a resume that are long over would be replayed
            self._react(now, level)

    def _demands(self, now: float) -> list[tuple[Level, str]]:
        demands = self._monitors.demands(now)
        if not (self._monitors.beats or self._shadow):
            level = Level.HOLD if now - self._started > _DISCOVERY else Level.GO
            demands.append((level, "no heartbeat from the monitor yet"))
        if self._shut:
            demands.append((Level.HOLD if self.armed else Level.GO, self._shut))
        holding = any(level is Level.HOLD for level, _ in demands)
        self._held_since = min(self._held_since, now) if holding else math.inf
        if now - self._held_since >= self._escalate_after:
            self._resume = False  # only a person may undo ON_STOP
            demands.append((Level.CRITICAL, f"a hold has lasted {self._escalate_after:g} s"))
        if self.refusal:
            demands.append((Level.DEGRADED, f"a command was refused: {self.refusal.rstrip('.')}"))
        return demands

    def _react(self, now: float, level: Level) -> None:
        if level > self.level:
            self.level = level
            self.reaction = ON_STOP if level is Level.CRITICAL else ON_DEGRADED
        elif not self.reason:
            if self.level:
                self.level, self.reaction = Level.GO, ON_RESUME if self._resume else ""
                self._resumed = now if self._resume else -math.inf
            running = not self._idle and (self.commanded or not self.in_path)
            self._resume = running or now - self._resumed < _RESTART
