"""A proposed description with its reasons, and the commented YAML that shows both."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, TypeVar

import yaml

from ood_monitor.errors import printable
from ood_monitor.proposal.behaviour import Signal

Role = Literal["state", "action"]
T = TypeVar("T")
_WIDTH = 100


@dataclass(eq=False)
class Group:
    """Signals that arrive together and have one role: the makings of a source."""

    origin: str  # a topic, or a table's name
    keys: dict[str, Any]  # of robot.yaml
    signals: dict[str, Signal]  # by column, by field, or as JOINT.FIELD
    rate: float  # messages a second
    role: Role | None  # by its type or its name
    kind: str = ""  # the message type, less its package
    joints: Sequence[str] = ()
    side: str = ""  # the start of the paths of the joints' fields, such as `feedback.`
    comments: list[str] = field(default_factory=list)
    doubt: str = ""  # why it is only a candidate
    lacking: str = ""  # a recording that does not have it
    leads: bool = False  # it is an arm that a person moves
    whole: bool = False  # it is a policy's vector, from which nothing may be missing

    def add(self, keys: dict[str, Any], reason: str) -> None:
        """Add those of `keys` that have a value, and say why."""
        given = {key: value for key, value in keys.items() if value not in (None, [])}
        self.keys = self.keys | given
        self.comments = self.comments + [reason] * bool(given and reason)


@dataclass
class Draft:
    """The first state among `sources` sets the pace. One with a `doubt` is commented out."""

    sources: list[Group] = field(default_factory=list)
    settings: dict[str, tuple[Any, str]] = field(default_factory=dict)  # key: value and reason
    remarks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # remarks that `train` repeats

    def chosen(self, role: Role) -> list[Group]:
        """Return the sources of one role."""
        return [each for each in self.sources if each.role == role and not each.doubt]

    def leave_out(self, origin: str, names: Sequence[str], reason: str) -> None:
        """Name all of `names` as left out, if there are any."""
        if names:
            self.remarks.append(f"Left out of {origin}: {', '.join(ranges(names))} ({reason}).")

    def render(self, heading: str) -> str:
        """Write it as YAML."""
        lines = [*_comments([heading, *self.notes]), ""]
        for key, (value, reason) in self.settings.items():
            lines += [*_comments([reason]), *_yaml(key, value, "")]
        for role, meaning in (("state", "measures"), ("action", "is told to do")):
            lines += ["", f"# What the robot {meaning}.", f"{role}:"]
            own = (each for each in self.sources if each.role == role)
            for each in sorted(own, key=lambda each: bool(each.doubt)):
                first, *rest = (x for item in each.keys.items() for x in _yaml(*item, "  "))
                said = (
                    [f"Candidate. {each.comments[0]} {each.doubt}"] if each.doubt else each.comments
                )
                lines += _comments(said, "  ")
                lines += [f"  {'# ' * bool(each.doubt)}{x}" for x in (f"- {first[2:]}", *rest)]
        return "\n".join([*lines, "", *_comments(self.remarks), ""]).rstrip() + "\n"


def spread(items: Sequence[T], most: int) -> list[T]:
    """Pick evenly from first to last."""
    count = min(most, len(items))
    return [items[round(i * (len(items) - 1) / max(count - 1, 1))] for i in range(count)]


def ranges(names: Sequence[str]) -> Iterator[str]:
    """Write neighbouring elements of an array as `data[4:12]`."""
    parts = [re.split(r"\[(\d+)\]", name, maxsplit=1) for name in names]
    keys = [(p[0], int(p[1]) - i, p[2]) if p[1:] else ("", i, None) for i, p in enumerate(parts)]
    for (before, shift, after), group in groupby(range(len(names)), keys.__getitem__):
        first, *rest = group
        yield f"{before}[{first + shift}:{rest[-1] + shift + 1}]{after}" if rest else names[first]


def _comments(texts: Iterable[str], indent: str = "") -> Iterator[str]:
    for text in texts:
        whole_words: dict[str, Any] = {"break_on_hyphens": False, "break_long_words": False}
        for line in textwrap.wrap(printable(text), _WIDTH - 4, **whole_words):
            yield f"{indent}# {line}"


def _yaml(key: str, value: Any, indent: str) -> list[str]:
    flow = None if isinstance(value, list | dict) else False
    text = yaml.safe_dump({key: value}, default_flow_style=flow, width=70, allow_unicode=True)
    return [f"{indent}{line}" for line in text.splitlines()]
