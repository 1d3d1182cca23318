"""A proposed description with its reasons, and the commented YAML that shows both."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import yaml

from ood_monitor.proposal.evidence import Findings

Role = Literal["state", "action"]
_WIDTH = 100
_FASTEST = 200  # Hz; over a shorter step, noise hides the motion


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
            keys["angles"] = findings.angles
            entry.comments.append("The `angles` wrap around in this recording.")
        if findings.nullable:
            keys["allow_nan"] = findings.nullable
            entry.comments.append("`allow_nan`: often NaN or blank here, so that is no fault.")
        return entry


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
            self.remarks.append(f"Left out of {origin}: {listing(names)} ({reason}).")

    def choose_rate(self, given: float | None) -> None:
        """Take every message of the first state source, or every n-th of a very fast one."""
        lead = self.chosen("state")[0].rate
        stride = math.ceil(lead / (1.1 * _FASTEST))
        rate = float(f"{lead / stride:.3g}")
        rate = round(rate) if abs(rate - round(rate)) <= 0.006 * rate else rate
        reason = f"Transitions a second. The first state source runs at {lead:.4g} Hz."
        self.settings = {"rate": (given or rate, reason), **self.settings}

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


def listing(names: Sequence[str], most: int = 12) -> str:
    """Join names, and count those past `most`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" * (len(names) > most))


def _comments(texts: Iterable[str], indent: str = "") -> Iterator[str]:
    for text in texts:
        # A name from a recording must not end the comment.
        printable = "".join(char if char.isprintable() else " " for char in text)
        for line in textwrap.wrap(printable, _WIDTH - 4, break_on_hyphens=False):
            yield f"{indent}# {line}"


def _source(entry: Entry) -> list[str]:
    lines = [line for key, value in entry.keys.items() for line in _yaml(key, value, "    ")]
    return [f"  - {lines[0].lstrip()}", *lines[1:]]


def _yaml(key: str, value: Any, indent: str) -> list[str]:
    flow = None if isinstance(value, list) else False
    text = yaml.safe_dump({key: value}, default_flow_style=flow, width=70, allow_unicode=True)
    return [f"{indent}{line}" for line in text.splitlines()]
