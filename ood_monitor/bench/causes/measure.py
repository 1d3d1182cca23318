"""Train on nominal runs, start one fault in each fresh run, and keep what the monitor said."""

from typing import NamedTuple

import numpy as np

from ood_monitor.bench.causes.cases import Case, servo_cases, torque_cases
from ood_monitor.bench.options import TRAINING_STEPS
from ood_monitor.bench.streams import Streams, cached_model
from ood_monitor.model.folder import SHIPPED, Model
from ood_monitor.progress import Report
from ood_monitor.robot.description import gym_description
from ood_monitor.robot.layout import gym_layout
from ood_monitor.scoring.finding import CRITICAL
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.verdict import Alarm
from ood_monitor.sim.rollout import trial
from ood_monitor.training.fit import fit_model
from ood_monitor.training.settings import Settings

SECONDS = 5.0  # from a fault's start to the end of its run
_LEAST_STEPS = 250
_RUNS, _RUN_STEPS = 10, 3000  # to train on; their seeds count from 0
_SEEDS = 10_000  # set aside for each --seed's faulty runs


class Outcome(NamedTuple):
    """What happened in one faulty run. Times are seconds."""

    case: Case
    stop: Alarm | None  # the first
    critical_at: float | None
    fell_at: float | None

    @property
    def named(self) -> bool:
        """Whether the stop's first signal is right."""
        wanted = self.case.signals
        return bool(self.stop and (not wanted or set(self.stop.signals[:1]) & set(wanted)))

    @property
    def right(self) -> bool:
        """Whether its kind is right too."""
        return bool(self.stop and self.named and self.stop.kind == self.case.kind)

    @property
    def wrong(self) -> bool:
        """Whether it gives a kind, and that or its first signal is wrong."""
        return bool(self.stop and self.stop.kind != "unknown" and not self.right)


def measure(streams: Streams, rounds: int, seed: int, report: Report) -> list[Outcome]:
    """Return the outcomes of so many `rounds` of the environment's faults."""
    environment, random = streams.environment, np.random.default_rng(seed)
    monitor = Monitor(_model(streams, report))
    cases: list[Case] = []
    for _ in range(rounds):
        if environment.servos:
            cases += servo_cases(environment, random)
        else:
            cases += torque_cases(environment, streams.run(_RUN_STEPS, 0), random)
    outcomes = []
    for index, case in enumerate(cases):
        report(f"{environment.name}: faults", index + 1, len(cases))
        at = int(random.integers(100, 200))
        steps = at + max(round(SECONDS * environment.rate), _LEAST_STEPS)
        own_seed = _SEEDS * (seed + 1) + index
        run, fell_at = trial(environment, steps, own_seed, case.fault, at, streams.policies)
        monitor.reset()
        monitor.hold(at)  # no head start from evidence that built up before the fault
        alarms = monitor.replay(run, settle=len(run)).alarms
        critical = (float(run.times[each.row]) for each in alarms if each.severity == CRITICAL)
        outcomes.append(Outcome(case, next(iter(alarms), None), next(critical, None), fell_at))
    return outcomes


def _model(streams: Streams, report: Report) -> Model:
    """Return the shipped model if it suits the policy, or else train one."""
    env = streams.environment
    if streams.policies is None and (SHIPPED / env.name).is_dir():
        return Model.load(SHIPPED / env.name)
    if not env.servos:
        return streams.model(TRAINING_STEPS, Settings(), report)  # as `bench detection` does
    # The papers' detectors take most of the training time, and have no part in a diagnosis.
    settings = Settings(detectors=("dynamics", "regime"), false_stops_per_hour=10, effort=0.5)
    signals = env.state_names, env.action_names, env.discrete, env.rate

    def train() -> Model:
        runs = [streams.run(_RUN_STEPS, seed) for seed in range(_RUNS)]
        return fit_model(runs, gym_description(*signals), gym_layout(*signals), settings, report)

    return cached_model(streams.folder / "causes", settings, train)
