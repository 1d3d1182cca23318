"""Faults as data, and the text that describes one: `gain:leg=0.7,ramp=500`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ood_monitor.errors import MonitorError
from ood_monitor.sim.environments import Environment

LARGEST = 1e6
LONGEST_DELAY = 1000  # steps
LONGEST_LATENCY = 1.0  # seconds


@dataclass(frozen=True)
class Effect:
    """One change to the robot."""

    kind: str  # a word of the grammar, or the name of one of the environment's parameters
    index: int | None = None  # the actuator or sensor; None for all of them
    value: float = 0.0
    upper: float | None = None  # a gain is drawn from value..upper, each step and actuator


@dataclass(frozen=True)
class Fault:
    """Effects that start together."""

    text: str
    effects: tuple[Effect, ...]
    ramp: int = 1  # steps to reach full strength
    duration: float = math.inf  # steps

    def __str__(self) -> str:
        return self.text

    def strength(self, age: int) -> float:
        """Return how much of the fault acts, 0 to 1, `age` steps after its first step."""
        return min(1.0, (age + 1) / self.ramp) if 0 <= age < self.duration else 0.0


class _Word(NamedTuple):
    usage: str
    target: str = ""  # "actuator" or "sensor"
    needs_target: bool = False
    low: float | None = 0.0  # None: it takes no value
    high: float = LARGEST
    whole: bool = False


_WORDS = {
    "gain": _Word("gain[:ACTUATOR]=FACTOR or LOW..HIGH", "actuator", low=-LARGEST),
    "dead": _Word("dead[:ACTUATOR]", "actuator", low=None),
    "action_noise": _Word("action_noise=SHARE", high=1.0),
    "delay": _Word("delay=STEPS", low=1, high=LONGEST_DELAY, whole=True),
    "noise": _Word("noise[:SENSOR]=SIGMA", "sensor"),
    "bias": _Word("bias:SENSOR=OFFSET", "sensor", needs_target=True, low=-LARGEST),
    "stuck": _Word("stuck:SENSOR", "sensor", needs_target=True, low=None),
    "push": _Word("push=NEWTONS", low=-LARGEST),
    "ramp": _Word("ramp=STEPS", low=1, high=1e9, whole=True),
    "for": _Word("for=STEPS", low=1, high=1e9, whole=True),
}
_SERVO_WORDS = {
    "jam": _Word("jam[:ACTUATOR]", "actuator", low=None),
    "offset": _Word("offset:ACTUATOR=RADIANS", "actuator", needs_target=True, low=-LARGEST),
}
_TIMING = ("ramp", "for")
_TERM = re.compile(r"(?P<kind>[^:=]*)(?::(?P<target>[^=]*))?(?:=(?P<value>.*))?", re.DOTALL)


def parse_fault(text: str, environment: Environment) -> Fault:
    """Read comma-separated terms of the form `KIND[:TARGET][=VALUE]`."""
    try:
        terms = [_parse_term(term, environment) for term in text.lower().split(",") if term.strip()]
        if len({(term.kind, term.index) for term in terms}) < len(terms):
            raise ValueError("it sets the same thing twice. Keep one of the two")
        effects = tuple(term for term in terms if term.kind not in _TIMING)
        if not effects:
            raise ValueError(f"it changes nothing. {_available(environment)}")
    except ValueError as error:
        raise MonitorError(f"Fault `{text}`: {error}.") from error
    timing = {term.kind: term.value for term in terms if term.kind in _TIMING}
    return Fault(text, effects, int(timing.get("ramp", 1)), timing.get("for", math.inf))


def altered(environment: Environment, text: str) -> Environment:
    """Return a robot that is built differently, such as `mass=1.05,latency=0.006`.

    A fault then acts on top of these values.
    """
    change = parse_fault(text, environment)
    values = {effect.kind: effect.value for effect in change.effects}
    if values.keys() - environment.parameters.keys() or change != Fault(text, change.effects):
        raise MonitorError(
            f"`{text}`: only parameters can be set for a whole run. Give any of "
            f"{_parameters(environment)}; the rest are faults."
        )
    return replace(environment, parameters={**environment.parameters, **values})


def _parse_term(term: str, environment: Environment) -> Effect:
    match = _TERM.match(term)
    assert match  # every part of the pattern is optional
    kind, target, value = (part.strip() for part in match.groups(""))
    kind = kind.replace("-", "_")
    word = _look_up(kind, environment)
    if (
        (target and not word.target)
        or (word.low is None) == bool(value)
        or (".." in value and kind != "gain")
    ):
        raise ValueError(f"write `{word.usage}`")
    index = None
    if target or word.needs_target:
        names = environment.state_names if word.target == "sensor" else environment.actuators
        index = _find(target, names, word.target)
    if word.low is None:
        return Effect("gain" if kind == "dead" else kind, index)
    ends = sorted(_number(end, kind, word) for end in value.split("..", 1))
    return Effect(kind, index, *ends)


def _look_up(kind: str, environment: Environment) -> _Word:
    if word := _words(environment).get(kind):
        return word
    if kind in environment.parameters:
        divisor = kind.endswith(("mass", "length"))
        low = -LARGEST if kind.startswith("imu_") else 0.001 if divisor else 0.0
        return _Word(
            f"{kind}=VALUE", low=low, high=LONGEST_LATENCY if kind == "latency" else LARGEST
        )
    raise ValueError(f"{environment.name} has no fault `{kind}`. {_available(environment)}")


def _words(environment: Environment) -> dict[str, _Word]:
    return {**_WORDS, **_SERVO_WORDS} if environment.servos else _WORDS


def _parameters(environment: Environment) -> str:
    return ", ".join(f"{name}={value:g}" for name, value in environment.parameters.items())


def _available(environment: Environment) -> str:
    words = "; ".join(word.usage for word in _words(environment).values())
    values = _parameters(environment)
    return f"Join any of these with commas: {words}; or a new value for a parameter ({values})"


def _find(target: str, names: Sequence[str], noun: str) -> int:
    if target in names:
        return names.index(target)
    if target.isdecimal() and int(target) < len(names):
        return int(target)
    problem = f"there is no {noun} `{target}`" if target else f"it names no {noun}"
    raise ValueError(f"{problem}. After `:`, give an index from 0 or one of: {', '.join(names)}")


def _number(text: str, kind: str, word: _Word) -> float:
    assert word.low is not None
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not word.low <= value <= word.high or (word.whole and not value.is_integer()):
        number = "a whole number" if word.whole else "a number"
        span = f"from {word.low:,.10g} to {word.high:,.10g}"
        raise ValueError(f"`{kind}` takes {number} {span}, not `{text}`")
    return value
