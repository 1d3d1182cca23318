"""Training as a whole: fit in folds, score each row with the fit that left it out, calibrate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ood_monitor import __version__
from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import Files, pack
from ood_monitor.model.folder import CALIBRATION, DESCRIPTION, Model, digest
from ood_monitor.model.manifest import Manifest, Training
from ood_monitor.progress import Report, silent
from ood_monitor.robot.description import Description, dump_description
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.changes.features import FILE as CHANGES
from ood_monitor.scoring.detectors.base import Detector, score_episodes
from ood_monitor.scoring.detectors.catalog import DETECTORS
from ood_monitor.scoring.guard import check_limits
from ood_monitor.scoring.rules.base import RULES
from ood_monitor.training import cotd, diagnosis, dynamics, edsvm, ranges, regime
from ood_monitor.training.calibration import check_budget, fit_calibration
from ood_monitor.training.data import Data, Fitter, folds
from ood_monitor.training.nominal import gather, sketch, standstill_notes
from ood_monitor.training.screen import Screen
from ood_monitor.training.sessions import Origins
from ood_monitor.training.settings import Settings
from ood_monitor.training.stretches import Runs, named


class Trainer(NamedTuple):
    """How a detector is fitted."""

    prepare: Callable[[Data, Settings], Fitter]
    folds: int  # with more, each fit sees more of the data, and training takes longer


TRAINERS = {
    "cotd": Trainer(cotd.prepare, 3),
    "edsvm": Trainer(edsvm.prepare, 3),
    "dynamics": Trainer(dynamics.prepare, 4),
    "regime": Trainer(regime.prepare, 12),
}
_RARE = 0.95
_LIBRARIES = ("numpy", "torch", "scikit-learn", "optuna", "onnx", "onnxruntime")


def fit_model(
    runs: Runs,
    description: Description,
    layout: Layout,
    settings: Settings,
    report: Report = silent,
    notes: Sequence[str] = (),
    trainers: Mapping[str, Trainer] = TRAINERS,
) -> Model:
    """Fit and calibrate a model on nominal `runs`. The same seed gives the same model."""
    check_settings(settings)
    runs = named(runs)
    notes = [*notes, *check_limits(description.limits, layout, list(runs.values()))]
    data, glitches = gather(runs, layout)
    if settings.cotd_step > data.window:
        raise MonitorError(f"--cotd-step: a score may look back {data.window} transitions at most.")
    if settings.edsvm_pipeline:
        edsvm.prepare(data, settings)  # refuse one of another robot before anything is fitted
    names = [name for name in TRAINERS if name in settings.detectors]
    files, columns = {DESCRIPTION: dump_description(description).encode()}, []
    with threadpool_limits(1):  # sums, and so the model, depend on the number of threads
        report("Looking for unusual stretches", 0, 1)
        screen = Screen(data, layout, Origins(runs, data.window), settings.include_unusual)
        screen.look()
        report("Looking for unusual stretches", 1, 1)
        for name in names:
            fitted, held_out = _fit_detector(
                name, trainers[name], screen.data, screen.origins.lengths, settings, report
            )
            files |= fitted
            columns.append(held_out)
        report("Calibrating", 0, 1)
        detectors = [DETECTORS[name](files, data.shape) for name in names]
        scores = screen.scores(np.hstack(columns), detectors)
        # With only the papers' detectors, a model stays what the papers describe.
        survey = screen.survey if "dynamics" in names else None
        arrays, calibration = fit_calibration(
            screen, scores, survey, detectors, settings.false_stops_per_hour
        )
        files |= {CHANGES: pack(survey.fit)} if survey else {}
        # A fall inside the ranges would make no stop critical, even if the user includes it.
        files |= ranges.fit(screen.data.without(screen.unusual))
        files |= diagnosis.fit(screen.data)
    report("Calibrating", 1, 1)

    files[CALIBRATION] = pack({**arrays, "sketch": sketch(data)})
    own = settings.edsvm_pipeline
    manifest = Manifest(
        files={name: digest(content) for name, content in files.items()},
        versions={"ood_monitor": __version__, **{name: version(name) for name in _LIBRARIES}},
        seed=settings.seed,
        detectors=tuple(names),
        rule=settings.rule,
        ood_level=round(1 - settings.confidence, 12),
        layout=layout,
        training=Training(
            transitions=len(data.rows),
            runs=len(runs),
            settings=asdict(settings) | {"edsvm_pipeline": own and own.name},
            notes=[*notes, *glitches, *standstill_notes(list(runs.values()), layout)],
        ),
        calibration=calibration,
    )
    return Model(manifest, files)


def check_settings(settings: Settings) -> None:
    """Refuse settings that cannot work, before any data is read."""
    check_budget(settings.false_stops_per_hour)
    if not settings.detectors or not set(settings.detectors) <= set(TRAINERS):
        given = ",".join(settings.detectors)
        raise MonitorError(f"--detectors {given}: choose one or more of {', '.join(TRAINERS)}.")
    if settings.edsvm_pipeline and "edsvm" not in settings.detectors:
        raise MonitorError("--edsvm: the pipeline would not be used. Add edsvm to --detectors.")
    if settings.rule not in RULES:
        raise MonitorError(f"--rule {settings.rule}: choose one of {', '.join(RULES)}.")
    if not 0 < settings.confidence < 1:
        raise MonitorError(f"--confidence {settings.confidence}: give a share, such as 0.99.")


def _fit_detector(
    name: str,
    trainer: Trainer,
    data: Data,
    lengths: Sequence[int],
    settings: Settings,
    report: Report,
) -> tuple[Files, Floats]:
    """Return one fold's fit, and each row's channels from the fit that left it out.

    A refit on all rows would be sharper than the fits that the thresholds come from, and would stop
    too often. So one of those is kept: the one that misses its left-out rows least.
    """
    parts, stage = folds(lengths, trainer.folds, data.window), f"Fitting {name}"
    report(stage, 0, 1)
    fit, fits, scored = trainer.prepare(data, settings), [], []
    for held in parts:
        fits.append(fit(data.without(held)))
        scored.append(_score_left_out(DETECTORS[name](fits[-1], data.shape), data, held))
        report(stage, len(fits), len(parts))
    values = np.empty((len(data.rows), scored[0].shape[1]))
    for held, part in zip(parts, scored, strict=True):
        values[held] = part
    rare = values > np.quantile(values, _RARE, axis=0)
    return fits[int(np.argmin([rare[held].mean() for held in parts]))], values


def _score_left_out(detector: Detector, data: Data, held: Flags) -> Floats:
    parts = []
    for first, end in np.flatnonzero(np.diff(held, prepend=False, append=False)).reshape(-1, 2):
        rows = slice(max(first - data.window, 0), end)  # with the history that they had
        scores = score_episodes(detector, data.rows[rows], data.starts[rows])
        parts.append(scores[first - rows.start :])
    return np.vstack(parts)
