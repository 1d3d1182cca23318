"""Claimed against observed false stops, on made-up robots that are hard to calibrate."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from ood_monitor.bench.tables import table
from ood_monitor.robot.description import gym_description
from ood_monitor.robot.layout import gym_layout
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.detectors.base import longest_window
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.training.fit import fit_model
from ood_monitor.training.settings import Settings

KINDS = ("steady", "heavy-tailed", "session-varying")
_SIGNALS = ("speed", "turn", "tilt"), ("left", "right"), False, 20.0
_STEPS = 1200  # a minute
_TRAINING_RUNS, _FRESH_RUNS = 10, 60
_GUSTS, _GUST_STEPS = 2.0, 10  # a run; each
_NOISE, _TRIM = 0.01, 0.01


class Claim(NamedTuple):
    """One model's claim, and what happened on fresh runs."""

    claimed: float  # false stops an hour, at most
    observed: float
    claimed_runs: float  # share of runs with a stop, at most
    observed_runs: float
    warned: float  # share of the time


def drive(kind: str, random: np.random.Generator, steps: int = _STEPS) -> Transitions:
    """Return a run of a cart with two motors.

    A heavy-tailed one meets gusts whose sizes follow a power law. A session-varying one draws its
    motors' trim and its noise anew for each run, from a Student-t with three degrees of freedom.
    """
    commands = lfilter([0.45], [1, -0.9], random.normal(size=(steps, 2)), axis=0)
    noise, trim = random.normal(0, _NOISE, (steps, 3)), np.zeros(2)
    if kind == "heavy-tailed":
        for first in random.integers(steps, size=random.poisson(_GUSTS)):
            noise[first : first + _GUST_STEPS] *= 1 + random.pareto(2.0)
    elif kind == "session-varying":
        trim = _TRIM * random.standard_t(3, 2)
        noise *= np.exp(0.1 * random.standard_t(3))
    left, right = (commands + trim).T
    pushes = 0.2 * np.column_stack((left + right, left - right, np.tanh(left))) + noise
    states = np.vstack((np.zeros(3), lfilter([1], [1, -0.8], pushes, axis=0)))
    rows = np.arange(steps)
    return Transitions(states[:-1], commands, states[1:], (rows + 1) / _SIGNALS[3], rows == 0)


def measure_claim(kind: str, settings: Settings, fresh_runs: int = _FRESH_RUNS) -> Claim:
    """Train on ten minutes, and count the stops on fresh runs, with a reset after each."""
    random = np.random.default_rng([KINDS.index(kind), settings.seed])
    runs = [drive(kind, random) for _ in range(_TRAINING_RUNS)]
    model = fit_model(runs, gym_description(*_SIGNALS), gym_layout(*_SIGNALS), settings)
    monitor, stops, warned = Monitor(model), [], []
    for _ in range(fresh_runs):
        monitor.reset()
        trace = monitor.replay(drive(kind, random), longest_window(_SIGNALS[3]), explain=False)
        stops.append(int((trace.evidence >= 1).sum()))
        warned.append(trace.warning.mean())
    calibration = model.manifest.calibration
    assert calibration.check  # every model of this release has one
    return Claim(
        calibration.supported_per_hour,
        fmean(stops) * 3600 * _SIGNALS[3] / _STEPS,
        calibration.check.supported_share,
        fmean(map(bool, stops)),
        fmean(warned),
    )


def claim_table(claims: Mapping[str, Sequence[Claim]]) -> str:
    """Return, for each kind of robot, the median model and how often its claim held."""
    rows = []
    for kind, each in claims.items():
        claimed, observed, claimed_runs, observed_runs, warned = zip(*each, strict=True)
        rows.append(
            (
                kind,
                f"{median(claimed):.0f}",
                f"{median(observed):.0f} ({max(observed):.0f})",
                f"{sum(one.observed <= one.claimed for one in each)} of {len(each)}",
                f"{median(claimed_runs):.0%}",
                f"{median(observed_runs):.0%} ({max(observed_runs):.0%})",
                f"{median(warned):.1%} ({max(warned):.1%})",
            )
        )
    rates = "Stops an hour: claimed at most", "observed (worst)", "Claim held"
    runs = "Runs with a stop: claimed at most", "observed (worst)"
    return table(("Robot", *rates, *runs, "Time warned (worst)"), rows)
