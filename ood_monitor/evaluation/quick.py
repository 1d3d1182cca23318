"""The short evaluation that a model carries: two gross faults on each signal."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from ood_monitor.evaluation.faults import BIAS, DELAY, STUCK, WEAK, faults_of, list_signals
from ood_monitor.evaluation.trials import Excerpt, Trials, cut_excerpts, wait_rows
from ood_monitor.model.arrays import pack, unpack
from ood_monitor.model.folder import Model
from ood_monitor.model.sensitivity import FILE, Probe, Sensitivity, basis_of
from ood_monitor.progress import Report, silent
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.monitor import Monitor

SAMPLE = "sample.npz"  # the excerpts that were edited: `adapt` compares with them later

_GROSS = {
    STUCK: (1.0, "a frozen state"),
    BIAS: (1.0, "a state off by its standard deviation"),
    WEAK: (0.5, "an actuator at half strength"),
    DELAY: (0.1, "a command 0.1 s late"),
}
_EXCERPTS = 4
_LEAD = 0.4  # healthy running before each fault, as a share of the wait
_MOST_SIGNALS = 48
_STAGE = "Checking what the model can see"


def with_quick_check(model: Model, runs: Sequence[Transitions], report: Report = silent) -> Model:
    """Return `model` with a sample of its nominal `runs`, and the quick check on that sample."""
    sample = _pack_sample(cut_sample(runs, model.layout.rate))
    return checked_again(model.with_files({SAMPLE: sample}), report)


def cut_sample(runs: Sequence[Transitions], rate: float) -> list[Excerpt]:
    """Return the few excerpts that the quick check edits."""
    wait = wait_rows(rate)
    return cut_excerpts(runs, _EXCERPTS, round(_LEAD * wait), wait)


def checked_again(model: Model, report: Report = silent) -> Model:
    """Return `model` with a new quick check on the sample that it holds, if it holds one."""
    if not (sample := read_sample(model)):
        return model
    found = quick_check(model, sample, report=report)
    return model.with_files({FILE: found.model_dump_json().encode()})


def quick_check(
    model: Model, excerpts: Sequence[Excerpt], tries: int = 1, report: Report = silent
) -> Sensitivity:
    """Try each gross fault on each signal, or on an even choice of very many."""
    layout, trials = model.layout, Trials(Monitor(model), excerpts, tries)
    signals = list_signals(Transitions.join([excerpt.run for excerpt in excerpts]), layout)
    picks = np.unique(np.linspace(0, len(signals) - 1, _MOST_SIGNALS).round().astype(int))
    faults = [
        each for at in picks for each in faults_of(signals[at], layout) if each.kind in _GROSS
    ]
    probes: list[Probe] = []
    for fault in faults if trials.count else ():
        size, text = _GROSS[fault.kind]
        warns, stops = trials.outcome(fault, fault.amount(size, layout.rate))
        name = f"{fault.signal.role} `{fault.signal.name}`"
        probes.append(Probe(fault=text, signal=name, warns=warns, stops=stops))
        report(_STAGE, len(probes), len(faults))
    wait = wait_rows(layout.rate) / layout.rate
    return Sensitivity(basis=basis_of(model), wait=wait, probes=probes)


def read_sample(model: Model) -> list[Excerpt]:
    """Return the excerpts of nominal data that the model holds; none for an older model."""
    if SAMPLE not in model.files:
        return []
    arrays = unpack(model.files[SAMPLE])
    columns = (arrays[field.name] for field in fields(Transitions))
    run = Transitions(*(each if each.dtype == bool else each.astype(float) for each in columns))
    return [Excerpt(run[first:end], onset) for first, onset, end in arrays["excerpts"].tolist()]


def _pack_sample(excerpts: Sequence[Excerpt]) -> bytes:
    run = Transitions.join([excerpt.run for excerpt in excerpts])
    edges = np.cumsum([0, *(len(excerpt.run) for excerpt in excerpts)])
    arrays = {k: v if v.dtype == bool else v.astype("f4") for k, v in vars(run).items()}
    onsets = [excerpt.onset for excerpt in excerpts]
    return pack(arrays | {"excerpts": np.column_stack((edges[:-1], onsets, edges[1:]))})
