"""Training as a whole: fit in folds, score each row with the fit that left it out, calibrate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ood_monitor import __version__
from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import Files, pack, unpack
from ood_monitor.model.folder import CALIBRATION, DESCRIPTION, Model, digest
from ood_monitor.model.manifest import Manifest, Training
from ood_monitor.progress import Report, silent
from ood_monitor.robot.description import Description, dump_description
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.safety.limits import check_limits
from ood_monitor.scoring.detectors.catalog import DETECTORS, Detectors
from ood_monitor.scoring.detectors.dynamics import EFFECT, FILE, Dynamics
from ood_monitor.scoring.history import look_back
from ood_monitor.scoring.rule import Rule, Thresholds
from ood_monitor.training import cotd, dynamics, edsvm, regime
from ood_monitor.training.calibration import accident_notes, set_limits
from ood_monitor.training.cotd_export import is_split
from ood_monitor.training.data import Data, robust_scale
from ood_monitor.training.limits import find_accidents
from ood_monitor.training.nominal import fingerprints, gather
from ood_monitor.training.servos import find_followers
from ood_monitor.training.settings import Settings, check_settings
from ood_monitor.training.stretches import Runs, named
from ood_monitor.training.survey import Survey
from ood_monitor.training.workers import Map

Fits = tuple[Files, list[Files]]  # a detector that will run, and for each fold one that left it out

_LIBRARIES = ("numpy", "torch", "scikit-learn", "optuna", "onnx")
_OWN_FILES = {"cotd": "cotd.onnx", "edsvm": "edsvm.pkl"}
_LARGEST_FILE = 200_000_000
_UNPREDICTED = 0.08  # of a state's range: a guess at its mean errs by little more
_SPARSE = 0.9  # share of the rows
_SPIKE = 5.0  # times the largest errors in training: a lone error above that is a glitch


def fit_model(
    runs: Runs,
    description: Description,
    layout: Layout,
    settings: Settings,
    report: Report = silent,
    notes: Sequence[str] = (),
    spread: Map = map,
) -> Model:
    """Fit and calibrate a model on nominal `runs`. The same seed gives the same model.

    `spread` runs the independent jobs: see `workers`.
    """
    check_settings(settings)
    runs = {name: run for name, run in named(runs).items() if len(run)}
    notes = [*notes, *check_limits(description.limits, layout, list(runs.values()))]
    data, wild = gather(runs, layout)
    if settings.cotd_step > (most := look_back(layout.rate)):
        raise MonitorError(f"--cotd-step: a score may look back {most} transitions at most.")
    names = [name for name in DETECTORS if name in settings.detectors]
    own = {"cotd": settings.cotd_graph, "edsvm": settings.edsvm_pipeline}
    fits = {name: _own(name, path, data) for name, path in own.items() if path}

    def fit(name: str, data: Data) -> None:
        report(f"Fitting {name}", 0, 1)
        fits[name] = fits[name] if own.get(name) else _fit(name, data, settings, spread)
        report(f"Fitting {name}", 1, 1)

    with threadpool_limits(1):  # sums, and so the model, depend on the number of threads
        # The detectors that can stop the robot say which stretches were accidents.
        first = ["dynamics"] if "dynamics" in names else names
        for name in first:
            fit(name, data)
        detectors, survey, *_ = _held_out(first, _unswayed(fits), runs, data)
        usual = np.ones(len(survey.stretches), bool)
        accidents = find_accidents(survey.peaks, detectors.channels, survey.typical(usual))
        usual &= ~accidents | settings.include_unusual
        clean = data.without(survey.rows(~usual))
        for name in names:
            if name not in first or not usual.all():
                fit(name, clean)

        detectors, survey, errors, scores, centre = _held_out(names, fits, runs, clean)
        followers = find_followers(runs, clean)
        # Even an included fall stays out of the ranges, or no later fall would be critical.
        arrays = _sizes(data.without(survey.rows(accidents)), fits.get("dynamics"))
        arrays |= survey.evidence(layout, followers, usual)._asdict() | {
            "centre": centre,
            "typical": survey.typical(usual),
            "spikes": _spikes(errors[clean.fit], detectors, data),
            "followers": followers,
            "fingerprints": fingerprints(runs.values(), layout),
            "fault_names": np.empty(0, str),
            "fault_peaks": survey.peaks[:0],
            "fault_stopped": np.empty(0, bool),
        }
        budget, left_out = settings.false_stops_per_hour, accident_notes(survey, usual)
        calibration = set_limits(arrays, detectors.channels, budget, left_out)
        thresholds = Thresholds(*arrays["thresholds"])
        arrays["tables"] = survey.tables(Rule(thresholds, detectors.channels), scores, clean.fit)

    files = {DESCRIPTION: dump_description(description).encode(), CALIBRATION: pack(arrays)}
    files |= {file: content for name in names for file, content in fits[name][0].items()}
    chosen = {key: x.name if isinstance(x, Path) else x for key, x in asdict(settings).items()}
    notes += [*wild, *_blindness(detectors, thresholds)]
    manifest = Manifest(
        files={name: digest(content) for name, content in files.items()},
        versions={"ood_monitor": __version__, **{name: version(name) for name in _LIBRARIES}},
        seed=settings.seed,
        detectors=tuple(names),
        rule=settings.rule,
        ood_level=round(1 - settings.confidence, 12),
        layout=layout,
        training=Training(transitions=len(data.rows), runs=len(runs), settings=chosen, notes=notes),
        calibration=calibration,
    )
    return Model(manifest, files)


def _fit(name: str, data: Data, settings: Settings, spread: Map) -> Fits:
    if name == "dynamics":
        return dynamics.fit(data, settings)
    if name == "regime":
        return regime.fit(data, settings.seed)
    fit: Callable[[Data], Files] = partial(cotd.fit, settings)
    if name == "edsvm":
        fit = partial(edsvm.fit, *edsvm.search(data, settings), settings)
    folds = list(spread(fit, [data.without(data.fold == fold) for fold in data.folds]))
    # A refit on all rows would score otherwise than the fits that were calibrated.
    return folds[int(np.bincount(data.fold, data.fit).argmin())], folds


def _own(name: str, path: Path, data: Data) -> Fits:
    """Take the user's own detector, or refuse it before anything is fitted."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise MonitorError(f"it is over {_LARGEST_FILE // 10**6} MB. Give a smaller one.")
        files = {_OWN_FILES[name]: path.read_bytes()}
        if name == "cotd" and is_split(files[_OWN_FILES[name]]):
            raise MonitorError("its weights lie in another file. Export it as one file.")
        detector = DETECTORS[name](files, data.shape)
        errors = data.apply(lambda batch: detector.measure(batch)[0])[data.fit]
        if not np.isfinite(errors).all() or not np.ptp(errors):
            raise MonitorError(
                "on these recordings it gives NaN, infinity or one constant. Fit it on this robot."
            )
    except OSError as error:
        raise MonitorError(f"--{name} {path}: {error.strerror}. Check the path.") from error
    except MonitorError as error:
        raise MonitorError(f"--{name} {path}: {error}") from error
    return files, [files] * len(data.folds)


def _held_out(
    names: Sequence[str], fits: Mapping[str, Fits], runs: Mapping[str, Transitions], data: Data
) -> tuple[Detectors, Survey, Floats, Floats, Floats]:
    """Score each row with the fits that left it out. Also return errors, scores and centre."""
    parts = []
    for fold in data.folds:
        files = {file: content for name in names for file, content in fits[name][1][fold].items()}
        detectors = Detectors(names, files, data.shape)
        parts.append(data.apply(lambda batch, run=detectors.measure: np.hstack(run(batch)), fold))  # type: ignore[misc]
    if not detectors.channels:
        raise MonitorError("--detectors: regime alone sees nothing on this robot. Add dynamics.")
    errors, scores = np.hsplit(np.vstack(parts), [len(detectors.channels)])
    # The SVM's zero means nothing, and a fault can push it either way.
    centre = np.median(errors[data.fit], axis=0) * np.isin(detectors.owners, "edsvm")
    return detectors, Survey(runs, data, errors - centre), errors - centre, scores, centre


def _unswayed(fits: Mapping[str, Fits]) -> Mapping[str, Fits]:
    """Give all members of each fold's ensemble the linear map that left that fold out.

    An accident bends the maps that saw it, and their disagreement would then hide it.
    """
    if "dynamics" not in fits:
        return fits
    whole, folds = fits["dynamics"]
    each = [unpack(files[FILE]) for files in folds]
    for fold, arrays in enumerate(each):
        arrays["linear"][:], arrays["offset"][:] = arrays["linear"][fold], arrays["offset"][fold]
    return {"dynamics": (whole, [{FILE: pack(arrays)} for arrays in each])}


def _sizes(data: Data, fitted: Fits | None) -> dict[str, Any]:
    """Return each state's range, each signal's mean and spread, and how far a state moves."""
    states, actions, next_states = data.shape.split(data.rows[data.fit])
    low, high = next_states.min(axis=0), next_states.max(axis=0)
    if fitted:  # a joint that hardly moved is measured by the others' range
        widths = Dynamics(fitted[0], data.shape).arrays["widths"]
        room = np.maximum(widths - (high - low), 0) / 2
        low, high = low - room, high + room
    usual = np.array(robust_scale(np.hstack((next_states, actions))))
    return {"ranges": [low, high], "signals": usual, "steps": np.abs(next_states - states).mean(0)}


def _spikes(errors: Floats, detectors: Detectors, data: Data) -> Floats:
    """Return each channel's least glitch. A force of contact, mostly zero, spikes by nature."""
    sparse = np.flatnonzero((data.rows[:, : data.shape.states] == 0).mean(axis=0) > _SPARSE)
    exempt = [each.column in sparse for each in detectors.channels]
    return np.where(exempt, np.inf, _SPIKE * np.abs(errors).max(axis=0) + 1.0)


def _blindness(detectors: Detectors, thresholds: Thresholds) -> list[str]:
    """Warn if no state is predicted, or stops the robot before its error is its whole range."""
    if not isinstance(found := detectors.by_name.get("dynamics"), Dynamics):
        return []
    usual, widths = found.arrays["usual"], found.arrays["widths"]
    predicted = len(found.servos.states) or (usual < _UNPREDICTED * widths).any()
    effects = np.array([each.effect * bool(each.stop) for each in detectors.channels])
    if predicted and (thresholds.stop.min(axis=0)[: len(effects)] * EFFECT < effects).any():
        return []
    return [
        "Warning: this model is blind. No state follows from the last state and the commands "
        "closely enough for a fault to show. Check that the robot moves in these recordings, that "
        "their rows are in order, and that the signals are the right ones."
    ]
