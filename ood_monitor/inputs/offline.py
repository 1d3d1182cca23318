"""Recorded messages through the same checks and alignment as live ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from ood_monitor.inputs.counts import CHECK_TIMES, describe_counts
from ood_monitor.inputs.events import Event, Problem, Step
from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.timeline import Timeline
from ood_monitor.robot.description import Description
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Transitions

BATCH = 2048  # steps

_PROBLEMS_NAMED = 3
_MANY_ROWS = 100  # rows with a gap or a repeated time: more suggest a wrong time column
_RAGGED_END = 2.0  # seconds, beyond its timeout, by which one table of a run may end early


def between(
    messages: Iterable[Message], origin: Callable[[], float], start: float | None, end: float | None
) -> Iterator[Message]:
    """Keep messages from `start` to `end` seconds after `origin()`, which needs a message read."""
    if start is None and end is None:
        return iter(messages)
    first, last = start or -inf, inf if end is None else end
    return (message for message in messages if first <= message.arrival - origin() <= last)


def batches(inputs: Inputs, messages: Iterable[Message]) -> Iterator[list[Event]]:
    """Feed `inputs`, and yield its events in bounded batches."""
    receive, events = inputs.receive, inputs.events
    tabular = inputs.streams[0].feed.topic is None
    for message in messages:
        receive(message)
        # Whether a table fell silent or just ended is known only later.
        if len(events) >= BATCH and (inputs.ready or not tabular):
            yield events.copy()
            events.clear()
    inputs.finish()
    last = [event for event in events if not (tabular and _has_ended(inputs, event))]
    inputs.counts["ended_early"] += len(events) - len(last)
    events.clear()
    yield last


def _has_ended(inputs: Inputs, problem: Event) -> bool:
    if not isinstance(problem, Problem) or problem.source is None:
        return False
    stream = inputs.streams[problem.source]
    silent = max(stream.heard, stream.rejected) + stream.timeout <= problem.time
    return silent and inputs.now <= problem.time + _RAGGED_END


def allow_clock_steps(inputs: Inputs) -> Inputs:
    """Prepare `inputs` for a recording, and return it."""
    inputs.timeline = Timeline(inputs.aligner.lead.timeout)
    return inputs


def as_transitions(steps: Sequence[Step], layout: Layout, origin: float) -> Transitions:
    """Put steps into arrays."""
    columns = list(zip(*steps, strict=True)) or [()] * len(Step._fields)
    states, actions, next_states, arrivals, _, starts, *_ = columns
    rows, width = len(steps), len(layout.state_names)
    return Transitions(
        np.array(states, dtype=float).reshape(rows, width),
        np.array(actions, dtype=float).reshape(rows, len(layout.action_names)),
        np.array(next_states, dtype=float).reshape(rows, width),
        np.array(arrivals, dtype=float) - origin,
        np.array(starts, dtype=bool),
    )


@dataclass(frozen=True)
class Aligned:
    """One recording as transitions."""

    transitions: Transitions  # those that are monitored
    paused: Transitions  # those for which the description's condition was false
    notes: list[str]


def align(
    description: Description,
    layout: Layout,
    messages: Iterable[Message],
    origin: Callable[[], float] | None = None,
) -> Aligned:
    """Align a whole recording. Times count from `origin()`, or else from the first transition."""
    inputs = allow_clock_steps(Inputs(description, layout))
    monitored, paused = [], []
    problems: list[Problem] = []
    zero = None
    for events in batches(inputs, messages):
        steps = [event for event in events if isinstance(event, Step)]
        raised = [event for event in events if isinstance(event, Problem)]
        if zero is None and (steps or raised):
            zero = origin() if origin else (steps[0].arrival if steps else raised[0].time)
        monitored.append(as_transitions([s for s in steps if s.monitored], layout, zero or 0.0))
        paused.append(as_transitions([s for s in steps if not s.monitored], layout, zero or 0.0))
        problems += raised
    notes = describe_counts(inputs.counts)
    notes += [
        f"At {p.time - (zero or 0.0):.2f} s a live monitor would stop ({p.cause}): {p.detail}."
        for p in problems[:_PROBLEMS_NAMED]
    ]
    if len(problems) > _PROBLEMS_NAMED:
        notes.append(f"It would stop for bad input {len(problems) - _PROBLEMS_NAMED:,} more times.")
    notes += advice(inputs, problems)
    return Aligned(Transitions.join(monitored), Transitions.join(paused), notes)


def advice(inputs: Inputs, problems: Sequence[Problem]) -> list[str]:
    """Say what kept the input from being used, and which key of the description would help."""
    notes = []
    if not inputs.health.started and (objection := inputs.objection()):
        notes.append(f"The input was never ready: {objection}.")
    notes += [f"No command came from {name}." for name in inputs.health.unheard(commands=True)]
    silent = {p.source for p in problems if p.cause == "stale" and p.source is not None}
    notes += [
        f"If {inputs.streams[i].label} falls silent when the robot idles, give it `idle` values."
        for i in sorted(silent)
        if inputs.streams[i].is_command
    ]
    notes += [
        f"The stamps of {each.stream.label} ran {each.offset.seconds:+.3g} s off, "
        "and were corrected. If its messages are only late, give it `clock: stamp`."
        for each in inputs.aligner.followers
        if each.offset.seconds
    ]
    if inputs.streams[0].feed.topic is None and (
        inputs.counts["gaps"] + inputs.counts["duplicates"] + inputs.counts["thinned"] > _MANY_ROWS
    ):
        notes.append(CHECK_TIMES)
    if any(p.detail.endswith("is nan") for p in problems) or inputs.objection().endswith("is nan"):
        notes.append("If NaN is a legitimate value there, list the signal in `allow_nan`.")
    return notes
