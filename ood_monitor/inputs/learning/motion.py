"""What motion looks like in nominal transitions: speeds, sizes, and how long a sample repeats."""

from collections.abc import Sequence

import numpy as np

from ood_monitor.inputs.events import Step
from ood_monitor.inputs.stillness import Stillness
from ood_monitor.robot.layout import FreezeLimits, Layout
from ood_monitor.robot.tracking import followers
from ood_monitor.robot.transitions import Transitions

_MATERIAL = 0.2  # of a velocity's usual top size, or of another signal's usual range
_ALIKE = 0.9  # cosine between one state's changes and another state, if that is its velocity
_LEAST_LIMIT = 1.0  # seconds
_LEAST_MESSAGES = 20
_MARGIN = 5.0  # a quantised sensor's longest repeat grows with the hours that it runs


def with_motion(layout: Layout, sources: int, run: Transitions) -> Layout:
    """Fill in the velocities, the material sizes, and the freeze limits of the first `sources`."""
    speeds = _velocities(layout, run)
    values = np.nan_to_num(np.hstack([run.states, run.actions]))
    low, high = np.quantile(values, [0.01, 0.99], axis=0) if len(run) else (0.0, 0.0)
    sizes = _MATERIAL * np.where(speeds, np.maximum(abs(low), abs(high)), high - low)
    # A signal that never varied gives no scale, and so never implies motion.
    material = tuple(size or 1e30 for size in sizes.tolist())
    layout = layout.model_copy(update={"velocities": tuple(speeds), "material": material})
    updated = (
        source.model_copy(update={"freeze": _freeze_limits(layout, i, run)})
        if i < sources
        else source
        for i, source in enumerate(layout.sources)
    )
    return layout.model_copy(update={"sources": tuple(updated)})


def _velocities(layout: Layout, run: Transitions) -> Sequence[bool]:
    """Add each state that is another's derivative, and each command that a velocity follows."""
    speeds, count = np.array(layout.velocities), len(layout.state_names)
    if len(run) > _LEAST_MESSAGES:
        before, after = np.nan_to_num([run.states, run.next_states]).clip(-1e30, 1e30)
        series = np.array([after - before, after + before])
        top = np.quantile(abs(series), 0.99, axis=1, keepdims=True)  # an angle's wrap is no speed
        series, alike = series.clip(-top, top), ~np.eye(count, dtype=bool)
        for each in (series, series - series.mean(axis=1, keepdims=True)):  # alike, offset and all
            changes, states = each / (np.linalg.norm(each, axis=1, keepdims=True) + 1e-12)
            alike &= changes.T @ states > _ALIKE
        speeds[:count] |= alike.any(axis=0)
        for command, state in followers(run.states, run.actions).items():
            speeds[count + command] |= speeds[state]
    return list(map(bool, speeds))


def _freeze_limits(layout: Layout, source: int, run: Transitions) -> FreezeLimits:
    watcher, longest = Stillness(layout, source), [0.0, 0.0]
    same = (run.states[:, watcher.columns] == run.next_states[:, watcher.columns]).all(axis=1)
    for row in np.flatnonzero(same | np.roll(same, 1)):  # each repeat, and the step that ends it
        if run.starts[row]:
            watcher.thaw()
        state, action, after = (x[row].tolist() for x in (run.states, run.actions, run.next_states))
        watcher.watch(Step(state, action, after, 0.0, 0, False, True))
        longest = [max(longest[0], watcher.moving), max(longest[1], watcher.commanded)]
    least = max(_LEAST_LIMIT, _LEAST_MESSAGES / layout.sources[source].rate)
    moving, commanded = (max(least, _MARGIN * x) if x <= least / 2 else None for x in longest)
    usual = max(longest) if moving or commanded else None
    return FreezeLimits(moving=moving, commanded=commanded, usual=usual)
