"""Real robots: train with whole sessions left out, and replay those and every faulty run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from ood_monitor.bench.robots.plain import PlainBaseline
from ood_monitor.bench.robots.sets import Trial, read_robot
from ood_monitor.bench.streams import cached_model
from ood_monitor.bench.tables import table
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report
from ood_monitor.scoring.detectors.base import longest_window
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.training.fit import fit_model
from ood_monitor.training.settings import Settings

BUDGET = 10.0
HEALTHY = "healthy"


class Result(NamedTuple):
    """What one model made of one run, from the fault's onset."""

    delay: float | None  # seconds to the first stop
    flagged: bool  # stopped or warned
    plain: bool  # the baseline stopped
    hours: float
    stops: int  # with a reset after each
    warned_hours: float
    claimed: float  # the false stops an hour that the model says its data supports


# For each robot and kind of run, the results of each model. A seed's models share the healthy runs.
Outcomes = dict[tuple[str, str], list[list[Result]]]


def measure_robot(
    robot: str, data: Path, cache: Path, settings: Settings, seeds: int, report: Report
) -> Outcomes:
    """Return the outcomes on one robot."""
    recorded = read_robot(robot, data)
    outcomes: Outcomes = defaultdict(list)
    description, layout = recorded.nominal.description, recorded.nominal.layout
    outcomes[robot, HEALTHY] = [[] for _ in range(seeds)]
    for split, (runs, healthy) in enumerate(recorded.splits()):
        plain = PlainBaseline(list(runs.values()), layout, settings.false_stops_per_hour)
        for seed in range(seeds):
            report(robot, split * seeds + seed, len(recorded.held_out) * seeds)
            own = replace(settings, seed=seed)
            train = partial(fit_model, runs, description, layout, own)
            model = cached_model(cache / f"{robot}-{split}", (own, description, layout), train)
            outcomes[robot, HEALTHY][seed] += _judge(model, plain, healthy)
            for fault, trials in recorded.faulty.items():
                outcomes[robot, fault].append(_judge(model, plain, trials))
    report(robot, 1, 1)
    return outcomes


def outcome_table(outcomes: Outcomes) -> str:
    """Return a Markdown table: counts for the median model, and their range over all models."""
    healthy = [models for (_, kind), models in outcomes.items() if kind == HEALTHY]
    together = [[each for part in seed for each in part] for seed in zip(*healthy, strict=True)]
    rows = []
    for (robot, kind), models in (outcomes | {("all", HEALTHY): together}).items():
        delays = [each.delay for model in models for each in model if each.delay is not None]
        rows.append(
            (
                robot,
                kind,
                len(models[0]),
                _count([sum(each.delay is not None for each in model) for model in models]),
                _count([sum(each.flagged for each in model) for model in models]),
                f"{median(delays):.1f} s" if delays and kind != HEALTHY else "",
                _count([sum(each.plain for each in model) for model in models]),
            )
        )
    header = "Robot", "Kind of run", "Runs", "Stopped", "Stopped or warned", "Median delay"
    return table((*header, "Plain baseline: stopped"), rows)


def claim_table(outcomes: Outcomes) -> str:
    """Return the false stops that the models claim, and those on the healthy runs left out."""
    rows = []
    for (robot, kind), models in outcomes.items():
        if kind == HEALTHY:
            results = [each for model in models for each in model]
            hours = sum(each.hours for each in results)
            rows.append(
                (
                    robot,
                    f"{60 * hours / len(models):.1f}",
                    f"{median(each.claimed for each in results):.0f}",
                    f"{sum(each.stops for each in results) / hours:.0f}",
                    f"{sum(each.warned_hours for each in results) / hours:.1%}",
                )
            )
    rates = "False stops an hour: claimed at most", "observed"
    return table(("Robot", "Healthy minutes", *rates, "Time warned"), rows)


def _count(counts: Sequence[int]) -> str:
    spread = f" ({min(counts)} to {max(counts)})" if min(counts) != max(counts) else ""
    return f"{median(counts):g}{spread}"


def _judge(model: Model, plain: PlainBaseline, trials: Sequence[Trial]) -> list[Result]:
    monitor, results = Monitor(model), []
    for run, onset in trials:
        monitor.reset()
        trace = monitor.replay(run, longest_window(model.layout.rate), explain=False)
        counted = run.times >= onset
        stops = run.times[counted & (trace.evidence >= 1)]
        delay = float(stops[0] - onset) if len(stops) else None
        flagged = bool(np.any(trace.warning & counted))
        also, hours = bool(np.any(plain.stops(run) & counted)), len(run) / model.layout.rate / 3600
        warned, claimed = (
            hours * trace.warning.mean(),
            model.manifest.calibration.supported_per_hour,
        )
        results.append(Result(delay, flagged, also, hours, len(stops), warned, claimed))
    return results
