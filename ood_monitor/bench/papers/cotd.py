"""The COTD paper's protocol: whole episodes, each scored by its highest transition."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import numpy as np

from ood_monitor.bench.papers.methods import Training, scores, validation_rows
from ood_monitor.bench.papers.names import CHOSEN_CONFIDENCE, CONFIDENCES, MONITOR, VARIANTS
from ood_monitor.bench.papers.study import Record, Study
from ood_monitor.bench.statistics import auc, bootstrap
from ood_monitor.progress import Report
from ood_monitor.robot.transitions import Flags, Floats, Transitions
from ood_monitor.scoring.detectors.base import score_episodes
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.paper_faults import COTD_ACTION_NOISE, draw_cotd_alteration
from ood_monitor.sim.rollout import episode

KINDS = ("nominal", "state", "parameters", "actions")  # a quarter of the episodes each
# Each column of the paper's Table 3 as weights on the AUCs of the last three kinds.
CELLS = {
    "overall": (0.5, 0.25, 0.25),
    "state": (1, 0, 0),
    "environment": (0, 0.5, 0.5),
    "parameters": (0, 1, 0),
    "actions": (0, 0, 1),
}
_RARE = 0.999  # quantile of a speed in training
_BEYOND = (1.0, 1.5)  # times that quantile
_FILE_EPISODES = 25
_TIMED_STEPS, _TIMED_ROUNDS = 100, 30

# An episode's scores, and its (n, confidences) flags if the method has a calibrated rule.
Judge = Callable[[Transitions], tuple[Floats, Flags | None]]


def measure(
    study: Study, episodes: int, methods: Sequence[str], redo: Collection[str], report: Report
) -> Record:
    """Return one environment's figures, each as (value, low, high)."""
    training, figures, count = Training(study, 0), {}, episodes // len(KINDS)
    for method in methods:
        stage = partial(report, f"{study.name}: {method}")
        work = partial(_measure_method, study, count, training, method, stage)
        figures[method] = study.record(method, count, work, method in redo)
    result = {"size": study.describe() | {"episodes": count * len(KINDS)}, "methods": figures}
    if set(VARIANTS) <= set(methods):
        result["time"] = study.record("time", None, partial(_time, training), "cotd" in redo)
    return result


def rare_start(
    environment: Environment, nominal: Transitions, random: np.random.Generator
) -> dict[str, float]:
    """Draw one velocity, in either direction, beyond nearly all of its speeds in `nominal`."""
    name = str(random.choice(environment.velocities))
    rare = np.quantile(np.abs(nominal.states[:, environment.state_names.index(name)]), _RARE)
    return {name: float(random.choice((-1, 1)) * random.uniform(*_BEYOND) * rare)}


def make_episodes(study: Study, training: Training, kind: str, count: int) -> Iterator[Transitions]:
    """Simulate `count` episodes of one of `KINDS`, or read them from the cache."""

    def one(number: int) -> Transitions:
        random = np.random.default_rng(study.seed_for("draw", kind, number))
        fault = COTD_ACTION_NOISE if kind == "actions" else None
        if kind == "parameters":
            fault = draw_cotd_alteration(study.name, random)
        start = rare_start(study.environment, training.run, random) if kind == "state" else None
        seed = study.seed_for("episode", kind, number)
        return episode(study.environment, seed, study.policies, fault, start)

    for first in range(0, count, _FILE_EPISODES):
        numbers = range(first, min(first + _FILE_EPISODES, count))
        sizes = (len(numbers), study.training_steps)
        yield from study.runs(f"{kind}-{first}", sizes, partial(_each, one, numbers))


def _each(simulate: Callable[[int], Transitions], numbers: range) -> list[Transitions]:
    return [simulate(number) for number in numbers]


def make_judge(training: Training, method: str) -> Judge:
    """Fit `method`."""
    if method == MONITOR:
        monitor = training.monitor()

        def replay(run: Transitions) -> tuple[Floats, Flags]:
            monitor.hold(len(run))  # only the scores count here
            trace = monitor.replay(run)
            return trace.score, trace.p_value[:, None] < 1 - np.array(CONFIDENCES)

        return replay
    if method not in VARIANTS:
        baseline = training.detector(method)
        return lambda run: (scores(baseline, run), None)

    members, step = VARIANTS[method]
    cotd = training.detector("cotd", cotd_members=members, cotd_step=step)
    data = training.experience.data
    pooled = score_episodes(cotd, data.rows, data.starts)[validation_rows(data), 1:]
    thresholds = np.quantile(pooled, CONFIDENCES)

    def flag(run: Transitions) -> tuple[Floats, Flags]:
        least = scores(cotd, run)
        return least, least[:, None] > thresholds

    return flag


def _measure_method(
    study: Study, count: int, training: Training, method: str, stage: Callable[[float, float], None]
) -> Record:
    stage(0, 1)
    judge = make_judge(training, method)
    highest: dict[str, list[float]] = {kind: [] for kind in KINDS}
    flagged: dict[str, list[Flags]] = {kind: [] for kind in KINDS}
    for kind in KINDS:
        for run in make_episodes(study, training, kind, count):
            values, flags = judge(run)
            highest[kind].append(values.max())
            flagged[kind] += [] if flags is None else [flags]
            stage(sum(map(len, highest.values())), count * len(KINDS))
    figures = {
        cell: bootstrap(partial(weighted_auc, CELLS[cell]), list(highest.values()))
        for cell in (CELLS if method == "cotd" or method not in VARIANTS else ["overall"])
    }
    return figures | (flag_figures(flagged) if flagged["nominal"] else {})


def weighted_auc(weights: Sequence[float], nominal: Floats, *others: Floats) -> float:
    """Return one of `CELLS`, from the episodes' scores for each of `KINDS`."""
    pairs = zip(weights, others, strict=True)
    return sum(weight * auc(nominal, other) for weight, other in pairs if weight)


def flag_figures(flagged: dict[str, list[Flags]]) -> Record:
    """Return false-positive rates and the delay, from each episode's (n, confidences) flags.

    The delay is the mean number of transitions up to the first flag, or to the episode's end.
    """
    counts = [(*flags.sum(axis=0), len(flags)) for flags in flagged["nominal"]]

    def share(column: int, sample: Floats) -> float:
        return float(sample[:, column].sum() / sample[:, -1].sum())

    figures = {
        f"false {confidence}": bootstrap(partial(share, column), [counts])
        for column, confidence in enumerate(CONFIDENCES)
    }
    chosen = CONFIDENCES.index(CHOSEN_CONFIDENCE)
    altered = (flags[:, chosen] for kind in KINDS[2:] for flags in flagged[kind])
    delays = [int(flags.argmax()) + 1 if flags.any() else len(flags) for flags in altered]
    return figures | {"delay": bootstrap(np.mean, [delays])}


def _time(training: Training) -> Record:
    """Return each variant's time for one transition, over that of the paper's, timed in turns."""
    rows = training.experience.data.rows[:_TIMED_STEPS, None]
    detectors = {  # the time does not depend on the weights
        name: training.detector("cotd", cotd_members=members, cotd_step=step, effort=0)
        for name, (members, step) in VARIANTS.items()
    }
    least = dict.fromkeys(detectors, np.inf)
    for _ in range(_TIMED_ROUNDS):
        for name, detector in detectors.items():
            started = time.perf_counter()
            for row in rows:
                detector.score(row)
            least[name] = min(least[name], time.perf_counter() - started)
    return {name: seconds / least["cotd"] for name, seconds in least.items()}
