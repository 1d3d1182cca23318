"""What accepting a condition cost: the quick check, before and after."""

from collections.abc import Sequence

from ood_monitor.evaluation.quick import cut_sample, quick_check, read_sample
from ood_monitor.model.folder import Model
from ood_monitor.model.sensitivity import Sensitivity, by_fault, tally
from ood_monitor.progress import Report
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.monitor import Monitor

_TRIES = 3


def cost_of(
    before: Model, after: Model, name: str, runs: Sequence[Transitions], report: Report
) -> tuple[list[str], list[list[str]]]:
    """Return sentences, and a table of the gross faults that stop in each condition."""
    checks: dict[str, Sensitivity] = {}
    sentences = [
        "The cost, from the quick check of `evaluate`: the signals on which an edited fault stops."
    ]
    if sample := read_sample(before):
        checks["Original, before"] = old = quick_check(before, sample, _TRIES, report)
        checks["Original, now"] = new = quick_check(after, sample, _TRIES, report)
        sentences.append(_lost(old, new))
    else:
        sentences.append(
            "The model holds no sample of its original condition. For the cost there, run "
            "`ood-monitor evaluate` on both models, with the same recordings of it."
        )
    checks[f"In {name}"] = quick_check(after, cut_sample(runs, after.layout.rate), _TRIES, report)
    groups = [by_fault(check) for check in checks.values()]
    faults = dict.fromkeys(fault for group in groups for fault in group)
    rows = [[f, *(tally(group[f]) if f in group else "-" for group in groups)] for f in faults]
    return sentences, [["Fault", *checks], *rows]


def count_stops(model: Model, runs: Sequence[Transitions]) -> int:
    """Return in how many of the runs the model stops."""
    monitor, stopped = Monitor(model), 0
    for run in runs:
        monitor.reset()
        stopped += bool(monitor.replay(run, len(run), explain=False).alarms)
    return stopped


def _lost(old: Sensitivity, new: Sensitivity) -> str:
    still = {(probe.fault, probe.signal) for probe in new.probes if probe.stops}
    caught = [(probe.fault, probe.signal) for probe in old.probes if probe.stops]
    lost = [f"{fault} ({signal})" for fault, signal in caught if (fault, signal) not in still]
    start = f"In the original condition, {len(lost)} of the {len(caught)} faults that stopped"
    return f"{start} no longer do{': ' * bool(lost)}{'; '.join(lost)}."
