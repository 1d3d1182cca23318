"""Recorded messages through the same checks and alignment as live ones."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import CHECK_TIMES, describe_counts
from ood_monitor.inputs.events import Event, Problem, Step, Values
from ood_monitor.inputs.health import stale, unheard
from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.messages import GAP, Message
from ood_monitor.robot.description import Description
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Transitions

BATCH = 2048  # steps

_PROBLEMS_NAMED = 3
_MANY_ROWS = 100  # rows with a gap or a repeated time: more suggest a wrong time column
_NO_SILENCE = 3600.0  # seconds: a longer jump is the clock being set, never a silence
_SLOW, _FEW = 1.3, 5  # steps this much longer than the model's, and so many, are another rate
_RAGGED_END = 2.0  # seconds, beyond its timeout, by which one table of a run may end early


def between(
    messages: Iterable[Message], origin: Callable[[], float], start: float | None, end: float | None
) -> Iterator[Message]:
    """Keep messages from `start` to `end` seconds after `origin()`, which needs a message read."""
    if start is None and end is None:
        return iter(messages)
    first, last = start or -inf, inf if end is None else end
    return (message for message in messages if first <= message.arrival - origin() <= last)


def unbroken(inputs: Inputs, messages: Iterable[Message]) -> Iterator[Message]:
    """Yield a recording's messages for `inputs`, and tell it of the gaps and the clock's steps.

    Silence on every topic is the recorder's if a reader says so, or if the state goes on as if no
    time had passed, which shows that the clock was set. Steps back, or of hours, are taken out.
    """
    lead, shift = inputs.aligner.lead, 0.0
    recent: deque[Values] = deque(maxlen=10)
    silence: Problem | None = None
    for message in messages:
        topic, arrival, body = message
        if topic == GAP:
            if inputs.now > -inf and body - arrival > 2 / lead.layout.rate:
                inputs.counts["recording_gaps"] += 1
                inputs.skip(max(body + shift - inputs.now, 0.0))
            continue
        now, jump = inputs.now, arrival + shift - inputs.now
        if lead.timeout < abs(jump) < inf:
            undone = jump if not 0 < jump < _NO_SILENCE else min(max(shift, 0.0), jump)
            shift, jump = shift - undone, jump - undone
            inputs.counts["recording_gaps"] += 1
            inputs.skip(jump)
            if jump > lead.timeout and inputs.ready:
                silence = stale(lead, now)
        yield Message(topic, arrival + shift, body) if shift else message
        if topic == lead.feed.key and lead.values:
            recent.append(lead.values)
            if silence and _leaps(recent):
                inputs.counts["recording_gaps"] -= 1
                inputs.coverage.watched += inputs.now - silence.since
                inputs.events += [silence, inputs.outlook._replace(time=inputs.now)]
            silence = None
    inputs.events += filter(None, [silence])


def _leaps(states: Sequence[Values]) -> bool:
    """Say whether many signals changed far more at the last step than at those before."""
    steps = np.abs(np.diff(states, axis=0))
    return len(steps) < 2 or bool((steps[-1] > 4 * steps[:-1].max(axis=0)).mean() > 0.2)


def batches(inputs: Inputs, messages: Iterable[Message]) -> Iterator[list[Event]]:
    """Feed `inputs`, and yield its events in bounded batches."""
    receive, events = inputs.receive, inputs.events
    tabular = inputs.streams[0].feed.topic is None
    for message in unbroken(inputs, messages):
        receive(message)
        # Whether a table fell silent or just ended is known only later.
        if len(events) >= BATCH and (inputs.ready or not tabular):
            yield events.copy()
            events.clear()
    inputs.skip()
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


def as_transitions(steps: Sequence[Step], layout: Layout, origin: float) -> Transitions:
    """Put steps into arrays."""
    columns = list(zip(*steps, strict=True)) or [()] * len(Step._fields)
    states, actions, next_states, arrivals, _, starts, *_, seconds = columns
    rows, width = len(steps), len(layout.state_names)
    return Transitions(
        np.array(states, dtype=float).reshape(rows, width),
        np.array(actions, dtype=float).reshape(rows, len(layout.action_names)),
        np.array(next_states, dtype=float).reshape(rows, width),
        np.array(arrivals, dtype=float) - origin,
        np.array(starts, dtype=bool),
        np.array(seconds, dtype=float),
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
    inputs = Inputs(description, layout)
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
        f"At {p.time - (zero or 0.0):.2f} s a live monitor would hold ({p.cause}): {p.detail}."
        for p in problems[:_PROBLEMS_NAMED]
    ]
    if len(problems) > _PROBLEMS_NAMED:
        notes.append(f"It would hold for bad input {len(problems) - _PROBLEMS_NAMED:,} more times.")
    try:
        notes += advice(inputs, problems)
    except MonitorError as error:  # the caller knows the recording's name
        return Aligned(monitored[0][:0], paused[0][:0], [str(error)])
    return Aligned(Transitions.join(monitored), Transitions.join(paused), notes)


def _slowness(inputs: Inputs) -> str:
    pacer = inputs.aligner.pacer
    durations = [seconds for seconds in pacer.durations if seconds]
    if len(durations) < _FEW or (usual := np.quantile(durations, 0.25)) < _SLOW * pacer.step:
        return ""
    return (
        f"It has {1 / usual:.3g} states a second, and the model takes {1 / pacer.step:.3g}. "
        f"Record at the model's rate, or train with --rate {1 / usual:.3g}."
    )


def advice(inputs: Inputs, problems: Sequence[Problem]) -> list[str]:
    """Say what kept the input from being used, and what would help. Refuse a slower table."""
    notes = [note] if (note := _slowness(inputs)) else []
    if notes and inputs.streams[0].feed.topic is None:
        raise MonitorError(notes[0])  # a bag is replayed as the node would have taken it
    objection = "" if inputs.ready else inputs.outlook.detail
    if objection and not (problems or inputs.coverage.scored):
        notes.append(f"The input was never ready: {objection}.")
    if missing := unheard(inputs.commands):
        notes.append(f"No command came from {missing}.")
    silent = {p.source for p in problems if p.cause == "stale" and p.source is not None}
    notes += [
        f"If {inputs.streams[i].label} falls silent when the robot idles, give it `idle` values."
        for i in sorted(silent)
        if inputs.streams[i].is_command
    ]
    notes += [
        f"The stamps of {each.stream.label} ran {each.offset:+.3g} s off, and were corrected. "
        "If its messages are only late, give it `clock: stamp`."
        for each in inputs.aligner.followers
        if each.offset
    ]
    odd = (
        ("gaps", "duplicates") if inputs.coverage.scored > 1 else ("gaps", "duplicates", "thinned")
    )
    if inputs.streams[0].feed.topic is None and sum(inputs.counts[key] for key in odd) > _MANY_ROWS:
        notes.append(CHECK_TIMES)
    if any(p.detail.endswith("is nan") for p in problems) or objection.endswith("is nan"):
        notes.append("If NaN is a legitimate value there, list the signal in `allow_nan`.")
    return notes
