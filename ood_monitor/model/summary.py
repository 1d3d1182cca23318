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
    lines += [*_budget(manifest.calibration), *condition_lines(model)]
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
    opening = f"Budget: {budget:g} false stops an hour."
    if supported is None:
        return [f"{opening} No data has checked it."]
    lines = [
        f"{opening} Calibrated on {duration(calibration.hours)} of healthy data, as "
        f"{calibration.stretches} runs or parts of runs. Under limits that were set without them, "
        f"{calibration.observed_stops} of those stopped. That supports at most "
        f"{_rounded(supported)} an hour, with 90% confidence, if the robot goes on as in those "
        "recordings."
    ]
    if supported <= budget:
        return [*lines, "The data supports the budget."]
    return [
        *lines,
        "So the data cannot show the budget yet, and the limits do not pretend to. To show it, run "
        f"`ood-monitor calibrate` on {duration(calibration.hours_to_settle)} more with no stop, "
        "from several days and tasks.",
    ]


def _signals(kind: str, names: tuple[str, ...]) -> str:
    listed = ", ".join(names[:_LISTED]) + (", ..." if len(names) > _LISTED else "")
    return counted(len(names), kind) + (f" ({listed})" if names else "")


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
