"""Causes that show in the signals themselves: a wild command, a held joint, a frozen reading."""

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.diagnosis.scene import Cause, Scene

_STILL_ROWS = 4
_HELD = 0.4  # of its target's travel: a joint that covers less is held back
_DEAD = 0.03  # and one that covers less than this does not move at all
_TRACKING = "measured", "target"


def frozen(scene: Scene) -> Cause | None:
    """Name the few readings that repeat one value for longer than they ever did in training."""
    readings = scene.readings
    still = np.cumprod(readings[::-1] == readings[-1], axis=0).sum(axis=0)
    long = still > np.maximum(scene.dynamics.arrays["repeats"], _STILL_ROWS - 1)
    missed = np.abs(scene.errors[-_STILL_ROWS:]).mean(axis=0)  # one at rest is predicted well
    stuck = [at for at in np.argsort(-missed).tolist() if long[at] and missed[at] > 2]
    if not 0 < len(stuck) <= len(still) / 2:
        return None
    return Cause("stuck", stuck, f"is stuck at {readings[-1, stuck[0]]:.4g}")


def held(scene: Scene, shares: Floats) -> Cause | None:
    """Name a joint that stays short of its target while the target moves on."""
    servos, rows = scene.dynamics.servos, scene.batch.rows
    if scene.lead not in servos.states:
        return None
    first = max(min(scene.onset - 2 * servos.span, len(rows) - 3 * servos.span), 0)
    targets, angles = rows[:, servos.commands], scene.readings[:, servos.states]
    gaps = targets - angles
    # From when each gap last began to open: how far the target went on, and how far the joint did.
    opening = (gaps[first:] * np.sign(gaps[-1]))[::-1]
    since = len(rows) - 1 - (opening <= opening.min(0) + 0.25 * np.ptp(opening, axis=0)).argmax(0)
    each = np.arange(len(since))
    asked = (targets[-1] - targets[since, each]) * np.sign(gaps[-1])
    moved = (angles[-1] - angles[since, each]) * np.sign(gaps[-1])
    off = shares[servos.states] / shares[scene.lead]
    short = (asked > 0) & (np.abs(moved) < _HELD * asked) & (off > 0.4)
    order = np.argsort(-off - short).tolist()
    at, columns = order[0], [int(servos.states[x]) for x in order if off[x] > 0.4]
    series, gap = (angles[:, at], targets[:, at]), abs(gaps[-1, at])
    if not short[at]:
        return None
    if abs(moved[at]) < _DEAD * asked[at] and np.sort(off)[:-1].max(initial=0) < 0.5:
        words = f"is stuck at {angles[-1, at]:.4g} while its target moves on"
        return Cause("stuck", [columns[0], int(servos.commands[at])], words, 1.0, series, _TRACKING)
    words = f"stays {gap:.3g} short of its target, as if something were in the way"
    return Cause("blocked", columns, words, 1.0, series, _TRACKING)


def wild(scene: Scene, jumps: Floats) -> Cause | None:
    """Name a target that has just leapt further than the check before sending allows."""
    servos, batch = scene.dynamics.servos, scene.batch
    leaps = np.abs(batch.rows - batch.earlier(1))[:, servos.commands] / jumps
    leaps = leaps[max(scene.onset - 4 * servos.span, 0) :].max(axis=0, initial=0)
    if not (leaps > 1).any():
        return None
    at = int(leaps.argmax())
    series = scene.readings[:, servos.states[at]], batch.rows[:, servos.commands[at]]
    words = f"leapt by {leaps[at] * jumps[at]:.3g} in one step, far more than any in training"
    return Cause("command", [int(servos.commands[at])], words, 1.0, series, _TRACKING)
