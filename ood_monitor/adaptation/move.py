"""Move a model to another robot: check that the signals are the same, and fit it anew."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from ood_monitor.adaptation.earlier import Earlier
from ood_monitor.adaptation.gap import Gap, measure_gaps, refuse_doubts
from ood_monitor.adaptation.matching import listed, match_by_name
from ood_monitor.errors import MonitorError
from ood_monitor.model.conditions import read_conditions
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.dataset import Dataset
from ood_monitor.robot.transitions import Transitions
from ood_monitor.training.fit import fit_model
from ood_monitor.training.nominal import gather
from ood_monitor.training.settings import Settings

_OTHER_RATE = 0.1  # share by which two rates may differ


def settings_of(model: Model, **changes: Any) -> Settings:
    """Return the settings that `model` was made with, and those of `changes` that are not None."""
    manifest, known = model.manifest, {field.name for field in fields(Settings)}
    stored = {name: value for name, value in manifest.training.settings.items() if name in known}
    settings = replace(
        Settings(**stored),
        detectors=manifest.detectors,
        false_stops_per_hour=manifest.calibration.false_stops_per_hour,
        include_unusual=False,
        cotd_graph=None,  # a user's own are for the earlier robot
        edsvm_pipeline=None,
    )
    return replace(settings, **{key: value for key, value in changes.items() if value is not None})


def move(
    model: Model,
    data: Dataset,
    settings: Settings,
    allowed: Sequence[str] = (),
    report: Report = silent,
) -> tuple[Model, list[Gap]]:
    """Return a model of the robot in `data`, and how that robot differs from `model`'s.

    `allowed` names the signals that may be absent, or look unlike the model's.
    """
    runs, old, new = list(data.runs.values()), model.layout, data.layout
    match = match_by_name(old, new, allowed)
    if abs(new.rate / old.rate - 1) > _OTHER_RATE:
        raise MonitorError(
            f"These recordings give {new.rate:.4g} transitions a second, and the model takes "
            f"{old.rate:.4g}. Record at the model's rate or faster, or train afresh."
        )
    rows = gather(runs, new)[0]
    earlier = Earlier(model, new, Transitions.join(runs), match)
    gaps = measure_gaps(earlier, rows)
    refuse_doubts(gaps, allowed)

    notes = [f"Adapted from the model {model.hash[:12]}.", *match.notes, *data.notes]
    if names := [condition.name for condition in read_conditions(model)]:
        notes.append(f"Conditions are not carried over: add {listed(names)} again on this robot.")
    return fit_model(data.runs, data.description, new, settings, report, notes), gaps
