"""A model and its calibration in plain words."""

from ood_monitor.inputs.counts import counted
from ood_monitor.model.conditions import condition_lines
from ood_monitor.model.folder import Model
from ood_monitor.model.manifest import Calibration

_LISTED = 12


def describe(model: Model) -> list[str]:
    """Return short paragraphs on what the model watches and what its thresholds rest on."""
    manifest, layout = model.manifest, model.layout
    training = manifest.training
    lines = [
        f"Watches {_signals('state', layout.state_names)} and "
        f"{_signals('command', layout.action_names)}, at {layout.rate:.4g} transitions a second.",
        f"Detectors: {', '.join(manifest.detectors)}. Fitted on {training.transitions:,} "
        f"transitions ({duration(training.transitions / layout.rate / 3600)}) "
        f"from {counted(training.runs, 'recording')}, with seed {manifest.seed}.",
        f"A transition is marked ood when its p-value is under {manifest.ood_level:g}.",
    ]
    if manifest.rule == "cusum":
        lines += _budget(manifest.calibration)
    else:
        lines.append(f"Stops come from {manifest.rule}, which no false-stop budget covers.")
    lines += condition_lines(model)
    return [*lines, *manifest.calibration.notes, *training.notes]


def duration(hours: float) -> str:
    """Return `hours` in the unit that reads best."""
    if hours >= 100:
        return f"{hours:,.0f} h"
    if hours >= 1:
        return f"{hours:.3g} h"
    return f"{hours * 60:.3g} min" if hours >= 1 / 30 else f"{hours * 3600:.3g} s"


def _budget(calibration: Calibration) -> list[str]:
    budget, supported = calibration.false_stops_per_hour, calibration.supported_per_hour
    origin = "scored out of sample" if calibration.cross_validated else "new to the model"
    opening = (
        f"Budget: {budget:g} false stops an hour. Calibrated on {duration(calibration.hours)} of "
        f"nominal data, {origin}."
    )
    if not (check := calibration.check):
        return [
            f"{opening} No data that was left out of the limits has checked that budget. To check "
            "it, run `ood-monitor calibrate` on new nominal recordings."
        ]
    lines = [
        f"{opening} Each part of it was replayed under limits set without it: that gave "
        f"{counted(calibration.observed_stops, 'stop')}, and warnings for "
        f"{check.warning_share:.1%} of the time."
    ]
    unit = "folders" if check.by_folder else "recordings"
    unit = f"groups of neighbouring {unit}" if check.grouped else unit
    if check.sessions_differ:
        lines.append(
            f"The {unit} differ from each other, so they count, not the hours. "
            f"{check.stopped_sessions} of {check.sessions} had a stop. With 90% confidence, at "
            f"most {check.supported_share:.0%} of {unit} like these will. One that stops may stop "
            "again after each reset, so the data supports no rate under "
            f"{_rounded(supported)} an hour."
        )
    else:
        lines.append(
            f"That supports at most {_rounded(supported)} an hour, with 90% confidence, if the "
            "robot goes on as in those recordings."
        )
    if supported <= budget:
        lines.append("The data supports the budget: nothing is extrapolated.")
    else:
        lines.append(
            f"The rest, a factor of {_rounded(supported / budget)}, is extrapolated. To settle it, "
            f"run `ood-monitor calibrate` on {duration(calibration.hours_to_settle)} of new "
            "nominal data, or more."
        )
    if calibration.runs < 3:
        lines.append(
            "Runs of a real robot differ more than one run shows. Use several recordings, from "
            "different days, places and battery levels."
        )
    return lines


def _signals(kind: str, names: tuple[str, ...]) -> str:
    listed = ", ".join(names[:_LISTED]) + (", ..." if len(names) > _LISTED else "")
    return counted(len(names), kind) + (f" ({listed})" if names else "")


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
