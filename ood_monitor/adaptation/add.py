"""Accept one more condition: a model of its own, beside those that are there."""

from collections.abc import Sequence
from dataclasses import replace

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
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.training.fit import fit_model
from ood_monitor.training.nominal import LEAST_TRANSITIONS
from ood_monitor.training.settings import Settings

MOST_CONDITIONS = 8  # besides the original: a review scores two seconds with each of them
_LONGEST_NAME = 64
_LEAST, _ENOUGH = 1.0, 45.0  # seconds of data: to shift the original, and to fit a model


def check_name(model: Model, name: str) -> None:
    """Refuse a name that cannot be added. A name that is there already will be replaced."""
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise MonitorError(f"--add: give a name of at most {_LONGEST_NAME} characters, as payload.")
    if mode_key(name) == ORIGINAL:
        if not model.description.mode:
            raise MonitorError(f"--add {name}: that is the trained condition. Choose another.")
    elif len(_others(model, name)) >= MOST_CONDITIONS:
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
        fitted = fit_model(data.runs, data.description, data.layout, settings, report, data.notes)
    elif mode and mode != mode_key(name):
        raise MonitorError(
            f"--add {name}: the mode `{mode}` would select a condition made of a few seconds, "
            f"and never the original. If that mode means only this condition, give --add {mode}."
        )
    else:
        fitted = _from_little(model, runs)
    return with_conditions(model, [*others, Accepted(name, mode, fitted)])


def with_modes(model: Model, modes: Sequence[str]) -> tuple[Model, list[str]]:
    """Let those of `modes` that select nothing yet select the original. Also return them."""
    taken = {key for x in read_conditions(model) for key in (mode_key(x.name), x.mode)}
    new = sorted({*modes} - taken - {ORIGINAL, *model.manifest.modes})
    manifest = model.manifest.model_copy(update={"modes": (*model.manifest.modes, *new)})
    return replace(model, manifest=manifest), new


def _from_little(model: Model, runs: Sequence[Transitions]) -> Model:
    """Shift the original to the runs, each from where the evidence for its stop began."""
    original, parts = without_conditions(model), []
    monitor = Scorer(original)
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
    wide = shifted(original, parts)
    facts = {"hours": count / rate / 3600, "supported_per_hour": None, "notes": [note]}
    calibration = wide.manifest.calibration.model_copy(update=facts)
    return replace(wide, manifest=wide.manifest.model_copy(update={"calibration": calibration}))


def count_stops(model: Model, runs: Sequence[Transitions]) -> int:
    """Return in how many of the runs the model stops."""
    scorer, stopped = Scorer(model), 0
    for run in runs:
        scorer.reset()
        stopped += bool(scorer.replay(run, len(run), explain=False).alarms)
    return stopped


def _others(model: Model, name: str) -> list[Accepted]:
    return [each for each in read_conditions(model) if mode_key(each.name) != mode_key(name)]
