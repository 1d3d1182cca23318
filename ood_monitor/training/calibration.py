"""Calibration: set a model's limits from its evidence, and add to that evidence. No torch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import gammaincinv

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import counted
from ood_monitor.model.arrays import pack, unpack
from ood_monitor.model.folder import CALIBRATION, DESCRIPTION, EARLIER, Model
from ood_monitor.model.manifest import Calibration
from ood_monitor.robot.transitions import Flags, Floats, Transitions
from ood_monitor.scoring.detectors.base import Channel
from ood_monitor.scoring.detectors.catalog import Detectors
from ood_monitor.scoring.rows import Shape
from ood_monitor.scoring.rule import Rule, Thresholds
from ood_monitor.training import limits
from ood_monitor.training.data import Data
from ood_monitor.training.limits import Evidence
from ood_monitor.training.nominal import fingerprints, fitted_on, gather
from ood_monitor.training.servos import find_followers
from ood_monitor.training.settings import check_budget
from ood_monitor.training.stretches import Runs, named
from ood_monitor.training.survey import Survey

_CONFIDENCE = 0.9
_RANKED = 2000  # rows from which p-values are worth taking anew
_LISTED = 5
# Of a jump that was let through. The margin on jumps is for the step from demonstrations to a
# policy, and on top of the policy's own jumps it would let a wild command pass.
_AT_WORK = 0.4


def count_bound(count: int) -> float:
    """Return the upper bound, at 90% confidence, on the mean of a Poisson `count`."""
    return float(gammaincinv(count + 1, _CONFIDENCE))


def set_limits(
    arrays: dict[str, Any], channels: Sequence[Channel], budget: float, notes: Sequence[str]
) -> Calibration:
    """Put `thresholds` and `bounds` in `arrays`, from the evidence there. Say what they rest on."""
    evidence = Evidence(*(arrays[name] for name in Evidence._fields))
    typical, followed, usual = arrays["typical"], arrays["followers"] >= 0, evidence.usual
    thresholds = limits.set_thresholds(evidence, channels, typical, budget)
    faults = arrays["fault_peaks"], arrays["fault_stopped"]
    arrays["thresholds"] = np.array(limits.catching(thresholds, evidence.peaks[usual], *faults))
    arrays["bounds"] = limits.command_bounds(evidence.commands[usual], followed)
    stopped = limits.held_out_stops(evidence, channels, typical, followed, budget)
    hours, stops = evidence.seconds.sum() / 3600, int(stopped[evidence.seconds > 0].sum())
    return Calibration(
        false_stops_per_hour=budget,
        hours=hours,
        stretches=int(np.count_nonzero(evidence.seconds)),
        observed_stops=stops,
        supported_per_hour=count_bound(stops) / hours if hours else None,
        hours_to_settle=max(count_bound(stops) / budget - hours, 0.0),
        notes=list(notes),
    )


def accident_notes(survey: Survey, usual: Flags) -> list[str]:
    """Name the stretches that were left out."""
    if not (names := [survey.stretches[at].name for at in np.flatnonzero(~usual)]):
        return []
    return [
        f"Unusual, and left out of the limits: {', '.join(names[:_LISTED])}"
        f"{', ...' * (len(names) > _LISTED)}. The like will stop the robot. If it is normal work, "
        "give --include-unusual; if it was an accident, --skip it."
    ]


def calibrate(
    model: Model,
    healthy: Runs,
    budget: float | None = None,
    faults: Mapping[str, Transitions] | None = None,
    keep: Mapping[str, Transitions] | None = None,
    include_unusual: bool = False,
) -> Model:
    """Return `model` with the `healthy` runs added to its evidence, and its limits set anew.

    A stretch of them that stops the robot is left out, unless `include_unusual`. The marked
    `faults` join the regression set, and are stopped wherever a window tells them from all healthy
    stretches. So are those in `keep`, which have no mark, if they stop the robot now.
    """
    budget = model.manifest.calibration.false_stops_per_hour if budget is None else budget
    check_budget(budget)
    detectors = Detectors(model.manifest.detectors, model.files, Shape.of(model.layout))
    arrays, notes = dict(model.calibration), model.manifest.calibration.notes
    _add_faults(model, arrays, faults or {}, keep or {})
    if runs := {name: run for name, run in named(healthy).items() if len(run)}:
        if seen := [name for name, run in runs.items() if fitted_on(model, run)]:
            raise MonitorError(
                f"{seen[0]}: the model has already learned from {counted(len(seen), 'recording')} "
                "of these. Give new recordings."
            )
        data, survey, scores = _survey(model, detectors, runs)
        trusted = survey.trusted_peaks(_rule(arrays, detectors))
        stops = (trusted >= arrays["thresholds"][-1]).any(axis=(1, 2))
        if not arrays["seconds"].any():  # these are the first commands that it has evidence of
            arrays["followers"] = find_followers(runs, data)
        new = survey.evidence(model.layout, arrays["followers"], ~stops | include_unusual)
        jumps, allowed = new.commands[:, 0], arrays["bounds"][0]
        jumps *= np.where((jumps <= allowed) & np.isfinite(allowed), _AT_WORK, 1.0)
        # A calm stretch would widen the spread of the peaks, and so raise the limits.
        peaks = np.maximum(new.peaks, arrays["peaks"].min(axis=0))
        new = new._replace(peaks=peaks, fold=new.fold + arrays["fold"].max() + 1)
        arrays |= {name: np.concatenate((arrays[name], x)) for name, x in new._asdict().items()}
        known = arrays["fingerprints"], fingerprints(runs.values(), model.layout)
        arrays["fingerprints"] = np.union1d(*known)
        notes = [*notes, *accident_notes(survey, new.usual)]
    calibration = set_limits(arrays, detectors.channels, budget, notes)
    if runs:  # p-values are taken anew only from at least as much data as they had
        rows = data.fit & survey.rows(new.usual)
        if rows.sum() >= max(model.manifest.calibration.hours * 3600 * model.layout.rate, _RANKED):
            arrays["tables"] = survey.tables(_rule(arrays, detectors), scores, rows)
    return _replaced(model, pack(arrays), calibration)


def peaks_of(model: Model, run: Transitions) -> Floats:
    """Return the highest that each of the model's windows counts towards a stop in `run`."""
    detectors = Detectors(model.manifest.detectors, model.files, Shape.of(model.layout))
    survey = _survey(model, detectors, {"": run})[1]
    return np.asarray(survey.trusted_peaks(_rule(model.calibration, detectors)).max(axis=0))


def caught(model: Model) -> dict[str, bool]:
    """Say of each marked fault in the regression set whether the model stops it."""
    arrays = model.calibration
    stops = (arrays["fault_peaks"] >= arrays["thresholds"][-1]).any(axis=(1, 2))
    return {
        name: stop
        for name, stop in zip(arrays["fault_names"].tolist(), stops.tolist(), strict=True)
        if name
    }


def restore(model: Model) -> Model:
    """Return `model` as it was before its last calibration. Doing it again undoes it."""
    if EARLIER not in model.files:
        raise MonitorError(f"{model.origin}: it has not been calibrated since it was trained.")
    earlier = {name: array.tobytes() for name, array in unpack(model.files[EARLIER]).items()}
    facts = Calibration.model_validate_json(earlier["facts"])
    described = {DESCRIPTION: earlier["description"]}  # with the hard limits
    return _replaced(model, earlier["arrays"], facts).with_files(described)


def _replaced(model: Model, arrays: bytes, facts: Calibration) -> Model:
    earlier = {
        "arrays": model.files[CALIBRATION],
        "description": model.files[DESCRIPTION],
        "facts": model.manifest.calibration.model_dump_json().encode(),
    }
    kept = pack({name: np.frombuffer(content, np.uint8) for name, content in earlier.items()})
    new = model.with_files({CALIBRATION: arrays, EARLIER: kept})
    return replace(new, manifest=new.manifest.model_copy(update={"calibration": facts}))


def _rule(arrays: Mapping[str, Any], detectors: Detectors) -> Rule:
    return Rule(Thresholds(*arrays["thresholds"]), detectors.channels)


def _survey(
    model: Model, detectors: Detectors, runs: Mapping[str, Transitions]
) -> tuple[Data, Survey, Floats]:
    data, channels = gather(runs, model.layout, least=1)[0], len(detectors.channels)
    values = data.apply(lambda batch: np.hstack(detectors.measure(batch)))
    errors = values[:, :channels] - model.calibration["centre"]
    return data, Survey(runs, data, errors, least=1), values[:, channels:]


def _add_faults(
    model: Model,
    arrays: dict[str, Any],
    faults: Mapping[str, Transitions],
    keep: Mapping[str, Transitions],
) -> None:
    """Add each stretch's peaks to `arrays`. A marked one replaces any of the same name."""
    names = ["" if name in faults else name for name in arrays["fault_names"].tolist()]
    stored = list(zip(names, arrays["fault_peaks"], strict=True))
    for name, run in (*faults.items(), *(("", run) for run in keep.values())):
        if len(run):
            stored.append((name, peaks_of(model, run)))
    stop = arrays["thresholds"][-1]
    stored = [(name, peaks) for name, peaks in stored if name or (peaks >= stop).any()]
    arrays["fault_names"] = np.array([name for name, _ in stored], str)
    arrays["fault_peaks"] = np.reshape([peaks for _, peaks in stored], (-1, *stop.shape))
    arrays["fault_stopped"] = (arrays["fault_peaks"] >= stop).any(axis=(1, 2))
