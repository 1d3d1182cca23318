"""Training as a whole: fit in folds, score each row with the fit that left it out, calibrate."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from ood_monitor import __version__
from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import pack
from ood_monitor.model.folder import CALIBRATION, DESCRIPTION, Model, digest
from ood_monitor.model.manifest import Manifest, Training
from ood_monitor.progress import Report, silent
from ood_monitor.robot.description import Description, dump_description
from ood_monitor.robot.layout import Layout
from ood_monitor.scoring.changes.features import FILE as CHANGES
from ood_monitor.scoring.detectors.catalog import DETECTORS
from ood_monitor.scoring.guard import check_limits
from ood_monitor.scoring.rules.base import RULES
from ood_monitor.training import diagnosis, edsvm, ranges
from ood_monitor.training.calibration import check_budget, fit_calibration
from ood_monitor.training.folds import TRAINERS, Trainer, fit_detectors
from ood_monitor.training.nominal import gather, sketch, standstill_notes
from ood_monitor.training.screen import Screen
from ood_monitor.training.sessions import Origins
from ood_monitor.training.settings import Settings
from ood_monitor.training.stretches import Runs, named
from ood_monitor.training.workers import Map

_LIBRARIES = ("numpy", "torch", "scikit-learn", "optuna", "onnx")


def fit_model(
    runs: Runs,
    description: Description,
    layout: Layout,
    settings: Settings,
    report: Report = silent,
    notes: Sequence[str] = (),
    trainers: Mapping[str, Trainer] = TRAINERS,
    spread: Map = map,
) -> Model:
    """Fit and calibrate a model on nominal `runs`. The same seed gives the same model.

    `spread` runs the independent jobs: see `workers`.
    """
    check_settings(settings)
    runs = named(runs)
    notes = [*notes, *check_limits(description.limits, layout, list(runs.values()))]
    data, glitches = gather(runs, layout)
    if settings.cotd_step > data.window:
        raise MonitorError(f"--cotd-step: a score may look back {data.window} transitions at most.")
    if settings.edsvm_pipeline:
        edsvm.prepare(data, settings)  # refuses another robot's pipeline before any fitting
    names = [name for name in TRAINERS if name in settings.detectors]
    files = {DESCRIPTION: dump_description(description).encode()}
    with threadpool_limits(1):  # sums, and so the model, depend on the number of threads
        report("Looking for unusual stretches", 0, 1)
        screen = Screen(data, layout, Origins(runs, data.window), settings.include_unusual)
        screen.look()
        report("Looking for unusual stretches", 1, 1)
        chosen = {name: trainers[name] for name in names}
        fitted, held_out = fit_detectors(
            chosen, screen.data, screen.origins.lengths, settings, spread, report
        )
        files |= fitted
        report("Calibrating", 0, 1)
        detectors = [DETECTORS[name](files, data.shape) for name in names]
        scores = screen.scores(held_out, detectors)
        diagnosed = spread(diagnosis.fit, [screen.data])
        # With only the papers' detectors, a model stays what the papers describe.
        survey = screen.survey if "dynamics" in names else None
        arrays, calibration = fit_calibration(
            screen, scores, survey, detectors, settings.false_stops_per_hour
        )
        files |= {CHANGES: pack(survey.fit)} if survey else {}
        # Even an included fall stays out of the ranges, or no later fall would be critical.
        files |= ranges.fit(screen.data.without(screen.unusual))
        files |= next(diagnosed)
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
