"""Why our COTD and EDSVM fall below their papers: one choice at a time, on the same episodes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ood_monitor.bench.papers.cotd import CELLS, KINDS, make_episodes, weighted_auc
from ood_monitor.bench.papers.cotd_variants import VARIANTS, fit_variant
from ood_monitor.bench.papers.edsvm import SYNTHETIC_NOISE
from ood_monitor.bench.papers.methods import Training, scores
from ood_monitor.bench.papers.names import TOUCHDOWN_STEPS
from ood_monitor.bench.papers.study import Record, Study
from ood_monitor.bench.statistics import auc, bootstrap
from ood_monitor.progress import Report
from ood_monitor.robot.transitions import Flags, Floats, Transitions
from ood_monitor.sim.paper_faults import COTD_RANGES, EDSVM_FAULTS
from ood_monitor.sim.rollout import rollout

# The mean of the paper's gain on Humanoid, but on the torque, which no limit clips.
_UNCLIPPED = "torque=1.1"


class Sizes(NamedTuple):
    """The first is COTD's, and the rest EDSVM's."""

    episodes: int = 400
    runs: int = 6
    steps: int = 3000  # nominal, and as many for each drift
    svm_rows: int = 28_000


class Summary(NamedTuple):
    """One episode's scores, and where the highest lies."""

    highest: float
    mean: float
    first: float
    peaks_first: bool
    peaks_at_touchdown: bool


def measure(study: Study, sizes: Sizes, report: Report) -> Record:
    """Vary COTD in an environment of its paper, and otherwise EDSVM's policy."""
    if study.name in COTD_RANGES:
        count = sizes.episodes // len(KINDS)
        work = partial(_vary_cotd, study, count, report)
        size = study.describe() | {"episodes": count * len(KINDS)}
        return {"size": size, "methods": study.record("cotd", count, work, redo=False)}

    studies = {"given": study} if study.policies else {}
    studies["shipped"] = replace(study, policies=None)
    own = {key: value for key, value in sizes._asdict().items() if key != "episodes"}
    methods = {
        name: each.record("edsvm", own, partial(_try_policy, each, sizes, report), redo=False)
        for name, each in studies.items()
    }
    return {"size": study.describe() | own, "methods": methods}


def summarise(values: Floats, touching: Flags) -> Summary:
    """Summarise an episode's scores. `touching` marks the transitions that end on the ground."""
    peak = int(values.argmax())
    at_touchdown = touching.any() and 0 <= peak - touching.argmax() <= TOUCHDOWN_STEPS
    return Summary(values[peak], values.mean(), values[0], peak == 0, bool(at_touchdown))


def readings(episodes: Mapping[str, Sequence[Summary]]) -> Record:
    """Return the AUCs under each way to score an episode, from the episodes of each of `KINDS`."""
    samples = [np.array(episodes[kind], float) for kind in KINDS]

    def cell(name: str, field: str, *kinds: Floats) -> float:
        column = Summary._fields.index(field)
        return weighted_auc(CELLS[name], *(kind[:, column] for kind in kinds))

    def overall_first(*kinds: Floats) -> float:
        return (cell("state", "first", *kinds) + cell("environment", "highest", *kinds)) / 2

    statistics: dict[str, Callable[..., float]] = {
        "overall": partial(cell, "overall", "highest"),
        "state": partial(cell, "state", "highest"),
        "state first": partial(cell, "state", "first"),
        "overall first": overall_first,
        "overall mean": partial(cell, "overall", "mean"),
    }
    nominal = episodes["nominal"]
    return {name: bootstrap(statistic, samples) for name, statistic in statistics.items()} | {
        "peaks first": bootstrap(np.mean, [[each.peaks_first for each in nominal]]),
        "peaks touchdown": bootstrap(np.mean, [[each.peaks_at_touchdown for each in nominal]]),
    }


def _vary_cotd(study: Study, count: int, report: Report) -> Record:
    training = Training(study, 0)
    contacts = np.array(["contact" in name for name in study.environment.state_names])
    judges: dict[str, Callable[[Transitions], Floats]] = {}
    judges["cotd"] = partial(scores, training.detector("cotd"))
    for name, variant in VARIANTS.items():
        report(f"{study.name}: training", len(judges) - 1, len(VARIANTS))
        judges[name] = fit_variant(variant, training.experience.data, contacts, training.settings)
    episodes: dict[str, dict[str, list[Summary]]] = {name: {} for name in judges}
    for kind in KINDS:
        for done, run in enumerate(make_episodes(study, training, kind, count), 1):
            touching = np.asarray(run.next_states[:, contacts].any(axis=1))
            for name, judge in judges.items():
                episodes[name].setdefault(kind, []).append(summarise(judge(run), touching))
            report(f"{study.name}: {kind}", done, count)
    return {name: readings(each) for name, each in episodes.items()}


def _try_policy(study: Study, sizes: Sizes, report: Report) -> Record:
    """Return EDSVM's AUC for each drift, and the share of nominal commands at their limit."""
    environment, training = study.environment, Training(study, 0)
    stage = partial(report, f"{study.name}: {'given' if study.policies else 'shipped'} policy")
    stage(0, sizes.runs)
    detector = training.detector("edsvm", edsvm_rows=sizes.svm_rows, edsvm_noise=SYNTHETIC_NOISE)
    faults = {"semantic": EDSVM_FAULTS[study.name]["semantic"], "unclipped": _UNCLIPPED}
    figures: dict[str, list[float]] = {name: [] for name in (*faults, "at limit")}
    for number in range(sizes.runs):
        roll = partial(rollout, environment, sizes.steps, policy=study.policies)
        nominal = roll(study.seed_for("before", number))
        at_limit = np.abs(nominal.actions) >= environment.action_limit
        figures["at limit"].append(float(at_limit.mean()))
        before = scores(detector, nominal)
        for name, fault in faults.items():
            drifted = roll(study.seed_for("after", number), fault=fault)
            figures[name].append(auc(before, scores(detector, drifted)))
        stage(number + 1, sizes.runs)
    return {name: bootstrap(np.mean, [values]) for name, values in figures.items()}
