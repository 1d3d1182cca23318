"""From a description and nominal recordings to a layout, and to the transitions that it gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import floor, isfinite

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import CHECK_TIMES
from ood_monitor.inputs.learning.motion import with_motion
from ood_monitor.inputs.learning.naming import (
    Signal,
    find_encoding,
    is_velocity,
    list_signals,
    unique_names,
)
from ood_monitor.inputs.learning.selection import look_up
from ood_monitor.inputs.learning.source import SourceSurvey
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.offline import Aligned, align
from ood_monitor.inputs.pairing import SAME_CLOCK, plain_cut
from ood_monitor.robot.description import Description
from ood_monitor.robot.layout import MOST_SPEED, Layout, Pace, SourceLayout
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
    surveys, top_speed = _survey(description, recordings.values())
    sources = [survey.layout() for survey in surveys]
    pace = _choose_pace(description, surveys, sources)
    lead, step = surveys[pace.lead], pace.stride / sources[pace.lead].rate
    sources = [_paired(*pair, lead, step) for pair in zip(surveys, sources, strict=True)]
    layout = _name_signals(description, sources, pace)
    if top_speed > MOST_SPEED:
        layout = layout.model_copy(update={"full_speed": 100.0})
    # A slider slows the commands that are velocities, and the first transitions may show more.
    for _ in range(2 if description.speed_scale else 1):
        runs = {
            name: align(description, layout, messages(), (origins or {}).get(name))
            for name, messages in recordings.items()
        }
        parts = [part for run in runs.values() for part in (run.transitions, run.paused)]
        layout = with_motion(layout, len(description.state), joined := Transitions.join(parts))
    if layout.discrete and len(odd := joined.actions[joined.actions != np.round(joined.actions)]):
        raise MonitorError(
            f"`{layout.action_names[0]}` is `discrete`, but it takes the value {odd[0]:g}. "
            "Remove `discrete`."
        )
    return Survey(layout, runs, _notes(layout))


def _survey(
    description: Description, recordings: Iterable[Opener]
) -> tuple[list[SourceSurvey], float]:
    """Give a survey of each source, and the highest reading of the speed slider."""
    slider, top_speed = description.speed_scale, 0.0
    commands = range(len(description.state), len(description.state) + len(description.action))
    surveys = [SourceSurvey(feed, i in commands) for i, feed in enumerate(description.feeds)]
    routes = {key: [c for c in surveys if c.feed.key == key] for key in description.topics}
    for messages in recordings:
        marks = [] if description.tabular else [description.episode, description.no_transition]
        for survey in surveys:
            survey.begin()
        for topic, arrival, body in messages():
            while marks and topic == description.state[0].key:
                if mark := marks.pop():
                    look_up(topic, body, mark)
            for survey in routes.get(topic, ()):
                survey.add(arrival, body)
            if slider and topic == slider.key:
                speed = look_up(topic, body, slider.field) if slider.field else body[slider.column]
                top_speed = max(top_speed, float(speed))
    return surveys, top_speed


def _choose_pace(
    description: Description, surveys: Sequence[SourceSurvey], sources: Sequence[SourceLayout]
) -> Pace:
    lead, wanted = 0, description.rate or sources[0].rate
    if sources[0].rate < (1 - _TOLERANCE) * wanted:
        steady = [i for i, source in enumerate(description.state) if source.idle is None]
        lead = max(steady, key=lambda i: sources[i].rate)
    source = sources[lead]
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
    # Gaps as long as the usual ones are no losses, and messages as crowded are not too fast.
    times, even = surveys[lead].times, surveys[lead].times.regular or source.steady
    gap = max(1.75 * times.period, 0 if even else 1.25 * times.usual_longest(source.timeout))
    burst = 0.5 if even else source.timeout * source.rate
    return Pace(lead=lead, stride=stride, stamp_gap=min(gap, source.timeout), burst=burst)


def _paired(
    survey: SourceSurvey, source: SourceLayout, lead: SourceSurvey, step: float
) -> SourceLayout:
    """Settle whether a source shares the lead's clock, and whether it has a fixed place."""
    own, leads, forced = survey.times, lead.times, survey.feed.clock == "stamp"
    skew, stamped = own.skew_from(leads), own.by_stamp and leads.by_stamp
    if forced and not isfinite(skew):
        raise MonitorError(
            f"{source.topic} has `clock: stamp`, but it or {lead.feed.key} has no stamps. "
            "Remove `clock`."
        )
    shared = forced or not survey.feed.topic or (stamped and abs(skew) < SAME_CLOCK)
    skew = skew if stamped and isfinite(skew) else 0.0
    source = source.model_copy(update={"skew": skew, "by_stamp": shared})
    grid, longer = sorted((own.period, leads.period))
    multiple = abs(longer / grid / round(longer / grid) - 1) < 0.01
    if survey is lead or source.trajectory or not multiple or (shared and not stamped):
        return source
    if (place := own.place_after(leads, shared)) is None:
        return source
    # A cut midway between samples, which pairs as the plain one does.
    turns = floor((plain_cut(source, survey.is_command, step) - place) / grid)
    return source.model_copy(update={"cut": place + (turns + 0.5) * grid})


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
        action_encoding=find_encoding(actions, commands=True),
        velocities=tuple(is_velocity(s, i >= len(states)) for i, s in enumerate(states + actions)),
    )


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
        if not (s.stamped or s.trajectory)
    ]
    return list(dict.fromkeys(notes))
