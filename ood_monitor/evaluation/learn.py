"""`calibrate`: learn from shadow recordings, but never that a fault is normal."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ood_monitor.analysis.output import duration, first_of
from ood_monitor.errors import MonitorError
from ood_monitor.evaluation.outcomes import Marked, Outcome, count_stops, median_delay, within
from ood_monitor.inputs.counts import counted
from ood_monitor.model.folder import DESCRIPTION, Model
from ood_monitor.progress import Report, silent
from ood_monitor.robot.description import Description, dump_description, load_description
from ood_monitor.robot.transitions import Flags, Transitions
from ood_monitor.training.calibration import calibrate
from ood_monitor.training.nominal import fitted_on

_LEAD = 5.0  # seconds before a stop's evidence in which its cause may have begun
_LISTED = 50


def learn(
    old: Model, data: Marked, budget: float, config: Path | None = None, report: Report = silent
) -> tuple[Model, list[str]]:
    """Return the calibrated model, and lines on what changed. Refuse one that loses a fault."""
    notes: list[str] = []
    new = _with_limits(old, config, notes) if config else old
    before = list(data.replay(old, report, "Replaying", notes))
    healthy, seen = {}, []
    for outcome in before:
        if (run := outcome.result.run) and len(part := _rows(run, _normal(outcome, run))):
            if fitted_on(old, part):
                seen.append(outcome.result.path)
            else:
                healthy[_short(outcome.result.path)] = part
    new = calibrate(new, healthy, budget, include_unusual=True)
    after = [
        replace(each, result=replace(each.result, run=None))
        for each in data.replay(new, report, "Comparing", [])
    ]
    pairs = zip(
        *([x for each in side for x in each.faults] for side in (before, after)), strict=True
    )
    if lost := [str(first) for first, second in pairs if first.stop and not second.stop]:
        raise MonitorError(
            f"the new calibration would miss {counted(len(lost), 'marked fault')} that the model "
            f"catches now, so nothing was written: {'; '.join(lost[:5])}. Check that no such fault "
            "is marked fine or not marked, or give a larger --false-stops-per-hour."
        )
    seconds = sum(map(len, healthy.values())) / old.layout.rate
    lines = [f"Learned from {duration(seconds)} of {counted(len(healthy), 'recording')}."]
    if seen:
        notes.insert(0, f"{counted(len(seen), 'recording')} had been learned from, as {seen[0]}.")
    return new, [
        *lines,
        *_changes(before, after),
        *first_of([f"note: {x}" for x in notes], "analyze"),
    ]


def _normal(outcome: Outcome, run: Transitions) -> Flags:
    """Choose the rows that may be learned as normal."""
    unmarked = [each.stretch for each in outcome.false_stops if not each.reviewed]
    doubts = [(each.first.onset, each.end) for each in unmarked]
    lead = _LEAD if outcome.result.episode is None else math.inf
    return outcome.healthy(run.times, doubts, lead) & ~within(run.times, outcome.holds)


def _rows(run: Transitions, rows: Flags) -> Transitions:
    cut = replace(run, starts=run.starts | ~np.append(False, rows[:-1]))
    return Transitions(*(column[rows] for column in vars(cut).values()))


def _short(path: str) -> str:
    """Keep this computer's folders out of a model."""
    return "/".join(Path(path).parts[-2:])


def _changes(before: Sequence[Outcome], after: Sequence[Outcome]) -> Iterator[str]:
    def both(figure: Callable[[Sequence[Outcome]], object]) -> str:
        return f"{figure(before)} before, {figure(after)} after."

    def caught(side: Sequence[Outcome]) -> str:
        faults = [fault for each in side for fault in each.faults]
        return f"{sum(bool(fault.stop) for fault in faults)} of {len(faults)}"

    def delay(side: Sequence[Outcome]) -> str:
        seconds = median_delay(fault for each in side for fault in each.faults)
        return "none" if seconds is None else f"{seconds:.2f} s"

    def stops(side: Sequence[Outcome], reviewed: bool) -> int:
        return count_stops(x for each in side for x in each.false_stops if x.reviewed == reviewed)

    yield f"Marked faults caught: {both(caught)}"
    yield f"Median delay from a fault's start to its stop: {both(delay)}"
    yield f"False stops, marked fine: {both(lambda side: stops(side, True))}"
    yield f"Stops with no mark: {both(lambda side: stops(side, False))}"
    if unmarked := [str(x) for each in before for x in each.false_stops if not x.reviewed]:
        yield "Left out, with the time around them, until `ood-monitor review` marks them fine:"
        yield from first_of(unmarked, "review", _LISTED)


def _with_limits(model: Model, config: Path, notes: list[str]) -> Model:
    """Take the hard limits of a robot file. The rest of it shaped the training, and stays."""
    own, given = model.description, load_description(config)
    if differing := _signals(own) ^ _signals(given):
        raise MonitorError(
            f"{config}: it does not watch the same signals as the model ({min(differing)}). Only "
            "`limits` can change without training again."
        )
    limited = own.model_copy(update={"limits": given.limits})
    if others := [f"`{key}`" for key, value in given if value != getattr(limited, key)]:
        notes.append(
            f"Of {config}, only `limits` was taken. Train again to change {', '.join(others)}."
        )
    return model.with_files({DESCRIPTION: dump_description(limited).encode()})


def _signals(description: Description) -> set[str]:
    return {
        f"{role} `{name}`"
        for role in ("state", "action")
        for source in getattr(description, role)
        for name in (source.topic, *source.joints, *source.fields, *source.columns, *source.names)
        if name
    }
