"""robot.yaml: which signals are the robot's state, and which its commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from ood_monitor.errors import MonitorError
from ood_monitor.robot.field_paths import parse_path
from ood_monitor.robot.limits import Limit
from ood_monitor.robot.plain_yaml import read_yaml
from ood_monitor.robot.schema import (
    Condition,
    Feed,
    Many,
    Mode,
    Name,
    Section,
    Source,
    Value,
    Word,
    refuse_repeats,
)
from ood_monitor.robot.sizes import MAX_DESCRIPTION_BYTES, MAX_RATE, MAX_SIGNALS, MAX_SOURCES

GYM_STATE = "/gym/state"
GYM_ACTION = "/gym/action"

UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


class Description(Section):
    """A robot description. `episode` and `no_transition` are read from the first state source."""

    rate: float | None = Field(default=None, gt=0, le=MAX_RATE)
    time_column: Many[Name] = Field(default=(), max_length=2)  # of two, the first is in seconds
    time_unit: Word[Literal["s", "ms", "us", "ns"]] = "s"
    label_column: Many[Name] = ()  # says which sensor or signal a row belongs to
    state: Many[Source]
    action: Many[Source] = ()
    monitor_when: Condition | None = None
    mode: Mode | None = None
    speed_scale: Value | None = None  # a driver's speed slider
    limits: Many[Limit] = ()
    episode: Name | None = None
    no_transition: Name | None = None

    @property
    def feeds(self) -> tuple[Source | Condition, ...]:
        """The state sources, the action sources, then the condition."""
        return (*self.state, *self.action, *filter(None, [self.monitor_when]))

    @property
    def inputs(self) -> tuple[Feed, ...]:
        """Everything that is read: the feeds, then the mode and slider, which may stay silent."""
        return (*self.feeds, *filter(None, [self.mode, self.speed_scale]))

    @property
    def topics(self) -> tuple[str, ...]:
        """Every topic that is read or, for tables, every key."""
        return tuple(dict.fromkeys(feed.key for feed in self.inputs))

    @property
    def files(self) -> tuple[str, ...]:
        """The patterns of a run's files; none if a run is one recording."""
        return tuple(dict.fromkeys(feed.file for feed in self.inputs if feed.file))

    @property
    def tabular(self) -> bool:
        """Whether this describes columns of tables."""
        return self.state[0].topic is None

    @property
    def time_scale(self) -> float:
        """Seconds in one unit of the time column."""
        return UNITS[self.time_unit]

    def columns(self, key: str) -> tuple[str, ...]:
        """List the columns that rows of the table `key` must hold, time aside."""
        wanted = [column for feed in self.inputs if feed.key == key for column in feed.cells]
        if key == self.state[0].key:
            wanted.extend(filter(None, (self.episode, self.no_transition)))
        return tuple(dict.fromkeys(wanted))

    @field_validator("state", "action", "monitor_when", "mode", "speed_scale")
    @classmethod
    def _labelled_rows_are_sparse(cls, given: Any, info: ValidationInfo) -> Any:
        if not (given and info.data.get("label_column")):
            return given
        if isinstance(given, tuple):
            return tuple(feed.model_copy(update={"sparse": True}) for feed in given)
        return given.model_copy(update={"sparse": True})

    @model_validator(mode="after")
    def _within_limits(self) -> "Description":
        if not self.state:
            raise ValueError("`state` needs at least one source")
        if len(self.feeds) > MAX_SOURCES:
            raise ValueError(f"a description has at most {MAX_SOURCES} sources")
        sources = (*self.state, *self.action)
        least = sum(len(s.columns) + len(s.fields) * (len(s.joints) or 1) for s in sources)
        if least > MAX_SIGNALS:
            raise ValueError(f"a description selects at most {MAX_SIGNALS} signals")
        return self

    @model_validator(mode="after")
    def _roles_fit(self) -> "Description":
        if self.state[0].idle is not None:
            raise ValueError("the first state source sets the pace, so it cannot have `idle`")
        if any(source.discrete for source in self.state):
            raise ValueError("`discrete` is for an action, not a state")
        if any(source.discrete for source in self.action) and len(self.action) > 1:
            raise ValueError("a `discrete` action must be the only action source")
        refuse_repeats((name for source in self.state for name in source.names), "names")
        refuse_repeats((name for source in self.action for name in source.names), "names")
        return self

    @model_validator(mode="after")
    def _one_kind_of_input(self) -> "Description":
        if len({feed.topic is None for feed in self.inputs}) > 1:
            raise ValueError("sources are all topics or all table columns, not a mixture")
        if len({feed.file is None for feed in self.inputs}) > 1:
            raise ValueError("once one source names its `file`, every source must")
        if self.tabular and not (self.time_column or self.rate):
            raise ValueError("a table needs `time_column`, or `rate` if it has no times")
        if not self.tabular:
            for key in ("time_column", "label_column"):
                if getattr(self, key):
                    raise ValueError(f"`{key}` is for tables, and these sources are topics")
            for path in filter(None, (self.episode, self.no_transition)):
                parse_path(path)
        return self


def load_description(path: Path | str) -> Description:
    """Read a robot.yaml."""
    try:
        with Path(path).open("rb") as file:
            text = file.read(MAX_DESCRIPTION_BYTES + 1)
    except OSError as error:
        raise MonitorError(
            f"{path}: cannot read the robot description ({error.strerror}). "
            "`ood-monitor init RECORDING -o robot.yaml` writes one."
        ) from error
    return parse_description(text, str(path))


def parse_description(text: str | bytes, origin: str = "robot.yaml") -> Description:
    """Read a description from YAML text; errors name `origin`."""
    try:
        return Description.model_validate(read_yaml(text) or {})
    except ValidationError as error:
        raise MonitorError(f"{origin}: {_first_problem(error)}.") from error
    except ValueError as error:
        raise MonitorError(f"{origin}: {error}.") from error


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ", ".join(
        f"entry {part + 1}" if isinstance(part, int) else f"`{part}`" for part in problem["loc"]
    )
    if problem["type"] == "missing":
        return f"{place} is missing. `ood-monitor init RECORDING -o robot.yaml` proposes it"
    text = problem["msg"].removeprefix("Value error, ")
    if problem["type"] != "value_error" and isinstance(problem["input"], str):
        text += f", not `{problem['input'][:60]}`"
    return f"{place}: {text}" if place else text


def dump_description(description: Description) -> str:
    """Write a description as YAML that reads back the same."""
    given = _with_lists(description.model_dump(exclude_defaults=True))
    if len(description.time_column) == 1:
        (given["time_column"],) = description.time_column
    return yaml.safe_dump(given, sort_keys=False, default_flow_style=None, allow_unicode=True)


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_lists(item) for key, item in value.items()}
    return list(map(_with_lists, value)) if isinstance(value, tuple) else value


def gym_description(
    state_names: Sequence[str], action_names: Sequence[str], discrete: bool, rate: float
) -> Description:
    """Describe the Gymnasium bridge's topics."""
    vector = {"fields": ["data"], "clock": "stamp"}
    action = {"topic": GYM_ACTION, "names": list(action_names), "discrete": discrete, **vector}
    given = {
        "rate": rate,
        "state": [{"topic": GYM_STATE, "names": list(state_names), **vector}],
        "action": [action] if len(action_names) else [],
        "episode": "episode",
        "no_transition": "no_transition",
    }
    return _built(given)


def columns_description(
    state_names: Sequence[str], action_names: Sequence[str], discrete: bool, rate: float
) -> Description:
    """Describe a data set that has a row for each step."""
    action = [{"columns": list(action_names), "discrete": discrete}] if action_names else []
    return _built({"rate": rate, "state": [{"columns": list(state_names)}], "action": action})


def _built(given: dict[str, Any]) -> Description:
    try:
        return Description.model_validate(given)
    except ValidationError as error:
        raise MonitorError(f"This recording cannot be used: {_first_problem(error)}.") from error
