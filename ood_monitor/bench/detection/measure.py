"""The default monitor on fresh simulated streams: AUC, false stops and delay."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ood_monitor.bench.detection import rivals
from ood_monitor.bench.statistics import auc
from ood_monitor.bench.streams import Streams, cached_model
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.detectors.base import longest_window
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.verdict import Alarm, Trace
from ood_monitor.sim.paper_faults import EDSVM_FAULTS
from ood_monitor.training.calibration import calibrate
from ood_monitor.training.settings import Settings

RULES = ("ours", "EDSVM + Page-Hinkley", "online-cp")
_CALIBRATION, _NOMINAL, _FAULTY = 1000, 2000, 3000  # first seeds; training has 0


@dataclass(frozen=True)
class Sizes:
    """Steps and runs of the protocol."""

    training: int = 20_000
    calibration: int = 200_000
    nominal: int = 1_000_000
    steps_a_stop: int = 100_000  # the budget
    runs: int = 10
    horizon: int = 3000
    effort: float = 1.0


@dataclass(frozen=True)
class Nominal:
    """What happened on fresh nominal steps."""

    stops: dict[str, tuple[int, int]]  # by rule: alarms, steps watched
    warning_share: float
    ood_share: float
    ood_share_uncalibrated: float  # of the model as `train` left it, on the first piece


@dataclass(frozen=True)
class Case:
    """What happened under one fault."""

    auc: float
    best_detector_auc: float
    delays: dict[str, list[int | None]]  # by rule, a run each; None for a miss


class Protocol:
    """One environment's model, and the measurements on it."""

    def __init__(self, streams: Streams, sizes: Sizes, report: Report) -> None:
        self._streams, self._sizes, self._report = streams, sizes, report
        self._environment = streams.environment
        self._trained = streams.model(sizes.training, Settings(effort=sizes.effort), report)

    @cached_property
    def _model(self) -> Model:
        sizes, streams = self._sizes, self._streams
        budget = 3600 * self._environment.rate / sizes.steps_a_stop

        def make() -> Model:
            runs = list(streams.nominal(sizes.calibration, _CALIBRATION))
            return calibrate(self._trained, runs, budget)

        key = self._trained.hash, sizes.calibration, budget
        return cached_model(streams.folder / "calibrated", key, make)

    @cached_property
    def _reference(self) -> Floats:
        """The detectors' scores on calibration data, for the rival rules."""
        run = next(self._streams.nominal(self._sizes.calibration, _CALIBRATION))
        return self._scores(run).detector_scores

    @cached_property
    def _negatives(self) -> Trace:
        return self._scores(next(self._streams.nominal(self._sizes.nominal, _NOMINAL)))

    def nominal(self) -> Nominal:
        """Count alarms, re-arming after each as `analyze` does."""
        monitor, total, traces = Monitor(self._model), self._sizes.nominal, []
        for run in self._streams.nominal(total, _NOMINAL):
            settle = longest_window(self._environment.rate)
            traces.append(monitor.replay(run, settle, explain=False))
            self._report(f"{self._environment.name}: nominal", len(traces) * len(run), total)
        scores = np.vstack([trace.detector_scores for trace in traces])
        first = traces[0].detector_scores  # online-cp is too slow for more
        stops = (
            (sum(int((trace.evidence >= 1).sum()) for trace in traces), total),
            (len(list(self._rivals(scores)[0])), total),
            (len(list(self._rivals(first)[1])), len(first)),
        )
        share = np.concatenate([trace.p_value for trace in traces]) < 0.01
        early = self._negatives.p_value < 0.01
        warned = np.concatenate([trace.warning for trace in traces]).mean()
        return Nominal(dict(zip(RULES, stops, strict=True)), warned, share.mean(), early.mean())

    def case(self, kind: str) -> Case:
        """Run one of the EDSVM paper's faults from the middle of an episode."""
        fault, horizon = EDSVM_FAULTS[self._environment.name][kind], self._sizes.horizon
        delays: dict[str, list[int | None]] = {rule: [] for rule in RULES}
        positives = []
        for index in range(self._sizes.runs):
            self._report(f"{self._environment.name}: {kind}", index + 1, self._sizes.runs)
            at = 110 + 17 * index
            run = self._streams.run(at + horizon, _FAULTY + index, fault, at)
            trace, alarm = self._scores(run), self._first_alarm(run, at)
            positives.append(np.column_stack((trace.score, trace.detector_scores))[at:])
            alarms = (iter([alarm.row] if alarm else []), *self._rivals(trace.detector_scores))
            for rule, rows in zip(RULES, alarms, strict=True):
                delays[rule].append(next((row - at + 1 for row in rows if row >= at), None))
        negatives = np.column_stack((self._negatives.score, self._negatives.detector_scores))
        ours, *alone = map(auc, negatives.T, np.vstack(positives).T)
        return Case(ours, max(alone), delays)

    def _scores(self, run: Transitions) -> Trace:
        monitor = Monitor(self._trained)
        monitor.hold(len(run))
        return monitor.replay(run)

    def _first_alarm(self, run: Transitions, at: int) -> Alarm | None:
        monitor = Monitor(self._model)
        monitor.hold(at)  # no head start from evidence that built up before the fault
        return next(iter(monitor.replay(run, settle=len(run), explain=False).alarms), None)

    def _rivals(self, scores: Floats) -> tuple[Iterator[int], Iterator[int]]:
        svm, dynamics = map(self._trained.manifest.detectors.index, ("edsvm", "dynamics"))
        reference, budget = self._reference, self._sizes.steps_a_stop
        return (
            rivals.page_hinkley(scores[:, svm], reference[:, svm]),
            rivals.conformal_martingale(scores[:, dynamics], reference[:, dynamics], budget),
        )
