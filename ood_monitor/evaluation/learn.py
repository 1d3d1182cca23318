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
from ood_monitor.safety.limits import Limits
from ood_monitor.training.calibration import calibrate, caught
from ood_monitor.training.nominal import fitted_on

Runs = dict[str, Transitions]

_LEAD = 5.0  # seconds before a stop's evidence in which its cause may have begun
_LISTED = 50


def learn(
    old: Model, data: Marked, budget: float, config: Path | None = None, report: Report = silent
) -> tuple[Model, list[str]]:
    """Return the calibrated model, and lines on what changed. Refuse one that loses a fault."""
    notes: list[str] = []
    limits = _with_limits(old, config, notes) if config else {}
    before = list(data.replay(old, report, "Replaying", notes))
    healthy, faults, keep = _sort(old, before, notes)
    if not (healthy or faults or config or budget != old.manifest.calibration.false_stops_per_hour):
        lines = [*notes[:1], *_unmarked(before)[:1]]
        raise MonitorError(" ".join(["there is nothing new and healthy to learn from.", *lines]))
    vetted = any(each.reviewed for outcome in before for each in outcome.false_stops)
    new = calibrate(old, healthy, budget, faults, keep, include_unusual=vetted).with_files(limits)
    after = list(data.replay(new, report, "Comparing", []))

    now = [fault for outcome in after for fault in outcome.faults]
    then = [fault for outcome in before for fault in outcome.faults]
    stored = {name: stops for name, stops in caught(new).items() if name not in faults}
    lost = [
        str(first) for first, last in zip(then, now, strict=True) if first.stop and not last.stop
    ]
    lost += [name for name, stops in caught(old).items() if stops and not stored.get(name, True)]
    if lost:
        raise MonitorError(
            f"the new calibration would miss {counted(len(lost), 'marked fault')} that the model "
            f"catches now, so nothing was written: {'; '.join(lost[:5])}. Check that nothing like "
            "it is marked fine, or give a larger --false-stops-per-hour."
        )
    seconds = sum(map(len, healthy.values())) / old.layout.rate
    lines = [f"Learned from {duration(seconds)} of {counted(len(healthy), 'recording')}."]
    lines += _changes(before, after)
    if warned := [each.result.path for each in before if each.result.warnings and not each.marks]:
        lines.append(
            f"Warnings with no mark count as healthy: {counted(len(warned), 'recording')}, such "
            f"as {warned[0]}. If one was a fault, `calibrate --restore`, and mark it in `review`."
        )
    if stored:
        stops = [sum(caught(model)[name] for name in stored) for model in (old, new)]
        lines.append(
            f"Of {len(stored)} marked earlier, caught: {stops[0]} before, {stops[1]} after."
        )
    lines += first_of([f"still missed: {fault}" for fault in now if not fault.stop], "evaluate")
    return new, [*lines, *_unmarked(before), *first_of([f"note: {x}" for x in notes], "analyze")]


def _sort(model: Model, outcomes: Sequence[Outcome], notes: list[str]) -> tuple[Runs, Runs, Runs]:
    """Return what is healthy and new, the marked faults, and the stops that have no mark."""
    healthy, faults, keep, seen, stored = Runs(), Runs(), Runs(), [], caught(model)
    for outcome in outcomes:
        if not (run := outcome.result.run):
            continue
        # Keep this computer's folders out of a model.
        name, times = "/".join(Path(outcome.result.path).parts[-2:]), run.times
        for earlier in stored:  # a fault that is now marked fine leaves the regression set
            known, _, since = earlier.removesuffix(" s").rpartition(" from ")
            if known == name and any(
                x.mark == "fine" and x.holds(float(since)) for x in outcome.marks
            ):
                faults[earlier] = run[:0]
        for fault in outcome.faults:
            start, end = fault.mark.span
            if fitted_on(model, _rows(run, within(times, [(start, end)]))):
                raise MonitorError(
                    f"{fault}: it is marked as a fault, but the model has learned it as normal. "
                    "Undo that with `ood-monitor calibrate --restore`, or train again without it."
                )
            end = max(end, fault.stop.time) if fault.stop else end
            faults[f"{name} from {start:g} s"] = _rows(run, within(times, [(start - _LEAD, end)]))
        spans = {
            fine: [
                (x.first.onset - _LEAD, x.end)
                for _, x, marked in outcome.false_stops
                if marked == fine
            ]
            for fine in (False, True)
        }
        for span in spans[False]:
            keep[f"{outcome.result.path} {span}"] = _rows(run, within(times, [span]))
        normal = _normal(outcome, run)
        part = _rows(run, normal)
        if len(part) and fitted_on(model, part):  # an earlier calibration left out only its stops
            seen.append(outcome.result.path)
            part = _rows(run, normal & within(times, spans[True]))
        if len(part) and not (outcome.result.path in seen and fitted_on(model, part)):
            healthy[name if name not in healthy else f"{name} ({len(healthy)})"] = part
    if seen:
        given = counted(len(seen), "recording")
        notes.insert(
            0, f"The model was trained or calibrated on {given} already, such as {seen[0]}."
        )
    return healthy, faults, keep


def _normal(outcome: Outcome, run: Transitions) -> Flags:
    """Choose the rows that may be learned as normal."""
    unmarked = [each.stretch for each in outcome.false_stops if not each.reviewed]
    doubts = [(each.first.onset, each.end) for each in unmarked]
    lead = _LEAD if outcome.result.episode is None else math.inf
    return outcome.healthy(run.times, doubts, lead) & ~within(run.times, outcome.holds)


def _rows(run: Transitions, rows: Flags) -> Transitions:
    cut = replace(run, starts=run.starts | ~np.append(False, rows[:-1]))
    return Transitions(*(column[rows] for column in vars(cut).values()))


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


def _unmarked(outcomes: Sequence[Outcome]) -> list[str]:
    found = [str(x) for each in outcomes for x in each.false_stops if not x.reviewed]
    title = f"Left out until `ood-monitor review` marks them fine: {counted(len(found), 'stop')}."
    return [title, *first_of(found, "review", _LISTED)] if found else []


def _with_limits(model: Model, config: Path, notes: list[str]) -> dict[str, bytes]:
    """Take the hard limits of a robot file. The rest of it shaped the training, and stays."""
    own, given = model.description, load_description(config)
    if differing := _signals(own) ^ _signals(given):
        raise MonitorError(
            f"{config}: it does not watch the same signals as the model ({min(differing)}). Only "
            "`limits` can change without training again."
        )
    limits = given.limits if "limits" in given.model_fields_set else own.limits
    try:
        Limits(limits, model.layout)
    except MonitorError as error:
        raise MonitorError(f"{config}: {error}") from error
    if limits != own.limits:
        notes.append(
            f"Hard limits: {len(own.limits)} before, and now the {len(limits)} of {config}."
        )
    limited, given = (each.model_copy(update={"limits": limits}) for each in (own, given))
    if others := [f"`{key}`" for key, value in given if value != getattr(limited, key)]:
        notes.append(
            f"Of {config}, only `limits` was taken. Train again to change {', '.join(others)}."
        )
    return {DESCRIPTION: dump_description(limited).encode()}


def _signals(description: Description) -> set[str]:
    return {
        f"{role} `{name}`"
        for role in ("state", "action")
        for source in getattr(description, role)
        for name in (source.topic, *source.joints, *source.fields, *source.columns, *source.names)
        if name
    }
