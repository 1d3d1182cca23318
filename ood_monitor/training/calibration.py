"""From out-of-sample scores to p-values, thresholds and the evidence for them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import pack
from ood_monitor.model.folder import CALIBRATION, Model, digest
from ood_monitor.model.manifest import Calibration
from ood_monitor.progress import Report, silent
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Channel, Detector, score_episodes
from ood_monitor.scoring.detectors.catalog import open_detectors
from ood_monitor.scoring.detectors.conformal import KNOTS, Surprise, handicaps
from ood_monitor.training.data import robust_scale
from ood_monitor.training.nominal import fingerprints, gather
from ood_monitor.training.stretches import Runs, named
from ood_monitor.training.tail import count_bound
from ood_monitor.training.thresholds import Scores, Thresholds

_WARNINGS_A_STOP = 20
_CURVE_POINTS = 60
_FEW_GLITCHES = 20
_SEEN_BEFORE = 0.03  # share of the training data's fingerprints: chance gives far fewer


def calibrate(
    model: Model,
    runs: Runs,
    false_stops_per_hour: float | None = None,
    report: Report = silent,
    notes: Sequence[str] = (),
) -> Model:
    """Return `model` with thresholds from `runs` alone, which it must not have been fitted on."""
    before = model.manifest.calibration
    budget = before.false_stops_per_hour if false_stops_per_hour is None else false_stops_per_hour
    check_budget(budget)
    runs = list(named(runs).values())
    data, glitches = gather(runs, model.layout)
    known = model.calibration["sketch"]
    if len(known) and np.isin(known, fingerprints(data)).mean() > _SEEN_BEFORE:
        raise MonitorError(
            "these recordings hold data that the model was fitted on, so its scores on them would "
            "be too low. Give only new recordings, or train again with the budget that you want."
        )
    detectors, columns = open_detectors(model), []
    for done, detector in enumerate(detectors.values()):
        report("Scoring", done, len(detectors))
        columns.append(score_episodes(detector, data.rows, data.starts))
    report("Scoring", 1, 1)
    channels, lengths = joint_channels(detectors.values()), [len(run) for run in runs]
    scores = Scores(np.hstack(columns), channels, lengths, data.fit, data.window, data.shape.rate)

    notes = [*notes, *glitches]
    if len(data.rows) < before.transitions:
        notes.append(
            f"This calibration replaces one that had more data ({before.transitions:,} "
            "transitions). Give all the nominal recordings that training did not use."
        )
    arrays, evidence = fit_calibration(scores, detectors.values(), budget, notes, False)
    files = {**model.files, CALIBRATION: pack({**arrays, "sketch": known})}
    hashes = {name: digest(content) for name, content in files.items()}
    return Model(
        model.manifest.model_copy(update={"files": hashes, "calibration": evidence}), files
    )


def check_budget(false_stops_per_hour: float) -> None:
    """Refuse a budget that is no positive, finite number."""
    if not 0 < false_stops_per_hour < math.inf:
        raise MonitorError(
            f"--false-stops-per-hour: {false_stops_per_hour} is not above zero and finite. "
            "For one false stop in ten hours, give 0.1."
        )


def joint_channels(detectors: Iterable[Detector]) -> list[Channel]:
    """Return all detectors' channels, with `pooled` counted from the first of them all."""
    channels: list[Channel] = []
    for detector in detectors:
        first = len(channels)
        channels += [
            channel._replace(pooled=tuple(first + at for at in channel.pooled))
            for channel in detector.channels
        ]
    return channels


def fit_calibration(
    scores: Scores,
    detectors: Iterable[Detector],
    budget: float,
    notes: Sequence[str],
    cross_validated: bool,
) -> tuple[dict[str, NDArray[Any]], Calibration]:
    """Return the arrays of the calibration file, and the evidence for the manifest."""
    thresholds = Thresholds(scores)
    tables, limits, peaks = thresholds.tables, thresholds.limits(budget), thresholds.peaks(budget)
    weights = np.hstack(
        [
            np.eye(len(detector.channels))[0] * sum(each.share for each in detector.channels)
            for detector in detectors
        ]
    )
    arrays = {
        **limits._asdict(),
        "tables": tables,
        "p_values": _p_values(scores, tables),
        "standard": np.array([*robust_scale(scores.values), weights / weights.sum()]),
    }

    hours, stops = scores.hours, int((peaks >= 1).sum())
    rates = np.geomspace(max(10 / hours, budget), budget / 10, _CURVE_POINTS)
    warning = thresholds.share(_WARNINGS_A_STOP * budget, budget)
    return arrays, Calibration(
        false_stops_per_hour=budget,
        transitions=len(scores.values),
        hours=hours,
        runs=len(scores.lengths),
        cross_validated=cross_validated,
        observed_stops=stops,
        supported_per_hour=count_bound(stops) / hours,
        hours_to_settle=count_bound(0) / budget,
        warning_level=float(np.clip(warning, 0.5, 0.8)),
        observed_curve=[(peak, n / hours) for n, peak in enumerate(peaks[:_CURVE_POINTS], 1)],
        extrapolated_curve=[(thresholds.share(rate, budget), rate) for rate in rates],
        notes=list(notes),
    )


def _p_values(scores: Scores, tables: Floats) -> Floats:
    """Return (2, knots): rising combined scores, and their p-values."""
    # Frequent glitches, such as a walker's impacts, will come again and be counted.
    glitches = (np.diff(scores.clean.astype(int), prepend=1) < 0).sum()
    rows = scores.clean | (glitches > _FEW_GLITCHES)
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
