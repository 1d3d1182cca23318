"""marks.yaml: which stretches were faults, and which were fine. `review` or a person writes it."""

import fcntl
import math
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from ood_monitor.analysis.stretches import Stretch
from ood_monitor.errors import MonitorError
from ood_monitor.files import atomic_output
from ood_monitor.recordings.sources import Recording, find_recordings
from ood_monitor.robot.plain_yaml import read_yaml
from ood_monitor.robot.schema import Section, Word

EARLY = 0.5  # seconds by which a typed time may be off

_SIZE = 8  # times that of a robot description: some 15,000 marks
_EXAMPLE = "- {recording: day1@5, mark: fault, start: 3.2, end: 5.0}"
_Time = Annotated[
    float, Field(ge=0, allow_inf_nan=False), BeforeValidator(lambda x: str(x).rstrip(" s"))
]


class Mark(Section):
    """A person's word on a recording, or on some seconds of it."""

    recording: str = Field(min_length=1)
    mark: Word[Literal["fault", "fine"]]
    start: _Time | None = None
    end: _Time | None = None
    note: str = Field(default="", max_length=2000)

    @property
    def span(self) -> tuple[float, float]:
        """Its first and last second."""
        return self.start or 0.0, math.inf if self.end is None else self.end

    @property
    def whole(self) -> bool:
        """Whether it is about all of the recording."""
        return self.start is None and self.end is None

    def holds(self, time: float) -> bool:
        """Say whether that moment is marked."""
        return self.span[0] - EARLY <= time <= self.span[1] + EARLY

    @model_validator(mode="after")
    def _in_order(self) -> "Mark":
        if self.span[0] > self.span[1]:
            raise ValueError("`start` must be before `end`")
        return self


def mark_of(stretch: Stretch, marks: Sequence[Mark]) -> Mark | None:
    """Return what a stretch is: a fault if any stop of it is, and fine only if all are."""
    held = [[mark for mark in marks if mark.holds(stop.time)] for stop in stretch.stops]
    found = sorted((mark for each in held for mark in each), key=lambda x: (x.mark, x.whole))
    return found[0] if found and (found[0].mark == "fault" or all(held)) else None


def read_marks(path: Path) -> list[Mark]:
    """Read a file of marks."""
    try:
        return _parse(path.read_bytes())
    except OSError as error:
        raise MonitorError(f"{path}: {error.strerror}. `ood-monitor review` writes it.") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(
            f"mark {x + 1}: " if isinstance(x, int) else f"`{x}`: " for x in first["loc"]
        )
        problem = place + first["msg"].removeprefix("Value error, ")
    except ValueError as error:
        problem = str(error)
    raise MonitorError(f"{path}: {problem}. Write each mark as: {_EXAMPLE}")


def _parse(text: bytes) -> list[Mark]:
    if found := re.search(rb"(?i)[{,]\s*(start|end):\s*\d+,\d+", text):  # YAML would drop the rest
        raise ValueError(f"`{found[1].decode()}` needs a decimal point, not a comma")
    given: Any = read_yaml(text, scale=_SIZE) or []
    given = given.get("marks", [given]) if isinstance(given, dict) else given
    return TypeAdapter(list[Mark]).validate_python(given)


def change_marks(path: Path, change: Callable[[list[Mark]], list[Mark]]) -> None:
    """Apply `change` to the marks as they are on disk now, and keep what was typed around them."""
    path = path.resolve()
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # against other tabs, and other reviews
        old, text = (read_marks(path), path.read_bytes()) if path.exists() else ([], b"")
        new = change(old)
        choices = [b"".join(map(_line, new))]
        with suppress(ValueError):  # only a plain list can be edited in place
            choices.append(_edited(text, old, new))
        with atomic_output(path) as draft:
            draft.write_bytes(choices[-1])
    finally:
        os.close(folder)


def _edited(text: bytes, old: list[Mark], new: list[Mark]) -> bytes:
    head, *entries = re.split(rb"(?m)^(?=-\s)", text.rstrip(b"\n") + b"\n" * bool(text))
    kept = set(new)
    parts = [
        entry if mark in kept else b"".join(re.findall(rb"(?m)^\s*#.*\n", entry))
        for mark, entry in zip(old, entries, strict=True)
    ]
    edited = b"".join([head, *parts, *map(_line, kept - set(old))])
    if set(_parse(edited)) != kept:
        raise ValueError("the edit would change the meaning")
    return edited


def _line(mark: Mark) -> bytes:
    fields = mark.model_dump(exclude_defaults=True)
    style: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": math.inf}
    return str(yaml.safe_dump([fields], default_flow_style=None, **style)).encode()


class Names:
    """Tells which of some recordings a name in a file of marks means."""

    def __init__(self, recordings: Sequence[Recording], file: Path) -> None:
        self._file, self._home = file, file.resolve().parent
        self._known = {each.path.resolve(): str(each.path) for each in recordings}
        self._above = {folder for each in recordings for folder in each.path.absolute().parents}
        self._found: dict[str, list[str]] = {}

    def name(self, recording: str) -> str:
        """Name a recording from the file's folder, so that both can move together."""
        path = Path(recording).absolute()
        return str(path.relative_to(self._home) if path.is_relative_to(self._home) else path)

    def find(self, name: str) -> list[str]:
        """Return none if the name is of other recordings, and refuse one that is of nothing."""
        if name not in self._found:
            self._found[name] = self._find(Path(name.strip()).expanduser())
        return self._found[name]

    def assign(self, marks: Sequence[Mark]) -> dict[str, list[Mark]]:
        """Return each recording's marks."""
        assigned: dict[str, list[Mark]] = {name: [] for name in self._known.values()}
        for mark in marks:
            for recording in self.find(mark.recording):
                assigned[recording].append(mark)
        return assigned

    def _find(self, name: Path) -> list[str]:
        base = re.sub(r"/?@[\d,-]+$", "", str(name))
        for roots in ({self._home}, {Path.cwd()}, self._above):
            paths = {
                (x / name).resolve() for x in roots if (x / base).exists() or (x / name).exists()
            }
            if len(paths) > 1:
                listed = " or ".join(map(str, sorted(paths)[:2]))
                raise MonitorError(f"{self._file}: `{name}` may be {listed}. Give its folder too.")
            if paths <= self._known.keys() and paths:
                return [self._known[paths.pop()]]
            if (found := paths and find_recordings(paths)) and not found[0].problem:
                return [known for x in found if (known := self._known.get(x.path.resolve()))]
        example = self.name(next(iter(self._known.values())))
        raise MonitorError(
            f"{self._file}: there is no recording `{name}`. Correct or remove that mark. "
            f"A name looks like {example}."
        )
