"""Models of the G1, made in each of the ways that a user has, on healthy runs and 33 faults."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from ood_monitor.adaptation.add import add_condition
from ood_monitor.adaptation.move import move
from ood_monitor.analysis.result import SETTLE
from ood_monitor.bench.adaptation.robots import LOADED, ONSET, OTHER, SIMULATOR, Robot
from ood_monitor.bench.streams import cached_model
from ood_monitor.bench.tables import table
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report
from ood_monitor.recordings.dataset import Dataset
from ood_monitor.robot.description import gym_description
from ood_monitor.robot.layout import gym_layout
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.training.calibration import calibrate
from ood_monitor.training.fit import fit_model
from ood_monitor.training.settings import Settings

_TRAINING, _NEW, _HEALTHY = 10, 2, 10  # minutes
_INCIDENT = 250, 100  # steps that an incident holds before and after its stop
_NAMES = {SIMULATOR: "Simulator", OTHER: "Other robot", LOADED: "With 3 kg"}


@dataclass(frozen=True)
class Outcome:
    """One model on one robot, for one seed."""

    method: str
    robot: str
    false_stops: int
    warning_share: float
    delays: list[float | None]  # seconds, for each fault; None if it was not stopped


def measure(seed: int, settings: Settings, cache: Path, report: Report) -> Iterator[Outcome]:
    """Yield the outcomes of one seed. All seeds start from the same model of the simulator."""
    simulator, other, loaded = (Robot(each, seed, cache) for each in (SIMULATOR, OTHER, LOADED))

    def cached(name: str, make: Callable[[], Model]) -> Model:
        return cached_model(cache / name, settings, make)

    base = cached("simulator", lambda: _train(Robot(SIMULATOR, 0, cache), _TRAINING, settings))
    own = replace(settings, seed=seed)
    plans: list[tuple[str, list[Robot], Callable[[], Model]]] = [
        ("`calibrate`", [other], lambda: calibrate(base, other.training(_NEW))),
        ("`train`", [other], lambda: _train(other, _NEW, own)),
        ("`adapt`", [other], lambda: move(base, _dataset(other, other.training(_NEW)), own)[0]),
        (
            "`calibrate` on both",
            [simulator, loaded],
            lambda: calibrate(base, [*simulator.training(_NEW), *loaded.training(_NEW)]),
        ),
        (
            "`adapt --add`",
            [simulator, loaded],
            lambda: add_condition(base, _dataset(loaded, loaded.training(_NEW)), "payload", own),
        ),
        (
            "`adapt --add`, one incident",
            [simulator, loaded],
            lambda: add_condition(
                base, _dataset(loaded, [_incident(base, simulator)]), "payload", own
            ),
        ),
    ]
    for robot in (simulator, other, loaded):
        yield _outcome("The simulator's model", base, robot)
    for done, (method, robots, make) in enumerate(plans):
        report(f"Seed {seed}", done, len(plans))
        model = cached(f"{seed}-{done}", make)
        yield from (_outcome(method, model, robot) for robot in robots)
    report(f"Seed {seed}", 1, 1)


def outcome_table(outcomes: Sequence[Outcome]) -> str:
    """Return a Markdown table with a figure for each seed."""
    groups: dict[tuple[str, str], list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault((outcome.robot, outcome.method), []).append(outcome)
    rows = []
    for robot in _NAMES.values():
        for (_, method), seeds in (
            (key, group) for key, group in groups.items() if key[0] == robot
        ):
            cells = zip(*map(_cells, seeds), strict=True)
            rows.append((robot, method, *map(", ".join, cells)))
    header = "False stops in 10 min", "In WARNING", "Stopped, of 33", "Delay, geometric mean (s)"
    return table(("Robot", "Model", *header), rows)


def _cells(outcome: Outcome) -> tuple[str, ...]:
    healthy = str(outcome.false_stops), f"{outcome.warning_share:.0%}"
    if outcome.false_stops > _HEALTHY:  # it stops with or without a fault
        return *healthy, "-", "-"
    delays = [delay for delay in outcome.delays if delay]
    return *healthy, str(len(delays)), f"{geometric_mean(delays):.2f}" if delays else "-"


def _outcome(method: str, model: Model, robot: Robot) -> Outcome:
    monitor, rate = Monitor(model), model.layout.rate
    stops, warnings, delays = 0, [], []
    for run in robot.healthy(_HEALTHY):
        monitor.reset()
        trace = monitor.replay(run, round(SETTLE * rate), explain=False)
        stops += sum(not alarm.escalation for alarm in trace.alarms)
        warnings.append(trace.warning.mean())
    for run in robot.faulty():
        monitor.reset()
        alarms = monitor.replay(run, len(run), explain=False).alarms
        delays.append(
            (alarms[0].row - ONSET + 1) / rate if alarms and alarms[0].row >= ONSET else None
        )
    return Outcome(method, _NAMES[robot.changes], stops, float(np.mean(warnings)), delays)


def _dataset(robot: Robot, runs: Sequence[Transitions]) -> Dataset:
    env = robot.environment
    signals = env.state_names, env.action_names, env.discrete, env.rate
    named = {f"run {number}": run for number, run in enumerate(runs, 1)}
    return Dataset(gym_description(*signals), gym_layout(*signals), named, [])


def _train(robot: Robot, minutes: int, settings: Settings) -> Model:
    data = _dataset(robot, robot.training(minutes))
    return fit_model(data.runs, data.description, data.layout, settings)


def _incident(model: Model, robot: Robot) -> Transitions:
    """Return what the node would save when the robot is handed the payload."""
    run = robot.run(3 * ONSET, 300, LOADED)
    alarms = Monitor(model).replay(run, len(run), explain=False).alarms
    stop = alarms[0].row if alarms else len(run)
    return run[max(stop - _INCIDENT[0], 0) : stop + _INCIDENT[1]]
