"""The parts of a robot description: a source of signals, and a condition for monitoring."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    StringConstraints,
    field_validator,
    model_validator,
)

from ood_monitor.errors import printable
from ood_monitor.robot.field_paths import parse_path
from ood_monitor.robot.sizes import MAX_MAGNITUDE, MAX_SIGNALS

TABLE = "table"  # the key of a source of columns that names no `file`


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _checked_path(path: str) -> str:
    parse_path(path)
    return path


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def refuse_repeats(items: Iterable[str], key: str) -> None:
    """Raise ValueError if an item comes twice."""
    for item, count in Counter(items).items():
        if count > 1:
            raise ValueError(f"`{item}` is listed twice in `{key}`")


T = TypeVar("T")
Many = Annotated[tuple[T, ...], BeforeValidator(_as_list), Field(max_length=MAX_SIGNALS)]
Word = Annotated[T, BeforeValidator(_lower)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
Shown = Annotated[str, AfterValidator(printable)]  # a name that is safe to print
FieldPath = Annotated[Name, AfterValidator(_checked_path)]
Seconds = Annotated[float, Field(gt=0, le=3600)]


class Section(BaseModel):
    """An immutable map of known keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        keys = ", ".join(cls.model_fields)
        if isinstance(given, cls):
            return given
        if not isinstance(given, dict):
            raise ValueError(f"expected `key: value` lines. The keys here are: {keys}")
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key `{key}`. The keys here are: {keys}")
        return given


class Feed(Section):
    """A topic or table, and how its messages are timed."""

    topic: Name | None = None
    file: Name | None = None  # such as `imu_*.csv`; files of one run match in the `*`
    clock: Word[Literal["auto", "stamp", "arrival"]] = "auto"
    timeout: Seconds | None = None
    sparse: bool = False  # of a table: only the rows that fill its columns are its samples

    @property
    def cells(self) -> tuple[str, ...]:
        """The columns of a table that this reads."""
        return ()

    @property
    def key(self) -> str:
        """The `Message.topic` that feeds this."""
        origin = self.topic or self.file or TABLE
        return f"{origin}:{self.cells[0]}" if self.sparse and self.cells else origin

    @model_validator(mode="after")
    def _one_origin(self) -> "Feed":
        if self.topic and self.file:
            raise ValueError("give `topic` for a bag or `file` for a table, not both")
        if self.topic and self.sparse:
            raise ValueError("`sparse` is for columns of a table")
        if self.file and self.file.count("*") != 1:
            raise ValueError("`file` needs one `*` for the run's name, as in `imu_*.csv`")
        return self


class Source(Feed):
    """Signals taken from one topic or table."""

    joints: Many[Name] = ()
    fields: Many[FieldPath] = ()
    columns: Many[Name] = ()
    names: Many[Name] = ()
    scale: Many[FiniteFloat] = ()  # multiplies what is read: one number, or one for each signal
    velocities: Many[Name] = ()  # signals that are zero at rest
    angles: Many[Name] = ()
    angle_unit: Word[Literal["rad", "deg"]] = "rad"
    quaternions: Many[Many[Name]] = ()
    ignore_heading: bool = False  # of its quaternions: only their tilt is watched
    allow_nan: bool | Many[Name] = Field(default=False, union_mode="left_to_right")
    idle: Literal["hold"] | tuple[float, ...] | None = None
    discrete: bool = False

    @property
    def cells(self) -> tuple[str, ...]:
        """The columns of a table that this reads."""
        return self.columns

    @field_validator("idle", mode="before")
    @classmethod
    def _idle_values(cls, given: Any) -> Any:
        if given is None or _lower(given) == "hold":
            return _lower(given)
        with suppress(ValueError):
            values = tuple(float(str(x).lower().replace(".nan", "nan")) for x in _as_list(given))
            if values and not any(abs(value) >= MAX_MAGNITUDE for value in values):
                return values
        raise ValueError("give one number, a number for each signal, or `hold`")

    @model_validator(mode="after")
    def _selects_something(self) -> "Source":
        if self.columns and (self.topic or self.fields or self.joints):
            raise ValueError("give `topic` and `fields` for a bag, or `columns` for a table")
        if not self.columns and not (self.topic and self.fields):
            raise ValueError("a source needs `topic` and `fields`, or `columns` for a table")
        for key in ("joints", "fields", "columns", "names"):
            refuse_repeats(getattr(self, key), key)
        return self


class Value(Feed):
    """One field of a topic, or one column of a table. It may be text."""

    field: FieldPath | None = None
    column: Name | None = None

    @property
    def cells(self) -> tuple[str, ...]:
        """The columns of a table that this reads."""
        return (self.column,) if self.column else ()

    @model_validator(mode="after")
    def _selects_one(self) -> "Value":
        if bool(self.topic) != bool(self.field) or bool(self.field) == bool(self.column):
            raise ValueError("give `topic` and `field` for a bag, or `column` for a table")
        return self


class Mode(Value):
    """Says which of a model's accepted conditions holds."""


class Condition(Value):
    """When to monitor: one value, and a test of it."""

    above: FiniteFloat | None = None
    below: FiniteFloat | None = None
    equals: Many[Annotated[str, BeforeValidator(str)]] = ()  # any of these: numbers, text, true
    idle: Word[Literal["hold"]] | None = None

    @model_validator(mode="after")
    def _tests_something(self) -> "Condition":
        if bool(self.equals) == (self.above is not None or self.below is not None):
            raise ValueError("give `equals`, or else `above`, `below` or both")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError(f"no value is above {self.above:g} and below {self.below:g}")
        return self
