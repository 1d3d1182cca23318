"""Accept one more condition: a model of its own, beside those that are there."""

from collections.abc import Sequence
from dataclasses import replace

from ood_monitor.adaptation.cost import count_stops
from ood_monitor.adaptation.earlier import Earlier, check_dynamics
from ood_monitor.adaptation.matching import match_by_name
from ood_monitor.adaptation.move import refit
from ood_monitor.adaptation.shift import shifted
from ood_monitor.errors import MonitorError
from ood_monitor.model.conditions import (
    ORIGINAL,
    Accepted,
    read_conditions,
    with_conditions,
    without_conditions,
)
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.dataset import Dataset
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.conditions import mode_key
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.training.nominal import LEAST_TRANSITIONS
from ood_monitor.training.settings import Settings

MOST_CONDITIONS = 8  # besides the original: a review scores two seconds with each of them
_LONGEST_NAME = 64
_DOUBTS = (0.5, 1.0, 2.0, 4.0)  # widenings for `shifted`; the least that passes the data is used
_LEAST, _ENOUGH = 1.0, 45.0  # seconds of data: to shift the original, and to fit a model


def check_name(model: Model, name: str) -> None:
    """Refuse a name that cannot be added. A name that is there already will be replaced."""
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise MonitorError(f"--add: give a name of at most {_LONGEST_NAME} characters, as payload.")
    if mode_key(name) == ORIGINAL:
        raise MonitorError(f"--add {name}: that names the condition of training. Choose another.")
    if len(_others(model, name)) >= MOST_CONDITIONS:
        raise MonitorError(
            f"--add {name}: a model holds at most {MOST_CONDITIONS} added conditions. Train on "
            "recordings of several of them together."
        )


def add_condition(
    model: Model,
    data: Dataset,
    name: str,
    settings: Settings,
    mode: str = "",
    report: Report = silent,
) -> Model:
    """Return `model` with the condition in `data`, which the value `mode` will select."""
    check_name(model, name)
    others = _others(model, name)
    for other in others:
        if {mode_key(name), mode_key(mode or name)} & {mode_key(other.name), other.mode}:
            raise MonitorError(
                f"--add {name}: the mode {mode or name} already selects the condition "
                f"`{other.name}`. To replace that, give --add {other.name}."
            )
    runs = list(data.runs.values())
    if sum(map(len, runs)) >= max(_ENOUGH * model.layout.rate, LEAST_TRANSITIONS):
        match = match_by_name(model.layout, data.layout)
        earlier = Earlier(model, data.layout, Transitions.join(runs), match)
        fitted = refit(earlier, data, settings, data.notes, report)
    elif mode and mode != mode_key(name):
        raise MonitorError(
            f"--add {name}: the mode `{mode}` would select a condition made of a few seconds, "
            f"and never the original. If that mode means only this condition, give --add {mode}."
        )
    else:
        fitted = _from_little(model, runs, name, told=bool(mode))
    return with_conditions(model, [*others, Accepted(name, mode, fitted)])


def _from_little(model: Model, runs: Sequence[Transitions], name: str, told: bool) -> Model:
    """Shift the original to the runs, each from where the evidence for its stop began."""
    check_dynamics(model)
    original, parts = without_conditions(model), []
    monitor = Monitor(original)
    for run in runs:
        monitor.reset()
        alarms = monitor.replay(run, len(run), explain=False).alarms
        parts.append(run[max(alarms[0].row - alarms[0].onset, 0) :] if alarms else run)
    count, rate = sum(map(len, parts)), model.layout.rate
    if count < max(_LEAST * rate, 5):
        raise MonitorError(
            f"--add: these recordings hold only {count / rate:.2g} s of the new condition. Record "
            "the robot in it for a minute or two."
        )
    note = (
        "That is too little to calibrate on, so it is wide: it may hide faults as large as "
        "itself, and no budget covers it. Record two minutes of it, and add it again."
    )
    facts = {"transitions": count, "hours": count / rate / 3600, "runs": len(runs), "notes": [note]}
    for doubt in _DOUBTS:
        moved = shifted(original, parts, doubt)
        both = with_conditions(original, [Accepted(name, "", moved)])
        if not count_stops(moved if told else both, runs):
            break
    else:
        raise MonitorError(
            f"--add: these {count / rate:.2g} s are not one steady condition, and would still "
            "stop. Leave out a shove or a fall with --skip, or record a minute or two of it."
        )
    calibration = moved.manifest.calibration.model_copy(update=facts)
    return replace(moved, manifest=moved.manifest.model_copy(update={"calibration": calibration}))


def _others(model: Model, name: str) -> list[Accepted]:
    return [each for each in read_conditions(model) if mode_key(each.name) != mode_key(name)]
