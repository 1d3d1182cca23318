"""The G1's falls, under limits from calibration data that holds a shove or a fall."""

from collections.abc import Iterator

import numpy as np

from ood_monitor.bench.tables import table
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report
from ood_monitor.robot.description import gym_description
from ood_monitor.robot.layout import gym_layout
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import trial
from ood_monitor.training.calibration import calibrate
from ood_monitor.training.fit import fit_model
from ood_monitor.training.settings import Settings

_STEPS, _ONSET = 3000, 250
_TRAINING_RUNS, _CALIBRATION_RUNS = 4, 10
_ACCIDENTS = {"nothing": None, "a shove": "push=150,for=10", "a fall": "push=400,for=10"}
_FAULTS = (
    "gain:left_knee=0.15",
    "gain:right_knee=0.1",
    "push=400,for=10",
    "push=500,for=10",
    "friction=0.05",
    "delay=4",
)


def accident_table(settings: Settings, report: Report) -> str:
    """Return the falls that are stopped in time, for each accident, left out and included."""
    g1 = find_environment("g1")
    signals = g1.state_names, g1.action_names, g1.discrete, g1.rate
    runs = [trial(g1, _STEPS, seed)[0] for seed in range(_TRAINING_RUNS + _CALIBRATION_RUNS - 1)]
    training, others = runs[:_TRAINING_RUNS], runs[_TRAINING_RUNS:]
    trained = fit_model(training, gym_description(*signals), gym_layout(*signals), settings, report)
    trials = [
        trial(g1, 3 * _ONSET, 100 + seed, fault, _ONSET) for seed, fault in enumerate(2 * _FAULTS)
    ]
    falls = [(run, fell) for run, fell in trials if fell is not None]
    rows = []
    for name, accident in _ACCIDENTS.items():
        last = trial(g1, _STEPS, 99, accident, _STEPS // 2)[0]
        for include in (False, True) if accident else (False,):
            model = calibrate(trained, [*others, last], report=report, include_unusual=include)
            named = sum(note.startswith("Unusual") for note in model.manifest.calibration.notes)
            delays = list(_delays(model, falls))
            rows.append(
                (
                    name + ", with `--include-unusual`" * include,
                    named,
                    f"{len(delays)} of {len(falls)}",
                    f"{np.median(delays):.2f} s" if delays else "",
                )
            )
    stops = "Falls stopped before they happen", "Median delay"
    return table(("The calibration data holds", "Stretches named", *stops), rows)


def _delays(model: Model, falls: list[tuple[Transitions, float]]) -> Iterator[float]:
    for run, fell in falls:
        trace = Monitor(model).replay(run, explain=False)
        stops = run.times[_ONSET:][trace.evidence[_ONSET:] >= 1]
        if len(stops) and stops[0] < fell:
            yield float(stops[0] - run.times[_ONSET - 1])
