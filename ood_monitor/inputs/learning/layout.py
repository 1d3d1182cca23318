"""From a description and nominal recordings to a layout, and to the transitions that it gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import floor, isfinite
from typing import Any

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import CHECK_TIMES
from ood_monitor.inputs.events import Step
from ood_monitor.inputs.learning.naming import Signal, find_encoding, list_signals, unique_names
from ood_monitor.inputs.learning.selection import look_up
from ood_monitor.inputs.learning.source import SourceTally
from ood_monitor.inputs.learning.timing import (
    fixed_place,
    is_multiple,
    longest_burst,
    longest_step,
    read_clock,
)
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.offline import Aligned, align
from ood_monitor.inputs.pairing import SAME_CLOCK, plain_cut
from ood_monitor.inputs.stillness import is_velocity, learn_limits, material_sizes
from ood_monitor.robot.description import Description
from ood_monitor.robot.layout import Layout, Pace, SourceLayout
from ood_monitor.robot.sizes import MAX_RATE, MAX_SIGNALS
from ood_monitor.robot.transitions import Transitions

Opener = Callable[[], Iterable[Message]]

_TOLERANCE = 0.1  # rates this close count as equal


@dataclass(frozen=True)
class Survey:
    """What the training data settled."""

    layout: Layout
    runs: dict[str, Aligned]
    notes: list[str]


def learn_layout(
    description: Description,
    recordings: Mapping[str, Opener],
    origins: Mapping[str, Callable[[], float]] | None = None,
) -> Survey:
    """Read each recording twice: for its shapes and timing, then for its transitions."""
    tallies = _tally(description, recordings.values())
    sources = [tally.layout() for tally in tallies]
    pace = _choose_pace(description, tallies, sources)
    lead = tallies[pace.lead]
    sources = [_with_clock(c, source, lead) for c, source in zip(tallies, sources, strict=True)]
    for i, (tally, source) in enumerate(zip(tallies, sources, strict=True)):
        if tally is not lead and source.steady and sources[pace.lead].steady:
            cut = _fixed_cut(tally, source, lead, sources[pace.lead].rate, pace.stride)
            sources[i] = source.model_copy(update={"cut": cut})
    layout = _name_signals(description, sources, pace)
    runs = {
        name: align(description, layout, messages(), (origins or {}).get(name))
        for name, messages in recordings.items()
    }
    if layout.discrete:
        _check_discrete(layout, runs.values())
    parts = [part for run in runs.values() for part in (run.transitions, run.paused)]
    return Survey(_with_freeze_limits(description, layout, parts), runs, _notes(layout))


def _tally(description: Description, recordings: Iterable[Opener]) -> list[SourceTally]:
    commands = range(len(description.state), len(description.state) + len(description.action))
    tallies = [SourceTally(feed, i in commands) for i, feed in enumerate(description.feeds)]
    routes = {key: [c for c in tallies if c.feed.key == key] for key in description.topics}
    for messages in recordings:
        marks = [] if description.tabular else [description.episode, description.no_transition]
        for tally in tallies:
            tally.begin()
        for topic, arrival, body in messages():
            while marks and topic == description.state[0].key:
                if mark := marks.pop():
                    look_up(topic, body, mark)
            for tally in routes.get(topic, ()):
                tally.add(arrival, body)
    return tallies


def _choose_pace(
    description: Description, tallies: Sequence[SourceTally], sources: Sequence[SourceLayout]
) -> Pace:
    lead, wanted = 0, description.rate or sources[0].rate
    if sources[0].rate < (1 - _TOLERANCE) * wanted:
        steady = [i for i, source in enumerate(description.state) if source.idle is None]
        lead = max(steady, key=lambda i: sources[i].rate)
    source, tally = sources[lead], tallies[lead]
    if source.rate < (1 - _TOLERANCE) * wanted:
        raise MonitorError(
            f"`rate` is {wanted:g}, but the fastest state source, {source.topic}, gives only "
            f"{source.rate:.4g} messages a second. Lower `rate`, or leave it out."
            + (f" {CHECK_TIMES}" if description.tabular else "")
        )
    if wanted > (1 + _TOLERANCE) * MAX_RATE:
        raise MonitorError(
            f"{source.topic} gives {wanted:,.0f} messages a second, and the limit is "
            f"{MAX_RATE:,.0f} transitions. Set `rate`, or for a table check `time_unit`."
        )
    stride = max(1.0, source.rate / wanted)
    if abs(stride - round(stride)) <= _TOLERANCE * stride / (1 if stride < 1.5 else 2):
        stride = round(stride)
    period, runs = 1 / source.rate, tally.gaps(tally.timed_by_stamp)
    arrival_gaps = np.concatenate(tally.gaps(by_stamp=False))
    if source.steady:  # use the times as the clock model will correct them
        times = (read_clock(run, period) for run in tally.times(tally.timed_by_stamp))
        runs = [np.diff([reading.time for reading in run]).clip(0) for run in times]
    gap = longest_step(np.concatenate(runs), period, source.timeout)
    timely = (arrival_gaps <= source.timeout).any() and tally.timed_by_stamp
    return Pace(
        lead=lead,
        stride=stride,
        stamp_gap=gap,
        arrival_gap=longest_step(arrival_gaps, period, source.timeout) if timely else gap,
        burst=min(max(0.5, 2 * longest_burst(runs, period)), source.timeout * source.rate),
    )


def _with_clock(tally: SourceTally, source: SourceLayout, lead: SourceTally) -> SourceLayout:
    skew = tally.skew_from(lead)
    known = isfinite(skew) and tally.timed_by_stamp and lead.timed_by_stamp
    forced = tally.feed.clock == "stamp"
    if forced and not isfinite(skew):
        raise MonitorError(
            f"{source.topic} has `clock: stamp`, but it or {lead.feed.key} has no stamps. "
            "Remove `clock`."
        )
    by_stamp = forced or not tally.feed.topic or (known and abs(skew) < SAME_CLOCK)
    return source.model_copy(update={"skew": skew if known else 0.0, "by_stamp": by_stamp})


def _fixed_cut(
    tally: SourceTally, source: SourceLayout, lead: SourceTally, lead_rate: float, stride: float
) -> float | None:
    """Give a cut midway between samples that pairs as `plain_cut`; None with no fixed place."""
    grid = min(1 / source.rate, 1 / lead_rate)
    by_stamp = source.by_stamp and tally.timed_by_stamp and lead.timed_by_stamp
    if by_stamp != source.by_stamp or not is_multiple(source.rate, lead_rate):
        return None
    place = fixed_place(tally.times(by_stamp), lead.times(by_stamp), grid)
    if place is None:
        # Delays can hide the place in the raw times, so try the clock model's times.
        own, leads = (
            [[reading.time for reading in read_clock(run, 1 / rate)] for run in c.times(by_stamp)]
            for c, rate in ((tally, source.rate), (lead, lead_rate))
        )
        place = fixed_place(own, leads, grid)
    if place is None:
        return None
    plain = plain_cut(source, tally.is_command, stride / lead_rate)
    return place + floor((plain - place) / grid) * grid + grid / 2


def _name_signals(description: Description, sources: Sequence[SourceLayout], pace: Pace) -> Layout:
    layouts = sources[: len(description.state) + len(description.action)]
    if (total := sum(source.width for source in layouts)) > MAX_SIGNALS:
        raise MonitorError(
            f"The description selects {total:,} signals, and the limit is {MAX_SIGNALS}. "
            "Select fewer, with a slice such as `data[0:12]`."
        )
    states: list[Signal] = []
    actions: list[Signal] = []
    for i, source in enumerate((*description.state, *description.action)):
        is_command = i >= len(description.state)
        (actions if is_command else states).extend(list_signals(source, sources[i], is_command))
    names = unique_names([*states, *actions])
    return Layout(
        state_names=tuple(names[: len(states)]),
        action_names=tuple(names[len(states) :]),
        discrete=any(source.discrete for source in description.action),
        rate=sources[pace.lead].rate / pace.stride,
        sources=tuple(sources),
        pace=pace,
        state_encoding=find_encoding(states),
        action_encoding=find_encoding(actions),
        velocities=tuple(
            [_is_velocity(signal) for signal in states]
            + [_is_velocity(signal) or _rests_at_zero(signal) for signal in actions]
        ),
    )


def _is_velocity(signal: Signal) -> bool:
    own_name = signal.name if signal.source.names else ""
    return is_velocity(signal.path) or is_velocity(own_name)


def _rests_at_zero(signal: Signal) -> bool:
    idle = signal.source.idle
    return isinstance(idle, tuple) and not any(idle)


def _check_discrete(layout: Layout, runs: Iterable[Aligned]) -> None:
    for run in runs:
        actions = run.transitions.actions
        if len(odd := actions[actions != np.round(actions)]):
            raise MonitorError(
                f"`{layout.action_names[0]}` is `discrete`, but it takes the value {odd[0]:g}. "
                "Remove `discrete`."
            )


def _with_freeze_limits(
    description: Description, layout: Layout, parts: Sequence[Transitions]
) -> Layout:
    values = np.concatenate([np.hstack([part.states, part.actions]) for part in parts])
    layout = layout.model_copy(update={"material": material_sizes(values, layout.velocities)})
    sources, first = list(layout.sources), 0
    for i in range(len(description.state)):
        columns = slice(first, first := first + sources[i].width)
        limits = learn_limits(layout, i, (_repeats(part, columns) for part in parts))
        sources[i] = sources[i].model_copy(update={"freeze": limits})
    return layout.model_copy(update={"sources": tuple(sources)})


def _repeats(run: Transitions, columns: slice) -> Iterator[Step]:
    """Yield the steps in which `columns` repeat, and each one that ends a repeat."""
    same = (run.states[:, columns] == run.next_states[:, columns]).all(axis=1)
    for row in np.flatnonzero(same | np.roll(same, 1)):
        parts: list[Any] = [x[row].tolist() for x in (run.states, run.actions, run.next_states)]
        yield Step(parts[0], parts[1], parts[2], 0.0, 0, False, True)


def _notes(layout: Layout) -> list[str]:
    lead, notes = layout.sources[layout.pace.lead], []
    if not float(layout.pace.stride).is_integer():
        notes.append(
            f"`rate` does not divide the {lead.rate:.4g} Hz of {lead.topic}, so steps differ in "
            "length. A rate that divides it detects more."
        )
    notes += [
        f"The stamps of {s.topic} run {abs(s.skew):.3g} s {'ahead of' if s.skew > 0 else 'behind'} "
        f"those of {lead.topic}, so it is placed by arrival time."
        for s in layout.sources
        if not s.by_stamp and abs(s.skew) >= SAME_CLOCK
    ]
    notes += [
        f"The times of {s.topic} often repeat, so its messages are taken in order of arrival."
        for s in layout.sources
        if not s.stamped
    ]
    return list(dict.fromkeys(notes))
