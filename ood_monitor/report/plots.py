"""A recording's timeline and flagged stretches, as the pages' script reads them."""

import math
import re
from functools import cache
from typing import Any

import numpy as np

from ood_monitor.analysis.result import SETTLE, Result, Stop
from ood_monitor.analysis.stretches import Stretch, label, stopped, warned
from ood_monitor.model.folder import DESCRIPTION, SHIPPED, Model
from ood_monitor.report.html import numbers
from ood_monitor.robot.description import GYM_STATE

_SPANS = 2000  # shaded on one timeline
_LATER = 3  # further diagnoses on one card
_PLAIN = {("command", "measured", "expected"): ("sent", "what the motion implies")}
_SI = {  # by a word in a signal's name; ROS topics are in SI units (REP 103)
    "linear_acceleration": "m/s²",
    "linear": "m/s",
    "angular": "rad/s",
    "velocity": "rad/s or m/s",
    "effort": "N·m or N",
    "angle": "rad",
    "position": "rad or m",
}


def followers(model: Model) -> dict[str, str]:
    """Return the state that follows each command, where one does."""
    pairs = zip(model.layout.action_names, model.calibration["followers"], strict=True)
    return {name: model.layout.state_names[state] for name, state in pairs if state >= 0}


def unit_of(model: Model, signal: str) -> str:
    """Name a signal's unit, as far as the robot description tells it."""
    layout, topic = model.layout, model.description.state[0].topic
    signal = followers(model).get(signal, signal)
    for names, encoding in (
        (layout.state_names, layout.state_encoding),
        (layout.action_names, layout.action_encoding),
    ):
        if signal in names and (at := names.index(signal)) in encoding.angles:
            return "degrees" if at in encoding.degrees else "rad"
    # Arrays borrow the simulator's topics, and may be in any unit.
    si = model.files[DESCRIPTION] in _simulated() if topic == GYM_STATE else bool(topic)
    words = [word for word in _SI if si and re.search(f"(?<![a-z]){word}(?![a-z])", signal)]
    return _SI[words[0]] if words else "the recording's own unit"


@cache
def _simulated() -> set[bytes]:
    return {file.read_bytes() for file in SHIPPED.glob(f"*/{DESCRIPTION}")}


def timeline(result: Result, points: int, detectors: bool = True) -> dict[str, Any]:
    """Give the evidence and the scores in at most `points` bins, each with its highest value."""
    stretches = stopped(result)
    spans = [(each.first.time, each.end, "stop") for each in stretches][:_SPANS]
    spans += [(each.first.time, each.end, "warn") for each in warned(result)[:_SPANS]]
    page: dict[str, Any] = {
        "duration": max([result.duration, *(each.end for each in stretches)]),
        "spans": [(round(start, 3), round(end, 3), tone) for start, end, tone in spans],
    }
    if not (line := result.timeline):
        return page | {"time": [], "evidence": [], "scores": [[]]}
    times, evidence = np.maximum.accumulate(line.times), line.evidence.copy()
    # Hold the evidence up through a stretch, or each re-arming would look like a recovery.
    for each in (each for each in stretches if not each.of_input):
        until = max(each.end, each.stops[-1].time + SETTLE)
        first, last = np.searchsorted(times, (each.first.time, until))
        np.fmax(held := evidence[first : last + 1], held[:1], out=held)
    firsts = np.arange(0, len(times), math.ceil(len(times) / points))
    scores = np.fmax.reduceat(line.scores if detectors else line.scores[:, :1], firsts)
    return page | {
        "time": np.maximum.reduceat(times, firsts).round(3).tolist(),
        "evidence": numbers(np.fmax.reduceat(evidence, firsts)),
        "scores": list(map(numbers, scores.T)),
    }


def card(stretch: Stretch, model: Model, plots: int = 3) -> dict[str, Any]:
    """Describe a stretch. Its time, words and plots are all those of its first stop."""
    first, critical = stretch.first, stretch.critical
    course = [f"It began to show at {first.onset:.2f} s."] * (first.onset < first.time)
    if critical and critical is not first:
        course.append(f"It became critical at {critical.time:.2f} s.")
    if stretch.length:
        course.append(f"It lasted {stretch.length:,.1f} s.")
    later: dict[str, float] = {}
    for stop in stretch.stops:
        later.setdefault(label(stop), stop.time)
    if others := [f"{name} at {time:.2f} s" for name, time in list(later.items())[1:][:_LATER]]:
        course.append(f"Had the robot gone on, later stops would have said: {', '.join(others)}.")
    return {
        "title": label(first),
        "level": stretch.level,
        "onset": first.onset,
        "time": first.time,
        "end": stretch.end,
        "detail": first.detail,
        "course": " ".join(course),
        "suspects": _suspects(first, model, plots),
    }


def _suspects(stop: Stop, model: Model, most: int) -> list[dict[str, Any]]:
    if stop.suspect_times is None:
        return []
    times = np.maximum.accumulate(stop.suspect_times)
    # Enough rows before the onset to see what normal looks like, and no more.
    rows = max(round(model.layout.rate), 30, 2 * int(np.sum(times >= stop.onset)))
    return [
        {
            "caption": f"{each.kind} `{each.name}` {each.finding}",
            "unit": unit_of(model, each.name),
            "labels": _PLAIN.get((each.kind, *each.labels), each.labels),
            "time": times[-len(each.measured) :][-rows:].round(4).tolist(),
            "measured": numbers(each.measured[-rows:], 6),
            "expected": numbers(each.expected[-rows:], 6),
            "spread": numbers(each.spread[-rows:], 2),
        }
        for each in stop.suspects[:most]
    ]
