"""The EDSVM paper's protocol: runs that drift half-way, scored by AUC, delay and false alarms."""

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ood_monitor.bench.papers.methods import Training, scores
from ood_monitor.bench.papers.names import DRIFTS, MONITOR, RULES
from ood_monitor.bench.papers.rewards import episode_return
from ood_monitor.bench.papers.study import Record, Study
from ood_monitor.bench.statistics import auc, bootstrap, nested_mean
from ood_monitor.progress import Report
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.detectors.base import Detector
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.rules.river_rules import make_test
from ood_monitor.sim.paper_faults import EDSVM_FAULTS
from ood_monitor.sim.rollout import rollout
from ood_monitor.sim.simulation import Simulation

SYNTHETIC_NOISE = 0.005  # of the synthetic examples, in raw units
_MISS = 1000  # a miss counts as a delay of this many steps more than the drift lasted


class Sizes(NamedTuple):
    """The defaults are the paper's."""

    models: int = 3
    runs: int = 10  # a model
    steps: int = 3000  # before the drift, and after it
    svm_rows: int = 28_000


class Run(NamedTuple):
    """`before`, then one of `after`, make a run. The drift starts at row `onset` of the latter."""

    fresh: Transitions  # nominal steps that standardise the scores
    before: Transitions
    after: dict[str, Transitions]  # by drift; the same up to `onset`
    onset: int


def measure(
    study: Study, sizes: Sizes, methods: Sequence[str], redo: Collection[str], report: Report
) -> Record:
    """Return one environment's figures, each as (mean, low, high) over all models and runs."""
    records: dict[str, list[list[Record]]] = {method: [] for method in methods}
    returns = []
    for model in range(sizes.models):
        training = Training(study, model)
        for method in methods:
            stage = partial(report, f"{study.name}, model {model + 1}: {method}")
            work = partial(_measure_method, study, sizes, training, model, method, stage)
            size = (sizes.runs, sizes.steps, sizes.svm_rows if method == "edsvm" else None)
            entry = study.record(f"{method}-{model}", size, work, method in redo)
            records[method].append(entry["runs"])
        work = partial(_play, study, model, sizes.runs, report)
        returns += study.record(f"returns-{model}", sizes.runs, work, redo=False)["returns"]

    def change(drift: int, totals: Floats) -> float:
        return float(
            100 * (totals[:, drift].mean() - totals[:, 0].mean()) / abs(totals[:, 0].mean())
        )

    return {
        "size": study.describe() | sizes._asdict(),
        "returns": {
            drift: bootstrap(partial(change, column), [returns])
            for column, drift in enumerate(DRIFTS, 1)
        },
        "methods": {
            method: {
                figure: nested_mean(np.array([[run[figure] for run in runs] for runs in models]))
                for figure in models[0][0]
            }
            for method, models in records.items()
        },
    }


def make_run(study: Study, model: int, number: int, steps: int) -> Run:
    """Simulate a run, or read it from the cache. Unlike the paper's, it drifts mid-episode."""
    seed = partial(study.seed_for, "run", model, number)
    onset = 1 + seed("onset") % (min(study.environment.episode_steps, steps) // 2)

    def simulate() -> list[Transitions]:
        roll = partial(rollout, study.environment, policy=study.policies, fault_at=onset)
        faults = (EDSVM_FAULTS[study.name][drift] for drift in DRIFTS)
        after = (roll(onset + steps, seed("after"), fault=fault) for fault in faults)
        return [roll(steps // 3, seed("fresh")), roll(steps - onset, seed("before")), *after]

    fresh, before, *after = study.runs(f"run-{model}-{number}", steps, simulate)
    return Run(fresh, before, dict(zip(DRIFTS, after, strict=True)), onset)


def judge_detector(detector: Detector, run: Run, rules: Sequence[str]) -> Record:
    """Return the AUC of each drift and, for each of `rules`, false alarms and delays."""
    after = {drift: scores(detector, part) for drift, part in run.after.items()}
    nominal = np.append(scores(detector, run.before), after[DRIFTS[0]][: run.onset])
    drifted = {drift: values[run.onset :] for drift, values in after.items()}
    figures = {f"auc {drift}": auc(nominal, values) for drift, values in drifted.items()}
    fresh = scores(detector, run.fresh) if rules else nominal
    mean, deviation = fresh.mean(), fresh.std()
    for rule in rules:
        test = make_test(rule)
        figures[f"{rule} false"] = len(list(_alarms(test, (nominal - mean) / deviation)))
        for drift, values in drifted.items():
            alarms = _alarms(copy.deepcopy(test), (values - mean) / deviation)
            figures[f"{rule} {drift}"] = next(alarms, len(values) + _MISS)
    return figures


def judge_monitor(monitor: Monitor, run: Run) -> Record:
    """Return the same figures for the monitor's score and its own stops."""
    monitor.reset()
    traces = [monitor.replay(part) for part in (run.before, run.after[DRIFTS[0]][: run.onset])]
    nominal, at_onset = np.concatenate([trace.score for trace in traces]), monitor.snapshot()
    figures: Record = {"cusum false": sum(len(trace.alarms) for trace in traces)}
    for drift, part in run.after.items():
        monitor.restore(at_onset)
        trace = monitor.replay(part[run.onset :], settle=len(part))
        figures[f"auc {drift}"] = auc(nominal, trace.score)
        figures[f"cusum {drift}"] = (
            trace.alarms[0].row if trace.alarms else len(trace.score) + _MISS
        )
    return figures


def _alarms(test: Any, standardised: Floats) -> Iterator[int]:
    """Yield the steps at which `test` fires. As for the authors, only a high score counts."""
    for step, score in enumerate(standardised.tolist()):
        test.update(score)
        if test.drift_detected and score > 0:
            yield step


def _measure_method(
    study: Study,
    sizes: Sizes,
    training: Training,
    model: int,
    method: str,
    stage: Callable[[float, float], None],
) -> Record:
    stage(0, 1)
    judge: Callable[[Run], Record]
    if method == MONITOR:
        judge = partial(judge_monitor, training.monitor())
    else:
        detector = training.detector(method, edsvm_rows=sizes.svm_rows, edsvm_noise=SYNTHETIC_NOISE)
        judge = partial(judge_detector, detector, rules=RULES if method == "edsvm" else ())
    runs = []
    for number in range(sizes.runs):
        runs.append(judge(make_run(study, model, number, sizes.steps)))
        stage(number + 1, sizes.runs)
    return {"runs": runs}


def _play(study: Study, model: int, episodes: int, report: Report) -> Record:
    """Return each episode's reward without drift and with each drift, from the same start."""
    faults = (None, *(EDSVM_FAULTS[study.name][drift] for drift in DRIFTS))
    returns = []
    for number in range(episodes):
        start = partial(Simulation, study.environment, study.policies)
        seed = study.seed_for("return", model, number)
        returns.append([episode_return(start(seed, fault)) for fault in faults])
        report(f"{study.name}, model {model + 1}: rewards", number + 1, episodes)
    return {"returns": returns}
