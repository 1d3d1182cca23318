"""From out-of-sample scores to p-values, thresholds and the evidence for them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import pack, unpack
from ood_monitor.model.folder import CALIBRATION, Model
from ood_monitor.model.manifest import FORMAT, Calibration
from ood_monitor.progress import Report, silent
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.changes.features import FILE as CHANGES
from ood_monitor.scoring.detectors.base import Detector, score_episodes
from ood_monitor.scoring.detectors.catalog import open_detectors
from ood_monitor.scoring.detectors.conformal import KNOTS, Surprise, handicaps
from ood_monitor.training.budget import Budget
from ood_monitor.training.changes.survey import Survey
from ood_monitor.training.data import robust_scale
from ood_monitor.training.held_out import replay_held_out, supported
from ood_monitor.training.nominal import fitted_on, gather
from ood_monitor.training.remarks import stop_notes, stranger_notes, unusual_notes
from ood_monitor.training.screen import Screen
from ood_monitor.training.sessions import Origins
from ood_monitor.training.stretches import Runs, named
from ood_monitor.training.tail import count_bound, excursion_peaks
from ood_monitor.training.thresholds import Scores

_CURVE_POINTS = 60
_FEW_GLITCHES = 20


def calibrate(
    model: Model,
    runs: Runs,
    false_stops_per_hour: float | None = None,
    report: Report = silent,
    notes: Sequence[str] = (),
    include_unusual: bool = False,
) -> Model:
    """Return `model` with thresholds from `runs` alone, which it must not have been fitted on."""
    before = model.manifest.calibration
    budget = before.false_stops_per_hour if false_stops_per_hour is None else false_stops_per_hour
    check_budget(budget)
    data, glitches = gather(runs, model.layout)
    if fitted_on(model, data):
        raise MonitorError(
            "these recordings hold data that the model was fitted on, so its scores on them would "
            "be too low. Give only new recordings, or train again with the budget that you want."
        )
    detectors, columns = list(open_detectors(model)[0].values()), []
    for done, detector in enumerate(detectors):
        report("Scoring", done, len(detectors) + 1)
        columns.append(score_episodes(detector, data.rows, data.starts))
    screen = Screen(data, model.layout, Origins(named(runs), data.window), include_unusual)
    scores = screen.scores(np.hstack(columns), detectors)
    survey = screen.apply(unpack(model.files[CHANGES]), scores) if CHANGES in model.files else None
    arrays, calibration = fit_calibration(screen, scores, survey, detectors, budget)
    report("Scoring", 1, 1)

    notes = [*stranger_notes(model, screen, scores, survey), *calibration.notes, *notes, *glitches]
    if len(data.rows) < before.transitions:
        notes.append(
            f"This calibration replaces one that had more data ({before.transitions:,} "
            "transitions). Give all the nominal recordings that training did not use."
        )
    calibration = calibration.model_copy(update={"notes": notes, "cross_validated": False})
    manifest = model.manifest.model_copy(update={"format": FORMAT, "calibration": calibration})
    file = pack({**arrays, "sketch": model.calibration["sketch"]})
    return Model(manifest, model.files).with_files({CALIBRATION: file})


def check_budget(false_stops_per_hour: float) -> None:
    """Refuse a budget that is no positive, finite number."""
    if not 0 < false_stops_per_hour < math.inf:
        raise MonitorError(
            f"--false-stops-per-hour: {false_stops_per_hour} is not above zero and finite. "
            "For one false stop in ten hours, give 0.1."
        )


def fit_calibration(
    screen: Screen,
    scores: Scores,
    survey: Survey | None,
    detectors: Sequence[Detector],
    false_stops_per_hour: float,
) -> tuple[dict[str, NDArray[Any]], Calibration]:
    """Return the arrays of the calibration file, and the evidence for the manifest."""
    budget = Budget(false_stops_per_hour, screen, scores, survey)
    settings = budget.settings()
    weights = np.hstack(
        [
            np.eye(len(detector.channels))[0] * sum(each.share for each in detector.channels)
            for detector in detectors
        ]
    )
    arrays = {
        **settings.limits._asdict(),
        **({} if settings.changes is None else {"changes": settings.changes}),
        "tables": settings.tables,
        "p_values": _p_values(scores, settings.tables, screen),
        "standard": np.array([*robust_scale(scores.values), weights / weights.sum()]),
    }

    hours, (evidence, stops) = scores.hours, replay_held_out(budget, scores, survey)
    check, rate = supported(evidence, stops, budget, screen)
    peaks = excursion_peaks(evidence, scores.window)[:_CURVE_POINTS]
    rates = np.geomspace(max(10 / hours, budget.per_hour), budget.per_hour / 10, _CURVE_POINTS)
    return arrays, Calibration(
        false_stops_per_hour=budget.per_hour,
        transitions=len(scores.values),
        hours=hours,
        runs=len(scores.lengths),
        cross_validated=True,
        observed_stops=len(stops),
        supported_per_hour=rate,
        hours_to_settle=count_bound(0) / budget.per_hour,
        warning_level=budget.warning_level,
        observed_curve=[(peak, n / hours) for n, peak in enumerate(peaks, 1)],
        extrapolated_curve=[(budget.share(rate), rate) for rate in rates],
        notes=[
            *unusual_notes(screen, scores, settings, survey, budget.expects_odd),
            *stop_notes(screen, stops),
        ],
        check=check,
    )


def _p_values(scores: Scores, tables: Floats, screen: Screen) -> Floats:
    """Return (2, knots): rising combined scores, and their p-values."""
    # Frequent glitches, such as a walker's impacts, will come again and be counted.
    glitches = (np.diff((scores.clean | screen.left_out).astype(int), prepend=1) < 0).sum()
    rows = (scores.clean | (glitches > _FEW_GLITCHES)) & ~screen.left_out
    count = int(rows.sum())
    if sum(channel.share > 0 for channel in scores.channels) == 1:
        # Nothing is combined, so the channel's own p-value stands: for COTD, the paper's rule.
        surprise = np.linspace(0, np.log(1 + count), 20 * KNOTS)
        return np.array([surprise, np.exp(-surprise)])
    surprise = Surprise(tables)(scores.values[rows])
    ordered = np.sort((surprise - handicaps(scores.channels)).max(axis=1))
    knots = np.unique(ordered[count - np.geomspace(1, count, 4 * KNOTS).round().astype(int)])
    p_values = (1 + count - np.searchsorted(ordered, knots)) / (1 + count)
    return np.array([np.append(knots, knots[-1] + 1e-6), np.append(p_values, 1 / (1 + count))])
