"""A proposed description with its reasons, and the commented YAML that shows both."""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

import yaml

from ood_monitor.errors import printable
from ood_monitor.proposal.judge import Findings

Role = Literal["state", "action"]
_WIDTH = 100
FASTEST = 200  # Hz; over a shorter step, noise hides the motion


@dataclass
class Entry:
    """One source."""

    role: Role
    keys: dict[str, Any]
    rate: float  # messages a second
    comments: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, role: Role, keys: dict[str, Any], rate: float, findings: Findings) -> "Entry":
        """Add to `keys` what the kept signals need."""
        entry = cls(role, keys, rate)
        if findings.angles:
            unit = {"angle_unit": "deg"} if findings.degrees else {}
            entry.add({"angles": findings.angles, **unit}, "The `angles` wrap around.")
        if fours := findings.quaternions:
            entry.add(
                {"quaternions": list(map(_shortened, fours))}, "The `quaternions` have unit norm."
            )
        if fours and findings.upright:
            entry.add({"ignore_heading": True}, "Their tilt is watched, and not their heading.")
        if findings.nullable:
            reason = "`allow_nan`: often NaN or blank here, so that is no fault."
            entry.add({"allow_nan": findings.nullable}, reason)
        return entry

    def add(self, keys: dict[str, Any], reason: str) -> None:
        """Add keys, if there are any, and say why."""
        self.keys |= keys
        self.comments += [reason] if keys else []


@dataclass
class Draft:
    """The first state among `entries` sets the pace."""

    entries: list[Entry] = field(default_factory=list)
    candidates: list[Entry] = field(default_factory=list)  # written, but commented out
    settings: dict[str, tuple[Any, str]] = field(default_factory=dict)  # key: value and reason
    remarks: list[str] = field(default_factory=list)

    def chosen(self, role: Role) -> list[Entry]:
        """Return the sources of one role."""
        return [entry for entry in self.entries if entry.role == role]

    def note_left_out(self, origin: str, findings: Findings) -> None:
        """Say which signals are not used, and why."""
        for reason, names in findings.left_out.items():
            self.leave_out(origin, names, reason)

    def leave_out(self, origin: str, names: Sequence[str], reason: str) -> None:
        """Name all of `names` as left out, if there are any."""
        if names:
            self.remarks.append(f"Left out of {origin}: {', '.join(_ranges(names))} ({reason}).")

    def choose_rate(self, lead: float, given: float | None) -> None:
        """Take every message of the first state source, or every n-th of a very fast one."""
        stride = math.ceil(lead / (1.1 * FASTEST))
        rate = float(f"{lead / stride:.3g}")
        rate = round(rate) if abs(rate - round(rate)) <= 0.006 * rate else rate
        reason = f"Transitions a second. The first state source runs at {lead:.4g} Hz."
        self.settings = {"rate": (0, ""), **self.settings} | {"rate": (given or rate, reason)}

    def render(self, heading: Sequence[str]) -> str:
        """Write it as YAML."""
        lines = [*_comments(heading), ""]
        for key, (value, reason) in self.settings.items():
            lines += [*_comments([reason]), *_yaml(key, value, "")]
        for role, meaning in (("state", "measures"), ("action", "is told to do")):
            lines += ["", f"# What the robot {meaning}.", f"{role}:"]
            for entry in filter(lambda entry: entry.role == role, self.entries):
                lines += [*_comments(entry.comments, "  "), *_source(entry)]
            for entry in filter(lambda entry: entry.role == role, self.candidates):
                lines += _comments(["Candidate. " + " ".join(entry.comments)], "  ")
                lines += [f"  # {line[2:]}" for line in _source(entry)]
        return "\n".join([*lines, "", *_comments(self.remarks), ""]).rstrip() + "\n"


def _ranges(names: Sequence[str]) -> Iterator[str]:
    """Write three or more neighbouring elements of an array as `data[4:12]`."""
    parts = [re.split(r"\[(\d+)\]", name, maxsplit=1) for name in names]
    keys = [(p[0], int(p[1]) - i, p[2]) if p[1:] else ("", i, None) for i, p in enumerate(parts)]
    for (before, shift, after), group in groupby(range(len(names)), keys.__getitem__):
        if len(places := list(group)) > 2:
            yield f"{before}[{places[0] + shift}:{places[-1] + shift + 1}]{after}"
        else:
            yield from (names[place] for place in places)


def _shortened(wxyz: list[str]) -> str | list[str]:
    """Name a quaternion by its field where that gives the same order."""
    array, message = wxyz[0].removesuffix("[0]"), wxyz[0].removesuffix(".w")
    named = array.lower().endswith(("q", "quat", "quaternion"))
    if named and wxyz == [f"{array}[{index}]" for index in range(4)]:
        return array
    whole = message.endswith("orientation") and wxyz == [f"{message}.{axis}" for axis in "wxyz"]
    return message if whole else wxyz


def _comments(texts: Iterable[str], indent: str = "") -> Iterator[str]:
    for text in texts:
        whole_words: dict[str, Any] = {"break_on_hyphens": False, "break_long_words": False}
        for line in textwrap.wrap(printable(text), _WIDTH - 4, **whole_words):
            yield f"{indent}# {line}"


def _source(entry: Entry) -> list[str]:
    lines = [line for key, value in entry.keys.items() for line in _yaml(key, value, "    ")]
    return [f"  - {lines[0].lstrip()}", *lines[1:]]


def _yaml(key: str, value: Any, indent: str) -> list[str]:
    flow = None if isinstance(value, list) else False
    text = yaml.safe_dump({key: value}, default_flow_style=flow, width=70, allow_unicode=True)
    return [f"{indent}{line}" for line in text.splitlines()]
