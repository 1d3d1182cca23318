"""Replaying an .npz, whose rows are transitions already but may hold anything."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ood_monitor.analysis.batches import BatchSupervisor
from ood_monitor.inputs.events import Grade, Outlook, Problem
from ood_monitor.inputs.offline import BATCH
from ood_monitor.progress import Report
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.sizes import MAX_MAGNITUDE
from ood_monitor.robot.transitions import Transitions

_GLITCH_ROWS = 2  # one bad state ends one transition and begins the next


def replay_arrays(run: Transitions, core: BatchSupervisor, report: Report, stage: str) -> int:
    """Score the valid rows, stop at each stretch of invalid ones, and count those."""
    layout, invalid = core.scorer.model.layout, 0
    parts = (run.states, run.actions, run.next_states)
    valid = np.logical_and.reduce([(np.abs(part) < MAX_MAGNITUDE).all(axis=1) for part in parts])
    run = replace(run, starts=run.starts | ~np.roll(valid, 1))
    edges = [0, *(np.flatnonzero(np.diff(valid)) + 1).tolist(), len(run)] if len(run) else []
    for first, last in pairwise(edges):
        if not valid[first]:
            invalid += last - first
            _refuse(run[first:last], layout, core)
            continue
        core.absorb([Outlook(float(run.times[first]), Grade.GOOD)])
        for row in range(first, last, BATCH):
            core.score(run[row : min(row + BATCH, last)])
            report(stage, row, len(run))
    report(stage, 1, 1)
    return invalid


def _refuse(rows: Transitions, layout: Layout, core: BatchSupervisor) -> None:
    values = np.hstack([rows.states, rows.actions, rows.next_states])
    column = int(np.argmin(np.abs(values[0]) < MAX_MAGNITUDE))
    name = (*layout.state_names, *layout.action_names, *layout.state_names)[column]
    time = float(rows.times[0])
    if len(rows) > _GLITCH_ROWS or not np.isfinite(values).all():
        detail = f"`{name}` is {values[0, column]:g}"
        problem = Problem("invalid", detail, time, time, None, signals=(name,))
        core.absorb([problem, Outlook(time, Grade.UNREADY, detail)])
