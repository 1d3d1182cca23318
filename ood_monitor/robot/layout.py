"""The layout: what training learned about a description's signals, their rates and timeouts."""

from collections.abc import Sequence
from functools import cached_property
from math import inf

from pydantic import BaseModel, ConfigDict, Field

from ood_monitor.robot.description import GYM_ACTION, GYM_STATE
from ood_monitor.robot.encoding import Encoder, Encoding
from ood_monitor.robot.schema import Shown
from ood_monitor.robot.transitions import Floats

MOST_SPEED = 2.0  # a speed slider that reads more is in percent

_GYM_TYPE = "ood_monitor/msg/GymVector"


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Selection(_Stored):
    """One path or column, and how many numbers it gives."""

    path: str
    length: int | None = None  # None for a single number, and for a field of joints


class FreezeLimits(_Stored):
    """Seconds for which a state source may repeat one sample while it should move; None: any."""

    moving: float | None = None  # while a velocity, measured or commanded, is not zero
    commanded: float | None = None  # after the commands have changed
    usual: float | None = None  # the longest in training; alarms in far longer repeats are `stale`


class SourceLayout(_Stored):
    """One source, or the condition, as it was in training."""

    topic: str  # the description's `key`
    message_type: str = ""  # none for a table
    selections: tuple[Selection, ...]
    joints: tuple[str, ...] = ()
    joint_field: str = ""  # the field that lists the joints' names
    width: int
    rate: float = Field(gt=0)  # messages a second
    timeout: float = Field(gt=0)  # seconds
    stamp_path: str = ""  # none if its type has no stamp
    stamped: bool = True  # false if its stamps were too coarse to order its messages
    skew: float = 0.0  # seconds by which its stamps run ahead of the lead source's
    by_stamp: bool = True  # it shared the lead source's clock
    spacing: float = 0.0  # its shortest usual gap; read only where `steady` is None
    hold: float | None = None  # seconds between its messages beyond which one is missing
    joint_hold: float | None = None  # the same for its slowest joint
    freeze: FreezeLimits = FreezeLimits()
    steady: bool | None = None  # it measures at a fixed pace; None in format 1
    cut: float | None = None  # seconds after a frame up to which its samples count; see `pairing`
    trajectory: bool = False  # its messages are `JointTrajectory`, read as a moving setpoint

    @property
    def is_steady(self) -> bool:
        """`steady`, or for format 1 whether its gaps hardly varied."""
        if self.steady is not None:
            return self.steady
        return self.spacing * self.rate > 0.5 or (self.hold or inf) * self.rate < 1.3

    @property
    def fixed_cut(self) -> float | None:
        """`cut`, which for the bridge's topics is known: an action has its state's stamp."""
        return 0.5 / self.rate if self.steady is None and self.topic == GYM_ACTION else self.cut


class Pace(_Stored):
    """How the lead source's messages become steps."""

    lead: int = 0  # index of the state source whose messages are the steps
    stride: float = Field(default=1.0, ge=1)  # messages a step
    stamp_gap: float | None = None  # seconds between messages beyond which a message is missing
    arrival_gap: float | None = None  # stored by earlier releases, and not read
    burst: float | None = None  # messages by which stamps may run early before input is thinned


class Layout(_Stored):
    """The signals of a model, in the order of the columns of its transitions."""

    state_names: tuple[Shown, ...]
    action_names: tuple[Shown, ...]
    discrete: bool
    rate: float = Field(gt=0)  # transitions a second
    sources: tuple[SourceLayout, ...]  # in the order of `Description.feeds`
    pace: Pace = Pace()
    state_encoding: Encoding = Encoding()
    action_encoding: Encoding = Encoding()
    # For each state, then each command: whether it is a velocity, and its *material* size, which
    # is the least speed (for other signals, the least change) that implies motion.
    velocities: tuple[bool, ...] = ()
    material: tuple[float, ...] = ()
    full_speed: float = 1.0  # what the driver's slider reads when it slows nothing

    @property
    def nullable(self) -> list[int]:
        """The columns of states + actions in which NaN is a value."""
        commands = (len(self.state_names) + i for i in self.action_encoding.nullable)
        return [*self.state_encoding.nullable, *commands]

    def position_of(self, joint: str) -> int | None:
        """Find the state that is a joint's measured `position`."""
        columns = [
            (selection.path, name)
            for source in self.sources
            for selection in source.selections
            for name in source.joints or [""] * (selection.length or 1)
        ][: len(self.state_names)]
        return columns.index(("position", joint)) if ("position", joint) in columns else None

    @cached_property
    def _encoders(self) -> tuple[Encoder, Encoder]:
        return (
            Encoder(self.state_names, self.state_encoding),
            Encoder(self.action_names, self.action_encoding),
        )

    @property
    def state_features(self) -> tuple[str, ...]:
        """The signal behind each column of `encode_states`."""
        return self._encoders[0].features

    @property
    def action_features(self) -> tuple[str, ...]:
        """The signal behind each column of `encode_actions`."""
        return self._encoders[1].features

    def encode_states(self, states: Floats) -> Floats:
        """Map raw (..., states) to features; plain signals are returned as they are."""
        return self._encoders[0](states)

    def encode_actions(self, actions: Floats) -> Floats:
        """Map raw (..., actions) to features; plain signals are returned as they are."""
        return self._encoders[1](actions)


def gym_layout(
    state_names: Sequence[str], action_names: Sequence[str], discrete: bool, rate: float
) -> Layout:
    """Lay out the Gymnasium bridge's topics."""
    widths = {GYM_STATE: len(state_names), GYM_ACTION: len(action_names)}
    sources = tuple(
        SourceLayout(
            topic=topic,
            message_type=_GYM_TYPE,
            selections=(Selection(path="data", length=width),),
            width=width,
            stamp_path="header.stamp",
            rate=rate,
            timeout=max(1.0, 4 / rate),
            hold=0.75 / rate,
            freeze=FreezeLimits(usual=0.0 if topic == GYM_STATE else None),
        )
        for topic, width in widths.items()
        if width
    )
    return Layout(
        state_names=tuple(state_names),
        action_names=tuple(action_names),
        discrete=discrete,
        rate=rate,
        sources=sources,
        pace=Pace(stamp_gap=1.75 / rate),
        # Count every signal as a velocity, so that any repeated state is a frozen simulator.
        velocities=(True,) * sum(widths.values()),
        material=(0.0,) * sum(widths.values()),
    )
